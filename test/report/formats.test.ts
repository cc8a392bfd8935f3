import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { REPORT_FORMATS } from "../../src/config/schema.ts";
import { prose } from "../../src/document/html.ts";
import { parseMarkdown } from "../../src/document/parse.ts";
import { renderTerminal } from "../../src/document/terminal.ts";
import { formatOfFile, renderHtmlReport, renderReport } from "../../src/frontends/shared/reports.ts";
import { check } from "../support/property.ts";
import { outsideText } from "./outside-text.ts";
import {
  ADVICE,
  COMPARISON,
  DECISION,
  FAILED_CHAIR,
  filledWith,
  LATER_REVIEW,
  OLD_RESULT,
  REVIEW,
  SAMPLES,
  SPLIT_VOTE,
} from "./samples.ts";

const ANSWERS = ["kept in Redis", "never by address alone", "reads as an outage"];
const ALWAYS = [
  "ba did not answer",
  "No answer within 15 s",
  "sec fell back from spare/kimi",
  "plus an unknown cost for ux",
];

// A Code Quality report has a place for findings only.
describe.each(REPORT_FORMATS.filter((format) => format !== "codequality" && format !== "lines"))("%s", (format) => {
  test.each([
    ["a plan", ADVICE, [...ALWAYS, "Add the bucket as one Lua script", "single point of failure", "About three days"]],
    [
      "a review",
      REVIEW,
      [
        ...ALWAYS,
        "Blocked",
        "pay out twice",
        "not raised by ux",
        "sec (as medium)",
        "not in this revision",
        "a lock file",
      ],
    ],
    ["a decision", DECISION, [...ALWAYS, "recommends Sessions", "ux wants the mobile app", "cannot be revoked"]],
    [
      "a split vote",
      SPLIT_VOTE,
      ["No consensus", "Whether revocation matters", "no clear vote: sec", "share a model family"],
    ],
    ["a comparison", COMPARISON, [...ALWAYS, ...ANSWERS]],
    ["a failed chair", FAILED_CHAIR, [...ALWAYS, ...ANSWERS, "The key has expired"]],
    ["a result of 1.4.1", OLD_RESULT, ["кэшировать ответы", "sec did not answer", "cost unknown"]],
  ])("shows all that matters of %s", (_name, result, expected) => {
    const before = structuredClone(result);
    const report = renderReport(result, format);
    for (const words of expected) expect(report).toContain(words);
    expect(report).not.toMatch(/undefined|NaN|\[object/);
    expect(renderReport(result, format)).toBe(report);
    expect(result).toEqual(before);
  });

  test("renders a run in which nothing happened", () => {
    const chair = { agent: "consilium", text: "", success: false };
    expect(renderReport({ ...OLD_RESULT, text: "", success: false, experts: [], chair }, format)).toContain(
      "No expert answered",
    );
  });

  test("renders an empty change as no fault", () => {
    const report = renderReport({ ...OLD_RESULT, mode: "review", text: "Nothing to review.", experts: [] }, format);
    expect(report).toContain("Nothing to review.");
    expect(report).not.toContain("No expert answered");
  });

  test("survives nesting that has no end", () => {
    expect(renderReport({ ...OLD_RESULT, text: `${">".repeat(20_000)} bottom` }, format)).toContain("bottom");
  });
});

test("the page holds only our own tags, attributes and kinds of link, whatever the text", () => {
  const tags =
    /^(html|head|meta|link|title|style|body|header|main|nav|section|article|footer|svg|circle|path|details|summary|fieldset|legend|label|input|table|t(head|body|foot|[rhd])|h[1-6r]|[abip]|br|div|span|small|[uo]l|li|pre|code|blockquote|strong|em|del)$/;
  check(
    fc.property(fc.constantFrom(...Object.values(SAMPLES)), outsideText, (sample, text) => {
      const page = renderHtmlReport(filledWith(sample, text), { title: text });
      const found = [...page.matchAll(/<\/?([a-z]\w*)([^>]*)>/gi)];
      expect(
        found.filter(([, name, rest]) => !tags.test(name) || /\s(on\w+|src)=|href="(?!#|https?:|data:,")/.test(rest)),
      ).toEqual([]);
      expect(page.match(/<\/(style|title)>/g)).toHaveLength(2);
    }),
    100,
  );
});

test("the page tells the replies of a split brief apart", () => {
  const parts = [
    { index: 0, text: "One" },
    { index: 1, text: "Two", correction: "Mended" },
  ];
  const page = renderHtmlReport({ ...REVIEW, experts: [{ ...REVIEW.experts[0], parts }] });
  expect(page).toContain("<h4>Part 1</h4><p>One</p><h4>Part 2</h4><p>Two</p><h4>Asked again</h4><p>Mended</p>");
});

test("the title and the date can be given, as in 1.4.1", () => {
  const page = renderHtmlReport(OLD_RESULT, { title: "Q3 <plan>", generatedAt: new Date("2026-05-06T07:08:09Z") });
  expect(page).toContain("<title>Q3 &#60;plan&#62;</title>");
  expect(page).toContain("2026-05-06 07:08 UTC");
});

test("the timeline leaves out the pause before a run was resumed", () => {
  const [attempt] = ADVICE.chair.attempts;
  const chair = { ...ADVICE.chair, attempts: [{ ...attempt, startedAt: attempt.startedAt + 86_400_000 }] };
  expect(renderHtmlReport({ ...ADVICE, chair })).toContain("left:77.50%;width:22.50%");
});

test("a file's name implies a format, and an unknown format is named", () => {
  const names = ["a.HTML", "a.md", "a.sarif", "a.sarif.json", "a.jira", "a.json"];
  expect(names.map(formatOfFile)).toEqual(["html", "pr", "sarif", "sarif", "jira", undefined]);
  expect(() => renderReport(ADVICE, "htlm")).toThrow('Unknown report format "htlm". Did you mean "html"?');
});

test.each([
  ["- ", "", /<ul>/g, 13],
  ["1. ", "", /<ol /g, 13],
  ["> ", "", /<blockquote>/g, 25],
  ["> - ", "", /<blockquote>/g, 9],
  ["**a ", " a**", /<strong>/g, 24],
  ["~~a ", " a~~", /<del>/g, 24],
])("nesting of %j is capped, and what lies deeper is still shown", (open, close, tag, depth) => {
  const text = `${open.repeat(3000)}innermost${close.repeat(3000)}\n\nafterwards`;
  expect(prose(parseMarkdown(text)).source.match(tag)).toHaveLength(depth);
  for (const format of ["html", "pr", "jira", "linear"] as const) {
    expect(
      renderReport({ ...ADVICE, text }, format)
        .match(/innermost|afterwards/g)
        .sort(),
    ).toEqual(["afterwards", "innermost"]);
  }
  expect(renderTerminal(text, 80)).toMatch(/innermost.*afterwards/s);
});

test.each(["html", "pr", "sarif"])("%s shows what has changed since the last review, and on what grounds", (format) => {
  const report = renderReport(LATER_REVIEW, format);
  expect(report.replace(/<style>.*<\/style>/s, "").slice(0, 2500)).toContain("Blocked: 1 fixed, 1 still open, 1 new");
  const text = report.replace(/<\/?\w[^>]*>|\s+/g, " ");
  for (const fact of [
    /Fixed\b.{0,200}search\.ts:42.{0,120}Fa1a1a1/,
    /Fb2b2b2, still open|Still open .{0,40}Fb2b2b2/,
    /Fc3c3c3, new|New .{0,40}Fc3c3c3/,
    /Fd4d4d4/,
    /Dismissed: The process restarts every night/,
    /Trigger:.{0,6}Two requests for one order/,
    /Evidence:.{0,8}src\/orders\/paging\.ts:3.{0,30}PAGE_SIZE = 20/,
    /read.{1,4}src\/db\.ts/,
    /search.{1,4}PAGE_SIZE/,
  ])
    expect(text).toMatch(fact);
});
