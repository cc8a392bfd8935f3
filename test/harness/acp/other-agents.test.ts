// Copilot and Gemini CLI as custom ACP commands, where each speaks the protocol in a way of its own.
import { expect, test } from "bun:test";
import { setSessionOptions } from "../../../src/harness/acp/options.ts";
import { connectClis } from "../../support/clis.ts";
import { createSeat } from "../seat.ts";

test("a mode that is named by URL, as Copilot's are, is set", async () => {
  const url = (mode) => `https://agentclientprotocol.com/protocol/session-modes#${mode}`;
  const options = ["agent", "plan", "autopilot"].map((name) => ({ value: url(name), name }));
  const configOptions = [{ type: "select", id: "mode", category: "mode", currentValue: url("agent"), options }];
  const sent = [];
  const agent = { request: async (_, { value }) => sent.push(value) };
  await setSessionOptions(agent, { sessionId: "s", configOptions }, { name: "own", modes: ["read-only", "plan"] }, {});
  expect(sent).toEqual([url("plan")]);
});

test("gemini --acp takes a model, and its thoughts are counted beside its output", async () => {
  const config = { harnesses: { own: { command: ["gemini", "--acp"], protocol: "acp" } } };
  await using seat = await createSeat("own", { config });
  connectClis(seat, ["gemini"]);
  Object.assign(seat.env, { GEMINI_CLI_NO_RELAUNCH: "true", GEMINI_CLI_TRUST_WORKSPACE: "true" });
  const { failure, model, usage, requests } = await seat.ask({ model: "gemini-2.5-pro" });
  expect([failure, model, requests.at(-1).model]).toEqual([undefined, "gemini-2.5-pro", "gemini-2.5-pro"]);
  expect(usage).toEqual({ inputTokens: 900, cacheReadTokens: 100, outputTokens: 150, reasoningTokens: 50 });
});
