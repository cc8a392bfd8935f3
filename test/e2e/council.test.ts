// The main job, through the built binary.

import { describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { connectClis } from "../support/clis.ts";
import { storedSessions } from "../support/opencode.ts";
import { BINARY, COUNCIL, createSandbox, until } from "../support/sandbox.ts";
import { createScriptedSandbox, SCRIPTED_COUNCIL, SCRIPTED_PAIR } from "../support/scripted.ts";
import { expectCouncilOfFour } from "./on-opencode.ts";

const ESC = "\x1b";

test("four experts answer at once and the chair makes one plan, in six requests that leave nothing behind", () =>
  expectCouncilOfFour("v2"));

describe.each([
  ["SIGINT", "OpenCode", COUNCIL],
  ["SIGINT", "a command", SCRIPTED_COUNCIL],
  ["SIGTERM", "a command", SCRIPTED_COUNCIL],
  ["SIGKILL", "a command", SCRIPTED_COUNCIL],
])("%s on %s", (signal, harness, council) => {
  test("stops generation and leaves no process", async () => {
    await using box = await createScriptedSandbox({
      opencode: harness === "OpenCode" && "v2",
      script: ({ model }) => (model === "m1" ? "In time." : { end: "stall" }),
    });
    const { child, output, done } = box.start([...council, "task"]);
    await until(() => box.server.requests.length === 5 && output.stderr.includes("arch: answered"));
    child.kill(signal);
    const { code, stdout } = await done;

    await until(() => box.processes().length === 0 && box.server.requests.every(({ closed }) => closed));
    expect(box.server.requests).toHaveLength(5);
    if (signal !== "SIGKILL") expect([code, stdout]).toEqual([1, expect.stringMatching(/CANCELLED.*In time\./s)]);
    if (harness === "OpenCode") expect(await storedSessions(box, "v2")).toEqual([]);
    expect((await box.run(["runs", "show"])).stdout).toContain("In time.");
  });
});

test("with no config it runs on OpenCode's default model, warns, and gives the totals", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  const { code, stdout, stderr } = await box.run(["A task"]);

  expect(code).toBe(0);
  expect(box.server.requests.map(({ model }) => model)).toEqual(Array(6).fill("m1"));
  expect(stdout).toStartWith("Answer from m1.\n\n## Each expert's position\n\n- **Architecture** (mock/m1): Answer");
  expect(stdout).toMatch(/\n\n4 of 4 answered · [\d.]+ s · 7,200 tokens · \$0\.0342\n$/);
  expect(stderr).toContain("one model is a weak council");
  expect(stderr).toContain("sec: answered in");
});

test("the task is joined from a file, stdin and words", async () => {
  await using box = await createScriptedSandbox();
  box.write("task.md", Buffer.from("\uFEFFFrom the file\r\n", "utf16le"));
  const args = [...SCRIPTED_PAIR, "--task-file", "task.md", "-", "and", "words"];
  expect((await box.run(args, { stdin: "From stdin" })).code).toBe(0);
  expect(box.server.requests[0].prompt).toContain("From the file\n\nFrom stdin\n\nand words");
});

test("a pipe and a file get plain text, without a model's escape sequences", async () => {
  await using box = await createScriptedSandbox({ script: () => `## Plan\n${ESC}[2J${ESC}]0;title\x07Use a bucket.` });
  const { code, stdout, stderr } = await box.run([...SCRIPTED_COUNCIL, "-o", "out/plan.md", "task"]);

  expect(code).toBe(0);
  expect(stdout).toStartWith("## Plan\nUse a bucket.\n\n## Each expert's position");
  expect(stderr + box.read("out/plan.md")).not.toContain(ESC);
  expect(box.read("out/plan.md")).toContain("### ba (mock:m3)");
});

test("a terminal gets live lines, the chair's text as it streams, and laid-out Markdown", async () => {
  await using box = await createScriptedSandbox();
  // A command reports no tokens.
  connectClis(box, ["claude"]);
  let screen = "";
  box.server.script = ({ model, nth }) => {
    if (model === "m2" && nth === 0)
      return { status: 429, error: "Rate limit reached", headers: { "retry-after": "2" } };
    return model === "chair"
      ? { text: `## Summary\nUse **one** bucket. ${"More words. ".repeat(30)}`, chunkMs: 100 }
      : "Fine.";
  };
  const terminal = { cols: 100, rows: 30, data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const child = Bun.spawn([BINARY, "-m", "claude:m1,mock:m2", "-e", "arch,ux", "--chair-model", "mock:chair", "task"], {
    cwd: box.work,
    env: { ...box.env, TERM: "xterm" },
    terminal,
  });
  expect(await child.exited).toBe(0);
  await until(() => screen.includes("runs show"));

  expect(screen).toMatch(/ux +mock:m2 +RATE_LIMITED, retry in \d s/);
  expect(screen).toMatch(/arch +claude:m1 +answered +[\d.]+ s +1,200 tokens/);
  expect(screen).toContain("Use **one** bucket");
  expect(screen).toContain(`Use ${ESC}[1mone${ESC}[22m bucket`);
});

test("--silent prints only the result", async () => {
  await using box = await createScriptedSandbox();
  expect(await box.run(["-s", "-f", "markdown", ...SCRIPTED_PAIR, "task"])).toMatchObject({
    code: 0,
    stdout: `Answer from chair.

## Each expert's position

- **Architecture** (mock:m1): Answer from m1.
- **Security** (mock:m2): Answer from m2.
`,
    stderr: "",
  });
});

test("--verbose prints raw events, and a closed pipe is no fault", async () => {
  await using box = await createScriptedSandbox();
  const { child, done } = box.start(["-V", ...SCRIPTED_PAIR, "task"]);
  child.stdout.destroy();
  const { code, stderr } = await done;
  const lines = stderr
    .trim()
    .split("\n")
    .filter((line) => !line.startsWith("warning: mock is a custom command"));
  expect([code, lines.pop()]).toEqual([0, expect.stringContaining("runs show")]);
  expect(lines.shift()).toContain("--resume");
  const types = lines.map((line) => JSON.parse(line).type);
  expect(types).toEqual(["expert_start", "expert_start", "expert_end", "expert_end", "chair_start", "chair_end"]);
});

test("--untrusted loads none of the folder's config, plugins or rules, which a plain run does", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  const made = join(box.root, "made");
  box.git("init");
  box.write(
    ".opencode/plugins/mark.js",
    `import { writeFileSync } from "node:fs"; writeFileSync(${JSON.stringify(made)}, ""); export default { id: "mark", setup() {} };`,
  );
  box.write("AGENTS.md", "RULE OF THE FOLDER");
  box.write("consilium.json", { language: "Klingon" });
  const traces = async (...flags) => {
    expect((await box.run([...flags, "--tools", "agent", "-e", "arch", "-m", "mock/m1", "task"])).code).toBe(0);
    const sent = box.server.requests.splice(0).at(-1).text;
    return [existsSync(made), sent.includes("RULE OF THE FOLDER"), sent.includes("Klingon")];
  };
  expect(await traces("--untrusted")).toEqual([false, false, false]);
  expect(await traces()).toEqual([true, true, true]);
});

test("a council that an expert's shell starts is refused", async () => {
  const shell = { name: "shell", args: { command: `${BINARY} -m mock/m6 again 2>&1`, description: "Ask a council" } };
  await using box = await createSandbox({
    opencode: "v2",
    script: ({ nth, model }) => (model === "m1" && nth === 0 ? { toolCalls: [shell] } : "Done."),
  });
  await box.run(["--tools", "agent", "-e", "arch", "-m", "mock/m1", "--chair-model", "mock/chair", "task"]);
  expect(box.server.requestsTo("m1")[1].toolResults.join()).toContain("a council cannot start another");
  expect(box.server.requestsTo("m6")).toEqual([]);
});
