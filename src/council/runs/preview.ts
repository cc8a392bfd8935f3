// What a planned run would send, and what that would cost.

import { parseModel, withoutVariant } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { flatten } from "../../harness/conversation.ts";
import { UsageError } from "../../platform/errors.ts";
import { groupBy } from "../../platform/memo.ts";
import { estimateTokens, fewestTokens } from "../../platform/prompt.ts";
import { formatCost } from "../../platform/text.ts";
import { ROUND_TOKENS, withLookupOffer } from "../engine/lookups.ts";
import type { Council, Mode } from "../mode.ts";
import type { Run, RunPlan, Seat } from "../plan.ts";
import { costAt, type Quotes, quotePrices } from "../pricing.ts";
import { openingsOf } from "../prompts.ts";
import { type Preview, partsOf, type SeatCost, type Warning, warningsOf } from "../result.ts";
import type { SeatingScope } from "../seating/seating.ts";
import { modelsOf, seatsToAsk } from "../seating/seats.ts";

/** What an answer is taken to hold, reasoning included. */
const ANSWER_TOKENS = 2000;

interface Planned {
  mode: Mode;
  run: Run;
  config: Config;
}

interface Call {
  seat: Seat;
  prompt: string;
}

export function previewOf({ mode, run, config }: Planned): Preview {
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
  const chairPromptTemplate = flatten(mode.previewChair?.({ plan, config, warn }) ?? []);
  const refusal = whyUnaffordable({ mode, run, config });
  if (refusal) warnings.push(`The run would be refused. ${refusal}`);
  const asksChair = mode.hasChair && (pending.length > 0 || chairPromptTemplate !== "");
  return {
    mode: run.mode,
    seats: seatCosts(plan, pending, asksChair ? chairPromptTemplate : undefined),
    answerTokens: ANSWER_TOKENS,
    tools: plan.settings.tools,
    expertPrompts,
    lookups: Math.max(0, ...plan.seats.map((seat) => seat.lookups ?? 0)),
    mostCalls: sum(pending.map(({ seat }) => 1 + (seat.lookups ?? 0))),
    mostTokens: sum(pending.map(mostTokens)),
    chair: mode.hasChair ? { agent: plan.chairSeat.name, model: plan.chairSeat.model } : undefined,
    chairPromptTemplate,
    estimatedTokens: sum(expertPrompts.map(({ estimatedTokens }) => estimatedTokens)),
    warnings,
  };
}

/** Each round sends the prompt again, with the results of all rounds before it. */
function mostTokens({ seat, prompt }: Call): number {
  const rounds = seat.lookups ?? 0;
  return (rounds + 1) * (estimateTokens(prompt) + (rounds * ROUND_TOKENS) / 2);
}

/** The calls that are sure to be made: each part, for each expert who has not answered it. */
function pendingCalls(mode: Mode, { plan, experts }: Run): Call[] {
  return plan.seats.flatMap((seat) => {
    const answered = experts.filter(({ agent }) => agent === seat.name).flatMap(partsOf);
    return openingsOf(mode, plan, seat)
      .filter((_, part) => !answered.some(({ index }) => index === part))
      .map((opening) => ({ seat, prompt: flatten(withLookupOffer(opening, seat.lookups)) }));
  });
}

/** Each seat's share of `calls`. Every expert's answer is input for the chair. */
function seatCosts(plan: RunPlan, calls: Call[], chairPrompt: string | undefined): SeatCost[] {
  function costOf(seat: Seat, role: SeatCost["role"], prompts: number[]): SeatCost {
    const price = plan.prices?.[seat.model];
    const costs = price && prompts.map((inputTokens) => costAt(price, { inputTokens, outputTokens: ANSWER_TOKENS }));
    const { name: agent, model, fallbacks } = seat;
    return { agent, role, model, fallbacks, inputTokens: sum(prompts), estimatedCost: costs ? sum(costs) : null };
  }
  const experts = [...groupBy(calls, ({ seat }) => seat)].map(([seat, own]) => {
    const prompts = own.map(({ prompt }) => estimateTokens(prompt));
    return costOf(seat, "expert", prompts);
  });
  if (chairPrompt === undefined) return experts;
  // A chair whose prompt depends on the answers is taken to read what an expert does.
  const question = estimateTokens(chairPrompt || (calls[0]?.prompt ?? ""));
  return [...experts, costOf(plan.chairSeat, "chair", [question + calls.length * ANSWER_TOKENS])];
}

const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);

/**
 * Gives a dry run, and a run with a limit on cost, its prices. The limit must bind every call: a seat that cannot be
 * priced is refused, and such a fallback is left out, since some fallbacks are added unasked.
 */
export async function withPrices(plan: RunPlan, scope: SeatingScope, warnings: Warning[]): Promise<RunPlan> {
  const isLimited = plan.settings.maxCost !== undefined;
  if (!isLimited && !scope.dry) return { ...plan, prices: undefined };
  const asked = seatsToAsk(plan, plan.hasChair);
  const models = isLimited ? modelsOf(asked) : asked.map(({ model }) => model);
  const quotes = await quotePrices(models, { ...scope, env: scope.workspace.env });
  if (!isLimited) return { ...plan, prices: quotes.prices };

  const seated = quotes.unpriced.filter((model) => asked.some((seat) => seat.model === model));
  const refusal = whyUnpriced(seated, quotes, scope.config);
  if (refusal) throw new UsageError(`${refusal} Nobody was asked.`);
  const leftOut = whyUnpriced(quotes.unpriced, quotes, scope.config);
  warnings.push(...warningsOf("cost-unknown", [leftOut && `A fallback is left out. ${leftOut}`]));

  const withPricedFallbacks = (seat: Seat): Seat => ({
    ...seat,
    fallbacks: seat.fallbacks.filter((model) => !quotes.unpriced.includes(model)),
  });
  const seats = plan.seats.map(withPricedFallbacks);
  return { ...plan, prices: quotes.prices, seats, chairSeat: withPricedFallbacks(plan.chairSeat) };
}

function whyUnpriced(models: string[], { catalogError }: Quotes, config: Config): string | undefined {
  const [first] = models;
  if (first === undefined) return undefined;
  const { harness, model } = parseModel(first);
  const sentences = [`--max-cost cannot limit ${models.join(", ")}, for which no price is known.`];
  if (catalogError) sentences.push(`The catalog of prices could not be loaded: ${catalogError}.`);
  const mayBeNamed = model === undefined && !config.harnesses?.[harness];
  const opening = mayBeNamed ? `Name the model, as in -m ${harness}:MODEL, or` : "Drop the limit, or";
  const example = `"prices": { ${JSON.stringify(withoutVariant(first))}: { "input": 2, "output": 10 } }`;
  sentences.push(`${opening} give its price in the config, in US dollars for a million tokens: ${example}.`);
  return sentences.join(" ");
}

/** Members start all at once, so by the time that one reports a cost, the input of all is paid for. */
export function assertAffordable(planned: Planned): void {
  const refusal = whyUnaffordable(planned);
  if (refusal) throw new UsageError(`${refusal} Nobody was asked.`);
}

function whyUnaffordable({ mode, run, config }: Planned): string | undefined {
  const { plan } = run;
  const limit = plan.settings.maxCost;
  if (limit === undefined || run.outcome) return undefined;
  const chairPrompt = flatten(mode.previewChair?.({ plan, config, warn() {} }) ?? []);
  const calls = [...pendingCalls(mode, run), { seat: plan.chairSeat, prompt: chairPrompt }];
  const costs = calls.map(({ seat, prompt }) => {
    const price = plan.prices?.[seat.model];
    return price ? costAt(price, { inputTokens: fewestTokens(prompt) }) : 0;
  });
  if (sum(costs) <= limit) return undefined;
  return (
    `The input alone would cost about ${formatCost(sum(costs))} at API prices, and the limit is ${formatCost(limit)}. ` +
    "Raise --max-cost, send less, or choose cheaper models."
  );
}
