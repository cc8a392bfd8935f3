// The answers of a comparison, each with its time, tokens and cost.

import { paragraphs } from "../domain/prompt.ts";
import type { AgentResult } from "../domain/result.ts";
import { writtenBy } from "../domain/result.ts";
import { causeOf } from "./failure.ts";
import { heading } from "./markup/document.ts";
import { toMarkdown } from "./markup/markdown.ts";
import { formatCost, formatDuration, formatTokens } from "./quantities.ts";

/** A fallback's answer must not pass for that of the model in the title. */
export function comparedName({ agent, model }: AgentResult): string {
  return model === undefined || agent === model ? agent : `${agent} (${model})`;
}

export function measuresOf({ duration, usage }: AgentResult): string[] {
  return [
    duration === undefined ? "time unknown" : formatDuration(duration),
    formatTokens(usage),
    formatCost(usage?.cost),
  ];
}

/** The answer as it came, or else the failure and whatever had arrived. */
export function comparedText(member: AgentResult): string {
  return paragraphs(!member.success && `No answer. ${causeOf(member)}`, member.hint, writtenBy(member));
}

/** Who is missing and why is added to the text of any mode, so it is not here. */
export function renderComparison(members: AgentResult[]): string {
  const header = [["Model"], ["Time"], ["Tokens"], ["Cost"]];
  const rows = members.map((member) => [comparedName(member), ...measuresOf(member)].map((cell) => [cell]));
  return paragraphs(
    toMarkdown([{ kind: "table", header, rows }]),
    ...members
      .filter(({ text }) => text !== "")
      .flatMap((member) => [toMarkdown([heading(2, comparedName(member))]), member.text]),
  );
}
