// How a finding is described in every format.

import type { AgentResult } from "../council/result.ts";
import { plural } from "../platform/quantities.ts";
import { fromFamilies } from "../report/outline.ts";
import type { Review, ReviewFinding } from "./finding.ts";

/** False for a finding that is shown but asks for nothing: unverified, refuted, dismissed, or in the baseline. */
export function stands({ grounded, rejected, accepted, blocking, status }: ReviewFinding): boolean {
  return blocking || (grounded && !rejected && !accepted && status !== "dismissed");
}

const STATUS_WORDS = { new: "New", open: "Still open", dismissed: "Dismissed", fixed: "Fixed" };

/** In a first review every finding is new, which needs no label. */
export function statusLabel({ status }: ReviewFinding, isLaterReview: boolean): string | undefined {
  return status && (isLaterReview || status !== "new") ? STATUS_WORDS[status] : undefined;
}

export function placeOf({ file, line, removed }: Pick<ReviewFinding, "file" | "line" | "removed">): string {
  if (!file) return "no file named";
  return `${file}${line === null ? "" : `:${line}`}${removed ? " (removed)" : ""}`;
}

export function severityOf({ severity }: Pick<ReviewFinding, "severity">): string {
  return severity.charAt(0).toUpperCase() + severity.slice(1);
}

/** "3 of 4 experts, from 2 model families: arch, sec (as low), ux; not raised by ba". */
export function supportOf(finding: ReviewFinding, experts: AgentResult[]): string {
  const { agents, secret, severity, dissent = [], opinions = [], ratings } = finding;
  const raisers = experts.filter(({ agent }) => agents.includes(agent));
  if (secret && raisers.length === 0) return "Found by the secret scanner";
  const names = agents.map((name) => {
    const graded = ratings?.[name] ?? opinions.find(({ agent }) => agent === name)?.severity ?? severity;
    return graded === severity ? name : `${name} (as ${graded})`;
  });
  // A remembered finding was raised by the experts of an earlier run.
  const seats = Math.max(experts.length, agents.length + dissent.length);
  const against = dissent.length > 0 ? `; not raised by ${dissent.join(", ")}` : "";
  return `${agents.length} of ${plural(seats, "expert")}${fromFamilies(raisers)}: ${names.join(", ")}${against}`;
}

/** What the search for its quote, the checker, the user and the baseline made of it. */
export function rulingsOf(finding: ReviewFinding): string[] {
  const checker = finding.checkedBy ?? "the chair";
  const rulings: string[] = [];
  const add = (label: string, reason?: string) => rulings.push(reason ? `${label}: ${reason}` : `${label}.`);
  if (!finding.grounded) add("Unverified", finding.unverified);
  if (finding.confirmed) add(`Confirmed by ${checker}`, finding.chairReason);
  if (finding.rejected) add(`Rejected by ${checker}`, finding.chairReason);
  if (finding.status === "dismissed") add("Dismissed", finding.dismissReason);
  if (finding.accepted) add("Accepted in the baseline");
  return rulings;
}

const VERDICT_HEADLINES = { pass: "Review passed", fail: "Blocked", inconclusive: "Review inconclusive" };

/** The verdict, and what has changed since the review before: "Blocked: 2 fixed, 1 still open, 1 new". */
export function reviewHeadline({ verdict, findings, fixed = [], previous }: Review): string {
  const standing = findings.filter(stands);
  const open = standing.filter(({ status }) => status === "open").length;
  const changes = `${fixed.length} fixed, ${open} still open, ${standing.length - open} new`;
  const hasNews = previous !== undefined && fixed.length + standing.length > 0;
  return hasNews ? `${VERDICT_HEADLINES[verdict]}: ${changes}` : VERDICT_HEADLINES[verdict];
}
