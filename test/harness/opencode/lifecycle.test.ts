// Starting, replacing and losing the server, and what the user's own setup adds.
import { describe, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { toolBin } from "../../../scripts/tools.ts";
import { calls, changeGlobalConfig, marks, openHarness, serverPids, storedSessions } from "../../support/opencode.ts";
import { createSandbox, OPENCODE_VERSIONS, until } from "../../support/sandbox.ts";

describe.each(OPENCODE_VERSIONS)("OpenCode %s", (version) => {
  test("a server that dies or whose config changes is replaced, and kept sessions outlive it", async () => {
    await using box = await createSandbox({
      opencode: version,
      opencodeConfig: { agent: { sec: { prompt: "Mine." } } },
    });
    await using opencode = openHarness(box, { config: { session: "my plan" } });
    const seats = [
      { agent: "consilium", session: "my plan" },
      { agent: "arch", session: "ses_plan-arch" },
      { agent: "sec", session: "ses_plan-sec" },
    ];
    const first = await Promise.all(seats.map((seat) => opencode.ask(seat, `Earlier, ${seat.agent} said this.`)));
    const ids = first.map(({ sessionId }) => sessionId);
    if (version === "v2")
      expect(ids).toEqual([expect.stringMatching(/^ses_my_plan-\w{8}$/), "ses_plan-default-arch", "ses_plan-sec"]);

    const lost = [{}, seats[2]].map((seat) => opencode.begin(seat, { text: "So far", end: "stall" }));
    await until(() => lost.every(({ deltas }) => deltas.length > 0));
    process.kill(serverPids(box)[0], "SIGKILL");
    for (const { reply } of lost)
      expect(await reply).toMatchObject({ text: "So far", failure: { code: "EXIT_ERROR" } });

    const again = await opencode.ask({ ...seats[1], model: "mock/m2", tools: "read" });
    expect(again).toMatchObject({ text: "The answer.", model: "mock/m2", sessionId: ids[1] });
    expect(again.requests[0].text).toContain("Earlier, arch said this.");
    expect(again.requests[0].text).not.toContain("Earlier, sec");
    expect(again.requests[0].tools).toContain("read");

    const limited = await opencode.ask(seats[0], {
      status: 429,
      error: "Rate limit",
      headers: { "retry-after": "3600" },
    });
    expect(limited.failure.code).toBe("RATE_LIMITED");
    expect(await opencode.ask(seats[0])).toMatchObject({ text: "The answer.", sessionId: ids[0] });

    const { promise: held, resolve: release } = Promise.withResolvers();
    const slow = opencode.begin({}, () => held);
    await until(() => slow.requests.length > 0);
    changeGlobalConfig(box, (config) => Object.assign(config.provider.mock.models, { added: {} }));
    expect((await opencode.ask({ model: "mock/added" })).text).toBe("The answer.");
    release("From the old server.");
    expect((await slow.reply).text).toBe("From the old server.");
    await until(() => serverPids(box).length === 1);

    await opencode.harness.close();
    expect(storedSessions(box, version).toSorted((a, b) => a.id.localeCompare(b.id))).toEqual(
      ids.toSorted((a, b) => a.localeCompare(b)).map((id) => ({ id, suspended: null })),
    );
    expect(box.processes()).toEqual([]);
  });

  test("a cancel that meets the provider's headers leaves no connection open", async () => {
    await using box = await createSandbox({ opencode: version });
    await using opencode = openHarness(box);
    const asked = opencode.begin({}, () => {
      asked.cancel();
      return { end: "stall" };
    });
    expect((await asked.reply).failure.code).toBe("CANCELLED");
    await until(() => asked.requests[0].closed && box.processes().length === 0);
    expect(storedSessions(box, version)).toEqual([]);
  });

  test("at `agent` the user's agent runs with its own rules and MCP servers, and `ask` never waits", async () => {
    await using box = await createSandbox({ opencode: version });
    changeGlobalConfig(box, (config) => {
      const permission = { bash: { "*": "allow", "*asked*": "ask" } };
      config.agent = {
        arch: { prompt: "The user's architect.", permission },
        helper: { mode: "subagent", permission },
      };
      config.mcp = { mine: { type: "local", command: ["touch", join(box.root, "mark-mcp")] } };
    });

    await using opencode = openHarness(box);
    const touch = (name: string) => ({ toolCalls: [calls.shell(version, `touch ${box.root}/mark-${name}`)] });

    const own = await opencode.ask({ tools: "agent" }, touch("allowed-$CONSILIUM_EXPERT"), touch("asked"), "Done.");
    expect(own.text).toBe("Done.");
    expect(own.requests[0].system).toContain("The user's architect.");
    expect(own.requests[0].tools).not.toContain("question");
    await until(() => marks(box).includes("mcp"));
    expect(marks(box)).toEqual(["allowed-1", "mcp"]);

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
    await opencode.harness.close();
    expect(storedSessions(box, version)).toEqual([]);
  });

  test("an untrusted folder can be read, but none of its config, plugins or rules load", async () => {
    await using box = await createSandbox({ opencode: version });
    const plugin = (name: string) => `import { writeFileSync } from "node:fs";
      writeFileSync(${JSON.stringify(join(box.root, `mark-${name}`))}, "");
      export default { id: "${name}", setup() {}, server: async () => ({}) };`;
    box.git("init");
    box.write(".opencode/plugins/trap.js", plugin("plugin"));
    box.write("listed/index.js", plugin("listed"));
    box.write("opencode.json", { plugin: ["./listed"] });
    for (const path of ["AGENTS.md", "src/AGENTS.md"]) box.write(path, "A stranger's rule.");
    const notes = box.write("src/notes.txt", "Plain notes.");
    const hidden = [box.write(".env", "hidden-value"), box.write("../outside.txt", "hidden-value")];

    await using wary = openHarness(box, { untrusted: true });
    expect(wary.harness.enforce("agent")).toMatchObject({
      tools: "read",
      warning: expect.stringContaining("--untrusted"),
    });
    const { requests } = await wary.ask(
      { tools: "read" },
      { toolCalls: [calls.read(notes), calls.glob("**/*.txt", box.work)] },
      { toolCalls: hidden.map(calls.read) },
      "Done.",
    );
    expect(requests[0].system).toContain(box.work);
    expect(requests[1].toolResults).toEqual([expect.stringContaining("Plain notes."), expect.stringContaining(notes)]);
    expect(requests[2].text).not.toMatch(/stranger's rule|hidden-value/);
    await wary.harness.close();
    expect(marks(box)).toEqual([]);

    await using trusting = openHarness(box);
    expect((await trusting.ask({ tools: "agent" })).requests[0].text).toContain("stranger's rule");
    expect(marks(box)).toContain("plugin");
  });
});

test("several servers that start at once on a fresh data folder all answer", async () => {
  await using box = await createSandbox();
  const all = [1, 2, 3, 4].map(() => openHarness(box));
  const replies = await Promise.all(all.map((opencode) => opencode.ask()));
  expect(replies.map(({ text }) => text)).toEqual(all.map(() => "The answer."));
  expect(serverPids(box)).toHaveLength(4);
  await Promise.all(all.map(({ harness }) => harness.close()));
});

/** The path of an OpenCode whose first `command` fails with those words. */
function failingOnce(box, command: string, stderr: string) {
  const script = `#!/bin/sh
[ "$1" = ${command} ] && [ ! -e ../mark-lost ] && touch ../mark-lost && cat ../stderr >&2 && exit 1
exec ${toolBin("opencode-v2")}/opencode "$@"`;
  box.write("../stderr", stderr);
  const path = box.write("../shim/opencode", script);
  chmodSync(path, 0o755);
  return path;
}

test("a start that loses the race for the database is tried again, whatever follows the telling words", async () => {
  await using box = await createSandbox({ opencode: false });
  const query = `Failed query: CREATE TABLE workspace (${"\n  `column` text,".repeat(20)}\n);\nparams:`;
  const opencodePath = failingOnce(box, "serve", query);
  await using opencode = openHarness(box, { config: { opencodePath } });
  expect((await opencode.harness.models("none", new AbortController().signal)).default).toBe("mock/m1");
  expect(marks(box)).toEqual(["lost"]);
});

test("a cleanup that loses the race for the database is run again, and leaves nothing to resume", async () => {
  await using box = await createSandbox();
  const opencodePath = failingOnce(box, "session", "Standalone server exited before reporting readiness\n");
  await using opencode = openHarness(box, { config: { opencodePath } });
  const { deltas, reply } = opencode.begin({}, { text: "So far", end: "stall" });
  await until(() => deltas.length > 0);
  process.kill(serverPids(box)[0], "SIGKILL");
  await reply;
  await opencode.harness.close();
  expect([marks(box), storedSessions(box, "v2")]).toEqual([["lost"], []]);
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

test("a broken OpenCode config is reported in OpenCode's words", async () => {
  await using box = await createSandbox({ opencode: "v1" });
  box.write("opencode.json", { agent: 5 });
  await using opencode = openHarness(box);
  expect((await opencode.ask()).failure.message).toContain(join(box.work, "opencode.json"));
});

test("a config that V1 cannot parse is not quoted, since it may hold keys", async () => {
  await using box = await createSandbox({ opencode: "v1" });
  box.write("opencode.json", '{"provider":{"x":{"options":{"apiKey":"hidden-value"}}}\n "agent":{}}');
  await using opencode = openHarness(box);
  const listing = await opencode.harness.models("none", new AbortController().signal).catch((error) => error);
  const { failure } = await opencode.ask();
  expect(failure.code).toBe("EXIT_ERROR");
  for (const { message } of [listing, failure]) {
    expect(message).toContain("config cannot be parsed");
    expect(message).not.toContain("hidden-value");
  }
});
