// Talks to `codex app-server`: JSON-RPC on stdin and stdout, and a log on stderr. Seen on Codex 0.177.

import { stripVTControlCharacters } from "node:util";
import * as v from "valibot";
import { amount, maybe } from "../../platform/outside-json.ts";
import { VERSION } from "../../platform/version.ts";
import { type CliEvent, decoder, less, type OpenDialog, on } from "./adapter.ts";
import { rpcDialog } from "./rpc.ts";

export interface ThreadSettings {
  model?: string;
  /** By default the user's own. */
  sandbox?: string;
  /** Takes the place of the stored login. */
  apiKey?: string;
  /** Otherwise `$name` in a message inlines the skill of that name. No setting turns them all off: each is named. */
  withoutSkills?: boolean;
}

const SkillList = v.object({ data: v.array(v.object({ skills: v.array(v.object({ path: v.string() })) })) });
const AboutThread = v.object({ params: v.object({ threadId: v.string() }) });
const ThreadStarted = v.object({ thread: v.object({ id: v.string() }) });

/** One thread, which is never saved. */
export function threadDialog({ model, sandbox, apiKey, withoutSkills }: ThreadSettings): OpenDialog {
  return rpcDialog(async ({ request, notify }) => {
    await request("initialize", { clientInfo: { name: "consilium", version: VERSION } });
    notify("initialized");
    if (apiKey) await request("account/login/start", { type: "apiKey", apiKey });

    const config: Record<string, unknown> = {};
    if (withoutSkills) {
      const { data } = v.parse(SkillList, await request("skills/list", {}));
      config["skills.config"] = data.flatMap(({ skills }) => skills.map(({ path }) => ({ path, enabled: false })));
    }
    const started = await request("thread/start", { model, sandbox, config, ephemeral: true, approvalPolicy: "never" });
    const threadId = v.parse(ThreadStarted, started).thread.id;
    return {
      say: (text) => void request("turn/start", { threadId, input: [{ type: "text", text }] }),
      // Each subagent has a thread of its own.
      ignores: (line) => v.is(AboutThread, line) && line.params.threadId !== threadId,
    };
  });
}

const notice = <Entries extends v.ObjectEntries>(method: string, params: Entries) => ({
  method: v.literal(method),
  params: v.object(params),
});

const Counts = v.object({
  inputTokens: amount,
  cachedInputTokens: amount,
  cacheWriteInputTokens: amount,
  outputTokens: amount,
  reasoningOutputTokens: amount,
});
const Problem = v.object({ message: v.string(), additionalDetails: maybe(v.string()) });

export const decodeLine = decoder(
  on({ id: v.literal("thread/start"), result: v.object({ model: v.string() }) }, ({ result }) => ({
    type: "model",
    model: result.model,
  })),
  // The last message is the answer.
  on(notice("item/started", { item: v.object({ type: v.literal("agentMessage") }) }), () => ({ type: "step" })),
  on(notice("item/agentMessage/delta", { delta: v.string() }), ({ params }) => ({ type: "delta", text: params.delta })),
  on(
    notice("item/completed", { item: v.object({ type: v.literal("agentMessage"), text: v.string() }) }),
    ({ params }) => ({
      type: "message",
      text: params.item.text,
    }),
  ),
  on(notice("item/started", { item: v.object({ type: v.literal("contextCompaction") }) }), () => ({
    type: "compacting",
  })),
  on(notice("error", { willRetry: v.literal(true), error: Problem }), ({ params: { error } }) => {
    const cause = error.additionalDetails ?? error.message;
    // Where WebSockets are blocked, it takes five of these before Codex falls back to HTTPS, which works.
    if (/wss?:\/\/|websocket/i.test(cause)) return [];
    // Only its log has the delay of a 429, so that is read from there.
    if (cause.startsWith("exceeded retry limit, last status: 429")) return [];
    return { type: "request-failed", error: { message: cause } };
  }),
  on(notice("thread/tokenUsage/updated", { tokenUsage: v.object({ total: Counts }) }), ({ params }) => {
    const { total } = params.tokenUsage;
    const usage = {
      inputTokens: less(total.inputTokens, total.cachedInputTokens, total.cacheWriteInputTokens),
      outputTokens: less(total.outputTokens, total.reasoningOutputTokens),
      reasoningTokens: total.reasoningOutputTokens,
      cacheReadTokens: total.cachedInputTokens,
      cacheWriteTokens: total.cacheWriteInputTokens,
    };
    return { type: "session-usage", usage };
  }),
  on(
    notice("turn/completed", { turn: v.object({ status: v.string(), error: maybe(Problem) }) }),
    ({ params: { turn } }) => {
      if (turn.status === "completed") return { type: "end" };
      const { message = `The turn was ${turn.status}.`, additionalDetails: detail } = turn.error ?? {};
      if (message.endsWith("reason: max_output_tokens")) return [{ type: "truncated" }, { type: "end" }];
      return { type: "end", error: { message, detail } };
    },
  ),
  // One of our requests was refused.
  on({ id: v.string(), error: v.object({ message: v.string() }) }, ({ error }) => ({ type: "end", error })),
);

export const SERVER_ENV = {
  // Codex 0.177 repeats a failed request four times, and tells only its log. A built-in provider has no setting for it.
  RUST_LOG: "error,codex_otel.trace_safe[{attempt}]=info,codex_core::responses_retry=warn",
  LOG_FORMAT: undefined,
  // Otherwise it takes up the remote control that the user has turned on for their own Codex.
  CODEX_INTERNAL_APP_SERVER_REMOTE_CONTROL_DISABLED: "1",
};

export function decodeLog(colored: string): CliEvent[] {
  const line = stripVTControlCharacters(colored);
  const wait = /responses_retry: .* delay=([\d.]+)(m?s) error_kind="retry_limit" http_status_code=429/.exec(line);
  if (wait) {
    const retryAfterMs = Math.ceil(Number(wait[1]) * (wait[2] === "s" ? 1000 : 1));
    return [{ type: "request-failed", error: { message: "429 Too Many Requests", status: 429, retryAfterMs } }];
  }
  // Its first repeat is the quick retry that every CLI gets. A status below 500 it reports itself, in full.
  const cause = /"codex\.api_request".* error\.message="(.*)" attempt=[1-9].* endpoint="\/responses"/.exec(line)?.[1];
  if (cause === undefined || /^http 4/.test(cause)) return [];
  return [{ type: "end", error: { message: `The request failed twice: ${cause}` } }];
}
