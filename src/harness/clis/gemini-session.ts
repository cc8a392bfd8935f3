// Talks to `gemini --acp`, the one mode in which Gemini takes more than one message. Seen on Gemini CLI 0.72.

import * as v from "valibot";
import { amount } from "../../platform/outside-json.ts";
import { decoder, less, type OpenDialog, on } from "./adapter.ts";
import { rpcDialog } from "./rpc.ts";

/** `onOpened` gets the id under which Gemini saves the session. */
export function sessionDialog(cwd: string, onOpened: (id: string) => void): OpenDialog {
  return rpcDialog(async ({ request }) => {
    await request("initialize", { protocolVersion: 1, clientCapabilities: {} });
    const opened = await request("session/new", { cwd, mcpServers: [] });
    const { sessionId } = v.parse(v.object({ sessionId: v.string() }), opened);
    onOpened(sessionId);
    return { say: (text) => void request("session/prompt", { sessionId, prompt: [{ type: "text", text }] }) };
  });
}

const update = <Entries extends v.ObjectEntries>(entries: Entries) => ({
  params: v.object({ update: v.object(entries) }),
});
const result = <Entries extends v.ObjectEntries>(entries: Entries) => ({
  id: v.literal("session/prompt"),
  result: v.object(entries),
});

const Counts = v.object({ inputTokens: amount, outputTokens: amount, cachedReadTokens: amount, thoughtTokens: amount });
const Quota = v.object({ model_usage: v.array(v.object({ model: v.string() })) });
const LOGIN_NEEDED = -32000;

export const decodeSessionLine = decoder(
  on(update({ _meta: v.object({ reset: v.literal(true) }) }), () => ({
    type: "request-failed",
    error: { message: "The stream was interrupted." },
  })),
  on(
    update({ sessionUpdate: v.literal("agent_message_chunk"), content: v.object({ text: v.string() }) }),
    ({ params }) => ({
      type: "delta",
      text: params.update.content.text,
    }),
  ),
  // It does not tell of a call to a tool that it lacks, but it sends this after each request.
  on(update({ sessionUpdate: v.literal("usage_update") }), () => ({ type: "request-done" })),
  on(result({ usage: Counts }), ({ result: { usage } }) => ({
    type: "usage",
    usage: {
      inputTokens: less(usage.inputTokens, usage.cachedReadTokens),
      outputTokens: usage.outputTokens,
      reasoningTokens: usage.thoughtTokens,
      cacheReadTokens: usage.cachedReadTokens,
    },
  })),
  on(result({ _meta: v.object({ quota: Quota }) }), ({ result }) =>
    result._meta.quota.model_usage.slice(-1).map(({ model }) => ({ type: "model", model })),
  ),
  on(result({ stopReason: v.string() }), ({ result: { stopReason } }) => {
    if (stopReason === "end_turn") return { type: "end" };
    // Its name for a prompt that would not fit, which it does not send.
    const detail = stopReason === "max_tokens" ? "context overflow" : undefined;
    return { type: "end", error: { message: `gemini stopped the turn: ${detail ?? stopReason}.`, detail } };
  }),
  // A provider's HTTP status is the error's code.
  on({ id: v.string(), error: v.object({ code: v.number(), message: v.string() }) }, ({ error }) => {
    const { code, message } = error;
    if (code === LOGIN_NEEDED) return { type: "end", error: { message, status: 401 } };
    return { type: "end", error: { message, status: code > 0 ? code : undefined } };
  }),
);
