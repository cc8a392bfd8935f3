// Builds fixtures/victim.ts for each runtime, and kills it while OpenCode answers.
import { afterAll, beforeAll, expect } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { toolBin } from "../../scripts/tools.ts";
import { storedSessions } from "../support/opencode.ts";
import { createSandbox, until } from "../support/sandbox.ts";

/** Gives the victim's command line on each runtime. It is built before the calling file's tests, and removed after them. */
export function prepareVictims() {
  const folder = mkdtempSync(join(tmpdir(), "consilium-victim-"));
  const [bundle, binary] = [join(folder, "victim.mjs"), join(folder, "victim")];

  beforeAll(async () => {
    const source = join(import.meta.dir, "fixtures/victim.ts");
    await Bun.$`${process.execPath} build ${source} --target=node --outfile ${bundle}`.quiet();
    await Bun.$`${process.execPath} build ${source} --compile --outfile ${binary}`.cwd(folder).quiet();
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  return {
    "a compiled binary": [binary],
    Node: [join(toolBin("node18"), "node"), bundle],
    Deno: [join(toolBin("deno"), "deno"), "run", "-A", bundle],
  };
}

export async function expectOpencodeStopsAfterKill(version: "v1" | "v2", victim: string[]) {
  await using box = await createSandbox({ opencode: version, script: () => ({ text: "So far", end: "stall" }) });
  const [program, ...args] = victim;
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
}
