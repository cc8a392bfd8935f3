// The public result of a run, worked out from its plan and its log.

import { completeUsage, sumUsage } from "../harness/usage.ts";
import { paragraphs } from "../platform/prompt.ts";
import { hintFor } from "./engine/retry-policy.ts";
import {
  ANSWERS,
  concludedText,
  type Entry,
  type EntryOf,
  entriesBy,
  entriesOf,
  exchangeOf,
  FIRST_ANSWER,
  lastSitting,
  type MemberId,
} from "./log.ts";
import { HOST, type Run, type RunPlan, type Seat } from "./plan.ts";
import {
  type AgentResult,
  type AnswerPart,
  type ModeName,
  mayHaveCost,
  type ResultMetadata,
  type Warning,
} from "./result.ts";

/** What a member was asked, and why it gave no whole answer. */
export type Asked = Pick<EntryOf<"done">, "stage" | "keys" | "failure">;

/** `isKept` tells whether the run can be resumed, so that a hint may offer that. */
export function runOf(plan: RunPlan, log: Entry[], isKept = true): Run {
  const { id, createdAt, task, seats, settings } = plan;
  const storedAs = isKept ? id : undefined;
  const sitting = lastSitting(log);
  const end = entriesOf(sitting, "end").at(-1);
  const experts = seats.map((seat) => expertResult(plan, log, seat, storedAs));
  const chair = chairResult(plan, log, end !== undefined, storedAs);
  const members = [...experts, chair];
  const answered = experts.filter(({ success }) => success).length;
  const isNoCouncil = end !== undefined && !plan.metadata.solo && experts.length > 0 && answered < 2;
  const warnings = distinctWarnings(sitting);
  const status = statusOf(end);
  return {
    id,
    createdAt,
    // Programs know the built-in modes by name. The engine takes any.
    mode: plan.mode as ModeName,
    task,
    status,
    success: status === "completed",
    text: [concludedText(log), end?.appendix].filter(Boolean).join(APPENDIX_RULE),
    experts,
    chair,
    totalTime: log.at(-1)?.elapsed ?? 0,
    parallelTime: timeOfAnswers(log),
    usage: completeUsage(sumUsage(members.map(({ usage }) => usage)), knownCost(members)),
    warnings: warnings.map(({ message }) => message),
    warningDetails: warnings,
    metadata: {
      ...plan.metadata,
      models: modelsOf(plan, members),
      ...costsOf(members, settings.maxCost),
      sessions: settings.session === undefined ? undefined : byMember(members, ({ sessionId }) => sessionId),
      consensus: end?.consensus,
      cancelled: status === "cancelled" || undefined,
      interrupted: end?.stopped === "interrupted" || undefined,
      noCouncil: isNoCouncil || undefined,
    },
    ...end?.outcome.fields,
    plan,
    log,
    outcome: end?.outcome,
  };
}

export const APPENDIX_RULE = "\n\n---\n\n";

function statusOf(end: EntryOf<"end"> | undefined): Run["status"] {
  if (!end) return "running";
  if (end.stopped) return "cancelled";
  return end.outcome.success ? "completed" : "failed";
}

/** An expert's answer is known by its part of the brief, so it still counts if a later release words the prompt anew. */
export function answerKeys(plan: RunPlan, seat: Seat): string[] {
  const parts = seat.model === HOST ? 1 : plan.parts;
  return Array.from({ length: parts }, (_, part) => String(part));
}

export function expertResult(plan: RunPlan, log: Entry[], seat: Seat, storedAs?: string): AgentResult {
  const id = { role: "expert", seat: seat.name } as const;
  const done = entriesOf(entriesBy(lastSitting(log), id), "done").find(({ stage }) => stage === ANSWERS);
  const asked = { stage: ANSWERS, keys: answerKeys(plan, seat), failure: done?.failure };
  return memberResult(log, seat, id, asked, storedAs);
}

function chairResult({ chairSeat }: RunPlan, log: Entry[], hasEnded: boolean, storedAs?: string): AgentResult {
  const id = { role: "chair", seat: chairSeat.name } as const;
  const asked = entriesOf(entriesBy(lastSitting(log), id), "done").at(-1);
  const replies = entriesOf(entriesBy(log, id), "reply");
  const firstAnswer = replies.find(({ stage, kind }) => stage === FIRST_ANSWER && kind === "answer")?.text;
  if (asked) return { ...memberResult(log, chairSeat, id, asked, storedAs), firstAnswer };
  return { agent: chairSeat.name, text: "", success: hasEnded, ...accountOf(log, id), firstAnswer, skipped: true };
}

/** A member's replies to one question, with all that the member has cost so far. */
export function memberResult(log: Entry[], seat: Seat, id: MemberId, asked: Asked, storedAs?: string): AgentResult {
  const { stage, keys, failure } = asked;
  const exchanges = keys.map((key) => exchangeOf(log, id, stage, key));
  const parts = exchanges.flatMap(({ answer, correction }, index): AnswerPart[] => {
    if (answer === undefined) return [];
    return [correction === undefined ? { index, text: answer } : { index, text: answer, correction }];
  });
  const lookups = exchanges.flatMap(({ rounds }) => rounds).flatMap(({ answered }) => answered?.lookups ?? []);
  const joinsReplies = keys.length > 1 || parts.some(({ correction }) => correction);
  const account = seat.model === HOST ? { model: HOST } : accountOf(log, id);
  const hint = failure && keys.length > 0 ? hintFor(account.model ?? seat.model, failure, storedAs) : undefined;
  return {
    agent: seat.name,
    text: paragraphs(...parts.flatMap((part) => [part.text, part.correction])),
    success: parts.length === keys.length && !failure,
    ...account,
    parts: joinsReplies ? parts : undefined,
    lookups: seat.lookups === undefined ? undefined : lookups,
    errorCode: failure?.code,
    errorMessage: failure?.message,
    retryAfterMs: failure?.retryAfterMs,
    hint: hint || undefined,
  };
}

type Account = Pick<AgentResult, "model" | "duration" | "attempt" | "attempts" | "usage" | "exitCode" | "sessionId">;

function accountOf(log: Entry[], id: MemberId): Account {
  const account: Account = {};
  for (const entry of entriesBy(log, id)) {
    // An expert that falls back while it checks has still given its answer on the model before.
    const isShown = id.role === "chair" || entry.stage === ANSWERS;
    if (entry.type === "attempt") {
      account.attempts = [...(account.attempts ?? []), entry.attempt];
      account.attempt = account.attempts.length - 1;
      account.usage = sumUsage([account.usage, entry.attempt.usage]);
      account.exitCode = entry.exitCode;
      account.sessionId = entry.sessionId ?? account.sessionId;
      if (isShown) account.model = entry.attempt.model;
    } else if (entry.type === "done") {
      if (entry.duration !== undefined) account.duration = (account.duration ?? 0) + entry.duration;
      if (isShown) account.model = entry.model ?? account.model;
    }
  }
  return account;
}

/** From the start of each sitting to its last expert's answer. */
function timeOfAnswers(log: Entry[]): number {
  let total = 0;
  let countedUpTo = 0;
  for (const entry of log) {
    if (entry.type === "start") countedUpTo = entry.elapsed;
    if (entry.type !== "done" || entry.stage !== ANSWERS) continue;
    total += entry.elapsed - countedUpTo;
    countedUpTo = entry.elapsed;
  }
  return total;
}

function distinctWarnings(sitting: Entry[]): Warning[] {
  const byMessage = new Map<string, Warning>();
  for (const { type, elapsed, ...warning } of entriesOf(sitting, "warning")) byMessage.set(warning.message, warning);
  return [...byMessage.values()];
}

function modelsOf({ seats, chairSeat, hasChair }: RunPlan, members: AgentResult[]): Record<string, string> {
  const seated = hasChair ? [...seats, chairSeat] : seats;
  const planned = Object.fromEntries(seated.map(({ name, model }) => [name, model]));
  return { ...planned, ...byMember(members, ({ model }) => model) };
}

function costsOf(members: AgentResult[], limit: number | undefined): ResultMetadata {
  const spent = knownCost(members);
  const exceeded = limit !== undefined && (spent ?? 0) > limit;
  const unknown = members.filter(hasUnknownCost).map(({ agent }) => agent);
  const byAgent = byMember(members, ({ usage }) => usage?.cost);
  const estimated = sumUsage(members.map(({ usage }) => usage))?.estimatedCost;
  return {
    cost: { spent, estimated, exceeded, byAgent, limit, unknown: unknown.length > 0 ? unknown : undefined },
    costExceeded: exceeded || undefined,
    costTelemetry: unknown.length > 0 ? "missing" : undefined,
  };
}

/** The sum of what was reported. Beside an unknown cost a sum of 0 would read as free, so it is left out. */
function knownCost(members: AgentResult[]): number | undefined {
  const reported = sumUsage(members.map(({ usage }) => usage))?.cost ?? 0;
  return reported === 0 && members.some(hasUnknownCost) ? undefined : reported;
}

function hasUnknownCost({ attempts = [] }: AgentResult): boolean {
  return attempts.some((attempt) => attempt.usage?.cost === undefined && mayHaveCost(attempt));
}

function byMember<Value>(
  members: AgentResult[],
  pick: (member: AgentResult) => Value | undefined,
): Record<string, Value> {
  const values = new Map<string, Value>();
  for (const member of members) {
    const value = pick(member);
    if (value !== undefined) values.set(member.agent, value);
  }
  return Object.fromEntries(values);
}
