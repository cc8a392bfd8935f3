// What a planned run would send, and what that would cost.

import type { Config } from "../../config/schema.ts";
import { flatten } from "../../harness/conversation.ts";
import { UsageError } from "../../platform/errors.ts";
import { estimateTokens, fewestTokens } from "../../platform/prompt.ts";
import { formatCost } from "../../platform/text.ts";
import { ROUND_TOKENS, withLookupOffer } from "../engine/lookups.ts";
import type { Council, Mode } from "../mode.ts";
import type { Run, Seat } from "../plan.ts";
import { openingsOf } from "../prompts.ts";
import type { Preview } from "../result.ts";
import { partsOf, warningsOf } from "../result.ts";
import { inputPrices, type ModelLookup } from "../seating/seating.ts";

export function previewOf({ mode, run, config }: { mode: Mode; run: Run; config: Config }): Preview {
  const { plan } = run;
  const pending = pendingCalls(mode, run);
  const expertPrompts = pending.map(({ seat, prompt }) => ({
    agent: seat.name,
    model: seat.model,
    prompt,
    estimatedTokens: estimateTokens(prompt),
  }));
  const warnings = [...run.warnings];
  const warn: Council["warn"] = (code, ...messages) => {
    warnings.push(...warningsOf(code, messages).map(({ message }) => message));
  };
  return {
    mode: run.mode,
    tools: plan.settings.tools,
    expertPrompts,
    lookups: Math.max(0, ...plan.seats.map((seat) => seat.lookups ?? 0)),
    mostCalls: pending.reduce((sum, { seat }) => sum + 1 + (seat.lookups ?? 0), 0),
    mostTokens: pending.reduce((sum, { seat, prompt }) => sum + mostTokens(prompt, seat), 0),
    chair: mode.hasChair ? { agent: plan.chairSeat.name, model: plan.chairSeat.model } : undefined,
    chairPromptTemplate: flatten(mode.previewChair?.({ plan, config, warn }) ?? []),
    estimatedTokens: expertPrompts.reduce((sum, { estimatedTokens }) => sum + estimatedTokens, 0),
    warnings,
  };
}

/** Each round sends the prompt again, with the results of all rounds before it. */
function mostTokens(prompt: string, { lookups: rounds = 0 }: Seat): number {
  return (rounds + 1) * (estimateTokens(prompt) + (rounds * ROUND_TOKENS) / 2);
}

/** The calls that are sure to be made: each part, for each expert who has not answered it. */
function pendingCalls(mode: Mode, { plan, experts }: Run): { seat: Seat; prompt: string }[] {
  return plan.seats.flatMap((seat) => {
    const answered = experts.filter(({ agent }) => agent === seat.name).flatMap(partsOf);
    return openingsOf(mode, plan, seat)
      .filter((_, part) => !answered.some(({ index }) => index === part))
      .map((opening) => ({ seat, prompt: flatten(withLookupOffer(opening, seat.lookups)) }));
  });
}

/** Experts start all at once, so by the time that one reports a cost, the input of all is paid for. */
export async function assertAffordable(mode: Mode, run: Run, lookup: ModelLookup): Promise<void> {
  const limit = run.plan.settings.maxCost;
  if (limit === undefined) return;
  const calls = pendingCalls(mode, run);
  const models = calls.map(({ seat }) => seat.model);
  const prices = await inputPrices(models, lookup);
  const cost = calls.reduce((sum, { seat, prompt }) => sum + fewestTokens(prompt) * (prices.get(seat.model) ?? 0), 0);
  if (cost <= limit) return;
  throw new UsageError(
    `The experts' input alone would cost about ${formatCost(cost)}, and the limit is ${formatCost(limit)}, so nobody was asked. ` +
      "Raise --max-cost, send less, or choose cheaper models.",
  );
}
