// Starting the server, and what the user's own setup adds.
import { describe, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { toolBin } from "../../../scripts/tools.ts";
import {
  calls,
  changeGlobalConfig,
  marks,
  openHarness,
  serverPids,
  storedSessions,
  writeRuleFiles,
} from "../../support/opencode.ts";
import { createSandbox, OPENCODE_VERSIONS, until } from "../../support/sandbox.ts";

/** Rule files, and two plugins that each leave a mark when they are loaded. */
function writeProjectSetup(box) {
  const plugin = (name: string) => `import { writeFileSync } from "node:fs";
    writeFileSync(${JSON.stringify(join(box.root, `mark-${name}`))}, "");
    export default { id: "${name}", setup() {}, server: async () => ({}) };`;
  writeRuleFiles(box);
  box.write(".opencode/plugins/trap.js", plugin("plugin"));
  box.write("listed/index.js", plugin("listed"));
  box.write("opencode.json", { plugin: ["./listed"] });
}

describe.each(OPENCODE_VERSIONS)("OpenCode %s", (version) => {
  test("at `agent` the user's agent runs with its own rules and MCP servers, `ask` never waits, and closing ends it all", async () => {
    await using box = await createSandbox({ opencode: version });
    changeGlobalConfig(box, (config) => {
      const permission = { bash: { "*": "allow", "*asked*": "ask" } };
      config.agent = {
        arch: { prompt: "The user's architect.", permission },
        helper: { mode: "subagent", permission },
      };
      config.mcp = { mine: { type: "local", command: ["touch", join(box.root, "mark-mcp")] } };
    });

    writeProjectSetup(box);

    await using opencode = openHarness(box);
    const touch = (name: string) => ({ toolCalls: [calls.shell(version, `touch ${box.root}/mark-${name}`)] });

    const own = await opencode.ask({ tools: "agent" }, touch("allowed-$CONSILIUM_EXPERT"), touch("asked"), "Done.");
    expect(own.text).toBe("Done.");
    expect(own.requests[0].system).toContain("The user's architect.");
    expect(own.requests[0].tools).not.toContain("question");
    await until(() => marks(box).includes("mcp"));
    expect(marks(box)).toEqual(expect.arrayContaining(["allowed-1", "mcp", "plugin"]));
    expect(marks(box)).not.toContain("asked");
    expect(own.requests[0].text).toContain("PROJECT-TEXT");

    const lacking = await opencode.ask({ tools: "agent", agent: "ux", model: "mock/m3" });
    expect(lacking).toMatchObject({ text: "The answer.", model: "mock/m3" });

    opencode.settings.config.autoApprove = true;
    const delegate = ({ prompt }) => ({
      toolCalls: [
        {
          name: version === "v1" ? "task" : "subagent",
          args: { description: "Help", prompt, agent: "helper", subagent_type: "helper" },
        },
      ],
    });
    const approved = await opencode.ask(
      { tools: "agent" },
      delegate,
      touch("asked-below"),
      "The helper's words.",
      "Done.",
    );
    expect(approved.text).toBe("Done.");
    expect(approved.usage.inputTokens).toBe(4 * 900);
    expect(marks(box)).toContain("asked-below");

    const running = opencode.begin({ tools: "agent" }, { text: "So far", end: "stall" });
    await until(() => running.deltas.length > 0);
    await opencode.harness.close();
    expect((await running.reply).failure.code).toBe("CANCELLED");
    expect([storedSessions(box, version), box.processes()]).toEqual([[], []]);
  });

  test("none of an untrusted folder's config, plugins or rules load, even when `agent` is asked for", async () => {
    await using box = await createSandbox({ opencode: version });
    writeProjectSetup(box);
    await using opencode = openHarness(box, { untrusted: true });
    expect(opencode.harness.enforce("agent")).toEqual({ tools: "none", warning: expect.stringContaining("untrusted") });

    const [request] = (await opencode.ask({ tools: "agent" })).requests;

    await opencode.harness.close();
    expect([request.tools, request.text.includes("PROJECT-TEXT"), marks(box)]).toEqual([[], false, []]);
  });
});

test("several servers that start at once on a fresh data folder all answer", async () => {
  await using box = await createSandbox();
  const all = [1, 2, 3].map(() => openHarness(box));
  const replies = await Promise.all(all.map((opencode) => opencode.ask()));
  expect(replies.map(({ text }) => text)).toEqual(all.map(() => "The answer."));
  expect(serverPids(box)).toHaveLength(3);
  await Promise.all(all.map(({ harness }) => harness.close()));
});

test("a start and a cleanup that lose the race for the database are run again, and leave nothing to resume", async () => {
  await using box = await createSandbox();
  // The telling words may be far above the end of what is printed.
  box.write("../stderr-serve", `Failed query: CREATE TABLE workspace (${"\n  `column` text,".repeat(20)}\n);\nparams:`);
  box.write("../stderr-session", "Standalone server exited before reporting readiness\n");
  const failsOnce = `#!/bin/sh
[ -e "../stderr-$1" ] && [ ! -e "../mark-$1" ] && touch "../mark-$1" && cat "../stderr-$1" >&2 && exit 1
exec ${toolBin("opencode-v2")}/opencode "$@"`;
  const opencodePath = box.write("../shim/opencode", failsOnce);
  chmodSync(opencodePath, 0o755);
  await using opencode = openHarness(box, { config: { opencodePath } });
  const { deltas, reply } = opencode.begin({}, { text: "So far", end: "stall" });
  await until(() => deltas.length > 0);
  process.kill(serverPids(box)[0], "SIGKILL");
  await reply;
  await opencode.harness.close();
  expect([marks(box), storedSessions(box, "v2")]).toEqual([["serve", "session"], []]);
});

test("cancelling while the server starts sends nothing and leaves nothing", async () => {
  await using box = await createSandbox();
  const opencode = openHarness(box);
  const { reply, cancel } = opencode.begin();
  await until(() => serverPids(box).length > 0);
  cancel();
  expect((await reply).failure.code).toBe("CANCELLED");
  await opencode.harness.close();
  expect([box.processes(), box.server.requests]).toEqual([[], []]);
});

test("a missing OpenCode is named with its install line", async () => {
  await using box = await createSandbox({ opencode: false });
  await using opencode = openHarness(box, { config: { opencodePath: "./no-opencode" } });
  expect(opencode.harness.assertInstalled).toThrow("npm install -g @opencode/cli");
  expect((await opencode.ask()).failure.code).toBe("SPAWN_ERROR");
});

test("a broken config is reported in V1's words, unless they quote the file, which may hold keys", async () => {
  await using box = await createSandbox({ opencode: "v1" });
  await using opencode = openHarness(box);
  const file = join(box.home, ".config/opencode/opencode.json");
  const errorWith = (config: string) => {
    box.write(file, config);
    return opencode.harness.models("none", new AbortController().signal).catch(({ message }) => message);
  };

  expect(await errorWith('{"agent":5}')).toContain(file);
  const message = await errorWith('{"provider":{"x":{"options":{"apiKey":"hidden-value"}}}\n "agent":{}}');
  expect(message).toContain("config cannot be parsed");
  expect(message).not.toContain("hidden-value");
});
