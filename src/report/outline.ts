// What every format says about a result, whatever its mode and whichever version made it.

import type { ConsiliumResult } from "../council/result.ts";
import { describeFailure, formatRunCost, isComparison } from "../council/result.ts";
import { notesOn } from "../decide/document.ts";
import type { Block } from "../document/blocks.ts";
import { parseMarkdown } from "../document/parse.ts";
import { formatTokens } from "../harness/usage.ts";
import { formatDuration, plural } from "../platform/quantities.ts";
import { clip, collapseSpaces } from "../platform/text.ts";
import { fromFamilies, reviewHeadline } from "../review/finding-facts.ts";

export interface ReportOptions {
  /** Replaces the title that is made from the task. */
  title?: string;
  /** Replaces the run's own date. */
  generatedAt?: Date;
}

export interface Outline {
  /** The first line of the task. */
  title: string;
  tone: "good" | "bad" | "unsure" | "plain";
  headline: string;
  /** What decided the verdict. */
  reason?: string;
  /** The plan, or the chair's words on a split vote, as Markdown. Empty where there is none. */
  conclusion: string;
  /** The chair was needed and gave nothing, so the answers are all there is to read. */
  answersStandIn: boolean;
  /** Missing members first, then the warnings. */
  notices: string[];
  /** Who answered, time, tokens and cost. */
  facts: string[];
}

type Verdict = Pick<Outline, "tone" | "headline" | "reason">;

const TITLE_LENGTH = 140;
const REVIEW_TONES = { pass: "good", fail: "bad", inconclusive: "unsure" } as const;

export function outlineOf(result: ConsiliumResult, options: ReportOptions = {}): Outline {
  const answered = result.experts.filter((expert) => expert.success);
  return {
    title: options.title ?? titleOf(result.task),
    ...verdictOf(result),
    conclusion: conclusionOf(result),
    answersStandIn: isComparison(result) || chairFailed(result),
    notices: noticesOf(result),
    facts: [
      result.experts.length === 0
        ? "No expert was asked"
        : `${answered.length} of ${plural(result.experts.length, "expert")} answered${fromFamilies(answered)}`,
      formatDuration(result.totalTime),
      formatTokens(result.usage),
      formatRunCost(result),
    ],
  };
}

/** A member's words as a document. The JSON of a review or a ballot is laid out, not read as Markdown. */
export function answerBlocks(words: string, level: number): Block[] {
  const data = /^\s*[[{]/.test(words) ? prettyJson(words) : undefined;
  return data === undefined ? parseMarkdown(words, level) : [{ kind: "code", text: data, language: "json" }];
}

function prettyJson(text: string): string | undefined {
  try {
    return JSON.stringify(JSON.parse(text), null, 2);
  } catch {
    return /^\s*\{\s*"/.test(text) ? text : undefined;
  }
}

function titleOf(task = ""): string {
  const line = /\S.*/.exec(task)?.[0].replace(/^#+\s+/, "");
  return line ? clip(collapseSpaces(line), TITLE_LENGTH) : "Consilium report";
}

function chairFailed({ chair }: ConsiliumResult): boolean {
  return !chair.success && !chair.skipped;
}

function verdictOf(result: ConsiliumResult): Verdict {
  const { review, decision, experts } = result;
  if (review) return { tone: REVIEW_TONES[review.verdict], headline: reviewHeadline(review), reason: review.reason };
  if (decision) return { tone: decision.verdict === null ? "unsure" : "good", headline: decision.headline };
  if (result.dispute) return { tone: result.success ? "plain" : "unsure", headline: "A disputed finding" };
  const answers = experts.filter((expert) => expert.success).length;
  if (experts.length === 0 && result.success) return { tone: "plain", headline: "No expert was asked" };
  if (answers === 0) return { tone: "bad", headline: "No expert answered" };
  if (isComparison(result)) return { tone: "plain", headline: `${plural(answers, "answer")} to compare` };
  if (result.success) return { tone: "plain", headline: "The council's plan" };
  return { tone: "unsure", headline: "No conclusion", reason: "Every answer that arrived is shown in full." };
}

function conclusionOf(result: ConsiliumResult): string {
  const { review, decision, text } = result;
  // In these modes `text` repeats what a report lays out from the data.
  return review || decision || isComparison(result) ? (decision?.keyDisagreement ?? "") : text;
}

function noticesOf(result: ConsiliumResult): string[] {
  const { experts, chair, decision, metadata, warnings = [] } = result;
  const notices = [
    metadata?.cancelled && "The run was cancelled.",
    ...experts
      .filter((expert) => !expert.success)
      .map(
        (expert) => `${expert.agent} ${expert.text ? "did not finish" : "did not answer"}. ${describeFailure(expert)}`,
      ),
    chairFailed(result) && `The chair did not answer. ${describeFailure(chair)}`,
    ...(decision ? notesOn({ ...decision, absent: [] }) : []),
    ...warnings,
  ];
  return [...new Set(notices.filter((notice) => typeof notice === "string"))];
}
