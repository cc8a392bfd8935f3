// Writes a document as GitHub-flavoured Markdown, in which its text cannot open a tag, end a block or mention anyone.
// mdast-util-to-markdown 2.2 would join code spans that touch, and put entities such as `&#x73;` in plain words.
import { visible, ZERO_WIDTH_SPACE } from "../platform/text.ts";
import { type BasicBlock, type Block, type Inline, joinStrings, type ListItem } from "./blocks.ts";
import { select, simplify } from "./simplify.ts";

const EMPHASIS = { strong: "**", em: "*", del: "~~" };
// GitHub acts on these instead of showing the code: a button that commits it, a diagram, a map.
const ACTIVE_LANGUAGES = /^(suggestion|mermaid|math|geojson|topojson|stl)/i;

export function toMarkdown(blocks: Block[]): string {
  return simplify(blocks)
    .map((block, index, all) => writeBlock(block, all[index - 1]?.kind === "list"))
    .filter(Boolean)
    .join("\n\n");
}

/** A result's `text`. A model's own Markdown stays as it came, so this is not safe to post anywhere. */
export function toText(document: Block[]): string {
  return select(document, "text")
    .map((block) => (block.kind === "markdown" ? block.text : toMarkdown([block])))
    .filter(Boolean)
    .join("\n\n");
}

/** Text for the inside of an HTML tag such as `<summary>`, where Markdown is not read. */
export function toTagText(text: string): string {
  return withoutMentions(visible(text).replace(/\s+/g, " ")).replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

function writeBlock(block: BasicBlock, afterList: boolean): string {
  switch (block.kind) {
    case "paragraph":
      return writeInlines(block.content, "\n").split("\n").map(escapeLineStart).filter(Boolean).join("  \n");
    case "heading":
      return `${"#".repeat(block.level)} ${writeInlines(block.content, " ").trim().replace(/#$/, "\\#")}`;
    case "code": {
      const fence = fenceFor(block.text);
      const language = /^[\w+#-]+/.exec(block.language ?? "")?.[0] ?? "";
      return `${fence}${ACTIVE_LANGUAGES.test(language) ? "" : language}\n${codeText(block.text)}\n${fence}`;
    }
    case "quote":
      return indent(toMarkdown(block.blocks), "> ", "> ");
    case "list": {
      const { start } = block;
      // Two lists in a row would be read as one if they shared a marker.
      const [bullet, dot] = afterList ? ["+ ", ") "] : ["- ", ". "];
      const marker = (index: number): string => (start === undefined ? bullet : `${(start % 1e8) + index}${dot}`);
      return block.items.map((item, index) => writeItem(item, marker(index))).join("\n");
    }
    case "table": {
      const divider = `|${" --- |".repeat(block.header.length)}`;
      return [writeRow(block.header), divider, ...block.rows.map(writeRow)].join("\n");
    }
    case "rule":
      return "***";
  }
}

function writeItem({ blocks, checked }: ListItem, marker: string): string {
  const box = checked === undefined ? "" : `[${checked ? "x" : " "}] `;
  const [first] = box ? simplify(blocks) : [];
  // A fence or a table on the line of the box would be read as text, and its content as Markdown.
  const opensWithText = first?.kind === "paragraph" && toMarkdown([first]) !== "";
  const gap = box && !opensWithText ? `${ZERO_WIDTH_SPACE}\n\n` : "";
  return indent(box + gap + toMarkdown(blocks), marker, " ".repeat(marker.length));
}

function indent(text: string, first: string, rest: string): string {
  return text
    .split("\n")
    .map((line, index) => {
      const prefix = index === 0 ? first : rest;
      return line ? prefix + line : prefix.trimEnd();
    })
    .join("\n");
}

function writeRow(cells: Inline[][]): string {
  // Parsers differ on whether the pipe of `\\|` ends a cell.
  const write = (cell: Inline[]): string =>
    writeInlines(cell, " ").replaceAll("\\|", `\\${ZERO_WIDTH_SPACE}|`).replaceAll("|", "\\|");
  return `| ${cells.map(write).join(" | ")} |`;
}

function writeInlines(content: Inline[], lineBreak: string): string {
  const pieces = joinStrings(content)
    .map((inline) => writeInline(inline, lineBreak))
    .filter(Boolean);
  const keptApart = pieces.map((piece, index) => {
    const seam = `${piece.at(-1)}${pieces[index + 1]?.[0]}`;
    // Backticks that touch make a longer fence, and "!" before a link makes an image.
    return seam === "``" || seam === "![" ? piece + ZERO_WIDTH_SPACE : piece;
  });
  return keptApart.join("");
}

function writeInline(inline: Inline, lineBreak: string): string {
  if (typeof inline === "string") return escapeText(inline);
  switch (inline.kind) {
    case "break":
      return lineBreak;
    case "code": {
      const text = codeText(inline.text).replaceAll("\n", " ");
      // GitHub's parser knows no code span with more than 80 backticks around it.
      if (!text.trim() || longestTicks(text) > 8) return escapeText(text);
      const ticks = "`".repeat(longestTicks(text) + 1);
      const pad = /^[` ]|[` ]$/.test(text) ? " " : "";
      return ticks + pad + text + pad + ticks;
    }
    case "link":
      return `[${writeInlines(inline.content, " ")}](${inline.href.replaceAll("@", "%40")})`;
    default: {
      const text = writeInlines(inline.content, " ");
      const mark = EMPHASIS[inline.kind];
      // Marks that meet would be read as a rule, or as a fence of tildes.
      return !text.trim() || text.startsWith(mark) ? text : mark + text + mark;
    }
  }
}

function escapeText(text: string): string {
  return (
    withoutMentions(visible(text).replaceAll("\n", " "))
      .replace(/[\\`*[\]~]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, "\\$&")
      .replace(/&(?=#?\w+;)/g, "&amp;")
      .replaceAll("<", "&lt;")
      // A bare address becomes a link that swallows the backslashes and backticks after it.
      .replace(/:(?=\/\/)|(?<=www)\./gi, "\\$&")
  );
}

// GitHub and GitLab find mentions in the rendered text, so neither a backslash nor an entity stops one.
function withoutMentions(text: string): string {
  return text.replace(/@|[#!](?=\d)/g, `$&${ZERO_WIDTH_SPACE}`);
}

function escapeLineStart(line: string): string {
  return line
    .trim()
    .replace(/^[#>+=|:-]/, "\\$&")
    .replace(/^(\d+)([.)])(?=\s|$)/, "$1\\$2");
}

// Scripts find our comments by searching their source, where code counts too.
function codeText(text: string): string {
  return visible(text).replace(/(?<=consilium):(?=report|finding|topic|closed|state)/g, `${ZERO_WIDTH_SPACE}:`);
}

/** A fence that no line of the code can close. */
export function fenceFor(code: string): string {
  return "`".repeat(Math.max(3, longestTicks(code) + 1));
}

function longestTicks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, ticks) => Math.max(longest, ticks.length), 0);
}
