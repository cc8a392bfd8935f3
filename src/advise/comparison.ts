// The answers of a comparison outside its document: side by side in a terminal, and each as a file's text.

import stringWidth from "fast-string-width";
import { type AgentResult, causeOf, writtenBy } from "../council/result.ts";
import { type Paint, wrapText } from "../document/terminal.ts";
import { paragraphs } from "../platform/prompt.ts";
import { visible } from "../platform/text.ts";
import { nameWithModel } from "../report/outline.ts";
import { measuresOf } from "./document.ts";

/** The answer as it came, or else the failure and whatever had arrived. */
export function comparedText(member: AgentResult): string {
  return paragraphs(!member.success && `No answer. ${causeOf(member)}`, member.hint, writtenBy(member));
}

/** Narrower than this, prose is hard to read and code is hopeless. */
const NARROWEST = 30;
const GUTTER = " │ ";

/** The answers side by side. Those that do not fit the terminal's width go on in a band below. */
export function renderComparisonColumns(members: AgentResult[], total: number, bold?: Paint): string {
  let fitting = members.length;
  while (fitting > 1 && columnWidth(fitting, total) < NARROWEST) fitting--;
  const bands = Math.ceil(members.length / fitting);
  const abreast = Math.ceil(members.length / bands);
  const width = Math.max(columnWidth(abreast, total), 10);

  const written: string[] = [];
  for (let first = 0; first < members.length; first += abreast) {
    written.push(writeBand(members.slice(first, first + abreast), width, bold));
  }
  return written.join("\n\n");
}

function writeBand(members: AgentResult[], width: number, bold?: Paint): string {
  const measures = members.map((member) => measuresOf(member).join(" · "));
  const answers = members.map((member) => comparedText(member).trimEnd());
  return [
    ...sideBySide(members.map(nameWithModel), width, bold),
    ...sideBySide(measures, width),
    members.map(() => "─".repeat(width)).join("─┼─"),
    ...sideBySide(answers, width),
  ].join("\n");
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

/** A wrapped line keeps its indent, so that code and lists keep their shape. */
function wrap(line: string, width: number): string[] {
  const spaced = line.replaceAll("\t", "  ");
  const indent = " ".repeat(Math.min(spaced.length - spaced.trimStart().length, Math.floor(width / 2)));
  const lines = wrapText(spaced.trim(), width - indent.length, { hard: true }).split("\n");
  return lines.map((each) => each && indent + each);
}
