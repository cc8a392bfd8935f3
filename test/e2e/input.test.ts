import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { createRepository } from "../repo/repository.ts";
import { GITHUB_TOKEN, keyBody, numbered, pem } from "../repo/samples.ts";
import { reply } from "../support/reviews.ts";

const COUNCIL = ["-e", "arch,sec", "-m", "mock/m1,mock/m2", "--chair-model", "mock/chair"];

test("no secret is sent, printed or stored, and one that the change adds blocks", async () => {
  const body = keyBody(5);
  await using box = await createRepository(
    { "key.pem": pem(body).join("\n"), "a.js": "one\n" },
    { script: () => reply() },
  );
  box.git("config", "color.ui", "always");
  box.write("a.js", `one\nlogin("${GITHUB_TOKEN}");\n`);
  box.write(".env", "DB_PASSWORD=correcthorse\n");
  const args = [
    "review",
    "-",
    "@key.pem",
    "--file",
    ".env",
    `Is ${GITHUB_TOKEN} safe?`,
    "--fail-on",
    "high",
    "--json",
    ...COUNCIL,
  ];
  const { code, json, stdout, stderr } = await box.run(args, { stdin: box.git("diff") });

  expect(code).toBe(3);
  expect(json.review.findings).toMatchObject([{ file: "a.js", line: 2, secret: true, blocking: true }]);
  const sent = box.server.requests.map(({ text }) => text).join();
  for (const shown of ['+2| login("[MASKED:github]");', " 2| [MASKED:private-key]"]) expect(sent).toContain(shown);
  const stored = [...new Bun.Glob("**").scanSync({ cwd: box.home, dot: true, absolute: true })]
    .map((path) => readFileSync(path, "latin1"))
    .join();
  expect(stored).toContain("[MASKED:github]");
  for (const secret of [GITHUB_TOKEN, body[1], "correcthorse"]) {
    expect([sent, stored, stdout, stderr].map((text) => text.includes(secret))).toEqual([false, false, false, false]);
  }
});

test("a change that needs too many calls is refused with the estimate", async () => {
  await using box = await createRepository({ "consilium.json": { contextWindow: 4000, maxCalls: 4 } }, {});
  box.write("big.txt", numbered(3000));
  const { code, stderr } = await box.run(["review", ...COUNCIL]);
  expect([code, box.server.requests.length]).toEqual([2, 0]);
  expect(stderr).toMatch(/needs \d+ calls.*about [\d,]+ tokens.*limit is 4/);
});

test("input that is binary or has no end is refused before any call", async () => {
  await using box = await createRepository({ "logo.png": new Uint8Array([137, 0, 1, 2]) });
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
