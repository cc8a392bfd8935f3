// Follows findings from one review to the next: which are new, which are still there, and which are fixed.

import { digest } from "../platform/text.ts";
import type { Brief } from "../repo/brief.ts";
import type { Snapshot } from "../repo/snapshot.ts";
import { excerptOf, type QuoteMatch } from "./find-quote.ts";
import { isAtLeast } from "./finding.ts";
import { lineFingerprint } from "./fingerprint.ts";
import { createGrounder, type Grounder } from "./ground.ts";
import { findingsIn } from "./history.ts";
import { type Candidate, type KnownFinding, matchFindings } from "./identity.ts";
import { isElsewhere, isOfOtherKind, type ReviewPlan } from "./input.ts";
import { type Located, locateFindings } from "./locate-findings.ts";
import { sourceOfIntent } from "./rulings.ts";
import {
  type Finding,
  filesOf,
  type Gate,
  isBlocking,
  isMarkedDown,
  isOpen,
  type RaisedFinding,
  reopened,
  rulingOf,
  type Standing,
  UNCHECKED,
  withRuling,
} from "./standing.ts";

export interface Followed {
  /** The findings of this review: those raised now, and those remembered that belong to the change. */
  candidates: Candidate[];
  /** Ids of open findings that the experts were shown again and did not raise. Only a check can close them. */
  unraised: Set<string>;
  /** Their code has changed, and the experts no longer raise them. */
  fixed: Finding[];
  /** No part of this review. */
  others: Finding[];
}

/** Joins what the experts raised with what is remembered. `reviewed` are the files that enough experts read just now. */
export async function followFindings(
  raised: Candidate[],
  { brief, input }: ReviewPlan,
  snapshot: Snapshot,
  reviewed: Set<string>,
): Promise<Followed> {
  const { recalled } = input;
  const remembered = findingsIn(recalled?.history);
  const elsewhere = remembered.filter((each) => isElsewhere(each, recalled));
  const located = await locateFindings(
    remembered.filter((each) => !isElsewhere(each, recalled)),
    brief,
    snapshot,
  );
  const known = located.map((each) => ({ ...asKnown(each), located: each }));
  const pairs = matchFindings(known, raised);
  const sent = new Set(brief.parts.flatMap(({ files }) => files));
  const files = {
    sent,
    reviewed,
    inChange: new Set([...sent, ...(recalled?.reused ?? [])]),
    skipped: new Set(brief.skipped.map(({ file }) => file)),
    isIndex: brief.change?.revision.kind === "index",
  };
  const ground = createGrounder(brief, snapshot);
  const followed: Followed = { candidates: [], unraised: new Set(), fixed: [], others: elsewhere };
  for (const each of known) {
    const { finding } = each.located;
    const again = pairs.get(each);
    const isRefuted = await isStillRefuted(finding, brief, ground);
    if (again) {
      followed.candidates.push(raisedAgain(each.located, again, isRefuted, input));
      continue;
    }
    const outcome: Outcome = isOfOtherKind(finding, recalled)
      ? { kind: "other" }
      : notRaisedAgain(each.located, isRefuted, files);
    switch (outcome.kind) {
      case "fixed":
        followed.fixed.push(finding);
        break;
      case "other":
        followed.others.push(finding);
        break;
      case "current":
        followed.candidates.push(outcome.candidate);
        if (outcome.isUnraised) followed.unraised.add(finding.id);
    }
  }
  const paired = new Set(pairs.values());
  followed.candidates.push(...raised.filter((candidate) => !paired.has(candidate)));
  return followed;
}

function asKnown({ finding, match }: Located): KnownFinding {
  const { id, file, line, quote, secret, valueDigest, fingerprint, claim, opinions = [], severity, standing } = finding;
  const isDismissed = standing.kind === "dismissed";
  return {
    id,
    file,
    line,
    quote,
    secret,
    valueDigest,
    fingerprint,
    places: match ? [match] : [],
    claims: [claim, ...opinions.map((opinion) => opinion.claim)],
    // A dismissal covers what was dismissed, and nothing graver.
    upTo: isDismissed ? severity : undefined,
    followsEdits: !isDismissed && standing.kind !== "fixed",
  };
}

/** What this review has seen. */
interface ReviewFiles {
  sent: Set<string>;
  /** Of those sent, the ones that enough experts read. */
  reviewed: Set<string>;
  /** Those sent, and those reused. */
  inChange: Set<string>;
  skipped: Set<string>;
  isIndex: boolean;
}

type Outcome = { kind: "fixed" } | { kind: "other" } | { kind: "current"; candidate: Candidate; isUnraised?: boolean };

/** What becomes of a remembered finding that nobody raised in this review. */
function notRaisedAgain({ finding, match }: Located, isRefuted: boolean, files: ReviewFiles): Outcome {
  const own = filesOf(finding);
  const wasSent = own.some((file) => files.sent.has(file));
  if (finding.secret || !own.some((file) => files.inChange.has(file))) {
    // The index lacks whatever is not staged, and a skipped file cannot be read, so neither shows that code is gone.
    const canTell = (!files.isIndex || files.inChange.has(finding.file)) && !files.skipped.has(finding.file);
    return { kind: !match && isOpen(finding) && canTell ? "fixed" : "other" };
  }
  const ruling = rulingOf(finding.standing);
  if (!match) {
    if (!isOpen(finding)) return { kind: "other" };
    if (own.every((file) => !files.sent.has(file) || files.reviewed.has(file))) return { kind: "fixed" };
    const reason = "Its code has changed, and too few experts reviewed the new code.";
    const standing: Standing = { kind: "unverified", reason, ruling };
    return { kind: "current", candidate: { finding: { ...finding, standing, isNew: false }, members: [] } };
  }
  if (isRefuted) {
    if (wasSent || finding.standing.kind === "fixed") return { kind: "other" };
    return { kind: "current", candidate: carried(finding, match) };
  }
  // Its code is there, so one that was fixed has come back, and one whose refutation is gone stands again.
  const standing = ruling.kind === "rejected" ? withRuling(finding.standing, UNCHECKED) : finding.standing;
  // An edit in any file may have mended it.
  const isUnraised = files.sent.size > 0 && standing.kind !== "dismissed";
  return { kind: "current", candidate: carried({ ...finding, standing }, match), isUnraised };
}

/** Evidence that has been deleted since is still in the diff, as a removed line, but refutes nothing. */
async function isStillRefuted({ standing }: Finding, brief: Brief, ground: Grounder): Promise<boolean> {
  const { kind, evidence } = rulingOf(standing);
  if (kind !== "rejected" || !evidence) return false;
  if (evidence.intent) return sourceOfIntent(evidence.quote, brief) !== undefined;
  const found = await ground(evidence);
  return "match" in found && (found.match.anchor.kind === "removed") === Boolean(evidence.removed);
}

/** A remembered finding whose code is at `match`, as a finding of this review. It keeps its ruling and its dismissal. */
function carried(finding: Finding, match: QuoteMatch): Candidate {
  const { file, claim, quote = "", line, replacement, standing } = finding;
  const ruling = rulingOf(standing);
  const moved = (match.lines[0]?.line ?? 0) - (replacement?.from ?? 0);
  return {
    finding: {
      ...finding,
      standing: standing.kind === "dismissed" ? { ...standing, before: ruling } : ruling,
      isNew: false,
      accepted: undefined,
      inDiff: match.anchor.inDiff,
      fingerprint: lineFingerprint(file, match),
      excerpt: excerptOf(match),
      replacement: replacement && { ...replacement, from: replacement.from + moved, to: replacement.to + moved },
    },
    members: [{ file, line, claim, quote, match }],
  };
}

/** While its code is unchanged a finding keeps the standing that it had: a milder rating now does not close it. */
function raisedAgain({ finding, match }: Located, again: Candidate, isRefuted: boolean, gate: Gate): Candidate {
  const { id, standing, decidedAt } = finding;
  const ruling = rulingOf(standing);
  const isDismissed = standing.kind === "dismissed";
  const isGraver = !isAtLeast(finding.severity, again.finding.severity);
  const isWithdrawn = ruling.kind === "rejected" && ruling.withdrawn;
  if (match && isWithdrawn && isRefuted && !isGraver) return carried(finding, match);
  const isSettled =
    isDismissed ||
    ruling.kind === "confirmed" ||
    finding.severity !== again.finding.severity ||
    finding.agents.length > again.finding.agents.length;
  // A mark-down lasts only until the finding is raised again, since an edit elsewhere may have widened its reach or
  // won it a vote. One that blocks all the same keeps its votes.
  const isRatedAnew = !isDismissed && isMarkedDown(finding) && !isBlocking(finding, gate);
  if (match && !finding.secret && ruling.kind !== "rejected" && !isGraver && isSettled && !isRatedAnew) {
    return carried(isDismissed ? withLatestWords(finding, again.finding) : finding, match);
  }
  const next = isDismissed ? { ...standing, before: UNCHECKED } : UNCHECKED;
  const raised = match ? withJoinedPlaces(again.finding, finding) : again.finding;
  return { ...again, finding: { ...raised, id, decidedAt, standing: next, isNew: false } };
}

/** What a check joined to a finding may be in a file that is not sent again, so it stays with the finding. */
function withJoinedPlaces(raised: RaisedFinding, { opinions = [], raisedFor }: Finding): RaisedFinding {
  const joined = opinions.filter(({ file }) => file !== undefined && file !== raised.file);
  return joined.length > 0 ? { ...raised, opinions: [...(raised.opinions ?? []), ...joined], raisedFor } : raised;
}

/** Wording cannot always tell two defects apart, so what a dismissal has just covered is shown with it. */
function withLatestWords(dismissed: Finding, { agents, severity, claim }: RaisedFinding): Finding {
  const [agent = ""] = agents;
  const others = dismissed.opinions?.filter((opinion) => opinion.agent !== agent) ?? [];
  return claim === dismissed.claim ? dismissed : { ...dismissed, opinions: [...others, { agent, severity, claim }] };
}

/** Gives an id to each finding that has none. An id is never used twice in one history. */
export function identify(findings: RaisedFinding[], known: { id: string }[] = []): Finding[] {
  const taken = new Set(known.map(({ id }) => id));
  return findings.map((finding) => {
    let id = finding.id ?? `F${finding.fingerprint.slice(0, 6)}`;
    while (finding.id === undefined && taken.has(id)) id = `F${digest(id + finding.claim, 6)}`;
    taken.add(id);
    return { ...finding, id };
  });
}

/** Gives each secret that the scanner found the digest of its value. */
export function withValueDigests(raised: Candidate[], { secrets = [] }: Brief): Candidate[] {
  const unclaimed = new Set(secrets);
  return raised.map(({ finding, members }) => {
    if (!finding.secret) return { finding, members };
    // Two commits of a branch may each add a secret on the same line.
    const secret = [...unclaimed].find(({ file, line }) => file === finding.file && line === finding.line);
    if (secret) unclaimed.delete(secret);
    return { finding: { ...finding, valueDigest: secret?.valueDigest }, members };
  });
}

export function asFixed({ excerpt, ...finding }: Finding): Finding {
  return { ...finding, standing: { kind: "fixed", before: reopened(finding.standing) } };
}
