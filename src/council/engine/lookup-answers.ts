// The answer to each kind of look-up, as rows of text that can be cut short.

import { plural } from "../../platform/text.ts";
import type { Definition, Refusal, SearchHit, SearchResult, Snapshot } from "../../repo/snapshot.ts";
import { linesOf } from "../../repo/source-text.ts";
import type { Lookup } from "../result.ts";

/** Of one read, or of one definition. */
export const MOST_LINES = 300;
export const MOST_HITS = 30;
/** A symbol is most often wanted for its definition. */
export const MOST_USES = 15;
/** Every file before a page is read and masked to count its hits. */
const FURTHEST_SKIP = 1000;
const MOST_ENTRIES = 200;
const LONGEST_LINE = 400;

export interface Found {
  rows: string[];
  /** What to say when only the first `shown` rows are. */
  notes(shown: number): string[];
  /** The files that hold the hits and definitions, in order of their paths. */
  files: string[];
}

export async function lookUp(lookup: Lookup, snapshot: Snapshot): Promise<Found | Refusal> {
  const { read, symbol, search, skip = 0, list = "." } = lookup;
  if (skip > FURTHEST_SKIP) return { refused: `"skip" goes up to ${FURTHEST_SKIP}. Narrow the search with "in".` };
  if (read !== undefined) return answerRead(read, lookup, snapshot);
  if (symbol !== undefined) return answerSymbol(symbol, lookup, snapshot);
  if (search !== undefined) return answerSearch(search, lookup, snapshot);
  return answerList(list, snapshot);
}

async function answerRead(
  path: string,
  { from = 1, to, before }: Lookup,
  snapshot: Snapshot,
): Promise<Found | Refusal> {
  const file = await (before ? snapshot.readBefore(path) : snapshot.read(path));
  if ("refused" in file) return file;
  const lines = linesOf(file.text);
  const last = Math.min(to !== undefined && to >= from ? to : lines.length, lines.length);
  const size = `The file has ${plural(lines.length, "line")}.`;
  return {
    rows: numbered(lines, from, Math.min(last, from - 1 + MOST_LINES)),
    notes: (shown) => [
      from + shown <= last ? `[Cut: lines ${from + shown} to ${last} are not shown. ${size}]` : `[${size}]`,
    ],
    files: [],
  };
}

async function answerList(path: string, snapshot: Snapshot): Promise<Found | Refusal> {
  const folder = await snapshot.list(path);
  if ("refused" in folder) return folder;
  const { entries } = folder;
  return {
    rows: entries.slice(0, MOST_ENTRIES),
    notes: (shown) => (shown < entries.length ? [`[Cut: ${entries.length - shown} more are not shown.]`] : []),
    files: [],
  };
}

async function answerSearch(text: string, lookup: Lookup, snapshot: Snapshot): Promise<Found | Refusal> {
  const { in: within, skip = 0 } = lookup;
  const found = await snapshot.search(text, { within, most: skip + MOST_HITS });
  return "refused" in found ? found : pageOfHits(found, skip, snapshot);
}

async function answerSymbol(written: string, lookup: Lookup, snapshot: Snapshot): Promise<Found | Refusal> {
  const { in: within, skip = 0 } = lookup;
  const found = await snapshot.symbol(bareName(written), { within, most: skip + MOST_USES });
  if ("refused" in found) return found;
  const uses = await pageOfHits(found, skip, snapshot, found.definitions.length > 0 ? "[No uses.]" : NO_HITS);
  const files = sortedFiles([...found.definitions, ...found.hits]);
  // The first page had the definitions.
  if (skip > 0) return { ...uses, files };

  const rows: string[] = [];
  for (const definition of found.definitions) rows.push(...(await definitionRows(definition, snapshot)));
  const notes = (shown: number): string[] => {
    if (shown < rows.length) return ['[Cut: the rest of the definitions, and the uses. Use "read" and "search".]'];
    const isUndefined = rows.length === 0 && uses.rows.length > 0;
    return [
      ...(found.mayHaveMore ? ['[There may be more definitions. Narrow the look-up with "in".]'] : []),
      ...(isUndefined && !found.mayHaveMore ? ["[No definition was recognised. It may be among the hits.]"] : []),
      ...uses.notes(shown - rows.length),
    ];
  };
  return { rows: [...rows, ...uses.rows], notes, files };
}

/** A definition seldom has the keyword, the owner or the brackets that a model may write with a name. */
function bareName(written: string): string {
  const words = written.replace(/\([^()]*\)\s*$/, "").split(/\.|::|->|\s/);
  return words.filter(Boolean).at(-1) ?? written;
}

async function definitionRows({ file, first, last }: Definition, snapshot: Snapshot): Promise<string[]> {
  const end = Math.min(last + 1, first + MOST_LINES);
  const rows = numbered(await linesIn(file, snapshot), first + 1, end);
  const rest = end <= last ? [`[Cut: it goes on to line ${last + 1}.]`] : [];
  return [`${file}:${first + 1}-${last + 1}, a definition`, ...rows, ...rest];
}

/** Lines on each side of a hit. Many hits are wanted for an overview, and a few for their detail. */
function contextFor(hits: number): number {
  return Math.min(5, Math.max(1, Math.floor(32 / hits)));
}

/** A row for each hit. No line is shown twice, and hits that follow on in one function share a heading. */
async function pageOfHits(found: SearchResult, skip: number, snapshot: Snapshot, ifNone = NO_HITS): Promise<Found> {
  const hits = found.hits.slice(skip);
  const context = contextFor(hits.length);
  const rows: string[] = [];
  let shownTo = 0;
  for (const [at, hit] of hits.entries()) {
    const previous = hits[at - 1];
    const next = hits[at + 1];
    if (previous?.file !== hit.file) shownTo = 0;
    const from = Math.max(hit.line - context, shownTo + 1);
    const followsOn = shownTo > 0 && from === shownTo + 1 && previous?.enclosing === hit.enclosing;
    shownTo = Math.min(hit.line + context, next?.file === hit.file ? next.line - 1 : Infinity);
    const lines = numbered(await linesIn(hit.file, snapshot), from, shownTo).filter((row) => !BLANK_ROW.test(row));
    rows.push([...(followsOn ? [] : [headingOf(hit)]), ...lines].join("\n"));
  }
  const notes = (shown: number): string[] => {
    const gaps = notSearched(found.unsearched);
    if (found.more || shown < rows.length) {
      return [`[Cut: there are more hits. Go on with "skip": ${skip + shown}, or narrow with "in".]`];
    }
    if (found.hits.length === 0) return [ifNone, ...gaps];
    return shown === 0 ? [`[There are only ${plural(found.hits.length, "hit")}.]`, ...gaps] : gaps;
  };
  return { rows, notes, files: sortedFiles(found.hits) };
}

function headingOf({ file, line, enclosing }: SearchHit): string {
  return enclosing ? `${file}:${line} in ${enclosing}` : `${file}:${line}`;
}

const NO_HITS = "[No hits. Binary, encrypted, huge and git-ignored files are never searched.]";
const MOST_GAPS = 3;

function notSearched(gaps: string[]): string[] {
  if (gaps.length === 0) return [];
  const more = gaps.length > MOST_GAPS ? `, and ${gaps.length - MOST_GAPS} more` : "";
  return [`[Not searched: ${gaps.slice(0, MOST_GAPS).join(", ")}${more}.]`];
}

function sortedFiles(places: { file: string }[]): string[] {
  return [...new Set(places.map(({ file }) => file))].sort();
}

async function linesIn(file: string, snapshot: Snapshot): Promise<string[]> {
  const read = await snapshot.read(file);
  return "text" in read ? linesOf(read.text) : [];
}

const BLANK_ROW = /^\d+\|\s*$/;

/** The lines `from` to `to`, which count from 1. */
function numbered(lines: string[], from: number, to: number): string[] {
  return lines.slice(from - 1, to).map((line, at) => `${from + at}| ${shorten(line)}`);
}

function shorten(line: string): string {
  return line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)} [line cut]` : line;
}
