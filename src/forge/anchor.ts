import { parsePatch } from "diff";
import { type HunkLine, hunkLines } from "../domain/hunks.ts";
import type { ReviewFinding } from "../domain/review.ts";

export interface Anchor {
  line: number;
  side: "LEFT" | "RIGHT";
}

/**
 * Where GitHub's own patch of the file shows the finding's code. The numbers of the reviewed revision are not enough:
 * Actions checks out a merge with the base, and a local tree may be ahead of what was pushed.
 */
export function anchorOf({ line, quote = "", removed, secret }: ReviewFinding, patch: string): Anchor | undefined {
  if (line === null) return undefined;
  const side = linesOf(patch).filter(({ kind }) => (kind === "removed") === Boolean(removed));
  const quoted = quote.split("\n").map(squeeze).filter(Boolean);
  // The finding's line is one of the quote's, not always the first. Braces alone are found anywhere.
  const telling = quoted.filter((text) => quoted.length === 1 || /[\p{L}\d]/u.test(text));
  const [longest = ""] = [...telling].sort((a, b) => b.length - a.length);
  const inPlace = side.find((each) => each.line === line && (secret || telling.some((text) => holds(each.text, text))));
  const moved = side.filter(({ text }) => longest && !secret && holds(text, longest));
  const nearest = inPlace ?? moved.sort((a, b) => Math.abs(a.line - line) - Math.abs(b.line - line))[0];
  return nearest && { line: nearest.line, side: removed ? "LEFT" : "RIGHT" };
}

function holds(text: string, quoted: string): boolean {
  return quoted.split(/\[MASKED:[^\]]*\]/).every((piece) => squeeze(text).includes(piece));
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, "");
}

function linesOf(patch: string): HunkLine[] {
  try {
    const hunks = parsePatch(patch).flatMap((file) => file.hunks);
    return [
      ...hunkLines(hunks.map((hunk) => ({ ...hunk, lines: hunk.lines.filter((line) => !line.startsWith("\\")) }))),
    ];
  } catch {
    // A patch that cannot be read gives no line. The finding is still in the summary.
    return [];
  }
}
