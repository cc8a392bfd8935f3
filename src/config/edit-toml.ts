// Setting keys of one table in a user's TOML file. No library keeps comments, so lines are replaced and a parser checks the result.
import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { parse, stringify, TomlError } from "smol-toml";
import { UsageError } from "../platform/errors.ts";
import { decodeText, readUserFile } from "../platform/files.ts";
import { isSection } from "./defaults.ts";
import type { FileChange } from "./edit-jsonc.ts";

type Table = Record<string, unknown>;

/** A header, a key with its value, a comment or a blank line, with its line end. */
interface Statement {
  text: string;
  value: Table;
}

/** A file that does not exist reads as `{}`. One that cannot be parsed throws a UsageError with the line. */
export function readToml(path: string): Table {
  try {
    return existsSync(path) ? read(readUserFile(path, "the config")) : {};
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new UsageError(
      `${path}:${error.line}:${error.column}: ${error.message.split("\n")[0]}. Mend the file first.`,
    );
  }
}

/** `table` is a path of bare keys. An undefined value removes its key. */
export function planTomlChange(path: string, table: string[], values: Table): FileChange {
  readToml(path);
  const exists = existsSync(path);
  const before = exists ? decodeText(readFileSync(path)) : "";
  const text = editToml(before, table, values);
  if (text === undefined) {
    throw new UsageError(
      `${path} has ${table.join(".")} in a form that cannot be edited safely. Set this there by hand:\n${stringify(values).trim()}`,
    );
  }
  return {
    path,
    outcome: text === before ? "unchanged" : exists ? "updated" : "created",
    text,
    bytes: Buffer.from(text),
  };
}

/** Undefined if the edit would not give exactly the wanted values, as with an inline table or dotted keys. */
export function editToml(text: string, table: string[], values: Table): string | undefined {
  if (Object.keys(values).length === 0) return text;
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const statements = statementsOf(text === "" || text.endsWith("\n") ? text : text + newline);
  const header = `[${table.join(".")}]`;
  let start = statements.findIndex((each) => isHeader(each) && isDeepStrictEqual(each.value, read(header)));
  if (start < 0) {
    const gap = statements.at(-1)?.text.trim() ? newline : "";
    start = statements.push({ text: gap + header + newline, value: {} }) - 1;
  }

  const next = statements.findIndex((each, index) => index > start && isHeader(each));
  const body = statements.splice(start + 1, (next < 0 ? statements.length : next) - start - 1);
  for (const [key, value] of Object.entries(values)) {
    const line = value === undefined ? "" : stringify({ [key]: value }).trim();
    const old = body.find((each) => key in each.value);
    if (old) old.text = line ? line + trailingComment(old.text) + newline : "";
    // Comments after the last key belong to the next table.
    else if (line) body.splice(lastKeyIn(body) + 1, 0, { text: line + newline, value: { [key]: value } });
  }
  statements.splice(start + 1, 0, ...body);

  const edited = statements.map((each) => each.text).join("");
  return isDeepStrictEqual(tryRead(edited), withValues(read(text), table, values)) ? edited : undefined;
}

/** A value may span lines, so a statement is the fewest lines that parse. */
function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let pending = "";
  for (const line of text.split(/(?<=\n)/)) {
    pending += line;
    const value = tryRead(pending);
    if (!value) continue;
    statements.push({ text: pending, value });
    pending = "";
  }
  return statements;
}

const isHeader = ({ text }: Statement): boolean => text.trimStart().startsWith("[");

const lastKeyIn = (body: Statement[]): number =>
  body.map(({ value }) => Object.keys(value).length > 0).lastIndexOf(true);

/** The comment starts at the first # that comes after a complete statement. */
function trailingComment(text: string): string {
  const mark = [...text.matchAll(/[ \t]*#/g)].find(({ index }) => tryRead(text.slice(0, index)));
  return mark ? text.slice(mark.index).trimEnd() : "";
}

function withValues(document: Table, [key, ...rest]: string[], values: Table): Table {
  if (key === undefined) {
    return Object.fromEntries(Object.entries({ ...document, ...values }).filter(([, value]) => value !== undefined));
  }
  const inner = document[key];
  return { ...document, [key]: withValues(isSection(inner) ? inner : {}, rest, values) };
}

/** As plain objects, which compare equal whatever prototype the parser gives its tables. */
function read(text: string): Table {
  return structuredClone(parse(text, { integersAsBigInt: "asNeeded" }));
}

function tryRead(text: string): Table | undefined {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}
