// Edits to the text of a JSONC document that leave every other character in place. jsonc-parser's own `modify`
// reformats the neighbouring lines, separates a value from its trailing comment, and drops comments when it removes.
import { createScanner, getNodeValue, type Node, parseTree } from "jsonc-parser/lib/esm/main.js";
import { UNQUOTED_PLACEHOLDER } from "../harness/opencode/user-config.ts";
import { UsageError } from "../platform/errors.ts";
import { formatKeyPath, type KeyPath } from "./jsonc.ts";

export type JsoncEdit =
  /** Sets a key, making the objects above it. Undefined removes it. An index must exist already. */
  | { path: KeyPath; value: unknown }
  /** Moves a value with the comments inside it, if it is there. */
  | { path: KeyPath; from: KeyPath };

interface Layout {
  indent: string;
  newline: string;
}

/** `text` must be a valid document, or hold nothing but comments. */
export function editJsonc(text: string, edits: JsoncEdit[]): string {
  const layout = { indent: /^([ \t]+)"/m.exec(text)?.[1] ?? "  ", newline: /\r\n|\r|\n/.exec(text)?.[0] ?? "\n" };
  const empty = `${text.trim() && text.trimEnd() + layout.newline}{}${layout.newline}`;
  let edited = edits.length === 0 || treeOf(text) ? text : empty;
  for (const edit of edits) {
    if ("from" in edit) edited = move(edited, edit.from, edit.path, layout);
    else if (edit.value === undefined) edited = remove(edited, edit.path);
    else edited = set(edited, edit.path, edit.value, layout);
  }
  return edited;
}

/** Makes OpenCode's placeholders valid JSON, and moves no offset. */
export function quotePlaceholders(text: string): string {
  return text.replace(UNQUOTED_PLACEHOLDER, '$1"$2"');
}

function treeOf(text: string): Node | undefined {
  return parseTree(quotePlaceholders(text), [], { allowTrailingComma: true, allowEmptyContent: true });
}

/** The nodes from the root along `path`, as far as they exist. Of a repeated key the last one counts. */
function walk(text: string, path: KeyPath): Node[] {
  const nodes = [treeOf(text)];
  for (const key of path) {
    const { type, children = [] } = nodes.at(-1) ?? {};
    const named = type === "object" ? children.filter((property) => property.children?.[0]?.value === key) : [];
    nodes.push(type === "array" && typeof key === "number" ? children[key] : named.at(-1)?.children?.[1]);
  }
  return nodes.filter((node) => node !== undefined);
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
  return append(text, node, key, nested, layout);
}

function append(text: string, object: Node, key: string, value: unknown, layout: Layout): string {
  const last = object.children?.at(-1);
  const close = endOf(object) - 1;
  const hasComma = last !== undefined && commaAfter(text, endOf(last)) !== undefined;
  const afterContent = text.slice(0, close).trimEnd().length;
  const isOneLine = !/[\r\n]/.test(text.slice(object.offset, close));
  const outer = indentAt(text, object.offset);
  const inner = last && indentAt(text, last.offset) !== outer ? indentAt(text, last.offset) : outer + layout.indent;
  const property =
    last && isOneLine
      ? ` ${JSON.stringify(key)}: ${JSON.stringify(value)}`
      : `${layout.newline}${inner}${JSON.stringify(key)}: ${render(value, inner, layout)}`;
  const added = `${property}${hasComma ? "," : ""}`;
  const appended =
    !last && isOneLine
      ? splice(text, afterContent, close, added + layout.newline + outer)
      : splice(text, afterContent, afterContent, added);
  return last && !hasComma ? splice(appended, endOf(last), endOf(last), ",") : appended;
}

function remove(text: string, path: KeyPath): string {
  const value = walk(text, path)[path.length];
  if (!value?.parent) return text;
  const item = value.parent.type === "property" ? value.parent : value;
  const siblings = item.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(item) - 1];
  const own = commaAfter(text, endOf(item));
  const before = own === undefined && previous ? commaAfter(text, endOf(previous)) : undefined;
  const cutOut = cut(own === undefined ? text : splice(text, own, own + 1, ""), item.offset, endOf(item));
  const removed = before === undefined ? cutOut : cut(cutOut, before, before + 1);
  // Otherwise an earlier copy of a repeated key would take effect.
  return item === value ? removed : remove(removed, path);
}

function move(text: string, from: KeyPath, path: KeyPath, layout: Layout): string {
  const source = walk(text, from)[from.length];
  if (!source) return text;
  const isRename = JSON.stringify(from.slice(0, -1)) === JSON.stringify(path.slice(0, -1));
  const name = isRename && !walk(text, path)[path.length] ? source.parent?.children?.[0] : undefined;
  if (name) return splice(text, name.offset, endOf(name), JSON.stringify(path.at(-1)));
  const reserved = set(remove(text, from), path, null, layout);
  const target = walk(reserved, path)[path.length] ?? source;
  const moved = text
    .slice(source.offset, endOf(source))
    .split(layout.newline + indentAt(text, source.offset))
    .join(layout.newline + indentAt(reserved, target.offset));
  return splice(reserved, target.offset, endOf(target), moved);
}

function render(value: unknown, margin: string, { indent, newline }: Layout): string {
  return JSON.stringify(value, null, indent).replaceAll("\n", newline + margin);
}

function commaAfter(text: string, offset: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(offset);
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

const endOf = (node: Node): number => node.offset + node.length;

const splice = (text: string, start: number, end: number, insert: string): string =>
  text.slice(0, start) + insert + text.slice(end);
