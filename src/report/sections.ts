// The parts that the pull request form and the tickets share, as documents.

import type { AgentResult, ConsiliumResult } from "../council/result.ts";
import { describeLookup } from "../council/result.ts";
import type { Ballot, Decision } from "../decide/decision.ts";
import { type Block, bullets, code, em, type Inline, paragraph, section, strong } from "../document/blocks.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import type { ReviewFinding } from "../review/finding.ts";
import { placeOf, rulingsOf, severityOf, stands, statusLabel, supportOf } from "../review/finding-facts.ts";

/** The rows of the decision matrix. */
export const BALLOT_QUESTIONS = [
  ["recommendation", "Recommendation"],
  ["topRisk", "Top risk"],
  ["wouldChangeMind", "Would change its mind"],
  ["disqualifier", "Disqualifier"],
] as const satisfies [keyof Ballot, string][];

export function findingLine(finding: ReviewFinding, experts: AgentResult[], isLaterReview = false): Block {
  const status = stands(finding) && statusLabel(finding, isLaterReview)?.toLowerCase();
  const remarks = [`${supportOf(finding, experts)}.`, ...rulingsOf(finding)].join(" ");
  return paragraph(
    strong(`${severityOf(finding)}${finding.blocking ? ", blocking" : ""}`),
    " ",
    code(placeOf(finding)),
    " ",
    ...(finding.id ? [`(${finding.id}${status ? `, ${status}` : ""}) `] : []),
    ...parseSentence(finding.claim),
    { kind: "break" },
    em(...parseSentence(remarks)),
  );
}

export function findingQuote({ quote, file }: Pick<ReviewFinding, "quote" | "file">): Block[] {
  return quote ? [{ kind: "code", text: quote, language: /\.(\w+)$/.exec(file)?.[1] }] : [];
}

/** What brings the defect out, and the code that its checker quoted. */
export function findingGrounds({ trigger, evidence }: ReviewFinding): Block[] {
  return [
    ...(trigger ? [paragraph(strong("Trigger:"), " ", ...parseSentence(trigger))] : []),
    ...(evidence ? [paragraph(strong("Evidence:"), " ", code(placeOf(evidence))), ...findingQuote(evidence)] : []),
  ];
}

export function fixedFindings(fixed: ReviewFinding[]): Block[] {
  return bullets(fixed.map((each) => [code(placeOf(each)), ` (${each.id}) `, ...parseSentence(each.claim)]));
}

/** The members who looked something up, the chair among them. */
export function withLookups({ experts, chair }: ConsiliumResult): AgentResult[] {
  return [...experts, { ...chair, agent: "Chair" }].filter(({ lookups }) => lookups?.length);
}

/** What each member read, searched and listed. */
export function consulted(members: AgentResult[]): Block[] {
  const rows = members.flatMap(({ agent, lookups = [] }) => {
    const items = lookups.flatMap((each, at) => [
      at > 0 ? ", " : "",
      code(describeLookup(each)),
      each.refused ? " (refused)" : "",
    ]);
    return lookups.length > 0 ? [[`${agent}: `, ...items]] : [];
  });
  return bullets(rows);
}

export function findingFix({ fix }: ReviewFinding): Block[] {
  if (!fix) return [];
  const label = [strong("Fix:"), " "];
  if (!fix.trim().includes("\n")) return [paragraph(...label, ...parseSentence(fix))];
  // Several lines without a fence are bare code, whose indentation Markdown would lose.
  return [
    paragraph(...label),
    ...(fix.includes("```") ? parseMarkdown(fix, 5) : [{ kind: "code" as const, text: fix }]),
  ];
}

export function skippedFiles(skipped: { file: string; reason: string }[]): Block[] {
  return bullets(skipped.map(({ file, reason }) => [code(file), `: ${reason}`]));
}

/** Each option with its voters, most votes first, and then those who abstained. */
export function votersByOption({ votes, abstained }: Decision): { option: string | null; members: string[] }[] {
  const options = Object.entries(votes)
    .map(([option, members]) => ({ option, members }))
    .sort((a, b) => b.members.length - a.members.length);
  return abstained.length > 0 ? [...options, { option: null, members: abstained }] : options;
}

export function votesAndDissent(decision: Decision, level: number): Block[] {
  const rows = votersByOption(decision).map(({ option, members }) => [
    option === null ? [em("Abstained")] : [option === decision.verdict ? strong(option) : option],
    [String(members.length)],
    [members.join(", ")],
  ]);
  return [
    { kind: "table", header: [["Option"], ["Votes"], ["Members"]], rows },
    ...section(level, "Where the members part", bullets(decision.faultLines.map(parseSentence))),
  ];
}

export function riskLines({ risks }: Decision): Inline[][] {
  return risks.map(({ risk, members }) => [...parseSentence(risk), " ", em(`(${members.join(", ")})`)]);
}

export function decisionMatrix({ ballots }: Decision): Block[] {
  const header = ["Member", "Vote", ...BALLOT_QUESTIONS.map(([, label]) => label)].map((label) => [label]);
  const rows = ballots.map((ballot) => [
    [ballot.member],
    [ballot.option ?? em("Abstained")],
    ...BALLOT_QUESTIONS.map(([question]) => parseSentence(ballot[question])),
  ]);
  return rows.length > 0 ? [{ kind: "table", header, rows }] : [];
}
