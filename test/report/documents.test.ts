import { expect, test } from "bun:test";
import { stripVTControlCharacters } from "node:util";
import { toMarkdown, toText } from "../../src/document/markdown.ts";
import { toTerminal } from "../../src/document/terminal.ts";
import { documentOf, renderReport } from "../../src/frontends/shared/reports.ts";
import { answer } from "../support/runs.ts";
import { ADVICE, COMPARISON, DECISION, finding, REVIEW } from "./samples.ts";

const REPORTS = ["html", "pr", "jira", "linear"];
const inTerminal = (result) => stripVTControlCharacters(toTerminal(documentOf(result), 100));
const reviewOf = (findings, more = {}) => ({ ...REVIEW, review: { ...REVIEW.review, findings, ...more } });

test("a model's Markdown is verbatim in the text, and escaped for posting", () => {
  const text = "# Plan\n\n* ask @octocat about <b>this</b>";
  expect(toText(documentOf({ ...ADVICE, text }))).toBe(text);
  expect(toText(documentOf({ ...COMPARISON, experts: [answer("arch", text)] }))).toEndWith(`\n\n${text}`);
  expect(toMarkdown(documentOf({ ...ADVICE, text }))).toBe("### Plan\n\n- ask @\u200boctocat about &lt;b>this&lt;/b>");
});

test("a finding with two reasons to be set aside is listed once", () => {
  const result = reviewOf([finding({ claim: "Only once.", blocking: false, status: "dismissed", grounded: false })]);
  for (const text of [toText(documentOf(result)), renderReport(result, "pr"), renderReport(result, "linear")]) {
    expect(text.match(/Only once/g)).toHaveLength(1);
  }
});

test("a decision's answers are fenced in its text and quoted in a terminal, where no control survives", () => {
  const result = { ...DECISION, experts: [answer("arch", "**JWT**\n\n```\na\u001b[2Jb\n```", { model: "a/b" })] };
  expect(toText(documentOf(result))).toStartWith("## Answers\n\n### arch (a/b)\n\n````\n**JWT**");
  expect(inTerminal(result)).toStartWith("Answers\n\narch (a/b)\n\n│ JWT\n");
  expect(toTerminal(documentOf(result), 100)).not.toContain("\u001b[2J");
});

test.each(REPORTS)("%s shows a dispute's ruling and its reason", (format) => {
  const dispute = { ruling: "withdrawn", finding: finding({ id: "Fa1a1a1", chairReason: "The caller escapes it" }) };
  const report = renderReport({ ...ADVICE, mode: "dispute", text: "", dispute }, format);
  expect(report).toMatch(/Withdrawn.*Fa1a1a1.*The caller escapes it/s);
});

test.each(REPORTS)("%s shows the answers of a vote that ended before its count", (format) => {
  const report = renderReport({ ...DECISION, decision: undefined, success: false }, format);
  expect(report).toMatch(/No conclusion.*never by address alone/s);
});
