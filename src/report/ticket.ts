// A ticket as a document: title, context, actions as a checklist, risks. Jira and Linear differ only in the writer.

import { type RunResult, writtenBy } from "../council/result.ts";
import type { Block, ListItem, Part } from "../document/blocks.ts";
import { bullets, em, heading, paragraph, section, strong } from "../document/blocks.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { asItems } from "../document/simplify.ts";
import { clip, plural } from "../platform/text.ts";
import { answerBlocks, type Outline, outlineOf, type ReportOptions } from "./outline.ts";

interface Content {
  context: Block[];
  actions: ListItem[];
  risks: Block[];
}

// A task may carry a whole diff, which has no place in a ticket.
const TASK_LENGTH = 2000;

export function ticketOf(result: RunResult, document: Block[], options?: ReportOptions): Block[] {
  const outline = outlineOf(result, document, "ticket", options);
  const { title, tone, headline, reason, mustRead, notices, facts } = outline;
  const { task = "" } = result;
  const { context, actions, risks } = fromParts(outline);
  const why = reason ? [". ", ...parseSentence(reason)] : [];
  // "The council's answer" would tell the reader of a ticket nothing.
  const verdict = tone === "plain" ? [] : [paragraph(strong(headline), ...why)];
  const answers = mustRead.flatMap((expert) =>
    section(3, [expert.agent, expert.model].filter(Boolean).join(" · "), answerBlocks(writtenBy(expert), 4)),
  );
  const checklist: Block = { kind: "list", items: actions.map((item) => ({ ...item, checked: false })) };
  return [
    heading(1, title),
    ...section(2, "Context", [...verdict, ...(task.trim() === title ? [] : quotedTask(task)), ...context]),
    ...section(2, "Actions", [actions.length > 0 ? checklist : paragraph("The report lists no actions.")]),
    ...section(2, "Risks", risks),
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
