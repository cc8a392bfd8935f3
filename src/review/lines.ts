// Findings as a compiler prints its errors, for an editor's list of problems.

import type { RunResult } from "../council/result.ts";
import { oneLine, visible } from "../platform/text.ts";
import type { ReportOptions } from "../report/outline.ts";
import { withoutBacklog } from "./document.ts";
import type { Review, ReviewFinding } from "./finding.ts";
import { otherClaims, stands } from "./finding-facts.ts";

/** An empty list would read as a clean review, so what was not reviewed follows, in lines that name no place. */
export function renderLines({ review }: RunResult & { review?: Review }, { pathOf }: ReportOptions = {}): string {
  if (!review) return "consilium: error: This run is not a finished review.";
  const lines = findingLines(withoutBacklog(review).findings, pathOf);
  for (const { file, reason } of review.coverage.skipped) {
    lines.push(`consilium: note: ${message(`Not reviewed: ${file} (${reason})`)}`);
  }
  if (review.verdict === "inconclusive") {
    lines.push(`consilium: error: ${message(`The review is inconclusive. ${review.reason}`)}`);
  }
  return lines.join("\n");
}

/** `src/db.ts:42:1: error: the claim [F3fa9c1]` for each finding that stands, and for each place that was joined to it. */
export function findingLines(findings: ReviewFinding[], pathOf = (file: string): string => file): string[] {
  return findings.filter(stands).flatMap((finding) => {
    const level = finding.blocking ? "error" : "warning";
    const label = finding.id ? ` [${finding.id}]` : "";
    return [finding, ...otherClaims(finding)].flatMap(({ file, line, removed, claim }) => {
      if (file === undefined) return [];
      const path = visible(pathOf(file)).replaceAll("\n", "\\n");
      const text = message(removed ? `In removed code: ${claim}` : claim);
      return `${path}:${Math.max(1, line ?? 1)}:1: ${level}: ${text}${label}`;
    });
  });
}

/**
 * Vim's default 'errorformat' first looks for `"FILE" … LINE: ` anywhere in a line, and would take a claim's own
 * words for the place. A space before such a colon prevents that.
 */
function message(text: string): string {
  const line = oneLine(text);
  return line.includes('"') ? line.replace(/(?<=\d): /g, " : ") : line;
}
