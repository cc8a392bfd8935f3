// Advice and a comparison as documents.

import type { AgentResult, RunResult } from "../council/result.ts";
import {
  type Block,
  bullets,
  heading,
  type Inline,
  only,
  paragraph,
  part,
  RUNNING_TEXT,
  section,
  strong,
  textTable,
  type Verdict,
} from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { splitMarkdown } from "../document/passages.ts";
import { formatSpend, formatTokens } from "../harness/usage.ts";
import { paragraphs } from "../platform/prompt.ts";
import { formatDuration, plural } from "../platform/text.ts";
import { nameWithModel } from "../report/outline.ts";
import { type Advice, type Point, stepsIn } from "./points.ts";

const NO_ANSWER: Verdict = { kind: "verdict", tone: "bad", headline: "No expert answered" };

export const FIRST_ANSWER_LABEL = "This is the chair's first answer. It was not revised with the experts' answers.";

/** What the built-in experts are called where people read. */
const PLAIN_NAMES: Record<string, string> = { arch: "Architecture", ux: "Users", ba: "Business", sec: "Security" };

export type AdviceResult = Pick<RunResult, "text" | "success" | "experts"> & { advice?: Advice };

/** The answer, then each expert's position. This also serves a run of any mode that ended before its conclusion. */
export function adviceDocument(result: AdviceResult): Block[] {
  const { text, advice } = result;
  const answer: Block[] = text.trim() ? [{ kind: "markdown", text, level: 3 }] : [];
  const isAccounted = advice?.points.some(({ used }) => used) === true;
  const unused = advice && isAccounted ? unusedPoints(advice, result) : [];
  return [
    adviceVerdict(result),
    only(["text", "terminal", "comment"], answer),
    only(["page"], advice && isAccounted ? withPointsBehind(advice, result) : answer),
    only(["ticket"], asTicket(text)),
    only(
      ["page", "comment", "ticket"],
      part({ id: "positions", title: "Each expert's position", unit: "position" }, positionLines(result)),
    ),
    only(["page"], part({ id: "unused", title: "Points that the answer does not use", role: "details" }, unused)),
  ];
}

/** A line for each expert, in its own words, so that no chair can hide a dissent. */
function positionLines({ advice, experts }: Pick<AdviceResult, "advice" | "experts">): Block[] {
  const lines = (advice?.positions ?? []).map(({ agent, text }): Inline[] => {
    const model = experts.find((expert) => expert.agent === agent)?.model;
    return [strong(plainName(agent)), model && model !== agent ? ` (${model}): ` : ": ", ...parseSentence(text)];
  });
  return bullets(lines);
}

/** What follows the answer in a terminal, a file or a tool's result. */
export function renderPositions(result: Pick<AdviceResult, "advice" | "experts">): string {
  return toMarkdown(section(2, "Each expert's position", positionLines(result)));
}

function plainName(agent: string): string {
  const [, role = "", copy] = /^(.*?)(?:-(\d+))?$/s.exec(agent) ?? [];
  if (!Object.hasOwn(PLAIN_NAMES, role)) return agent;
  return copy ? `${PLAIN_NAMES[role]} ${copy}` : `${PLAIN_NAMES[role]}`;
}

/** The answer, with the points behind each statement folded under it. */
function withPointsBehind({ statements, points }: Advice, result: AdviceResult): Block[] {
  const blocks: Block[] = [];
  for (const statement of statements) {
    const behind = points.filter(({ id }) => statement.points.includes(id));
    const names = [...new Set(behind.map(({ agent }) => plainName(agent)))];
    const summary = `${plural(behind.length, "point")} from ${names.join(", ")}`;
    const fold: Block[] = behind.length > 0 ? [{ kind: "fold", summary, blocks: quotePoints(behind, result) }] : [];
    const own = parseMarkdown(statement.text, 3);
    const [list, before] = [own.at(-1), blocks.at(-1)];
    if (list?.kind !== "list") {
      blocks.push(...own, ...fold);
      continue;
    }
    // Each item is a statement of its own, and they join into one list again.
    list.items.at(-1)?.blocks.push(...fold);
    const isSequel =
      own.length === 1 && before?.kind === "list" && (before.start === undefined) === (list.start === undefined);
    if (isSequel) before.items.push(...list.items);
    else blocks.push(...own);
  }
  return blocks;
}

function quotePoints(points: Point[], { experts }: AdviceResult): Block[] {
  return experts.flatMap(({ agent, model }): Block[] => {
    const own = points.filter((point) => point.agent === agent);
    if (own.length === 0) return [];
    const quotes = own.map(
      ({ text }): Block => ({ kind: "quote", blocks: parseMarkdown(splitMarkdown(text)[0]?.body ?? text, 5) }),
    );
    return [paragraph(strong(plainName(agent)), model && model !== agent ? ` (${model})` : ""), ...quotes];
  });
}

function unusedPoints({ points }: Advice, result: AdviceResult): Block[] {
  const unused = points.filter(({ used }) => !used);
  if (unused.length === 0) return [];
  const summary = `${unused.length} of ${plural(points.length, "point")}`;
  return [{ kind: "fold", summary, blocks: quotePoints(unused, result) }];
}

/** The answer's steps become the ticket's checklist, and the rest its context. */
function asTicket(text: string): Block[] {
  const passages = splitMarkdown(text);
  const steps = stepsIn(passages);
  const context = paragraphs(...passages.filter((each) => !steps.includes(each)).map((each) => each.text));
  const items = steps.map(({ body }) => ({ blocks: parseMarkdown(body, 4) }));
  const actions: Block[] = items.length > 0 ? [{ kind: "list", items }] : [];
  return [...parseMarkdown(context, 3), ...part({ id: "actions", title: "Actions", role: "actions" }, actions)];
}

function adviceVerdict({ success, experts }: Pick<RunResult, "success" | "experts">): Verdict {
  if (success && experts.length === 0) return { kind: "verdict", tone: "plain", headline: "No expert was asked" };
  if (!experts.some((expert) => expert.success)) return { ...NO_ANSWER, mustRead: namesOf(experts) };
  if (success) return { kind: "verdict", tone: "plain", headline: "The council's answer" };
  const reason = "Every answer that arrived is shown in full.";
  return { kind: "verdict", tone: "unsure", headline: "No conclusion", reason, mustRead: namesOf(experts) };
}

/** Each model's time, tokens and cost, and its answer as it came. */
export function comparisonDocument({ experts }: Pick<RunResult, "experts">): Block[] {
  const count = experts.filter(({ success }) => success).length;
  const answered: Verdict = { kind: "verdict", tone: "plain", headline: `${plural(count, "answer")} to compare` };
  const rows = experts.map((expert) => [nameWithModel(expert), ...measuresOf(expert)]);
  const answers = experts
    .filter(({ text }) => text !== "")
    .flatMap((expert): Block[] => [
      heading(2, nameWithModel(expert)),
      { kind: "markdown", text: expert.text, level: 3 },
    ]);
  return [
    { ...(count > 0 ? answered : NO_ANSWER), mustRead: namesOf(experts) },
    only(RUNNING_TEXT, [textTable(["Model", "Time", "Tokens", "Cost"], rows), ...answers]),
  ];
}

export function measuresOf({ duration, usage }: AgentResult): string[] {
  const time = duration === undefined ? "time unknown" : formatDuration(duration);
  return [time, formatTokens(usage), formatSpend(usage)];
}

function namesOf(members: AgentResult[]): string[] {
  return members.map(({ agent }) => agent);
}
