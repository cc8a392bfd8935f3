// The chair's check of the findings that rest on one expert's word.
import { isAtLeast, type ReviewFinding } from "../../domain/review.ts";
import { type Gate, votesAt } from "./gate.ts";
import { type LooseRecord, looseRecords, textOf, withoutThoughts } from "./loose-records.ts";

const CONFIRMS = /^(?:confirm|confirmed|valid|real|true|yes)\W*$/i;
const REJECTS = /^(?:reject|rejected|invalid|false|false.positive|no)\W*$/i;

/** The form that the chair's prompt shows. */
export const SAMPLE_RULING = {
  id: "the finding's id",
  reason: "one sentence that points to the code",
  verdict: "confirm or reject",
};

/** One expert raised it, or only one rated it high enough to block. */
export function needsChair(finding: ReviewFinding, gate: Gate): boolean {
  const { grounded, accepted, confirmed, rejected, agents, severity } = finding;
  if (!grounded || accepted || confirmed || rejected) return false;
  return (isAtLeast(severity, gate.severity) ? votesAt(finding, gate.severity) : agents).length === 1;
}

/** Taken from the fingerprint, so that a ruling stays with its finding when a resumed run adds others. */
export function checkId({ fingerprint }: ReviewFinding): string {
  return `F${fingerprint.slice(0, 6)}`;
}

/** A ruling on any other finding is void. So is one that contradicts another, or rejects without a reason. */
export function withRulings(findings: ReviewFinding[], reply: string, gate: Gate): ReviewFinding[] {
  const rulingsById = new Map<string, { verdict: string; reason?: string }[]>();
  for (const record of looseRecords(withoutThoughts(reply)).records) {
    const id = textOf(record, "id")?.trim().toLowerCase() ?? "";
    const verdict = textOf(record, "verdict", "ruling", "decision", "confirmed")?.trim() ?? "";
    if (!rulingsById.has(id)) rulingsById.set(id, []);
    rulingsById.get(id)?.push({ verdict, reason: reasonOf(record) });
  }
  return findings.map((finding) => {
    if (!needsChair(finding, gate)) return finding;
    const rulings = rulingsById.get(checkId(finding).toLowerCase()) ?? [];
    const chairReason = rulings.at(-1)?.reason;
    const allSay = (word: RegExp): boolean => rulings.length > 0 && rulings.every(({ verdict }) => word.test(verdict));
    if (allSay(CONFIRMS)) return { ...finding, confirmed: true, ...(chairReason ? { chairReason } : {}) };
    if (allSay(REJECTS) && chairReason) return { ...finding, rejected: true, chairReason };
    return chairReason ? { ...finding, chairReason } : finding;
  });
}

function reasonOf(record: LooseRecord): string | undefined {
  const reason = textOf(record, "reason", "explanation", "why")?.trim();
  return reason?.toLowerCase().includes(SAMPLE_RULING.reason) ? undefined : reason;
}
