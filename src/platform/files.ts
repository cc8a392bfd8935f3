import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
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

/**
 * Replaces a file in one step, so that a crash or a full disk leaves the old content whole.
 * A symlink is followed and an existing mode kept. `private` makes new files and folders the user's alone.
 */
export function writeAtomically(path: string, content: string | Uint8Array, options: { private?: boolean } = {}): void {
  mkdirSync(dirname(path), { recursive: true, mode: options.private ? 0o700 : 0o777 });
  const existing = statSync(path, { throwIfNoEntry: false });
  // A device or a pipe, such as /dev/stdout, is written to; renaming over it would destroy it.
  if (existing && !existing.isFile()) {
    writeFileSync(path, content);
    return;
  }
  const target = existing ? realpathSync(path) : path;
  const mode = existing ? existing.mode & 0o777 : options.private ? 0o600 : 0o666;
  const draft = `${target}.${randomBytes(4).toString("hex")}.tmp`;
  try {
    writeFileSync(draft, content, { mode, flag: "wx" });
    renameSync(draft, target);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

const WRITE_FAULTS: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "your disk quota is used up. Free some space",
  EACCES: "permission denied. Make the folder writable",
  EROFS: "the file system is read-only. Choose another place",
  EISDIR: "it is a folder. Name a file",
  ENOTDIR: "part of the path is a file. Choose another place",
  EEXIST: "part of the path is a file. Choose another place",
  ENAMETOOLONG: "the name is too long. Choose a shorter one",
};

/** Runs `write`, and returns what went wrong, if anything. */
export function writeFault(path: string, write: () => void): string | undefined {
  try {
    write();
    return undefined;
  } catch (error) {
    return `Could not save to ${path}: ${WRITE_FAULTS[systemCode(error) ?? ""] ?? messageOf(error)}.`;
  }
}

/** Throws what writing the file would, and leaves nothing behind. */
export function rehearseWrite(path: string): void {
  const found = statSync(path, { throwIfNoEntry: false });
  // Opening a folder to write fails with the code that the real write would give.
  if (found?.isDirectory()) closeSync(openSync(path, "a"));
  if (found) accessSync(path, constants.W_OK);
  if (found && !found.isFile()) return;
  let folder = dirname(found ? realpathSync(path) : path);
  while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder);
  // Permission bits do not tell of a read-only mount or an access list; only making a file does.
  const trial = join(folder, `${randomBytes(4).toString("hex")}.tmp`);
  closeSync(openSync(trial, "wx"));
  rmSync(trial);
}
