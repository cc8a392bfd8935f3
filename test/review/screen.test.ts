// A review in brief. What a real terminal adds is in test/e2e/screen.test.ts.

import { expect, test } from "bun:test";
import stringWidth from "fast-string-width";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { stripControls } from "../../src/platform/text.ts";
import { supportOf } from "../../src/review/finding-facts.ts";
import { renderFindings } from "../../src/review/findings-text.ts";
import { findingLines } from "../../src/review/lines.ts";
import { findingsInBrief, reviewInBrief, verdictInBrief } from "../../src/review/screen.ts";
import { finding, REVIEW } from "../report/samples.ts";

const base = { id: "F000001", file: "a.ts", line: 3, agents: ["failures"], models: { failures: "openai/gpt-5" } };
const lesser = (more) => finding({ ...base, severity: "medium", blocking: false, ...more });
const blocking = (more) => finding({ ...base, severity: "high", blocking: true, ...more });
const inBrief = (findings, width = 80) => stripControls(findingsInBrief(findings, { width }));

test.each([
  ["words", "many words ".repeat(200)],
  ["Cyrillic", "ошибка в коде ".repeat(200)],
  ["wide letters", "缺陷".repeat(500)],
  ["lines and controls", "one\n\u001b[2Jtwo\r\n\tthree ".repeat(100)],
])("a finding keeps to its lines and to the width, however long its text of %s", (_, long) => {
  const texts = { claim: long, trigger: long, quote: `${long}\n`.repeat(9) };
  for (const width of [40, 80]) {
    const short = inBrief([lesser(texts)], width).split("\n");
    const full = inBrief([blocking({ ...texts, confirmed: false })], width).split("\n");
    expect([short.length, full.length]).toEqual([1 + 2, 1 + 1 + 4 + 3 + 3]);
    expect(short.at(-1)).toEndWith("…");
    expect(Math.max(...[...short, ...full].map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
  }
  expect(findingsInBrief([blocking(texts)], { width: 80 })).not.toContain("\u001b[2J");
});

test("in a later review, a lesser finding that was shown before takes one line, and a new one is marked", () => {
  const claim = "word ".repeat(18);
  const findings = [lesser({ status: "open", claim }), lesser({ status: "new", claim })];
  const lines = stripControls(findingsInBrief(findings, { width: 80, marksNew: true })).split("\n");
  expect(lines.slice(1).map((line) => line.slice(0, 27))).toEqual([
    "F000001 medium a.ts:3 word ",
    "F000001 medium a.ts:3 (new)",
    "  word word word word word ",
  ]);
});

test("a finding that the checker marked down says why it does not block", () => {
  const marked = lesser({ severity: "high", confirmed: true, checkSeverity: "low", claim: "Slow." });
  expect(inBrief([marked])).toBe("Not blocking (1)\nF000001 high a.ts:3 (marked down to low) Slow.");
});

test("a joined finding shows each of its places, on the screen and to an editor", () => {
  const other = { agent: "failures", severity: "high", claim: "Here too.", file: "b.ts", line: 9 };
  const joined = blocking({ claim: "Null.", opinions: [other] });
  expect(inBrief([joined])).toEndWith("\n  Also at b.ts:9: Here too.");
  expect(findingLines([joined])).toEqual(["a.ts:3:1: error: Null. [F000001]", "b.ts:9:1: error: Here too. [F000001]"]);
});

test("a late finding is only counted on the screen, and is whole in the reports", () => {
  const result = { ...REVIEW, review: { ...REVIEW.review, findings: [lesser({ late: true, claim: "Old news" })] } };
  expect(reviewInBrief(result, 80)).not.toContain("Old news");
  expect(verdictInBrief(result.review)).toContain("1 lesser finding on unchanged code");
  for (const format of ["markdown", "html"]) expect(renderReport(result, format)).toContain("Old news");
});

test("a model that sat twice is told apart by its seat", () => {
  const models = { failures: "a/m1", contracts: "a/m1", security: "b/m2" };
  expect(supportOf(lesser({ models, dissent: ["contracts", "security"] }), [])).toBe(
    "1 of 3 experts: m1 as failures; not raised by m1 as contracts, m2",
  );
});

test("evidence is shown unless it repeats the quote", () => {
  const shown = (quote) =>
    renderFindings([blocking({ quote: "  run(x);", evidence: { file: "a.ts", line: 3, quote } })]);
  expect(shown("run(x);")).not.toContain("Evidence");
  expect(shown("x = null;")).toContain("Evidence");
});

test("an editor is told of a review that is inconclusive", () => {
  const review = { ...REVIEW.review, verdict: "inconclusive", reason: "Nobody answered.", findings: [] };
  expect(renderReport({ ...REVIEW, review }, "lines")).toEndWith(
    "consilium: error: The review is inconclusive. Nobody answered.",
  );
});
