// Writes a document for a terminal: wrapped to its width, and in colour.

import { colors } from "consola/utils";
import stringWidth from "fast-string-width";
import { wrapAnsi } from "fast-wrap-ansi";
import { clip, stripControls } from "../platform/text.ts";
import { type BasicBlock, type Block, type Inline, type ListItem, plainText } from "./blocks.ts";
import { alignColumns, COLUMN_GAP, columnWidths } from "./columns.ts";
import { parseMarkdown } from "./parse.ts";
import { select, simplify } from "./simplify.ts";

/** They paint nothing under NO_COLOR, or where stdout is no terminal. */
export const ansi = colors;

export type Paint = (text: string) => string;

const EMPHASIS = { strong: ansi.bold, em: ansi.italic, del: ansi.strikethrough };
const NARROWEST = 20;

export function toTerminal(document: Block[], width: number): string {
  return writeBlocks(select(document, "terminal"), width, "\n\n");
}

export function renderTerminal(markdown: string, width: number): string {
  return toTerminal(parseMarkdown(stripControls(markdown)), width);
}

function writeBlocks(blocks: Block[], width: number, gap: string): string {
  return simplify(blocks)
    .map((block) => writeBlock(block, Math.max(width, NARROWEST)))
    .join(gap);
}

function writeBlock(block: BasicBlock, width: number): string {
  switch (block.kind) {
    case "heading": {
      const title = writeInlines(block.content);
      return wrapText(ansi.bold(block.level <= 2 ? ansi.cyan(title) : title), width);
    }
    case "paragraph":
      return wrapText(writeInlines(block.content), width);
    case "code":
      // Never wrapped, so that it can be copied.
      return stripControls(block.text).replace(/^/gm, "    ");
    case "quote":
      return writeBlocks(block.blocks, width - 2, "\n\n").replace(/^/gm, ansi.dim("│ "));
    case "list": {
      const { items, start } = block;
      const isLoose = items.some(({ blocks }) => blocks.slice(1).some(({ kind }) => kind !== "list"));
      const gap = isLoose ? "\n\n" : "\n";
      const bullet = (index: number): string => (start === undefined ? "• " : `${start + index}. `);
      return items.map((item, index) => writeItem(item, bullet(index), width, gap)).join(gap);
    }
    case "table":
      return writeTable(block.header, block.rows, width);
    case "rule":
      return ansi.dim("─".repeat(width));
  }
}

function writeItem({ blocks, checked }: ListItem, bullet: string, width: number, gap: string): string {
  const marker = checked === undefined ? bullet : `${bullet}[${checked ? "x" : " "}] `;
  const text = writeBlocks(blocks, width - marker.length, gap);
  return marker + text.replace(/\n(?=.)/g, `\n${" ".repeat(marker.length)}`);
}

function writeTable(header: Inline[][], rows: Inline[][][], width: number): string {
  const heads = header.map((cell) => ansi.bold(writeInlines(cell)));
  const body = rows.map((row) => row.map(writeInlines));
  const widths = columnWidths([heads, ...body]);
  const tableWidth = widths.reduce((sum, each) => sum + each, 0) + COLUMN_GAP.length * (widths.length - 1);
  if (tableWidth > width) return writeRecords(heads, body, width);
  const rules = widths.map((each) => ansi.dim("─".repeat(each)));
  return alignColumns([heads, rules, ...body]).join("\n");
}

/** For a table that is too wide for columns: each row is a record, with a line for each cell. */
function writeRecords(heads: string[], rows: string[][], width: number): string {
  // Headings longer than a line are written once, since each record would repeat them.
  const isLabelled = heads.every((head) => stringWidth(head) <= width);
  const records = isLabelled
    ? rows.map((row) => row.map((cell, column) => `${heads[column]}: ${cell}`))
    : [heads, ...rows];
  return records.map((lines) => lines.map((line) => wrapText(line, width)).join("\n")).join("\n\n");
}

function writeInlines(content: Inline[]): string {
  return content.map(writeInline).join("");
}

// A numeric entity in a text or an address may have been read as a control.
function writeInline(inline: Inline): string {
  if (typeof inline === "string") return stripControls(inline);
  switch (inline.kind) {
    case "break":
      return "\n";
    case "code":
      return ansi.yellow(stripControls(inline.text));
    case "link": {
      // The address is always shown, since the words may lie about it.
      const href = stripControls(inline.href);
      return plainText(inline.content) === href ? href : `${writeInlines(inline.content)} (${ansi.underline(href)})`;
    }
    default:
      return EMPHASIS[inline.kind](writeInlines(inline.content));
  }
}

/** Wraps text for a terminal. With `hard`, a word longer than a line is broken too. */
export function wrapText(text: string, width: number, options?: { hard: boolean }): string {
  // fast-wrap-ansi 0.2 takes quadratic time on a run of spaces. One that fills a line breaks it, however long it is.
  const shortened = text.replace(/ {2,}/g, (spaces) => spaces.slice(0, Math.max(1, width)));
  return wrapAnsi(shortened, width, options);
}

/** How many characters count as a line where there is no width. */
const UNWRAPPED_LINE = 200;

/**
 * Wraps one line of text, and cuts it with an ellipsis after `lines`. Lines after the first start with `hanging`.
 * With an infinite width it is only cut.
 */
export function fitText(text: string, width: number, { lines = Number.POSITIVE_INFINITY, hanging = "" } = {}): string {
  if (!Number.isFinite(width)) return clip(text, lines * UNWRAPPED_LINE);
  const room = Math.max(width, NARROWEST) - hanging.length;
  if (lines === 1) return cutToWidth(text, room);
  const rows = wrapText(text, room, { hard: true }).split("\n");
  const whole = rows.slice(0, lines - 1);
  const rest = rows.slice(lines - 1).join(" ");
  return (rest ? [...whole, cutToWidth(rest, room)] : whole).join(`\n${hanging}`);
}

/** fast-string-truncated-width 3 cuts too late after a letter that is not Latin, so this takes a first wrapped line. */
export function cutToWidth(text: string, columns: number): string {
  if (stringWidth(text) <= columns) return text;
  const [opening] = wrapAnsi(text, Math.max(1, columns - 1), { hard: true, wordWrap: false, trim: false }).split("\n");
  return `${opening}…`;
}
