// Turns a provider's or a CLI's error into the failure that the council's policy acts on. The HTTP status says which
// causes are possible, the error's fields choose among them, and its words count only where no field does.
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
  /** The CLI says in a field of its own that the limit is used up. */
  usedUp?: boolean;
}

export const CANCELLED: Failure = { code: "CANCELLED", message: "Cancelled." };
export const EMPTY_RESPONSE: Failure = { code: "EMPTY_RESPONSE", message: "The model answered with no text." };

const anyOf = (...phrases: string[]): RegExp => new RegExp(phrases.join("|"), "i");

const REFUSED = anyOf(
  "can only be used (from|with)",
  "only authorized for use with",
  "content.?(filter|policy)",
  "usage polic",
  "flagged (for|as)",
  "data policy",
  "not (available|supported) in your (region|country)",
  "unsupported.country",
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

const OVERLOADED = anyOf("overloaded", "(temporarily|currently) unavailable", "high demand");

/** A cause that an error's words can show. */
type Sign = [code: ErrorCode, words: RegExp];

const SIGNS = {
  refused: ["PROVIDER_REFUSED", REFUSED],
  noCredit: ["RATE_LIMITED", NO_CREDIT],
  overflow: ["CONTEXT_OVERFLOW", OVERFLOW],
  // OpenAI sends this with a 429 where one request is larger than a whole minute's allowance, so no wait helps.
  tooLarge: ["CONTEXT_OVERFLOW", /request too large/i],
  limited: ["RATE_LIMITED", LIMITED],
  notInPlan: ["PROVIDER_REFUSED", NOT_IN_PLAN],
  overloaded: ["EXIT_ERROR", OVERLOADED],
  noModel: ["MODEL_UNAVAILABLE", NO_MODEL],
  noLogin: ["AUTH_FAILED", NO_LOGIN],
  // A CLI calls every 403 an authentication error, so only a word about the key itself counts there.
  badKey: ["AUTH_FAILED", /api.?key|expired|revoked/i],
  empty: ["EMPTY_RESPONSE", /(returned an|ended with) empty response/i],
  noAgent: ["AGENT_NOT_FOUND", /agent.{0,80}not found/i],
} satisfies Record<string, Sign>;

interface StatusRule {
  usually: ErrorCode;
  /** The other causes for which providers send this status. The first whose words are there wins. */
  unless: (keyof typeof SIGNS)[];
}

const STATUS_RULES: Record<number, StatusRule> = {
  401: { usually: "AUTH_FAILED", unless: ["refused", "noCredit", "noModel"] },
  402: { usually: "RATE_LIMITED", unless: [] },
  403: { usually: "PROVIDER_REFUSED", unless: ["refused", "noCredit", "limited", "noModel", "badKey"] },
  404: { usually: "MODEL_UNAVAILABLE", unless: ["refused"] },
  410: { usually: "MODEL_UNAVAILABLE", unless: ["refused"] },
  413: { usually: "CONTEXT_OVERFLOW", unless: [] },
  429: { usually: "RATE_LIMITED", unless: ["refused", "tooLarge"] },
  451: { usually: "PROVIDER_REFUSED", unless: [] },
};
/** Gateways and local servers send a 500 for these too. */
const SERVER_ERROR: StatusRule = { usually: "EXIT_ERROR", unless: ["refused", "noCredit", "overflow"] };
/** A 400, or no status at all. The limits come before `notInPlan`, since their messages also offer an upgrade. */
const ANY_CAUSE: StatusRule = {
  usually: "EXIT_ERROR",
  unless: [
    "refused",
    "noCredit",
    "overflow",
    "limited",
    "notInPlan",
    "overloaded",
    "noModel",
    "noLogin",
    "empty",
    "noAgent",
  ],
};

/** The names of limits that last until a reset or a payment. The last is Gemini CLI's. */
const USED_UP_NAMES = [
  "insufficient_quota",
  "usage_limit_reached",
  "quota_exceeded",
  "billing_error",
  "TerminalQuotaError",
];

/** What providers put in an error's `code`, `type`, `status` or `reason`. */
const CAUSE_NAMES: [ErrorCode, string[]][] = [
  ["PROVIDER_REFUSED", ["cyber_policy", "content_filter", "content_policy_violation", "usage_not_included"]],
  ["CONTEXT_OVERFLOW", ["context_length_exceeded", "request_too_large", "exceed_context_size_error"]],
  ["RATE_LIMITED", USED_UP_NAMES],
  ["MODEL_UNAVAILABLE", ["model_not_found", "model_not_supported", "model_decommissioned"]],
  ["AUTH_FAILED", ["invalid_api_key", "API_KEY_INVALID"]],
  ["EXIT_ERROR", ["overloaded_error", "server_is_overloaded", "UNAVAILABLE"]],
];

/** A body may be JSON, JSON inside a string, or an object as a log prints it. */
const FIELD = /\b(?:code|type|status|reason|quotaId)[\\"']*: ?[\\"']+([\w-]+)/g;

/** The values of the error's naming fields, and the CLI's own name for it, which has a line of `detail` to itself. */
function namesIn(message: string, detail: string): string[] {
  const values = [...`${message}\n${detail}`.matchAll(FIELD)].map(([, value = ""]) => value);
  return [...values, ...(detail.match(/^\w+$/gm) ?? [])];
}

function causeOf(status: number | undefined, names: string[], words: string): ErrorCode {
  const rule = STATUS_RULES[status ?? 0] ?? ((status ?? 0) >= 500 ? SERVER_ERROR : ANY_CAUSE);
  const signs = rule.unless.map((name) => SIGNS[name]);
  const possible = [rule.usually, ...signs.map(([code]) => code)];
  const named = CAUSE_NAMES.find(
    ([code, known]) => possible.includes(code) && known.some((name) => names.includes(name)),
  );
  const worded = signs.find(([, pattern]) => pattern.test(words));
  return named?.[0] ?? worded?.[0] ?? rule.usually;
}

const TRANSIENT = anyOf("per.(sec|min)", "\\b[tr]pm\\b", "temporar", "concurren");
const LASTING = anyOf(
  "exceeded your.{0,20} quota",
  "quota.{0,20}(exceeded|exhausted|used up)",
  "usage.?limit",
  "(hit|reached) your(?!.{0,20}rate).{0,20} limit",
  "daily|per.day|weekly|monthly",
);
/** A limit that ends within this time is one on a rate, whatever the provider calls it. */
export const RATE_WINDOW_MS = 60_000;

/** Whether a limit lasts until a reset or a payment, and when it ends. */
function limitOf(error: ProviderError, names: string[], words: string): Pick<Failure, "usedUp" | "retryAfterMs"> {
  const retryAfterMs = error.retryAfterMs ?? delayIn(words);
  const endsSoon = retryAfterMs !== undefined && retryAfterMs <= RATE_WINDOW_MS;
  // Google's `quotaId` names the period. It suggests a wait of seconds even for a day's quota.
  const isNamedUsedUp = names.some((name) => USED_UP_NAMES.includes(name) || name.includes("PerDay"));
  if (error.usedUp || error.status === 402 || isNamedUsedUp) {
    return { usedUp: true, retryAfterMs: endsSoon && !error.usedUp ? undefined : retryAfterMs };
  }
  if (endsSoon || names.some((name) => name.includes("PerMinute"))) return { retryAfterMs };
  const lasts = NO_CREDIT.test(words) || (LASTING.test(words) && !TRANSIENT.test(words));
  return { usedUp: lasts || undefined, retryAfterMs };
}

const LONGEST_MESSAGE = 2000;

/** What nothing explains, such as a 500 or a cut stream, is EXIT_ERROR, which is worth another attempt. */
export function classify(error: ProviderError): Failure {
  const { message, detail = "" } = error;
  const status = error.status ?? statusIn(message) ?? statusIn(detail) ?? (isTokenRateLimit(message) ? 429 : undefined);
  const names = namesIn(message, detail);
  const words = `${message}\n${detail}`;
  const code = causeOf(status, names, words);

  const withoutWords = status ? `The provider answered with status ${status}.` : "No reason was given.";
  const said = message.trim() || withoutWords;
  const failure: Failure = {
    code,
    message: said.length > LONGEST_MESSAGE ? `${said.slice(0, LONGEST_MESSAGE)}… (cut)` : said,
  };
  const limit = code === "RATE_LIMITED" ? limitOf({ ...error, status }, names, words) : undefined;
  const { retryAfterMs } = limit ?? error;
  if (limit?.usedUp) failure.usedUp = true;
  if (retryAfterMs !== undefined) failure.retryAfterMs = retryAfterMs;
  return failure;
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

function statusIn(text: string): number | undefined {
  const match = /(?:^|\b(?:status|code|error|http)[\\"':= ]{1,6})([45]\d\d)(?![\d.,]\d|\w)/i.exec(text);
  return match ? Number(match[1]) : undefined;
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
