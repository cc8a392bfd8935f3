// What to do after a failed attempt. Pure, so that it is tested without a process.

import { isOnOpencode, parseModel, providerOf, withoutVariant } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { RATE_WINDOW_MS } from "../../harness/classify.ts";
import type { ErrorCode, Failure } from "../../platform/errors.ts";
import { formatDuration } from "../../platform/text.ts";

/** A longer wait is not worth it where another model could answer at once. */
const LONGEST_WAIT_BESIDE_FALLBACK = 30_000;
export const MOST_FALLBACKS = 2;

const TRANSIENT: ErrorCode[] = ["TIMEOUT", "EMPTY_RESPONSE", "SPAWN_ERROR", "EXIT_ERROR"];
const NOT_THE_MODELS_FAULT: ErrorCode[] = ["CANCELLED", "DEADLINE", "COST_LIMIT", "AGENT_NOT_FOUND"];

/**
 * How often a rate limit that names no delay is asked again. By default the waits double from 1 to 32 seconds, and so
 * outlast a limit by the minute. Copilot 1.0 does not pass on a Retry-After, so all of its limits are of this kind.
 */
const BLIND_RETRIES = 6;

/** How long to wait before asking the same model again, or nothing if that is no use. `retried` counts from 0. */
export function retryDelay(
  { code, usedUp, retryAfterMs = 0 }: Failure,
  { retried, retries, hasFallback }: { retried: number; retries: number; hasFallback: boolean },
  { delay, exponentialBackoff, jitter }: Config["retry"],
  random: () => number = Math.random,
): number | undefined {
  const longestWait = hasFallback ? LONGEST_WAIT_BESIDE_FALLBACK : RATE_WINDOW_MS;
  if (code === "RATE_LIMITED" && retryAfterMs === 0) {
    const isWorthWaiting = retries > 0 && retried < BLIND_RETRIES && !hasFallback && !usedUp;
    return isWorthWaiting ? Math.min(delay * 2 ** retried, longestWait) : undefined;
  }
  if (retried >= retries || retryAfterMs > longestWait) return undefined;
  if (code === "RATE_LIMITED") return retryAfterMs;
  if (!TRANSIENT.includes(code)) return undefined;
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

type Hint = (model: string, failure: Failure) => string;

/** The model did nothing wrong, so asking it again is the cure. */
const CUT_SHORT: ErrorCode[] = ["CANCELLED", "DEADLINE", "COST_LIMIT"];

const HINTS: Record<ErrorCode, Hint> = {
  TIMEOUT: () => "Raise --expert-timeout or --chair-timeout, or add --fallback-models.",
  EMPTY_RESPONSE: () => "Try again, or add --fallback-models.",
  SPAWN_ERROR: () => "Run `consilium doctor` to check the installation.",
  EXIT_ERROR: () => "Try again, or add --fallback-models on another provider.",
  RATE_LIMITED: (_, { retryAfterMs }) =>
    `Try again ${retryAfterMs ? `in ${formatDuration(retryAfterMs)}` : "later"}, or add --fallback-models on another provider.`,
  PARSE_ERROR: () => "Check the names of the agent and the model.",
  CANCELLED: () => "",
  AGENT_NOT_FOUND: () => "Check the agent's name with `consilium --list-agents`.",
  MODEL_UNAVAILABLE: (model) =>
    isOnOpencode(model)
      ? "Check the name with `opencode models`. If it was withdrawn, `consilium init --free --force` replaces it."
      : "Check the model's name, and that your plan includes it.",
  COST_LIMIT: (_, { unpriced }) => (unpriced ? "Give its price under `prices` in the config." : "Raise --max-cost."),
  AUTH_FAILED: (model) =>
    isOnOpencode(model)
      ? `Log in to ${providerOf(model)} with \`opencode auth login\`, or check its key.`
      : `Start \`${parseModel(model).harness}\` and log in, or check its key.`,
  PROVIDER_REFUSED: (model) =>
    isOnOpencode(model)
      ? `Connect a provider other than ${providerOf(model)} with \`opencode auth login\`, then run \`consilium init --free --force\`.`
      : "Choose another model, or add --fallback-models.",
  CONTEXT_OVERFLOW: () =>
    "Send less, choose a model with a larger window, or set `contextWindow` so that context is split.",
  DEADLINE: () => "Allow more time with --deadline or --quorum.",
};

/** What the user can do about a failure of `model`. `storedAs` is the id of the run, if it can be resumed. */
export function hintFor(model: string, failure: Failure, storedAs?: string): string {
  const hint = HINTS[failure.code](model, failure);
  if (storedAs === undefined || !CUT_SHORT.includes(failure.code)) return hint;
  return `${hint} \`consilium --resume ${storedAs}\` asks only those who have not answered.`.trimStart();
}
