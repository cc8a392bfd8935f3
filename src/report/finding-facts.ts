// How a finding is described in every format.
import type { AgentResult } from "../domain/result.ts";
import type { ReviewFinding } from "../domain/review.ts";
import { fromFamilies } from "./outline.ts";
import { plural } from "./quantities.ts";

/** False for a finding that is shown but asks for nothing: unverified, rejected by the chair, or in the baseline. */
export function stands({ grounded, rejected, accepted, blocking }: ReviewFinding): boolean {
  return blocking || (grounded && !rejected && !accepted);
}

export function placeOf({ file, line, removed }: ReviewFinding): string {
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
  const against = dissent.length > 0 ? `; not raised by ${dissent.join(", ")}` : "";
  return `${agents.length} of ${plural(experts.length, "expert")}${fromFamilies(raisers)}: ${names.join(", ")}${against}`;
}

/** What the check of the quote, the chair and the baseline made of it. */
export function rulingsOf(finding: ReviewFinding): string[] {
  const ruling = (label: string, reason?: string): string => (reason ? `${label}: ${reason}` : `${label}.`);
  return [
    ...(finding.grounded ? [] : [ruling("Unverified", finding.unverified)]),
    ...(finding.confirmed ? [ruling("Confirmed by the chair", finding.chairReason)] : []),
    ...(finding.rejected ? [ruling("Rejected by the chair", finding.chairReason)] : []),
    ...(finding.accepted ? [ruling("Accepted in the baseline")] : []),
  ];
}
