// A run's plan: all that is fixed before the first call. A resume loads it, so nothing can widen a run later.

import * as v from "valibot";
import { PriceSchema } from "../catalog/price.ts";
import { TOOL_LEVELS, type ToolLevel } from "../config/schema.ts";
import { type Brief, PinSchema } from "../repo/brief.ts";
import type { Conclusion, Entry } from "./log.ts";
import type { ModeName, ResultMetadata, RunResult } from "./result.ts";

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
});

/** An earlier run that a follow-up builds on. */
export const TurnSchema = v.object({
  task: v.string(),
  answers: v.record(v.string(), v.string()),
  conclusion: v.string(),
  /** Experts are shown the conclusion too. Without this it may quote their answers. */
  isForAll: v.optional(v.boolean()),
});

/** Without the brief, which is stored apart because it is large. */
export const PlanSchema = v.object({
  id: v.string(),
  createdAt: v.string(),
  mode: v.string(),
  /** Masked. */
  task: v.string(),
  /** Empty where the folder was not recorded. */
  cwd: v.string(),
  seats: v.array(SeatSchema),
  chairSeat: SeatSchema,
  hasChair: v.boolean(),
  settings: RunSettingsSchema,
  /** By model. Only a dry run and a run with a limit on cost learn them before the first call. */
  prices: v.optional(v.record(v.string(), PriceSchema)),
  /** How many conversations each expert has: one for each part of the brief, and at least one. */
  parts: v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(100_000)),
  /** The state of the project that look-ups read. */
  pin: v.optional(PinSchema),
  thread: v.array(TurnSchema),
  /** False for a replay, and for a run that came with a repository. Those change nothing in the user's state. */
  mayRemember: v.boolean(),
  /** The caller's own, and where the run came from. */
  metadata: v.custom<ResultMetadata>((value) => v.is(v.record(v.string(), v.unknown()), value)),
  /** Only in a run whose id was given out before it was planned. */
  pendingRequest: v.optional(v.unknown()),
  /** The mode's own, which its schema describes. */
  input: v.optional(v.unknown()),
});

export type Seat = v.InferOutput<typeof SeatSchema>;
export type RunSettings = v.InferOutput<typeof RunSettingsSchema>;
export type Turn = v.InferOutput<typeof TurnSchema>;

export function withoutHost(seats: Seat[]): Seat[] {
  return seats.filter(({ model }) => model !== HOST);
}

export interface RunPlan<Input = unknown> extends v.InferOutput<typeof PlanSchema> {
  brief: Brief;
  input: Input;
}

export const RUN_STATUSES = ["running", "completed", "failed", "cancelled"] as const;

/** A plan and its log, with the public result that follows from them. */
export interface Run extends RunResult {
  id: string;
  createdAt: string;
  mode: NonNullable<RunResult["mode"]>;
  task: string;
  warnings: string[];
  metadata: ResultMetadata;
  status: (typeof RUN_STATUSES)[number];
  plan: RunPlan;
  log: Entry[];
  /** What the mode concluded. Absent until the run has ended. */
  outcome?: Conclusion;
}

/** What `--json` prints and the library returns. */
export function resultOf<Shown extends Run>(run: Shown): Omit<Shown, "status" | "plan" | "log" | "outcome"> {
  const { status, plan, log, outcome, ...result } = run;
  return result;
}

/** What a CLI may do by itself. Below `agent` that is nothing: members read the project through look-ups. */
export function harnessTools(level: ToolLevel): "none" | "agent" {
  return level === "agent" ? "agent" : "none";
}

/** A stored run, as a list shows it. */
export interface RunSummary {
  id: string;
  dir: string;
  createdAt: string;
  /** `interrupted`: its process died. `unreadable`: see `error`. */
  status: Run["status"] | "interrupted" | "unreadable";
  success: boolean;
  mode?: ModeName;
  /** Of a review that has ended. */
  verdict?: string;
  task?: string;
  cwd?: string;
  answered?: number;
  experts?: number;
  error?: string;
}
