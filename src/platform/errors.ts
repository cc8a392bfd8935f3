// Faults: those that are thrown for the user to mend, those that a member returns, and help in wording them.
import { distance } from "fastest-levenshtein";

/** Why a member has no answer. A member's failure is a value; it is never thrown. */
export const ERROR_CODES = [
  "TIMEOUT",
  "EMPTY_RESPONSE",
  "SPAWN_ERROR",
  "EXIT_ERROR",
  "RATE_LIMITED",
  "PARSE_ERROR",
  "CANCELLED",
  "AGENT_NOT_FOUND",
  "MODEL_UNAVAILABLE",
  "COST_LIMIT",
  "AUTH_FAILED",
  "PROVIDER_REFUSED",
  "CONTEXT_OVERFLOW",
  "DEADLINE",
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

export interface Failure {
  code: ErrorCode;
  /** The provider's or the CLI's own words, where there are any. */
  message: string;
  retryAfterMs?: number;
  /** The limit lasts until a reset or a payment. Any other RATE_LIMITED passes by itself. */
  usedUp?: boolean;
  /** With COST_LIMIT: the limit was not reached, but the model has no price to count against it. */
  unpriced?: boolean;
}

/** A fault that the user can mend. The message names the cause and the fix, and is shown without a stack. */
export class ConsiliumError extends Error {
  override readonly name: string = "ConsiliumError";
}

/** Bad input: a flag, a config, a ref, a run id. */
export class UsageError extends ConsiliumError {
  override readonly name: string = "UsageError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function systemCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** The known name that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = word.toLowerCase();
  const candidates = known.map((name) => ({ name, slips: slipsBetween(typed, name.toLowerCase()) }));
  const close = candidates.filter(({ name, slips }) => slips <= slipsAllowed(name, typed));
  close.sort((a, b) => a.slips - b.slips);
  return close[0]?.name;
}

/** A sentence to append to an error, or nothing. */
export function didYouMean(word: string, known: readonly string[]): string {
  const match = nearest(word, known);
  return match === undefined ? "" : ` Did you mean "${match}"?`;
}

// Edit distance counts two swapped letters as two edits, but to a typist they are one slip.
function slipsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  const hasSameLetters = [...a].sort().join() === [...b].sort().join();
  return edits === 2 && hasSameLetters ? 1 : edits;
}

/** One slip for every four letters, and at least one. */
function slipsAllowed(a: string, b: string): number {
  const letters = Math.max(a.length, b.length);
  return Math.max(1, Math.floor(letters / 4));
}
