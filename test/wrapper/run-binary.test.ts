import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { toolBin } from "../../scripts/tools.ts";
import { VERSION } from "../../src/platform/version.ts";
import { packedPackage } from "../support/package.ts";
import { createSandbox, type Sandbox, until } from "../support/sandbox.ts";

let box: Sandbox;
let wrapper: string;
let command: string;

beforeAll(async () => {
  box = await createSandbox({ opencode: false, tools: ["node18"] });
  wrapper = join((await packedPackage()).folder, "dist", "wrapper.js");
  // As npm links it.
  command = join(box.root, "consilium");
  symlinkSync(wrapper, command);
});
afterAll(() => box[Symbol.asyncDispose]());

function runBinary(script: string, args = [], stdin = "") {
  const binary = box.write("a folder/binary", `#!/bin/sh\n${script}\n`);
  chmodSync(binary, 0o755);
  return box.start(args, { program: command, stdin, env: { CONSILIUM_BINARY: binary } });
}

const IDLE = "echo ready; while :; do sleep 0.05; done";

test("arguments, stdio and the exit code pass through, and the binary learns the wrapper's path", async () => {
  const args = ["two words", "", "$HOME `id` $&", "--", "-v", "вопрос"];
  const { done } = runBinary(`printf '<%s>' "$@"; cat; echo "$CONSILIUM_WRAPPER" >&2; exit 3`, args, "piped");
  const stdout = `${args.map((arg) => `<${arg}>`).join("")}piped`;
  expect(await done).toMatchObject({ code: 3, stdout, stderr: `${wrapper}\n` });
  await until(() => box.processes().length === 0);
});

test.each(["INT", "TERM", "HUP"])("SIG%s reaches the binary, and the wrapper waits for it to finish", async (name) => {
  const { child, output, done } = runBinary(`trap 'echo cleaned up; exit 7' ${name}; ${IDLE}`);
  await until(() => output.stdout);
  child.kill(`SIG${name}`);
  expect(await done).toMatchObject({ code: 7, stdout: "ready\ncleaned up\n" });
});

test("on Deno too, the exit code after a signal is the binary's own", async () => {
  const binary = box.write("trapping", `#!/bin/sh\ntrap 'exit 7' INT; ${IDLE}\n`);
  chmodSync(binary, 0o755);
  const program = join(toolBin("deno"), "deno");
  const env = { CONSILIUM_BINARY: binary, DENO_NO_UPDATE_CHECK: "1" };
  const { child, output, done } = box.start(["run", "-A", wrapper], { program, env });
  await until(() => output.stdout);
  child.kill("SIGINT");
  expect((await done).code).toBe(7);
});

test("the wrapper ends as the binary did when a signal ended it", async () => {
  const { child, done } = runBinary("kill -TERM $$");
  await done;
  expect(child.signalCode).toBe("SIGTERM");
  expect((await runBinary("kill -KILL $$").done).code).toBe(137);
});

test("kill -9 of the wrapper does not leave the binary running", async () => {
  const { child, output, done } = runBinary(`trap 'echo cleaned up; exit' TERM; ${IDLE}`);
  await until(() => output.stdout);
  child.kill("SIGKILL");
  expect((await done).stdout).toBe("ready\ncleaned up\n");
  await until(() => box.processes().length === 0);
});

test.each([
  ["node18", "node", []],
  ["deno", "deno", ["run", "-A"]],
])("on %s, nor does a kill -9 at the moment that the binary starts", async (tool, name, flags) => {
  const binary = box.write("killer", `#!/bin/sh\ntrap 'echo cleaned up; exit' TERM; kill -KILL $PPID; ${IDLE}\n`);
  chmodSync(binary, 0o755);
  const env = { CONSILIUM_BINARY: binary, DENO_NO_UPDATE_CHECK: "1" };
  const { output } = box.start([...flags, wrapper], { program: join(toolBin(tool), name), env });
  await until(() => box.processes().length === 0 && output.stdout.includes("cleaned up"));
});

test("variables with names that a shell cannot hold reach the binary, and no shell file is run", async () => {
  const given = { "302AI_API_KEY": "one", "my-key": "two", BASH_ENV: box.write("profile", "echo obeyed") };
  box.write(join(box.home, ".bashrc"), "echo obeyed");
  const { stdout } = await box.run([], { program: command, env: { ...given, CONSILIUM_BINARY: "/usr/bin/env" } });
  expect(stdout.split("\n")).toEqual(expect.arrayContaining(Object.entries(given).map((pair) => pair.join("="))));
  expect(stdout).not.toContain("obeyed");
});

test("a CONSILIUM_BINARY that does not start is an error, and one that names the wrapper is no loop", async () => {
  const run = (path) => box.run(["--version"], { program: command, env: { CONSILIUM_BINARY: path } });
  const stderr = expect.stringContaining("(ENOENT). Set CONSILIUM_BINARY");
  expect(await run(join(box.root, "absent"))).toMatchObject({ code: 2, stdout: "", stderr });
  expect(await run(command)).toMatchObject({ code: 0, stdout: `consilium v${VERSION}\n` });
});
