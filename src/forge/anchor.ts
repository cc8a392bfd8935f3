// Where the forge's own patch of a file shows a finding's code. The numbers of the reviewed revision are not enough:
// CI may check out a merge with the base, and a local tree may be ahead of what was pushed.
import { parsePatch, type StructuredPatchHunk } from "diff";
import { type Hunk, hunkLines } from "../repo/brief.ts";
import type { ReviewFinding } from "../review/finding.ts";
import type { DiffLine } from "./forge.ts";

/** The finding's own line if it still holds the quote, else the nearest line that does. */
export function anchorOf({ line, quote = "", removed, secret }: ReviewFinding, patch: string): DiffLine | undefined {
  if (line === null) return undefined;
  const side = linesOf(patch).filter(({ newLine }) => (newLine === undefined) === Boolean(removed));
  const distance = (each: DiffLine): number => Math.abs(numberOf(each) - line);
  const quoted = quote.split("\n").map(squeeze).filter(Boolean);
  // The finding's line is one of the quote's, not always the first. Braces alone are found anywhere.
  const telling = quoted.filter((text) => quoted.length === 1 || /[\p{L}\d]/u.test(text));
  const [longest = ""] = [...telling].sort((a, b) => b.length - a.length);
  const holdsQuote = ({ text }: DiffLine): boolean => telling.some((piece) => holds(text, piece));
  const inPlace = side.find((each) => distance(each) === 0 && (secret || holdsQuote(each)));
  if (inPlace || secret || !longest) return inPlace;
  const moved = side.filter(({ text }) => holds(text, longest));
  return moved.sort((a, b) => distance(a) - distance(b))[0];
}

/** In the new version, unless the line is removed. */
export function numberOf({ newLine, oldLine = 0 }: DiffLine): number {
  return newLine ?? oldLine;
}

/** The lines of the patch that the finding's replacement is for, if all are there and read as they were reviewed. */
export function replacedLines(finding: ReviewFinding, anchor: DiffLine, patch: string, reviewed: Hunk[]): DiffLine[] {
  const { replacement, line } = finding;
  if (!replacement || line === null || anchor.newLine === undefined) return [];
  const { from, to } = replacement;
  const shift = anchor.newLine - line;
  const asReviewed = [...hunkLines(reviewed)].filter(
    (each) => each.kind !== "removed" && each.line >= from && each.line <= to,
  );
  const inPatch = linesOf(patch).filter(({ newLine }) => newLine && newLine >= from + shift && newLine <= to + shift);
  const isSame = inPatch.length === to - from + 1 && inPatch.every(({ text }, at) => text === asReviewed[at]?.text);
  return isSame ? inPatch : [];
}

function holds(text: string, quoted: string): boolean {
  return quoted.split(/\[MASKED:[^\]]*\]/).every((piece) => squeeze(text).includes(piece));
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, "");
}

function linesOf(patch: string): DiffLine[] {
  try {
    const hunks = parsePatch(patch).flatMap((file) => file.hunks);
    return hunks.flatMap(numberLines);
  } catch {
    // A patch that cannot be read gives no line. The finding is still in the summary.
    return [];
  }
}

function numberLines({ oldStart, newStart, lines }: StructuredPatchHunk): DiffLine[] {
  const numbered: DiffLine[] = [];
  let oldLine = oldStart;
  let newLine = newStart;
  for (const line of lines) {
    // "\ No newline at end of file" is no line of the file.
    if (line.startsWith("\\")) continue;
    const diffLine: DiffLine = { text: line.slice(1).replace(/\r$/, "") };
    if (!line.startsWith("+")) diffLine.oldLine = oldLine++;
    if (!line.startsWith("-")) diffLine.newLine = newLine++;
    numbered.push(diffLine);
  }
  return numbered;
}
