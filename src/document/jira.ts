// Writes a document as Jira wiki markup, in which its text cannot start a macro, embed an image or mention anyone.
// What is said of Jira Cloud was seen in its converter, @atlaskit/editor-wikimarkup-transformer 12.2.
import { visible, ZERO_WIDTH_SPACE } from "../platform/text.ts";
import { type BasicBlock, type Block, type Inline, joinStrings, type ListItem, plainText } from "./blocks.ts";
import { simplify } from "./simplify.ts";

const EMPHASIS = { strong: "*", em: "_", del: "-" };

export function toJira(blocks: Block[]): string {
  return simplify(blocks)
    .map((block) => writeBlock(block, ""))
    .filter(Boolean)
    .join("\n\n");
}

/** `markers` are those of the lists around the block, as in `#*`. */
function writeBlock(block: BasicBlock, markers: string): string {
  switch (block.kind) {
    case "paragraph":
      return writeInlines(block.content, "\n").split("\n").map(escapeLineStart).filter(Boolean).join("\n");
    case "heading":
      return markers
        ? writeInlines([{ kind: "strong", content: block.content }], " ")
        : `h${block.level}. ${writeInlines(block.content, " ")}`;
    case "code":
      // Nothing can be escaped inside the macro, so its closing tag is broken up instead.
      return `{noformat}\n${visible(block.text).replace(/\{(?=noformat)/gi, `{${ZERO_WIDTH_SPACE}`)}\n{noformat}`;
    case "quote": {
      // The macro does not nest: an inner opening tag would close the outer one.
      const inner = simplify(block.blocks)
        .map((child) => writeBlock(child, markers))
        .join(markers ? "\n" : "\n\n");
      return markers || inner.includes("{quote}") ? inner : `{quote}\n${inner}\n{quote}`;
    }
    case "list": {
      const marker = markers + (block.start === undefined ? "*" : "#");
      return block.items.map((item) => writeItem(item, marker)).join("\n");
    }
    case "table": {
      const rows = [writeRow(block.header, "||"), ...block.rows.map((row) => writeRow(row, "|"))].join("\n");
      // A list cannot hold a table; the empty line ends the list.
      return markers ? `\n${rows}` : rows;
    }
    case "rule":
      return "----";
  }
}

function writeItem({ blocks, checked }: ListItem, marker: string): string {
  const children = simplify(blocks);
  // Wiki markup has no check box.
  const box = checked === undefined ? "" : `${checked ? "☑" : "☐"} `;
  const gap = children[0]?.kind === "paragraph" ? "" : "\n";
  const lines = children.map((child) => writeBlock(child, marker)).filter(Boolean);
  return `${marker} ${box}${gap}${lines.join("\n")}`;
}

function writeRow(cells: Inline[][], bar: string): string {
  return bar + cells.map((cell) => ` ${escapeLineStart(withoutBars(writeInlines(cell, " ")))} `).join(bar) + bar;
}

function writeInlines(content: Inline[], lineBreak: string): string {
  return joinStrings(content)
    .map((inline) => {
      if (typeof inline === "string") return escapeText(inline);
      if (inline.kind === "break") return lineBreak;
      if (inline.kind === "code") return inline.text.trim() ? `{{${escapeText(inline.text.trim())}}}` : " ";
      if (inline.kind === "link") return `[${withoutBars(escapeText(plainText(inline.content)))}|${inline.href}]`;
      const text = writeInlines(inline.content, " ").trim();
      // Jira Cloud reads emphasised text twice, the second time without its escapes.
      return !text || text.includes("\\") ? text : EMPHASIS[inline.kind] + text + EMPHASIS[inline.kind];
    })
    .join("");
}

function escapeText(text: string): string {
  return (
    visible(text)
      .replaceAll("\n", " ")
      // Two backslashes are a line break, and only Jira Server reads entities, so neither can escape these.
      .replace(/\\|&(?=#?\w+;)/g, `$&${ZERO_WIDTH_SPACE}`)
      .replace(/[{}[\]|!*^~+]|\?(?=\?)|(?<![\p{L}\p{N}])[_-]|[_-](?![\p{L}\p{N}])/gu, "\\$&")
      // Emoticons, which would turn f(x) into a red cross.
      .replace(/\((?=(?:[ynix/?]|on|off|flag|flagoff)\))|[:;](?=[()DP])/g, `$&${ZERO_WIDTH_SPACE}`)
  );
}

// Even an escaped bar ends a cell or a link's label, so a look-alike stands in.
function withoutBars(text: string): string {
  return text.replaceAll("\\|", "│");
}

function escapeLineStart(line: string): string {
  return line
    .trim()
    .replace(/^#/, "\\#")
    .replace(/^(h[1-6]|bq)\./i, `$1${ZERO_WIDTH_SPACE}.`);
}
