import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { messageOf, systemCode, UsageError } from "./errors.ts";

const UTF16_MARKS: Record<string, "utf-16le" | "utf-16be"> = { "255,254": "utf-16le", "254,255": "utf-16be" };

const markedEncoding = (bytes: Uint8Array) => UTF16_MARKS[bytes.subarray(0, 2).join()];

/** Text as editors and PowerShell save it: UTF-8, or what its byte order mark says. Line ends are kept. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(markedEncoding(bytes)).decode(bytes);
}

export function hasUtf16Mark(bytes: Uint8Array): boolean {
  return markedEncoding(bytes) !== undefined;
}

/** What stands in decoded text for a letter of a legacy code page, such as Windows-1251. Which one cannot be told. */
export const LOST_LETTER = "\uFFFD";

/** Whether decoding loses letters. Valid text may hold the same mark, as a question about it does. */
export function losesLetters(bytes: Uint8Array): boolean {
  return !hasUtf16Mark(bytes) && !isUtf8(bytes);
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

function readUserBytes(path: string, what: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw cannotRead(path, what, error);
  }
}

export function cannotRead(path: string, what: string, error: unknown): UsageError {
  return new UsageError(`Cannot read ${what} ${path}: ${READ_FAULTS[systemCode(error) ?? ""] ?? messageOf(error)}`);
}
