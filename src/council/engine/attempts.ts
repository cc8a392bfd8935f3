// Gets one reply from a seat: retries, fallbacks, the budget, and the record of every attempt.

import { setTimeout as sleep } from "node:timers/promises";
import { formatModel, parseModel } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { fromUser } from "../../harness/conversation.ts";
import type { Harnesses, Listener, Reply } from "../../harness/harness.ts";
import type { Usage } from "../../harness/usage.ts";
import { sumUsage } from "../../harness/usage.ts";
import type { Failure } from "../../platform/errors.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { formatCost, formatDuration } from "../../platform/quantities.ts";
import { TimeLimit } from "../../platform/time-limit.ts";
import type { Snapshot } from "../../repo/snapshot.ts";
import type { StageContext } from "../mode.ts";
import { ANSWERS } from "../mode.ts";
import type { RunPlan } from "../plan.ts";
import type { Attempt, WarningCode } from "../result.ts";
import { describeFailure } from "../result.ts";
import type { MemberEvent, RunEvent } from "./events.ts";
import { memberResult } from "./result.ts";
import type { CouncilState } from "./retry-policy.ts";
import { chooseFallback, hintFor, MOST_FALLBACKS, mayFallBack, retryDelay } from "./retry-policy.ts";
import type { MemberState, RunState } from "./state.ts";

export interface ExecuteOptions {
  config: Config;
  env: Env;
  harnesses: Harnesses;
  signal: AbortSignal;
  onEvent(event: RunEvent): void;
  /** Called after every attempt. It must not throw. */
  save(): void;
}

/** A run in progress. Members share its models and money, never its answers. */
export interface RunContext extends ExecuteOptions {
  plan: RunPlan;
  state: RunState;
  mayEdit?: boolean;
  snapshot: Snapshot;
  promptRoom: StageContext["promptRoom"];
  /** The models that each member has tried, its current one last. */
  models: Map<MemberState, string[]>;
  /** Usage of the attempts under way. */
  liveUsage: Map<object, Usage>;
  failures: CouncilState["failures"];
  /** A cancellation has cost some member a reply. */
  wasCancelled: boolean;
}

export interface Asking {
  run: RunContext;
  member: MemberState;
  /** Its failure is written here. */
  question: NonNullable<MemberState["answer"]>;
  signal: AbortSignal;
}

export interface Call {
  prompt: string;
  part: number;
}

type Outcome = { text: string; failure?: undefined } | { failure: Failure };

export function emit({ run, member, question }: Asking, event: MemberEvent): void {
  run.onEvent({ ...event, agent: member.seat.name, role: member.role, stage: question.stage });
}

/** A member that answered before the run was resumed stays on the model that gave that answer. */
function modelsTried({ run, member }: Pick<Asking, "run" | "member">): string[] {
  const hasAnswered = member.role === "expert" && memberResult(member, member.answer).success;
  const models = run.models.get(member) ?? [(hasAnswered && member.account.model) || member.seat.model];
  run.models.set(member, models);
  return models;
}

export function currentModel(asking: Pick<Asking, "run" | "member">): string {
  return modelsTried(asking).at(-1) ?? asking.member.seat.model;
}

/** Why a signal of the engine has aborted: one of its time limits, or else the user. */
export function abortReason({ aborted, reason }: AbortSignal): Failure | undefined {
  if (!aborted) return undefined;
  return reason?.code === "DEADLINE" || reason?.code === "TIMEOUT"
    ? reason
    : { code: "CANCELLED", message: "The run was cancelled." };
}

/** Why no further call may start. Calls under way finish when the money runs out, since they are paid for. */
export function reasonNotToAsk({ run, signal }: Asking): Failure | undefined {
  const aborted = abortReason(signal);
  run.wasCancelled ||= aborted?.code === "CANCELLED";
  const limit = run.plan.settings.maxCost;
  const members = [...run.state.experts, run.state.chair];
  const spent = sumUsage([...members.map(({ account }) => account.usage), ...run.liveUsage.values()])?.cost ?? 0;
  if (aborted || limit === undefined || spent <= limit) return aborted;
  return {
    code: "COST_LIMIT",
    message: `The run had cost ${formatCost(spent)}, past its limit of ${formatCost(limit)}.`,
  };
}

/** Gets one reply if any of the seat's models will give it. */
export async function askWithRetries(asking: Asking, call: Call): Promise<Outcome> {
  const { run, member, signal } = asking;
  const { seat } = member;
  let last: Failure | undefined;
  for (let retried = 0; ; ) {
    const barred = reasonNotToAsk(asking);
    if (barred)
      return { failure: last ? { ...barred, message: `${barred.message} Before that: ${last.message}` } : barred };
    const model = currentModel(asking);
    const { text, failure, truncated } = await attempt(asking, call);
    if (!failure) {
      if (truncated) warn(run, "cut", `The answer of ${seat.name} stops short: ${model} reached its output limit.`);
      return { text };
    }
    if (signal.aborted) return { failure };
    run.save();
    last = failure;

    const fallback = mayFallBack(failure) ? nextModel(asking, { model, code: failure.code }) : undefined;
    const waitMs = retryDelay(
      failure,
      { retried, retries: seat.retries, hasFallback: fallback !== undefined },
      run.config.retry,
    );
    if (waitMs === undefined) run.failures.push({ model, code: failure.code });
    if (waitMs === undefined && fallback === undefined) return { failure };
    if (reasonNotToAsk(asking)) continue;
    if (waitMs !== undefined) {
      retried++;
      emit(asking, { type: "retry", failure, waitMs });
      await sleep(waitMs, undefined, { signal }).catch(() => {});
    } else if (fallback !== undefined) {
      retried = 0;
      modelsTried(asking).push(fallback);
      warn(
        run,
        "fallback",
        `${seat.name} moved from ${model} to ${fallback}. ${reasonToLeave(member, model, failure)}`,
      );
      emit(asking, { type: "fallback", failure, model: fallback });
    }
  }
}

function nextModel(asking: Asking, failed: CouncilState["failures"][number]): string | undefined {
  const { run, member } = asking;
  const tried = modelsTried(asking);
  if (tried.length > MOST_FALLBACKS) return undefined;
  const others = [...run.state.experts, run.state.chair].filter((other) => other !== member);
  return chooseFallback(
    member.seat.fallbacks.filter((model) => !tried.includes(model)),
    { inUse: others.map((other) => currentModel({ run, member: other })), failures: [...run.failures, failed] },
  );
}

/** The result tells only of the last model, so this is where the user learns what became of the others. */
function reasonToLeave(member: MemberState, model: string, failure: Failure): string {
  // The hint for any other failure is to add a fallback.
  const needsTheUser = ["AUTH_FAILED", "PROVIDER_REFUSED", "MODEL_UNAVAILABLE"].includes(failure.code);
  const delay = failure.retryAfterMs ? `It asks for a wait of ${formatDuration(failure.retryAfterMs)}.` : undefined;
  const hint = needsTheUser ? hintFor(model, failure) : delay;
  return describeFailure({
    ...memberResult(member, undefined),
    errorCode: failure.code,
    errorMessage: failure.message,
    hint,
  });
}

/** Asks the member's current model once, under the seat's timeout, and records that in its account. */
export async function attempt(asking: Asking, call: Call): Promise<Reply> {
  const { run, member, question } = asking;
  const { seat, account } = member;
  const model = currentModel(asking);
  const parts = question.keys.length;
  const timeout = { code: "TIMEOUT", message: `No complete answer within ${formatDuration(seat.timeout)}.` };
  const limit = new TimeLimit(asking.signal).abortAfter(seat.timeout, timeout);
  const startedAt = Date.now();
  emit(asking, { type: "attempt", model, part: call.part, parts });
  const raw = await callHarness(asking, model, call.prompt, {
    signal: limit.signal,
    onText: (delta) => emit(asking, { type: "text", delta }),
    onUsage(usage) {
      run.liveUsage.set(call, usage);
      emit(asking, { type: "usage", usage: sumUsage([account.usage, usage]) ?? usage });
    },
  });
  limit.release();
  const usage = raw.usage ?? run.liveUsage.get(call);
  run.liveUsage.delete(call);
  const failure = failureOf(raw, limit.signal);
  run.wasCancelled ||= failure?.code === "CANCELLED";

  // A harness that never reports a cost was named when the run was planned. A model without a price shows only now.
  const isUnpriced = !failure && usage?.cost === undefined && run.harnesses.get(parseModel(model).harness).reportsCost;
  if (isUnpriced && run.plan.settings.maxCost !== undefined) {
    warn(run, "cost-unknown", `${model} reported no cost, so --max-cost does not limit it.`);
  }
  const record: Attempt = {
    model,
    usedModel: raw.model && formatModel({ ...parseModel(model), model: raw.model }),
    startedAt,
    duration: Date.now() - startedAt,
    stage: question.stage === ANSWERS ? undefined : question.stage,
    part: parts > 1 ? call.part : undefined,
    partialText: (failure && raw.text) || undefined,
    errorCode: failure?.code,
    errorMessage: failure?.message,
    retryAfterMs: failure?.retryAfterMs,
    usage,
  };
  account.attempts = [...(account.attempts ?? []), record];
  account.attempt = account.attempts.length - 1;
  account.usage = sumUsage([account.usage, usage]);
  account.exitCode = raw.exitCode;
  account.sessionId = raw.sessionId ?? account.sessionId;
  return { ...raw, usage, failure };
}

function failureOf({ failure, text }: Reply, signal: AbortSignal): Failure | undefined {
  // An answer that was complete when the signal came is kept.
  if (failure) return abortReason(signal) ?? failure;
  return text.trim() ? undefined : { code: "EMPTY_RESPONSE", message: "The model sent no text." };
}

async function callHarness({ run, member }: Asking, spec: string, prompt: string, listener: Listener): Promise<Reply> {
  const { harness: name, model, variant } = parseModel(spec);
  const { tools, session } = run.plan.settings;
  const agent = member.seat.name;
  const isChair = member.role === "chair";
  try {
    const harness = run.harnesses.get(name);
    // A fallback's harness was not checked when the run was planned.
    harness.assertInstalled();
    // The chair weighs answers, which takes no tools.
    const level = harness.enforce(isChair && tools === "read" ? "none" : tools).tools;
    const kept = session === undefined || isChair ? session : `ses_${session.replace(/^ses_/, "")}-${agent}`;
    return await harness.ask(
      { agent, messages: [fromUser(prompt)], model, variant, tools: level, mayEdit: run.mayEdit, session: kept },
      listener,
    );
  } catch (error) {
    return { text: "", failure: { code: "SPAWN_ERROR", message: messageOf(error) } };
  }
}

function warn({ state }: RunContext, code: WarningCode, message: string): void {
  state.warnings.push({ code, message });
}
