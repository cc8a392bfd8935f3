import { readFileSync } from "node:fs";
import { messageOf, systemCode, UsageError } from "./errors.ts";

export type TextEncoding = "utf8" | "utf16le" | "utf16be";

/** By the byte order mark; without one, by the zero bytes that UTF-16 gives the first ASCII letters. */
export function detectEncoding(bytes: Uint8Array): TextEncoding {
  const [a, b, c, d] = bytes;
  if ((a === 0xff && b === 0xfe) || (a && b === 0 && c && d === 0)) return "utf16le";
  if ((a === 0xfe && b === 0xff) || (a === 0 && b && c === 0 && d)) return "utf16be";
  return "utf8";
}

/** Text as editors and PowerShell save it, without its byte order mark. Line ends are kept. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = detectEncoding(bytes);
  if (encoding === "utf8") return new TextDecoder().decode(bytes);
  const units = Buffer.from(bytes.subarray(0, bytes.length - (bytes.length % 2)));
  return (encoding === "utf16be" ? units.swap16() : units).toString("utf16le").replace(/^\uFEFF/, "");
}

/** What stands in decoded text for a letter of a legacy code page, such as Windows-1251. Which one cannot be told. */
export const LOST_LETTER = "\uFFFD";

/** Whether decoding loses letters. Valid text may hold the same mark, as a question about it does. */
export function losesLetters(bytes: Uint8Array): boolean {
  return detectEncoding(bytes) === "utf8" && !Buffer.from(Buffer.from(bytes).toString()).equals(bytes);
}

export function unifyLineEnds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

const READ_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  EISDIR: "it is a folder. Name a file.",
  EACCES: "permission denied. Make it readable.",
};

/** Reads a file that a user wrote. `what` names it in the error, as in "the task file". */
export function readUserFile(path: string, what: string): string {
  return unifyLineEnds(decodeText(readUserBytes(path, what)));
}

export function readUserBytes(path: string, what: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw cannotRead(path, what, error);
  }
}

export function cannotRead(path: string, what: string, error: unknown): UsageError {
  return new UsageError(`Cannot read ${what} ${path}: ${READ_FAULTS[systemCode(error) ?? ""] ?? messageOf(error)}`);
}
