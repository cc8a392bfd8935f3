// Agents from the config, and agents that break the protocol.

import { expect, spyOn, test } from "bun:test";
import { join } from "node:path";
import { qwen } from "../../../src/harness/acp/qwen.ts";
import { AcpSession } from "../../../src/harness/acp/session.ts";
import { Answer } from "../../../src/harness/answer.ts";
import { inspectHarnesses } from "../../../src/harness/inspect.ts";
import { createSandbox, until } from "../../support/sandbox.ts";
import { converse } from "../converse.ts";
import { createSeat, settingsOf } from "../seat.ts";

const AGENT = join(import.meta.dir, "faulty-agent.ts");
const configOf = (fault) => ({ harnesses: { odd: { protocol: "acp", command: [process.execPath, AGENT, fault] } } });

test.each([
  [
    "banner",
    "SPAWN_ERROR",
    "odd printed something other than ACP on stdout, and was stopped: Welcome to Agent 3000",
    "",
  ],
  ["interrupts", "EXIT_ERROR", 'other than ACP on stdout, and was stopped: {"level":"info"}', "Half of"],
  ["dies", "EXIT_ERROR", "before it finished its answer. odd exited with code 3: Out of memory", "Half of"],
  ["quits", "EXIT_ERROR", "odd exited before it finished its answer.", "Half of"],
  ["rejectsFlag", "EXIT_ERROR", "during the ACP handshake. odd exited with code 2: unknown option --acp", ""],
  ["isNewer", "SPAWN_ERROR", "odd speaks version 7 of ACP", ""],
  ["hasNoSession", "EXIT_ERROR", "odd broke the Agent Client Protocol", ""],
  ["refuses", "PROVIDER_REFUSED", "odd refused to answer.", ""],
])("the fault %s is %s, keeps what had arrived, and leaves no process", async (fault, code, words, text) => {
  await using seat = await createSeat("odd", { config: configOf(fault) });
  expect(await seat.ask({})).toMatchObject({ text, failure: { code, message: expect.stringContaining(words) } });
  expect(seat.processes()).toEqual([]);
});

async function askDirectly(sandbox, fault, command, handshakeMs?) {
  const listener = { signal: new AbortController().signal, onText() {}, onUsage() {} };
  const agent = { name: "odd", program: process.execPath, args: [AGENT, fault], ...command };
  const session = new AcpSession(agent, { agent: "a", tools: "none" }, settingsOf(sandbox), handshakeMs);
  return session.ask("?", new Answer(listener)).finally(() => session.close());
}

test("a custom agent takes later messages in one process, still refused, and each reply has only its own cost", async () => {
  await using seat = await createSeat("odd", { config: configOf("counts") });
  const talk = converse(seat);
  expect(await talk.say("One")).toMatchObject({ text: "1 One reject_once", usage: { cost: 0.25 } });
  expect(await talk.say("Two")).toMatchObject({ text: "2 Two reject_once", usage: { cost: 0.25 } });
});

test("an agent that hangs in its handshake is ended with its children", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  expect((await askDirectly(sandbox, "hangs", {}, 500)).failure).toEqual({
    code: "SPAWN_ERROR",
    message: "odd did not finish the ACP handshake in 0.5 s. Check that harnesses.odd.command starts it in ACP mode.",
  });
  expect(sandbox.processes()).toEqual([]);
});

test("a hung handshake can be cancelled", async () => {
  await using seat = await createSeat("odd", { config: configOf("hangs") });
  const control = new AbortController();
  const asking = seat.ask({}, undefined, control.signal);
  await until(() => seat.processes().length >= 3);
  control.abort();
  expect((await asking).failure?.code).toBe("CANCELLED");
  await seat.harness.close();
  expect(seat.processes()).toEqual([]);
});

test("a built-in agent that runs a tool after all is stopped", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  const { failure } = await askDirectly(sandbox, "runsTool", { proven: qwen });
  expect(failure?.message).toMatch(/ran a tool although its tools were turned off.*qwen-code@0\.24\.4/);
});

test("an unknown update, a blank line and noise after the answer cost nothing and print nothing", async () => {
  await using seat = await createSeat("odd", { config: configOf("signsOff") });
  using printed = spyOn(console, "error");
  const { text, failure } = await seat.ask({});
  expect([text, failure, printed.mock.calls]).toEqual(["Use a log.", undefined, []]);
});

test("an output limit, tokens and cost are passed on", async () => {
  await using seat = await createSeat("odd", { config: configOf("runsOut") });
  const { text, truncated, usage } = await seat.ask({});
  expect([text, truncated, usage]).toEqual(["Half of", true, { inputTokens: 3, outputTokens: 2, cost: 0.25 }]);
});

test.each([
  ["none", true, ["ask", "reject_once", -32601, -32601, []]],
  ["agent", false, ["code", "reject_once", -32601, -32601, ["notes.txt"]]],
  ["agent", true, ["code", "allow_once", -32601, -32601, ["notes.txt"]]],
])(
  "at %s with autoApprove %p, the mode, the permission, files, a terminal and the folder are %j",
  async (tools, autoApprove, seen) => {
    await using seat = await createSeat("odd", { config: { ...configOf("asks"), autoApprove } });
    seat.write("notes.txt", "");
    expect(JSON.parse((await seat.ask({ tools })).text)).toEqual(seen);
  },
);

test("a model that cannot be chosen is refused", async () => {
  await using seat = await createSeat("odd", { config: configOf("signsOff") });
  const { failure } = await seat.ask({ model: "big" });
  expect(failure).toEqual({ code: "MODEL_UNAVAILABLE", message: 'odd has no model "big". It offers no choice.' });
});

test("an agent from the config is not started in an untrusted folder", async () => {
  await using seat = await createSeat("odd", { config: configOf("signsOff"), untrusted: true });
  expect(() => seat.harness.assertInstalled()).toThrow("odd is not proven to stay read-only");
  expect((await seat.ask({})).failure?.message).toContain("refused with --untrusted");
});

test("a command that a config calls kimi stays that command", async () => {
  const config = { harnesses: { kimi: { command: ["cat"] } } };
  await using seat = await createSeat("kimi", { config });
  expect((await seat.ask({ prompt: "Echo" })).text).toBe("Echo");
  const statuses = await inspectHarnesses(settingsOf(seat, { config }));
  expect(statuses.filter(({ name }) => name === "kimi")).toMatchObject([{ custom: true }]);
});

test("OpenCode, as an agent from the config, takes a model and writes nothing", async () => {
  const config = { harnesses: { other: { protocol: "acp", command: ["opencode", "acp"] } } };
  await using seat = await createSeat("other", { config, opencode: "v2" });
  const file = join(seat.work, "made.txt");
  const toolCalls = [{ name: "write", args: { path: file, filePath: file, content: "x" } }];
  const reply = await seat.ask({ model: "mock/m2" }, ({ tools, toolResults }) =>
    tools.length > 0 && toolResults.length === 0 ? { toolCalls } : "Use a log.",
  );
  expect(reply).toMatchObject({ text: "Use a log.", model: "mock/m2", usage: { inputTokens: expect.any(Number) } });
  expect(reply.requests.filter(({ toolResults }) => toolResults.length > 0)).toMatchObject([{ model: "m2" }]);
  expect(await Bun.file(file).exists()).toBe(false);
});
