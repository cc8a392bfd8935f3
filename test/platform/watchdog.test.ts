import { afterAll, beforeAll, expect, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { toolBin } from "../../scripts/tools.ts";
import { cleanupScript } from "../../src/platform/watchdog.ts";
import { marks, storedSessions } from "../support/opencode.ts";
import { createSandbox, until } from "../support/sandbox.ts";

const folder = mkdtempSync(join(tmpdir(), "consilium-victim-"));
const [bundle, binary] = [join(folder, "victim.mjs"), join(folder, "victim")];
const RUNTIMES = {
  "a compiled binary": [binary],
  Node: [join(toolBin("node18"), "node"), bundle],
  Deno: [join(toolBin("deno"), "deno"), "run", "-A", bundle],
};

beforeAll(async () => {
  const source = join(import.meta.dir, "fixtures/victim.ts");
  await Bun.$`${process.execPath} build ${source} --target=node --outfile ${bundle}`.quiet();
  await Bun.$`${process.execPath} build ${source} --compile --outfile ${binary}`.cwd(folder).quiet();
});
afterAll(() => rmSync(folder, { recursive: true }));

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

test.each([
  ["v1", "Node"],
  ["v2", "Deno"],
  ["v2", "a compiled binary"],
])("after kill -9, OpenCode %s under %s stops, and has nothing to resume", async (version, name) => {
  await using box = await createSandbox({ opencode: version, script: () => ({ text: "So far", end: "stall" }) });
  const [program, ...args] = RUNTIMES[name];
  // Our own calls must reach the server although the proxy makes no exception for loopback.
  const { child } = box.start(args, { program, env: { NO_PROXY: "", DENO_NO_UPDATE_CHECK: "1" } });
  await until(() => box.server.requests.length === 2);
  expect(storedSessions(box, version).filter(({ suspended }) => suspended)).toHaveLength(version === "v2" ? 2 : 0);
  child.kill("SIGKILL");
  await until(() => box.processes().length === 0);
  expect(storedSessions(box, version)).toEqual([
    { id: version === "v2" ? "ses_kept" : expect.any(String), suspended: null },
  ]);
  expect(box.server.requests.map(({ closed }) => closed)).toEqual([true, true]);
  expect(box.server.refused).toEqual([]);
});

test("on Windows the orders are PowerShell, in which arguments stay text", () => {
  const line = cleanupScript({ pid: 7, program: "C:\\it's\\oc.cmd", cleanup: [["delete", "$x"]] }, {}, "win32");
  expect(Buffer.from(line, "base64").toString("utf16le").split("; ")).toEqual([
    "Get-CimInstance Win32_Process -Filter 'ParentProcessId=7' | % { & 'C:\\Windows\\System32\\taskkill.exe' /T /F /PID $_.ProcessId }",
    "& 'C:\\it''s\\oc.cmd' 'delete' '$x'",
    "exit",
  ]);
});
