import { expect, test } from "bun:test";
import fc from "fast-check";
import { gistOf } from "../../src/platform/text.ts";
import { check } from "../support/property.ts";

test.each([
  ["**JWT**\n- no server\n- short expiry", "JWT; no server; short expiry"],
  ["### Lock-in\nLeaving takes\na year.", "Lock-in. Leaving takes a year."],
  ["`a*b` and __init__", "`a*b` and __init__"],
  [
    `${"The store can fail at any time of the day. ".repeat(9)}`,
    `${"The store can fail at any time of the day. ".repeat(5)}…`,
  ],
])("the gist of %p", (markdown, gist) => {
  expect(gistOf(markdown)).toBe(gist);
});

test("any text gives one short line, with no character cut in half", () => {
  check(
    fc.property(fc.string({ unit: fc.constantFrom(..."a .\n-*😀字。"), maxLength: 600, size: "max" }), (text) => {
      expect(gistOf(text)).toMatch(/^[^\n\p{Cs}]{0,242}$/u);
    }),
  );
});
