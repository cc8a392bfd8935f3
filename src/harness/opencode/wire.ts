// Shapes that OpenCode's server and `opencode run` share, on both versions.

import * as v from "valibot";
import { amount, maybe } from "../../platform/outside-json.ts";
import { type ProviderError, retryAfterOf, withoutQuotedConfig } from "../classify.ts";
import type { Usage } from "../usage.ts";

/** Gives the parsed body. Throws a StatusError for anything but success. */
export type Call = (method: "GET" | "POST" | "PATCH" | "DELETE", path: string, body?: object) => Promise<unknown>;

export class StatusError extends Error {
  constructor(
    readonly status: number,
    body: unknown,
  ) {
    const { message, detail } = v.parse(ErrorSchema, body);
    super(message || `OpenCode's server answered with status ${status}. ${detail}`.trim());
  }
}

export function undefinedIfMissing(error: unknown): undefined {
  if (error instanceof StatusError && error.status === 404) return undefined;
  throw error;
}

export const StepUsageSchema = v.object({
  cost: amount,
  tokens: maybe(
    v.object({
      input: amount,
      output: amount,
      reasoning: amount,
      cache: maybe(v.object({ read: amount, write: amount })),
    }),
  ),
});

/** OpenCode writes 0 where the provider reported nothing, and a cost of 0 where it knows no price. */
export function usageOf({ cost, tokens }: v.InferOutput<typeof StepUsageSchema>): Usage | undefined {
  const counts = {
    inputTokens: tokens?.input,
    outputTokens: tokens?.output,
    reasoningTokens: tokens?.reasoning,
    cacheReadTokens: tokens?.cache?.read,
    cacheWriteTokens: tokens?.cache?.write,
  };
  if (cost) return { ...counts, cost };
  return Object.values(counts).some(Boolean) ? counts : undefined;
}

const text = maybe(v.string());

/** V1 gives `name` and `data`; V2 gives the others. */
export const ErrorSchema = v.pipe(
  v.fallback(
    v.object({
      name: text,
      data: maybe(
        v.object({
          message: text,
          statusCode: amount,
          responseBody: text,
          responseHeaders: maybe(v.record(v.string(), v.string())),
        }),
      ),
      type: text,
      message: text,
      status: amount,
      retryAfterMs: amount,
      response: maybe(v.object({ body: text })),
    }),
    {},
  ),
  v.transform(
    ({ name, data, type, message, status, retryAfterMs, response }): ProviderError => ({
      message: withoutQuotedConfig(data?.message ?? message ?? "").replace(/\n\s+at .*/s, ""),
      status: data?.statusCode ?? status,
      detail: [name, type, data?.responseBody, response?.body].filter(Boolean).join("\n"),
      retryAfterMs: retryAfterMs ?? retryAfterOf(data?.responseHeaders ?? {}, Date.now()),
    }),
  ),
);
