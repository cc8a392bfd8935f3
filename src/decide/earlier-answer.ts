// `decide --from RUN`: a vote on what an earlier run proposed.

import { concludedText } from "../council/log.ts";
import type { Run } from "../council/plan.ts";
import { blindName } from "../council/prompts.ts";
import { warningsOf } from "../council/result.ts";
import { type Block, type Inline, plainText } from "../document/blocks.ts";
import { parseMarkdown } from "../document/parse.ts";
import { UsageError } from "../platform/errors.ts";
import { paragraphs } from "../platform/prompt.ts";
import { gistOf, oneLine } from "../platform/text.ts";
import { type DecideRequest, type Decision, decideInputOf } from "./decision.ts";

/** "Option A: Redis", as a heading, a paragraph or an item. */
const LABEL = /^(?:option|alternative|approach|choice) (?:[a-z]|\d{1,2}) ?[:.)–—-] ?/i;
/** Only a list that is announced as one of options counts. Most lists in an answer are steps or risks. */
const ANNOUNCES_OPTIONS = /\b(?:options|alternatives|approaches|choices|candidates)\b/i;
/** What follows it describes the option. */
const END_OF_NAME = /: | [–—-] |\. /;

/** What an expert held, in its opening words. */
interface Position {
  agent: string;
  text: string;
}

/** A run of any mode, with the fields of a result that a vote can build on. */
type EarlierRun = Run & { decision?: Decision; advice?: { positions: Position[] } };

/** Fills in what `asked` leaves out: the topic, the options and the criteria. */
export function withEarlierAnswer(asked: DecideRequest, run: EarlierRun): DecideRequest {
  const earlier = decideInputOf(run.plan);
  const answers = run.experts.filter(({ success }) => success).map(({ text }) => text);
  if (answers.length === 0) {
    throw new UsageError(`Run ${run.id} has no answer to take options from. Finish it: consilium --resume ${run.id}`);
  }
  const conclusion = run.success && run.mode !== "compare" ? concludedText(run.log) : undefined;
  const texts = conclusion === undefined ? answers : [conclusion, ...answers];
  const candidates = [
    earlier?.options ?? [],
    ...(run.decision ? [Object.keys(run.decision.votes)] : texts.map(optionsIn)),
  ];
  const given = asked.decide?.options ?? [];
  const found = candidates.find(({ length }) => length > 1) ?? [];
  const options = given.length > 0 ? given : found;
  const notices = [
    options.length === 0 && `Run ${run.id} lists no options, so members name their own. --option gives them some.`,
    run.plan.brief.parts.length > 0 &&
      `The files or diff of run ${run.id} are not sent again. Attach what the vote needs.`,
  ];
  const request = {
    ...asked,
    task: asked.task.trim() || run.task,
    decide: { options, criteria: asked.decide?.criteria ?? earlier?.criteria },
    warnings: [...(asked.warnings ?? []), ...warningsOf("input", notices)],
  };
  // Members who saw the earlier votes would not vote on their own.
  if (run.decision) return request;
  if (asked.context?.piped !== undefined) {
    throw new UsageError("--from and piped material cannot be combined. Attach it with --file or --diff instead.");
  }
  // A conclusion speaks for the answers behind it, unless the options are in one of those.
  const source = texts.find((text) => optionsIn(text).length > 1);
  const shown = conclusion === undefined ? answers : [...new Set([conclusion, source ?? conclusion])];
  const positions = conclusion === undefined ? [] : positionsOf(run);
  const piped = paragraphs(
    quoted("An earlier question", run.task),
    ...shown.map((text) => quoted("An answer to it", text)),
    // Under roles, since a voter favours its own model.
    ...positions.map(({ agent, text }) => quoted(`The position of one expert (${blindName(run.plan, agent)})`, text)),
  );
  return { ...request, context: { ...asked.context, piped } };
}

/** Advice that was stored without positions has the opening of each answer instead. */
function positionsOf({ mode, advice, experts }: EarlierRun): Position[] {
  if (advice) return advice.positions;
  if (mode !== "advise") return [];
  return experts.filter(({ success }) => success).map(({ agent, text }) => ({ agent, text: gistOf(text) }));
}

/** Quoted, so that a diff in an answer is not taken for a change. */
function quoted(label: string, text: string): string {
  return `${label}:\n${text.replace(/^/gm, "> ")}`;
}

/** The names of the options that a Markdown text sets out, each once. */
export function optionsIn(markdown: string): string[] {
  const blocks = parseMarkdown(markdown);
  const labelled = blocks.flatMap(linesOf).filter((line) => LABEL.test(textOf(line)));
  const list = blocks.find((block, index) => {
    const before = blocks[index - 1];
    return block.kind === "list" && before && "content" in before && ANNOUNCES_OPTIONS.test(textOf(before.content));
  });
  const names = (labelled.length > 1 || !list ? labelled : linesOf(list)).map(nameOf).filter(Boolean);
  return [...new Map(names.map((name) => [name.toLowerCase(), name])).values()];
}

function linesOf(block: Block): Inline[][] {
  if (block.kind === "list") {
    return block.items.flatMap(({ blocks: [first] }) => (first ? linesOf(first).slice(0, 1) : []));
  }
  return "content" in block ? [block.content] : [];
}

function nameOf(line: Inline[]): string {
  const [first] = line;
  const bold = typeof first === "object" && first.kind === "strong" ? textOf(first.content).replace(LABEL, "") : "";
  const text = bold && !LABEL.test(`${bold}:`) ? bold : textOf(line).replace(LABEL, "");
  return (text.split(END_OF_NAME)[0] ?? "").replace(/[.:]$/, "").trim();
}

const textOf = (content: Inline[]): string => oneLine(plainText(content));
