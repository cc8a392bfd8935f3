// Reading the text files that users write, and writing files safely. A fault is worded with its cause and its fix.
import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import {
  accessSync,
  closeSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { messageOf, systemCode, UsageError } from "./errors.ts";

/** What stands in decoded text for a letter of a legacy code page, such as Windows-1251. Which one cannot be told. */
export const LOST_LETTER = "\uFFFD";

const READ_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file. Check the path.",
  EISDIR: "it is a folder. Name a file.",
  EACCES: "permission denied. Make it readable.",
};

const WRITE_FAULTS: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space",
  EDQUOT: "your disk quota is used up. Free some space",
  EACCES: "permission denied. Make the folder writable",
  EPERM: "it is protected, or another program has it open. Close that program, or choose another place",
  EBUSY: "another program has it open. Close that program",
  EROFS: "the file system is read-only. Choose another place",
  EISDIR: "it is a folder. Name a file",
  ENOTDIR: "part of the path is a file. Choose another place",
  EEXIST: "part of the path is a file. Choose another place",
  ENAMETOOLONG: "the name is too long. Choose a shorter one",
};

/** Text as editors and PowerShell save it: UTF-8, or what its byte order mark says. Line ends are kept. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(markedEncoding(bytes)).decode(bytes);
}

export function hasUtf16Mark(bytes: Uint8Array): boolean {
  return markedEncoding(bytes) !== undefined;
}

function markedEncoding([first, second]: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  if (first === 0xfe && second === 0xff) return "utf-16be";
  return undefined;
}

/** Whether decoding loses letters. Searching for `LOST_LETTER` would not do, since valid text may hold it. */
export function losesLetters(bytes: Uint8Array): boolean {
  return !hasUtf16Mark(bytes) && !isUtf8(bytes);
}

export function unifyLineEnds(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

/** Reads a file that a user wrote. `what` names it in the error, as in "the task file". */
export function readUserFile(path: string, what: string): string {
  try {
    return unifyLineEnds(decodeText(readFileSync(path)));
  } catch (error) {
    throw cannotRead(path, what, error);
  }
}

export function cannotRead(path: string, what: string, error: unknown): UsageError {
  return new UsageError(`Cannot read ${what} ${path}: ${explain(error, READ_FAULTS)}`);
}

function explain(error: unknown, faults: Record<string, string>): string {
  return faults[systemCode(error) ?? ""] ?? messageOf(error);
}

/**
 * Replaces a file in one step, so that a crash or a full disk leaves the old content whole.
 * A symlink is followed and an existing mode kept. `private` makes new files and folders the user's alone.
 * write-file-atomic 6.0 will not do: it takes a short write for a whole one, and sets signal handlers in its host.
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
  const newFileMode = options.private ? 0o600 : 0o666;
  const mode = existing ? existing.mode & 0o777 : newFileMode;
  const draft = `${target}.${randomBytes(4).toString("hex")}.tmp`;
  try {
    writeFileSync(draft, content, { mode, flag: "wx" });
    retryWhileHeld(() => renameSync(draft, target));
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
}

/** What Windows says of a file that another program has open, or that is still being deleted. */
const HELD_CODES = ["EPERM", "EACCES", "EBUSY"];
const HELD_PAUSES_MS = [10, 20, 50, 100, 200, 400, 600, 600];

/** Creates, renames or removes a file. On Windows a virus scanner or an indexer may hold it for a moment. */
export function retryWhileHeld(change: () => void, platform: NodeJS.Platform = process.platform): void {
  for (const pause of platform === "win32" ? HELD_PAUSES_MS : []) {
    try {
      change();
      return;
    } catch (error) {
      if (!HELD_CODES.includes(systemCode(error) ?? "")) throw error;
      sleepSync(pause);
    }
  }
  change();
}

export function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** Runs `write`, and returns what went wrong, if anything. */
export function tryWrite(path: string, write: () => void): string | undefined {
  try {
    write();
    return undefined;
  } catch (error) {
    return explainWrite(path, error);
  }
}

export function explainWrite(path: string, error: unknown): string {
  return `Could not save to ${path}: ${explain(error, WRITE_FAULTS)}.`;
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

/** Of the link itself, where the path is one. Nothing, if the path cannot be reached. */
export function statsOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch (error) {
    if (!systemCode(error)) throw error;
    return undefined;
  }
}

export function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}

export async function inScratchFolder<Result>(work: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), "consilium-"));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** For a file of another program. If it is missing or broken, that is for that program to say. */
export function readOrEmpty(path: string): string {
  try {
    return decodeText(readFileSync(path));
  } catch {
    return "";
  }
}
