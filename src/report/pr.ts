// The pull request comment: the verdict, the mode's document and a folded block for each expert, cut to fit.

import { type AgentResult, causeOf, type RunResult, writtenBy } from "../council/result.ts";
import type { Block, Inline, Part } from "../document/blocks.ts";
import { bullets, code, em, heading, paragraph, plainText } from "../document/blocks.ts";
import { toMarkdown, toTagText } from "../document/markdown.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { asItems } from "../document/simplify.ts";
import { formatSpend } from "../harness/usage.ts";
import { paragraphs } from "../platform/prompt.ts";
import { clip, formatDuration, plural } from "../platform/text.ts";
import { answerBlocks, type Outline, outlineOf, type ReportOptions } from "./outline.ts";

/** GitHub answers 422 to a longer comment. It counts characters, of which UTF-16 units are an upper bound. */
const COMMENT_LENGTH = 65_536;

/** The last line of the comment, by which a later run finds it. */
const REPORT_MARKER = "<!-- consilium:report -->";
const ENDING = /(?:<!-- consilium:topic (\S+) -->\s+)?<!-- consilium:report -->$/;

/** A review's comment has no topic marker, like the summaries that earlier releases posted. */
const UNMARKED_TOPIC = "review";

const ICONS = { good: "✅ ", bad: "❌ ", unsure: "⚠️ ", plain: "" };

/** How much of each kind of content a comment holds, before anything is cut. */
const UNLIMITED = {
  /** Characters of each expert's answer. */
  answer: Infinity,
  /** Entries of a part with one of these three roles. */
  details: Infinity,
  caveats: Infinity,
  settled: Infinity,
  /** Entries of any other part. */
  entries: Infinity,
  /** Characters of a paragraph, a cell or a piece of code. */
  sentence: Infinity,
  /** Cards of a part that keep their code and grounds. */
  wholeCards: Infinity,
  /** Characters of the plan. */
  conclusion: Infinity,
  /** Notices, parts and answers. At 0 only the verdict is left. */
  members: Infinity,
};

type Limits = typeof UNLIMITED;

/** Least important first: each limit, and how far it is lowered before the next one is touched. */
const SHORTENING: [limit: keyof Limits, floor: number][] = [
  ["answer", 0],
  ["details", 0],
  ["caveats", 0],
  ["settled", 0],
  ["sentence", 1000],
  ["wholeCards", 0],
  ["conclusion", 4000],
  ["sentence", 300],
  ["entries", 0],
  ["conclusion", 0],
  ["members", 0],
];

/** `state` is a hidden marker. The rest is shortened to leave room for it. */
export function renderComment(result: RunResult, document: Block[], options?: ReportOptions, state?: string): string {
  const outline = outlineOf(result, document, "comment", options);
  const hasTitle = Boolean(result.task || options?.title);
  const topic = topicOf(result);
  return longestThatFits((limits) =>
    paragraphs(
      writeOpening(outline, hasTitle, limits),
      ...(limits.members > 0 ? outline.parts.map((part) => writePart(part, limits)) : []),
      writeAnswers(result.experts, outline, limits),
      `<sub>${toMarkdown([paragraph(outline.facts.map((fact) => clip(fact, limits.sentence)).join(" · "))])}</sub>`,
      limits !== UNLIMITED && shortenedNote(result),
      topic !== UNMARKED_TOPIC && `<!-- consilium:topic ${topic} -->`,
      state,
      REPORT_MARKER,
    ),
  );
}

/** What a result's comment is about. A later one replaces it only if it is about the same. */
export function topicOf({ mode = "advise", id = "", metadata }: RunResult): string {
  return metadata?.followUpOf ? `follow-up-${id.replace(/\W/g, "")}` : mode;
}

export function topicOfComment(body: string): string | undefined {
  const ending = ENDING.exec(body.trimEnd());
  return ending ? (ending[1] ?? UNMARKED_TOPIC) : undefined;
}

function longestThatFits(compose: (limits: Limits) => string): string {
  let comment = compose(UNLIMITED);
  const limits = { ...UNLIMITED };
  for (const [limit, floor] of SHORTENING) {
    if (comment.length <= COMMENT_LENGTH) break;
    let tooMuch = Math.min(limits[limit], COMMENT_LENGTH);
    limits[limit] = floor;
    comment = compose(limits);
    // Once the floor fits, a binary search wins back what there is room for, to within one percent.
    while (comment.length <= COMMENT_LENGTH && tooMuch - limits[limit] > 1 + limits[limit] / 100) {
      const middle = Math.floor((limits[limit] + tooMuch) / 2);
      const longer = compose({ ...limits, [limit]: middle });
      if (longer.length > COMMENT_LENGTH) {
        tooMuch = middle;
      } else {
        limits[limit] = middle;
        comment = longer;
      }
    }
  }
  return comment;
}

function writeOpening(outline: Outline, hasTitle: boolean, limits: Limits): string {
  const { title, tone, headline, reason, notices, conclusion } = outline;
  const line = (text: string): Inline[] => parseSentence(clip(text, limits.sentence));
  const quotedTitle: Block = { kind: "quote", blocks: [paragraph(...line(title))] };
  return toMarkdown([
    heading(2, `${ICONS[tone]}Consilium: `, ...line(headline)),
    ...(reason ? [paragraph(...line(reason))] : []),
    ...(hasTitle ? [quotedTitle] : []),
    ...bullets(notices.slice(0, limits.members).map((notice) => ["⚠️ ", ...line(notice)])),
    ...leftOut(notices.length - limits.members, "notice"),
    ...conclusion.slice(0, limits.conclusion).flatMap((block) => shorten(block, limits, Infinity, "item")),
    ...leftOut(conclusion.length - limits.conclusion, "passage"),
  ]);
}

function writePart({ title, role, unit = "item", blocks }: Part, limits: Limits): string {
  const isFolded = role === "caveats" || role === "details";
  const most = isFolded || role === "settled" ? limits[role] : limits.entries;
  const shown = numberCards(blocks, limits.wholeCards).flatMap((block) => shorten(block, limits, most, unit));
  return isFolded ? folded(title, shown, false) : toMarkdown([heading(3, title), ...shown]);
}

/** A part that is made of cards becomes one numbered list, in which only the first `whole` keep their grounds. */
function numberCards(blocks: Block[], whole: number): Block[] {
  if (!blocks.every((block) => block.kind === "card")) return blocks;
  const cards = blocks.map((card, index) => (index < whole ? card : { ...card, blocks: [] }));
  return [{ kind: "list", start: 1, items: asItems(cards) }];
}

/** The block within the limits, with at most `most` items or rows, and a note of those that had to go. */
function shorten(block: Block, limits: Limits, most: number, unit: string): Block[] {
  const inner = (blocks: Block[]): Block[] => blocks.flatMap((each) => shorten(each, limits, Infinity, unit));
  const line = (content: Inline[]): Inline[] => {
    const text = plainText(content);
    return text.length > limits.sentence ? [clip(text, limits.sentence)] : content;
  };
  switch (block.kind) {
    case "markdown":
      return upTo(block.text, limits.conclusion, (text) => parseMarkdown(text, block.level));
    case "paragraph":
    case "heading":
      return [{ ...block, content: line(block.content) }];
    case "code":
      return [{ ...block, text: clip(block.text, limits.sentence) }];
    case "list": {
      const items = block.items.slice(0, most).map((item) => ({ ...item, blocks: inner(item.blocks) }));
      return [{ ...block, items }, ...leftOut(block.items.length - most, unit)];
    }
    case "table": {
      const rows = block.rows.slice(0, most).map((row) => row.map(line));
      return [...(most > 0 ? [{ ...block, rows }] : []), ...leftOut(block.rows.length - most, unit)];
    }
    case "card": {
      const place = clip(block.place, limits.sentence);
      const support = { text: clip(block.support.text, limits.sentence) };
      const remarks = block.remarks.map(line);
      return [{ ...block, place, support, remarks, title: line(block.title), blocks: inner(block.blocks) }];
    }
    default:
      return ["blocks" in block ? { ...block, blocks: inner(block.blocks) } : block];
  }
}

function writeAnswers(experts: AgentResult[], { mustRead }: Outline, limits: Limits): string {
  const answers = experts.slice(0, limits.members).map((expert) => {
    const { agent, model, success, duration, usage, errorCode } = expert;
    const time = duration !== undefined && formatDuration(duration);
    const outcome = success ? formatSpend(usage) : (errorCode ?? "failed");
    const summary = [agent, model, time, outcome].filter(Boolean).join(" · ");
    const failure = success ? [] : [paragraph(em(clip(causeOf(expert), limits.sentence)))];
    const words = upTo(writtenBy(expert), limits.answer, (text) => answerBlocks(text, 4));
    return folded(summary, [...failure, ...words], mustRead.includes(expert));
  });
  return paragraphs(
    answers.length > 0 && toMarkdown([heading(3, "Answers")]),
    ...answers,
    toMarkdown(leftOut(experts.length - answers.length, "answer")),
  );
}

function folded(summary: string, blocks: Block[], isOpen: boolean): string {
  const opening = `<details${isOpen ? " open" : ""}>\n<summary>${toTagText(summary)}</summary>`;
  return paragraphs(opening, toMarkdown(blocks), "</details>");
}

/** Text is cut before it is parsed, so a cut never leaves a fence or a table open. */
function upTo(text: string, limit: number, parse: (text: string) => Block[]): Block[] {
  const length = Math.min(limit, COMMENT_LENGTH);
  const shown = length > 0 ? parse(clip(text, length)) : [];
  return [...shown, ...leftOut(text.length - length, "character")];
}

function leftOut(count: number, noun: string): Block[] {
  return count > 0 ? [paragraph(em(`${plural(count, noun)} left out to fit.`))] : [];
}

function shortenedNote({ id = "" }: RunResult): string {
  const whole = /^[\w.-]{1,80}$/.test(id) ? code(`consilium report ${id}`) : "The HTML report";
  const note = `Shortened to fit a comment of ${plural(COMMENT_LENGTH, "character")}. `;
  return toMarkdown([paragraph(note, whole, " has all of it.")]);
}
