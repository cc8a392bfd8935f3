// What to do after a failed attempt. Pure, so that it is tested without a process.
import type { Config } from "../config/schema.ts";
import { providerOf, withoutVariant } from "../domain/model.ts";
import type { ErrorCode, Failure } from "../platform/errors.ts";

/** A longer limit outlasts the run, so waiting is pointless. */
const LONGEST_LIMIT_WAITED = 30_000;
export const MOST_FALLBACKS = 2;

const PASSING: ErrorCode[] = ["TIMEOUT", "EMPTY_RESPONSE", "SPAWN_ERROR", "EXIT_ERROR"];
const NOT_THE_MODELS_FAULT: ErrorCode[] = ["CANCELLED", "DEADLINE", "COST_LIMIT", "AGENT_NOT_FOUND"];

/** A 429 that names no delay is asked again this often: 1, 2 and 4 seconds later, by default. */
const BLIND_RETRIES = 3;
/** Such a limit lasts for hours. */
const USED_UP = /credit|quota|spend|billing|usage limit|daily|per.day|monthly/i;

/** How long to wait before asking the same model again, or nothing if that is no use. `retried` counts from 0. */
export function retryDelay(
  { code, message, retryAfterMs = 0 }: Failure,
  { retried, retries, hasFallback }: { retried: number; retries: number; hasFallback: boolean },
  { delay, exponentialBackoff, jitter }: Config["retry"],
  random: () => number = Math.random,
): number | undefined {
  if (code === "RATE_LIMITED" && retryAfterMs === 0) {
    const isWorthWaiting = retries > 0 && retried < BLIND_RETRIES && !hasFallback && !USED_UP.test(message);
    return isWorthWaiting ? Math.min(delay * 2 ** retried, LONGEST_LIMIT_WAITED) : undefined;
  }
  if (retried >= retries || retryAfterMs > LONGEST_LIMIT_WAITED) return undefined;
  if (code === "RATE_LIMITED") return retryAfterMs;
  if (!PASSING.includes(code)) return undefined;
  const backoff = exponentialBackoff ? delay * 2 ** retried : delay;
  return Math.max(retryAfterMs, Math.round(jitter ? backoff * (0.5 + random() / 2) : backoff));
}

export function mayFallBack({ code }: Failure): boolean {
  return !NOT_THE_MODELS_FAULT.includes(code);
}

export interface CouncilState {
  /** The models that other members sit on. */
  inUse: string[];
  /** Every model that a member has given up on, and why. */
  failures: { model: string; code: ErrorCode }[];
}

/** The best of `candidates`, in their own order where nothing tells them apart. */
export function chooseFallback(candidates: string[], { inUse, failures }: CouncilState): string | undefined {
  const providerFailed = (model: string, ...codes: ErrorCode[]): boolean =>
    failures.some((failure) => codes.includes(failure.code) && providerOf(failure.model) === providerOf(model));
  const among = (models: string[], model: string): boolean =>
    models.map(withoutVariant).includes(withoutVariant(model));
  const failedModels = failures.map((failure) => failure.model);
  // A provider's models share its quota and its login. A duplicate opinion is better than none.
  const drawbacks = (model: string): number =>
    4 * Number(among(failedModels, model)) +
    2 * Number(providerFailed(model, "RATE_LIMITED", "AUTH_FAILED")) +
    Number(among(inUse, model));
  return candidates
    .filter((model) => !providerFailed(model, "PROVIDER_REFUSED"))
    .sort((a, b) => drawbacks(a) - drawbacks(b))[0];
}
