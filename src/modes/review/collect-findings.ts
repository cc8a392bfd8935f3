// From the experts' answers to one list: checked, merged, counted and fingerprinted.

import type { AddedSecret, Brief } from "../../domain/brief.ts";
import { fingerprintOf, secretFingerprint } from "../../domain/fingerprint.ts";
import { hunkLines } from "../../domain/hunks.ts";
import { type AcceptedClaim, isAtLeast, type ReviewFinding, SEVERITIES, type Severity } from "../../domain/review.ts";
import { type ReviewAnswer, readersOfParts } from "./answers.ts";
import type { QuoteMatch } from "./find-quote.ts";
import { fingerprintAllocator, fingerprintsOnLine, lineFingerprint, statementFingerprints } from "./fingerprint.ts";
import { bySeriousness } from "./gate.ts";
import { createGrounder, type ReadReviewed } from "./ground.ts";
import { isSameDefect } from "./identity.ts";
import { type FindingGroup, isSameClaim, mergeFindings } from "./merge-findings.ts";
import type { StatedFinding } from "./read-findings.ts";

interface CheckedFinding extends StatedFinding {
  agent: string;
  part: number;
  match?: QuoteMatch;
  unverified?: string;
  misquoted?: boolean;
}

/** By fingerprint. */
type Baseline = Map<string, AcceptedClaim>;

const EXCERPT_LINES = 20;
/** Past this a line is minified or data, and showing all of it would bury the finding. */
const LONGEST_LINE = 400;
const SIGNS = { added: "+", removed: "-", context: " " };

/** Nothing blocks yet: that is for the gate, once the chair has spoken. */
export async function collectFindings(
  brief: Brief,
  answers: ReviewAnswer[],
  baseline: Baseline,
  read: ReadReviewed,
): Promise<ReviewFinding[]> {
  const checked = await checkQuotes(brief, answers, read);
  const readers = readersOfParts(brief, answers);
  // Merged apart, so that an invented quote never adds a vote to a real finding.
  const merged = [true, false]
    .flatMap((real) => mergeFindings(checked.filter(({ match }) => !!match === real)))
    .flatMap((group) => {
      const finding = mergedFinding(group, readers);
      return finding ? [{ finding, members: group.findings }] : [];
    })
    .sort((a, b) => bySeriousness(a.finding, b.finding));

  const accepted = matchBaseline(merged, baseline);
  const nextSecret = fingerprintAllocator(new Set());
  const next = fingerprintAllocator(new Set(baseline.keys()));
  return [
    ...secretFindings(brief).map((finding) => {
      const fingerprint = nextSecret(finding.fingerprint);
      return { ...finding, fingerprint, ...(baseline.has(fingerprint) && { accepted: true }) };
    }),
    ...merged.map(({ finding }) => {
      const entry = accepted.get(finding);
      return entry
        ? { ...finding, fingerprint: entry, accepted: true }
        : { ...finding, fingerprint: next(finding.fingerprint) };
    }),
  ];
}

/** Each finding with the place of its quote. One that was misquoted takes the quote that its expert gave next. */
export async function checkQuotes(
  brief: Brief,
  answers: ReviewAnswer[],
  read: ReadReviewed,
): Promise<CheckedFinding[]> {
  const ground = createGrounder(brief, read);
  const checked: CheckedFinding[] = [];
  for (const { agent, index, findings, requoted = [] } of answers) {
    const check = async (stated: StatedFinding[]): Promise<CheckedFinding[]> => {
      const results: CheckedFinding[] = [];
      for (const finding of stated) {
        const grounding = await ground(finding);
        const line = "match" in grounding ? grounding.match.anchor.line : finding.line;
        results.push({ ...finding, ...grounding, line, agent, part: index });
      }
      return results;
    };
    const first = await check(findings);
    const isNew = ({ match, claim }: CheckedFinding): boolean =>
      !!match && !first.some((each) => each.match && each.claim === claim);
    const second = new Set((await check(requoted)).filter(isNew));
    for (const finding of first) {
      const inFile = finding.misquoted ? [...second].filter(({ file }) => file === finding.file) : [];
      const again =
        inFile.find(({ claim }) => claim === finding.claim) ?? inFile.find((each) => isSameClaim(each, finding));
      if (again) second.delete(again);
      checked.push(again ? { ...again, severity: finding.severity } : finding);
    }
    checked.push(...second);
  }
  return checked;
}

/** An entry accepts one finding: with its claim, up to its severity, on its line or else in the same statement. */
function matchBaseline(
  merged: { finding: ReviewFinding; members: CheckedFinding[] }[],
  baseline: Baseline,
): Map<ReviewFinding, string> {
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
        match ? (onOwnLine ? lineFingerprint : statementFingerprints)(file, match) : [],
      );
      const fingerprint = [...new Set(lines)].flatMap(fingerprintsOnLine).find(covers);
      if (fingerprint === undefined) continue;
      accepted.set(finding, fingerprint);
      unused.delete(fingerprint);
    }
  }
  return accepted;
}

function mergedFinding(
  { findings: members, agents, claim }: FindingGroup<CheckedFinding>,
  readers: string[][],
): ReviewFinding | undefined {
  const [lead] = members;
  if (!lead) return undefined;
  const { file, line, match, unverified, misquoted } = lead;
  const highest = (among: CheckedFinding[]): Severity =>
    SEVERITIES.find((each) => among.some((member) => member.severity === each)) ?? lead.severity;
  const severity = highest(members);
  const ratings = agents.map((agent) => [agent, highest(members.filter((member) => member.agent === agent))] as const);
  const quote = match?.lines.every(isShort) ? match.lines.map(({ text }) => text).join("\n") : lead.quote;
  const fix = members.find((member) => member.fix)?.fix;
  const dissent = [...new Set(members.flatMap(({ part }) => readers[part] ?? []))].filter((by) => !agents.includes(by));
  const opinions = members
    .filter((member) => member.claim !== claim || member.severity !== severity)
    .map((member) => ({ agent: member.agent, severity: member.severity, claim: member.claim }));
  return {
    file,
    line,
    severity,
    claim,
    agents,
    grounded: match !== undefined,
    inDiff: match?.anchor.inDiff ?? false,
    blocking: false,
    fingerprint: match ? lineFingerprint(file, match) : fingerprintOf(file, "unverified", quote),
    ...(unverified ? { unverified } : {}),
    ...(misquoted ? { misquoted } : {}),
    ...(quote ? { quote } : {}),
    ...(fix ? { fix } : {}),
    ...(match?.anchor.kind === "removed" ? { removed: true } : {}),
    ...(dissent.length > 0 ? { dissent } : {}),
    ...(opinions.length > 0 ? { opinions } : {}),
    ...(ratings.some(([, rating]) => rating !== severity) ? { ratings: Object.fromEntries(ratings) } : {}),
    ...(match ? { excerpt: excerptOf(match) } : {}),
  };
}

function isShort({ text }: { text: string }): boolean {
  return text.length <= LONGEST_LINE;
}

function excerptOf({ among, anchor }: QuoteMatch): string {
  const at = among.indexOf(anchor);
  return among
    .slice(Math.max(0, at - EXCERPT_LINES), at + EXCERPT_LINES + 1)
    .map((each) => {
      const text = isShort(each) ? each.text : `${each.text.slice(0, LONGEST_LINE)} [line cut]`;
      return `${SIGNS[each.kind]}${each.line}| ${text}`;
    })
    .join("\n");
}

function secretFindings({ secrets = [], change }: Brief): ReviewFinding[] {
  const paths = new Set(secrets.map(({ file }) => file));
  const added = new Map<string, string>();
  for (const { path, hunks } of change?.files.filter(({ path }) => paths.has(path)) ?? []) {
    for (const { kind, line, text } of hunkLines(hunks)) if (kind === "added") added.set(`${line}:${path}`, text);
  }
  return secrets.map((secret) => secretFinding(secret, added.get(`${secret.line}:${secret.file}`)));
}

function secretFinding({ file, line, rule, fingerprint }: AddedSecret, masked = ""): ReviewFinding {
  return {
    file,
    line,
    severity: "high",
    claim: `The change adds a secret (${rule}). It was masked before any model saw it.`,
    fix: "Take it out, load it from the environment or a secret store, and revoke it if it was ever pushed.",
    agents: [],
    secret: true,
    grounded: true,
    inDiff: true,
    blocking: false,
    fingerprint: fingerprint ?? secretFingerprint(file, masked),
    ...(masked && isShort({ text: masked }) ? { quote: masked } : {}),
  };
}
