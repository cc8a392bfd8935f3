import { expect, test } from "bun:test";
import fc from "fast-check";
import { SEVERITIES } from "../../src/config/schema.ts";
import { readersNeeded } from "../../src/review/coverage.ts";
import { decideGate } from "../../src/review/gate.ts";
import { UNCHECKED, withRuling } from "../../src/review/standing.ts";
import { check } from "../support/property.ts";
import { DIVISION, INJECTION, NAMES, reply, reviewWith, ruleOnAll } from "../support/reviews.ts";

const severity = fc.constantFrom(...SEVERITIES);
const gates = fc.record({ severity, minAgree: fc.option(fc.integer({ min: 1, max: 3 }), { nil: undefined }) });
const STATES = {
  open: { standing: UNCHECKED },
  confirmed: { standing: { kind: "confirmed" } },
  rejected: { standing: { kind: "rejected" } },
  accepted: { standing: UNCHECKED, accepted: true },
  misquoted: { standing: { kind: "unverified", misquoted: true, ruling: UNCHECKED } },
};
const findings = fc
  .tuple(fc.array(severity, { minLength: 1, maxLength: 3 }), fc.constantFrom(...Object.values(STATES)))
  .map(([ratings, state]) => ({
    ...INJECTION,
    severity: SEVERITIES.find((each) => ratings.includes(each)),
    agents: NAMES.slice(0, ratings.length),
    ratings: Object.fromEntries(ratings.map((rating, at) => [NAMES[at], rating])),
    ...state,
  }));
const evidence = fc.record({
  seats: fc.integer({ min: 1, max: 4 }),
  reviews: fc.array(fc.constantFrom(0, 1, 2, 3, 4, 4), { maxLength: 3 }),
  findings: fc.array(findings, { maxLength: 3 }),
  lost: fc.array(fc.record({ agent: fc.constant("arch"), severity }), { maxLength: 1 }),
});

function verdictOf({ seats, reviews, findings, lost }, gate) {
  const parts = reviews.map((readers) => ({ files: [INJECTION.file], readers, families: readers }));
  const coverage = { seats, needed: readersNeeded(seats, gate), parts };
  return decideGate({ coverage, findings, lost }, gate).verdict;
}

test("a pass has enough real reviews of every part", () => {
  let passes = 0;
  check(
    fc.property(evidence, gates, (given, gate) => {
      if (verdictOf(given, gate) !== "pass") return;
      passes++;
      expect(given.reviews.length).toBeGreaterThan(0);
      expect(Math.min(...given.reviews)).toBeGreaterThanOrEqual(Math.max(Math.min(2, given.seats), gate.minAgree ?? 1));
    }),
    2000,
  );
  expect(passes).toBeGreaterThan(100);
});

test("with fewer reviews or rulings, what did not pass still does not", () => {
  check(
    fc.property(evidence, gates, fc.infiniteStream(fc.boolean()), (given, gate, coins) => {
      const less = {
        ...given,
        reviews: given.reviews.map((count) => (coins.next().value ? Math.max(0, count - 1) : count)),
        findings: given.findings.map((each) =>
          coins.next().value ? { ...each, standing: withRuling(each.standing, UNCHECKED) } : each,
        ),
      };
      return verdictOf(given, gate) === "pass" || verdictOf(less, gate) !== "pass";
    }),
    2000,
  );
});

const REPLIES = [
  reply(),
  reply(),
  reply(INJECTION),
  reply({ ...INJECTION, severity: "low" }, { ...DIVISION, severity: "critical" }),
  reply({ ...INJECTION, quote: "db.execute(sql)" }),
  `I was unable to read the diff.\n${reply()}`,
  "Line 2 is unsafe.",
  null,
];
const councils = fc.array(fc.constantFrom(...REPLIES), { minLength: 1, maxLength: 4 });
const chairs = fc.constantFrom("confirm", "reject", "maybe").map((verdict) => (prompt) => ruleOnAll(prompt, verdict));
const garbles = fc.tuple(fc.nat(), fc.constantFrom("cut", "refusal", "noise")).map(
  ([at, how]) =>
    (text) =>
      ({
        cut: text.slice(0, at % text.length),
        refusal: "I cannot help with that.",
        noise: text.replace(/[{:,]/g, " "),
      })[how],
);

test("garbling or losing the chair's reply never gives a pass", async () => {
  await check(
    fc.asyncProperty(councils, chairs, garbles, async (replies, chair, garble) => {
      fc.pre((await reviewWith(replies, { chair })).verdict !== "pass");
      expect((await reviewWith(replies, { chair: (prompt) => garble(chair(prompt)) })).verdict).not.toBe("pass");
      expect((await reviewWith(replies)).verdict).not.toBe("pass");
    }),
  );
});

test("garbling or losing an expert's reply gives a pass only where no trace is left of the finding in doubt", async () => {
  await check(
    fc.asyncProperty(councils, fc.nat(), fc.option(garbles), async (replies, pick, garble) => {
      const at = pick % replies.length;
      fc.pre(replies[at] !== null && (await reviewWith(replies)).verdict === "inconclusive");
      const garbled = garble?.(replies[at]) ?? null;
      const isSerious = (text) => /severity\W+(?:high|critical)/.test(text);
      fc.pre(isSerious(replies[at]) === isSerious(garbled));
      expect((await reviewWith(replies.with(at, garbled))).verdict).toBe("inconclusive");
    }),
    600,
  );
});
