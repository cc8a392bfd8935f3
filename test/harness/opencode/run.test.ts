// The second way in: `opencode run`.

import { describe, expect, test } from "bun:test";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { toolBin } from "../../../scripts/tools.ts";
import { versionOf } from "../../../src/harness/opencode/installation.ts";
import { calls, marks, openHarness, storedSessions, writeRuleFiles } from "../../support/opencode.ts";
import { packedPackage } from "../../support/package.ts";
import { COST_OF_A_CALL, createSandbox, OPENCODE_VERSIONS, until } from "../../support/sandbox.ts";

describe.each(OPENCODE_VERSIONS)("OpenCode %s", (version) => {
  test("opencodeArgs take questions through `run`, still locked down, and only a named session is kept", async () => {
    await using box = await createSandbox({ opencode: version, opencodeConfig: { permission: { bash: "allow" } } });
    box.write("attached.txt", "From the attachment.");
    box.write("notes.txt", "PROJECT-TEXT");
    box.write("opencode.json", { instructions: ["style.md"] });
    writeRuleFiles(box);
    const config = { opencodeArgs: ["--agent", "build", "--file", "attached.txt"] };
    await using opencode = openHarness(box, { config, env: { PWD: box.home, NO_PROXY: undefined } });
    expect(opencode.harness.enforce("none").warning).toContain('"--agent build"');

    const toolCalls = [calls.shell(version, "touch ../mark-shell"), calls.read("notes.txt")];
    const seat = { session: "ses_plan-arch" };
    const first = await opencode.ask({ ...seat, variant: "high", prompt: '-x "a b" $&' }, { toolCalls }, "First.");
    expect(first).toMatchObject({ text: "First.", usage: { cost: 2 * COST_OF_A_CALL }, sessionId: expect.any(String) });
    expect(first.requests[0].text).toContain("From the attachment.");
    expect(first.requests[0].body.reasoning_effort).toBe("high");
    expect(JSON.stringify(first.requests[1].body)).not.toContain("PROJECT-TEXT");
    expect(marks(box)).toEqual([]);

    const second = opencode.begin(seat, { text: "So far", end: "stall" });
    await until(() => second.requests.length > 0);
    expect(second.requests[0].text).toContain("First.");
    second.cancel();
    expect((await second.reply).failure.code).toBe("CANCELLED");
    await until(() => second.requests[0].closed);

    // V1 tells a session's id only as it runs, and must still remove it. V2's removal is tested below.
    if (version === "v1") {
      const refused = await opencode.ask({}, { status: 401, error: "Incorrect API key provided" });
      expect(refused.failure).toEqual({ code: "AUTH_FAILED", message: "Incorrect API key provided" });
    }

    await opencode.harness.close();
    expect(storedSessions(box, version)).toEqual([{ id: first.sessionId, suspended: null }]);
    expect(box.server.requests).toHaveLength(version === "v1" ? 4 : 3);
    expect(box.processes()).toEqual([]);
  });
});

test("a version whose server fails is driven through `run`, even if that never exits, and is asked its number once", async () => {
  await using box = await createSandbox({ opencode: false });
  const log = join(box.root, "commands");
  const shim = box.write(
    "../shim/opencode",
    `#!/bin/sh
echo "$1" >> ${log}
[ "$1" = serve ] && exit 1
${toolBin("opencode-v2")}/opencode "$@"
[ "$1" = run ] && exec sleep 600
exit 0`,
  );
  chmodSync(shim, 0o755);
  const commands = () => readFileSync(log, "utf8").trim().split("\n");
  const config = { opencodePath: shim };
  // This caches the version for the harness below.
  await using earlier = openHarness(box, { config });
  await versionOf(shim, earlier.settings, new AbortController().signal);
  await using opencode = openHarness(box, { config });
  expect((await opencode.ask()).text).toBe("The answer.");
  expect(commands().slice(0, 2)).toEqual(["--version", "serve"]);
  await opencode.harness.close();
  expect([box.processes(), storedSessions(box, "v2")]).toEqual([[], []]);
});

test("standalone: false uses V2's shared service at `agent` alone, and a cancel reaches it", async () => {
  await using box = await createSandbox({ opencodeConfig: { plugins: [{ package: (await packedPackage()).folder }] } });
  const port = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  await box.run(["service", "set", "port", String(port.port)], { program: "opencode" });
  port.stop();
  await using opencode = openHarness(box, { config: { standalone: false } });
  expect(opencode.harness.enforce("none").warning).toContain("standalone: false");
  expect(opencode.harness.enforce("agent")).toEqual({ tools: "agent" });

  const toolCalls = [
    calls.shell("v2", 'touch "../mark-service$CONSILIUM_EXPERT"'),
    { name: "consilium_run", args: { task: "Again" } },
  ];
  const { text, requests } = await opencode.ask({ tools: "agent" }, { toolCalls }, "Done.");
  expect(text).toBe("Done.");
  expect(requests[1].toolResults[1]).toContain("cannot start another");
  const stalled = opencode.begin({ tools: "agent" }, { text: "So far", end: "stall" });
  await until(() => stalled.requests.length > 0);
  stalled.cancel();
  await until(() => stalled.requests[0].closed);
  await opencode.harness.close();

  expect(storedSessions(box, "v2")).toEqual([]);
  const [service, ...others] = box.processes();
  expect(others).toEqual([]);
  expect(Bun.spawnSync(["ps", "eww", "-p", `${service}`]).stdout.toString()).not.toContain("CONSILIUM_EXPERT");
  expect(marks(box)).toEqual(["service1"]);
});
