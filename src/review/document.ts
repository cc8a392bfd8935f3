// A review as a document. Its text, the terminal, the page, the pull request comment and tickets are written from it.

import { withoutVariant } from "../config/model-names.ts";
import { type AgentResult, partsOf, type RunResult } from "../council/result.ts";
import type { Block, Card, Part } from "../document/blocks.ts";
import { bullets, code, heading, only, paragraph, part, RUNNING_TEXT, section, strong } from "../document/blocks.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { plural } from "../platform/text.ts";
import { withoutSpace } from "../repo/brief.ts";
import { attendanceOf, lookupList } from "../report/outline.ts";
import type { Opinion, Review, ReviewFinding } from "./finding.ts";
import {
  expertName,
  isBacklog,
  otherClaims,
  otherClaimText,
  placeOf,
  reviewHeadline,
  rulingsOf,
  severityLabel,
  stands,
  statusLabel,
  supportOf,
} from "./finding-facts.ts";
import { agreementOf, anchorAt, filterFigure, gridFigure } from "./page.ts";
import { standingOf } from "./standing.ts";

/** What the document needs of a review's result. */
export interface ReviewedResult extends Pick<RunResult, "experts"> {
  chair?: AgentResult;
  review: Review;
}

/** The groups in which findings are shown, in their order. */
export const GROUPS = {
  blocking: { title: "Blocking", role: "actions" },
  notBlocking: { title: "Not blocking", role: "actions" },
  dismissed: { title: "Dismissed", role: "settled" },
  accepted: { title: "Accepted in the baseline", role: "caveats" },
  rejected: { title: "Rejected by the check", role: "caveats" },
  unverified: { title: "Unverified", role: "caveats" },
} as const;

export function groupOf(finding: ReviewFinding): Pick<Part, "title" | "role"> {
  const { kind } = standingOf(finding);
  if (kind === "dismissed") return GROUPS.dismissed;
  if (finding.accepted) return GROUPS.accepted;
  switch (kind) {
    case "rejected":
      return GROUPS.rejected;
    case "unverified":
      return GROUPS.unverified;
    default:
      return finding.blocking ? GROUPS.blocking : GROUPS.notBlocking;
  }
}

const TONES = { pass: "good", fail: "bad", inconclusive: "unsure" } as const;

export function reviewDocument(result: ReviewedResult): Block[] {
  const { experts, chair } = result;
  const review = withoutBacklog(result.review);
  const { reason, fixed = [], unreadable } = review;
  const headline = reviewHeadline(review);
  const members = chair ? [...experts, { ...chair, agent: "Chair" }] : experts;
  const fixedLines = fixed.map((each) => [code(placeOf(each)), ` (${each.id}) `, ...parseSentence(each.claim)]);
  return [
    { kind: "verdict", tone: TONES[review.verdict], headline, reason, mustRead: unreadable },
    // A terminal has the verdict at the end.
    only(["text"], [heading(1, headline), paragraph(reason, " ", scopeOf(result))]),
    { kind: "notices", lines: repeatedModels(experts) },
    ...findingParts({ review, experts }),
    ...part({ id: "fixed", title: `Fixed (${fixed.length})`, role: "settled", unit: "finding" }, bullets(fixedLines)),
    only(["page", "comment"], backlogPart(result)),
    only(["page"], part({ id: "grid", title: "Who raised what" }, gridFigure(review, experts))),
    only(RUNNING_TEXT, experts.filter(({ agent }) => unreadable.includes(agent)).flatMap(unreadableAnswer)),
    ...part({ id: "lookups", title: "Looked up", role: "details", unit: "member" }, lookupList(members)),
    ...coverageParts(review),
  ];
}

/** The review as it is shown: its late findings are only counted, in the reason. */
export function withoutBacklog(review: Review): Review {
  const findings = review.findings.filter((finding) => !isBacklog(finding));
  const late = review.findings.length - findings.length;
  if (late === 0) return review;
  const note = `Kept for later: ${plural(late, "lesser finding")} on unchanged code (consilium findings).`;
  return { ...review, findings, reason: `${review.reason} ${note}` };
}

function backlogPart({ review, experts }: ReviewedResult): Block[] {
  const cards = review.findings.filter(isBacklog).map((finding) => findingCard(finding, experts, false));
  return part({ id: "backlog", title: `On unchanged code (${cards.length})`, role: "details", unit: "finding" }, cards);
}

function scopeOf({ review, experts }: ReviewedResult): string {
  const { reviewed, reused = [] } = review.coverage;
  const subject = review.subject ? ` (${review.subject})` : "";
  const unchanged = reused.length > 0 ? `, ${reused.length} of them unchanged since the last review` : "";
  const attendance = experts.length > 0 ? attendanceOf({ experts }) : "no expert was asked";
  return `${plural(reviewed.length, "file")} reviewed${subject}${unchanged}; ${attendance}.`;
}

export function repeatedModels(experts: AgentResult[]): string[] {
  const agentsByModel = new Map<string, string[]>();
  for (const { agent, model, success } of experts) {
    if (!success || !model) continue;
    const name = withoutVariant(model);
    agentsByModel.set(name, [...(agentsByModel.get(name) ?? []), agent]);
  }
  const repeated = [...agentsByModel].filter(([, agents]) => agents.length > 1);
  return repeated.map(
    ([model, agents]) => `${agents.join(", ")} are the same model (${model}), so their agreement is not independent.`,
  );
}

/** A part for each group. The page joins them under one title, with filters. */
function findingParts({ review, experts }: ReviewedResult): Block[] {
  const { findings, verdict, previous } = review;
  const head = { id: "findings", title: "Findings" };
  if (findings.length === 0) {
    const words = verdict === "pass" ? "No findings." : "Nothing was reported, which is not an approval.";
    return [only(["page"], part(head, [paragraph(words)]))];
  }
  const cards = findings.map((finding, index) => ({
    group: groupOf(finding),
    card: { ...findingCard(finding, experts, previous !== undefined), anchor: anchorAt(index) },
  }));
  const counts: string[] = [];
  const parts: Block[] = [];
  for (const group of Object.values(GROUPS)) {
    const blocks = cards.filter((each) => each.group === group).map(({ card }) => card);
    if (blocks.length === 0) continue;
    const title = `${group.title} (${blocks.length})`;
    counts.push(`${blocks.length} ${group.title.toLowerCase()}`);
    parts.push({ kind: "part", id: head.id, continues: head.id, title, role: group.role, unit: "finding", blocks });
  }
  return [only(["page"], part({ ...head, note: counts.join(", ") }, [filterFigure(findings)])), ...parts];
}

export function findingCard(finding: ReviewFinding, experts: AgentResult[], isLaterReview: boolean): Card {
  const { replacement } = finding;
  const others = otherClaims(finding);
  const otherWords = others
    .filter(({ file }) => file === undefined)
    .map((opinion) => [`${expertName(finding, opinion.agent)}: `, ...parseSentence(opinion.claim)]);
  const blocks = [...findingQuote(finding), ...findingGrounds(finding), ...findingFix(finding)];
  if (replacement) blocks.push(only(["page"], [{ kind: "code", text: replacement.lines.join("\n"), change: "added" }]));
  blocks.push(...others.filter(({ file }) => file !== undefined).flatMap(otherClaimBlocks));
  if (otherWords.length > 0) {
    blocks.push({ kind: "fold", summary: "How the others put it", blocks: bullets(otherWords) });
  }
  return { ...bareCard(finding, experts, isLaterReview), blocks };
}

/** A claim that was merged into a finding, with the code, trigger and fix that it had. */
export function otherClaimBlocks(other: Opinion): Block[] {
  const quote = findingQuote({ ...other, file: other.file ?? "" });
  return [paragraph(...parseSentence(otherClaimText(other))), ...quote, ...findingGrounds(other), ...findingFix(other)];
}

/** A finding's claim and standing, without its code and grounds. */
export function bareCard(finding: ReviewFinding, experts: AgentResult[], isLaterReview = false): Card {
  const agreement = agreementOf(finding);
  const isAside = !stands(finding);
  const dots = agreement === "scanner" ? undefined : { filled: finding.agents.length, total: experts.length };
  return {
    kind: "card",
    classes: [finding.severity, agreement],
    badge: severityLabel(finding),
    alert: finding.blocking ? "Blocking" : undefined,
    status: isAside && finding.status !== "dismissed" ? "Set aside" : statusLabel(finding, isLaterReview),
    isAside,
    place: placeOf(finding),
    id: finding.id,
    title: parseSentence(finding.claim),
    support: { text: supportOf(finding, experts), dots },
    remarks: rulingsOf(finding).map(parseSentence),
    blocks: [],
  };
}

export function findingQuote({ quote, file, removed }: Pick<ReviewFinding, "quote" | "file" | "removed">): Block[] {
  if (!quote) return [];
  const extension = /\.(\w+)$/.exec(file)?.[1];
  return [{ kind: "code", text: quote, language: extension, change: removed ? "removed" : undefined }];
}

type Grounds = Partial<Pick<ReviewFinding, "trigger" | "evidence" | "file" | "quote">>;

/** What brings the defect out, and the code that its checker quoted, unless that is the finding's own. */
export function findingGrounds({ trigger, evidence, file, quote = "" }: Grounds): Block[] {
  const blocks: Block[] = [];
  if (trigger) blocks.push(paragraph(strong("Trigger:"), " ", ...parseSentence(trigger)));
  if (!evidence) return blocks;
  const repeatsQuote = evidence.file === file && withoutSpace(quote).includes(withoutSpace(evidence.quote));
  if (repeatsQuote) return blocks;
  return [...blocks, paragraph(strong("Evidence:"), " ", code(placeOf(evidence))), ...findingQuote(evidence)];
}

export function findingFix({ fix }: Pick<ReviewFinding, "fix">): Block[] {
  if (!fix) return [];
  const label = strong("Fix:");
  if (!fix.trim().includes("\n")) return [paragraph(label, " ", ...parseSentence(fix))];
  if (fix.includes("```")) return [paragraph(label), ...parseMarkdown(fix, 5)];
  // Several lines without a fence are bare code, whose indentation Markdown would lose.
  return [paragraph(label), { kind: "code", text: fix }];
}

function unreadableAnswer(expert: AgentResult): Block[] {
  const replies = partsOf(expert).flatMap(({ text, correction }) => (correction ? [text, correction] : [text]));
  const blocks = [...new Set(replies)].map((text): Block => ({ kind: "code", text }));
  return section(2, `Answer of ${expert.agent}, which could not be read as findings`, blocks);
}

function coverageParts({ coverage }: Review): Block[] {
  const { reviewed, skipped, reused = [] } = coverage;
  const unchanged = reused.length > 0 ? ` (${reused.length} unchanged since the last review)` : "";
  const note = `${plural(reviewed.length, "file")} reviewed${unchanged}, ${skipped.length} not`;
  const files: Block = {
    kind: "fold",
    summary: "Reviewed files",
    blocks: bullets(reviewed.map((file) => [code(file)])),
  };
  const notSent = paragraph(`Unchanged since the last review, and not sent again: ${plural(reused.length, "file")}.`);
  return [
    ...part(
      { id: "skipped", title: `Not reviewed (${skipped.length})`, role: "caveats", unit: "file" },
      bullets(skipped.map(({ file, reason }) => [code(file), `: ${reason}`])),
    ),
    only(["page"], part({ id: "coverage", title: "Coverage", note }, reviewed.length > 0 ? [files] : [])),
    only(["comment"], reused.length > 0 ? [notSent] : []),
  ];
}
