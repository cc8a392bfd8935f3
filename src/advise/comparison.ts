// The answers of a comparison, each with its time, tokens and cost.

import stringWidth from "fast-string-width";
import type { AgentResult } from "../council/result.ts";
import { causeOf, writtenBy } from "../council/result.ts";
import { heading } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { wrapText } from "../document/terminal.ts";
import { formatTokens } from "../harness/usage.ts";
import { paragraphs } from "../platform/prompt.ts";
import { formatCost, formatDuration } from "../platform/quantities.ts";
import { visible } from "../platform/text.ts";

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

/** Narrower than this, prose is hard to read and code is hopeless. */
const NARROWEST = 30;
const GUTTER = " │ ";

/** The answers side by side. Those that do not fit the terminal's width go on in a band below. */
export function renderComparisonColumns(
  members: AgentResult[],
  total: number,
  bold?: (text: string) => string,
): string {
  let fitting = members.length;
  while (fitting > 1 && columnWidth(fitting, total) < NARROWEST) fitting--;
  const bands = Math.ceil(members.length / fitting);
  const abreast = Math.ceil(members.length / bands);
  const width = Math.max(columnWidth(abreast, total), 10);

  return Array.from({ length: bands }, (_, band) => members.slice(band * abreast, (band + 1) * abreast))
    .map((band) =>
      [
        ...sideBySide(band.map(comparedName), width, bold),
        ...sideBySide(
          band.map((member) => measuresOf(member).join(" · ")),
          width,
        ),
        ruleAcross(band.length, width),
        ...sideBySide(
          band.map((member) => comparedText(member).trimEnd()),
          width,
        ),
      ].join("\n"),
    )
    .join("\n\n");
}

/** The width of each of `count` equal columns. */
function columnWidth(count: number, total: number): number {
  return Math.floor((total - GUTTER.length * (count - 1)) / count);
}

/** One row of cells, each wrapped to `width` and none cut. `style` dresses a line once it has been measured. */
function sideBySide(cells: string[], width: number, style = (line: string): string => line): string[] {
  const columns = cells.map((cell) =>
    visible(cell)
      .split("\n")
      .flatMap((line) => wrap(line, width)),
  );
  const height = Math.max(...columns.map((lines) => lines.length));
  return Array.from({ length: height }, (_, row) =>
    columns
      .map((lines) => lines[row] ?? "")
      .map((line) => (line && style(line)) + " ".repeat(Math.max(0, width - stringWidth(line))))
      .join(GUTTER)
      .trimEnd(),
  );
}

function ruleAcross(count: number, width: number): string {
  return Array.from({ length: count }, () => "─".repeat(width)).join("─┼─");
}

/** A wrapped line keeps its indent, so that code and lists keep their shape. */
function wrap(line: string, width: number): string[] {
  const spaced = line.replaceAll("\t", "  ");
  const indent = " ".repeat(Math.min(spaced.length - spaced.trimStart().length, Math.floor(width / 2)));
  const lines = wrapText(spaced.trim(), width - indent.length, { hard: true }).split("\n");
  return lines.map((each) => each && indent + each);
}
