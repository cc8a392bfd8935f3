// Whether a raised finding is one that is known, from an earlier review or from the baseline.

import type { Severity } from "../config/schema.ts";
import { isSameClaim } from "../council/merge-claims.ts";
import { groupBy } from "../platform/memo.ts";
import type { HunkLine } from "../repo/brief.ts";
import type { QuoteMatch } from "./find-quote.ts";
import { type AcceptedClaim, isAtLeast } from "./finding.ts";
import {
  codeOf,
  fingerprintAllocator,
  fingerprintsOnLine,
  lineFingerprint,
  lineHalfOf,
  valueFingerprint,
} from "./fingerprint.ts";
import type { ReviewInput } from "./input.ts";
import type { StatedFinding } from "./read-findings.ts";
import type { RaisedFinding } from "./standing.ts";

/** What one expert said of a finding, and where its quote was found. */
interface Member extends Pick<StatedFinding, "file" | "line" | "quote" | "claim" | "id"> {
  match?: QuoteMatch;
  /** The part of the brief that the expert was reading. */
  part?: number;
}

export interface Candidate {
  finding: RaisedFinding;
  members: Member[];
}

/** A remembered finding or an entry of the baseline, placed in the revision under review. */
export interface KnownFinding extends Pick<RaisedFinding, "id" | "file" | "line" | "quote" | "secret" | "valueDigest"> {
  fingerprint: string;
  /** Where its code is: nowhere, when that has changed. Equal lines that different hunks remove are several places. */
  places: QuoteMatch[];
  /** Each wording of it. With none, it stands for any claim about exactly its line. */
  claims: string[];
  /** A graver finding is another one. */
  upTo?: Severity;
  /** Once its code has changed, the same claim about a line nearby is still this finding. */
  followsEdits?: boolean;
}

/** How closely two findings agree in their place, the surest first. */
const CLOSENESS = ["same line", "same statement", "changed code"] as const;
type Closeness = (typeof CLOSENESS)[number];

/** Pairs each known finding with one raised finding at most, the surest pairs first. */
export function matchFindings<Known extends KnownFinding>(known: Known[], raised: Candidate[]): Map<Known, Candidate> {
  const pairs = new Map<Known, Candidate>();
  const verified = raised.filter(({ finding }) => finding.standing.kind !== "unverified");
  const freeByFile = groupBy(verified, ({ finding }) => finding.file);
  for (const closeness of CLOSENESS) {
    for (const each of known) {
      if (pairs.has(each)) continue;
      const free: Candidate[] = freeByFile.get(each.file) ?? [];
      const candidate = free.find((one) => isSameFinding(each, one, closeness));
      if (!candidate) continue;
      pairs.set(each, candidate);
      free.splice(free.indexOf(candidate), 1);
    }
  }
  return pairs;
}

/** Edited code has no place to compare, so a line within this distance of the old one will do. */
const NEARBY_LINES = 30;

function isSameFinding(known: KnownFinding, { finding, members }: Candidate, closeness: Closeness): boolean {
  const { places, claims } = known;
  if (known.secret !== finding.secret) return false;
  if (known.secret) return isSameSecret(known, finding, closeness);
  if (known.upTo && !isAtLeast(known.upTo, finding.severity)) return false;

  const isNamed = members.some(({ id }) => id !== undefined && id.toLowerCase() === known.id?.toLowerCase());
  const saysTheSame = (isSame: typeof isSameDefect): boolean =>
    members.some((member) => claims.some((claim) => isSame(member, { claim, quote: known.quote ?? member.quote })));

  if (closeness === "changed code") {
    if (places.length > 0) return false;
    const isNear = Math.abs((finding.line ?? 0) - (known.line ?? 0)) <= NEARBY_LINES;
    return isNamed || (known.followsEdits === true && isNear && saysTheSame(isSameClaim));
  }

  const anchors = places.map(({ anchor }) => anchor);
  if (claims.length === 0) {
    return members.some(({ match }) => match && anchors.some((anchor) => isSameLine(match.anchor, anchor)));
  }
  // Experts place one bug a line apart, and which of them leads differs from run to run.
  const knownLines = closeness === "same line" ? anchors : places.flatMap(statementLines);
  const quotedLines = members.flatMap((member) => member.match?.lines ?? []);
  const isThere = quotedLines.some((quoted) => knownLines.some((line) => isSameLine(quoted, line)));
  return isThere && (isNamed || saysTheSame(isSameDefect));
}

/** An open finding follows its line when the value changes. A dismissed one covers its own value and no other. */
function isSameSecret(known: KnownFinding, finding: RaisedFinding, closeness: Closeness): boolean {
  const isSameValue = known.valueDigest !== undefined && known.valueDigest === finding.valueDigest;
  if (closeness === "same line") return isSameValue && known.line === finding.line;
  if (closeness === "same statement") return isSameValue;
  // A dismissal that a release stored has no value, and takes the first that it meets on its line.
  if (known.valueDigest !== undefined && !known.followsEdits) return false;
  if (known.quote !== undefined) return codeOf(known.quote) === codeOf(finding.quote ?? "");
  return lineHalfOf(known.fingerprint) === lineHalfOf(finding.fingerprint);
}

/** A removed line has its number in the old file. */
function isSameLine(a: HunkLine, b: HunkLine): boolean {
  return a.line === b.line && (a.kind === "removed") === (b.kind === "removed");
}

/** The usual words for kinds of defect. Two claims about one statement that name the same kind mean the same defect. */
const KINDS = [
  /inject|unescaped|unsaniti|not (?:escap|saniti|parameteri)|xss|(?:concatenat|interpolat)\w*\b.{0,60}\b(?:sql|query|statement|command|shell)/i,
  /\b(?:null|nil|undefined|none)\b.{0,60}(?:deref|crash|throw|access|panic|read)|(?:deref|crash|throw|access|panic|read).{0,60}\b(?:null|nil|undefined|none)\b/i,
  /divi\w+ by zero|zero.?division|\bnan\b/i,
  /off.by.one|out.of.(?:bounds|range)|past the end|one (?:too many|too few)|buffer over/i,
  /\brace\b|toctou|not (?:thread.safe|atomic)|unsynchroni|without (?:a |the )?(?:lock|mutex)/i,
  /(?:memory|handle|descriptor|connection|resource) leak|(?:never|not) (?:closed|freed|released)/i,
  /(?:never|not|missing|without) (?:an )?await|unawaited|floating promise/i,
  /traversal|\.\.\/|escapes? the (?:root|folder|directory)/i,
  /unauthori|unauthenticat|(?:no|missing|without|skips?|bypass\w*) (?:an? |the )?(?:auth|permission|access)/i,
  /infinite loop|loops? for ?ever|never (?:ends|terminates)/i,
];

/** For two claims about the same statement. One that names a kind of defect which the known one lacks is another. */
export function isSameDefect(
  raised: { claim: string; quote?: string },
  known: { claim: string; quote?: string },
): boolean {
  const kinds = KINDS.filter((kind) => kind.test(raised.claim));
  return kinds.length > 0 ? kinds.some((kind) => kind.test(known.claim)) : isSameClaim(raised, known);
}

const GOES_ON = /(?:[,([+\-*/%&|^=?.\\]|[(=,[]\s?\{|\b(?:and|or))$/;
const CARRIES_ON = /^(?:[.?:+&|)\]]|(?:and|or)\b)/;
const LONGEST_STATEMENT = 12;

/** The lines that the quote touches, and the rest of the statement that they belong to. */
function statementLines({ among, lines, anchor }: QuoteMatch): HunkLine[] {
  const joinsNext = (at: number): boolean => {
    const line = among[at]?.text.trim();
    const next = among[at + 1]?.text.trim();
    if (!line || !next) return false;
    // Python and C join string literals that follow each other.
    const areStrings = /["']$/.test(line) && /^\w?["']/.test(next);
    return GOES_ON.test(line.slice(-8)) || CARRIES_ON.test(next) || areStrings;
  };
  const start = among.indexOf(lines[0] ?? anchor);
  let first = start;
  let last = start + lines.length - 1;
  while (start - first < LONGEST_STATEMENT && joinsNext(first - 1)) first--;
  while (last - start < LONGEST_STATEMENT && joinsNext(last)) last++;
  return among.slice(first, last + 1);
}

/** Gives each finding its fingerprint: that of the baseline entry which accepts it, or else one of its own. */
export function withBaseline(
  candidates: Candidate[],
  { accepted, acceptedClaims }: Pick<ReviewInput, "accepted" | "acceptedClaims">,
): RaisedFinding[] {
  const baseline = new Map(accepted.map((fingerprint) => [fingerprint, acceptedClaims?.[fingerprint] ?? {}]));
  const pairs = matchFindings(entriesNear(candidates, baseline), candidates);
  const entryOf = new Map([...pairs].map(([entry, candidate]) => [candidate, entry.fingerprint]));
  const allocateForSecret = secretAllocator(baseline);
  const allocateUnaccepted = fingerprintAllocator(new Set(baseline.keys()));
  return candidates.map((candidate) => {
    const { finding } = candidate;
    const fingerprint = finding.secret
      ? allocateForSecret(finding)
      : (entryOf.get(candidate) ?? allocateUnaccepted(finding.fingerprint));
    return baseline.has(fingerprint) ? { ...finding, fingerprint, accepted: true } : { ...finding, fingerprint };
  });
}

/** A secret has no claim to compare, so it is accepted by having the fingerprint of an entry. */
function secretAllocator(baseline: Map<string, AcceptedClaim>): (secret: RaisedFinding) => string {
  const allocateOnLine = fingerprintAllocator(new Set());
  const twins = new Map<string, number>();
  return ({ fingerprint: line, valueDigest }) => {
    // An entry that a release wrote is for the masked line, whatever its value.
    const ofLine = allocateOnLine(line);
    if (baseline.has(ofLine) || valueDigest === undefined) return ofLine;
    const earlier = twins.get(line + valueDigest) ?? 0;
    twins.set(line + valueDigest, earlier + 1);
    return valueFingerprint(line, valueDigest, earlier);
  };
}

/** An entry has only a hash of its line. So it is placed by hashing the statements that the findings are about. */
function entriesNear(candidates: Candidate[], baseline: Map<string, AcceptedClaim>): KnownFinding[] {
  if (baseline.size === 0) return [];
  const entries = new Map<string, KnownFinding>();
  for (const { file, match: quoted } of candidates.flatMap(({ members }) => members)) {
    if (!quoted) continue;
    for (const anchor of statementLines(quoted)) {
      const match = { among: quoted.among, lines: [anchor], anchor };
      for (const fingerprint of fingerprintsOnLine(lineFingerprint(file, match))) {
        const entry = baseline.get(fingerprint);
        if (!entry) continue;
        const claims = entry.claim === undefined ? [] : [entry.claim];
        const places = [...(entries.get(fingerprint)?.places ?? []), match];
        entries.set(fingerprint, { fingerprint, file, line: anchor.line, places, claims, upTo: entry.severity });
      }
    }
  }
  return [...entries.values()];
}
