// The folders that a CLI is given in place of the workspace.

import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeAtomically } from "../../platform/files.ts";
import { type Env, userFolder } from "../../platform/folders.ts";
import { digest } from "../../platform/text.ts";

/**
 * A folder that holds only `files`, for a CLI that takes its limits from the folder it runs in.
 * It is named after its content and reused, since Gemini registers every folder that it sees. It is not under the
 * shared temporary folder, since the CLIs look through parent folders for config that another user could put there.
 */
export function scratchFolder(env: Env, name: string, files: Record<string, string | object> = {}): string {
  const hash = digest(JSON.stringify(files), 12);
  const folder = join(userFolder("cache", env), "scratch", `consilium-${name}-${hash}`);
  // Marks a project's root, so that a home folder kept in git is not taken for the project.
  for (const part of ["objects", "refs"]) mkdirSync(join(folder, ".git", part), { recursive: true, mode: 0o700 });
  for (const [file, content] of Object.entries({ ".git/HEAD": "ref: refs/heads/main\n", ...files })) {
    const path = join(folder, file);
    const text = typeof content === "string" ? content : JSON.stringify(content);
    if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeAtomically(path, text, { private: true });
  }
  return folder;
}

/** Gives `work` a new, empty folder in `parent` or the system's temporary folder, and removes it afterwards. */
export async function withTempFolder<Result>(
  parent: string | undefined,
  work: (folder: string) => Promise<Result>,
): Promise<Result> {
  const folder = mkdtempSync(join(parent || tmpdir(), "consilium-"));
  try {
    return await work(folder);
  } finally {
    tryToRemove(() => rmSync(folder, { recursive: true, force: true }));
  }
}

export function tryToRemove(remove: () => void): void {
  try {
    remove();
  } catch {
    // A file left behind must not cost the answer.
  }
}
