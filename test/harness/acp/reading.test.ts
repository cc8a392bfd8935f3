// What is read from an agent's messages and transcripts. No process is started.
import { expect, test } from "bun:test";
import { RequestError } from "@agentclientprotocol/sdk";
import fc from "fast-check";
import { readKimiTranscript } from "../../../src/harness/acp/kimi.ts";
import { answerPermission, failureOfRequest, readUsage } from "../../../src/harness/acp/messages.ts";
import { OptionError, setSessionOptions } from "../../../src/harness/acp/options.ts";
import { readQwenTranscript } from "../../../src/harness/acp/qwen.ts";
import { totalTokens } from "../../../src/harness/usage.ts";
import { check } from "../../support/property.ts";

test.each([
  [-32603, "Internal error", { details: "401 That key was withdrawn" }, "AUTH_FAILED", "401 That key was withdrawn"],
  [-32000, "Authentication required", undefined, "AUTH_FAILED", "Authentication required"],
  [-32000, "Run the wizard first", undefined, "AUTH_FAILED", "Run the wizard first"],
  [-32000, "Rate limit reached", undefined, "RATE_LIMITED", "Rate limit reached"],
  [-32603, "Internal error", { message: "Against our usage policy" }, "PROVIDER_REFUSED", "Against our usage policy"],
  [-32603, "Internal error: prompt is too long", "prompt is too long", "CONTEXT_OVERFLOW", "prompt is too long"],
  [
    -32603,
    "Internal error",
    { details: "Model stream ended with empty response text." },
    "EMPTY_RESPONSE",
    "Model stream ended with empty response text.",
  ],
  [-32603, "Internal error", {}, "EXIT_ERROR", "Internal error"],
])("the error %d %p with %j is %s", (number, said, data, code, message) => {
  expect(failureOfRequest(new RequestError(number, said, data))).toEqual({ code, message });
});

test("any error gives a message", () =>
  check(
    fc.property(fc.integer(), fc.string(), fc.jsonValue(), (code, said, data) => {
      expect(failureOfRequest(new RequestError(code, said, data)).message).not.toBe("");
    }),
  ));

test("tokens add up to the agent's total, whether or not its input and output include the parts", () =>
  check(
    fc.property(fc.array(fc.nat(1e6), { minLength: 4, maxLength: 4 }), fc.boolean(), (counts, includes) => {
      const [input, output, thoughtTokens, cachedReadTokens] = counts;
      const usage = {
        totalTokens: input + output + thoughtTokens + cachedReadTokens,
        inputTokens: includes ? input + cachedReadTokens : input,
        outputTokens: includes ? output + thoughtTokens : output,
        thoughtTokens,
        cachedReadTokens,
      };
      expect(readUsage({ usage })).toMatchObject({ inputTokens: input, outputTokens: output });
      expect(totalTokens(readUsage({ usage }))).toBe(usage.totalTokens);
    }),
  ));

test("a permission that can only be given or refused for ever is cancelled", () => {
  const options = ["allow_always", "reject_always"].map((kind) => ({ kind, optionId: kind }));
  for (const approves of [true, false])
    expect(answerPermission({ options }, approves).outcome.outcome).toBe("cancelled");
});

const qwenSaid = (parts, promptTokenCount) => ({
  type: "assistant",
  message: { parts },
  usageMetadata: { promptTokenCount },
});
const qwenFailed = (prompt_id) => ({
  systemPayload: {
    uiEvent: { "event.name": "qwen-code.api_error", prompt_id, error_message: prompt_id, status_code: 429 },
  },
});
const kimiStep = (finishReason) => ({ type: "context.append_loop_event", event: { type: "step.end", finishReason } });

test.each([
  [
    readQwenTranscript,
    [qwenSaid([{ text: "Hm", thought: true }, { text: "Yes" }], 5)],
    { ended: true, text: "Yes", truncated: false },
  ],
  [readQwenTranscript, [qwenSaid([{ text: "Wait" }, { functionCall: {} }], 5)], { ended: false, text: "" }],
  [readQwenTranscript, [5, 6, 7, 8].map((size) => qwenSaid([{ text: "a" }], size)), { text: "aaaa", truncated: true }],
  [
    readQwenTranscript,
    [qwenFailed("s#memory#0"), qwenFailed("s########1")],
    { error: { message: "s########1", status: 429 } },
  ],
  [readKimiTranscript, [kimiStep("max_tokens"), { type: "turn.ended" }], { ended: true, truncated: true }],
  [readKimiTranscript, [kimiStep("end_turn")], { ended: false, truncated: false }],
])("transcript %# reads the same among any other records", (read, records, expected) =>
  check(
    fc.property(fc.array(fc.jsonValue(), { maxLength: 3 }), (others) => {
      expect(read(records.flatMap((record) => [...others, record, undefined]))).toMatchObject(expected);
    }),
    50,
  ),
);

test("a model is found by value or by name, also in a group, and a wrong one gets the list", async () => {
  const choices = [
    { value: "vendor/big", name: "Big" },
    { value: "__env__", name: "small" },
  ];
  const option = {
    type: "select",
    id: "m",
    category: "model",
    currentValue: "",
    options: [{ group: "g", options: choices }],
  };
  const sent = [];
  const agent = { request: async (_, { value }) => sent.push(value) };
  const choose = (model) =>
    setSessionOptions(agent, { sessionId: "s", configOptions: [option] }, { name: "a" }, { model });
  await choose("vendor/big");
  await choose("small");
  expect(sent).toEqual(["vendor/big", "__env__"]);
  await expect(choose("smal")).rejects.toEqual(
    new OptionError('a has no model "smal". Did you mean "small"? It has vendor/big, small.'),
  );
});
