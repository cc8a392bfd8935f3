// Keeps the project's rule files out of OpenCode's system prompt. A brief carries them itself, masked and counted.
import { existsSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { type OpencodePlace, opencodeSources } from "../../config/opencode-files.ts";
import { type Env, foldersUpToRoot } from "../../platform/folders.ts";

/** The plugin with which OpenCode 2.2 reads AGENTS.md and the config's `instructions`. */
export const V2_RULES_PLUGIN = "opencode.config.instruction";

/**
 * OpenCode 1.19 drops the rules only together with the project's config, which is therefore named to it again. It takes
 * one file and one folder that way, in the same order as before. A project with more keeps its config, and its rules.
 */
export function withoutV1Rules(place: OpencodePlace): Env {
  const { env } = place;
  if (/^(1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? "")) return {};
  const project = opencodeSources(place).filter(({ scope, path }) => scope === "project" && existsSync(path));
  const reached = project.filter(({ path }) => isWithinSearch(path, place.cwd));
  const folders = reached.filter(({ kind }) => kind === "agents").map(({ path }) => path);
  const files = reached
    .filter(({ kind, path }) => kind === "file" && !folders.includes(dirname(path)))
    .map(({ path }) => path);
  const [file, ...moreFiles] = env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG, ...files] : files;
  const [folder, ...moreFolders] = env.OPENCODE_CONFIG_DIR ? [...folders, env.OPENCODE_CONFIG_DIR] : folders;
  if (moreFiles.length + moreFolders.length > 0) return {};
  return { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_CONFIG: file, OPENCODE_CONFIG_DIR: folder };
}

/** V1 looks no higher than the root of a repository. */
function isWithinSearch(path: string, cwd: string): boolean {
  const root = foldersUpToRoot(cwd).at(-1) ?? cwd;
  return !existsSync(join(root, ".git")) || path.startsWith(join(root, sep));
}
