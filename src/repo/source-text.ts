// The text of a source file, with its lines counted as git counts them.
import { closeSync, lstatSync, openSync, readFileSync, readlinkSync, readSync } from "node:fs";
import { messageOf, systemCode, UsageError } from "../platform/errors.ts";
import { decodeText } from "../platform/files.ts";
import { fileTooLarge, MOST_BYTES } from "./limits.ts";
import { IGNORE_FILE } from "./skip.ts";

/** How far git looks for a zero byte. */
export const SAMPLE = 8000;

/** Unlike git, this takes UTF-16 and a stray zero byte for text, so that neither keeps code from being reviewed. */
function isBinary(sample: Uint8Array): boolean {
  if (!sample.includes(0)) return false;
  const text = decodeText(sample);
  const odd = text.replace(/[\t\n\r]/g, "").match(/[\p{Cc}\p{Cs}\p{Co}\uFFFD]/gu) ?? [];
  return odd.length > text.length / 100;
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
