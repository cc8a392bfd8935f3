// From what a provider or a CLI said to the error code that the council's policy acts on.
import type { ErrorCode, Failure } from "../platform/errors.ts";
import type { Exit } from "../platform/process.ts";

export interface ProviderError {
  /** Shown to the user. */
  message: string;
  /** The HTTP status. Without it, one named in the message counts. */
  status?: number;
  /** More evidence, which is not shown: the CLI's name for the error, the response body. */
  detail?: string;
  retryAfterMs?: number;
}

export const CANCELLED: Failure = { code: "CANCELLED", message: "Cancelled." };
export const EMPTY_RESPONSE: Failure = { code: "EMPTY_RESPONSE", message: "The model answered with no text." };

const anyOf = (...phrases: string[]): RegExp => new RegExp(phrases.join("|"), "i");

const REFUSED = anyOf(
  "can only be used (from|with)",
  "only authorized for use with",
  "content.?(filter|policy)",
  "usage polic",
  "data policy",
  "not (available|supported) in your (region|country)",
  "unsupported.country",
  "usage_not_included",
  "client is no longer supported",
);
const OVERFLOW = anyOf(
  "context.?(length|window|overflow|size)",
  "maximum (context|prompt length)",
  "(prompt|input|request) (is )?too (long|large)",
  "token count.{0,40}exceeds",
  "exceeds?.{0,40}token limit",
  "reduce the length",
  "too many (input )?tokens",
);
const LIMITED = anyOf(
  "rate.?limit",
  "too many requests",
  "quota",
  "usage.?limit",
  "resource.exhausted",
  "(hit|reached) your.{0,20} limit",
);
const NO_CREDIT = anyOf(
  "insufficient.(quota|credits?|balance|funds)",
  "credit balance",
  "payment required",
  "(out of|no more|not enough) (extra usage|credits)",
  "(spend(ing)?|credit|billing|budget).(hard.)?(cap|limit)",
);
const NOT_IN_PLAN = anyOf("upgrade (to (plus|pro|a paid)|your (plan|subscription))\\b", "not included in your plan");
const NO_LOGIN = anyOf(
  "api.?key",
  "unauthori[sz]ed",
  "authenticat",
  "not (logged|signed) in",
  "please (run /)?log ?in",
  "auth method",
  "provider.?auth",
  "token.{0,20}(expired|revoked|already (been )?used|reused)",
  "(token|session) could not be refreshed",
  "token refresh failed: 40[013]",
  "invalid_grant",
  "(sign|log) in again",
);
const NO_MODEL = anyOf(
  "model.{0,80}(not.?found|unavailable|not (available|supported)|does not exist|deprecated|decommissioned)",
  "(unknown|invalid|unsupported|no such) (model|variant)",
  "variant.{0,40}(unavailable|not found)",
  "no endpoints found",
  "no-route",
);

/** The first rule that holds decides. Words come before a status where providers use one status for several faults. */
const RULES: [ErrorCode, (words: string, status: number | undefined) => boolean][] = [
  ["PROVIDER_REFUSED", (words) => REFUSED.test(words)],
  ["RATE_LIMITED", (words, status) => status === 429 || status === 402 || NO_CREDIT.test(words)],
  ["CONTEXT_OVERFLOW", (words, status) => status === 413 || OVERFLOW.test(words)],
  ["RATE_LIMITED", (words) => LIMITED.test(words)],
  // After the limits, whose messages also offer an upgrade.
  ["PROVIDER_REFUSED", (words) => NOT_IN_PLAN.test(words)],
  ["MODEL_UNAVAILABLE", (words, status) => status === 404 || status === 410 || NO_MODEL.test(words)],
  ["AUTH_FAILED", (_, status) => status === 401],
  // A CLI calls every 403 an authentication error, so only a word about the key itself counts there.
  ["AUTH_FAILED", (words, status) => status === 403 && /api.?key|expired|revoked/i.test(words)],
  ["PROVIDER_REFUSED", (_, status) => status === 403 || status === 451],
  ["AUTH_FAILED", (words, status) => (status ?? 0) < 500 && NO_LOGIN.test(words)],
  ["EMPTY_RESPONSE", (words) => /(returned an|ended with) empty response/i.test(words)],
  ["AGENT_NOT_FOUND", (words) => /agent.{0,80}not found/i.test(words)],
];

const LONGEST_MESSAGE = 2000;

/** What no rule explains, such as a 500 or a cut stream, is EXIT_ERROR, which is worth another attempt. */
export function classify({ message, status = statusIn(message), detail = "", retryAfterMs }: ProviderError): Failure {
  const words = `${message}\n${detail}`;
  const code = RULES.find(([, holds]) => holds(words, status))?.[0] ?? "EXIT_ERROR";
  const delay = retryAfterMs ?? (code === "RATE_LIMITED" ? delayIn(words) : undefined);
  const withoutWords = status ? `The provider answered with status ${status}.` : "No reason was given.";
  const said = message.trim() || withoutWords;
  return {
    code,
    message: said.length > LONGEST_MESSAGE ? `${said.slice(0, LONGEST_MESSAGE)}… (cut)` : said,
    ...(delay === undefined ? {} : { retryAfterMs: delay }),
  };
}

/** OpenCode 1.19 quotes the whole of a config that it cannot parse, keys included. */
export function withoutQuotedConfig(text: string): string {
  const quotes = /--- (JSONC Input|Errors) ---/.test(text);
  return quotes ? "OpenCode's config cannot be parsed. `consilium doctor` names the file and the line." : text;
}

/** For a process that ended without an answer and without an error in its own format. */
export function failureOfExit(name: string, { code, signal, stderr, spawnError }: Exit): Failure {
  if (spawnError) return { code: "SPAWN_ERROR", message: spawnError };
  const lines = withoutQuotedConfig(stderr)
    .split("\n")
    .filter((line) => line.trim() && !/^\s+at /.test(line));
  const said = lines
    .slice(-8)
    .join("\n")
    .slice(-LONGEST_MESSAGE / 2);
  const ending = signal ? `${name} was ended by ${signal}` : `${name} exited with code ${code}`;
  const failure = classify({ message: said ? `${ending}: ${said}` : `${ending}.` });
  return code === 0 && failure.code === "EXIT_ERROR" ? EMPTY_RESPONSE : failure;
}

/** The wait that a response's headers ask for. */
export function retryAfterOf(headers: Record<string, string | undefined>, now: number): number | undefined {
  const { "retry-after-ms": ms, "retry-after": value } = headers;
  const isNumber = (text = ""): boolean => /^\d{1,15}(\.\d+)?$/.test(text.trim());
  if (isNumber(ms)) return Math.ceil(Number(ms));
  if (isNumber(value)) return Math.ceil(Number(value) * 1000);
  const date = value?.endsWith("GMT") ? Date.parse(value) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - now);
}

function statusIn(message: string): number | undefined {
  const match = /(?:^|\b(?:status|code|error|http)["':= ]{1,4})([45]\d\d)(?![\d.,]\d|\w)/i.exec(message);
  if (match) return Number(match[1]);
  return isTokenRateLimit(message) ? 429 : undefined;
}

/**
 * "Too many tokens" is Bedrock's rate limit and Cohere's overflow. OpenCode 1.19 calls both an overflow and drops the
 * status, so the other words decide: an overflow names the prompt or a size, and no period of time.
 */
function isTokenRateLimit(message: string): boolean {
  if (!/too many tokens|token limit exceeded/i.test(message)) return false;
  const namesTime = /per (sec|min|hour|day)|\btp[md]\b|daily|monthly|wait|again (in|later)|throttl|quota/i;
  return namesTime.test(message) || !/prompt|input|context|\d{3}/i.test(message);
}

const UNIT_MS: Record<string, number> = { ms: 1, m: 60_000, s: 1000, h: 3_600_000, d: 86_400_000 };
const DURATION = /(\d{1,9}(?:\.\d+)?) ?(ms|millis\w*|s(?:ec\w*)?|m(?:in\w*)?|h(?:ours?|rs?)?|d(?:ays?)?)(?![a-z])/g;

/** "Try again in 1m30s", "retry after 20 seconds", Google's `"retryDelay": "34s"`. */
function delayIn(words: string): number | undefined {
  const phrase =
    /(?:(?:try again|retry(?:ing)?|resets?) (?:in|after)|retrydelay\W+) ?((?:[\d.]+ ?[a-z]+[ ,]{0,2}){1,4})/;
  const parts = [...(phrase.exec(words.toLowerCase())?.[1] ?? "").matchAll(DURATION)];
  if (parts.length === 0) return undefined;
  let total = 0;
  for (const [, amount, unit = ""] of parts) {
    const symbol = /^(ms|milli)/.test(unit) ? "ms" : unit.charAt(0);
    total += Number(amount) * (UNIT_MS[symbol] ?? 0);
  }
  return Math.ceil(total);
}
