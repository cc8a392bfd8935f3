// The verdict, as one pure function of the evidence. No prose of a model has a say here.

import { SEVERITIES, type Severity } from "../config/schema.ts";
import { groupsInLikeWords } from "../council/merge-claims.ts";
import { firstFew, plural } from "../platform/text.ts";
import { type Coverage, unreviewedParts } from "./coverage.ts";
import { isAtLeast, type Review } from "./finding.ts";
import { placeOf } from "./finding-facts.ts";
import { couldBlock, filesOf, type Gate, isBlocking, type RaisedFinding, rulingOf, votesAt } from "./standing.ts";

export interface Evidence {
  coverage: Coverage;
  /** Checked against the code, merged, and with the checkers' rulings. */
  findings: RaisedFinding[];
  /** Experts whose reply rated something that could not be taken in: garbled, cut off or past the cap. */
  lost: { agent: string; severity: Severity }[];
}

/** A reason why the review cannot pass. */
interface Doubt {
  sentence: string;
  /** The files that it is about. Absent where it is about all of them. */
  files?: string[];
}

/** Fails on a blocking finding. Passes only when every part was reviewed and nothing that could block is left open. */
export function decideGate(evidence: Evidence, gate: Gate): Pick<Review, "verdict" | "reason"> {
  const { findings } = evidence;
  const level = levelOf(gate);
  const [gap] = doubtsOnCoverage(evidence, gate);
  const blocking = findings.filter((finding) => isBlocking(finding, gate));
  if (blocking.length > 0) {
    return {
      verdict: "fail",
      reason: joined(`${plural(blocking.length, "blocking finding")} of ${level}.`, gap?.sentence),
    };
  }

  const doubts = gap ? [gap] : doubtsOnFindings(evidence, gate);
  if (doubts.length > 0) return { verdict: "inconclusive", reason: joined(...doubts.map(({ sentence }) => sentence)) };

  const passed = findings.length > 0 ? `No blocking finding of ${level}.` : "No findings.";
  return { verdict: "pass", reason: joined(passed, noteOnUnverified(findings, gate)) };
}

/** Tells whether a file alone would make the review inconclusive, whatever else blocks the change. */
export function isInDoubt(evidence: Evidence, gate: Gate): (path: string) => boolean {
  const doubts = [...doubtsOnCoverage(evidence, gate), ...doubtsOnFindings(evidence, gate)];
  const isAboutAll = doubts.some(({ files }) => files === undefined);
  const doubted = new Set(doubts.flatMap(({ files = [] }) => files));
  return (path) => isAboutAll || doubted.has(path);
}

function doubtsOnCoverage({ coverage }: Evidence, gate: Gate): Doubt[] {
  const doubts = [tooFewReaders(coverage), tooFewFamilies(coverage, gate), unreadFiles(coverage)];
  return doubts.filter((doubt) => doubt !== undefined);
}

function unreadFiles({ unread = [] }: Coverage): Doubt | undefined {
  if (unread.length === 0) return undefined;
  return { sentence: `No expert could read ${firstFew(unread)}. To pass without it, use --exclude.`, files: unread };
}

function doubtsOnFindings(evidence: Evidence, gate: Gate): Doubt[] {
  const doubts = [missingRulings(evidence, gate), misquotedFiles(evidence, gate), lostFindings(evidence, gate)];
  return doubts.filter((doubt) => doubt !== undefined);
}

function tooFewReaders(coverage: Coverage): Doubt | undefined {
  const { seats, needed, parts } = coverage;
  if (seats > 0 && parts.every(({ readers }) => readers === 0))
    return { sentence: "No expert gave a readable answer." };
  const unreviewed = unreviewedParts(coverage);
  if (unreviewed.length === 0) return undefined;
  const where = parts.length === 1 ? "The change" : `${unreviewed.length} of ${parts.length} parts of the change`;
  return {
    sentence: `${where} had readable answers from fewer than ${plural(needed, "expert")}.`,
    files: unreviewed.flatMap(({ files }) => files),
  };
}

/** The seats had enough families, but a fallback or a failure can leave fewer. */
function tooFewFamilies({ parts }: Coverage, { minFamilies = 0 }: Gate): Doubt | undefined {
  if (parts.every(({ families }) => families >= minFamilies)) return undefined;
  const what = parts.length === 1 ? "the change" : "some of the change";
  return { sentence: `Fewer than ${minFamilies} model families reviewed ${what}.` };
}

/** Findings that would block if a checker confirmed them, or, under `minAgree`, joined them with those in like words. */
function missingRulings({ findings }: Evidence, gate: Gate): Doubt | undefined {
  const serious = findings.filter((finding) => couldBlock(finding, gate));
  const isUnruled = (each: RaisedFinding): boolean => each.standing.kind === "unchecked" && !isBlocking(each, gate);
  // Comparing the words of many findings is slow.
  if (!serious.some(isUnruled)) return undefined;
  const hasVotes = (group: RaisedFinding[]): boolean =>
    new Set(group.flatMap((each) => votesAt(each, gate.severity))).size >= (gate.minAgree ?? 1);
  const withinReach = gate.minAgree === undefined ? serious : groupsInLikeWords(serious).filter(hasVotes).flat();
  const unruled = withinReach.filter(isUnruled);
  if (unruled.length === 0) return undefined;
  const places = firstFew(unruled.map(placeOf));
  return {
    sentence: `No checker ruled on ${plural(unruled.length, "finding")} of ${levelOf(gate)} that one expert raised: ${places}.`,
    files: unruled.flatMap(filesOf),
  };
}

/** Files in which enough experts reported a defect but misquoted it. The defect may be real, so the review cannot pass. */
function misquotedFiles({ findings, coverage }: Evidence, gate: Gate): Doubt | undefined {
  const expertsByFile = new Map<string, Set<string>>();
  for (const finding of findings) {
    const { file, standing } = finding;
    if (standing.kind !== "unverified" || !standing.misquoted) continue;
    const experts = expertsByFile.get(file) ?? new Set<string>();
    for (const expert of votesAt(finding, gate.severity)) experts.add(expert);
    expertsByFile.set(file, experts);
  }
  // One expert may invent code, so it takes two, unless one could block the change alone.
  const enough = coverage.seats <= 1 || gate.minAgree === 1 ? 1 : 2;
  const files = [...expertsByFile].filter(([, experts]) => experts.size >= enough).map(([file]) => file);
  if (files.length === 0) return undefined;
  return {
    sentence: `A defect of ${levelOf(gate)} was reported in ${firstFew(files)}, but no exact line could be given for it.`,
    files,
  };
}

function lostFindings({ lost }: Evidence, gate: Gate): Doubt | undefined {
  const serious = lost.filter(({ severity }) => isAtLeast(severity, gate.severity));
  const experts = [...new Set(serious.map(({ agent }) => agent))];
  if (experts.length === 0) return undefined;
  return { sentence: `A finding of ${levelOf(gate)} from ${firstFew(experts)} could not be counted.` };
}

function noteOnUnverified(findings: RaisedFinding[], gate: Gate): string | undefined {
  const unverified = findings.filter(
    ({ standing, severity }) => standing.kind === "unverified" && isAtLeast(severity, gate.severity),
  );
  if (unverified.length === 0) return undefined;
  return `${plural(unverified.length, "finding")} of ${levelOf(gate)} could not be verified.`;
}

function levelOf({ severity }: Gate): string {
  return severity === "critical" ? "critical severity" : `${severity} severity or above`;
}

function joined(...sentences: (string | undefined)[]): string {
  return sentences.filter(Boolean).join(" ");
}

/** The order of a result: what blocks comes first, and what could not be verified last. */
export function ranked<Ranked extends RaisedFinding>(findings: Ranked[], gate: Gate): Ranked[] {
  return [...findings].sort((a, b) => rankOf(a, gate) - rankOf(b, gate) || bySeriousness(a, b));
}

function rankOf(finding: RaisedFinding, gate: Gate): number {
  if (isBlocking(finding, gate)) return 0;
  switch (finding.standing.kind) {
    case "unchecked":
    case "confirmed":
      return finding.accepted ? 2 : 1;
    case "dismissed":
    case "fixed":
      return 2;
    case "rejected":
      return 3;
    case "unverified":
      return 4;
  }
}

/** By severity, then by support, then by place. */
export function bySeriousness(a: RaisedFinding, b: RaisedFinding): number {
  const bySeverity = SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
  const bySupport = supportFor(b) - supportFor(a);
  const byFile = Number(a.file > b.file) - Number(a.file < b.file);
  const byLine = (a.line ?? 0) - (b.line ?? 0);
  return bySeverity || bySupport || byFile || byLine;
}

/** A confirmation counts as half a vote, and the secret scanner as more than any number of them. */
function supportFor({ secret, agents, standing }: RaisedFinding): number {
  if (secret) return Number.MAX_SAFE_INTEGER;
  return rulingOf(standing).kind === "confirmed" ? agents.length + 0.5 : agents.length;
}
