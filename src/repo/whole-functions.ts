// What reviewers are shown round a change: its whole function where that is short, and else the lines of its hunk.
// These hunks are only for showing. All that is worked out from a change uses the hunks of the brief.

import { withoutTagNumbers } from "../secrets/mask.ts";
import type { Change, ChangedFile, Hunk } from "./brief.ts";
import { codeOf, enclosingFunction, functionAround, joinSpans, nearestCode, type Span } from "./code-shape.ts";
import { CONTEXT_LINES } from "./git-change.ts";
import { holdsLines, openSource, orRefusal, readMasked, type SnapshotPlace } from "./snapshot-source.ts";
import { linesOf } from "./source-text.ts";

/** In lines. */
const LONGEST_FUNCTION = 100;
/** Lines on each side of a change that are shown in any case. */
const LEAST_CONTEXT = 3;
/** Each is read and masked whole. The files of a larger change keep their hunks. */
const MOST_FILES = 100;
/** In characters. A longer file is data, and slow to mask. */
const LONGEST_FILE = 400_000;

/** The hunks to show, by path, for the edited files of a change from git that are not `unsent`. */
export async function hunksWithFunctions(
  change: Change,
  unsent: string[],
  place: SnapshotPlace,
): Promise<Map<string, Hunk[]>> {
  const shown = new Map<string, Hunk[]>();
  const files = change.files.filter(
    ({ path, status, hunks }) =>
      hunks.length > 0 && status !== "added" && status !== "deleted" && !unsent.includes(path),
  );
  if (change.root === undefined || files.length === 0 || files.length > MOST_FILES) return shown;
  const source = await openSource(change, place);
  await source.filter.lookUp(files);
  const read = ({ path, oldPath }: ChangedFile) => orRefusal("", () => readMasked(source, path, oldPath, LONGEST_FILE));
  const texts = await Promise.all(files.map(read));
  for (const [at, file] of files.entries()) {
    const text = texts[at];
    if (typeof text !== "string" || !holdsLines(text, file, "after")) continue;
    // This reading numbers its masks anew, so its numbers would be mistaken for the brief's.
    shown.set(file.path, reframe(file.hunks, linesOf(withoutTagNumbers(text))));
  }
  return shown;
}

/** A line of the diff of a whole file. */
interface Row {
  marked: string;
  /** Its index in each version, or that of the next line which that version has. */
  oldAt: number;
  newAt: number;
}

/** The same changes, in hunks that follow the functions. `lines` is the new version of the file. */
export function reframe(hunks: Hunk[], lines: string[]): Hunk[] {
  const rows = wholeDiff(hunks, lines);
  const rowOfLine = rows.flatMap(({ marked }, at) => (marked[0] === "-" ? [] : at));
  const wanted: Span[] = [];
  let around: Span | undefined;
  for (const [at, { marked, newAt }] of rows.entries()) {
    if (marked[0] === " ") continue;
    const line = marked[0] === "-" ? Math.max(0, newAt - 1) : newAt;
    if (!around || line > around.last) around = functionAround(lines, line, LONGEST_FUNCTION);
    const short = around && around.last - around.first < LONGEST_FUNCTION ? around : undefined;
    if (short) wanted.push({ first: rowOfLine[short.first] ?? at, last: rowOfLine[short.last] ?? at });
    const context = short ? LEAST_CONTEXT : CONTEXT_LINES;
    wanted.push({ first: Math.max(0, at - context), last: at + context });
  }
  return joinSpans(wanted).map(({ first, last }) => {
    const shown = rows.slice(first, last + 1);
    const { oldAt = 0, newAt = 0 } = shown[0] ?? {};
    const heading = headingFor(lines, newAt);
    return { oldStart: oldAt + 1, newStart: newAt + 1, heading, lines: shown.map(({ marked }) => marked) };
  });
}

/** The hunks, with every unchanged line of the file between them. */
function wholeDiff(hunks: Hunk[], lines: string[]): Row[] {
  const rows: Row[] = [];
  let oldAt = 0;
  let newAt = 0;
  const add = (marked: string): void => {
    rows.push({ marked, oldAt, newAt });
    if (marked[0] !== "+") oldAt++;
    if (marked[0] !== "-") newAt++;
  };
  for (const hunk of hunks) {
    while (newAt < hunk.newStart - 1) add(` ${lines[newAt]}`);
    for (const marked of hunk.lines) add(marked);
  }
  while (newAt < lines.length) add(` ${lines[newAt]}`);
  return rows;
}

/** The first line of the function or the class that a hunk starts in the middle of. */
function headingFor(lines: string[], start: number): string | undefined {
  const opening = enclosingFunction(lines, nearestCode(lines, start, 1));
  return opening !== undefined && opening < start ? codeOf(lines[opening]) : undefined;
}
