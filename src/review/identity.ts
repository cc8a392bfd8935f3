// Whether a finding is one that was seen before. The baseline and the review history both ask this.

import { isSameClaim } from "../council/merge-claims.ts";
import type { HunkLine } from "../repo/brief.ts";
import type { QuoteMatch } from "./find-quote.ts";
import type { AcceptedClaim, ReviewFinding } from "./finding.ts";
import { isAtLeast } from "./finding.ts";
import { fingerprintAllocator, fingerprintsOnLine, lineFingerprint, statementLines } from "./fingerprint.ts";
import type { RememberedFinding } from "./history.ts";
import type { ReviewInput } from "./input.ts";
import type { StatedFinding } from "./read-findings.ts";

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
function isSameDefect(raised: { claim: string; quote?: string }, known: { claim: string; quote?: string }): boolean {
  const kinds = KINDS.filter((kind) => kind.test(raised.claim));
  return kinds.length > 0 ? kinds.some((kind) => kind.test(known.claim)) : isSameClaim(raised, known);
}

/** A finding, with what each of its experts said and where that was found. */
export interface Candidate {
  finding: ReviewFinding & Pick<RememberedFinding, "run" | "neighbours" | "copies" | "raisedFor">;
  members: (Pick<StatedFinding, "file" | "line" | "quote" | "claim" | "id"> & { match?: QuoteMatch; part?: number })[];
}

/** Code that was edited has no place to compare, only a line near the old one. */
const NEARBY = 30;

/** Whether `raised` is the remembered finding, whose code is now at `match`. `how` says how closely they must agree. */
export function isSameFinding(
  remembered: RememberedFinding,
  match: QuoteMatch | undefined,
  { finding, members }: Candidate,
  how: "same line" | "same statement" | "changed code",
): boolean {
  const { id, file, claim, quote, opinions = [], status, secret } = remembered;
  if (file !== finding.file || secret !== finding.secret) return false;
  if (secret) return quote === finding.quote && (how !== "same line" || remembered.line === finding.line);
  // A dismissal covers what was dismissed, and nothing graver.
  if (status === "dismissed" && !isAtLeast(remembered.severity, finding.severity)) return false;

  const isNamed = members.some((member) => member.id?.toLowerCase() === id.toLowerCase());
  const says = (same: typeof isSameDefect): boolean =>
    members.some((member) => [{ claim }, ...opinions].some((each) => same(member, { claim: each.claim, quote })));
  if (how === "changed code") {
    const isNear = Math.abs((finding.line ?? 0) - (remembered.line ?? 0)) <= NEARBY;
    return !match && (isNamed || (status !== "dismissed" && status !== "fixed" && isNear && says(isSameClaim)));
  }
  const place = ({ kind, line }: HunkLine): string => `${kind === "removed"} ${line}`;
  const own = new Set((!match ? [] : how === "same line" ? [match.anchor] : statementLines(match)).map(place));
  return (
    members.some((member) => member.match?.lines.some((line) => own.has(place(line)))) &&
    (isNamed || says(isSameDefect))
  );
}

/** Gives each finding its fingerprint: that of the baseline entry which accepts it, or else one of its own. */
export function withBaseline(
  candidates: Candidate[],
  gate: Pick<ReviewInput, "accepted" | "acceptedClaims"> | undefined,
): Candidate["finding"][] {
  const baseline = new Map(
    gate?.accepted.map((fingerprint) => [fingerprint, gate.acceptedClaims?.[fingerprint] ?? {}]),
  );
  const accepted = matchBaseline(candidates, baseline);
  const nextSecret = fingerprintAllocator(new Set());
  const next = fingerprintAllocator(new Set(baseline.keys()));
  return candidates.map(({ finding }) => {
    const entry = accepted.get(finding);
    const fingerprint = entry ?? (finding.secret ? nextSecret : next)(finding.fingerprint);
    return { ...finding, fingerprint, ...(baseline.has(fingerprint) && { accepted: true }) };
  });
}

/** An entry accepts one finding: with its claim, up to its severity, on its line or else in the same statement. */
function matchBaseline(merged: Candidate[], baseline: Map<string, AcceptedClaim>): Map<ReviewFinding, string> {
  const accepted = new Map<ReviewFinding, string>();
  const unused = new Map(baseline);
  for (const onOwnLine of [true, false]) {
    for (const { finding, members } of merged) {
      if (unused.size === 0 || accepted.has(finding)) continue;
      const covers = (fingerprint: string): boolean => {
        const entry = unused.get(fingerprint);
        if (!entry || !isAtLeast(entry.severity ?? "critical", finding.severity)) return false;
        const { claim } = entry;
        return claim === undefined
          ? onOwnLine
          : members.some((each) => isSameDefect(each, { claim, quote: each.quote }));
      };
      // Experts place one bug a line apart, and which of them leads differs from run to run.
      const lines = members.flatMap(({ file, match }) =>
        (!match ? [] : onOwnLine ? [match.anchor] : statementLines(match)).map((anchor) =>
          lineFingerprint(file, { among: match?.among ?? [], anchor }),
        ),
      );
      const fingerprint = [...new Set(lines)].flatMap(fingerprintsOnLine).find(covers);
      if (fingerprint === undefined) continue;
      accepted.set(finding, fingerprint);
      unused.delete(fingerprint);
    }
  }
  return accepted;
}
