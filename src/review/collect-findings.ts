// From the experts' answers to one list: verified, merged, counted and fingerprinted.

import type { Severity } from "../config/schema.ts";
import { type FindingGroup, isSameClaim, mergeFindings } from "../council/merge-claims.ts";
import { LOST_LETTER } from "../platform/files.ts";
import { type AddedSecret, type Brief, fingerprintOf, hunkLines, secretFingerprint } from "../repo/brief.ts";
import type { Snapshot } from "../repo/snapshot.ts";
import type { ReviewAnswer } from "./answers.ts";
import { readersOf } from "./coverage.ts";
import { excerptOf, isShort, type QuoteMatch, quotedLines } from "./find-quote.ts";
import { lineFingerprint } from "./fingerprint.ts";
import { bySeriousness } from "./gate.ts";
import { createGrounder, readAhead } from "./ground.ts";
import type { Candidate } from "./identity.ts";
import { gravest, type StatedFinding } from "./read-findings.ts";
import { type RaisedFinding, UNCHECKED } from "./standing.ts";

interface VerifiedFinding extends StatedFinding {
  agent: string;
  part: number;
  match?: QuoteMatch;
  unverified?: string;
  misquoted?: boolean;
}

/** The secrets come first, then the rest by seriousness. `families` has each expert's model family. */
export async function collectFindings(
  brief: Brief,
  answers: ReviewAnswer[],
  families: Record<string, string>,
  snapshot: Pick<Snapshot, "read">,
): Promise<Candidate[]> {
  const verified = await verifyQuotes(brief, answers, snapshot);
  const found = verified.flatMap((each) => (each.match ? { ...each, spans: linesOf(each.match) } : []));
  const unfound = verified.filter(({ match }) => !match);
  const merged: Candidate[] = [];
  // The two are merged apart, so that an invented quote never adds a vote to a real finding.
  for (const group of [...mergeFindings(found), ...mergeFindings(unfound)]) {
    const finding = mergedFinding(group, answers, families);
    if (finding) merged.push({ finding, members: group.findings });
  }
  merged.sort((a, b) => bySeriousness(a.finding, b.finding));

  const secrets = secretFindings(brief).map((finding) => ({ finding, members: [] }));
  return [...secrets, ...merged];
}

/** A removed line is numbered in the old file, so it is told from the new line of that number. */
function linesOf({ lines }: QuoteMatch): string[] {
  return lines.map(({ kind, line }) => (kind === "removed" ? `-${line}` : `${line}`));
}

/** Each finding with the place of its quote. One that was misquoted takes the quote that its expert gave next. */
export async function verifyQuotes(
  brief: Brief,
  answers: ReviewAnswer[],
  snapshot: Pick<Snapshot, "read">,
): Promise<VerifiedFinding[]> {
  const ground = createGrounder(brief, snapshot);
  const cited = answers.flatMap(({ findings }) => findings.map(({ file }) => file));
  await readAhead(brief, snapshot, cited);

  async function verify(stated: StatedFinding[], { agent, index }: ReviewAnswer): Promise<VerifiedFinding[]> {
    const results: VerifiedFinding[] = [];
    for (const finding of stated) {
      const grounding = await ground(finding);
      const line = "match" in grounding ? grounding.match.anchor.line : finding.line;
      results.push({ ...finding, ...grounding, line, agent, part: index });
    }
    return results;
  }

  const verified: VerifiedFinding[] = [];
  for (const answer of answers) {
    const first = await verify(answer.findings, answer);
    const requoted = await verify(answer.requoted ?? [], answer);
    verified.push(...withNewQuotes(first, requoted));
  }
  return verified;
}

/** A requoted finding replaces the misquoted one that it repeats, at its first severity. One that repeats none is added. */
function withNewQuotes(first: VerifiedFinding[], requoted: VerifiedFinding[]): VerifiedFinding[] {
  const foundClaims = new Set(first.filter(({ match }) => match).map(({ claim }) => claim));
  const unused = new Set(requoted.filter(({ match, claim }) => match && !foundClaims.has(claim)));
  const mended = first.map((finding) => {
    if (!finding.misquoted) return finding;
    const inFile = [...unused].filter(({ file }) => file === finding.file);
    const inSameWords = inFile.find(({ claim }) => claim === finding.claim);
    const again = inSameWords ?? inFile.find((each) => isSameClaim(each, finding));
    if (!again) return finding;
    unused.delete(again);
    return { ...again, severity: finding.severity };
  });
  return [...mended, ...unused];
}

function mergedFinding(
  { findings: members, agents, claim }: FindingGroup<VerifiedFinding>,
  answers: ReviewAnswer[],
  families: Record<string, string>,
): RaisedFinding | undefined {
  const [lead] = members;
  if (!lead) return undefined;
  const { file, line, match, unverified, misquoted } = lead;
  const highest = (among: VerifiedFinding[]): Severity =>
    gravest(among.map(({ severity }) => severity)) ?? lead.severity;
  const severity = highest(members);
  const ratings = agents.map((agent) => [agent, highest(members.filter((member) => member.agent === agent))] as const);
  const quote = (match && quotedLines(match)) ?? lead.quote;
  const fix = members.find((member) => member.fix)?.fix;
  const trigger = members.find((member) => member.trigger)?.trigger;
  const replacement = members
    .filter((member) => member.file === file)
    .map(exactReplacement)
    .find(Boolean);
  const readers = new Set(members.flatMap(({ part }) => readersOf(answers, part)));
  const dissent = [...readers].filter((reader) => !agents.includes(reader));
  const opinions = members
    .filter((member) => member.claim !== claim || member.severity !== severity)
    .map((member) => ({ agent: member.agent, severity: member.severity, claim: member.claim }));
  return {
    file,
    line,
    severity,
    claim,
    agents,
    families: Object.fromEntries(agents.map((agent) => [agent, families[agent] ?? agent])),
    standing: match ? UNCHECKED : { kind: "unverified", reason: unverified, misquoted, ruling: UNCHECKED },
    isNew: true,
    inDiff: match?.anchor.inDiff ?? false,
    fingerprint: match ? lineFingerprint(file, match) : fingerprintOf(file, "unverified", quote),
    ...(quote ? { quote } : {}),
    ...(trigger ? { trigger } : {}),
    ...(fix ? { fix } : {}),
    ...(replacement ? { replacement } : {}),
    ...(match?.anchor.kind === "removed" ? { removed: true } : {}),
    ...(dissent.length > 0 ? { dissent } : {}),
    ...(opinions.length > 0 ? { opinions } : {}),
    ...(ratings.some(([, rating]) => rating !== severity) ? { ratings: Object.fromEntries(ratings) } : {}),
    ...(match ? { excerpt: excerptOf(match) } : {}),
  };
}

/** An expert's replacement, if its quote is whole lines of the new file. Anything less could garble the code. */
function exactReplacement({ match, quote, replacement }: VerifiedFinding): RaisedFinding["replacement"] {
  if (!match || !replacement) return undefined;
  const first = match.lines[0];
  const last = match.lines.at(-1);
  if (!first || !last || match.lines.some(({ kind }) => kind === "removed")) return undefined;
  if (`${quote}${replacement}`.includes("[MASKED:")) return undefined;
  const original = match.lines.map(({ text }) => text).join("\n");
  if (withLinesTrimmed(original) !== withLinesTrimmed(quote)) return undefined;
  if (garblesLetters(match, replacement)) return undefined;

  const lines = indentedAsFile(codeLines(replacement), codeLines(quote), original.split("\n"));
  if (!lines || lines.join("\n") === original) return undefined;
  return { from: first.line, to: last.line, lines };
}

/** In a file that is not UTF-8 the models have not seen every letter, and only ASCII can be written back. */
function garblesLetters({ among, lines }: QuoteMatch, replacement: string): boolean {
  const hasLostLetter = ({ text }: { text: string }): boolean => text.includes(LOST_LETTER);
  if (replacement.includes(LOST_LETTER) || lines.some(hasLostLetter)) return true;
  return among.some(hasLostLetter) && /\P{ASCII}/u.test(replacement);
}

function codeLines(code: string): string[] {
  return code.replace(/\r?\n$/, "").split(/\r?\n/);
}

function withLinesTrimmed(code: string): string {
  const lines = code.split("\n").map((line) => line.trim());
  return lines.join("\n").trim();
}

/**
 * The replacement with the file's indentation. Models drop that of the first line, or of all lines, in the quote and
 * the replacement alike. Nothing, where it cannot be told which: in Python or YAML a wrong guess changes the meaning.
 */
function indentedAsFile(written: string[], quoted: string[], original: string[]): string[] | undefined {
  const [first = "", ...rest] = written;
  const indent = indentOf(original[0]);
  if (indentOf(first) === indent) return written;
  if (indentOf(first) !== "" || indentOf(quoted[0]) !== "") return undefined;

  const onlyFirstDropped = quoted.length > 1 && quoted.slice(1).join("\n") === original.slice(1).join("\n");
  const isFlushLeft = rest.some((line) => /^\S/.test(line));
  if (onlyFirstDropped) return isFlushLeft ? undefined : [indent + first, ...rest];
  const withIndent = (lines: string[]): string[] => lines.map((line) => (line === "" ? line : indent + line));
  const allDropped = withIndent(quoted).join("\n") === original.join("\n");
  // One quoted line does not tell whether the replacement's later lines have lost their indentation too.
  const isTold = quoted.length > 1 || rest.length === 0 || isFlushLeft;
  return allDropped && isTold ? withIndent(written) : undefined;
}

function indentOf(line = ""): string {
  return line.slice(0, line.length - line.trimStart().length);
}

const ADDS = "The change adds";

function secretFindings({ secrets = [], change, skipped }: Brief): RaisedFinding[] {
  const paths = new Set(secrets.map(({ file }) => file));
  const added = new Map<string, string>();
  for (const { path, hunks } of change?.files.filter(({ path }) => paths.has(path)) ?? []) {
    for (const { kind, line, text } of hunkLines(hunks)) {
      if (kind === "added") added.set(`${line}:${path}`, text);
    }
  }
  return secrets.map((secret) => {
    if (!change) return { ...secretFinding(secret, "This line holds"), inDiff: false };
    if (!secret.fingerprint) return secretFinding(secret, ADDS, added.get(`${secret.line}:${secret.file}`));
    // Its line is not in the brief. Unless its file was skipped, the line may be one of an earlier commit.
    return { ...secretFinding(secret, ADDS), inDiff: skipped.some(({ file }) => file === secret.file) };
  });
}

function secretFinding({ file, line, rule, fingerprint }: AddedSecret, opening: string, masked = ""): RaisedFinding {
  return {
    file,
    line,
    severity: "high",
    claim: `${opening} a secret (${rule}). It was masked before any model saw it.`,
    fix: "Take it out, load it from the environment or a secret store, and revoke it if it was ever pushed.",
    agents: [],
    secret: true,
    standing: UNCHECKED,
    isNew: true,
    inDiff: true,
    fingerprint: fingerprint ?? secretFingerprint(file, masked),
    ...(masked && isShort({ text: masked }) ? { quote: masked } : {}),
  };
}
