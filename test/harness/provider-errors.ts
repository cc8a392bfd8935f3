// What providers and CLIs really say when a request fails, and what each means.

export function googleQuota(quotaId: string, lastLine = "\nPlease retry in 3.5s.") {
  const message = `You exceeded your current quota, please check your plan and billing details. For more information on this error, head to: https://ai.google.dev/gemini-api/docs/rate-limits.
* Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: 10${lastLine}`;
  const details = [{ "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations: [{ quotaId }] }];
  return { error: { code: 429, message, status: "RESOURCE_EXHAUSTED", details } };
}

export const PER_MINUTE = "GenerateRequestsPerMinutePerProjectPerModel-FreeTier";
export const PER_DAY = "GenerateRequestsPerDayPerProjectPerModel-FreeTier";

const OVERLOADED = "The model is overloaded. Please try again later.";
const OVERLOADED_BODY = { error: { code: 503, message: OVERLOADED, status: "UNAVAILABLE" } };
const TOO_LARGE =
  "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 342389. The input or output tokens must be reduced in order to run successfully. Visit https://platform.openai.com/account/rate-limits to learn more.";
const FLAGGED =
  "This content was flagged for possible cybersecurity risk. If this seems wrong, try rephrasing your request.";
const OUT_OF_QUOTA = "You exceeded your current quota, please check your plan and billing details.";

/** A meaning is an error code, or one of the two kinds of RATE_LIMITED. */
type Case = [meaning: string, message: string, status?: number, body?: object, retryAfterMs?: number];

export const PROVIDER_ERRORS: Case[] = [
  ["passing", googleQuota(PER_MINUTE).error.message, 429, undefined, 3500],
  ["passing", OUT_OF_QUOTA, 429, googleQuota(PER_MINUTE), 3500],
  ["passing", OUT_OF_QUOTA, 429, googleQuota(PER_MINUTE, "")],
  ["used up", OUT_OF_QUOTA, 429, googleQuota(PER_DAY)],
  // Google's SDK puts the body in a string of another.
  ["used up", JSON.stringify({ error: { message: JSON.stringify(googleQuota(PER_DAY), null, 2) } })],
  ["passing", "Resource has been exhausted (e.g. check quota).", 429],
  ["used up", "You have exhausted your daily quota on this model.", 429],
  ["used up", OUT_OF_QUOTA, 429, { error: { type: "insufficient_quota" } }],
  ["used up", OUT_OF_QUOTA],
  ["used up", "Payment is needed", 402],
  ["used up", "Rate limit exceeded: free-models-per-day", 429],
  ["passing", "API Error: Server is temporarily limiting requests (not your usage limit) · Rate limited", 429],
  ["passing", "API Error: Server is temporarily limiting requests (not your usage limit) · Rate limited"],
  ["used up", "You've hit your 5-hour limit · resets 7:27pm (UTC)", 429],
  ["used up", "You've hit your 5-hour limit · resets 7:27pm"],
  ["EXIT_ERROR", OVERLOADED, 503, OVERLOADED_BODY],
  ["EXIT_ERROR", OVERLOADED, undefined, OVERLOADED_BODY],
  ["EXIT_ERROR", JSON.stringify(OVERLOADED_BODY)],
  ["EXIT_ERROR", "The model is temporarily unavailable"],
  ["EXIT_ERROR", "Model gpt-5 not found", 502, { error: { code: "model_not_found" } }],
  ["EXIT_ERROR", "Overloaded", 529, { error: { type: "overloaded_error" } }],
  ["PROVIDER_REFUSED", FLAGGED],
  ["PROVIDER_REFUSED", "Refusé", 400, { error: { code: "cyber_policy" } }],
  ["PROVIDER_REFUSED", "Not in your plan", 429, { error: { type: "usage_not_included" } }],
  ["CONTEXT_OVERFLOW", TOO_LARGE, 429, { error: { type: "tokens", code: "rate_limit_exceeded" } }],
  ["CONTEXT_OVERFLOW", TOO_LARGE],
  ["CONTEXT_OVERFLOW", "Limit 6000, Requested 9000", 413, { error: { code: "rate_limit_exceeded" } }],
  ["CONTEXT_OVERFLOW", "输入过长", 400, { error: { code: "context_length_exceeded" } }],
  ["MODEL_UNAVAILABLE", "No access to quota-planner", 400, { error: { code: "model_not_found" } }],
  ["AUTH_FAILED", "Incorrect API key provided", 401],
  ["AUTH_FAILED", "Not logged in · Please run /login"],
  ["AUTH_FAILED", "401: {}"],
  ["AUTH_FAILED", "API key not valid", 400],
  ["PROVIDER_REFUSED", "The free tier can only be used from within OpenCode", 403],
  ["PROVIDER_REFUSED", "Failed to authenticate. API Error: 403 Forbidden"],
  ["passing", "exceeded retry limit, last status: 429"],
  ["used up", "Your credit balance is too low", 400],
  ["CONTEXT_OVERFLOW", "This model's maximum context length is 8192 tokens", 400],
  ["CONTEXT_OVERFLOW", "prompt is too long: 429000 tokens > 200000 maximum"],
  ["MODEL_UNAVAILABLE", "Model unavailable: mock/nope"],
  ["MODEL_UNAVAILABLE", "Model big-pickle is not supported", 401],
  ["AUTH_FAILED", "Your access token could not be refreshed because your refresh token was already used."],
  ["AUTH_FAILED", "Your refresh token has already been used to generate a new access token"],
  ["AUTH_FAILED", "Your access token could not be refreshed."],
  ["AUTH_FAILED", "Token refresh failed: 401"],
  ["AUTH_FAILED", "invalid_grant", 400],
  ["EXIT_ERROR", "Token refresh failed: 503"],
  ["used up", "Your workspace is out of credits. Add credits to continue."],
  ["used up", "You hit your spend cap set in your workspace."],
  ["used up", "Your team has reached its monthly spending limit", 403],
  ["used up", "You've hit your usage limit. Upgrade to Plus to continue using Codex"],
  ["PROVIDER_REFUSED", "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus."],
  ["PROVIDER_REFUSED", "This client is no longer supported for Gemini Code Assist for individuals."],
  ["passing", "Too many tokens"],
  ["used up", "Too many tokens per day: 100000 used"],
  ["CONTEXT_OVERFLOW", "too many tokens: the prompt cannot exceed 4081"],
  ["CONTEXT_OVERFLOW", "Too many tokens", 400],
  ["AGENT_NOT_FOUND", 'Agent not found: "nope"'],
  ["EXIT_ERROR", "The authentication service is down", 503],
  ["EXIT_ERROR", "socket hang up after 429 ms"],
];
