// Reads an agent's permission requests, errors and usage.

import type * as acp from "@agentclientprotocol/sdk";
import * as v from "valibot";
import type { Failure } from "../../platform/errors.ts";
import { amount, maybe } from "../../platform/outside-json.ts";
import { classify } from "../classify.ts";
import { less } from "../clis/adapter.ts";
import { sumUsage, type Usage } from "../usage.ts";

/** ACP's `auth_required`. */
const LOGIN_NEEDED = -32000;

/** Never "always", which the agent would save in the user's settings. */
export function answerPermission(
  { options }: acp.RequestPermissionRequest,
  approves: boolean,
): acp.RequestPermissionResponse {
  const option = options.find(({ kind }) => kind === (approves ? "allow_once" : "reject_once"));
  return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
}

const ErrorData = v.union([
  v.string(),
  v.pipe(
    v.object({ details: maybe(v.string()), message: maybe(v.string()) }),
    v.transform(({ details, message }) => details ?? message ?? ""),
  ),
]);

export function failureOfRequest({ code, message, data }: acp.RequestError): Failure {
  // An agent's SDK turns whatever was thrown into "Internal error", with the cause in `data`.
  const parsed = v.safeParse(ErrorData, data);
  const cause = parsed.success ? parsed.output : "";
  const said = message.replace(/^Internal error:? ?/, "");
  const parts = said.includes(cause) ? [said] : [said, cause];
  const words = parts.filter(Boolean).join(": ");
  const failure = classify({ message: words || message, detail: JSON.stringify(data) });
  // The code is also JSON-RPC's general server error, so words that name another cause win.
  return code === LOGIN_NEEDED && failure.code === "EXIT_ERROR" ? { ...failure, code: "AUTH_FAILED" } : failure;
}

/** Not yet in the stable protocol, but several agents send it. */
const ReportedUsage = v.object({
  usage: v.object({
    totalTokens: amount,
    inputTokens: amount,
    outputTokens: amount,
    thoughtTokens: amount,
    cachedReadTokens: amount,
    cachedWriteTokens: amount,
  }),
});

/** Only Gemini CLI sends this. A router model may be asked first, so the last one answered. */
const GeminiQuota = v.object({
  _meta: v.object({
    quota: v.object({
      token_count: v.object({ output_tokens: v.number() }),
      model_usage: maybe(v.array(v.object({ model: v.string() }))),
    }),
  }),
});

/** The model that answered, where the response names it. */
export function readModel(response: unknown): string | undefined {
  const parsed = v.safeParse(GeminiQuota, response);
  return parsed.success ? parsed.output._meta.quota.model_usage?.at(-1)?.model : undefined;
}

export function readUsage(response: unknown): Usage | undefined {
  const parsed = v.safeParse(ReportedUsage, response);
  if (!parsed.success) return undefined;
  const { totalTokens: total, inputTokens, outputTokens, ...parts } = parsed.output.usage;
  // Agents differ in whether input and output include the other counts. The total tells which.
  const includesParts = total === (inputTokens ?? 0) + (outputTokens ?? 0);
  // Gemini CLI 0.72 leaves thoughts out of the output and of the total alike.
  const includesThoughts = includesParts && !v.is(GeminiQuota, response);
  // Summing leaves out the counts that are missing.
  return sumUsage([
    {
      inputTokens: includesParts ? less(inputTokens, parts.cachedReadTokens, parts.cachedWriteTokens) : inputTokens,
      outputTokens: includesThoughts ? less(outputTokens, parts.thoughtTokens) : outputTokens,
      reasoningTokens: parts.thoughtTokens,
      cacheReadTokens: parts.cachedReadTokens,
      cacheWriteTokens: parts.cachedWriteTokens,
    },
  ]);
}
