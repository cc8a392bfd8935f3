// Changing a JSONC file that belongs to the user. Planning writes nothing, so several files can be checked first.
import { accessSync, constants, existsSync, lstatSync, readFileSync, readlinkSync, realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { ConsiliumError, systemCode, UsageError } from "../platform/errors.ts";
import {
  decodeText,
  explainWrite,
  losesLetters,
  readUserFile,
  unifyLineEnds,
  writeAtomically,
} from "../platform/files.ts";
import { parseJsonc } from "./jsonc.ts";
import { editJsonc, type JsoncEdit, quotePlaceholders } from "./jsonc-text.ts";

export type { JsoncEdit };

export interface FileChange {
  path: string;
  outcome: "created" | "updated" | "unchanged";
  /** The whole file afterwards. */
  text: string;
  bytes: Uint8Array;
}

export interface JsoncChange extends FileChange {
  value: Record<string, unknown>;
}

const BOM = "\uFEFF";

/** A file that does not exist reads as `{}`. One that cannot be parsed throws a UsageError with the line. */
export function readJsonc(path: string): Record<string, unknown> {
  return valueIn(existsSync(path) ? readUserFile(path, "the config") : "", path);
}

/** Comments, order, indentation and line ends stay. UTF-16 becomes UTF-8, since no program that we edit for reads it. */
export function planJsoncChange(path: string, edits: JsoncEdit[]): JsoncChange {
  // Throws if the file is broken, since only a valid one can be edited.
  readJsonc(path);
  const exists = existsSync(path);
  const old = exists ? readFileSync(path) : Buffer.alloc(0);
  // Comments in an 8-bit code page survive only if the file is edited as bytes.
  const asBytes = losesLetters(old);
  const before = asBytes ? old.toString("latin1") : decodeText(old);
  const after = editNamed(path, before, asBytes ? editsAsBytes(edits) : edits);
  const bom = old.toString("utf8", 0, 3) === BOM ? BOM : "";
  const bytes = Buffer.from(bom + after, asBytes ? "latin1" : "utf8");
  const text = decodeText(bytes);
  const value = valueIn(unifyLineEnds(text), path);
  return { path, outcome: outcomeOf(exists, before, after), text, bytes, value };
}

export function outcomeOf(exists: boolean, before: string, after: string): FileChange["outcome"] {
  if (after === before) return "unchanged";
  return exists ? "updated" : "created";
}

/** Atomic. A symlink is followed, also to a file that does not exist yet. */
export function saveChange(change: FileChange): void {
  const { path, outcome, bytes } = change;
  assertWritable(change);
  if (outcome !== "unchanged") explainWriteErrors(path, () => writeAtomically(linkTarget(path), bytes));
}

/** An atomic write needs no permission on the file itself, so this check is what protects a read-only file. */
export function assertWritable({ path, outcome }: FileChange): void {
  if (outcome === "updated") explainWriteErrors(path, () => accessSync(path, constants.W_OK));
}

function explainWriteErrors(path: string, work: () => void): void {
  try {
    work();
  } catch (error) {
    const isDenied = ["EACCES", "EPERM", "EROFS"].includes(systemCode(error) ?? "");
    if (!isDenied) throw new ConsiliumError(explainWrite(path, error));
    throw new ConsiliumError(
      `Cannot write ${path}: permission denied. Make it writable, or copy the change from --dry-run.`,
    );
  }
}

function editNamed(path: string, text: string, edits: JsoncEdit[]): string {
  try {
    return editJsonc(text, edits);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${path}: ${error.message}`) : error;
  }
}

function linkTarget(path: string): string {
  const isDangling = !existsSync(path) && lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
  return isDangling ? resolve(realpathSync(dirname(path)), readlinkSync(path)) : path;
}

function valueIn(text: string, path: string): Record<string, unknown> {
  return parseJsonc(quotePlaceholders(text), path).value;
}

/** The same edits, with one character for each UTF-8 byte of their strings. */
function editsAsBytes(edits: JsoncEdit[]): JsoncEdit[] {
  return JSON.parse(Buffer.from(JSON.stringify(edits)).toString("latin1"));
}
