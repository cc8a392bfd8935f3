// The sections about the members: their answers, a timeline of their attempts, and what they cost.
import type { AgentResult, AnswerPart, Attempt, RunResult } from "../council/result.ts";
import { causeOf, formatRunCost, writtenBy } from "../council/result.ts";
import { type Block, paragraph, section } from "../document/blocks.ts";
import { type Html, html, prose, scrollingTable, sentence, tableHead } from "../document/html.ts";
import { formatSpend, sumUsage, type Usage } from "../harness/usage.ts";
import { formatDuration } from "../platform/text.ts";
import { answerBlocks, type Outline } from "./outline.ts";

/** A part of the page, with its entry in the navigation. */
export interface Section {
  id: string;
  title: string;
  /** A few words beside the title. */
  note?: string;
  body: Html;
}

export function answersSection({ experts, metadata }: RunResult, { parts, mustRead }: Outline): Section | undefined {
  if (experts.length === 0) return undefined;
  // Where the parts above lay the answers out, as findings or ballots, their source starts folded.
  const isOpen = (expert: AgentResult): boolean => parts.length === 0 || !expert.success || mustRead.includes(expert);
  const cards = experts.map((expert) => answerCard(expert, isOpen(expert)));
  const wording = metadata?.consensus?.summary;
  return {
    id: "answers",
    title: "Answers",
    note: "Each was written without sight of the others",
    body: html`<div class="answers${experts.length === 3 && " three"}">${cards}</div>${wording && prose([paragraph(wording)])}`,
  };
}

function answerCard(expert: AgentResult, isOpen: boolean): Html {
  const { agent, model, success, hint, parts = [] } = expert;
  const words = writtenBy(expert);
  const summary = [
    html`<h3>${agent}</h3>`,
    model !== agent && html`<span class="place">${model}</span>`,
    !success && html`<span class="tag bad">Failed</span>`,
  ];
  const failure = [
    sentence(causeOf(expert)),
    hint && html`<br>${sentence(hint)}`,
    words && html`<br>This much had arrived:`,
  ];
  const blocks = parts.length > 0 ? labelledReplies(parts) : answerBlocks(words, 4);
  return html`<details class="card answer"${isOpen && html` open`}>
<summary>${summary}</summary>
${!success && html`<p class="failure">${failure}</p>`}${words && prose(blocks)}
</details>
`;
}

function labelledReplies(parts: AnswerPart[]): Block[] {
  const isSplit = parts.some(({ index }) => index > 0);
  return parts.flatMap(({ index, text, correction = "" }) => [
    ...section(4, isSplit ? `Part ${index + 1}` : "First reply", answerBlocks(text, 5)),
    ...section(4, "Asked again", answerBlocks(correction, 5)),
  ]);
}

/** The experts and the chair, if it was asked, with the names that they are shown under. */
function membersOf({ experts, chair }: RunResult): [name: string, member: AgentResult][] {
  const named = experts.map((expert): [string, AgentResult] => [expert.agent, expert]);
  const asked = !chair.skipped && (chair.success || chair.duration || chair.attempts?.length);
  return asked ? [...named, ["Chair", chair]] : named;
}

export function timelineSection(result: RunResult): Section | undefined {
  const members = membersOf(result);
  const recorded = members.some(([, member]) => member.attempts?.length);
  // 1.4.1 kept only each member's duration.
  const attemptsOf = (member: AgentResult): Attempt[] => {
    const { attempts = [], duration, model = "" } = member;
    if (recorded || !duration) return attempts;
    return [{ ...member, model, duration, startedAt: member === result.chair ? result.parallelTime : 0 }];
  };
  const lanes = members.map(([name, member]) => ({ name, attempts: attemptsOf(member) }));
  const all = lanes.flatMap(({ attempts }) => attempts);
  if (all.length === 0) return undefined;
  const { offsetOf, length } = timeAxisOf(all);
  const percent = (ms: number): string => ((100 * ms) / length).toFixed(2);
  const rows = lanes.map(({ name, attempts }) => {
    const bars = attempts.map(
      (attempt) =>
        html`<i class="${attempt.errorCode ? "failed" : "answered"}" style="left:${percent(offsetOf(attempt))}%;width:${percent(attempt.duration)}%"></i>`,
    );
    return html`<li><b>${name}</b><div class="track" aria-hidden="true">${bars}</div><ol>${attempts.map(attemptItem)}</ol></li>`;
  });
  const axis = [0, length / 2, length].map((ms) => html`<span>${formatDuration(ms)}</span>`);
  return {
    id: "timeline",
    title: "Timeline",
    note: recorded ? undefined : "Start times were not recorded, so they are estimated",
    body: html`<div class="card"><div class="axis" aria-hidden="true">${axis}</div><ul class="timeline">${rows}</ul></div>`,
  };
}

// Longer than any wait between attempts, so it can only be the pause before a run was resumed.
const PAUSE = 10 * 60_000;

/** Time since the first attempt began, without the pauses. */
function timeAxisOf(attempts: Attempt[]): { offsetOf(attempt: Attempt): number; length: number } {
  const offsets = new Map<Attempt, number>();
  let origin = Number.NEGATIVE_INFINITY;
  let length = 0;
  for (const attempt of [...attempts].sort((a, b) => a.startedAt - b.startedAt)) {
    if (attempt.startedAt - origin - length > PAUSE) origin = attempt.startedAt - length;
    offsets.set(attempt, attempt.startedAt - origin);
    length = Math.max(length, attempt.startedAt - origin + attempt.duration);
  }
  return { offsetOf: (attempt) => offsets.get(attempt) ?? 0, length: length || 1 };
}

function attemptItem(attempt: Attempt, index: number, attempts: Attempt[]): Html {
  const { model, usedModel, part, duration, errorCode } = attempt;
  const earlier = attempts.slice(0, index).filter((other) => other.part === part);
  const reason = reasonFor(attempt, earlier.at(-1));
  const isSplit = attempts.some((other) => other.part);
  const facts = [
    isSplit && `part ${(part ?? 0) + 1}`,
    usedModel && usedModel !== model ? `${model}, answered by ${usedModel}` : model,
    formatDuration(duration),
  ];
  const tag = reason && html`<span class="tag">${reason}</span> `;
  const error = errorCode && html` · <span class="error">${causeOf(attempt)}</span>`;
  return html`<li>${tag}${facts.filter(Boolean).join(" · ")}${error}</li>`;
}

/** Why a member was asked once more. */
function reasonFor(attempt: Attempt, before: Attempt | undefined): string | undefined {
  if (!before) return undefined;
  if (before.model !== attempt.model) return "Fallback";
  return before.errorCode ? "Retry" : "Asked again";
}

const TOKEN_COLUMNS: [field: keyof Usage, label: string][] = [
  ["inputTokens", "Input"],
  ["outputTokens", "Output"],
  ["reasoningTokens", "Reasoning"],
  ["cacheReadTokens", "Cache read"],
  ["cacheWriteTokens", "Cache write"],
];

export function usageSection(result: RunResult): Section {
  const members = membersOf(result);
  // The result's own total writes 0 for what nobody reported.
  const total = sumUsage(members.map(([, { usage }]) => usage));
  const columns = TOKEN_COLUMNS.filter(([field], index) => index < 2 || total?.[field]);
  const cells = (usage: Usage | undefined): Html[] =>
    [
      ...columns.map(([field]) => usage?.[field]?.toLocaleString("en-US")),
      usage?.cost === undefined ? undefined : formatSpend(usage),
    ].map((amount) => (amount ? html`<td>${amount}</td>` : html`<td class="muted">unknown</td>`));
  const rows = members.map(
    ([name, { model, usage }]) =>
      html`<tr><th scope="row">${name}${model !== name && html` <span class="place">${model}</span>`}</th>${cells(usage)}</tr>`,
  );
  const head = tableHead(["Member", ...columns.map(([, label]) => label), "Cost"]);
  const table = html`${head}<tbody>${rows}</tbody>
<tfoot><tr><th scope="row">Reported</th>${cells(total)}</tr></tfoot>`;
  return {
    id: "usage",
    title: "Tokens and cost",
    note: formatRunCost(result),
    body: scrollingTable("Tokens and cost by member", table),
  };
}
