// Cuts a section into pieces of a given size: between hunks if it can, else between lines, else inside a line.

import { UsageError } from "../platform/errors.ts";
import { fence } from "../platform/prompt.ts";
import type { Block, Section } from "./sections.ts";

/** In bytes. With less room than this for code, a call is not worth making. */
const SMALLEST_PIECE = 120;

const CONTINUED = "(continued)";

const sizeOf = (text: string): number => Buffer.byteLength(text) + 1;

/** Fenced pieces of at most `limit` bytes, which together hold every character of the section. */
export function splitSection(section: Section, limit: number): string[] {
  const { kind, path, heading } = section;
  const wrap = (body: string[], at: number) =>
    fence(kind, [...(heading ? [heading] : []), ...(at > 0 ? [CONTINUED] : []), ...body].join("\n"), path);
  const room = limit - sizeOf(wrap([], 1));
  if (room < SMALLEST_PIECE) {
    throw new UsageError(
      `The smallest context window in the council leaves no room for ${path ?? "the piped text"}. Shorten the task, choose a larger model, or raise "contextWindow".`,
    );
  }
  const pieces = pack(
    section.blocks().flatMap((block) => splitBlock(block, room)),
    room,
    sizeOf,
  );
  return (pieces.length > 0 ? pieces : [[]]).map(wrap);
}

function splitBlock({ heading, lines }: Block, room: number): string[] {
  const rows = lines.flatMap(({ margin, text }) =>
    cutToBytes(text, room - margin.length - 1).map((piece) => margin + piece),
  );
  return pack([...(heading ? cutToBytes(heading, room - 1) : []), ...rows], room, sizeOf).map((group) =>
    group.join("\n"),
  );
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

/** Never cuts inside a character. `limit` is at least 4. */
export function cutToBytes(text: string, limit: number): string[] {
  if (text.length * 3 <= limit) return [text];
  const bytes = Buffer.from(text);
  const pieces: string[] = [];
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = Math.min(start + limit, bytes.length);
    while (((bytes[end] ?? 0) & 0xc0) === 0x80) end--;
    pieces.push(bytes.toString("utf8", start, end));
  }
  return pieces;
}
