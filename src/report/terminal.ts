// Markdown as a terminal shows it.
import stringWidth from "fast-string-width";
import { ansi } from "./ansi.ts";
import { stripControls } from "./controls.ts";
import { type Block, type Inline, type ListItem, plainText } from "./markup/document.ts";
import { parseMarkdown } from "./markup/parse.ts";
import { wrapText } from "./wrap.ts";

const EMPHASIS = { strong: ansi.bold, em: ansi.italic, del: ansi.struck };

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
