// Reads a model's Markdown into a document. Raw HTML becomes text, an image a link, and an unsafe link its words.
import MarkdownIt, { type StateBlock, type Token } from "markdown-it";
import { collapseSpaces } from "../platform/text.ts";
import {
  type BasicBlock,
  type Block,
  code,
  type Inline,
  joinStrings,
  type ListItem,
  plainText,
  strong,
} from "./blocks.ts";

/** Deeper blocks are shown as code, and deeper emphasis as its marks. A list takes two levels, anything else one. */
const MAX_NESTING = 24;
const EMPHASIS: Record<string, "strong" | "em" | "del"> = { strong_open: "strong", em_open: "em", s_open: "del" };

// markdown-it takes linear time on any text, which marked 18 does not. It drops what lies past its own `maxNesting`.
const parser = new MarkdownIt({ html: true, linkify: true, maxNesting: MAX_NESTING + 4 });
parser.block.ruler.before("table", "too_deep", tooDeepAsCode);
// Each use of a reference would copy its address, and an unused one would vanish.
parser.disable("reference");
// Otherwise README.md is a web site.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// `link` judges addresses, and shows those that it refuses.
parser.validateLink = () => true;
parser.normalizeLink = parser.normalizeLinkText = (address) => address;

export function tokensOf(text: string): Token[] {
  return parser.parse(text, {});
}

/** The text's top headings get `level`, so that they sit under the report's own. */
export function parseMarkdown(text: string, level = 1): BasicBlock[] {
  const tokens = tokensOf(text);
  const top = tokens.reduce((min, token) => (token.type === "heading_open" ? Math.min(min, depthOf(token)) : min), 6);
  return readBlocks(treeOf(tokens), (depth) => Math.min(6, level + depth - top));
}

/** A claim or a reason: one line, where only backticks and bold words mean anything, so `__init__` survives. */
export function parseSentence(text: string): Inline[] {
  return joinStrings(
    collapseSpaces(text)
      .split(/(?<!`)`([^`]+)`(?!`)/)
      .flatMap((piece, index) => (index % 2 ? [code(piece)] : withBold(piece))),
  );
}

/** Only around whole words, which leaves `**kwargs`, `2**8` and globs alone. */
function withBold(text: string): Inline[] {
  return text
    .split(/(?<![^\s(])\*\*([\p{L}\p{N}][^*]*)(?<![\s/])\*\*(?![^\s.,:;!?)])/u)
    .map((piece, index) => (index % 2 ? strong(piece) : piece));
}

function tooDeepAsCode(state: StateBlock, start: number, limit: number): boolean {
  if (state.level <= MAX_NESTING) return false;
  let end = start + 1;
  while (end < limit && (state.sCount[end] ?? 0) >= state.blkIndent) end++;
  state.push("code_block", "code", 0).content = state.getLines(start, end, state.blkIndent, false);
  state.line = end;
  return true;
}

interface Node {
  token: Token;
  children: Node[];
}

/** markdown-it gives a flat list of opening and closing tokens. Those past `maxDepth` stay flat. */
function treeOf(tokens: Token[], maxDepth = Number.POSITIVE_INFINITY): Node[] {
  const roots: Node[] = [];
  const open: Node[] = [];
  let depth = 0;
  for (const token of tokens) {
    const node: Node = { token, children: [] };
    const siblings = open.at(-1)?.children ?? roots;
    if (token.nesting < 0 && depth <= maxDepth) open.pop();
    else siblings.push(node);
    depth += token.nesting;
    if (token.nesting > 0 && depth <= maxDepth) open.push(node);
  }
  return roots;
}

const depthOf = (heading: Token): number => Number(heading.tag.slice(1));

function readBlocks(nodes: Node[], levelOf: (depth: number) => number): BasicBlock[] {
  return nodes.map((node): BasicBlock => {
    const { token, children } = node;
    switch (token.type) {
      case "paragraph_open":
        return { kind: "paragraph", content: contentOf(node) };
      case "heading_open":
        return { kind: "heading", level: levelOf(depthOf(token)), content: contentOf(node) };
      case "blockquote_open":
        return { kind: "quote", blocks: readBlocks(children, levelOf) };
      case "bullet_list_open":
      case "ordered_list_open": {
        const start = token.tag === "ol" ? Number(token.attrGet("start") ?? 1) : undefined;
        return { kind: "list", start, items: children.map((item) => listItem(readBlocks(item.children, levelOf))) };
      }
      case "table_open": {
        const [header = [], ...rows] = children.flatMap((part) =>
          part.children.map((row) => row.children.map(contentOf)),
        );
        return { kind: "table", header, rows };
      }
      case "hr":
        return { kind: "rule" };
      case "html_block":
        return { kind: "code", text: token.content.trimEnd(), language: "html" };
      default:
        return { kind: "code", text: token.content.replace(/\n$/, ""), language: token.info.trim() || undefined };
    }
  });
}

function listItem(blocks: Block[]): ListItem {
  const [first, ...rest] = blocks;
  const [words, ...more] = first?.kind === "paragraph" ? first.content : [];
  if (typeof words !== "string" || !/^\[[ xX]\] /.test(words)) return { blocks };
  return { checked: words[1] !== " ", blocks: [{ kind: "paragraph", content: [words.slice(4), ...more] }, ...rest] };
}

function contentOf({ children: [inline] }: Node): Inline[] {
  return readInlines(treeOf(inline?.token.children ?? [], MAX_NESTING));
}

function readInlines(nodes: Node[]): Inline[] {
  const inlines = nodes.flatMap(({ token, children }): Inline[] => {
    const kind = EMPHASIS[token.type];
    if (kind && children.length > 0) return [{ kind, content: readInlines(children) }];
    switch (token.type) {
      case "link_open":
        return link(String(token.attrGet("href")), readInlines(children));
      case "image":
        return link(String(token.attrGet("src")), [`Image: ${token.content || "no description"}`]);
      case "code_inline":
        return [code(token.content)];
      case "softbreak":
        return ["\n"];
      case "hardbreak":
        return [{ kind: "break" }];
      case "html_inline":
        return /^<br\s*\/?>$/i.test(token.content) ? [{ kind: "break" }] : [token.content];
      default:
        return [token.nesting === 0 ? token.content : token.markup];
    }
  });
  return joinStrings(inlines);
}

function link(target: string, content: Inline[]): Inline[] {
  const href = webAddress(target);
  const label = plainText(content);
  if (!href) {
    const addsNothing = target === "" || target === label || target === `mailto:${label}`;
    return addsNothing ? content : [...content, " (", code(target), ")"];
  }
  // Links do not nest.
  if (content.some(holdsLink)) return [{ kind: "link", href, content: [label] }];
  return [{ kind: "link", href, content: label ? content : [href] }];
}

function holdsLink(inline: Inline): boolean {
  return (
    typeof inline !== "string" && (inline.kind === "link" || ("content" in inline && inline.content.some(holdsLink)))
  );
}

/** An http(s) address without any character that ends a link in one of the markups. */
function webAddress(target: string): string | undefined {
  try {
    const { protocol, href } = new URL(target);
    if (protocol !== "http:" && protocol !== "https:") return undefined;
    return (href === `${target}/` ? target : href).replace(
      /[\s"'()<>[\\\]`{|}]/g,
      (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
    );
  } catch {
    return undefined;
  }
}
