// Reading JSON with comments, with errors that name the line.
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser/lib/esm/main.js";
import { UsageError } from "../platform/errors.ts";
import { isObject } from "../platform/outside-json.ts";

export type KeyPath = (string | number)[];

export interface JsoncDocument {
  value: Record<string, unknown>;
  /** `file:line` of a key, or of its nearest parent that exists. */
  placeOf(path: KeyPath): string;
  /** Keys that appear twice in one object. The last one wins. */
  repeatedKeys: KeyPath[];
}

/** `{env:NAME}` or `{file:path}` as a bare value, which OpenCode fills in before it parses its config. */
export const UNQUOTED_PLACEHOLDER = /("\s*:\s*)\{((?:env|file):[^}"\\]*)\}(?=\s*[,}\r\n/])/g;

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
  if (error) throw new UsageError(`${placeAt(error.offset)}: ${explainSyntaxError(text, error)}.`);
  if (tree && tree.type !== "object") {
    throw new UsageError(`${placeAt(tree.offset)}: the file must hold one { object }.`);
  }

  function placeOf(path: KeyPath): string {
    const node = tree && findNodeAtLocation(tree, [...path]);
    if (node) return placeAt(node.offset);
    return path.length === 0 ? placeAt(0) : placeOf(path.slice(0, -1));
  }

  // The parser's objects have no prototype; a copy gives callers ordinary ones.
  const value = tree ? (structuredClone(getNodeValue(tree)) as Record<string, unknown>) : {};
  return { value, placeOf, repeatedKeys: tree ? repeatedKeys(tree, []) : [] };
}

function explainSyntaxError(text: string, { error, offset }: ParseError): string {
  const code = printParseErrorCode(error);
  const fault = SYNTAX_FAULTS[code] ?? `this is not valid JSON (${code})`;
  const lineStart = text.lastIndexOf("\n", offset - 1) + 1;
  const [line = ""] = text.slice(lineStart).split("\n", 1);
  const key = /"([^"]+)"\s*:/.exec(line)?.[1];
  return key ? `at "${key}", ${fault}` : fault;
}

function repeatedKeys(node: Node, path: KeyPath): KeyPath[] {
  const seen = new Set<string | number>();
  const repeated: KeyPath[] = [];
  for (const [index, child] of (node.children ?? []).entries()) {
    const isProperty = child.type === "property";
    const name: string | number = isProperty ? child.children?.[0]?.value : index;
    const value = isProperty ? child.children?.[1] : child;
    if (seen.has(name)) repeated.push([...path, name]);
    seen.add(name);
    if (value) repeated.push(...repeatedKeys(value, [...path, name]));
  }
  return repeated;
}

/** As people write it: `experts[1].model`. */
export function formatKeyPath(path: KeyPath): string {
  const steps = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`));
  return steps.join("").replace(/^\./, "");
}

/** The object at a path of keys, if there is one. */
export function entryOf(config: unknown, ...path: string[]): Record<string, unknown> | undefined {
  const entry = path.reduce((value, key) => (isObject(value) ? value[key] : undefined), config);
  return isObject(entry) ? entry : undefined;
}

/** The named objects of the section at a path of keys. */
export function entriesOf(config: unknown, ...path: string[]): [string, Record<string, unknown>][] {
  const entries = Object.entries(entryOf(config, ...path) ?? {});
  return entries.filter((entry): entry is [string, Record<string, unknown>] => isObject(entry[1]));
}
