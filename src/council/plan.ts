import * as v from "valibot";
import { SEVERITIES, TOOL_LEVELS } from "../config/schema.ts";
import type { Brief } from "../repo/brief.ts";
import { AcceptedClaimSchema } from "../review/finding.ts";
import type { ReviewHistory } from "../review/history.ts";
import type { ConsiliumResult, ModeName, ResultMetadata, Warning } from "./result.ts";
import { LookupRoundSchema } from "./result.ts";

/** The "model" of a calling agent that sits on the council with an answer of its own. It is never asked. */
export const HOST = "host";

/** An expert or the chair, with everything needed to ask it again. */
export const SeatSchema = v.object({
  name: v.string(),
  model: v.string(),
  fallbacks: v.array(v.string()),
  /** The role, or the chair's template. May hold `${task}`. */
  prompt: v.optional(v.string()),
  timeout: v.number(),
  retries: v.number(),
  /** The most rounds of look-ups for one question. */
  lookups: v.optional(v.number()),
});

export const RunSettingsSchema = v.object({
  tools: v.picklist(TOOL_LEVELS),
  untrusted: v.optional(v.boolean()),
  language: v.optional(v.string()),
  consensus: v.boolean(),
  maxCost: v.optional(v.number()),
  maxExpertTextLength: v.optional(v.number()),
  deadline: v.optional(v.number()),
  quorum: v.optional(v.number()),
  session: v.optional(v.string()),
  review: v.optional(
    v.object({
      severity: v.picklist(SEVERITIES),
      /** A failing verdict exits 3. */
      gate: v.optional(v.boolean()),
      minAgree: v.optional(v.number()),
      minFamilies: v.optional(v.number()),
      /** Rounds of look-ups for each member. A review from before look-ups has none. */
      lookups: v.optional(v.number()),
      /** Fingerprints from the baseline. */
      accepted: v.array(v.string()),
      /** What each of them accepts. */
      acceptedClaims: v.optional(v.record(v.string(), AcceptedClaimSchema)),
    }),
  ),
  decide: v.optional(v.object({ options: v.array(v.string()), criteria: v.optional(v.string()) })),
});

/** An earlier run that a follow-up builds on. */
export const TurnSchema = v.object({
  task: v.string(),
  answers: v.record(v.string(), v.string()),
  conclusion: v.string(),
});

export const RUN_STATUSES = ["running", "completed", "failed", "cancelled"] as const;

export type Seat = v.InferOutput<typeof SeatSchema>;
export type RunSettings = v.InferOutput<typeof RunSettingsSchema>;
export type Turn = v.InferOutput<typeof TurnSchema>;

/** One reply of one seat in one stage. `key` tells it from the seat's other replies there. */
export const StoredReplySchema = v.object({
  role: v.picklist(["expert", "chair"]),
  seat: v.string(),
  stage: v.string(),
  key: v.string(),
  /** The look-ups that came before the answer. */
  rounds: v.optional(v.array(LookupRoundSchema)),
  text: v.optional(v.string()),
  /** The second answer, where the first could not be counted. */
  correction: v.optional(v.string()),
});
export type StoredReply = v.InferOutput<typeof StoredReplySchema>;

/** Fixed before the first call. A resumed run and a follow-up start from it, so they cannot widen it. */
export interface RunPlan {
  readonly id: string;
  readonly createdAt: string;
  readonly mode: string;
  readonly task: string;
  readonly cwd: string;
  readonly seats: Seat[];
  readonly chairSeat: Seat;
  readonly hasChair?: boolean;
  /** What the calling agent answered, if it has a seat. */
  readonly hostAnswer?: string;
  readonly settings: RunSettings;
  readonly brief: Brief;
  readonly thread: Turn[];
  /** The caller's own, and where the run came from. */
  readonly metadata: ResultMetadata;
}

/** A run as it is stored: its public result so far, its plan, and all else that is needed to finish it. */
export interface Run
  extends ConsiliumResult,
    Pick<RunPlan, "cwd" | "seats" | "chairSeat" | "settings" | "brief" | "thread"> {
  id: string;
  createdAt: string;
  mode: ModeName;
  task: string;
  warnings: string[];
  metadata: ResultMetadata;
  status: (typeof RUN_STATUSES)[number];
  plan: RunPlan;
  /** Those that are not in `experts`. */
  replies?: StoredReply[];
  /** The review history after this run, for a caller that keeps it itself. */
  history?: ReviewHistory;
  /** Only in a run whose id was given out before it was planned. */
  pendingRequest?: unknown;
}

/** The public result: what `--json` prints and the library returns. */
export function resultOf(run: Run): ConsiliumResult {
  const { status, plan, cwd, seats, chairSeat, settings, brief, thread, replies, history, pendingRequest, ...result } =
    run;
  return result;
}

/** For what is learnt after the run has ended, such as that it could not be saved. */
export function addWarnings(result: ConsiliumResult, warnings: Warning[]): void {
  result.warnings?.push(...warnings.map(({ message }) => message));
  result.warningDetails = [...(result.warningDetails ?? []), ...warnings];
}
