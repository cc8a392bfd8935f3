import { expect, jest, test } from "bun:test";
import fc from "fast-check";
import { progressReporter } from "../../../src/frontends/mcp/server.ts";
import { check } from "../../support/property.ts";

test("every value is above the last and within the total, whatever is reported", () => {
  check(
    fc.property(fc.array(fc.integer({ min: 0, max: 5 }), { minLength: 1, maxLength: 200 }), (steps) => {
      const values = [];
      const { report, stop } = progressReporter(({ progress }) => values.push(progress));
      for (const done of steps) report(done, 5, "");
      stop();
      expect(values).toEqual([...new Set(values)].sort((a, b) => a - b));
      expect(Math.floor(values.at(-1))).toBe(Math.max(...steps));
      expect(values.at(-1)).toBeLessThanOrEqual(5);
    }),
  );
});

test("a silent run is reported every ten seconds, until the call ends", () => {
  jest.useFakeTimers();
  const messages = [];
  const { report, stop } = progressReporter(({ message }) => messages.push(message));
  report(1, 5, "arch: answered");
  jest.advanceTimersByTime(25_000);
  stop();
  jest.advanceTimersByTime(25_000);
  jest.useRealTimers();
  expect(messages).toEqual(Array(3).fill("arch: answered"));
});
