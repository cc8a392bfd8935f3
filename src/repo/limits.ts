// How much text one run takes in. No council could read more, and preparing it would take gigabytes.
import { UsageError } from "../platform/errors.ts";
import { plural } from "../platform/quantities.ts";
import { IGNORE_FILE } from "./skip.ts";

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
    const bytes = [text].flat().reduce((sum, piece) => sum + Buffer.byteLength(piece), this.bytes);
    const lines = this.lines + (Array.isArray(text) ? text.length : countLines(text));
    if (bytes > MOST_BYTES || lines > MOST_LINES) return false;
    this.bytes = bytes;
    this.lines = lines;
    return true;
  }
}
