import { expect, test } from "bun:test";
import { join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import fc from "fast-check";
import { ROOT } from "../../scripts/root.ts";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { check } from "../support/property.ts";
import { outsideText } from "./outside-text.ts";
import { ADVICE, filledWith, finding, LATER_REVIEW, REVIEW, SAMPLES } from "./samples.ts";

// The OASIS schema, as Microsoft's SARIF tool ships it.
const schema = await Bun.file(
  join(ROOT, "node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json"),
).json();
const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);

function runOf(result) {
  const log = JSON.parse(renderReport(result, "sarif"));
  validate(log);
  expect(validate.errors).toBeNull();
  return log.runs[0];
}

const reviewWith = (more) => runOf({ ...REVIEW, review: { ...REVIEW.review, ...more } });

test("every mode is valid against the schema, whatever its text", () => {
  expect(validate({ version: "2.1.0", runs: [{}] })).toBe(false);
  Object.values(SAMPLES).forEach(runOf);
  check(
    fc.property(outsideText, (text) => void runOf(filledWith(LATER_REVIEW, text))),
    50,
  );
});

test("findings that stand are results, and the others are notifications", () => {
  const { results, invocations } = runOf(REVIEW);
  expect(results.map(({ level, locations }) => [level, locations[0].physicalLocation.region.startLine])).toEqual([
    ["error", 42],
    ["error", 18],
    ["warning", 57],
  ]);
  expect(invocations[0].toolExecutionNotifications.at(-1).message.text).toStartWith("Set aside: src/orders/cache.ts");
});

test("a finding keeps its identity when it moves, or is reworded or regraded", () => {
  const [a, b, other] = reviewWith({
    findings: [finding(), finding({ line: 9, claim: "Other words", severity: "low" }), finding({ fingerprint: "ff" })],
  }).results.map(({ ruleId, partialFingerprints }) => ({ ruleId, partialFingerprints }));
  expect(b).toEqual(a);
  expect(other).not.toEqual(a);
});

test("paths are URIs, and text is no link or placeholder", () => {
  const odd = finding({
    file: "my docs/é#1.ts",
    claim: "{0} [a](https://a.example)",
    removed: true,
  });
  const [result] = reviewWith({ findings: [odd] }).results;
  expect(result.locations[0].physicalLocation).toMatchObject({
    artifactLocation: { uri: "my%20docs/%C3%A9%231.ts" },
    region: { startLine: 1 },
  });
  expect(result.message.text).toStartWith("{{0}} [a] (https://a.example)");
});

test.each([false, true])("a finding in the baseline raises no alert, and is still listed (secret: %p)", (secret) => {
  const accepted = finding({ secret, accepted: true, blocking: false });
  const { results, invocations } = reviewWith({ verdict: "pass", findings: [accepted] });
  expect(results).toEqual([]);
  expect(invocations[0].toolExecutionNotifications.at(-1).message.text).toMatch(
    /^Set aside: .*Accepted in the baseline\.$/s,
  );
});

test("only a finished review says that the code is clean", () => {
  expect(reviewWith({ verdict: "pass", findings: [] })).toMatchObject({
    results: [],
    invocations: [{ executionSuccessful: true }],
  });
  const inconclusive = reviewWith({ verdict: "inconclusive", findings: [] });
  expect([inconclusive.results, inconclusive.invocations[0].executionSuccessful]).toEqual([undefined, false]);
  expect(runOf(ADVICE).results).toBeUndefined();
});

test("a replacement is a fix, and what is fixed or dismissed raises no alert", () => {
  const { results } = runOf(LATER_REVIEW);
  expect(results.map(({ properties, baselineState }) => [properties.id, properties.status, baselineState])).toEqual([
    ["Fb2b2b2", "open", "unchanged"],
    ["Fc3c3c3", "new", "new"],
  ]);
  const fixesFor = (...lines: string[]) =>
    reviewWith({ findings: [finding({ replacement: { from: 42, to: 43, lines } })] }).results[0].fixes;
  expect(fixesFor("if (a) {", "}")[0].artifactChanges).toEqual([
    {
      artifactLocation: { uri: "src/orders/search.ts", uriBaseId: "%SRCROOT%" },
      replacements: [{ deletedRegion: { startLine: 42, endLine: 43 }, insertedContent: { text: "if (a) {\n}" } }],
    },
  ]);
  expect([results[0].fixes, fixesFor("a\u202eb")]).toEqual([undefined, undefined]);
});
