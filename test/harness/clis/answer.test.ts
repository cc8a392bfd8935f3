import { expect, test } from "bun:test";
import fc from "fast-check";
import { Answer } from "../../../src/harness/answer.ts";
import { CliTurn, mayRetry } from "../../../src/harness/clis/turn.ts";
import { ADAPTERS } from "../../../src/harness/index.ts";
import { sumUsage } from "../../../src/harness/usage.ts";
import { check } from "../../support/property.ts";

const CUT_OFF = { code: "EXIT_ERROR", message: "It died." };
const END = { type: "end" };
const delta = (text) => ({ type: "delta", text });
const message = (text) => ({ type: "message", text });
const failed = (status) => ({ type: "request-failed", error: { message: "No.", status } });

const LONG = "A real answer. ".repeat(30);

function replyTo(events) {
  const turn = new CliTurn(new Answer({ signal: new AbortController().signal, onText() {}, onUsage() {} }));
  for (const event of events) turn.take(event);
  return turn.reply(CUT_OFF);
}

test.each([
  ["EXIT_ERROR", undefined, 1, true],
  ["AUTH_FAILED", undefined, 1, true],
  ["RATE_LIMITED", 600, 1, true],
  ["EXIT_ERROR", undefined, 2, false],
  ["EXIT_ERROR", 60_000, 1, false],
  ["RATE_LIMITED", undefined, 1, false],
  ["RATE_LIMITED", 20_000, 1, false],
  ["PROVIDER_REFUSED", undefined, 1, false],
  ["PROVIDER_REFUSED", 600, 1, false],
  ["CONTEXT_OVERFLOW", undefined, 1, false],
])("%s with a wait of %p at failed request %d: the CLI may retry is %p", (code, retryAfterMs, failedRequests, may) => {
  expect(mayRetry({ code, message: "", retryAfterMs }, failedRequests)).toBe(may);
});

test.each([
  ["a message that was not streamed", [message("Yes."), END], "Yes.", undefined],
  ["a message that was streamed", [delta("Ye"), delta("s.\n"), message("Yes."), END], "Yes.\n", undefined],
  ["a message after a broken stream", [delta("Ye"), message("No."), END], "No.", undefined],
  [
    "words before a tool call, then nothing",
    [delta("Let me see."), { type: "step" }, END],
    "Let me see.",
    "EMPTY_RESPONSE",
  ],
  ["a failed request that is never mended", [delta("Ye"), failed(401), END], "Ye", "AUTH_FAILED"],
  ["two failed requests", [failed(500), failed(500), delta("Late."), END], "", "EXIT_ERROR"],
  [
    "a failed request in each of two steps",
    [failed(500), { type: "step" }, failed(500), delta("Yes."), END],
    "Yes.",
    undefined,
  ],
  ["an answer before a tool call", [delta(LONG), { type: "step" }, delta("Done."), END], `${LONG}\n\nDone.`, undefined],
  ["such an answer, then a failed request", [delta(LONG), { type: "step" }, failed(429)], LONG, "RATE_LIMITED"],
  ["no last word", [delta("Yes.")], "Yes.", "EXIT_ERROR"],
  ["blanks", [delta(" \n"), END], " \n", "EMPTY_RESPONSE"],
])("%s", (_, events, text, code) => {
  const reply = replyTo(events);
  expect([reply.text, reply.failure?.code]).toEqual([text, code]);
});

test.each([
  ['{"error":{"message":"Too big.","code":"context_length_exceeded"}}', "CONTEXT_OVERFLOW", "Too big."],
  ['429: {"message":"Slow down."}', "RATE_LIMITED", "429: Slow down."],
  ['{"reason":"None."}', "EXIT_ERROR", '{"reason":"None."}'],
])("the provider's words are taken out of %s", (said, code, message) => {
  expect(replyTo([{ type: "end", error: { message: said } }]).failure).toEqual({ code, message });
});

test("codex is left to fall back from WebSockets, which takes five notices", () => {
  const notice = (url) => ({
    method: "error",
    params: {
      willRetry: true,
      error: { message: "Reconnecting... 2/5", additionalDetails: `unexpected status 403, url: ${url}` },
    },
  });
  const { decode } = ADAPTERS.find(({ name }) => name === "codex");
  expect(decode(notice("wss://example.com/v1/responses"))).toEqual([]);
  expect(decode(notice("https://example.com/v1/responses"))).toMatchObject([{ type: "request-failed" }]);
});

/** Lines of the five CLIs, cut down to the fields that are read. */
const LINES = [
  { method: "thread/tokenUsage/updated", params: { tokenUsage: { total: { inputTokens: 9, cachedInputTokens: 2 } } } },
  { method: "turn/completed", params: { turn: { status: "failed", error: { message: "No." } } } },
  { type: "result", stats: { total_tokens: 9, input_tokens: 5, output_tokens: 3, cached: 1, models: { m: {} } } },
  { type: "result", is_error: false, result: "Yes.", modelUsage: { m: { inputTokens: 5, costUSD: 0.1 } } },
  { type: "system", subtype: "api_retry", error: "rate_limit", error_status: 429, retry_delay_ms: 500 },
  { id: "session/prompt", result: { stopReason: "end_turn", usage: { inputTokens: 9, cachedReadTokens: 2 } } },
  { type: "session.error", data: { message: "No.", statusCode: 429, errorType: "rate_limit" } },
  { type: "assistant.message", data: { content: "Yes.", model: "m", toolRequests: [] } },
  {
    type: "message_end",
    message: {
      role: "assistant",
      content: [{ text: "Yes." }],
      usage: { input: 5, cost: { total: 1 } },
      stopReason: "stop",
    },
  },
];

const damaged = (value) =>
  fc.oneof(
    { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 1 }) },
    {
      weight: 6,
      arbitrary:
        typeof value === "object" && !Array.isArray(value)
          ? fc.record(Object.fromEntries(Object.entries(value).map(([key, field]) => [key, damaged(field)])))
          : fc.constant(value),
    },
  );

test.each(ADAPTERS.map((adapter) => [adapter.name, adapter]))("%s makes a sound reply of any lines", (_, adapter) => {
  check(
    fc.property(fc.array(fc.oneof(...LINES.map(damaged)), { maxLength: 6 }), (lines) => {
      const events = lines.flatMap((line) => adapter.decode(line));
      const { text, failure } = replyTo(events);
      const usage = sumUsage(events.map((event) => event.usage)) ?? {};
      expect(failure ? failure.message : text.trim()).toMatch(/\S/);
      expect(Object.values(usage).filter((count) => !(typeof count === "number" && count >= 0))).toEqual([]);
    }),
  );
});
