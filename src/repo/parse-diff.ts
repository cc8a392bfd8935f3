// Reads unified diffs as git and diff write them. Lines that are no part of one are handed back, never dropped.
import type { ChangedFile, Hunk } from "./brief.ts";
import { hasDiffSign, nameOfPair, nameOnGitLine, nameOnMarkerLine, unquote } from "./diff-headers.ts";
import { linesOf } from "./source-text.ts";

/** A changed file before it is masked. */
export interface DiffFile extends ChangedFile {
  /** The diff does not show its content. */
  opaque?: boolean;
  submodule?: boolean;
}

export interface ParsedFile extends DiffFile {
  /** Every name that the diff gives it, with whatever prefix. */
  names: string[];
  /** The lines of the text that its hunks take, from 0, and without the last. */
  span: [number, number];
  /** Its hunks are not those of a unified diff, or do not hold what their headers say. */
  isDamaged?: boolean;
  /** Some of its content may be among the lines that follow it, which belong to no file. */
  maySpill?: boolean;
}

export interface ParsedDiff {
  files: ParsedFile[];
  /** The lines that belong to no file, such as a commit message. */
  rest: string;
  warnings: string[];
}

const GIT_LINE = /^diff --(git|cc|combined) (.+)$/s;
const HEADER =
  /^(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index|mode|Binary files|GIT binary patch) ?(.*)$/s;
/** A merge's combined diff has one more "@" and one more range for each further parent. */
const HUNK_HEADER = /^(@{2,9}) -(\d{1,7})(?:,(\d+))? (?:-[\d,]+ ){0,7}\+(\d{1,7})(?:,(\d+))? \1 ?(.*)$/s;
/** What programs and people write straight after a file's last hunk. */
const AFTER_A_FILE =
  /^(?:(?:diff|Index:|Only in|Binary files|Files|Submodule|commit|From|changeset:|# HG|[0-9a-f]{7,}) |(?:-- ?|---|```+|~~~+|)$)/;
/** How a line starts that has fallen out of a hunk. "~" ends a line in --word-diff=porcelain. */
const OF_A_HUNK = /^(?:[ +-]|@@|~$|\*\*\* )/;
const BYTE_ORDER_MARK = "\uFEFF";
const MODE_NOTES: Record<string, string> = { "100755": "executable", "120000": "a symbolic link" };

class Cursor {
  at = 0;
  constructor(readonly lines: string[]) {}

  /** Without the carriage return of a file, or of a whole diff, with Windows line ends. */
  peek(ahead = 0): string {
    const line = this.lines[this.at + ahead] ?? "";
    return line.endsWith("\r") ? line.slice(0, -1) : line;
  }

  get done(): boolean {
    return this.at >= this.lines.length;
  }

  get atMarkers(): boolean {
    return this.peek().startsWith("--- ") && this.peek(1).startsWith("+++ ");
  }

  get atFirstHunk(): boolean {
    return this.atMarkers && HUNK_HEADER.test(this.peek(2));
  }
}

export function parseDiff(text: string): ParsedDiff {
  const cursor = new Cursor(linesOf(text));
  const files: ParsedFile[] = [];
  const rest: string[] = [];
  const warnings: string[] = [];
  let last: { file: ParsedFile; isShort: boolean; restFrom: number } | undefined;
  const closeLast = (): void => {
    if (last) judgeEnding(last.file, last.isShort, rest.slice(last.restFrom));
  };
  while (!cursor.done) {
    const start = cursor.at;
    const file = readHeaders(cursor);
    if (!file) {
      cursor.at = start;
      rest.push(cursor.peek());
      cursor.at++;
      continue;
    }
    // `diff -r` and Mercurial open each file with a line of their own.
    if (cursor.lines[start]?.startsWith("--- ") && cursor.lines[start - 1]?.startsWith("diff -")) rest.pop();
    closeLast();
    const hunksFrom = cursor.at;
    // Marker lines promise a hunk.
    let isShort = cursor.peek(-1).startsWith("+++ ");
    for (let header = HUNK_HEADER.exec(cursor.peek()); header; header = HUNK_HEADER.exec(cursor.peek())) {
      cursor.at++;
      const { isWhole, hasEdits } = readHunk(cursor, header, file);
      isShort = !isWhole;
      if (isShort) warnings.push(`The diff of ${file.path} ends in the middle of a hunk.`);
      // A word diff of indented code reads as hunks that change nothing. So may the end of a diff that was cut short.
      const previous = files.at(-1);
      const followsAHunk = previous ? previous.hunks.length > 0 : file.hunks.length > 1;
      const isCutShort = cursor.done && followsAHunk;
      if (!hasEdits && !isCutShort) file.isDamaged = true;
    }
    file.span = [hunksFrom, cursor.at];
    files.push(file);
    last = { file, isShort, restFrom: rest.length };
  }
  closeLast();
  return { files, rest: rest.join("\n"), warnings };
}

/** `following` are the lines between the file and the next one. */
function judgeEnding(file: ParsedFile, isShort: boolean, following: string[]): void {
  const [next] = following;
  if (next === undefined) return;
  const isOdd = !AFTER_A_FILE.test(next);
  if (isOdd && (isShort || OF_A_HUNK.test(next))) file.isDamaged = true;
  const first = following.find((line) => line !== "") ?? "";
  const goesOn = OF_A_HUNK.test(first) && !AFTER_A_FILE.test(first);
  const between = following.join("\n");
  if (isShort || goesOn || (isOdd && file.hunks.length > 0) || hasDiffSign(between)) file.maySpill = true;
}

function readHeaders(cursor: Cursor): ParsedFile | undefined {
  const [, style, names = ""] = GIT_LINE.exec(cursor.peek()) ?? [];
  if (!style && !cursor.atFirstHunk) return undefined;
  const file: ParsedFile = { path: "", status: "modified", hunks: [], names: [], span: [0, 0] };
  if (style) {
    file.path = (style === "git" ? nameOnGitLine(names) : unquote(names)) ?? "";
    cursor.at++;
    if (!HEADER.test(cursor.peek()) && !cursor.atMarkers) return undefined;
    for (let header = HEADER.exec(cursor.peek()); header; header = HEADER.exec(cursor.peek())) {
      applyHeader(file, header[1] ?? "", header[2] ?? "");
      cursor.at++;
      if (header[1] === "GIT binary patch") skipBinaryPatch(cursor);
      if (file.opaque) break;
    }
  }
  if (cursor.atMarkers) {
    const [before, after] = [cursor.peek(), cursor.peek(1)].map(nameOnMarkerLine);
    noteNames(cursor, file);
    cursor.at += 2;
    file.path ||= nameOfPair(before, after) ?? "";
    if (before === undefined) file.status = "added";
    if (after === undefined) file.status = "deleted";
  }
  return file.path ? file : undefined;
}

function noteNames(cursor: Cursor, file: ParsedFile): void {
  file.names.push(...[cursor.peek(), cursor.peek(1)].flatMap((line) => nameOnMarkerLine(line) ?? []));
}

function applyHeader(file: DiffFile, key: string, value: string): void {
  if (/(?:^| )160000$/.test(value) && /mode|index/.test(key)) file.submodule = true;
  if (key === "new file mode") {
    file.status = "added";
    if (MODE_NOTES[value]) addNote(file, MODE_NOTES[value]);
  } else if (key === "deleted file mode") file.status = "deleted";
  else if (key === "new mode") addNote(file, `now ${MODE_NOTES[value] ?? "not executable"}`);
  else if (key.endsWith(" from")) file.oldPath = unquote(value);
  else if (key.endsWith(" to")) {
    file.path = unquote(value);
    file.status = key === "copy to" ? "copied" : "renamed";
  } else if (key === "index") {
    const [, blob = ""] = value.match(/^\w+\.\.(\w+)/) ?? [];
    // An id of zeros stands for no file.
    if (/[^0]/.test(blob)) file.blob = blob;
  } else if (/binary/i.test(key)) file.opaque = true;
}

function skipBinaryPatch(cursor: Cursor): void {
  while (/^(?:literal|delta) \d+$/.test(cursor.peek())) {
    while (cursor.peek() !== "") cursor.at++;
    cursor.at++;
  }
}

/** A hunk is not whole if it has fewer lines than its header promises. */
function readHunk(cursor: Cursor, header: RegExpExecArray, file: ParsedFile): { isWhole: boolean; hasEdits: boolean } {
  const [, ats = "", oldStart, oldCount = "1", newStart, newCount = "1", heading] = header;
  const parents = ats.length - 1;
  let oldLeft = Number(oldCount);
  let newLeft = Number(newCount);
  // An empty range is numbered by the line before it.
  const first = (start: string | undefined, count: number) => Math.max(1, Number(start) + (count === 0 ? 1 : 0));
  const hunk: Hunk = { oldStart: first(oldStart, oldLeft), newStart: first(newStart, newLeft), lines: [] };
  if (heading) hunk.heading = heading;
  const removedEnds = new Set<string>();
  const addedEnds = new Set<string>();
  for (; !cursor.done; cursor.at++) {
    const line = cursor.peek();
    const raw = cursor.lines[cursor.at];
    if (line[0] === "\\" && line[1] === " ") continue;
    if (line[0] === "-" && cursor.atFirstHunk) {
      // Counts that are too high must not swallow the next file. Where they fit exactly, it may be either.
      if (oldLeft !== 1 || newLeft !== 1) break;
      noteNames(cursor, file);
    }
    // An empty line is context that lost its space, to diff.suppressBlankEmpty or to an editor.
    const marks = parents === 1 ? (line[0] ?? " ") : line.slice(0, parents).padEnd(parents);
    const sign = marks[0];
    const isOfOtherParent = sign === " " && marks.includes("-");
    if (isOfOtherParent) continue;
    const isMarked = parents === 1 ? " +-".includes(marks) : /^[ +-]*$/.test(marks);
    if (!isMarked || (sign !== "+" && oldLeft === 0) || (sign !== "-" && newLeft === 0)) break;
    if (sign !== "+") oldLeft--;
    if (sign !== "-") newLeft--;
    if (sign === "-") removedEnds.add(line === raw ? "LF" : "CRLF");
    if (sign === "+") addedEnds.add(line === raw ? "LF" : "CRLF");
    const textStart = line[parents] === BYTE_ORDER_MARK ? parents + 1 : parents;
    hunk.lines.push(textStart === 1 && line ? line : sign + line.slice(textStart));
  }
  for (const [from, to] of [
    ["LF", "CRLF"],
    ["CRLF", "LF"],
  ] as const) {
    if (removedEnds.has(from) && addedEnds.has(to)) addNote(file, `line ends change from ${from} to ${to}`);
  }
  if (hunk.lines.length > 0) file.hunks.push(hunk);
  return { isWhole: oldLeft === 0 && newLeft === 0, hasEdits: removedEnds.size + addedEnds.size > 0 || parents > 1 };
}

function addNote(file: DiffFile, note: string): void {
  if (!file.notes?.includes(note)) file.notes = [...(file.notes ?? []), note];
}
