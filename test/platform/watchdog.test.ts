import { expect, test } from "bun:test";
import { cleanupScript } from "../../src/platform/watchdog.ts";
import { marks } from "../support/opencode.ts";
import { createSandbox, until } from "../support/sandbox.ts";
import { expectOpencodeStopsAfterKill, prepareVictims } from "./victims.ts";

const RUNTIMES = prepareVictims();

test.each(Object.keys(RUNTIMES))(
  "after kill -9 under %s, the tree is ended and the last cleanup runs",
  async (name) => {
    await using box = await createSandbox({ opencode: false });
    const [program, ...args] = RUNTIMES[name];
    const { child, output } = box.start(args, { program, env: { VICTIM: "shell", DENO_NO_UPDATE_CHECK: "1" } });
    await until(() => output.stdout.includes("ready"));
    child.kill("SIGKILL");
    await until(() => box.processes().length === 0);
    expect(box.read("../cleaned")).toBe("it's\n$HOME `id`");
    expect(marks(box)).toEqual([]);
  },
);

// Each version has its own cleanup. test/full has OpenCode under Deno.
test.each([
  ["v1", "Node"],
  ["v2", "a compiled binary"],
])("after kill -9, OpenCode %s under %s stops, and has nothing to resume", (version, name) =>
  expectOpencodeStopsAfterKill(version, RUNTIMES[name]),
);

test("on Windows the orders are PowerShell, in which arguments stay text", () => {
  const line = cleanupScript({ pid: 7, program: "C:\\it's\\oc.cmd", cleanup: [["delete", "$x"]] }, {}, "win32");
  expect(Buffer.from(line, "base64").toString("utf16le").split("; ")).toEqual([
    "Get-CimInstance Win32_Process -Filter 'ParentProcessId=7' | % { & 'C:\\Windows\\System32\\taskkill.exe' /T /F /PID $_.ProcessId }",
    "& 'C:\\it''s\\oc.cmd' 'delete' '$x'",
    "exit",
  ]);
});
