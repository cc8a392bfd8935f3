// The verdict, as one pure function of the evidence. No prose of a model has a say here.

import { SEVERITIES, type Severity } from "../config/schema.ts";
import { plural } from "../platform/quantities.ts";
import { hasEnoughSupport, isAtLeast, type Review, type ReviewFinding } from "./finding.ts";
import { placeOf } from "./finding-facts.ts";
import type { RememberedFinding } from "./history.ts";

export interface Gate {
  severity: Severity;
  minAgree?: number;
  minFamilies?: number;
}

export interface Evidence<Finding extends ReviewFinding = ReviewFinding> {
  /** None, when every part was reviewed before. */
  seats: number;
  /** For each part of the change, the number of experts who really reviewed it. Parts reviewed before are not among them. */
  reviews: number[];
  /** For the same parts, the number of model families among those experts. */
  families?: number[];
  /** Checked against the code, merged, and with the checkers' rulings. */
  findings: Finding[];
  /** Experts whose reply rated something that could not be taken in: garbled, cut off or past the cap. */
  lost: { agent: string; severity: Severity }[];
}

/** Fails on a blocking finding. Passes only when every part was reviewed and nothing that could block is left open. */
export function decideGate<Finding extends ReviewFinding>(
  evidence: Evidence<Finding>,
  gate: Gate,
): Pick<Review, "verdict" | "reason"> & { findings: Finding[] } {
  const findings = evidence.findings
    .map((finding) => ({ ...finding, blocking: isAtStake(finding, gate) && isBacked(finding, gate) }))
    .sort((a, b) => displayRank(a) - displayRank(b) || bySeriousness(a, b));
  const level = levelOf(gate);
  const gap = missingReviews(evidence, gate) ?? missingFamilies(evidence, gate);
  const blocking = findings.filter((finding) => finding.blocking).length;
  if (blocking > 0) {
    return {
      verdict: "fail",
      reason: sentences(`${plural(blocking, "blocking finding")} of ${level}.`, gap),
      findings,
    };
  }
  const doubt = gap ?? sentences(unchecked(findings, gate), misquoted(evidence, gate), lost(evidence, gate));
  if (doubt) return { verdict: "inconclusive", reason: doubt, findings };
  const passed = findings.length > 0 ? `No blocking finding of ${level}.` : "No findings.";
  return { verdict: "pass", reason: sentences(passed, unverified(findings, gate)), findings };
}

/** The real reviews that every part needs. With fewer than `minAgree`, nothing in it could ever block. */
export function reviewsNeeded(seats: number, { minAgree = 1 }: Gate): number {
  return Math.max(seats > 1 ? 2 : 1, minAgree);
}

/** The experts who gave the finding this severity or a higher one. */
export function votesAt({ agents, ratings, severity }: ReviewFinding, least: Severity): string[] {
  return agents.filter((agent) => isAtLeast(ratings?.[agent] ?? severity, least));
}

/** Whether the verdict hangs on a ruling that the finding has not had. */
function awaitsRuling(finding: ReviewFinding, gate: Gate): boolean {
  return gate.minAgree === undefined && isAtStake(finding, gate) && !isBacked(finding, gate);
}

/** Tells the files that alone would make the review inconclusive, whatever else blocks it. */
export function doubtfulFiles(evidence: Evidence<RememberedFinding>, gate: Gate): (path: string) => boolean {
  const unruled = evidence.findings.filter((finding) => awaitsRuling(finding, gate));
  const files = new Set([
    ...unruled.flatMap(({ file, raisedFor = [] }) => [file, ...raisedFor]),
    ...misquotedFiles(evidence, gate),
  ]);
  return (path) => files.has(path) || (lost(evidence, gate) ?? missingFamilies(evidence, gate)) !== undefined;
}

function isAtStake({ grounded, accepted, rejected, status, severity }: ReviewFinding, gate: Gate): boolean {
  return grounded && !accepted && !rejected && status !== "dismissed" && isAtLeast(severity, gate.severity);
}

function isBacked(finding: ReviewFinding, { severity, minAgree }: Gate): boolean {
  if (finding.secret) return true;
  return hasEnoughSupport(votesAt(finding, severity).length, finding.confirmed === true, minAgree);
}

function missingReviews({ reviews, seats }: Evidence, gate: Gate): string | undefined {
  if (seats > 0 && reviews.every((count) => count === 0)) return "No expert gave a readable answer.";
  const needed = reviewsNeeded(seats, gate);
  const short = reviews.filter((count) => count < needed).length;
  if (short === 0) return undefined;
  const where = reviews.length === 1 ? "The change" : `${short} of ${reviews.length} parts of the change`;
  return `${where} had readable answers from fewer than ${plural(needed, "expert")}.`;
}

/** The seats had enough families, but a fallback or a failure can leave fewer. */
function missingFamilies({ families = [] }: Evidence, { minFamilies = 0 }: Gate): string | undefined {
  if (families.every((count) => count >= minFamilies)) return undefined;
  return `Fewer than ${minFamilies} model families reviewed ${families.length === 1 ? "the change" : "some of the change"}.`;
}

function unchecked(findings: ReviewFinding[], gate: Gate): string | undefined {
  const open = findings.filter((finding) => awaitsRuling(finding, gate));
  if (open.length === 0) return undefined;
  return `No checker ruled on ${plural(open.length, "finding")} of ${levelOf(gate)} that one expert raised: ${firstFew(open.map(placeOf))}.`;
}

/** One expert may invent code. When as many as could block a change cannot quote one file, the quotes are the fault. */
function misquotedFiles({ findings, seats }: Evidence, gate: Gate): string[] {
  const expertsByFile = new Map<string, Set<string>>();
  for (const finding of findings.filter((each) => each.misquoted)) {
    const experts = [...(expertsByFile.get(finding.file) ?? []), ...votesAt(finding, gate.severity)];
    expertsByFile.set(finding.file, new Set(experts));
  }
  const enough = Math.max(1, Math.min(2, seats, gate.minAgree ?? 2));
  return [...expertsByFile].filter(([, experts]) => experts.size >= enough).map(([file]) => file);
}

function misquoted(evidence: Evidence, gate: Gate): string | undefined {
  const files = misquotedFiles(evidence, gate);
  if (files.length === 0) return undefined;
  return `A defect of ${levelOf(gate)} was reported in ${firstFew(files)}, but no exact line could be given for it.`;
}

function lost(evidence: Evidence, gate: Gate): string | undefined {
  const agents = evidence.lost.filter(({ severity }) => isAtLeast(severity, gate.severity)).map(({ agent }) => agent);
  if (agents.length === 0) return undefined;
  return `A finding of ${levelOf(gate)} from ${firstFew([...new Set(agents)])} could not be counted.`;
}

function unverified(findings: ReviewFinding[], gate: Gate): string | undefined {
  const { length } = findings.filter(({ grounded, severity }) => !grounded && isAtLeast(severity, gate.severity));
  return length > 0 ? `${plural(length, "finding")} of ${levelOf(gate)} could not be verified.` : undefined;
}

function levelOf({ severity }: Gate): string {
  return severity === "critical" ? "critical severity" : `${severity} severity or above`;
}

function sentences(...all: (string | undefined)[]): string {
  return all.filter(Boolean).join(" ");
}

function firstFew(names: string[]): string {
  return `${names.slice(0, 5).join(", ")}${names.length > 5 ? ` and ${names.length - 5} more` : ""}`;
}

function displayRank({ blocking, grounded, rejected, accepted, status }: ReviewFinding): number {
  if (blocking) return 0;
  if (!grounded) return 4;
  return rejected ? 3 : accepted || status === "dismissed" ? 2 : 1;
}

/** By severity, then by backing, then by place. */
export function bySeriousness(a: ReviewFinding, b: ReviewFinding): number {
  const backing = ({ secret, agents, confirmed }: ReviewFinding): number =>
    secret ? Number.MAX_SAFE_INTEGER : agents.length + (confirmed ? 0.5 : 0);
  return (
    SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity) ||
    backing(b) - backing(a) ||
    Number(a.file > b.file) - Number(a.file < b.file) ||
    (a.line ?? 0) - (b.line ?? 0)
  );
}
