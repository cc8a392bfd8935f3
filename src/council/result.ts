// The public result of a run: what `--json` prints and the library returns, less the fields of each mode.

import * as v from "valibot";
import type { ToolLevel } from "../config/schema.ts";
import { formatSpend, type TotalUsage, UsageSchema } from "../harness/usage.ts";
import { ERROR_CODES } from "../platform/errors.ts";
import { formatCost, oneLine } from "../platform/text.ts";

/** The modes that a program can start by name. A stored run may also be a `dispute` or a `fix`. */
export type ModeName = "advise" | "review" | "decide" | "compare";

/** What a member asked to see. It has exactly one of `read`, `symbol`, `search` and `list`. */
export const LookupSchema = v.object({
  read: v.optional(v.string()),
  from: v.optional(v.number()),
  to: v.optional(v.number()),
  /** The file is read as it was before the change. */
  before: v.optional(v.boolean()),
  symbol: v.optional(v.string()),
  search: v.optional(v.string()),
  in: v.optional(v.string()),
  /** How many hits are passed over. */
  skip: v.optional(v.number()),
  list: v.optional(v.string()),
  /** Why it was not answered. */
  refused: v.optional(v.string()),
});

export type Lookup = v.InferOutput<typeof LookupSchema>;

export function describeLookup({ read, from, to, before, symbol, search, in: within, skip, list }: Lookup): string {
  if (read !== undefined) {
    const lines = from || to ? `:${from ?? 1}-${to ?? ""}` : "";
    return `read ${read}${lines}${before ? " before the change" : ""}`;
  }
  if (list !== undefined) return `list ${list}`;
  const sought = symbol === undefined ? `search ${search}` : `symbol ${symbol}`;
  return `${sought}${within ? ` in ${within}` : ""}${skip ? ` after ${skip} hits` : ""}`;
}

const outcome = {
  errorCode: v.optional(v.picklist(ERROR_CODES)),
  errorMessage: v.optional(v.string()),
  retryAfterMs: v.optional(v.number()),
  usage: v.optional(UsageSchema),
};

export const AttemptSchema = v.object({
  /** The model that was asked for. */
  model: v.string(),
  /** The model that the harness says answered. */
  usedModel: v.optional(v.string()),
  /** Milliseconds since the epoch. */
  startedAt: v.number(),
  duration: v.number(),
  /** The stage that asked, unless it asked for an expert's answer. */
  stage: v.optional(v.string()),
  /** Which part of a split brief, from 0. */
  part: v.optional(v.number()),
  /** What had arrived when a failed attempt ended. */
  partialText: v.optional(v.string()),
  ...outcome,
});

const AnswerPartSchema = v.object({
  index: v.number(),
  text: v.string(),
  /** The second answer, where the first could not be counted and was asked for once more. */
  correction: v.optional(v.string()),
});

export const AgentResultSchema = v.object({
  agent: v.string(),
  text: v.string(),
  success: v.boolean(),
  /** The model of the last attempt. */
  model: v.optional(v.string()),
  duration: v.optional(v.number()),
  /** The number of the last attempt, from 0. */
  attempt: v.optional(v.number()),
  exitCode: v.optional(v.nullable(v.number())),
  sessionId: v.optional(v.string()),
  ...outcome,
  /** What to do about the failure. */
  hint: v.optional(v.string()),
  attempts: v.optional(v.array(AttemptSchema)),
  /** Only where `text` joins several replies; read it through `partsOf`. */
  parts: v.optional(v.array(AnswerPartSchema)),
  /** What it asked to read, search and list. */
  lookups: v.optional(v.array(LookupSchema)),
  /** What the chair of advice answered alone, before it read the experts. */
  firstAnswer: v.optional(v.string()),
  /** A chair that had nothing to do and was not asked. */
  skipped: v.optional(v.boolean()),
});

export type Attempt = v.InferOutput<typeof AttemptSchema>;
export type AnswerPart = v.InferOutput<typeof AnswerPartSchema>;
export type AgentResult = v.InferOutput<typeof AgentResultSchema>;

/** The replies that a member gave. A failed member may still have answered some parts. */
export function partsOf(result: AgentResult): AnswerPart[] {
  return result.parts ?? (result.success ? [{ index: 0, text: result.text }] : []);
}

/** The provider had accepted the request when it ended in one of these. */
const WORKED_ON: Attempt["errorCode"][] = [undefined, "EMPTY_RESPONSE", "TIMEOUT", "DEADLINE", "CANCELLED"];

/** False for an attempt that was turned away before any work. */
export function mayHaveCost({ usage, errorCode, partialText }: Attempt): boolean {
  return usage?.cost !== undefined || WORKED_ON.includes(errorCode) || partialText !== undefined;
}

/** How much wording the answers share. It says nothing of whether they are right, or even agree. */
export const ConsensusSchema = v.object({
  experts: v.number(),
  /** Null, like `agreement`, with fewer than two answers. */
  averageSimilarity: v.nullable(v.number()),
  agreement: v.nullable(v.picklist(["high", "medium", "low"])),
  pairs: v.array(v.object({ left: v.string(), right: v.string(), similarity: v.number() })),
  sharedTerms: v.array(v.string()),
  uniqueTerms: v.record(v.string(), v.array(v.string())),
  summary: v.string(),
});

export type Consensus = v.InferOutput<typeof ConsensusSchema>;

/** What a member of a dry run should cost, without look-ups and second asks. */
export interface SeatCost {
  agent: string;
  role: "expert" | "chair";
  model: string;
  fallbacks: string[];
  inputTokens: number;
  /** US dollars at API prices. Null where no price is known before the call. */
  estimatedCost: number | null;
}

export interface CostReport {
  /** The sum of what was reported or estimated. Absent if that is nothing, and some member's cost is unknown. */
  spent?: number;
  /** The part of `spent` that is an estimate from tokens, at API prices. */
  estimated?: number;
  exceeded: boolean;
  byAgent: Record<string, number>;
  limit?: number;
  /** Members that used a model with no reported cost and no price. */
  unknown?: string[];
}

export interface SmartExpertsReport {
  dropped: string[];
  scores: Record<string, number>;
  reasons: Record<string, string[]>;
}

export interface ResultMetadata {
  models?: Record<string, string>;
  cost?: CostReport;
  costExceeded?: true;
  costTelemetry?: "missing";
  consensus?: Consensus;
  smartExperts?: SmartExpertsReport;
  session?: string;
  sessions?: Record<string, string>;
  fallbackModels?: string[];
  savedFile?: string;
  saveError?: string;
  artifacts?: { id: string; dir: string };
  artifactsError?: string;
  replayOf?: string;
  followUpOf?: string;
  cancelled?: true;
  /** It was cancelled because its MCP server stopped, not by the user. */
  interrupted?: true;
  /** One member was meant to answer, as when a finding is disputed. */
  solo?: true;
  /** Fewer than two experts answered. */
  noCouncil?: true;
  [callerKey: string]: unknown;
}

/** What the result of every mode has. A program that builds one for a report may leave out the fields from `id` on. */
export interface RunResult {
  /** The plan or the verdict, as Markdown. */
  text: string;
  experts: AgentResult[];
  chair: AgentResult;
  totalTime: number;
  parallelTime: number;
  success: boolean;
  usage?: TotalUsage;
  metadata?: ResultMetadata;
  id?: string;
  createdAt?: string;
  mode?: ModeName;
  task?: string;
  /** What the reader must know: a weak council, a cut, a fallback. */
  warnings?: string[];
  /** The same, each with a code that a program can test. */
  warningDetails?: Warning[];
}

/** What `--dry-run` shows. */
export interface Preview {
  mode: ModeName;
  /** Who would be asked. */
  seats: SeatCost[];
  /** The length that the estimates assume for each answer. */
  answerTokens: number;
  tools: ToolLevel;
  /** One for each call: an expert has several where the context is split. */
  expertPrompts: { agent: string; model: string; prompt: string; estimatedTokens: number }[];
  chair?: { agent: string; model: string };
  /** With stand-ins for the answers. Empty where it depends on what they say. */
  chairPromptTemplate: string;
  /** Of the experts' prompts. */
  estimatedTokens: number;
  /** The most rounds of look-ups that an expert gets. */
  lookups: number;
  /** The experts' calls and tokens if each of them uses every round in full. */
  mostCalls: number;
  mostTokens: number;
  warnings: string[];
}

/** For what is learnt after the run has ended, such as that it could not be saved. */
export function addWarnings(result: RunResult, warnings: Warning[]): void {
  result.warnings?.push(...warnings.map(({ message }) => message));
  result.warningDetails = [...(result.warningDetails ?? []), ...warnings];
}

/** All that a member wrote, even if it failed on the way. */
export function writtenBy(member: AgentResult): string {
  return member.text || (member.success ? "" : (member.attempts?.at(-1)?.partialText ?? ""));
}

/** What a warning is about. Code decides on this, never on the words. */
export const WARNING_CODES = [
  "config",
  "input",
  "seating",
  "weak-council",
  "harness",
  "fallback",
  "cost-unknown",
  "cut",
  "unreadable-answer",
  "lookup",
  "citation",
  "resume",
  "history",
  "not-saved",
  "hook",
] as const;

export type WarningCode = (typeof WARNING_CODES)[number];

export interface Warning {
  code: WarningCode;
  message: string;
  /** It tells of the set-up or of who is billed, not of this run. A front end says it once. */
  isNotice?: true;
}

export function noticesOf(code: WarningCode, messages: readonly (string | false | undefined)[]): Warning[] {
  return warningsOf(code, messages).map((warning) => ({ ...warning, isNotice: true }));
}

export function warningsOf(code: WarningCode, messages: readonly (string | false | undefined)[]): Warning[] {
  return messages.flatMap((message) => (message ? [{ code, message }] : []));
}

/** A run's cost, never passing a partial sum off as the whole. */
export function formatRunCost({ usage, metadata }: RunResult): string {
  if (metadata?.costTelemetry !== "missing") return formatSpend(usage);
  const unknown = metadata.cost?.unknown ?? [];
  return usage?.cost && unknown.length > 0
    ? `${formatSpend(usage)} plus an unknown cost for ${unknown.join(", ")}`
    : formatCost(undefined);
}

type Failed = Pick<AgentResult, "errorCode" | "errorMessage" | "hint">;

/** The code and the provider's words. */
export function causeOf({ errorCode, errorMessage = "" }: Failed): string {
  return [errorCode, oneLine(errorMessage)].filter(Boolean).join(": ") || "No answer had come when the run was saved";
}

/** The cause as a sentence, and what to do. */
export function describeFailure(failed: Failed): string {
  return [causeOf(failed).replace(/(?<![.!?])$/, "."), failed.hint].filter(Boolean).join(" ");
}
