import { expect, test } from "bun:test";
import fc from "fast-check";
import { classify, failureOfExit, retryAfterOf } from "../../src/harness/classify.ts";
import { ERROR_CODES } from "../../src/platform/errors.ts";
import { check } from "../support/property.ts";
import { PROVIDER_ERRORS } from "./provider-errors.ts";

test.each(PROVIDER_ERRORS.map((row) => [row[0], row[1].slice(0, 60), row]))("%s: %p", (_, __, row) => {
  const [meaning, message, status, body, retryAfterMs] = row;
  const limits = { passing: { code: "RATE_LIMITED" }, "used up": { code: "RATE_LIMITED", usedUp: true } };
  const expected = { ...(limits[meaning] ?? { code: meaning }), message, retryAfterMs };
  expect(classify({ message, status, detail: JSON.stringify(body) })).toEqual(expected);
});

test("no words make a server's error an unknown model or a failed login", () =>
  check(
    fc.property(
      fc.constantFrom(...PROVIDER_ERRORS),
      fc.integer({ min: 500, max: 599 }),
      ([, message, , body], status) => {
        const { code } = classify({ message, status, detail: JSON.stringify(body) });
        expect(["MODEL_UNAVAILABLE", "AUTH_FAILED"]).not.toContain(code);
      },
    ),
  ));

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
