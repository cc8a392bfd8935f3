// Markdown as a terminal shows it.

import stringWidth from "fast-string-width";
import { wrapAnsi } from "fast-wrap-ansi";
import { stripControls } from "../platform/text.ts";
import { type Block, type Inline, type ListItem, plainText } from "./blocks.ts";
import { parseMarkdown } from "./parse.ts";

export function renderTerminal(markdown: string, width: number): string {
  return writeBlocks(parseMarkdown(stripControls(markdown)), width, "\n\n");
}

function writeBlocks(blocks: Block[], width: number, gap: string): string {
  return blocks.map((block) => writeBlock(block, Math.max(width, 20))).join(gap);
}

function writeBlock(block: Block, width: number): string {
  switch (block.kind) {
    case "heading": {
      const title = writeInlines(block.content);
      return wrapText(ansi.bold(block.level <= 2 ? ansi.cyan(title) : title), width);
    }
    case "paragraph":
      return wrapText(writeInlines(block.content), width);
    case "code":
      // Never wrapped, so that it can be copied.
      return block.text.replace(/^/gm, "    ");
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
  return marker + writeBlocks(blocks, width - marker.length, gap).replace(/\n(?=.)/g, `\n${" ".repeat(marker.length)}`);
}

function writeTable(header: Inline[][], rows: Inline[][][], width: number): string {
  const heads = header.map((cell) => ansi.bold(writeInlines(cell)));
  const body = rows.map((row) => row.map(writeInlines));
  const widths = heads.map((head, column) =>
    body.reduce((widest, row) => Math.max(widest, stringWidth(row[column] ?? "")), stringWidth(head)),
  );
  if (widths.reduce((sum, each) => sum + each + 2, -2) > width) {
    // Too wide for columns: a record a row keeps every word.
    // Headings longer than a line are written once, since each record would repeat them.
    const labelled = heads.every((head) => stringWidth(head) <= width);
    const record = (row: string[]): string =>
      row.map((cell, column) => wrapText(labelled ? `${heads[column]}: ${cell}` : cell, width)).join("\n");
    return (labelled ? body : [heads, ...body]).map(record).join("\n\n");
  }
  const line = (cells: string[]): string =>
    cells
      .map((cell, column) => cell + " ".repeat((widths[column] ?? 0) - stringWidth(cell)))
      .join("  ")
      .trimEnd();
  return [heads, widths.map((each) => ansi.dim("─".repeat(each))), ...body].map(line).join("\n");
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

export type Paint = (text: string) => string;

const paint =
  (on: number, off: number): Paint =>
  (text) =>
    `\x1b[${on}m${text}\x1b[${off}m`;

export const ansi = {
  bold: paint(1, 22),
  dim: paint(2, 22),
  italic: paint(3, 23),
  underline: paint(4, 24),
  struck: paint(9, 29),
  red: paint(31, 39),
  green: paint(32, 39),
  yellow: paint(33, 39),
  cyan: paint(36, 39),
};

/** Wraps text for a terminal. With `hard`, a word longer than a line is broken too. */
export function wrapText(text: string, width: number, options?: { hard: boolean }): string {
  // fast-wrap-ansi 0.2 takes quadratic time on a run of spaces. One that fills a line breaks it, however long it is.
  return wrapAnsi(
    text.replace(/ {2,}/g, (spaces) => spaces.slice(0, Math.max(1, width))),
    width,
    options,
  );
}

const EMPHASIS = { strong: ansi.bold, em: ansi.italic, del: ansi.struck };
