// The pull request form: one comment, with a folded block for each expert.

import type { AgentResult, ConsiliumResult } from "../council/result.ts";
import { causeOf, writtenBy } from "../council/result.ts";
import type { Decision } from "../decide/decision.ts";
import { type Block, bullets, code, em, heading, paragraph, section } from "../document/blocks.ts";
import { toMarkdown, toTagText } from "../document/markdown.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { paragraphs } from "../platform/prompt.ts";
import { formatCost, formatDuration, plural } from "../platform/quantities.ts";
import { clip } from "../platform/text.ts";
import type { Review, ReviewFinding } from "../review/finding.ts";
import { stands } from "../review/finding-facts.ts";
import { answerBlocks, outlineOf, type ReportOptions } from "./outline.ts";
import {
  consulted,
  decisionMatrix,
  findingFix,
  findingGrounds,
  findingLine,
  findingQuote,
  fixedFindings,
  riskLines,
  skippedFiles,
  votesAndDissent,
  withLookups,
} from "./sections.ts";

/** The last line of the comment, by which a later run finds it. */
const REPORT_MARKER = "<!-- consilium:report -->";
const ENDING = /(?:<!-- consilium:topic (\S+) -->\s+)?<!-- consilium:report -->$/;

const ICONS = { good: "✅ ", bad: "❌ ", unsure: "⚠️ ", plain: "" };

/** A review's comment has no topic marker, like the summaries that earlier releases posted. */
const UNMARKED_TOPIC = "review";

export function renderPrMarkdown(result: ConsiliumResult, options?: ReportOptions): string {
  return renderSummary(result, undefined, options);
}

/** `state` is a hidden marker. The rest is shortened to leave room for it. */
export function renderSummary(result: ConsiliumResult, state: string | undefined, options?: ReportOptions): string {
  const whole =
    result.id && /^[\w.-]{1,80}$/.test(result.id) ? [code(`consilium report ${result.id}`)] : ["The HTML report"];
  const note = `Shortened to fit a comment of ${plural(COMMENT_LENGTH, "character")}. `;
  const topic = topicOf(result);
  return fitComment((limits, shortened) =>
    paragraphs(
      compose(clipSentences(result, limits.sentence), limits, options),
      shortened && toMarkdown([paragraph(note, ...whole, " has all of it.")]),
      topic !== UNMARKED_TOPIC && `<!-- consilium:topic ${topic} -->`,
      state,
      REPORT_MARKER,
    ),
  );
}

/** What a result's comment is about. A later one replaces it only if it is about the same. */
export function topicOf({ mode = "advise", id = "", metadata }: ConsiliumResult): string {
  return metadata?.followUpOf ? `follow-up-${id.replace(/\W/g, "")}` : mode;
}

export function topicOfComment(body: string): string | undefined {
  const ending = ENDING.exec(body.trimEnd());
  return ending ? (ending[1] ?? UNMARKED_TOPIC) : undefined;
}

function compose(result: ConsiliumResult, limits: Limits, options?: ReportOptions): string {
  const { title, tone, headline, reason, conclusion, notices, facts, answersStandIn } = outlineOf(result, options);
  const { review, decision, experts } = result;
  const line = (text: string) => parseSentence(clip(text, limits.sentence));
  const warnings = firstOf(notices, limits.members, "notice", (shown) =>
    bullets(shown.map((text) => ["⚠️ ", ...line(text)])),
  );
  const answers = experts.slice(0, limits.members).map((expert) => answer(expert, limits.answer, answersStandIn));
  return paragraphs(
    toMarkdown([
      heading(2, `${ICONS[tone]}Consilium: `, ...line(headline)),
      ...(reason ? [paragraph(...line(reason))] : []),
      ...(result.task || options?.title ? [{ kind: "quote" as const, blocks: [paragraph(...line(title))] }] : []),
      ...warnings,
      ...upTo(conclusion, limits.conclusion, (text) => parseMarkdown(text, 3)),
    ]),
    review && reviewPart(review, result, limits),
    decision && decisionPart(decision, limits),
    answers.length > 0 && toMarkdown([heading(3, "Answers")]),
    ...answers,
    toMarkdown(leftOut(experts.length - answers.length, "answer")),
    `<sub>${toMarkdown([paragraph(facts.map((fact) => clip(fact, limits.sentence)).join(" · "))])}</sub>`,
  );
}

function reviewPart(
  { findings, fixed = [], previous, coverage }: Review,
  result: ConsiliumResult,
  limits: Limits,
): string {
  const list = (shown: ReviewFinding[], detailed: number): Block[] => {
    const items = shown.map((finding, index) => ({
      blocks: [
        findingLine(finding, result.experts, previous !== undefined),
        ...(index < detailed ? [...findingQuote(finding), ...findingGrounds(finding), ...findingFix(finding)] : []),
      ],
    }));
    return items.length > 0 ? [{ kind: "list", start: 1, items }] : [];
  };
  const dismissed = findings.filter((finding) => !stands(finding) && finding.status === "dismissed");
  const setAside = findings.filter((finding) => !stands(finding) && finding.status !== "dismissed");
  const lookers = withLookups(result);
  const reused = coverage.reused?.length ?? 0;
  const standing = firstOf(findings.filter(stands), limits.findings, "finding", (shown) =>
    list(shown, limits.detailed),
  );
  return paragraphs(
    toMarkdown([
      ...section(3, "Findings", standing),
      ...section(3, "Fixed", firstOf(fixed, limits.settled, "finding", fixedFindings)),
      ...section(
        3,
        "Dismissed",
        firstOf(dismissed, limits.settled, "finding", (shown) => list(shown, 0)),
      ),
    ]),
    setAside.length > 0 &&
      folded(
        `Set aside: ${plural(setAside.length, "finding")} (unverified, rejected or in the baseline)`,
        firstOf(setAside, limits.setAside, "finding", (shown) => list(shown, shown.length)),
      ),
    coverage.skipped.length > 0 &&
      folded(
        `Not reviewed: ${plural(coverage.skipped.length, "file")}`,
        firstOf(coverage.skipped, limits.skipped, "file", skippedFiles),
      ),
    lookers.length > 0 && folded("Looked up", firstOf(lookers, limits.lookups, "member", consulted)),
    reused > 0 &&
      toMarkdown([paragraph(`Unchanged since the last review, and not sent again: ${plural(reused, "file")}.`)]),
  );
}

function decisionPart(decision: Decision, limits: Limits): string {
  if (limits.members === 0) return "";
  const risks = firstOf(riskLines(decision), limits.findings, "risk", bullets);
  const matrix = firstOf(decision.ballots, limits.detailed, "ballot", (ballots) =>
    decisionMatrix({ ...decision, ballots }),
  );
  return paragraphs(
    toMarkdown([...section(3, "Votes", votesAndDissent(decision, 3)), ...section(3, "Risks", risks)]),
    matrix.length > 0 && folded("Decision matrix", matrix),
  );
}

function answer(expert: AgentResult, limit: number, open: boolean): string {
  const { agent, model, success, duration, usage, errorCode } = expert;
  const outcome = success ? formatCost(usage?.cost) : (errorCode ?? "failed");
  const summary = [agent, model, duration !== undefined && formatDuration(duration), outcome].filter(Boolean);
  const failure = success ? [] : [paragraph(em(causeOf(expert)))];
  return folded(
    summary.join(" · "),
    [...failure, ...upTo(writtenBy(expert), limit, (text) => answerBlocks(text, 4))],
    open,
  );
}

function folded(summary: string, blocks: Block[], open = false): string {
  return paragraphs(
    `<details${open ? " open" : ""}>\n<summary>${toTagText(summary)}</summary>`,
    toMarkdown(blocks),
    "</details>",
  );
}

// Text is cut before it is parsed, so a cut never leaves a fence or a table open.
function upTo(text: string, limit: number, parse: (text: string) => Block[]): Block[] {
  const shown = Math.min(limit, COMMENT_LENGTH);
  return [...(shown > 0 ? parse(clip(text, shown)) : []), ...leftOut(text.length - shown, "character")];
}

function firstOf<Item>(items: Item[], limit: number, noun: string, write: (shown: Item[]) => Block[]): Block[] {
  return [...write(items.slice(0, limit)), ...leftOut(items.length - limit, noun)];
}

function leftOut(count: number, noun: string): Block[] {
  return count > 0 ? [paragraph(em(`${plural(count, noun)} left out to fit.`))] : [];
}

/** Bounds the strings that should be a sentence, in case a model wrote pages there. */
function clipSentences(result: ConsiliumResult, length: number): ConsiliumResult {
  if (length === Number.POSITIVE_INFINITY) return result;
  const clipped = (_key: string, value: unknown) => (typeof value === "string" ? clip(value, length) : value);
  const experts = result.experts.map((expert) => ({
    ...expert,
    errorMessage: clip(expert.errorMessage ?? "", length),
  }));
  return {
    ...result,
    experts,
    ...JSON.parse(JSON.stringify({ review: result.review, decision: result.decision }, clipped)),
  };
}

/** GitHub answers 422 to a longer comment. It counts characters, of which UTF-16 units are an upper bound. */
const COMMENT_LENGTH = 65_536;

/** How much of each part a comment holds. */
interface Limits {
  /** Characters of each expert's answer. */
  answer: number;
  /** Members whose look-ups are listed. */
  lookups: number;
  /** Findings that are fixed; those that are dismissed. */
  settled: number;
  /** Names of files that were not reviewed. */
  skipped: number;
  /** Findings that were set aside. */
  setAside: number;
  /** Characters of a claim, a quote, a ballot's answer or a notice. */
  sentence: number;
  /** Findings with their code and fix; rows of the decision matrix. */
  detailed: number;
  /** Characters of the plan. */
  conclusion: number;
  /** Findings; risks. */
  findings: number;
  /** Notices and expert blocks. At 0 the votes go too, and only the verdict is left. */
  members: number;
}

/** Least important first: each part, and how far it is cut before the next one is touched. */
const SHORTENING: [part: keyof Limits, floor: number][] = [
  ["answer", 0],
  ["lookups", 0],
  ["skipped", 0],
  ["setAside", 0],
  ["settled", 0],
  ["sentence", 1000],
  ["detailed", 0],
  ["conclusion", 4000],
  ["sentence", 300],
  ["findings", 0],
  ["conclusion", 0],
  ["members", 0],
];

/** The longest comment that fits, with a note in it if anything had to go. */
function fitComment(compose: (limits: Limits, shortened: boolean) => string): string {
  const all = Number.POSITIVE_INFINITY;
  const limits: Limits = {
    answer: all,
    lookups: all,
    settled: all,
    skipped: all,
    setAside: all,
    sentence: all,
    detailed: all,
    conclusion: all,
    findings: all,
    members: all,
  };
  let comment = compose(limits, false);
  for (const [part, floor] of SHORTENING) {
    if (comment.length <= COMMENT_LENGTH) break;
    let tooMuch = Math.min(limits[part], COMMENT_LENGTH);
    limits[part] = floor;
    comment = compose(limits, true);
    // Once the floor fits, win back as much as there is room for.
    while (comment.length <= COMMENT_LENGTH && tooMuch - limits[part] > 1 + limits[part] / 100) {
      const middle = Math.floor((limits[part] + tooMuch) / 2);
      const longer = compose({ ...limits, [part]: middle }, true);
      if (longer.length > COMMENT_LENGTH) tooMuch = middle;
      else [limits[part], comment] = [middle, longer];
    }
  }
  return comment;
}
