import * as v from "valibot";
import { formatCost, plural } from "../platform/text.ts";

const amount = v.optional(v.number());

/** Input excludes cached tokens and output excludes reasoning. A field that was not reported is absent, not 0. */
export const UsageSchema = v.object({
  inputTokens: amount,
  outputTokens: amount,
  reasoningTokens: amount,
  cacheReadTokens: amount,
  cacheWriteTokens: amount,
  /** US dollars. */
  cost: amount,
  /** The part of `cost` that no CLI reported. It is an estimate from tokens, at API prices. */
  estimatedCost: amount,
});

export type Usage = v.InferOutput<typeof UsageSchema>;

const FIELDS = Object.keys(UsageSchema.entries) as (keyof Usage)[];

/** Keeps binary fractions of a cent from tipping a comparison with a cost limit. */
const rounded = (value: number): number => Number(value.toFixed(10));

/** Sums field by field; a field that nobody reported stays absent, and so does the whole. */
export function sumUsage(usages: (Usage | undefined)[]): Usage | undefined {
  const total: Usage = {};
  for (const usage of usages) {
    for (const field of FIELDS) {
      const value = usage?.[field];
      if (value !== undefined) total[field] = rounded((total[field] ?? 0) + value);
    }
  }
  return Object.keys(total).length > 0 ? total : undefined;
}

/** What a running total has gained since it was `before`. */
export function subtractUsage(total: Usage, before: Usage | undefined): Usage {
  const gained: Usage = {};
  for (const field of FIELDS) {
    const value = total[field];
    if (value !== undefined) gained[field] = rounded(Math.max(0, value - (before?.[field] ?? 0)));
  }
  return gained;
}

const PROMPT_FIELDS = ["inputTokens", "cacheReadTokens", "cacheWriteTokens"] as const;
const TOKEN_FIELDS = [...PROMPT_FIELDS, "outputTokens", "reasoningTokens"] as const;

export const totalTokens = (usage: Usage | undefined): number | undefined => sumOf(TOKEN_FIELDS, usage);

/** All that the model read, from cache or not. */
export const promptTokens = (usage: Usage | undefined): number | undefined => sumOf(PROMPT_FIELDS, usage);

function sumOf(fields: readonly (keyof Usage)[], usage: Usage | undefined): number | undefined {
  const counts = fields.flatMap((field) => usage?.[field] ?? []);
  return counts.length > 0 ? counts.reduce((sum, count) => sum + count) : undefined;
}

/** A run's total has every count of tokens. It has a cost only if one is known. */
export type TotalUsage = Usage & Required<Pick<Usage, (typeof TOKEN_FIELDS)[number]>>;

export function completeUsage(usage: Usage | undefined, cost: number | undefined): TotalUsage | undefined {
  const zeros = { inputTokens: 0, outputTokens: 0, reasoningTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 };
  return usage && { ...zeros, ...usage, cost };
}

/** A cost, with a mark if any of it is an estimate. */
export function formatSpend(usage: Usage | undefined): string {
  const amount = formatCost(usage?.cost);
  return usage?.estimatedCost ? `${amount} (estimated at API prices)` : amount;
}

export function formatTokens(usage: Usage | undefined): string {
  const tokens = totalTokens(usage);
  return tokens === undefined ? "tokens unknown" : plural(tokens, "token");
}
