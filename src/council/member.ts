// One member's whole answer: every part of the brief, with retries and fallbacks.
import { setTimeout as sleep } from "node:timers/promises";
import type { Failure } from "../core/errors.ts";
import { paragraphs } from "../core/prompt.ts";
import { type AgentResult, type AnswerPart, partsOf } from "../core/result.ts";
import { describeFailure } from "../report/failure.ts";
import { formatDuration } from "../report/quantities.ts";
import { type ActiveMember, attempt, type Call, emit } from "./attempt.ts";
import { hintFor } from "./hints.ts";
import { chooseFallback, MOST_FALLBACKS, mayFallBack, retryDelay } from "./retry-policy.ts";
import { overBudget, storedId, warn } from "./sitting.ts";

type Outcome = { text: string; failure?: undefined } | { failure: Failure };

/** The prompt of a second ask, where an answer cannot be counted. */
export type Correction = (prompt: string, answer: string) => string | undefined | Promise<string | undefined>;

/** Whether the member still owes a part, or the second answer to one. */
export async function hasMoreToSay(result: AgentResult, prompts: string[], correction: Correction): Promise<boolean> {
  if (!result.success) return true;
  return (await Promise.all(partsOf(result).map((part) => secondAsk(part, prompts, correction)))).some(Boolean);
}

/** Asks for what the member has not given yet, and saves each reply as it arrives. */
export async function askMember(member: ActiveMember, prompts: string[], correction?: Correction): Promise<void> {
  const { sitting, seat, result } = member;
  const startedAt = Date.now() - (result.duration ?? 0);
  const parts = [...partsOf(result)];
  // A second ask goes to the model that gave the first answer.
  const models = [(result.success && result.model) || seat.model];
  const record = (failure?: Failure): void => {
    const model = models.at(-1) ?? seat.model;
    Object.assign(result, describe(parts, prompts.length, model, failure));
    result.hint = (failure && hintFor(model, failure, storedId(sitting))) || undefined;
    result.duration = Date.now() - startedAt;
    sitting.save?.();
  };

  emit(member, { type: "member_start" });
  for (const [index, prompt] of prompts.entries()) {
    const call = { prompt, part: index, parts: prompts.length };
    let part = parts.find((each) => each.index === index);
    if (!part) {
      const outcome = await insist(member, models, call);
      if (outcome.failure) {
        record(outcome.failure);
        break;
      }
      part = { index, text: outcome.text };
      parts.push(part);
      record();
    }

    const again = await secondAsk(part, prompts, correction);
    if (again === undefined || member.stop.why || overBudget(sitting)) continue;
    const second = await attempt(member, models.at(-1) ?? seat.model, { ...call, prompt: again });
    if (!second.failure) part.correction = second.text;
    record();
  }
  emit(member, { type: "member_end", result });
}

function secondAsk(part: AnswerPart, prompts: string[], correction: Correction | undefined): ReturnType<Correction> {
  const prompt = prompts[part.index];
  return part.correction === undefined && prompt !== undefined ? correction?.(prompt, part.text) : undefined;
}

function describe(parts: AnswerPart[], wanted: number, model: string, failure?: Failure): Partial<AgentResult> {
  return {
    text: paragraphs(...parts.flatMap((part) => [part.text, part.correction])),
    success: parts.length === wanted,
    model,
    parts: wanted > 1 || parts.some((part) => part.correction) ? parts : undefined,
    errorCode: failure?.code,
    errorMessage: failure?.message,
    retryAfterMs: failure?.retryAfterMs,
    skipped: undefined,
  };
}

/** Gets one reply if any model will give it. `models` holds those tried so far, the current one last. */
async function insist(member: ActiveMember, models: string[], call: Call): Promise<Outcome> {
  const { sitting, seat, stop } = member;
  let last: Failure | undefined;
  for (let retried = 0; ; ) {
    const barred = stop.why ?? overBudget(sitting);
    if (barred)
      return { failure: last ? { ...barred, message: `${barred.message} Before that: ${last.message}` } : barred };

    const model = models.at(-1) ?? seat.model;
    const { text, failure, truncated } = await attempt(member, model, call);
    if (!failure) {
      if (truncated) warn(sitting, `The answer of ${seat.name} stops short: ${model} reached its output limit.`);
      return { text };
    }
    if (stop.why) return { failure };
    sitting.save?.();
    last = failure;

    const waitMs = retried < seat.retries ? retryDelay(failure, retried, sitting.config.retry) : undefined;
    if (waitMs !== undefined) {
      retried++;
      if (overBudget(sitting)) continue;
      emit(member, { type: "retry", failure, waitMs });
      await sleep(waitMs, undefined, { signal: stop.signal }).catch(() => {});
      continue;
    }
    sitting.failures.push({ model, code: failure.code });
    const fallback = models.length <= MOST_FALLBACKS && mayFallBack(failure) ? nextModel(member, models) : undefined;
    if (fallback === undefined) return { failure };
    if (overBudget(sitting)) continue;
    models.push(fallback);
    sitting.seated.set(seat, fallback);
    retried = 0;
    warn(sitting, `${seat.name} moved from ${model} to ${fallback}. ${reasonToLeave(member, model, failure)}`);
    emit(member, { type: "fallback", failure, model: fallback });
  }
}

/** The result tells only of the last model, so this is where the user learns what became of the others. */
function reasonToLeave({ result }: ActiveMember, model: string, failure: Failure): string {
  // The hint for any other failure is to add a fallback.
  const needsTheUser = ["AUTH_FAILED", "PROVIDER_REFUSED", "MODEL_UNAVAILABLE"].includes(failure.code);
  const delay = failure.retryAfterMs ? `It asks for a wait of ${formatDuration(failure.retryAfterMs)}.` : undefined;
  const hint = needsTheUser ? hintFor(model, failure) : delay;
  return describeFailure({ ...result, errorCode: failure.code, errorMessage: failure.message, hint });
}

function nextModel({ sitting, seat }: ActiveMember, tried: string[]): string | undefined {
  const inUse = [...sitting.seated].filter(([other]) => other !== seat).map(([, model]) => model);
  return chooseFallback(
    seat.fallbacks.filter((model) => !tried.includes(model)),
    { inUse, failures: sitting.failures },
  );
}
