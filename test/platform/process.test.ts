import { describe, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { childEnvironment, startAgentProcess } from "../../src/harness/agent-process.ts";
import { findProgram, programCandidates } from "../../src/platform/find-program.ts";
import type { ProcessSpec } from "../../src/platform/process.ts";
import { taskkillCommand } from "../../src/platform/process-tree.ts";
import { createSandbox, type Sandbox, until } from "../support/sandbox.ts";

function shell(box: Sandbox, script: string, more: Partial<ProcessSpec> = {}) {
  const lines: string[] = [];
  const spec = { program: "/bin/sh", args: ["-c", script], cwd: box.work, env: box.env, ...more };
  return { lines, ...startAgentProcess({ ...spec, onLine: (line) => lines.push(line) }) };
}

describe("startAgentProcess", () => {
  test("carries input and output whole, with the exit code and stderr", async () => {
    await using box = await createSandbox({ opencode: false });
    const long = "я🙂".repeat(100_000);
    const { lines, exited } = shell(box, "cat; echo oops >&2; exit 3", { input: `one\r\n\n${long}\nlast` });
    expect(await exited).toEqual({ code: 3, signal: null, stderr: "oops\n" });
    expect(lines).toEqual(["one", "", long, "last"]);
  });

  test("a program that cannot start is a value", async () => {
    await using box = await createSandbox({ opencode: false });
    for (const fault of [{ program: join(box.work, "none") }, { cwd: join(box.work, "none") }, { args: ["a\0"] }]) {
      expect((await shell(box, "true", fault).exited).spawnError).toStartWith("Cannot start");
    }
    await until(() => box.processes().length === 0);
  });

  test("ends a tree that ignores SIGTERM, with a child in a group of its own", async () => {
    await using box = await createSandbox({ opencode: false });
    const abort = new AbortController();
    const script = `trap '' TERM; sleep 600 & perl -e '$|=1; setpgrp; print "ready\\n"; sleep 600' & wait`;
    const { lines, exited } = shell(box, script, { signal: abort.signal });
    await until(() => lines.length > 0);
    abort.abort();
    expect((await exited).signal).toBe("SIGKILL");
    await until(() => box.processes().length === 0);
  });

  test("ends what a dead launcher left behind", async () => {
    await using box = await createSandbox({ opencode: false });
    const { lines, exited } = shell(box, "trap '' TERM; sleep 600 & echo started");
    expect((await exited).code).toBe(0);
    expect(lines).toEqual(["started"]);
    await until(() => box.processes().length === 0);
  });
});

test("a child gets the real folder and the marker, and nothing from a hook or a parent agent", () => {
  const env = { PATH: "/bin", PWD: "/old", GIT_INDEX_FILE: "i", OPENCODE_SERVER_PASSWORD: "p", KEY: "k", GONE: "g" };
  const spec = { program: "/opt/x/cli", cwd: "/work", env, extraEnv: { OPENCODE_PASSWORD: "ours", GONE: undefined } };
  expect(childEnvironment(spec, "linux")).toEqual({
    PATH: "/bin:/opt/x",
    PWD: "/work",
    KEY: "k",
    CONSILIUM_EXPERT: "1",
    OPENCODE_PASSWORD: "ours",
  });
  const windows = childEnvironment({ program: "C:\\x\\cli.cmd", cwd: "C:\\w", env: { Path: "C:\\bin" } }, "win32");
  expect(windows).toEqual({ Path: "C:\\bin;C:\\x", PWD: "C:\\w", CONSILIUM_EXPERT: "1" });
});

describe("on Windows", () => {
  /** Starts `program` as on Windows, and gives its output or why it did not start. */
  async function startAsOnWindows(box: Sandbox, program: string, args: string[], env = {}): Promise<string> {
    const script = join(import.meta.dir, "fixtures/start-as-on-windows.ts");
    const run = await box.run([script, JSON.stringify({ program, args })], { program: process.execPath, env });
    return run.stdout;
  }

  test("a batch shim goes through cmd.exe, with its arguments quoted", async () => {
    await using box = await createSandbox({ opencode: false });
    const env = { comspec: "/bin/echo" };
    expect(await startAsOnWindows(box, "My Apps/a.cmd", ['x&"%P%'], env)).toBe(
      '/d /e:on /v:off /s /c ""My Apps/a.cmd" "x&""%%cd:~,%P%%cd:~,%""\n',
    );
    expect(await startAsOnWindows(box, "a.cmd", ["x\ny"], env)).toContain("line break");
  });

  test("cmd.exe is never looked for in the working folder", async () => {
    await using box = await createSandbox({ opencode: false });
    expect(await startAsOnWindows(box, "a.cmd", [], { SystemRoot: "D:\\Win" })).toContain("D:\\Win\\System32\\cmd.exe");
  });

  test("a tree is ended by the system's own taskkill", () => {
    expect(taskkillCommand(7, { SYSTEMROOT: "D:\\Win" })).toEqual([
      "D:\\Win\\System32\\taskkill.exe",
      ["/T", "/F", "/PID", "7"],
    ]);
  });

  test("a program is looked for as .exe and .cmd, on Path and then in npm's folder", () => {
    const env = { Path: '.;"C:\\My Apps"', USERPROFILE: "C:\\u" };
    expect([...programCandidates("pi", { env, cwd: "C:\\w", platform: "win32" })].slice(0, 5)).toEqual([
      "C:\\My Apps\\pi.exe",
      "C:\\My Apps\\pi.cmd",
      "C:\\My Apps\\pi.bat",
      "C:\\u\\AppData\\Roaming\\npm\\pi.exe",
      "C:\\u\\AppData\\Roaming\\npm\\pi.cmd",
    ]);
  });
});

test("findProgram prefers PATH, then the usual places, and never takes a program from the working folder", async () => {
  await using box = await createSandbox({ opencode: false });
  const install = (path: string) => {
    const file = box.write(path, "#!/bin/sh\n");
    chmodSync(file, 0o755);
    return file;
  };
  const find = (name: string) => findProgram(name, { env: { HOME: box.home, PATH: `.::${box.root}` }, cwd: box.work });
  const local = install("some-cli");
  box.write(join(box.home, ".bun/bin/some-cli"), "not executable");
  expect(find("some-cli")).toBeUndefined();
  expect(find("./some-cli")).toBe(local);

  install(join(box.home, ".nvm/versions/node/v9.0.0/bin/some-cli"));
  const newest = install(join(box.home, ".nvm/versions/node/v22.1.0/bin/some-cli"));
  expect(find("some-cli")).toBe(newest);
  expect(find("~/.nvm/versions/node/v22.1.0/bin/some-cli")).toBe(newest);
  const onPath = install(join(box.root, "some-cli"));
  expect(find("some-cli")).toBe(onPath);
});
