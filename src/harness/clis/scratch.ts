import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../../platform/atomic-write.ts";
import { digest } from "../../platform/digest.ts";
import { type Env, userFolder } from "../../platform/folders.ts";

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
