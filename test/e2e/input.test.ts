import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { GITHUB_TOKEN, keyBody, numbered, pem } from "../repo/samples.ts";
import { connect } from "../support/mcp.ts";
import { reply } from "../support/reviews.ts";
import { BINARY, until } from "../support/sandbox.ts";
import { createScriptedRepository, SCRIPTED_PAIR } from "../support/scripted.ts";

test("no secret is sent, printed or stored, and one that the change adds blocks", async () => {
  const body = keyBody(5);
  await using box = await createScriptedRepository(
    { "key.txt": pem(body).join("\n"), "a.js": "one\n" },
    { script: () => reply() },
  );
  box.git("config", "color.ui", "always");
  box.write("a.js", `one\nlogin("${GITHUB_TOKEN}");\n`);
  box.write(".env", "DB_PASSWORD=correcthorse\n");
  const args = [
    "review",
    "-",
    "@key.txt",
    "--file",
    ".env",
    `Is ${GITHUB_TOKEN} safe?`,
    "--fail-on",
    "high",
    "--json",
    ...SCRIPTED_PAIR,
  ];
  const { code, json, stdout, stderr } = await box.run(args, { stdin: box.git("diff") });

  expect(code).toBe(3);
  expect(json.review.findings).toMatchObject([{ file: "a.js", line: 2, secret: true, blocking: true }]);
  const sent = box.server.requests.map(({ text }) => text).join();
  for (const shown of [/\+2\| login\("\[MASKED:github#\d\]"\);/, / 2\| \[MASKED:private-key#\d+\]/])
    expect(sent).toMatch(shown);
  const stored = [...new Bun.Glob("**").scanSync({ cwd: box.home, dot: true, absolute: true })]
    .map((path) => readFileSync(path, "latin1"))
    .join();
  expect(stored).toContain("[MASKED:github#");
  for (const secret of [GITHUB_TOKEN, body[1], "correcthorse"]) {
    expect([sent, stored, stdout, stderr].map((text) => text.includes(secret))).toEqual([false, false, false, false]);
  }
});

test("a change that needs too many calls is refused with the estimate", async () => {
  await using box = await createScriptedRepository({ "consilium.json": { contextWindow: 4000, maxCalls: 4 } });
  box.write("big.txt", numbered(3000));
  const { code, stderr } = await box.run(["review", ...SCRIPTED_PAIR]);
  expect([code, box.server.requests.length]).toEqual([2, 0]);
  expect(stderr).toMatch(/needs \d+ calls.*about [\d,]+ tokens.*limit is 4/);
});

test("input that is binary or has no end is refused before any call", async () => {
  await using box = await createScriptedRepository({ "logo.png": new Uint8Array([137, 0, 1, 2]) });
  expect(await box.run(["What is this?", "@logo.png"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("logo.png (binary)"),
  });
  const cases = [
    [["review", "-"], "\0\u0001\u0002\0", "Stdin is not text"],
    [["review", "-"], "y\n".repeat(2 ** 24 + 1), "Stdin is over the limit of 32 MB"],
    [["--task-file", "/dev/zero"], undefined, "The task file /dev/zero is over the limit of 32 MB"],
  ];
  for (const [args, stdin, message] of cases)
    expect(await box.run(args, { stdin })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("a clean feature branch is reviewed for a script, at a terminal and for an MCP client", async () => {
  await using box = await createScriptedRepository({ "a.js": "one\n" }, { script: () => reply() });
  box.git("switch", "--quiet", "--create", "topic");
  box.commit({ "a.js": "ours\n", "b.js": "theirs\n" });

  let screen = "";
  const terminal = { cols: 200, rows: 30, data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const args = [BINARY, "review", "--dry-run", "--exclude", "b.js", ...SCRIPTED_PAIR];
  expect(await Bun.spawn(args, { cwd: box.work, env: box.env, terminal }).exited).toBe(0);
  await until(() => screen.includes("+1| ours"));
  expect(screen).toContain("this reviews the branch since main");
  expect(screen).not.toContain("+1| theirs");

  await using host = await connect(box, { roots: [box.work] });
  const { data } = await host.call("consilium_review", {
    branch: true,
    paths: ["a.js"],
    exclude: ["a.*"],
    detail: true,
  });
  expect(data.review.coverage.skipped.map(({ file }) => file)).toEqual(["a.js", "b.js"]);
  expect(box.server.requests).toEqual([]);

  const script = await box.run(["review", "--json", ...SCRIPTED_PAIR]);
  const tool = await host.call("consilium_review", { models: ["mock:m1", "mock:m2"] });
  for (const { review } of [script.json, tool.data]) expect(review.coverage.reviewed).toEqual(["a.js", "b.js"]);
});
