// Gets one reply from a seat: retries, fallbacks, the budget, and the record of every attempt.

import { setTimeout as sleep } from "node:timers/promises";
import { formatModel, parseModel } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { flatten, type Message } from "../../harness/conversation.ts";
import type { Harnesses, Listener, Reply } from "../../harness/harness.ts";
import { formatSpend, sumUsage, type Usage } from "../../harness/usage.ts";
import { type Failure, messageOf } from "../../platform/errors.ts";
import { estimateTokens } from "../../platform/prompt.ts";
import { formatCost, formatDuration } from "../../platform/text.ts";
import type { Snapshot } from "../../repo/snapshot.ts";
import { ANSWERS, type Entry, entriesBy, entriesOf, type MemberId, type NewEntry } from "../log.ts";
import type { Council } from "../mode.ts";
import { harnessTools, type RunPlan, type Seat } from "../plan.ts";
import { type PriceList, withCost } from "../pricing.ts";
import { expertResult } from "../projection.ts";
import { type Attempt, describeFailure } from "../result.ts";
import type { MemberEvent, RunEvent } from "./events.ts";
import { type CouncilState, chooseFallback, hintFor, MOST_FALLBACKS, mayFallBack, retryDelay } from "./retry-policy.ts";

/** A run from its start or resume to its end. Members share its models and money, never its answers. */
export interface Sitting extends Pick<Council, "promptRoom" | "warn"> {
  plan: RunPlan;
  log: Entry[];
  config: Config;
  harnesses: Harnesses;
  prices: PriceList;
  snapshot: Snapshot;
  mayEdit?: boolean;
  record(entry: NewEntry): void;
  /** Writes what has been recorded. It does not throw. */
  save(): void;
  onEvent(event: RunEvent): void;
  /** The models that each seat has tried, its current one last. */
  models: Map<Seat, string[]>;
  /** Usage of the attempts under way. */
  liveUsage: Map<Turn, Usage>;
  failures: CouncilState["failures"];
  /** A cancellation has cost some member a reply. */
  wasCancelled: boolean;
  /** Aborts when the mode has returned. */
  over: AbortController;
}

/** One question to one member. It has a conversation for each of `keys`. */
export interface Asking {
  sitting: Sitting;
  seat: Seat;
  id: MemberId;
  stage: string;
  keys: string[];
  signal: AbortSignal;
  /** Set where a later question goes on with this conversation. Its session then stays alive until this aborts. */
  keepUntil?: AbortSignal;
}

/** A conversation that waits for the member's next reply. */
export interface Turn {
  messages: Message[];
  part: number;
  /** Aborts once no further message can follow. */
  keepUntil: AbortSignal;
}

type ReplyOrFailure = { text: string; failure?: undefined } | { failure: Failure };

export function emit({ sitting, id, stage }: Asking, event: MemberEvent): void {
  sitting.onEvent({ ...event, agent: id.seat, role: id.role, stage });
}

function modelsTried({ plan, log, models }: Sitting, seat: Seat): string[] {
  const known = models.get(seat);
  if (known) return known;
  // An expert that answered before the run was resumed stays on the model that gave that answer.
  const before = seat === plan.chairSeat ? undefined : expertResult(plan, log, seat);
  const tried = [before?.success && before.model ? before.model : seat.model];
  models.set(seat, tried);
  return tried;
}

export function currentModel({ sitting, seat }: Pick<Asking, "sitting" | "seat">): string {
  return modelsTried(sitting, seat).at(-1) ?? seat.model;
}

/** Why a signal of the engine has aborted: one of its time limits, or else the user. */
export function abortReason({ aborted, reason }: AbortSignal): Failure | undefined {
  if (!aborted) return undefined;
  const isTimeLimit = reason?.code === "DEADLINE" || reason?.code === "TIMEOUT";
  return isTimeLimit ? reason : { code: "CANCELLED", message: "The run was cancelled." };
}

/** Why no further call may start. Calls under way finish when the money runs out, since they are paid for. */
export function reasonNotToAsk({ sitting, seat, signal }: Asking): Failure | undefined {
  const aborted = abortReason(signal);
  if (aborted?.code === "CANCELLED") sitting.wasCancelled = true;
  const limit = sitting.plan.settings.maxCost;
  if (aborted || limit === undefined) return aborted;
  const spent = sumUsage([...usagesIn(sitting.log), ...sitting.liveUsage.values()]);
  if ((spent?.cost ?? 0) <= limit) return whyUncounted(sitting, currentModel({ sitting, seat }));
  const message = `The run had cost ${formatSpend(spent)}, past its limit of ${formatCost(limit)}.`;
  return { code: "COST_LIMIT", message };
}

/** That a CLI which reports costs has none for some model shows only in that model's first reply. */
function whyUncounted({ log, prices }: Sitting, model: string): Failure | undefined {
  const replies = entriesOf(log, "attempt").filter(({ attempt }) => attempt.model === model && !attempt.errorCode);
  const last = replies.at(-1)?.attempt;
  if (!last || last.usage?.cost !== undefined || prices.priceOf(model, last.usedModel)) return undefined;
  return { code: "COST_LIMIT", message: `${model} reported no cost, so --max-cost cannot limit it.`, unpriced: true };
}

function usagesIn(log: Entry[]): (Usage | undefined)[] {
  return entriesOf(log, "attempt").map((entry) => entry.attempt.usage);
}

/** Gets one reply if any of the seat's models will give it. */
export async function askWithRetries(asking: Asking, turn: Turn): Promise<ReplyOrFailure> {
  const { sitting, seat, signal } = asking;
  let last: Failure | undefined;
  let retried = 0;
  for (;;) {
    const barred = reasonNotToAsk(asking);
    if (barred && last) return { failure: { ...barred, message: `${barred.message} Before that: ${last.message}` } };
    if (barred) return { failure: barred };

    const model = currentModel(asking);
    const { text, failure, truncated } = await attempt(asking, turn);
    if (!failure) {
      if (truncated) sitting.warn("cut", `The answer of ${seat.name} stops short: ${model} reached its output limit.`);
      return { text };
    }
    if (signal.aborted) return { failure };
    sitting.save();
    last = failure;

    const fallback = mayFallBack(failure) ? nextModel(asking, { model, code: failure.code }) : undefined;
    const progress = { retried, retries: seat.retries, hasFallback: fallback !== undefined };
    const waitMs = retryDelay(failure, progress, sitting.config.retry);
    if (waitMs === undefined) sitting.failures.push({ model, code: failure.code });
    if (waitMs === undefined && fallback === undefined) return { failure };
    if (reasonNotToAsk(asking)) continue;

    if (waitMs !== undefined) {
      retried++;
      emit(asking, { type: "retry", failure, waitMs });
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    } else if (fallback !== undefined) {
      retried = 0;
      modelsTried(sitting, seat).push(fallback);
      sitting.warn("fallback", `${seat.name} moved from ${model} to ${fallback}. ${reasonToLeave(model, failure)}`);
      emit(asking, { type: "fallback", failure, model: fallback });
    }
  }
}

function nextModel({ sitting, seat }: Asking, failed: CouncilState["failures"][number]): string | undefined {
  const tried = modelsTried(sitting, seat);
  if (tried.length > MOST_FALLBACKS) return undefined;
  const others = [...sitting.plan.seats, sitting.plan.chairSeat].filter((other) => other !== seat);
  const inUse = others.map((other) => currentModel({ sitting, seat: other }));
  const untried = seat.fallbacks.filter((model) => !tried.includes(model));
  return chooseFallback(untried, { inUse, failures: [...sitting.failures, failed] });
}

/** The result tells only of the last model, so this is where the user learns what became of the others. */
function reasonToLeave(model: string, failure: Failure): string {
  // The hint for any other failure is to add a fallback.
  const needsTheUser = ["AUTH_FAILED", "PROVIDER_REFUSED", "MODEL_UNAVAILABLE"].includes(failure.code);
  const delay = failure.retryAfterMs ? `It asks for a wait of ${formatDuration(failure.retryAfterMs)}.` : undefined;
  const hint = needsTheUser ? hintFor(model, failure) : delay;
  return describeFailure({ errorCode: failure.code, errorMessage: failure.message, hint });
}

/** Asks the member's current model once, under the seat's timeout, and records what that cost. */
export async function attempt(asking: Asking, turn: Turn): Promise<Reply> {
  const { sitting, seat, id, stage, keys } = asking;
  const model = currentModel(asking);
  const timeout = new AbortController();
  const timedOut = { code: "TIMEOUT", message: `No complete answer within ${formatDuration(seat.timeout)}.` };
  const timer = setTimeout(() => timeout.abort(timedOut), seat.timeout);
  const signal = AbortSignal.any([asking.signal, timeout.signal]);
  const usedBefore = usagesIn(entriesBy(sitting.log, id));
  const startedAt = Date.now();

  emit(asking, { type: "attempt", model, part: turn.part, parts: keys.length });
  const reply = await callHarness(asking, model, turn, {
    signal,
    onText: (delta) => emit(asking, { type: "text", delta }),
    onUsage(reported) {
      const usage = withCost(reported, sitting.prices.priceOf(model)) ?? reported;
      sitting.liveUsage.set(turn, usage);
      emit(asking, { type: "usage", usage: sumUsage([...usedBefore, usage]) ?? usage });
    },
  });
  clearTimeout(timer);
  const counted = reply.usage ?? sitting.liveUsage.get(turn);
  sitting.liveUsage.delete(turn);
  const failure = failureOf(reply, signal);
  if (failure?.code === "CANCELLED") sitting.wasCancelled = true;
  const usedModel = reply.model && formatModel({ ...parseModel(model), model: reply.model });
  const price = sitting.prices.priceOf(model, usedModel);
  const guess = price && !failure ? guessTokens(turn, reply.text) : undefined;
  const usage = withCost(counted, price, guess);

  const record: Attempt = {
    model,
    usedModel,
    startedAt,
    duration: Date.now() - startedAt,
    stage: stage === ANSWERS ? undefined : stage,
    part: keys.length > 1 ? turn.part : undefined,
    partialText: failure && reply.text ? reply.text : undefined,
    errorCode: failure?.code,
    errorMessage: failure?.message,
    retryAfterMs: failure?.retryAfterMs,
    usage,
  };
  const { exitCode, sessionId } = reply;
  sitting.record({ type: "attempt", ...id, stage, attempt: record, exitCode, sessionId });
  return { ...reply, usage, failure };
}

/** For a reply whose CLI counted nothing. */
function guessTokens({ messages }: Turn, text: string): Usage {
  return { inputTokens: estimateTokens(flatten(messages)), outputTokens: estimateTokens(text) };
}

function failureOf({ failure, text }: Reply, signal: AbortSignal): Failure | undefined {
  // An answer that was complete when the signal came is kept.
  if (failure) return abortReason(signal) ?? failure;
  return text.trim() ? undefined : { code: "EMPTY_RESPONSE", message: "The model sent no text." };
}

async function callHarness(asking: Asking, spec: string, turn: Turn, listener: Listener): Promise<Reply> {
  const { sitting, seat } = asking;
  const { harness: name, model, variant } = parseModel(spec);
  try {
    const harness = sitting.harnesses.get(name);
    // A fallback's harness was not checked when the run was planned.
    harness.assertInstalled();
    const { tools } = harness.enforce(harnessTools(sitting.plan.settings.tools));
    const { messages, keepUntil } = turn;
    const { mayEdit } = sitting;
    const session = keptSession(asking);
    const question = { agent: seat.name, messages, model, variant, tools, mayEdit, session, keepUntil };
    return await harness.ask(question, listener);
  } catch (error) {
    return { text: "", failure: { code: "SPAWN_ERROR", message: messageOf(error) } };
  }
}

/** With `--session`, the chair has the session of that name, and each expert one of its own. */
function keptSession({ sitting, id }: Asking): string | undefined {
  const { session } = sitting.plan.settings;
  if (session === undefined || id.role === "chair") return session;
  return `ses_${session.replace(/^ses_/, "")}-${id.seat}`;
}
