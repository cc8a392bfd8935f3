// A ticket as a document: title, context, actions as a checklist, risks. Jira and Linear differ only in the writer.

import type { AgentResult, ConsiliumResult } from "../council/result.ts";
import { writtenBy } from "../council/result.ts";
import type { Decision } from "../decide/decision.ts";
import {
  type Block,
  bullets,
  em,
  heading,
  type ListItem,
  paragraph,
  plainText,
  section,
  strong,
} from "../document/blocks.ts";
import { parseMarkdown, parseSentence } from "../document/parse.ts";
import { plural } from "../platform/quantities.ts";
import { clip } from "../platform/text.ts";
import type { Review } from "../review/finding.ts";
import { stands } from "../review/finding-facts.ts";
import { answerBlocks, outlineOf, type ReportOptions } from "./outline.ts";
import { findingFix, findingLine, findingQuote, riskLines, skippedFiles, votesAndDissent } from "./sections.ts";

interface Content {
  context: Block[];
  actions: ListItem[];
  risks: Block[];
}

// A task may carry a whole diff, which has no place in a ticket.
const TASK_LENGTH = 2000;
const ACTIONS_HEADING = /action|next steps|to.?do|действи|шаги|acci[oó]n|açõ|maßnahm|行动|措施|アクション/i;
const RISKS_HEADING = /risk|risi[kc]|risqu|risc[oh]|riesg|ри[сз]к|ризик|风险|リスク/i;

export function ticketOf(result: ConsiliumResult, options?: ReportOptions): Block[] {
  const { title, headline, reason, conclusion, notices, facts, answersStandIn } = outlineOf(result, options);
  const { review, decision, experts, task = "" } = result;
  const words = parseMarkdown(conclusion, 3);
  const { context, actions, risks } = review
    ? fromReview(review, experts, words)
    : decision
      ? fromDecision(decision, words)
      : fromPlan(words);
  const verdict =
    review || decision || !result.success
      ? [paragraph(strong(headline), ...(reason ? [". ", ...parseSentence(reason)] : []))]
      : [];
  const toRead = experts.filter(({ agent }) => answersStandIn || review?.unreadable.includes(agent));
  const answers = toRead.flatMap((expert) =>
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

function fromReview({ findings, coverage }: Review, experts: AgentResult[], words: Block[]): Content {
  const setAside = findings
    .filter((finding) => !stands(finding))
    .map((finding) => ({ blocks: [findingLine(finding, experts)] }));
  return {
    context: words,
    actions: findings.filter(stands).map((finding) => ({
      blocks: [findingLine(finding, experts), ...findingQuote(finding), ...findingFix(finding)],
    })),
    risks: [
      ...section(3, "Findings set aside", setAside.length > 0 ? [{ kind: "list", items: setAside }] : []),
      ...section(3, "Not reviewed", skippedFiles(coverage.skipped)),
    ],
  };
}

function fromDecision(decision: Decision, words: Block[]): Content {
  const { verdict, votes, ballots } = decision;
  const step =
    verdict === null ? `Choose between ${Object.keys(votes).join(", ") || "the options"}` : `Go ahead with ${verdict}`;
  const checks = ballots
    .filter(({ wouldChangeMind }) => wouldChangeMind.trim())
    .map(({ member, wouldChangeMind }) => [
      `Check what would change the vote of ${member}: `,
      ...parseSentence(wouldChangeMind),
    ]);
  return {
    context: [...words, ...votesAndDissent(decision, 3)],
    actions: [...checks, [step]].map((line) => ({ blocks: [paragraph(...line)] })),
    risks: bullets(riskLines(decision)),
  };
}

/** Moves the plan's actions and risks to their places. Whatever is neither stays in the context, in its order. */
function fromPlan(plan: Block[]): Content {
  const parts = splitAtHeadings(plan);
  const isList = (block: Block) => block.kind === "list";
  const risky = parts.filter(({ title }) => RISKS_HEADING.test(title) && !ACTIONS_HEADING.test(title));
  const others = parts.filter((part) => !risky.includes(part));
  // In a language that the patterns lack, the actions are still the first numbered list.
  const list =
    others.find(({ title, body }) => ACTIONS_HEADING.test(title) && body.some(isList))?.body.find(isList) ??
    others.flatMap(({ body }) => body).find((block) => block.kind === "list" && block.start !== undefined);
  return {
    context: others.flatMap(({ head, body }) => {
      const rest = body.filter((block) => block !== list);
      return rest.length === 0 && body.length > 0 ? [] : [...head, ...rest];
    }),
    actions: list?.kind === "list" ? list.items : [],
    risks: risky.flatMap(({ head, body }) => (body.length > 0 ? body : head)),
  };
}

interface Part {
  title: string;
  head: Block[];
  body: Block[];
}

/** Without headings, the bold opening of a paragraph serves as one, as in "**Main risk:** …". */
function splitAtHeadings(blocks: Block[]): Part[] {
  const parts: Part[] = [{ title: "", head: [], body: [] }];
  const hasHeadings = blocks.filter(({ kind }) => kind === "heading").length > 1;
  for (const block of blocks) {
    const opening = !hasHeadings && block.kind === "paragraph" ? block.content[0] : undefined;
    if (block.kind === "heading") parts.push({ title: plainText(block.content), head: [block], body: [] });
    else if (typeof opening === "object" && opening.kind === "strong") {
      parts.push({ title: plainText([opening]), head: [], body: [block] });
    } else if (block.kind === "rule") parts.push({ title: "", head: [], body: [] });
    else parts.at(-1)?.body.push(block);
  }
  return parts;
}
