// Writing one table into a user's TOML file. No library keeps comments, so the table is appended or replaced whole,
// and a parser checks that nothing else has changed.
import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { parse, stringify, TomlError } from "smol-toml";
import { UsageError } from "../platform/errors.ts";
import { decodeText, losesLetters, readUserFile } from "../platform/files.ts";
import { type FileChange, outcomeOf } from "./edit-jsonc.ts";
import { entryOf } from "./jsonc.ts";

type Table = Record<string, unknown>;

/** A file that does not exist reads as `{}`. One that cannot be parsed throws a UsageError with the line. */
export function readToml(path: string): Table {
  try {
    return existsSync(path) ? parseToml(readUserFile(path, "the config")) : {};
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [cause] = error.message.split("\n");
    throw new UsageError(`${path}:${error.line}:${error.column}: ${cause}. Mend the file first.`);
  }
}

/** `table` is a path of bare keys. An undefined value removes its key. */
export function planTomlChange(path: string, table: string[], values: Table): FileChange {
  // Throws if the file is broken, since only a valid one can be edited.
  readToml(path);
  const exists = existsSync(path);
  const old = exists ? readFileSync(path) : Buffer.alloc(0);
  if (losesLetters(old)) throw new UsageError(`${path} is not UTF-8, which TOML must be. Save it as UTF-8 first.`);
  const before = decodeText(old);
  const text = editToml(before, table, values);
  if (text === undefined) {
    const removed = Object.keys(values).filter((key) => values[key] === undefined);
    const steps = [stringify(values).trim(), ...removed.map((key) => `# and remove ${key}`)];
    throw new UsageError(
      `${path} has ${table.join(".")} with comments, or in a form that cannot be edited safely. ` +
        `Set this there by hand:\n${steps.join("\n")}`,
    );
  }
  return { path, outcome: outcomeOf(exists, before, text), text, bytes: Buffer.from(text) };
}

/** Undefined if a comment would be lost, or the edit would not give exactly the wanted values, as with an inline table. */
export function editToml(text: string, table: string[], values: Table): string | undefined {
  const wanted = withValues(parseToml(text), table, values);
  if (isDeepStrictEqual(parseToml(text), wanted)) return text;

  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const old = findTable(text, table);
  if (old?.text.includes("#")) return undefined;
  const oldValues = old ? tryParse(old.text) : {};
  if (!oldValues) return undefined;
  const written = stringify(withValues(oldValues, table, values))
    .trim()
    .replaceAll("\n", newline);

  let edited: string;
  if (old) edited = text.slice(0, old.start) + written + text.slice(old.start + old.text.length);
  else if (text.trim() === "") edited = written + newline;
  else edited = text.trimEnd() + newline + newline + written + newline;
  return isDeepStrictEqual(tryParse(edited), wanted) ? edited : undefined;
}

/** The lines from a table's header to its last value. Comments after that belong to the next table. */
function findTable(text: string, table: string[]): { start: number; text: string } | undefined {
  const lines = text.split(/(?<=\n)/);
  const header = lines.findIndex((line) => line.trim().startsWith(`[${table.join(".")}]`));
  if (header < 0) return undefined;
  const nextHeader = lines.findIndex((line, index) => index > header && /^\s*\[/.test(line));
  const own = lines.slice(header, nextHeader < 0 ? lines.length : nextHeader);
  const lastValue = own.map((line) => /^\s*[^\s#]/.test(line)).lastIndexOf(true);
  const start = lines.slice(0, header).join("").length;
  const written = own.slice(0, lastValue + 1).join("");
  return { start, text: written.trimEnd() };
}

function withValues(document: Table, [key, ...below]: string[], values: Table): Table {
  if (key !== undefined) return { ...document, [key]: withValues(entryOf(document, key) ?? {}, below, values) };
  const entries = Object.entries({ ...document, ...values });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** As plain objects, which compare equal whatever prototype the parser gives its tables. */
function parseToml(text: string): Table {
  return structuredClone(parse(text, { integersAsBigInt: "asNeeded" }));
}

function tryParse(text: string): Table | undefined {
  try {
    return parseToml(text);
  } catch {
    return undefined;
  }
}
