// GitLab's Code Quality report, which a merge request shows without any token.

import type { Severity } from "../config/schema.ts";
import type { RunResult } from "../council/result.ts";
import { collapseSpaces, digest, visible } from "../platform/text.ts";
import type { SkippedFile } from "../repo/brief.ts";
import type { Review } from "./finding.ts";
import { stands, supportOf } from "./finding-facts.ts";
import { scannerEntry } from "./sarif.ts";

interface Entry {
  description: string;
  check_name: string;
  fingerprint: string;
  severity: string;
  location: { path: string; lines: { begin: number } };
}

const SEVERITY_NAMES: Record<Severity, string> = {
  critical: "blocker",
  high: "critical",
  medium: "major",
  low: "minor",
  info: "info",
};

export function renderCodeQuality({ mode, review, experts }: RunResult & { review?: Review }): string {
  // To GitLab an empty list means "analysed, and clean".
  const entries = review?.verdict === "inconclusive" ? [inconclusiveEntry(review.reason)] : [];
  if (mode === "review" && !review) entries.push(inconclusiveEntry("It has not finished."));
  const seen = new Map<string, number>();
  for (const finding of review?.findings.filter(stands) ?? []) {
    const { rule, line, removal } = scannerEntry(finding);
    // GitLab drops entries that share a fingerprint, as two findings on one line do.
    const earlier = seen.get(finding.fingerprint) ?? 0;
    seen.set(finding.fingerprint, earlier + 1);
    entries.push({
      description: visible(collapseSpaces(`${finding.claim}${removal} (${supportOf(finding, experts)})`)),
      check_name: rule,
      fingerprint: digest(`${finding.fingerprint} ${earlier}`, 32),
      severity: SEVERITY_NAMES[finding.severity],
      location: { path: finding.file, lines: { begin: line } },
    });
  }
  entries.push(...(review?.coverage.skipped ?? []).map(skippedEntry));
  return JSON.stringify(entries, null, 2);
}

function skippedEntry({ file, reason }: SkippedFile): Entry {
  return {
    description: visible(collapseSpaces(`Not reviewed: ${reason}`)),
    check_name: "consilium/not-reviewed",
    fingerprint: digest(`not reviewed ${file} ${reason}`, 32),
    severity: "info",
    location: { path: file, lines: { begin: 1 } },
  };
}

function inconclusiveEntry(reason: Review["reason"]): Entry {
  return {
    description: visible(collapseSpaces(`The review is inconclusive. ${reason}`)),
    check_name: "consilium/inconclusive",
    fingerprint: digest("inconclusive", 32),
    severity: "major",
    location: { path: ".", lines: { begin: 1 } },
  };
}
