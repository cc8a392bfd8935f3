// Where the forge's own patch of a file shows a finding's code. The numbers of the reviewed revision are not enough:
// CI may check out a merge with the base, and a local tree may be ahead of what was pushed.
import { parsePatch } from "diff";
import type { Hunk } from "../repo/brief.ts";
import { hunkLines } from "../repo/brief.ts";
import type { ReviewFinding } from "../review/finding.ts";
import type { DiffLine } from "./forge.ts";

export function anchorOf({ line, quote = "", removed, secret }: ReviewFinding, patch: string): DiffLine | undefined {
  if (line === null) return undefined;
  const side = linesOf(patch).filter(({ newLine }) => (newLine === undefined) === Boolean(removed));
  const distance = (each: DiffLine): number => Math.abs(numberOf(each) - line);
  const quoted = quote.split("\n").map(squeeze).filter(Boolean);
  // The finding's line is one of the quote's, not always the first. Braces alone are found anywhere.
  const telling = quoted.filter((text) => quoted.length === 1 || /[\p{L}\d]/u.test(text));
  const [longest = ""] = [...telling].sort((a, b) => b.length - a.length);
  const inPlace = side.find(
    (each) => distance(each) === 0 && (secret || telling.some((text) => holds(each.text, text))),
  );
  const moved = side.filter(({ text }) => longest && !secret && holds(text, longest));
  return inPlace ?? moved.sort((a, b) => distance(a) - distance(b))[0];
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
  const then = [...hunkLines(reviewed)].filter(
    (each) => each.kind !== "removed" && each.line >= from && each.line <= to,
  );
  const now = linesOf(patch).filter(({ newLine }) => newLine && newLine >= from + shift && newLine <= to + shift);
  const isSame = now.length === to - from + 1 && now.every(({ text }, at) => text === then[at]?.text);
  return isSame ? now : [];
}

function holds(text: string, quoted: string): boolean {
  return quoted.split(/\[MASKED:[^\]]*\]/).every((piece) => squeeze(text).includes(piece));
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, "");
}

function linesOf(patch: string): DiffLine[] {
  try {
    return parsePatch(patch)
      .flatMap((file) => file.hunks)
      .flatMap(({ oldStart, newStart, lines }) => {
        let [oldLine, newLine] = [oldStart, newStart];
        return lines
          .filter((line) => !line.startsWith("\\"))
          .map((line) => ({
            text: line.slice(1).replace(/\r$/, ""),
            ...(line[0] !== "+" && { oldLine: oldLine++ }),
            ...(line[0] !== "-" && { newLine: newLine++ }),
          }));
      });
  } catch {
    // A patch that cannot be read gives no line. The finding is still in the summary.
    return [];
  }
}
