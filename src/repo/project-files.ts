// The files in which a repository tells its reviewers what to skip and what to hold to.

import { existsSync, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { readUserFile } from "../platform/files.ts";
import { isInside } from "../platform/folders.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import type { Attachment, SkippedFile } from "./brief.ts";
import type { ContentFilter } from "./content-filter.ts";
import { ignoredByGit } from "./git.ts";
import { foldersAbove, pathFrom } from "./paths.ts";
import { IGNORE_FILE, type IsIgnored, ignoreMatcher, SKIP_REASONS } from "./skip.ts";
import { checkSizes, sourceText } from "./source-text.ts";

const RULES_FILES = ["AGENTS.md", "CLAUDE.md"];
const REVIEW_FILE = "REVIEW.md";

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
  return { root, read, ignore, isIgnored: ignoreMatcher(ignore) };
}

function readInCheckout(root: string, path: string): string | undefined {
  const onDisk = join(root, path);
  if (!existsSync(onDisk) || !statSync(onDisk).isFile()) return undefined;
  // Rules are sent to the models, and a link could name any file of the user's.
  const target = realpathSync(onDisk);
  const isSendable = target === join(realpathSync(root), path) || (isInside(root, onDisk) && /\.md$/i.test(target));
  if (path !== IGNORE_FILE && !isSendable) return undefined;
  checkSizes([{ path, bytes: statSync(onDisk).size }]);
  return readUserFile(onDisk, "the file");
}

/** A rule from the config. Without `paths` it holds everywhere. */
export interface ReviewRule {
  paths?: string[];
  text: string;
}

/** As deep as Claude Code follows imports. */
const DEEPEST_IMPORT = 5;
const MOST_IMPORTS = 50;

/**
 * The masked rules for `paths`: the files in the root and in each folder above one of them, outermost first, then what
 * those import. `forReview` adds the review's own rules, and puts them first so that they are the last to be cut.
 */
export async function readRules(project: Project, filter: ContentFilter, paths: string[], forReview?: ReviewRule[]) {
  const folders = [...new Set(paths.flatMap(foldersAbove))].sort((a, b) => a.length - b.length);
  const inFolders = (names: string[]) => folders.flatMap((folder) => names.map((name) => folder + name));
  const rules = await configuredRules(forReview ?? [], filter, paths);
  const skipped: SkippedFile[] = [];
  let names = [...inFolders(forReview ? [REVIEW_FILE] : []), ...inFolders(RULES_FILES)];
  const asked = new Set(names);
  // CLAUDE.md is often a link to AGENTS.md, or only imports it.
  const seen = new Set(["@AGENTS.md"]);
  for (let depth = 0; names.length > 0; depth++) {
    const imports: string[] = [];
    for (const file of await readRuleFiles(project, filter, names)) {
      const { text, skipped: reason } = await filter.admitFile(file, () => sourceText(Buffer.from(file.text)));
      if (reason) {
        if (reason !== SKIP_REASONS.ignored) skipped.push({ file: file.path, reason });
        continue;
      }
      const mayImport = depth > 0 ? /\.md$/i.test(file.path) : posix.basename(file.path) === "CLAUDE.md";
      if (mayImport) imports.push(...importsIn(file.path, text));
      if (!seen.has(file.text)) rules.push({ path: file.path, text });
      seen.add(file.text);
    }
    const fresh = [...new Set(imports)].filter((path) => !asked.has(path));
    for (const path of fresh) asked.add(path);
    names = [];
    for (const { file, reason } of await checkImports(fresh, filter, depth)) {
      if (reason) skipped.push({ file, reason });
      else names.push(file);
    }
  }
  return { rules, skipped };
}

async function configuredRules(rules: ReviewRule[], filter: ContentFilter, changed: string[]): Promise<Attachment[]> {
  const sent: Attachment[] = [];
  for (const { paths, text } of rules) {
    if (paths && !changed.some(ignoreMatcher(paths.join("\n")))) continue;
    const path = paths ? `review.rules for ${paths.join(", ")}` : "review.rules";
    sent.push({ path, text: (await filter.admitText(text, "review.rules")).text });
  }
  return sent;
}

async function readRuleFiles(project: Project, filter: ContentFilter, names: string[]) {
  const paths = names.filter((path) => !project.isIgnored(path));
  const texts = await project.read(paths);
  const files = paths.flatMap((path, at) => {
    const text = texts[at]?.trim();
    const onDisk = join(project.root, path);
    return text ? { path, text, aliases: existsSync(onDisk) ? [realpathSync(onDisk)] : [], isNamed: true } : [];
  });
  await filter.lookUp(files);
  return files;
}

/** The paths, from the root, that follow an "@" outside code. Many name no file: "@alice" is a person. */
export function importsIn(importer: string, markdown: string): string[] {
  let fence = "";
  return markdown.split("\n").flatMap((line) => {
    const mark = /^\s*(`{3,}|~{3,})/.exec(line)?.[1];
    if (mark?.startsWith(fence)) fence = fence ? "" : mark;
    if (mark || fence) return [];
    return [...line.replace(/`[^`]*`/g, "").matchAll(/(?<!\S)@([^\s\0]{1,300})/g)].map(([, word = ""]) => {
      const name = word.replace(/#.*|[.,;:!?)/]+$/, "");
      return /^[~/]/.test(name) ? name : posix.join(posix.dirname(importer), name);
    });
  });
}

/** A repository may name any path, so an import is held to the same limits as a model's look-up. */
async function checkImports(paths: string[], { options }: ContentFilter, depth: number) {
  const { root, env, signal } = options;
  const isOutside = (path: string): boolean => path.startsWith("~") || pathFrom(root, path) !== path;
  const named = paths.filter((path) => /\w/.test(path));
  const ignored = new Set<string>();
  // One at a time, since git gives up on a whole list at a path in a submodule.
  for (const path of existsSync(join(root, ".git")) ? named.slice(0, MOST_IMPORTS) : []) {
    if (isOutside(path) || !existsSync(join(root, path))) continue;
    const target = pathFrom(root, realpathSync(join(root, path)));
    if (target && (await ignoredByGit({ cwd: root, env, signal }, [target])).size > 0) ignored.add(path);
  }
  const reasonFor = (path: string, at: number): string | undefined => {
    if (isOutside(path)) return "outside the repository";
    if (isSecretFile(path)) return "a file of secrets";
    if (ignored.has(path)) return "ignored by git";
    if (depth >= DEEPEST_IMPORT) return `more than ${DEEPEST_IMPORT} imports deep`;
    return at >= MOST_IMPORTS ? `after the first ${MOST_IMPORTS} imports` : undefined;
  };
  return named.map((file, at) => ({ file, reason: reasonFor(file, at) }));
}
