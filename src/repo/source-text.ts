// The text of a source file, with its lines counted as git counts them, and how much text one run takes in.

import { closeSync, lstatSync, openSync, readFileSync, readlinkSync, readSync } from "node:fs";
import { messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { decodeText } from "../platform/files.ts";
import { plural } from "../platform/text.ts";
import { IGNORE_FILE } from "./skip.ts";

/** How far git looks for a zero byte. */
export const SAMPLE = 8000;

/** So many odd characters are allowed in a short text, where one in a hundred would allow none. */
const STRAYS = 16;

/** Unlike git, this takes UTF-16 and a stray zero byte for text, so that neither keeps code from being reviewed. */
function isBinary(sample: Uint8Array): boolean {
  if (!sample.includes(0)) return false;
  const text = decodeText(sample);
  const odd = text.replace(/[\t\n\r]/g, "").match(/[\p{Cc}\p{Cs}\p{Co}\uFFFD]/gu) ?? [];
  const allowedIfShort = Math.min(STRAYS, text.length / 3);
  return odd.length > Math.max(text.length / 100, allowedIfShort);
}

/** Nothing, for a binary file. A lone carriage return ends no line. */
export function sourceText(bytes: Uint8Array): string | undefined {
  return isBinary(bytes.subarray(0, SAMPLE)) ? undefined : decodeText(bytes).replaceAll("\r\n", "\n");
}

/** Nothing, for a binary or special file. A link reads as its target's name, as in git. */
export function readSourceFile(path: string): string | undefined {
  return reading(path, () => {
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return readlinkSync(path);
    if (!stats.isFile() || (stats.size > SAMPLE && isBinary(readFileStart(path)))) return undefined;
    if (stats.size > MOST_BYTES) throw fileTooLarge(path, stats.size);
    return sourceText(readFileSync(path));
  });
}

/** Enough of a regular file to tell what kind it is. */
export function readFileStart(path: string): Buffer {
  return reading(path, () => {
    const sample = Buffer.alloc(SAMPLE);
    const file = openSync(path, "r");
    try {
      return sample.subarray(0, readSync(file, sample));
    } finally {
      closeSync(file);
    }
  });
}

function reading<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!systemCode(error)) throw error;
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}. Make it readable, or list it in ${IGNORE_FILE}.`);
  }
}

export function linesOf(text: string): string[] {
  const lines = text.split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

export const MOST_BYTES = 32 * 2 ** 20;
/** A line costs about 200 bytes of memory however short it is. */
export const MOST_LINES = 1_000_000;

export const LIMIT = "the limit of 32 MB";
const SEND_LESS = `Send less, or list files in ${IGNORE_FILE}.`;

const megabytes = (bytes: number): string => `${Math.ceil(bytes / 2 ** 20)} MB`;

export function fileTooLarge(path: string, bytes: number): UsageError {
  return new UsageError(`${path} has ${megabytes(bytes)}, over ${LIMIT}. Leave it out, or list it in ${IGNORE_FILE}.`);
}

/** Refuses files, by their sizes alone, that are over the limit together. */
export function checkSizes(files: { path: string; bytes: number }[]): void {
  const total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  if (total <= MOST_BYTES) return;
  const largest = [...files].sort((a, b) => b.bytes - a.bytes).slice(0, 3);
  if (largest[0] && largest.length === 1) throw fileTooLarge(largest[0].path, total);
  const named = largest.map(({ path, bytes }) => `${path} (${megabytes(bytes)})`).join(", ");
  throw new UsageError(
    `${plural(files.length, "file")} with ${megabytes(total)} in all are over ${LIMIT}. The largest: ${named}. ${SEND_LESS}`,
  );
}

export function tooMuchText(name: string): UsageError {
  return new UsageError(`With ${name}, the input is over ${LIMIT} or ${plural(MOST_LINES, "line")}. ${SEND_LESS}`);
}

/** Stops counting past the limit. */
export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1 && count <= MOST_LINES; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The running total of what a run has taken in. */
export class InputTotal {
  private bytes = 0;
  private lines = 0;

  add(name: string, text: string | string[]): void {
    if (!this.addIfItFits(text)) throw tooMuchText(name);
  }

  addIfItFits(text: string | string[]): boolean {
    const bytes = this.bytes + Buffer.byteLength(Array.isArray(text) ? text.join("") : text);
    const lines = this.lines + (Array.isArray(text) ? text.length : countLines(text));
    if (bytes > MOST_BYTES || lines > MOST_LINES) return false;
    this.bytes = bytes;
    this.lines = lines;
    return true;
  }
}
