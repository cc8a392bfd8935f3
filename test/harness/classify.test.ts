import { expect, test } from "bun:test";
import fc from "fast-check";
import { classify, failureOfExit, retryAfterOf } from "../../src/harness/classify.ts";
import { ERROR_CODES } from "../../src/platform/errors.ts";
import { check } from "../support/property.ts";

test.each([
  ["AUTH_FAILED", "Incorrect API key provided", 401],
  ["AUTH_FAILED", "Not logged in · Please run /login", undefined],
  ["AUTH_FAILED", "401: {}", undefined],
  ["AUTH_FAILED", "API key not valid", 400],
  ["PROVIDER_REFUSED", "The free tier can only be used from within OpenCode", 403],
  ["PROVIDER_REFUSED", "Failed to authenticate. API Error: 403 Forbidden", undefined],
  ["RATE_LIMITED", "exceeded retry limit, last status: 429", undefined],
  ["RATE_LIMITED", "Request too large for this model on tokens per minute", 429],
  ["RATE_LIMITED", "Your credit balance is too low", 400],
  ["CONTEXT_OVERFLOW", "This model's maximum context length is 8192 tokens", 400],
  ["CONTEXT_OVERFLOW", "prompt is too long: 429000 tokens > 200000 maximum", undefined],
  ["MODEL_UNAVAILABLE", "Model unavailable: mock/nope", undefined],
  ["MODEL_UNAVAILABLE", "Model big-pickle is not supported", 401],
  ["AUTH_FAILED", "Your access token could not be refreshed because your refresh token was already used.", undefined],
  ["AUTH_FAILED", "Your refresh token has already been used to generate a new access token", undefined],
  ["AUTH_FAILED", "Your access token could not be refreshed.", undefined],
  ["AUTH_FAILED", "Token refresh failed: 401", undefined],
  ["AUTH_FAILED", "invalid_grant", 400],
  ["EXIT_ERROR", "Token refresh failed: 503", undefined],
  ["RATE_LIMITED", "Your workspace is out of credits. Add credits to continue.", undefined],
  ["RATE_LIMITED", "You hit your spend cap set in your workspace.", undefined],
  ["RATE_LIMITED", "Your team has reached its monthly spending limit", 403],
  ["RATE_LIMITED", "You've hit your usage limit. Upgrade to Plus to continue using Codex", undefined],
  [
    "PROVIDER_REFUSED",
    "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.",
    undefined,
  ],
  ["PROVIDER_REFUSED", "This client is no longer supported for Gemini Code Assist for individuals.", undefined],
  ["RATE_LIMITED", "Too many tokens", undefined],
  ["RATE_LIMITED", "Too many tokens per day: 100000 used", undefined],
  ["CONTEXT_OVERFLOW", "too many tokens: the prompt cannot exceed 4081", undefined],
  ["CONTEXT_OVERFLOW", "Too many tokens", 400],
  ["AGENT_NOT_FOUND", 'Agent not found: "nope"', undefined],
  ["EXIT_ERROR", "The authentication service is down", 503],
  ["EXIT_ERROR", "socket hang up after 429 ms", undefined],
])("%s: %s", (code, message, status) => {
  expect(classify({ message, status })).toEqual({ code, message });
});

test.each([
  ["Please try again in 1m30.5s.", 90_500],
  ["Try again in 250ms", 250],
  ["retry after 2 hours, 5 minutes", 7_500_000],
  ['{"retryDelay": "34s"}', 34_000],
  ["Try again in 3 different ways", undefined],
])("the delay in %p", (message, delay) => {
  expect(classify({ message, status: 429 }).retryAfterMs).toBe(delay);
});

test("the delay in headers", () => {
  expect(retryAfterOf({ "retry-after": "3600" }, 0)).toBe(3_600_000);
  expect(retryAfterOf({ "retry-after": "9", "retry-after-ms": "20" }, 0)).toBe(20);
  expect(retryAfterOf({ "retry-after": "Thu, 01 Jan 1970 00:01:00 GMT" }, 1000)).toBe(59_000);
  expect(retryAfterOf({ "retry-after": "-1" }, 0)).toBeUndefined();
});

test("an exit is explained by stderr, without its stack", () => {
  const exit = { code: 1, signal: null, stderr: "Error: No API key found\n    at main (x.js:1)\n" };
  expect(failureOfExit("pi", exit)).toEqual({
    code: "AUTH_FAILED",
    message: "pi exited with code 1: Error: No API key found",
  });
  expect(failureOfExit("pi", { ...exit, code: 0, stderr: "" }).code).toBe("EMPTY_RESPONSE");
  expect(failureOfExit("pi", { code: null, signal: "SIGKILL", stderr: "" }).message).toBe("pi was ended by SIGKILL.");
});

test("any words give a known code, a message and a usable delay", () => {
  const word = fc.oneof(fc.string(), fc.constantFrom("retry after ", "429", "1e999s", "9.", "5m", "quota "));
  check(
    fc.property(fc.array(word), (words) => {
      const { code, message, retryAfterMs = 0 } = classify({ message: words.join("") });
      expect(ERROR_CODES).toContain(code);
      expect(message).not.toBe("");
      expect(Number.isSafeInteger(retryAfterMs) && retryAfterMs >= 0).toBe(true);
    }),
  );
});

test("a config that OpenCode quotes as it exits is not passed on", () => {
  const stderr =
    'Config file is not valid JSON(C):\n--- JSONC Input ---\n{"apiKey":"hidden-value"\n--- Errors ---\nCommaExpected';
  const { code, message } = failureOfExit("OpenCode", { code: 1, signal: null, stderr });
  expect([code, message.includes("config cannot be parsed"), message.includes("hidden-value")]).toEqual([
    "EXIT_ERROR",
    true,
    false,
  ]);
});
