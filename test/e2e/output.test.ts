// Pipes and files as a shell makes them, on every runtime.
import { afterAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { ROOT, toolBin } from "../../scripts/tools.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";

const CLI = join(ROOT, "dist/cli.js");
const RUNTIMES = {
  "the binary": [BINARY],
  "Node 18": [join(toolBin("node18"), "node"), CLI],
  Deno: [join(toolBin("deno"), "deno"), "run", "--allow-all", "--no-lock", "--no-config", CLI],
};
const LONG = `${"A line of the plan.\n".repeat(15_000)}The end.`;
/** Takes one byte, which shows that the writing has begun, and then lets the pipe fill up. */
const SLOW_READER = "(dd bs=1 count=1 2>/dev/null; sleep 0.3; cat)";

const box = await createSandbox({ opencode: false });
afterAll(() => box[Symbol.asyncDispose]());
box.write("long.txt", LONG);
box.write("long.json", { harnesses: { long: { command: ["cat", "long.txt"] }, short: { command: ["echo", "Yes."] } } });
const { json: stored } = await box.run([
  "-c",
  "long.json",
  "-m",
  "short",
  "--chair-model",
  "long",
  "--json",
  "Plan it",
]);

describe.each(Object.entries(RUNTIMES))("on %s", (_, command) => {
  /** In `line`, `c` is the command. Its own exit code is given, not the pipeline's. */
  async function shell(line: string, stdin = "") {
    const script = `c() { ${command.map((word) => `'${word}'`).join(" ")} "$@"; echo $? > code; }; ${line}`;
    const { stdout, stderr } = await box.run(["-c", script], {
      program: "sh",
      stdin,
      env: { DENO_NO_UPDATE_CHECK: "1" },
    });
    return { code: Number(box.read("code")), stdout, stderr };
  }

  test("a slow reader gets every byte of a stored run, a report, a new run and its log", async () => {
    const shown = await shell(`c runs show latest --json | ${SLOW_READER}`);
    expect([shown.code, JSON.parse(shown.stdout).text]).toEqual([0, LONG]);
    expect((await shell(`c report --report html | ${SLOW_READER}`)).stdout).toEndWith("</html>\n");

    const compare = "c compare -c long.json -m long --no-save Hello";
    expect(JSON.parse((await shell(`${compare} --json | ${SLOW_READER}`)).stdout).experts[0].text).toBe(LONG);
    const log = await shell(`${compare} --verbose 2>&1 >/dev/null | ${SLOW_READER}`);
    expect(log.stdout).toContain(JSON.stringify(LONG));
  });

  test("a slow MCP client gets the whole of the last answer", async () => {
    const params = { name: "consilium_wait", arguments: { run_id: stored.id } };
    const call = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params });
    const { stdout } = await shell(`c mcp | ${SLOW_READER}`, `${call}\n`);
    expect(JSON.parse(stdout).result.structuredContent.text).toBe(LONG);
  });

  test("a reader that leaves early is no fault", async () => {
    expect(await shell("c runs show latest | head -n 1")).toEqual({
      code: 0,
      stdout: `# Consilium run ${stored.id}\n`,
      stderr: "",
    });
  });

  test.if(existsSync("/dev/full"))("output that cannot be written, or only in part, is exit 1", async () => {
    for (const line of [
      "c runs show latest > /dev/full",
      "c --version > /dev/full",
      "trap '' XFSZ; ulimit -f 100; c runs show latest > part.md",
    ]) {
      expect(await shell(line)).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/^error: Could not write to stdout[^\n]*\n$/),
      });
    }
    const { code, stdout } = await shell("c compare -c long.json -m long --no-save --json Hello 2> /dev/full");
    expect([code, JSON.parse(stdout).experts[0].text]).toEqual([1, LONG]);
  });
});
