// Runs that earlier releases stored, as a plan and a log. No other file knows their formats.
// Format 1 is that of 1.4.1, and format 2 that of 2.0.0. Both are one run.json with the result in it.

import * as v from "valibot";
import { builtInRole, DEFAULT_CONFIG } from "../../config/defaults.ts";
import { OPENCODE } from "../../config/model-names.ts";
import { sumUsage, type Usage, UsageSchema } from "../../harness/usage.ts";
import type { Brief } from "../../repo/brief.ts";
import { DEFAULT_LOOKUP_ROUNDS } from "../engine/lookups.ts";
import { ANSWERS, type Entry, type EntryOf, type MemberId, type NewEntry } from "../log.ts";
import { HOST, RUN_STATUSES, type RunPlan, RunSettingsSchema, type Seat, SeatSchema, TurnSchema } from "../plan.ts";
import { APPENDIX_RULE } from "../projection.ts";
import {
  type AgentResult,
  AgentResultSchema,
  ConsensusSchema,
  LookupSchema,
  partsOf,
  WARNING_CODES,
} from "../result.ts";
import type { Workspace } from "../workspace.ts";
import { RUN_ID } from "./id.ts";

const anyObject = v.optional(v.record(v.string(), v.unknown()));

export const Version1Schema = v.object({
  id: v.pipe(v.string(), v.regex(RUN_ID)),
  createdAt: v.string(),
  task: v.string(),
  success: v.boolean(),
  text: v.string(),
  experts: v.array(AgentResultSchema),
  models: v.optional(v.record(v.string(), v.string())),
  chairAgent: v.optional(v.string()),
  usage: v.optional(UsageSchema),
  consensus: v.optional(ConsensusSchema),
  metadata: v.optional(
    v.looseObject({
      consensus: v.optional(ConsensusSchema),
      session: v.optional(v.string()),
      fallbackModels: v.optional(v.array(v.string())),
    }),
  ),
});

const RoundSchema = v.object({
  reply: v.string(),
  lookups: v.optional(v.array(LookupSchema)),
  results: v.optional(v.string()),
  seen: v.optional(v.record(v.string(), v.string())),
});

/** Every reply but the experts' answers, which are in `experts`. */
const ReplySchema = v.object({
  role: v.picklist(["expert", "chair"]),
  seat: v.string(),
  stage: v.string(),
  key: v.string(),
  rounds: v.optional(v.array(RoundSchema)),
  text: v.optional(v.string()),
  correction: v.optional(v.string()),
});

export const Version2Schema = v.object({
  ...Version1Schema.entries,
  mode: v.string(),
  status: v.picklist(RUN_STATUSES),
  cwd: v.string(),
  chair: AgentResultSchema,
  totalTime: v.number(),
  parallelTime: v.number(),
  warnings: v.array(v.string()),
  warningDetails: v.optional(v.array(v.object({ code: v.picklist(WARNING_CODES), message: v.string() }))),
  seats: v.array(SeatSchema),
  chairSeat: SeatSchema,
  settings: v.object({ ...RunSettingsSchema.entries, review: anyObject, decide: anyObject }),
  thread: v.array(TurnSchema),
  replies: v.optional(v.array(ReplySchema)),
  pendingRequest: v.optional(v.unknown()),
  history: anyObject,
  review: v.optional(v.looseObject({ verdict: v.string() })),
  decision: anyObject,
  dispute: anyObject,
});

type Version1 = v.InferOutput<typeof Version1Schema>;
type Version2 = v.InferOutput<typeof Version2Schema>;
type Upgraded = { plan: RunPlan; log: Entry[] };

/** Format 1 kept no chair, timings, folder or roles, and only the sum of a member's attempts. */
export function upgradeVersion1(stored: Version1, workspace: Workspace | undefined): Upgraded {
  const { models = {}, chairAgent = DEFAULT_CONFIG.chair.agent, consensus, metadata = {}, experts, success } = stored;
  const { timeouts, retry } = DEFAULT_CONFIG;
  const modelOf = (name: string): string | undefined => (Object.hasOwn(models, name) ? models[name] : undefined);
  const seat = (name: string, timeout: number, model = modelOf(name)): Seat => ({
    name,
    model: model ?? OPENCODE,
    fallbacks: metadata.fallbackModels ?? [],
    timeout,
    retries: retry.expertRetries,
  });
  const seats = experts.map(({ agent, model }) => ({
    ...seat(agent, timeouts.expert, modelOf(agent) ?? model),
    prompt: roleOf(agent, workspace),
  }));
  const slowest = Math.max(0, ...experts.map(({ duration = 0 }) => duration));
  const stoppedAs = metadata.cancelled ? "cancelled" : "failed";
  const text = success ? stored.text : "";
  const withAttempt = (member: AgentResult): AgentResult => {
    const { agent, model = modelOf(agent) ?? OPENCODE, duration = 0, usage, errorCode, errorMessage } = member;
    const startedAt = Date.parse(stored.createdAt) || 0;
    return { ...member, attempts: [{ model, startedAt, duration, usage, errorCode, errorMessage }] };
  };
  const chair = { agent: chairAgent, text, success, model: modelOf(chairAgent), usage: usageOfChair(stored) };
  const run: Version2 = {
    ...stored,
    experts: experts.map(withAttempt),
    mode: "advise",
    status: success ? "completed" : stoppedAs,
    cwd: "",
    chair: success || chair.usage ? withAttempt(chair) : chair,
    totalTime: slowest,
    parallelTime: slowest,
    metadata: { consensus, ...metadata },
    warnings: [],
    seats,
    chairSeat: seat(chairAgent, timeouts.chair),
    settings: { tools: "read", consensus: consensus !== undefined, session: metadata.session },
    thread: [],
  };
  return upgradeVersion2(run, { parts: [], skipped: [] });
}

function roleOf(name: string, workspace: Workspace | undefined): string {
  const configured = workspace?.config.experts.find((expert) => expert.name === name)?.prompt;
  if (typeof configured === "string") return configured;
  return workspace?.agents.find((agent) => agent.name === name && !agent.disabled)?.prompt ?? builtInRole(name);
}

/** What is left of the run's total. If nothing is, the chair's usage was not reported. */
function usageOfChair({ usage, experts }: Version1): Usage | undefined {
  const ofExperts = Object.entries(sumUsage(experts.map((expert) => expert.usage)) ?? {});
  const rest = sumUsage([usage, Object.fromEntries(ofExperts.map(([field, amount]) => [field, -amount]))]);
  return Object.values(rest ?? {}).some((amount) => amount > 0) ? rest : undefined;
}

export function upgradeVersion2(stored: Version2, storedBrief: Brief): Upgraded {
  const { recalled, ...brief } = storedBrief as Brief & { recalled?: Recalled };
  const plan = planOf(stored, brief, recalled);
  const { experts, chair, parallelTime, totalTime } = stored;
  const warnings = stored.warningDetails ?? stored.warnings.map((message) => ({ code: "input" as const, message }));
  const at = (elapsed: number, entries: NewEntry[]): Entry[] => entries.map((entry) => ({ ...entry, elapsed }));
  const ofExperts = experts.map((expert) => doneEntry(expert, { role: "expert", seat: expert.agent }, ANSWERS, []));
  const later: NewEntry[] = [
    ...(stored.replies ?? []).flatMap((reply) => replyEntries(reply, plan)),
    ...experts.flatMap(expertEntries),
    ...chairEntries(chair, stored),
    ...warnings.map((warning) => ({ type: "warning" as const, ...warning })),
  ];
  if (stored.status !== "running") later.push(endOf(stored));
  // The two times are all that was stored, so the entries are placed to give those.
  const log = [...at(0, [{ type: "start" }]), ...at(parallelTime, ofExperts), ...at(totalTime, later)];
  return { plan, log };
}

/** The part of a review's input that format 2 kept in the brief. */
interface Recalled {
  scope?: string;
  history?: { findings?: unknown[] };
}

function planOf(stored: Version2, brief: Brief, recalled: Recalled | undefined): RunPlan {
  const { id, createdAt, mode, task, cwd, chairSeat, thread, pendingRequest, metadata = {} } = stored;
  const { review, decide, ...settings } = stored.settings;
  const inputs: Record<string, unknown> = {
    // A review could not yet be told never to fail: one without a gate had only left out --fail-on.
    review: { ...review, gate: true, recalled },
    decide: decide ?? { options: [] },
    dispute: { finding: recalled?.history?.findings?.[0], scope: recalled?.scope },
  };
  // Look-ups did not count as reading, and `read` gave a CLI's own file tools.
  const hasLookups = stored.seats.some(({ lookups }) => lookups);
  const tools = settings.tools === "none" && hasLookups ? "read" : settings.tools;
  const hadFileTools = (seat: Seat): boolean =>
    settings.tools === "read" && seat.model !== HOST && seat.lookups === undefined;
  const seats = stored.seats.map((seat) => (hadFileTools(seat) ? { ...seat, lookups: DEFAULT_LOOKUP_ROUNDS } : seat));
  const answeredParts = stored.experts.flatMap(partsOf).map(({ index }) => index + 1);
  const { models, cost, costExceeded, costTelemetry, consensus, sessions, cancelled, interrupted, noCouncil, ...own } =
    metadata;
  return {
    id,
    createdAt,
    mode,
    task,
    cwd,
    seats,
    chairSeat,
    hasChair: !["compare", "dispute", "fix"].includes(mode),
    settings: { ...settings, tools },
    parts: Math.max(1, brief.parts.length, ...answeredParts),
    brief,
    thread,
    mayRemember: !metadata.replayOf,
    metadata: own,
    pendingRequest,
    input: inputs[mode],
  };
}

function replyEntries(reply: v.InferOutput<typeof ReplySchema>, plan: RunPlan): NewEntry[] {
  const { role, seat, stage, rounds = [], text, correction } = reply;
  // A suffix counted how often the same question had been asked.
  const key = stage === ANSWERS ? reply.key : reply.key.replace(/-\d+$/, "");
  const place = { role, seat, stage, key };
  const seats = role === "chair" ? [plan.chairSeat] : plan.seats;
  const offered = seats.find(({ name }) => name === seat)?.lookups ?? 0;
  const entries: NewEntry[] = [];
  for (const [round, { reply: request, lookups = [], results, seen = {} }] of rounds.entries()) {
    entries.push({ type: "reply", ...place, kind: "request", text: request });
    if (results === undefined) continue;
    entries.push({ type: "lookups", ...place, lookups, results, seen, roundsLeft: Math.max(0, offered - round - 1) });
  }
  return [...entries, ...answerEntries(place, text, correction)];
}

type Conversation = Pick<EntryOf<"reply">, "role" | "seat" | "stage" | "key">;

function answerEntries(place: Conversation, text: string | undefined, correction: string | undefined): NewEntry[] {
  const entries: NewEntry[] = [];
  if (text !== undefined) entries.push({ type: "reply", ...place, kind: "answer", text });
  if (correction !== undefined) entries.push({ type: "reply", ...place, kind: "correction", text: correction });
  return entries;
}

function expertEntries(expert: AgentResult): NewEntry[] {
  const id = { role: "expert", seat: expert.agent } as const;
  const answers = partsOf(expert).flatMap(({ index, text, correction }) =>
    answerEntries({ ...id, stage: ANSWERS, key: String(index) }, text, correction),
  );
  return [...attemptEntries(expert, id), ...answers];
}

/** The chair's answer is shown as it was stored. Its entry in `replies`, if it has one, serves a resume. */
function chairEntries(chair: AgentResult, stored: Version2): NewEntry[] {
  const id = { role: "chair", seat: stored.chairSeat.name } as const;
  const attempts = attemptEntries(chair, id);
  if (chair.skipped) return attempts;
  const last = stored.replies?.filter(({ role }) => role === "chair").at(-1);
  const [answer] = partsOf(chair);
  if (last && last.text === answer?.text) {
    return [...attempts, doneEntry(chair, id, last.stage, [last.key.replace(/-\d+$/, "")])];
  }
  const place = { ...id, stage: "conclusion", key: "0" };
  const wasAsked = attempts.length > 0 || !chair.errorCode || chair.hint !== undefined;
  const done = doneEntry(chair, id, place.stage, wasAsked ? [place.key] : []);
  return [...attempts, ...answerEntries(place, answer?.text, answer?.correction), done];
}

function attemptEntries({ attempts = [], exitCode, sessionId }: AgentResult, id: MemberId): NewEntry[] {
  return attempts.map((attempt) => ({
    type: "attempt",
    ...id,
    stage: attempt.stage ?? ANSWERS,
    attempt,
    exitCode,
    sessionId,
  }));
}

function doneEntry(member: AgentResult, id: MemberId, stage: string, keys: string[]): NewEntry {
  const { model, duration, errorCode, errorMessage = "", retryAfterMs } = member;
  const failure = errorCode && { code: errorCode, message: errorMessage, retryAfterMs };
  return { type: "done", ...id, stage, keys, model, duration, failure };
}

function endOf(stored: Version2): NewEntry {
  const { review, decision, dispute, history, status, metadata = {} } = stored;
  const { consensus } = metadata;
  const appendixAt = consensus ? stored.text.lastIndexOf("## Consensus (shared wording)") : -1;
  const appendix = appendixAt < 0 ? undefined : stored.text.slice(appendixAt);
  const text = appendix ? stored.text.slice(0, Math.max(0, appendixAt - APPENDIX_RULE.length)) : stored.text;
  const fields = { ...(review && { review }), ...(decision && { decision }), ...(dispute && { dispute }) };
  const outcome = { text, success: stored.success, verdict: review?.verdict, fields, history };
  const cause = metadata.interrupted ? "interrupted" : "cancelled";
  return { type: "end", outcome, consensus, appendix, stopped: status === "cancelled" ? cause : undefined };
}
