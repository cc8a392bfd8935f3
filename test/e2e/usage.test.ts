// What the binary does before any model is called.

import { expect, test } from "bun:test";
import { COMMANDS } from "../../src/frontends/cli/commands/index.ts";
import { VERSION } from "../../src/platform/version.ts";
import { BINARY, COUNCIL, createSandbox } from "../support/sandbox.ts";

test.each([
  [["--consensu", "task"], "Unknown flag --consensu. Did you mean --consensus?"],
  [["--fail-on", "high", "task"], "`consilium run` has no flag --fail-on. It belongs to: review"],
  [["--limit", "none", "models"], "--limit must be a number"],
  [["reveiw"], 'Unknown command "reveiw". Did you mean "review"?'],
  [["hook", "install"], 'Did you mean "hooks"? To ask it as a task: consilium run hook install'],
  [["dismiss", "F3fa9c1"], 'Did you mean "findings dismiss ID"?'],
  [["login"], 'Did you mean "doctor"? To ask it as a task: consilium run login'],
  [["stats", "--json"], 'Did you mean "runs stats"?'],
  [["fix"], "To ask it as a task: consilium run fix"],
  [["docter", "--json"], 'Did you mean "doctor"?'],
  [["doctor", "my", "code"], "If this is a task, put it in quotes"],
  [["xyzzy"], 'Unknown command "xyzzy". `consilium help` lists the commands. To ask it as a task: consilium run xyzzy'],
  [["xyzzy", "--json"], 'Unknown command "xyzzy"'],
  [["constructor"], 'Unknown command "constructor"'],
  [["version", "control", "advice"], "`consilium version` takes no words"],
  [["findings", "F3dcf9e"], '`consilium findings` has no subcommand "F3dcf9e"'],
  [["findings", "F3dcf9e"], "consilium findings ask ID TEXT"],
  [["eval", "this", "plan"], '`consilium eval` has no subcommand "this"'],
  [["skill", "issue"], '`consilium skill` has no subcommand "issue"'],
  [["skill"], "`consilium skill` needs a subcommand"],
  [["runs", "toString"], 'has no subcommand "toString"'],
  [["runs", "cancel"], "Too few words. Use: consilium runs cancel ID"],
  [["runs", "show", "a", "b"], '`consilium runs show` takes no "b"'],
  [["findings", "reopen", "F3dcf9e", "--all"], "`consilium findings reopen` has no flag --all"],
  [["-e", "arch,secc", "task"], 'Unknown expert "secc". Did you mean "sec"?'],
  [["--preset", "quick", "task"], 'Unknown preset "quick"'],
  [["-m", "gpt-5", "task"], 'Unknown harness "gpt-5"'],
  [["--variant", "very high", "task"], "--variant must be"],
  [[], "The task is empty"],
  [["  "], "The task is empty"],
  [["-"], "The task is empty"],
  [["--task-file", "missing.md"], "Cannot read the task file missing.md: there is no such file"],
  [["-c", "missing.json", "A task"], "Cannot read the config"],
  [["--diff", "task"], "git"],
  [["--resume", "../../etc"], "outside the run store"],
])("%j exits 2 with the cause", async (args, message) => {
  await using box = await createSandbox();
  const { code, stdout, stderr } = await box.run(args);
  expect([code, stdout, box.server.requests]).toEqual([2, "", []]);
  expect(stderr).toContain(message);
  expect(stderr).not.toMatch(/^\s+at |not expected/m);
});

test("stdin over 32 MB is refused", async () => {
  await using box = await createSandbox();
  const { code, stderr } = await box.run(["-"], { stdin: Buffer.alloc(32 * 1024 * 1024 + 1, "a") });
  expect([code, stderr]).toEqual([2, expect.stringContaining("32 MB")]);
});

test("input that would be garbled or left unread is reported", async () => {
  await using box = await createSandbox({ opencode: false });
  const legacy = Buffer.from("Café", "latin1");
  box.write("task.txt", legacy);
  expect(await box.run(["--task-file", "task.txt"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("is not UTF-8"),
  });
  expect((await box.run(["--dry-run", "-"], { stdin: legacy })).stderr).toContain("Stdin is not all UTF-8");
  const inShell = async (line) => (await box.run(["-c", line, BINARY], { program: "sh" })).stderr;
  expect(await inShell('echo log | "$0" --dry-run explain')).toContain("Stdin is not read");
  expect(await inShell('"$0" --dry-run explain < /dev/null')).not.toContain("Stdin");
});

test("a broken config names its file, line and key, and one that names a program waits for trust", async () => {
  await using box = await createSandbox();
  const dryRun = () => box.run([...COUNCIL, "--dry-run", "task"]);
  const path = box.write("consilium.json", '{\n  "maxCost": "ten"\n}');
  expect(await dryRun()).toMatchObject({
    code: 2,
    stderr: `error: ${path}:2: "maxCost" must be a number, not "ten".\n`,
  });

  box.write(path, { autoApprove: true });
  expect(await dryRun()).toMatchObject({ code: 2, stderr: expect.stringContaining("consilium trust") });
  expect((await box.run(["trust"])).stdout).toContain("autoApprove: true");
  expect(await dryRun()).toMatchObject({ code: 0, stdout: expect.stringContaining('tools at "agent"') });
  await box.run(["trust", "--revoke"]);
  expect((await dryRun()).code).toBe(2);
});

test("with no agent CLI a run exits 1 with the install lines, and prints no JSON", async () => {
  await using box = await createSandbox({ opencode: false });
  const { code, stdout, stderr } = await box.run(["--json", "A task"]);
  expect([code, stdout, stderr]).toEqual([1, "", expect.stringContaining("npm install -g @opencode/cli")]);
});

test("a dry run shows prompts, models and estimates; a quoted task, run and -- are always tasks", async () => {
  await using box = await createSandbox();
  for (const words of [["review the plan"], ["run", "review"], ["--", "review"], ["run", "reveiw"]]) {
    const { json } = await box.run([...COUNCIL, "--dry-run", "--json", ...words]);
    expect(json).toMatchObject({
      mode: "advise",
      chair: { model: "mock/chair" },
      chairPromptTemplate: expect.stringContaining("# Your final answer"),
    });
    expect(json.expertPrompts[3]).toMatchObject({
      agent: "sec",
      model: "mock/m4",
      prompt: expect.stringContaining(`# Task\n${words.at(-1)}\n`),
    });
    expect(json.estimatedTokens).toBeGreaterThan(400);
  }
  expect(box.server.requests).toEqual([]);
});

test("the version, the help and the council answer in each of their spellings", async () => {
  await using box = await createSandbox();
  const stdoutOf = async (...args) => (await box.run(args)).stdout;
  for (const args of [["--version"], ["-v"], ["version"], ["runs", "-v"]])
    expect(await stdoutOf(...args)).toBe(`consilium v${VERSION}\n`);
  expect(await stdoutOf("help")).toBe(await stdoutOf("-h"));
  expect(await stdoutOf("help", "review")).toMatch(/--fail-on.*EXAMPLES/s);
  expect(await stdoutOf("runs", "--help")).toMatch(/COMMANDS.*cancel ID +Stop a run.*EXAMPLES/s);
  expect(await stdoutOf("--list-agents", "--preset", "fast")).toMatch(/\| arch .*\n\| sec .*\n\| consilium/);
});

test("a word that looks like a command is a task when it has something to work on", async () => {
  await using box = await createSandbox({ opencode: false });
  box.write("a.js", "broken(");
  expect((await box.run(["fix", "--file", "a.js", "--dry-run"])).stdout).toContain("# Task\nfix\n");
});

test("flags count on either side of a command's name", async () => {
  await using box = await createSandbox({ opencode: false });
  expect((await box.run(["--dry-run", "--json", "run", "A task"])).json).toMatchObject({ mode: "advise" });
  expect((await box.run(["--json", "runs", "list"])).json).toEqual([]);
  expect((await box.run(["runs", "--json", "list"])).json).toEqual([]);
});

test("a question in a script without spaces is no lone word", async () => {
  await using box = await createSandbox({ opencode: false });
  expect(await box.run(["设计一个限流器"])).toMatchObject({ code: 1, stderr: expect.stringContaining("npm install") });
});

test("the help fits one screen and names every command, and the flags have pages of their own", async () => {
  await using box = await createSandbox({ opencode: false });
  const { stdout } = await box.run(["--help"]);
  const lines = stdout.trimEnd().split("\n");
  expect(lines.length).toBeLessThanOrEqual(24);
  expect(lines.filter((line) => line.length > 80 || line.includes("--"))).toEqual([]);
  expect(stdout.match(/\w+/g)).toEqual(expect.arrayContaining(Object.keys(COMMANDS)));
  expect((await box.run(["help", "flags"])).stdout).toMatch(/--model.*--staged.*--json.*--detach.*--resume/s);
  expect((await box.run(["help", "run"])).stdout).toMatch(/--list-agents.*EXAMPLES/s);
});
