// A finding inside a review: where it stands, whether it blocks, and how that maps to the flags of the public JSON.

import type { Severity } from "../config/schema.ts";
import { hasEnoughSupport, isAtLeast, type ReviewFinding } from "./finding.ts";

interface Check {
  /** The checker's words. */
  reason?: string;
  /** Absent where the chair checked it. */
  checkedBy?: string;
  checkerModel?: string;
  /** The code that the checker quoted, as it was found. */
  evidence?: ReviewFinding["evidence"];
}

/** What a checker made of a finding. One that it left undecided is `unchecked`, and may have the checker's words. */
export type Ruling =
  | (Check & { kind: "unchecked" })
  /** `severity`: the checker's own rating. Without one, it votes for the rating that the finding has. */
  | (Check & { kind: "confirmed"; severity?: Severity })
  /** `withdrawn`: rejected after the user objected. That holds while the finding's code and the evidence do. */
  | (Check & { kind: "rejected"; withdrawn?: boolean });

/** Its quote is not in the revision under review. */
interface Unverified {
  kind: "unverified";
  reason?: string;
  /** The file is one that the experts were shown. */
  misquoted?: boolean;
  /** What it gets back when its code is found again. */
  ruling: Ruling;
}

/** `before` is the standing that a finding gets back when it is reopened, or when its code returns. */
export type Standing =
  | Ruling
  | Unverified
  | { kind: "dismissed"; reason?: string; before: Ruling | Unverified }
  | { kind: "fixed"; before: Ruling | Unverified };

export const UNCHECKED: Ruling = { kind: "unchecked" };

/** The fields of the public JSON that are written from a standing. */
type Flags = Pick<
  ReviewFinding,
  | "status"
  | "dismissReason"
  | "grounded"
  | "unverified"
  | "misquoted"
  | "confirmed"
  | "rejected"
  | "chairReason"
  | "checkSeverity"
  | "evidence"
  | "checkedBy"
  | "checkerModel"
>;

/** A finding that may have no id yet. `accepted` is no part of its standing, since the baseline changes by itself. */
export interface RaisedFinding extends Omit<ReviewFinding, keyof Flags | "blocking"> {
  standing: Standing;
  /** No earlier review raised it. */
  isNew: boolean;
  /** The numbered code around it. */
  excerpt?: string;
  /** The run that last raised it. */
  run?: string;
  /** A digest of the lines before and after it, which tells its line from equal ones. */
  neighbours?: string;
  /** How many such equal lines the file had. */
  copies?: number;
  /** For a finding outside the change: the changed files that were being reviewed. */
  raisedFor?: string[];
  /** For a secret: the slow hash of its value. A dismissal covers that value alone. */
  valueDigest?: string;
  /** When the user last dismissed or reopened it, in milliseconds since 1970. */
  decidedAt?: number;
}

export interface Finding extends RaisedFinding {
  id: string;
}

/** The files whose review it belongs to. */
export function filesOf({ file, raisedFor = [] }: Pick<RaisedFinding, "file" | "raisedFor">): string[] {
  return [file, ...raisedFor];
}

export function rulingOf(standing: Standing): Ruling {
  switch (standing.kind) {
    case "dismissed":
    case "fixed":
      return rulingOf(standing.before);
    case "unverified":
      return standing.ruling;
    default:
      return standing;
  }
}

/** The same standing with another ruling. A dismissed finding stays dismissed. */
export function withRuling(standing: Standing, ruling: Ruling): Standing {
  const before = reopened(standing);
  const ruled = before.kind === "unverified" ? { ...before, ruling } : ruling;
  return "before" in standing ? { ...standing, before: ruled } : ruled;
}

/** The standing without its dismissal or fix. */
export function reopened(standing: Standing): Ruling | Unverified {
  return "before" in standing ? standing.before : standing;
}

/** Whether it is neither rejected, dismissed nor fixed. */
export function isOpen({ standing }: Pick<RaisedFinding, "standing">): boolean {
  switch (standing.kind) {
    case "unverified":
    case "unchecked":
    case "confirmed":
      return true;
    case "rejected":
    case "dismissed":
    case "fixed":
      return false;
  }
}

/** Whether it counts against the change: it is open, its quote was found, and the baseline does not accept it. */
export function counts({ standing, accepted }: Pick<RaisedFinding, "standing" | "accepted">): boolean {
  return isOpen({ standing }) && standing.kind !== "unverified" && !accepted;
}

/** What a finding needs to block, and a review to pass. */
export interface Gate {
  severity: Severity;
  minAgree?: number;
  minFamilies?: number;
}

/** The experts who gave the finding the severity `least` or a higher one. */
export function votesAt({ agents, ratings, severity }: RaisedFinding, least: Severity): string[] {
  return agents.filter((agent) => isAtLeast(ratings?.[agent] ?? severity, least));
}

/** The rating of the checker that confirmed it. */
export function checkersRating({
  standing,
  severity,
}: Pick<RaisedFinding, "standing" | "severity">): Severity | undefined {
  const ruling = rulingOf(standing);
  return ruling.kind === "confirmed" ? (ruling.severity ?? severity) : undefined;
}

export function isMarkedDown(finding: Pick<RaisedFinding, "standing" | "severity">): boolean {
  return !isAtLeast(checkersRating(finding) ?? finding.severity, finding.severity);
}

/** Whether it would block, given enough support. */
export function couldBlock(finding: RaisedFinding, gate: Gate): boolean {
  return counts(finding) && isAtLeast(finding.severity, gate.severity);
}

export function isBlocking(finding: RaisedFinding, gate: Gate): boolean {
  if (!couldBlock(finding, gate)) return false;
  if (finding.secret) return true;
  const votes = votesAt(finding, gate.severity).length;
  const rating = checkersRating(finding);
  const isSeconded = rating !== undefined && isAtLeast(rating, gate.severity);
  return hasEnoughSupport(votes, isSeconded, gate.minAgree);
}

/** The finding as the result shows it. */
export function publicFinding(finding: RaisedFinding, gate: Gate): ReviewFinding & Required<Pick<Flags, "status">> {
  const { standing, isNew, excerpt, run, neighbours, copies, raisedFor, valueDigest, decidedAt, ...details } = finding;
  const { status = isNew ? "new" : "open", ...flags } = flagsOf(standing);
  return { ...details, status, ...flags, blocking: isBlocking(finding, gate) };
}

function flagsOf(standing: Standing): Flags {
  switch (standing.kind) {
    case "dismissed":
      return { ...flagsOf(standing.before), status: "dismissed", dismissReason: standing.reason };
    case "fixed":
      return { ...flagsOf(standing.before), status: "fixed" };
    case "unverified":
      return {
        ...flagsOf(standing.ruling),
        grounded: false,
        unverified: standing.reason,
        ...(standing.misquoted && { misquoted: true }),
      };
    default: {
      const { kind, reason, evidence, checkedBy, checkerModel } = standing;
      return {
        grounded: true,
        ...(kind === "confirmed" && { confirmed: true }),
        ...(kind === "confirmed" && standing.severity && { checkSeverity: standing.severity }),
        ...(kind === "rejected" && { rejected: true }),
        ...(reason && { chairReason: reason }),
        ...(evidence && { evidence }),
        ...(checkedBy && { checkedBy }),
        ...(checkerModel && { checkerModel }),
      };
    }
  }
}

/** The standing of a finding in a result or a stored history. Only a history has `withdrawn`. */
export function standingOf(flags: Flags & { withdrawn?: boolean }): Standing {
  const { chairReason: reason, evidence, checkedBy, checkerModel } = flags;
  const check = { reason, evidence, checkedBy, checkerModel };
  let ruling: Ruling = { kind: "unchecked", ...check };
  if (flags.confirmed) ruling = { kind: "confirmed", ...check, severity: flags.checkSeverity };
  if (flags.rejected) ruling = { kind: "rejected", ...check, withdrawn: flags.withdrawn };

  const before: Ruling | Unverified = flags.grounded
    ? ruling
    : { kind: "unverified", reason: flags.unverified, misquoted: flags.misquoted, ruling };
  switch (flags.status) {
    case "dismissed":
      return { kind: "dismissed", reason: flags.dismissReason, before };
    case "fixed":
      return { kind: "fixed", before };
    default:
      return before;
  }
}
