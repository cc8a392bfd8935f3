import { OPENCODE, parseModel, providerOf } from "../domain/model.ts";
import type { ErrorCode, Failure } from "../platform/errors.ts";
import { formatDuration } from "../report/quantities.ts";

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
    parseModel(model).harness === OPENCODE
      ? "Check the name with `opencode models`. If it was withdrawn, `consilium init --free --force` replaces it."
      : "Check the model's name, and that your plan includes it.",
  COST_LIMIT: () => "Raise --max-cost.",
  AUTH_FAILED: (model) =>
    parseModel(model).harness === OPENCODE
      ? `Log in to ${providerOf(model)} with \`opencode auth login\`, or check its key.`
      : `Start \`${parseModel(model).harness}\` and log in, or check its key.`,
  PROVIDER_REFUSED: (model) =>
    parseModel(model).harness === OPENCODE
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
