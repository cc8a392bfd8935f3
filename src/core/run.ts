import * as v from "valibot";
import type { Brief } from "./brief.ts";
import type { ConsiliumResult, ModeName, ResultMetadata } from "./result.ts";
import { AcceptedClaimSchema, SEVERITIES } from "./review.ts";

/** Narrowest first. */
export const TOOL_LEVELS = ["none", "read", "agent"] as const;

export type ToolLevel = (typeof TOOL_LEVELS)[number];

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
      /** Fingerprints from the baseline. */
      accepted: v.array(v.string()),
      /** What each of them accepts. */
      acceptedClaims: v.optional(v.record(v.string(), AcceptedClaimSchema)),
    }),
  ),
  decide: v.optional(v.object({ options: v.array(v.string()), criteria: v.optional(v.string()) })),
});

/** An earlier sitting that a follow-up builds on. */
export const TurnSchema = v.object({
  task: v.string(),
  answers: v.record(v.string(), v.string()),
  conclusion: v.string(),
});

export const RUN_STATUSES = ["running", "completed", "failed", "cancelled"] as const;

export type Seat = v.InferOutput<typeof SeatSchema>;
export type RunSettings = v.InferOutput<typeof RunSettingsSchema>;
export type Turn = v.InferOutput<typeof TurnSchema>;

/** One sitting of the council, as plain data: its result so far, and all that is needed to finish it. */
export interface Run extends ConsiliumResult {
  id: string;
  createdAt: string;
  mode: ModeName;
  task: string;
  warnings: string[];
  metadata: ResultMetadata;
  status: (typeof RUN_STATUSES)[number];
  cwd: string;
  seats: Seat[];
  chairSeat: Seat;
  settings: RunSettings;
  brief: Brief;
  thread: Turn[];
}

export function resultOf(run: Run): ConsiliumResult {
  const { status, cwd, seats, chairSeat, settings, brief, thread, ...result } = run;
  return result;
}
