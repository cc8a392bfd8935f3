// How a change, a file and piped text are shown to a model, and cut into pieces of a given size.

import { UsageError } from "../platform/errors.ts";
import { fence } from "../platform/prompt.ts";
import type { Attachment, ChangedFile, Hunk, HunkLine } from "./brief.ts";
import { hunkLines } from "./brief.ts";
import { linesOf } from "./source-text.ts";

/** Lines that belong together, such as a hunk. Each line is a margin, which a cut line repeats, and its text. */
interface Block {
  heading?: string;
  lines: { margin: string; text: string }[];
}

/** One file, or the piped text. Blocks are made on demand, so that a large change is never held twice. */
export interface Section {
  kind: "diff" | "file" | "input";
  path?: string;
  /** Opens every piece of the section. */
  heading?: string;
  blocks(): Block[];
}

export const LEGENDS: Record<Section["kind"], string> = {
  diff: 'In a diff block each line is a sign, a line number, "| " and the code. "+" is added, "-" is removed (numbered as in the old file), and the others are unchanged code around the change.',
  file: 'In a file block each line is a line number, "| " and the text.',
  input: "An input block holds text that was piped in.",
};

export function changeSection(file: ChangedFile): Section {
  const status = file.oldPath ? `${file.status} from ${JSON.stringify(file.oldPath)}` : file.status;
  const noLines = file.status === "added" || file.status === "deleted" ? "empty" : "same content";
  const facts = [status, ...(file.notes ?? []), ...(file.hunks.length === 0 ? [noLines] : [])];
  return { kind: "diff", path: file.path, heading: `(${facts.join("; ")})`, blocks: () => file.hunks.map(hunkBlock) };
}

/** What a file's diff takes in a prompt, in bytes, as far as that can be told before it is masked. */
export interface ShownSize {
  path: string;
  /** If nothing is masked. */
  likely: number;
  /** If all that could be a hash or encoded data is. Other secrets are too few and short to count. */
  least: number;
}

/** Written so, it is searched twice as fast as with `{24,}`. */
const LONG_RUN = /(?<![\w+/=-])[\w+/=-]{24}[\w+/=-]*/g;
const SHORTEST_MASK = "[MASKED:a#1]".length;

/** The sizes of a change's files. If only its start has been read, `read` says how far. */
export interface ShownSizes {
  sizes: ShownSize[];
  read?: { files: number; of: number };
}

export function shownSize({ path, hunks }: ChangedFile): ShownSize {
  const size = { path, likely: 0, least: 0 };
  for (const { oldStart, newStart, lines } of hunks) {
    const margin = sizeOf(marginOf({ kind: "context", line: Math.min(oldStart, newStart) }));
    const text = lines.join(" ");
    // The margin has the sign and the line end, which the text has too.
    const likely = text.length + lines.length * (margin - 2);
    const runs = text.match(LONG_RUN) ?? [];
    size.likely += likely;
    size.least += likely - runs.reduce((sum, run) => sum + run.length - SHORTEST_MASK, 0);
  }
  return size;
}

function hunkBlock(hunk: Hunk): Block {
  const lines = Array.from(hunkLines([hunk]), (line) => ({ margin: marginOf(line), text: line.text }));
  return { heading: hunk.heading ? `@@ ${hunk.heading}` : "@@", lines };
}

const SIGNS = { added: "+", removed: "-", context: " " };

function marginOf({ kind, line }: Pick<HunkLine, "kind" | "line">): string {
  return `${SIGNS[kind]}${line}| `;
}

/** Some lines of a file's diff, fenced. */
export function excerptSection(path: string, lines: HunkLine[]): string {
  return fence("diff", ["(some lines only)", ...lines.map((line) => marginOf(line) + line.text)].join("\n"), path);
}

export function attachmentSection({ path, text }: Attachment): Section {
  const blocks = () => [{ lines: linesOf(text).map((line, at) => ({ margin: ` ${at + 1}| `, text: line })) }];
  return { kind: "file", path, blocks };
}

export function pipedSection(text: string): Section {
  return { kind: "input", blocks: () => [{ lines: linesOf(text).map((line) => ({ margin: "", text: line })) }] };
}

/** In bytes. With less room than this for code, a call is not worth making. */
const SMALLEST_PIECE = 120;

const CONTINUED = "(continued)";

const sizeOf = (text: string): number => Buffer.byteLength(text) + 1;

/**
 * Fenced pieces of at most `limit` bytes, which together hold every character of the section. It is cut between hunks
 * if it can be, else between lines, else inside a line.
 */
export function splitSection(section: Section, limit: number): string[] {
  const { kind, path, heading } = section;
  const wrap = (body: string[], at: number): string => {
    const opening = heading ? [heading] : [];
    if (at > 0) opening.push(CONTINUED);
    return fence(kind, [...opening, ...body].join("\n"), path);
  };
  const room = limit - sizeOf(wrap([], 1));
  if (room < SMALLEST_PIECE) {
    throw new UsageError(
      `The smallest context window in the council leaves no room for ${path ?? "the piped text"}. Shorten the task, choose a larger model, or raise "contextWindow".`,
    );
  }
  const blocks = section.blocks().flatMap((block) => splitBlock(block, room));
  if (blocks.length === 0) return [wrap([], 0)];
  return pack(blocks, room, sizeOf).map(wrap);
}

function splitBlock({ heading, lines }: Block, room: number): string[] {
  const rows = lines.flatMap(({ margin, text }) =>
    cutToBytes(text, room - margin.length - 1).map((piece) => margin + piece),
  );
  const headingRows = heading ? cutToBytes(heading, room - 1) : [];
  const groups = pack([...headingRows, ...rows], room, sizeOf);
  return groups.map((group) => group.join("\n"));
}

/** Fills groups in order, starting a new one when the next item would not fit. */
export function pack<Item>(items: Item[], room: number, size: (item: Item) => number): Item[][] {
  const groups: Item[][] = [];
  let group: Item[] | undefined;
  let used = 0;
  for (const item of items) {
    const needed = size(item);
    if (!group || used + needed > room) {
      group = [];
      groups.push(group);
      used = 0;
    }
    group.push(item);
    used += needed;
  }
  return groups;
}

const isContinuationByte = (byte = 0): boolean => (byte & 0xc0) === 0x80;

/** Never cuts inside a character. `limit` is at least 4. */
export function cutToBytes(text: string, limit: number): string[] {
  if (text.length * 3 <= limit) return [text];
  const bytes = Buffer.from(text);
  const pieces: string[] = [];
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = Math.min(start + limit, bytes.length);
    while (isContinuationByte(bytes[end])) end--;
    pieces.push(bytes.toString("utf8", start, end));
  }
  return pieces;
}
