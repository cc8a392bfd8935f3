import { randomBytes } from "node:crypto";
import { mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";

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
