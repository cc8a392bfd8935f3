// run.json and brief.json: writing the current version, and reading it and every earlier one.

import { basename, dirname } from "node:path";
import * as v from "valibot";
import { DEFAULT_CONFIG } from "../../config/defaults.ts";
import { formatKeyPath } from "../../config/jsonc.ts";
import { OPENCODE } from "../../config/model-names.ts";
import { explainIssue, pathOf } from "../../config/validate.ts";
import { DecisionSchema } from "../../decide/decision.ts";
import { completeUsage, UsageSchema } from "../../harness/usage.ts";
import { UsageError } from "../../platform/errors.ts";
import { type Brief, BriefSchema } from "../../repo/brief.ts";
import { DisputeSchema, ReviewSchema } from "../../review/finding.ts";
import { ReviewHistorySchema } from "../../review/history.ts";
import { ConsensusSchema } from "../consensus.ts";
import {
  RUN_STATUSES,
  type Run,
  RunSettingsSchema,
  type Seat,
  SeatSchema,
  StoredReplySchema,
  TurnSchema,
} from "../plan.ts";
import type { ModeName } from "../result.ts";
import { AgentResultSchema, type ResultMetadata } from "../result.ts";
import { RUN_ID } from "./id.ts";

export const FORMAT_VERSION = 2;

const MetadataSchema = v.looseObject({
  models: v.optional(v.record(v.string(), v.string())),
  cost: v.optional(
    v.looseObject({
      spent: v.number(),
      exceeded: v.boolean(),
      byAgent: v.record(v.string(), v.number()),
      unknown: v.optional(v.array(v.string())),
    }),
  ),
  consensus: v.optional(ConsensusSchema),
  session: v.optional(v.string()),
  fallbackModels: v.optional(v.array(v.string())),
});

const Version1Schema = v.object({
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
  metadata: v.optional(MetadataSchema),
});

const Version2Schema = v.object({
  ...Version1Schema.entries,
  mode: v.custom<ModeName>((name) => typeof name === "string"),
  status: v.picklist(RUN_STATUSES),
  cwd: v.string(),
  chair: AgentResultSchema,
  totalTime: v.number(),
  parallelTime: v.number(),
  warnings: v.array(v.string()),
  seats: v.array(SeatSchema),
  chairSeat: SeatSchema,
  settings: RunSettingsSchema,
  thread: v.array(TurnSchema),
  history: v.optional(ReviewHistorySchema),
  replies: v.optional(v.array(StoredReplySchema)),
  review: v.optional(ReviewSchema),
  decision: v.optional(DecisionSchema),
  dispute: v.optional(DisputeSchema),
});

/** run.json. It has every field of version 1, so that programs which read that keep working. */
export type StoredRun = Omit<Run, "brief" | "plan"> & {
  version: number;
  models: Record<string, string>;
  chairAgent: string;
  consensus?: ResultMetadata["consensus"];
};

export function toStored({ brief, plan, metadata: { artifacts, ...metadata }, ...run }: Run): StoredRun {
  const { models = {}, consensus } = metadata;
  return { version: FORMAT_VERSION, ...run, metadata, models, chairAgent: run.chair.agent, consensus };
}

/** The run without its brief, which has a file of its own since it is large and never changes. */
export function parseRun(text: string, file: string): Omit<Run, "brief" | "plan"> {
  const { version, ...data } = parseVersioned(text, file);
  if (version === 1) return fromVersion1(checked(Version1Schema, data, file));
  const { models, chairAgent, consensus, usage, metadata = {}, ...run } = checked(Version2Schema, data, file);
  return { ...run, metadata, usage: completeUsage(usage) };
}

export function parseBrief(text: string, file: string): Brief {
  const { version, ...brief } = parseVersioned(text, file);
  return checked(BriefSchema, brief, file);
}

function parseVersioned(text: string, file: string): { version: number } {
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch {
    throw damaged(file, "it is cut short or is not JSON");
  }
  const versioned = checked(v.object({ version: v.pipe(v.number(), v.integer(), v.minValue(1)) }), data, file);
  if (versioned.version <= FORMAT_VERSION) return versioned;
  throw new UsageError(
    `${file} has format version ${versioned.version}, from a newer Consilium; this one reads up to ${FORMAT_VERSION}. Upgrade to open it.`,
  );
}

/** Returns the data itself, not valibot's copy, so that fields it does not know are kept. */
function checked<Schema extends v.GenericSchema>(schema: Schema, data: unknown, file: string): v.InferOutput<Schema> {
  const [issue] = v.safeParse(schema, data, { abortEarly: true }).issues ?? [];
  if (issue) throw damaged(file, `${formatKeyPath(pathOf(issue)) || "its content"} ${explainIssue(issue)}`);
  return data;
}

function damaged(file: string, fault: string): UsageError {
  return new UsageError(
    `${file} is damaged: ${fault}. The answers may still be in the experts folder beside it; \`consilium runs rm ${basename(dirname(file))}\` removes the run.`,
  );
}

// Version 1 kept no chair, timings, folder or prompts.
function fromVersion1(stored: v.InferOutput<typeof Version1Schema>): Omit<Run, "brief" | "plan"> {
  const { models = {}, chairAgent = DEFAULT_CONFIG.chair.agent, consensus, usage, metadata = {}, ...run } = stored;
  const { timeouts, retry } = DEFAULT_CONFIG;
  const modelOf = (name: string): string | undefined => (Object.hasOwn(models, name) ? models[name] : undefined);
  const seat = (name: string, timeout: number, model = modelOf(name)): Seat => ({
    name,
    model: model ?? OPENCODE,
    fallbacks: metadata.fallbackModels ?? [],
    timeout,
    retries: retry.expertRetries,
  });
  const slowest = Math.max(0, ...run.experts.map(({ duration = 0 }) => duration));
  return {
    ...run,
    mode: "advise",
    status: run.success ? "completed" : metadata.cancelled ? "cancelled" : "failed",
    cwd: "",
    chair: { agent: chairAgent, text: run.success ? run.text : "", success: run.success, model: modelOf(chairAgent) },
    totalTime: slowest,
    parallelTime: slowest,
    usage: completeUsage(usage),
    metadata: { models, ...(consensus ? { consensus } : {}), ...metadata },
    warnings: [],
    seats: run.experts.map(({ agent, model }) => seat(agent, timeouts.expert, modelOf(agent) ?? model)),
    chairSeat: seat(chairAgent, timeouts.chair),
    settings: { tools: "read", consensus: consensus !== undefined, session: metadata.session },
    thread: [],
  };
}
