// How each model has fared on this machine. It holds times and error codes, never a word of a task or an answer.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { providerOf, withoutVariant } from "../config/model-names.ts";
import { ConsiliumError, type ErrorCode, messageOf, systemCode } from "../platform/errors.ts";
import { withFileLock } from "../platform/file-lock.ts";
import { writeAtomically } from "../platform/files.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { median } from "../platform/median.ts";

export interface TrackRecord {
  answers: number;
  failures: number;
  /** The median time of its answers. */
  latencyMs?: number;
  /** Milliseconds since the epoch. */
  rateLimitedUntil?: number;
  /** Why it is picked only when nothing else is left. */
  sidelined?: string;
}

/** One call of a model. Times are in milliseconds. */
interface Attempt {
  model: string;
  startedAt: number;
  duration: number;
  errorCode?: ErrorCode;
  errorMessage?: string;
  retryAfterMs?: number;
}

interface Member {
  attempts?: Attempt[];
}

export const ITS_PROVIDER_REFUSED = "its provider refused";

const HOUR_MS = 3_600_000;
const KEPT = { attempts: 20, ms: 30 * 24 * HOUR_MS };
const SIDELINED = { failures: 3, ms: 24 * HOUR_MS };

/** These say nothing about the model. */
const UNRELATED_ERRORS: (ErrorCode | undefined)[] = [
  "CANCELLED",
  "DEADLINE",
  "COST_LIMIT",
  "SPAWN_ERROR",
  "PARSE_ERROR",
  "AGENT_NOT_FOUND",
  "CONTEXT_OVERFLOW",
];

const OutcomeSchema = v.object({
  at: v.number(),
  ms: v.number(),
  error: v.optional(v.string()),
  limitedUntil: v.optional(v.number()),
  refusedTier: v.optional(v.boolean()),
});
const FileSchema = v.object({ version: v.literal(1), models: v.record(v.string(), v.array(OutcomeSchema)) });

type Outcome = v.InferOutput<typeof OutcomeSchema>;
/** Oldest first. */
type Outcomes = Map<string, Outcome[]>;

/** Whether the provider's other free models would be refused too. Content and region rules go model by model. */
export function refusesTier({ errorCode, errorMessage = "" }: Pick<Attempt, "errorCode" | "errorMessage">): boolean {
  return errorCode === "PROVIDER_REFUSED" && !/content|(data|usage) polic|region|country/i.test(errorMessage);
}

/** Recording a run twice, as after a resume, counts nothing twice. Never throws; returns a warning if it failed. */
export function recordRun({ experts, chair }: { experts: Member[]; chair: Member }, env: Env): string | undefined {
  const attempts = [...experts, chair].flatMap((member) => member.attempts ?? []);
  return recordAttempts(attempts, env);
}

export function recordAttempts(attempts: Attempt[], env: Env, now = Date.now()): string | undefined {
  const relevant = attempts.filter(({ errorCode }) => !UNRELATED_ERRORS.includes(errorCode));
  if (relevant.length === 0) return undefined;
  try {
    withFileLock(trackRecordPath(env), () => {
      const outcomes = readOutcomes(env);
      for (const attempt of relevant) {
        const model = withoutVariant(attempt.model);
        const outcome = toOutcome(attempt);
        const others = (outcomes.get(model) ?? []).filter(({ at, ms }) => at !== outcome.at || ms !== outcome.ms);
        outcomes.set(model, [...others, outcome].sort((a, b) => a.at - b.at).slice(-KEPT.attempts));
      }
      const recent = [...outcomes].filter(([, each]) => each.some(({ at }) => now - at < KEPT.ms));
      const text = JSON.stringify({ version: 1, models: Object.fromEntries(recent) });
      writeAtomically(trackRecordPath(env), text, { private: true });
    });
    return undefined;
  } catch (error) {
    return `The models' track record was not updated: ${messageOf(error)}`;
  }
}

/** Reads the file once. A damaged one counts as empty. */
export function readTrackRecords(
  env: Env,
  now: number,
): { trackRecordOf(id: string): TrackRecord | undefined; warning?: string } {
  try {
    const outcomes = readOutcomes(env);
    const refusing = refusingProviders(outcomes, now);
    return { trackRecordOf: (id) => summarise(outcomes.get(id) ?? [], refusing.has(providerOf(id)), now) };
  } catch (error) {
    return { trackRecordOf: () => undefined, warning: messageOf(error) };
  }
}

function toOutcome(attempt: Attempt): Outcome {
  const { startedAt, duration, errorCode, retryAfterMs } = attempt;
  const isLimited = errorCode === "RATE_LIMITED" && retryAfterMs !== undefined;
  return {
    at: startedAt,
    ms: duration,
    error: errorCode,
    limitedUntil: isLimited ? startedAt + duration + retryAfterMs : undefined,
    refusedTier: refusesTier(attempt) || undefined,
  };
}

/** Those that refused their tier lately, and have not answered since. */
function refusingProviders(outcomes: Outcomes, now: number): Set<string> {
  const inOrder = [...outcomes]
    .flatMap(([model, each]) => each.map((outcome) => ({ ...outcome, provider: providerOf(model) })))
    .filter(({ at }) => now - at < SIDELINED.ms)
    .sort((a, b) => a.at + a.ms - (b.at + b.ms));
  const refusing = new Set<string>();
  for (const { provider, refusedTier, error } of inOrder) {
    if (refusedTier) refusing.add(provider);
    else if (!error) refusing.delete(provider);
  }
  return refusing;
}

function summarise(outcomes: Outcome[], isRefused: boolean, now: number): TrackRecord | undefined {
  if (outcomes.length === 0 && !isRefused) return undefined;
  const times = outcomes.filter(({ error }) => !error).map(({ ms }) => ms);
  const record: TrackRecord = { answers: times.length, failures: outcomes.length - times.length };
  if (times.length > 0) record.latencyMs = median(times);
  const limitedUntil = outcomes.at(-1)?.limitedUntil ?? 0;
  if (limitedUntil > now) record.rateLimitedUntil = limitedUntil;

  const lateFailures = outcomes.slice(-SIDELINED.failures).filter(({ error, at }) => error && now - at < SIDELINED.ms);
  if (isRefused) record.sidelined = ITS_PROVIDER_REFUSED;
  else if (limitedUntil > now) record.sidelined = "rate-limited";
  else if (lateFailures.length === SIDELINED.failures) record.sidelined = "keeps failing";
  return record;
}

const trackRecordPath = (env: Env): string => join(userFolder("state", env), "track-record.json");

function readOutcomes(env: Env): Outcomes {
  let stored: unknown;
  try {
    stored = JSON.parse(readFileSync(trackRecordPath(env), "utf8"));
  } catch (error) {
    if (!(error instanceof SyntaxError) && systemCode(error) !== "ENOENT") throw error;
  }
  if (v.is(v.object({ version: v.pipe(v.number(), v.gtValue(1)) }), stored)) {
    throw new ConsiliumError(`${trackRecordPath(env)} is from a newer Consilium. Upgrade, or delete it.`);
  }
  const file = v.safeParse(FileSchema, stored);
  return new Map(file.success ? Object.entries(file.output.models) : []);
}
