// A ticket as a document: title, context, actions as a checklist, risks. Jira and Linear differ only in the writer.

import { type RunResult, writtenBy } from "../council/result.ts";
import type { Block, ListItem, Part } from "../document/blocks.ts";
import { bullets, em, heading, paragraph, plainText, section, strong } from "../document/blocks.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { asItems, simplify } from "../document/simplify.ts";
import { clip, plural } from "../platform/text.ts";
import { answerBlocks, type Outline, outlineOf, type ReportOptions } from "./outline.ts";

interface Content {
  context: Block[];
  actions: ListItem[];
  risks: Block[];
}

// A task may carry a whole diff, which has no place in a ticket.
const TASK_LENGTH = 2000;
const ACTIONS_HEADING = /action|next steps|to.?do|действи|шаги|acci[oó]n|açõ|maßnahm|行动|措施|アクション/i;
const RISKS_HEADING = /risk|risi[kc]|risqu|risc[oh]|riesg|ри[сз]к|ризик|风险|リスク/i;

export function ticketOf(result: RunResult, document: Block[], options?: ReportOptions): Block[] {
  const outline = outlineOf(result, document, "ticket", options);
  const { title, tone, headline, reason, conclusion, parts, mustRead, notices, facts } = outline;
  const { task = "" } = result;
  const { context, actions, risks } = parts.length > 0 ? fromParts(outline) : fromPlan(simplify(conclusion));
  const why = reason ? [". ", ...parseSentence(reason)] : [];
  // "The council's plan" would tell the reader of a ticket nothing.
  const verdict = tone === "plain" ? [] : [paragraph(strong(headline), ...why)];
  const answers = mustRead.flatMap((expert) =>
    section(3, [expert.agent, expert.model].filter(Boolean).join(" · "), answerBlocks(writtenBy(expert), 4)),
  );
  const checklist: Block = { kind: "list", items: actions.map((item) => ({ ...item, checked: false })) };
  return [
    heading(1, title),
    ...section(2, "Context", [...verdict, ...(task.trim() === title ? [] : quotedTask(task)), ...context]),
    ...section(2, "Actions", [actions.length > 0 ? checklist : paragraph("The report lists no actions.")]),
    ...section(2, "Risks", risks.length > 0 ? risks : [paragraph("The report lists no risks.")]),
    ...section(2, "Warnings", bullets(notices.map(parseSentence))),
    ...section(2, "Answers", answers),
    { kind: "rule" },
    paragraph(em([result.id ? `Consilium run ${result.id}` : "Consilium", ...facts].join(" · "))),
  ];
}

function quotedTask(task: string): Block[] {
  if (!task.trim()) return [];
  const rest = task.length - TASK_LENGTH;
  const note = rest > 0 ? [paragraph(em(`${plural(rest, "character")} of the task left out.`))] : [];
  return [{ kind: "quote", blocks: [...parseMarkdown(clip(task, TASK_LENGTH), 3), ...note] }];
}

/** Puts each part where its role belongs. Those for reference stay out of a ticket. */
function fromParts({ conclusion, parts }: Outline): Content {
  const withRole = (wanted: Part["role"]): Part[] => parts.filter(({ role }) => role === wanted);
  const titled = ({ title, blocks }: Part): Block[] => section(3, title, blocks);
  return {
    context: [...conclusion, ...withRole(undefined).flatMap(titled), ...withRole("settled").flatMap(titled)],
    actions: withRole("actions").flatMap(({ blocks }) => asItems(blocks)),
    risks: [...withRole("risks").flatMap(({ blocks }) => blocks), ...withRole("caveats").flatMap(titled)],
  };
}

/** Moves the plan's actions and risks to their places. Whatever is neither stays in the context, in its order. */
function fromPlan(plan: Block[]): Content {
  const passages = splitAtHeadings(plan);
  const risky = passages.filter(({ title }) => RISKS_HEADING.test(title) && !ACTIONS_HEADING.test(title));
  const others = passages.filter((passage) => !risky.includes(passage));
  const listsIn = (some: Passage[]) => some.flatMap(({ body }) => body).filter((block) => block.kind === "list");
  const [underHeading] = listsIn(others.filter(({ title }) => ACTIONS_HEADING.test(title)));
  // In a language that the patterns lack, the actions are still the first numbered list.
  const actions = underHeading ?? listsIn(others).find(({ start }) => start !== undefined);
  return {
    context: others.flatMap(({ head, body }) => {
      const rest = body.filter((block) => block !== actions);
      const heldOnlyActions = rest.length === 0 && body.length > 0;
      return heldOnlyActions ? [] : [...head, ...rest];
    }),
    actions: actions?.items ?? [],
    risks: risky.flatMap(({ head, body }) => (body.length > 0 ? body : head)),
  };
}

interface Passage {
  title: string;
  head: Block[];
  body: Block[];
}

/** Without headings, the bold opening of a paragraph serves as one, as in "**Main risk:** …". */
function splitAtHeadings(blocks: Block[]): Passage[] {
  const passages: Passage[] = [{ title: "", head: [], body: [] }];
  const hasHeadings = blocks.filter(({ kind }) => kind === "heading").length > 1;
  for (const block of blocks) {
    const label = hasHeadings ? undefined : boldOpening(block);
    if (block.kind === "heading") passages.push({ title: plainText(block.content), head: [block], body: [] });
    else if (block.kind === "rule") passages.push({ title: "", head: [], body: [] });
    else if (label !== undefined) passages.push({ title: label, head: [], body: [block] });
    else passages.at(-1)?.body.push(block);
  }
  return passages;
}

function boldOpening(block: Block): string | undefined {
  const opening = block.kind === "paragraph" ? block.content[0] : undefined;
  return typeof opening === "object" && opening.kind === "strong" ? plainText([opening]) : undefined;
}
