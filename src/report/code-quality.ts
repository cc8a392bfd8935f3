// GitLab's Code Quality report, which a merge request shows without any token.
import type { ConsiliumResult } from "../domain/result.ts";
import type { Severity } from "../domain/review.ts";
import { digest } from "../platform/digest.ts";
import { placeOf, stands, supportOf } from "./finding-facts.ts";
import { collapseSpaces, visible } from "./markup/characters.ts";

const SEVERITY_NAMES: Record<Severity, string> = {
  critical: "blocker",
  high: "critical",
  medium: "major",
  low: "minor",
  info: "info",
};

export function renderCodeQuality({ review, experts }: ConsiliumResult): string {
  const seen = new Map<string, number>();
  const entries = (review?.findings ?? []).filter(stands).map((finding) => {
    const { file, line, removed, claim, fingerprint } = finding;
    // GitLab drops entries that share a fingerprint, as two findings on one line do.
    const earlier = seen.get(fingerprint) ?? 0;
    seen.set(fingerprint, earlier + 1);
    const removal = removed ? ` The change removes this code, at ${placeOf({ ...finding, removed: false })}.` : "";
    return {
      description: visible(collapseSpaces(`${claim}${removal} (${supportOf(finding, experts)})`)),
      check_name: `consilium/${finding.secret ? "secret" : "finding"}`,
      fingerprint: digest(`${fingerprint} ${earlier}`, 32),
      severity: SEVERITY_NAMES[finding.severity],
      location: { path: file, lines: { begin: removed ? 1 : Math.max(1, line ?? 1) } },
    };
  });
  // To GitLab an empty list means "analysed, and clean".
  const unfinished = review?.verdict === "inconclusive" && {
    description: visible(collapseSpaces(`The review is inconclusive. ${review.reason}`)),
    check_name: "consilium/inconclusive",
    fingerprint: digest("inconclusive", 32),
    severity: "major",
    location: { path: ".", lines: { begin: 1 } },
  };
  return JSON.stringify(unfinished ? [unfinished, ...entries] : entries, null, 2);
}
