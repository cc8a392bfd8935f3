// The files in which a repository tells its reviewers what to skip and what to hold to.
import { existsSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Attachment, SkippedFile } from "../domain/brief.ts";
import { isInside } from "../platform/folders.ts";
import { readUserFile } from "../platform/text-file.ts";
import type { ContentFilter } from "./content-filter.ts";
import { IGNORE_FILE, type IsIgnored, ignoreMatcher } from "./ignore-file.ts";
import { checkSizes } from "./limits.ts";
import { foldersAbove } from "./paths.ts";
import { SKIP_REASONS } from "./skip.ts";

const RULES_FILES = ["AGENTS.md", "CLAUDE.md"];

/** The text at each path from the root, where there is such a file. */
type ReadFiles = (paths: string[]) => Promise<(string | undefined)[]>;

export interface Project {
  root: string;
  read: ReadFiles;
  ignore?: string;
  isIgnored: IsIgnored;
}

/** Without `read`, the files come from the checkout. */
export async function openProject(root: string, read?: ReadFiles): Promise<Project> {
  read ??= async (paths) => paths.map((path) => readInCheckout(root, path));
  const [ignore] = await read([IGNORE_FILE]);
  return { root, read, ignore, isIgnored: await ignoreMatcher(ignore) };
}

function readInCheckout(root: string, path: string): string | undefined {
  const onDisk = join(root, path);
  if (!existsSync(onDisk) || !statSync(onDisk).isFile()) return undefined;
  // Rules are sent to the models, and a link could name any file of the user's.
  const isSendable = isInside(root, onDisk) && /\.md$/i.test(realpathSync(onDisk));
  if (path !== IGNORE_FILE && path !== ".gitignore" && !isSendable) return undefined;
  checkSizes([{ path, bytes: statSync(onDisk).size }]);
  return readUserFile(onDisk, "the file");
}

/** The masked rules of the root and of each folder above one of `paths`, outermost first. */
export async function readRules(project: Project, filter: ContentFilter, paths: string[]) {
  const folders = [...new Set(paths.flatMap(foldersAbove))].sort((a, b) => a.length - b.length);
  const names = folders
    .flatMap((folder) => RULES_FILES.map((name) => folder + name))
    .filter((path) => !project.isIgnored(path));
  const texts = await project.read(names);
  const files = names.flatMap((path, at) => {
    const text = texts[at]?.trim();
    const onDisk = join(project.root, path);
    return text ? { path, text, aliases: existsSync(onDisk) ? [realpathSync(onDisk)] : [], isNamed: true } : [];
  });
  await filter.lookUp(files);

  const rules: Attachment[] = [];
  const skipped: SkippedFile[] = [];
  // CLAUDE.md is often a link to AGENTS.md, or only imports it.
  const seen = new Set(["@AGENTS.md"]);
  for (const file of files) {
    if (seen.has(file.text)) continue;
    seen.add(file.text);
    const { text, skipped: reason } = await filter.admitFile(file, () => file.text);
    if (!reason) rules.push({ path: file.path, text });
    else if (reason !== SKIP_REASONS.ignored) skipped.push({ file: file.path, reason });
  }
  return { rules, skipped };
}
