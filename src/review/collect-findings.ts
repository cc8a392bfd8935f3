// From the experts' answers to one list: verified, merged, counted and fingerprinted.

import { SEVERITIES, type Severity } from "../config/schema.ts";
import { type FindingGroup, isSameClaim, mergeFindings } from "../council/merge-claims.ts";
import type { AddedSecret, Brief } from "../repo/brief.ts";
import { fingerprintOf, hunkLines, secretFingerprint } from "../repo/brief.ts";
import type { Snapshot } from "../repo/snapshot.ts";
import { type ReviewAnswer, readersOfParts } from "./answers.ts";
import { excerptOf, isShort, type QuoteMatch, quotedLines } from "./find-quote.ts";
import type { ReviewFinding } from "./finding.ts";
import { lineFingerprint } from "./fingerprint.ts";
import { bySeriousness } from "./gate.ts";
import { createGrounder } from "./ground.ts";
import type { Candidate } from "./identity.ts";
import type { StatedFinding } from "./read-findings.ts";

interface VerifiedFinding extends StatedFinding {
  agent: string;
  part: number;
  match?: QuoteMatch;
  unverified?: string;
  misquoted?: boolean;
}

/** Nothing blocks yet: that is for the gate, after the check. `families` has each expert's model family. */
export async function collectFindings(
  brief: Brief,
  answers: ReviewAnswer[],
  families: Record<string, string>,
  snapshot: Pick<Snapshot, "read">,
): Promise<Candidate[]> {
  const verified = await verifyQuotes(brief, answers, snapshot);
  const readers = readersOfParts(brief, answers);
  // Merged apart, so that an invented quote never adds a vote to a real finding.
  const merged = [true, false]
    .flatMap((real) => mergeFindings(verified.filter(({ match }) => !!match === real)))
    .flatMap((group) => {
      const finding = mergedFinding(group, readers, families);
      return finding ? [{ finding, members: group.findings }] : [];
    })
    .sort((a, b) => bySeriousness(a.finding, b.finding));

  return [...secretFindings(brief).map((finding) => ({ finding, members: [] })), ...merged];
}

/** Each finding with the place of its quote. One that was misquoted takes the quote that its expert gave next. */
export async function verifyQuotes(
  brief: Brief,
  answers: ReviewAnswer[],
  snapshot: Pick<Snapshot, "read">,
): Promise<VerifiedFinding[]> {
  const ground = createGrounder(brief, snapshot);
  const verified: VerifiedFinding[] = [];
  for (const { agent, index, findings, requoted = [] } of answers) {
    const verify = async (stated: StatedFinding[]): Promise<VerifiedFinding[]> => {
      const results: VerifiedFinding[] = [];
      for (const finding of stated) {
        const grounding = await ground(finding);
        const line = "match" in grounding ? grounding.match.anchor.line : finding.line;
        results.push({ ...finding, ...grounding, line, agent, part: index });
      }
      return results;
    };
    const first = await verify(findings);
    const isNew = ({ match, claim }: VerifiedFinding): boolean =>
      !!match && !first.some((each) => each.match && each.claim === claim);
    const second = new Set((await verify(requoted)).filter(isNew));
    for (const finding of first) {
      const inFile = finding.misquoted ? [...second].filter(({ file }) => file === finding.file) : [];
      const again =
        inFile.find(({ claim }) => claim === finding.claim) ?? inFile.find((each) => isSameClaim(each, finding));
      if (again) second.delete(again);
      verified.push(again ? { ...again, severity: finding.severity } : finding);
    }
    verified.push(...second);
  }
  return verified;
}

function mergedFinding(
  { findings: members, agents, claim }: FindingGroup<VerifiedFinding>,
  readers: string[][],
  families: Record<string, string>,
): ReviewFinding | undefined {
  const [lead] = members;
  if (!lead) return undefined;
  const { file, line, match, unverified, misquoted } = lead;
  const highest = (among: VerifiedFinding[]): Severity =>
    SEVERITIES.find((each) => among.some((member) => member.severity === each)) ?? lead.severity;
  const severity = highest(members);
  const ratings = agents.map((agent) => [agent, highest(members.filter((member) => member.agent === agent))] as const);
  const quote = (match && quotedLines(match)) ?? lead.quote;
  const fix = members.find((member) => member.fix)?.fix;
  const trigger = members.find((member) => member.trigger)?.trigger;
  const replacement = members
    .filter((member) => member.file === file)
    .map(exactReplacement)
    .find(Boolean);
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
    families: Object.fromEntries(agents.map((agent) => [agent, families[agent] ?? agent])),
    grounded: match !== undefined,
    inDiff: match?.anchor.inDiff ?? false,
    blocking: false,
    fingerprint: match ? lineFingerprint(file, match) : fingerprintOf(file, "unverified", quote),
    ...(unverified ? { unverified } : {}),
    ...(misquoted ? { misquoted } : {}),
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
function exactReplacement({ match, quote, replacement }: VerifiedFinding): ReviewFinding["replacement"] {
  const [first, last] = [match?.lines[0], match?.lines.at(-1)];
  if (!match || !first || !last || !replacement || match.lines.some(({ kind }) => kind === "removed")) return undefined;
  const original = match.lines.map(({ text }) => text);
  const trimmed = (lines: string[]): string =>
    lines
      .map((line) => line.trim())
      .join("\n")
      .trim();
  if (trimmed(original) !== trimmed(quote.split("\n")) || `${quote}${replacement}`.includes("[MASKED:"))
    return undefined;

  // Models drop the indentation of the first line, or of all lines, in the quote and the replacement alike.
  const indent = /^\s*/.exec(first.text)?.[0] ?? "";
  const written = replacement.replace(/\r?\n$/, "").split(/\r?\n/);
  const isDedented = !/^[ \t]/.test(replacement) && !/^[ \t]/.test(quote);
  const restIsIndented = written.slice(1).every((line) => line === "" || line.startsWith(indent));
  const lines = written.map((line, at) =>
    isDedented && line !== "" && (at === 0 || !restIsIndented) ? indent + line : line,
  );
  return lines.join("\n") === original.join("\n") ? undefined : { from: first.line, to: last.line, lines };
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
