import { randomBytes } from "node:crypto";
import { accessSync, closeSync, constants, existsSync, openSync, realpathSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, systemCode } from "./errors.ts";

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
