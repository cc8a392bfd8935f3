import { expect, test } from "bun:test";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { chooseFallback, retryDelay } from "../../src/council/engine/retry-policy.ts";

const { retry } = DEFAULT_CONFIG;
const failure = (code, retryAfterMs?) => ({ code, message: "", retryAfterMs });

const after = (retried, more = {}) => ({ retried, retries: 10, hasFallback: false, ...more });

test.each([
  ["TIMEOUT", undefined, 1000],
  ["EMPTY_RESPONSE", undefined, 1000],
  ["SPAWN_ERROR", undefined, 1000],
  ["EXIT_ERROR", undefined, 1000],
  ["EXIT_ERROR", 5000, 5000],
  ["EXIT_ERROR", 3_600_000, undefined],
  ["RATE_LIMITED", 1, 1],
  ["RATE_LIMITED", 60_000, 60_000],
  ["RATE_LIMITED", 60_001, undefined],
  ["RATE_LIMITED", undefined, 1000],
  ["AUTH_FAILED", undefined, undefined],
  ["PROVIDER_REFUSED", undefined, undefined],
  ["CONTEXT_OVERFLOW", undefined, undefined],
  ["MODEL_UNAVAILABLE", undefined, undefined],
])("%s with a delay of %p is retried after %p", (code, retryAfterMs, wait) => {
  expect(retryDelay(failure(code, retryAfterMs), after(0), retry)).toBe(wait);
});

test("the delay doubles, stays flat without backoff, and jitter takes off up to half", () => {
  expect([0, 1, 2].map((retried) => retryDelay(failure("TIMEOUT"), after(retried), retry))).toEqual([1000, 2000, 4000]);
  expect(retryDelay(failure("TIMEOUT"), after(2), { ...retry, exponentialBackoff: false })).toBe(1000);
  expect(
    [0, 1].map((random) => retryDelay(failure("TIMEOUT"), after(1), { ...retry, jitter: true }, () => random)),
  ).toEqual([1000, 2000]);
});

test("a fallback that nobody uses comes first, and a duplicate is better than none", () => {
  const state = { inUse: ["a/x#high"], failures: [] };
  expect(chooseFallback(["a/x", "b/y"], state)).toBe("b/y");
  expect(chooseFallback(["a/x"], state)).toBe("a/x");
});

test("a limited provider goes to the back, and one that refused is out", () => {
  const since = (code) => ({ inUse: ["b/z"], failures: [{ model: "a/x", code }] });
  expect(chooseFallback(["a/y", "b/z"], since("RATE_LIMITED"))).toBe("b/z");
  expect(chooseFallback(["a/y"], since("RATE_LIMITED"))).toBe("a/y");
  expect(chooseFallback(["a/y", "b/z"], since("TIMEOUT"))).toBe("a/y");
  expect(chooseFallback(["a/y"], since("PROVIDER_REFUSED"))).toBeUndefined();
});

test("a limit that names no delay is waited out for over a minute, unless that is no use", () => {
  const wait = (state, usedUp?) => retryDelay({ code: "RATE_LIMITED", message: "Over quota", usedUp }, state, retry);
  const waits = [0, 1, 2, 3, 4, 5, 6].map((retried) => wait(after(retried, { retries: 1 })));
  expect(waits).toEqual([1000, 2000, 4000, 8000, 16_000, 32_000, undefined]);
  expect(wait(after(0, { retries: 0 }))).toBeUndefined();
  expect(wait(after(0, { hasFallback: true }))).toBeUndefined();
  expect(wait(after(0), true)).toBeUndefined();
});

test("a seat with a fallback waits half a minute at most", () => {
  const wait = (ms) => retryDelay(failure("RATE_LIMITED", ms), after(0, { hasFallback: true }), retry);
  expect([wait(30_000), wait(30_001)]).toEqual([30_000, undefined]);
});
