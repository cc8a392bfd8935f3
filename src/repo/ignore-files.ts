// `.consiliumignore` in any folder, with the meaning that `.gitignore` has there.
// All of a project's files are rewritten as one list of patterns from the root, which a run can store.

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { glob } from "tinyglobby";
import { readUserFile } from "../platform/files.ts";
import { git, type Place, splitAtNul } from "./git.ts";
import { foldersAbove } from "./paths.ts";
import { IGNORE_FILE, type IsIgnored, ignoreMatcher, patternsIn } from "./skip.ts";
import { checkSizes } from "./source-text.ts";

/** The patterns of the ignore file at `path`, as they read from the root. */
export function patternsFromRoot(path: string, text: string): string {
  const folder = path.slice(0, -IGNORE_FILE.length);
  if (folder === "") return text;
  const start = `/${folder.replace(/[*?[\]\\]/g, "\\$&")}`;
  return patternsIn(text, path)
    .filter((line) => !/^(?:#|!?\/?\s*$)/.test(line))
    .map((line) => {
      const negation = line.startsWith("!") ? "!" : "";
      const pattern = line.slice(negation.length);
      // A slash before its end ties a pattern to its file's folder.
      const isAnchored = pattern.trimEnd().slice(0, -1).includes("/");
      return negation + start + (isAnchored ? pattern.replace(/^\//, "") : `**/${pattern}`);
    })
    .join("\n");
}

/** The ignore files among `paths`. Later patterns win, so a folder's file comes after those above it. */
export function ignoreFilesAmong(paths: string[]): string[] {
  const files = paths.filter((path) => `/${path}`.endsWith(`/${IGNORE_FILE}`));
  return [...new Set(files)].sort((a, b) => a.length - b.length);
}

/** Reads only the ignore files above the paths that it is asked about, so it needs neither git nor a search. */
export function ignoredOnDisk(root: string): IsIgnored {
  const matchers = new Map<string, IsIgnored>();
  return (path) => {
    const folders = foldersAbove(path);
    const folder = folders.at(-1) ?? "";
    let matcher = matchers.get(folder);
    if (!matcher) {
      const files = folders.map((each) => each + IGNORE_FILE);
      matcher = ignoreMatcher(readPatterns(root, files));
      matchers.set(folder, matcher);
    }
    return matcher(path);
  };
}

/** The patterns of all the ignore files in the working tree, or the plain folder, whose top is `place.cwd`. */
export async function patternsOnDisk(place: Place): Promise<string> {
  return readPatterns(place.cwd, ignoreFilesAmong([IGNORE_FILE, ...(await findIgnoreFiles(place))]));
}

async function findIgnoreFiles(place: Place): Promise<string[]> {
  const { cwd, signal } = place;
  if (!existsSync(join(cwd, ".git"))) return glob(`**/${IGNORE_FILE}`, { cwd, signal, followSymbolicLinks: false });
  const list = (...flags: string[]) => git(place, ["ls-files", "-z", ...flags, "--", `*${IGNORE_FILE}`]);
  // A personal ignore file is one that git ignores, and it counts too.
  const lists = [list("--cached", "--others", "--exclude-standard", `--exclude=!${IGNORE_FILE}`)];
  if (existsSync(join(cwd, ".gitmodules"))) lists.push(list("--recurse-submodules"));
  return (await Promise.all(lists)).flatMap(splitAtNul);
}

function readPatterns(root: string, paths: string[]): string {
  const texts = paths.flatMap((path) => {
    const onDisk = join(root, path);
    if (!existsSync(onDisk) || !statSync(onDisk).isFile()) return [];
    checkSizes([{ path, bytes: statSync(onDisk).size }]);
    return patternsFromRoot(path, readUserFile(onDisk, "the file"));
  });
  return texts.join("\n");
}
