import { expect, test } from "bun:test";
import { formatOfFile, renderReport } from "../../src/frontends/shared/reports.ts";
import { ADVICE, finding, REVIEW } from "./samples.ts";

const entriesOf = (more) =>
  JSON.parse(renderReport({ ...REVIEW, review: { ...REVIEW.review, ...more } }, "codequality"));

const UNREAD = expect.objectContaining({ description: "Not reviewed: a lock file", severity: "info" });

test("each finding that stands is an entry with a fingerprint of its own, which outlasts its line and wording", () => {
  const findings = [
    finding({ severity: "critical", file: "a.js", line: 4, claim: "Two\nlines." }),
    finding({ severity: "low", line: null }),
    finding({ rejected: true, blocking: false }),
  ];
  const [first, second, ...rest] = entriesOf({ findings });
  expect(first).toEqual({
    description: expect.stringMatching(/^Two lines\. \(\d of \d experts/),
    check_name: "consilium/finding",
    fingerprint: entriesOf({ findings: [finding({ line: 90 })] })[0].fingerprint,
    severity: "blocker",
    location: { path: "a.js", lines: { begin: 4 } },
  });
  expect([second.severity, second.location.lines.begin, rest]).toEqual(["minor", 1, [UNREAD]]);
  expect(second.fingerprint).not.toBe(first.fingerprint);
});

test("an inconclusive review is not an empty report", () => {
  expect(entriesOf({ verdict: "pass", findings: [] })).toEqual([UNREAD]);
  expect(entriesOf({ verdict: "inconclusive", findings: [] })).toMatchObject([
    { check_name: "consilium/inconclusive" },
    { check_name: "consilium/not-reviewed" },
  ]);
  expect(JSON.parse(renderReport({ ...REVIEW, review: undefined }, "codequality"))).toMatchObject([
    { check_name: "consilium/inconclusive" },
  ]);
  expect(renderReport(ADVICE, "codequality")).toBe("[]");
  expect(formatOfFile("gl-code-quality-report.json")).toBe("codequality");
});
