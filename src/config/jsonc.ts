import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser/lib/esm/main.js";
import { UsageError } from "../platform/errors.ts";
import { isSection } from "./defaults.ts";

export type KeyPath = (string | number)[];

export interface JsoncDocument {
  value: Record<string, unknown>;
  /** `file:line` of a key, or of its nearest parent that exists. */
  placeOf(path: KeyPath): string;
  /** Keys that appear twice in one object. The last one wins. */
  repeatedKeys: KeyPath[];
}

const SYNTAX_FAULTS: Record<string, string> = {
  CommaExpected: "a comma is missing before this",
  ColonExpected: "a colon is missing after the key",
  CloseBraceExpected: 'a "}" is missing',
  CloseBracketExpected: 'a "]" is missing',
  ValueExpected: "a value is missing",
  PropertyNameExpected: "a key in double quotes is missing",
  EndOfFileExpected: 'there is text after the closing "}"',
  InvalidSymbol: 'this is not JSON; keys and text need plain "double quotes"',
  InvalidEscapeCharacter: "a backslash in text must be doubled, as in C:\\\\tools",
  UnexpectedEndOfString: "a closing quote is missing; write a line break in text as \\n",
  UnexpectedEndOfComment: 'a comment lacks its "*/"',
};

/** Reads a JSON object that may have comments and trailing commas. An empty file is an empty object. */
export function parseJsonc(text: string, file: string): JsoncDocument {
  const placeAt = (offset: number): string => `${file}:${text.slice(0, offset).split("\n").length}`;
  if (text.includes("\0")) throw new UsageError(`${placeAt(text.indexOf("\0"))}: this is not UTF-8. Save it as UTF-8.`);
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const code = printParseErrorCode(error.error);
    const line = text.slice(text.lastIndexOf("\n", error.offset - 1) + 1).split("\n", 1)[0] ?? "";
    const key = /"([^"]+)"\s*:/.exec(line)?.[1];
    const fault = SYNTAX_FAULTS[code] ?? `this is not valid JSON (${code})`;
    throw new UsageError(`${placeAt(error.offset)}: ${key ? `at "${key}", ` : ""}${fault}.`);
  }
  if (tree && tree.type !== "object")
    throw new UsageError(`${placeAt(tree.offset)}: the file must hold one { object }.`);

  const placeOf = (path: KeyPath): string => {
    const node = tree && findNodeAtLocation(tree, [...path]);
    return node || path.length === 0 ? placeAt(node?.offset ?? 0) : placeOf(path.slice(0, -1));
  };
  // The parser's objects have no prototype; a copy gives callers ordinary ones.
  const value = tree ? (structuredClone(getNodeValue(tree)) as Record<string, unknown>) : {};
  return { value, placeOf, repeatedKeys: tree ? repeatedKeys(tree, []) : [] };
}

function repeatedKeys(node: Node, path: KeyPath): KeyPath[] {
  const seen = new Set<string | number>();
  return (node.children ?? []).flatMap((child, index) => {
    const [key, value] = child.type === "property" ? (child.children ?? []) : [undefined, child];
    const name: string | number = key?.value ?? index;
    const repeated = seen.has(name) ? [[...path, name]] : [];
    seen.add(name);
    return [...repeated, ...(value ? repeatedKeys(value, [...path, name]) : [])];
  });
}

/** As people write it: `experts[1].model`. */
export function formatKeyPath(path: KeyPath): string {
  return path.map((key, index) => (typeof key === "number" ? `[${key}]` : index === 0 ? key : `.${key}`)).join("");
}

/** The object at a path of keys, if there is one. */
export function entryOf(config: unknown, ...path: string[]): Record<string, unknown> | undefined {
  const entry = path.reduce((value, key) => (isSection(value) ? value[key] : undefined), config);
  return isSection(entry) ? entry : undefined;
}

/** The named objects of the section at a path of keys. */
export function entriesOf(config: unknown, ...path: string[]): [string, Record<string, unknown>][] {
  return Object.entries(entryOf(config, ...path) ?? {}).filter((entry): entry is [string, Record<string, unknown>] =>
    isSection(entry[1]),
  );
}
