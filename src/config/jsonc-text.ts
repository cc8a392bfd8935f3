// Edits to the text of a JSONC document that leave every other character in place.
// `modify` of jsonc-parser 3.3.1 damages files. When it removes a value it drops the comments before it, turns
// `[1,2]` into `[12]` and `{"a":1,}` into `{,}`. When it sets one, it edits the first of a repeated key, which has no effect.
import { isDeepStrictEqual } from "node:util";
import { createScanner, getNodeValue, type Node, parseTree } from "jsonc-parser/lib/esm/main.js";
import { UsageError } from "../platform/errors.ts";
import { formatKeyPath, type KeyPath, UNQUOTED_PLACEHOLDER } from "./jsonc.ts";

export type JsoncEdit =
  /** Sets a key, making the objects above it. Undefined removes it. An index must exist already. */
  | { path: KeyPath; value: unknown }
  /** Moves a value with the comments inside it, if it is there. */
  | { path: KeyPath; from: KeyPath }
  /** Adds keys that an object lacks. Each edit parses the whole text, so many keys go in one. */
  | { path: KeyPath; add: Record<string, unknown> }
  /** Removes keys of an object. */
  | { path: KeyPath; drop: string[] };

interface Layout {
  indent: string;
  newline: string;
}

/** `text` must be a valid document, or hold nothing but comments. */
export function editJsonc(text: string, edits: JsoncEdit[]): string {
  if (edits.length === 0) return text;
  const layout = layoutOf(text);
  let edited = treeOf(text) ? text : withEmptyObject(text, layout);
  for (const edit of edits) {
    if ("from" in edit) edited = move(edited, edit.from, edit.path, layout);
    else if ("add" in edit) edited = add(edited, edit.path, edit.add, layout);
    else if ("drop" in edit) edited = drop(edited, edit.path, edit.drop);
    else if (edit.value === undefined) edited = remove(edited, edit.path);
    else edited = set(edited, edit.path, edit.value, layout);
  }
  return edited;
}

function layoutOf(text: string): Layout {
  const indent = /^([ \t]+)"/m.exec(text)?.[1] ?? "  ";
  const newline = /\r\n|\r|\n/.exec(text)?.[0] ?? "\n";
  return { indent, newline };
}

function withEmptyObject(comments: string, { newline }: Layout): string {
  const head = comments.trim() === "" ? "" : comments.trimEnd() + newline;
  return `${head}{}${newline}`;
}

/** Makes OpenCode's placeholders valid JSON, and moves no offset. */
export function quotePlaceholders(text: string): string {
  return text.replace(UNQUOTED_PLACEHOLDER, '$1"$2"');
}

function treeOf(text: string): Node | undefined {
  return parseTree(quotePlaceholders(text), [], { allowTrailingComma: true, allowEmptyContent: true });
}

/** The nodes from the root along `path`, as far as they exist. */
function walk(text: string, path: KeyPath): Node[] {
  const nodes = [treeOf(text)];
  for (const key of path) nodes.push(childOf(nodes.at(-1), key));
  return nodes.filter((node) => node !== undefined);
}

function nodeAt(text: string, path: KeyPath): Node | undefined {
  return walk(text, path)[path.length];
}

/** Of a repeated key the last one counts. */
function childOf(node: Node | undefined, key: string | number): Node | undefined {
  if (node?.type === "array" && typeof key === "number") return node.children?.[key];
  if (node?.type !== "object") return undefined;
  const properties = node.children?.filter((property) => property.children?.[0]?.value === key);
  return properties?.at(-1)?.children?.[1];
}

function set(text: string, path: KeyPath, value: unknown, layout: Layout): string {
  const nodes = walk(text, path);
  const node = nodes.at(-1);
  const [key, ...below] = path.slice(nodes.length - 1);
  if (node && key === undefined) {
    if (JSON.stringify(getNodeValue(node)) === JSON.stringify(value)) return text;
    return splice(text, node.offset, endOf(node), render(value, indentAt(text, node.offset), layout));
  }
  if (node?.type !== "object" || typeof key !== "string") {
    const above = formatKeyPath(path.slice(0, nodes.length - 1));
    throw new UsageError(`"${above}" has no place for "${key}". Make it an { object }, or remove it.`);
  }
  const nested = below.reduceRight((inner, name) => ({ [name]: inner }), value);
  return append(text, node, [[key, nested]], layout);
}

function add(text: string, path: KeyPath, properties: Record<string, unknown>, layout: Layout): string {
  const object = nodeAt(text, path);
  if (object?.type !== "object") return set(text, path, properties, layout);
  const entries = Object.entries(properties);
  return entries.length > 0 ? append(text, object, entries, layout) : text;
}

/** Adds properties after the last one and its comments. The object keeps its trailing comma, or its lack of one. */
function append(text: string, object: Node, entries: [string, unknown][], layout: Layout): string {
  const closingBrace = endOf(object) - 1;
  const contentEnd = text.slice(0, closingBrace).trimEnd().length;
  const isOneLine = !/[\r\n]/.test(text.slice(object.offset, closingBrace));
  const last = object.children?.at(-1);

  const outerMargin = indentAt(text, object.offset);
  const lastMargin = last ? indentAt(text, last.offset) : outerMargin;
  const margin = lastMargin === outerMargin ? outerMargin + layout.indent : lastMargin;
  const onNewLines = entries
    .map(([key, value]) => `${layout.newline}${margin}${JSON.stringify(key)}: ${render(value, margin, layout)}`)
    .join(",");

  if (!last && isOneLine) return splice(text, contentEnd, closingBrace, onNewLines + layout.newline + outerMargin);
  if (!last) return insert(text, contentEnd, onNewLines);

  const properties = isOneLine
    ? entries.map(([key, value]) => ` ${JSON.stringify(key)}: ${JSON.stringify(value)}`).join(",")
    : onNewLines;
  const hasTrailingComma = commaAfter(text, last) !== undefined;
  if (hasTrailingComma) return insert(text, contentEnd, `${properties},`);
  const appended = insert(text, contentEnd, properties);
  return insert(appended, endOf(last), ",");
}

function remove(text: string, path: KeyPath): string {
  const key = path.at(-1);
  if (typeof key === "string") return drop(text, path.slice(0, -1), [key]);
  const element = nodeAt(text, path);
  return element?.parent ? removeItem(text, element) : text;
}

/** Every copy of a repeated key goes, or an earlier one would take effect. */
function drop(text: string, path: KeyPath, keys: string[]): string {
  const object = nodeAt(text, path);
  if (object?.type !== "object") return text;
  const unwanted = new Set(keys);
  const properties = object.children?.filter(({ children }) => unwanted.has(children?.[0]?.value)) ?? [];
  // From the end, so that the offsets of the others stay true.
  return properties.reduceRight(removeItem, text);
}

/** Removes a property or an element with one comma: its own, or else the one before it. */
function removeItem(text: string, item: Node): string {
  const ownComma = commaAfter(text, item);
  if (ownComma !== undefined) {
    const withoutComma = splice(text, ownComma, ownComma + 1, "");
    return cut(withoutComma, item.offset, endOf(item));
  }
  const siblings = item.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(item) - 1];
  const commaBefore = previous ? commaAfter(text, previous) : undefined;
  const withoutItem = cut(text, item.offset, endOf(item));
  return commaBefore === undefined ? withoutItem : cut(withoutItem, commaBefore, commaBefore + 1);
}

function move(text: string, from: KeyPath, to: KeyPath, layout: Layout): string {
  const source = nodeAt(text, from);
  if (!source) return text;
  const key = source.parent?.children?.[0];
  const isRename = isDeepStrictEqual(from.slice(0, -1), to.slice(0, -1)) && !nodeAt(text, to);
  if (key && isRename) return splice(text, key.offset, endOf(key), JSON.stringify(to.at(-1)));

  // A null holds the new place, and the value's own text then replaces it.
  const reserved = set(remove(text, from), to, null, layout);
  const target = nodeAt(reserved, to) ?? source;
  const reindented = text
    .slice(source.offset, endOf(source))
    .split(layout.newline + indentAt(text, source.offset))
    .join(layout.newline + indentAt(reserved, target.offset));
  return splice(reserved, target.offset, endOf(target), reindented);
}

function render(value: unknown, margin: string, { indent, newline }: Layout): string {
  return JSON.stringify(value, null, indent).replaceAll("\n", newline + margin);
}

/** The offset of the comma that follows a node, past any comments. */
function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** Removes a range, and its line too if nothing else is on it. */
function cut(text: string, start: number, end: number): string {
  const margin = text.slice(lineStart(text, start), start);
  const rest = /^[ \t]*(?:\r\n|\r|\n)/.exec(text.slice(end))?.[0];
  if (rest === undefined || margin.trim() !== "") return splice(text, start, end, "");
  return splice(text, start - margin.length, end + rest.length, "");
}

function lineStart(text: string, offset: number): number {
  const before = text.slice(0, offset);
  return Math.max(before.lastIndexOf("\n"), before.lastIndexOf("\r")) + 1;
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(lineStart(text, offset), offset))?.[0] ?? "";
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

function insert(text: string, offset: number, addition: string): string {
  return splice(text, offset, offset, addition);
}

function splice(text: string, start: number, end: number, replacement: string): string {
  return text.slice(0, start) + replacement + text.slice(end);
}
