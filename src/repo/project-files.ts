// The files in which a repository tells its reviewers what to skip and what to hold to.

import { existsSync, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { glob } from "tinyglobby";
import { readUserFile } from "../platform/files.ts";
import { isInside } from "../platform/folders.ts";
import { readAtCommit } from "./branch.ts";
import type { Attachment, SkippedFile } from "./brief.ts";
import type { ContentFilter } from "./content-filter.ts";
import { askGit, git, ignoredByGit, type Repository, splitAtNul } from "./git.ts";
import { ignoredOnDisk, ignoreFilesAmong, patternsFromRoot } from "./ignore-files.ts";
import { foldersAbove, isUnder, pathFrom } from "./paths.ts";
import { type IsIgnored, ignoreMatcher, SKIP_REASONS } from "./skip.ts";
import { checkSizes, sourceText } from "./source-text.ts";

/** Claude Code also loads `CLAUDE.local.md`, which is one person's and is not sent. */
const RULES_FILES = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"];
const RULES_FOLDER = ".claude/rules";
const SHARED_RULES = /(?<!\.local)\.md$/;
const REVIEW_FILE = "REVIEW.md";

/** Whether `readRules` may start from this file. */
export function mayHoldRules(path: string): boolean {
  const name = posix.basename(path).toLowerCase();
  return (
    [...RULES_FILES, REVIEW_FILE].some((each) => each.toLowerCase() === name) || /(?:^|\/)\.claude(?:\/|$)/.test(path)
  );
}

/** Every path counts from the root. */
export interface Project {
  root: string;
  /** The text at each path, where there is such a file. */
  read(paths: string[]): Promise<(string | undefined)[]>;
  /** The files at any depth in a folder. */
  list(folder: string): Promise<string[]>;
  /** The patterns of the ignore files, where those are not the checkout's. */
  ignore?: string;
  isIgnored: IsIgnored;
}

/** The project as it is in the checkout. */
export async function openProject(root: string): Promise<Project> {
  return {
    root,
    read: async (paths) => paths.map((path) => readInCheckout(root, path)),
    async list(folder) {
      if (!existsSync(join(root, folder)) || !isInside(root, join(root, folder))) return [];
      const names = await glob("**", { cwd: join(root, folder) });
      return names.sort().map((name) => `${folder}/${name}`);
    },
    isIgnored: ignoredOnDisk(root),
  };
}

/** The project as a commit has it, whatever a change does to its rules. */
export async function projectAtCommit(repository: Repository, commit: string): Promise<Project> {
  const read = (paths: string[]) => readAtCommit(repository, commit, paths);
  // A repository's first commit has nothing before it.
  const exists = (await askGit(repository, ["cat-file", "-e", commit])) !== undefined;
  const stored = exists ? splitAtNul(await git(repository, ["ls-tree", "-r", "-z", "--name-only", commit])) : [];
  const ignoreFiles = ignoreFilesAmong(stored);
  const texts = await read(ignoreFiles);
  const ignore = ignoreFiles.map((path, at) => patternsFromRoot(path, texts[at] ?? "")).join("\n");
  const list = async (folder: string) => stored.filter((path) => isUnder(folder, path));
  return { root: repository.cwd, read, list, ignore, isIgnored: ignoreMatcher(ignore) };
}

function readInCheckout(root: string, path: string): string | undefined {
  const onDisk = join(root, path);
  if (!existsSync(onDisk) || !statSync(onDisk).isFile()) return undefined;
  // Rules are sent to the models, and a link could name any file of the user's.
  const target = realpathSync(onDisk);
  const isSendable = target === join(realpathSync(root), path) || (isInside(root, onDisk) && /\.md$/i.test(target));
  if (!isSendable) return undefined;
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
  const inRulesFolders = await claudeRules(project, folders, paths);
  let names = [
    ...new Set([...inFolders(forReview ? [REVIEW_FILE] : []), ...inFolders(RULES_FILES), ...inRulesFolders]),
  ];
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
      const isClaudes = posix.basename(file.path) === "CLAUDE.md" || inRulesFolders.includes(file.path);
      const mayImport = depth > 0 ? /\.md$/i.test(file.path) : isClaudes;
      if (mayImport) imports.push(...importsIn(file.path, text));
      if (!seen.has(file.text)) rules.push({ path: file.path, text });
      seen.add(file.text);
    }
    const fresh = [...new Set(imports)].filter((path) => !asked.has(path));
    for (const path of fresh) asked.add(path);
    names = [];
    for (const { file, reason } of checkImports(fresh, project.root, depth)) {
      if (reason) skipped.push({ file, reason });
      else names.push(file);
    }
  }
  return { rules, skipped };
}

/** The files in the `.claude/rules` of each folder, less those whose `paths` match none of the `changed` files. */
async function claudeRules(project: Project, folders: string[], changed: string[]): Promise<string[]> {
  const found: string[] = [];
  for (const folder of folders) {
    const files = (await project.list(folder + RULES_FOLDER)).filter((path) => SHARED_RULES.test(path));
    if (files.length === 0) continue;
    const texts = await project.read(files);
    const inFolder = changed.filter((path) => path.startsWith(folder)).map((path) => path.slice(folder.length));
    for (const [at, file] of files.entries()) {
      const globs = globsInFrontMatter(texts[at] ?? "");
      if (globs.length === 0 || inFolder.some(ignoreMatcher(globs.join("\n")))) found.push(file);
    }
  }
  return found;
}

const MOST_GLOBS = 1000;

/** `paths` is a YAML list, or one string with commas. Braces are expanded, as `.gitignore`'s syntax has none. */
function globsInFrontMatter(markdown: string): string[] {
  const frontMatter = /^---[ \t]*\n(.*?\n)---/s.exec(markdown)?.[1] ?? "";
  const field = /^paths:(.*(?:\n(?:[ \t#-].*)?)*)/m.exec(frontMatter)?.[1] ?? "";
  const list = field
    .replace(/\s#.*/g, "")
    .trim()
    .replace(/^\[(.*)\]$/s, "$1");
  const items = list.replace(/^[ \t]*- |["']/gm, "").match(/(?:\{[^{}\n]*\}|[^,\n])+/g) ?? [];
  let globs = items.map((item) => item.trim()).filter(Boolean);
  while (globs.some((each) => BRACES.test(each))) {
    // Past the limit the rule counts everywhere.
    if (globs.length > MOST_GLOBS) return [];
    globs = globs.flatMap(expandBraces);
  }
  return globs;
}

const BRACES = /\{([^{}]*)\}/;

function expandBraces(pattern: string): string[] {
  const choices = BRACES.exec(pattern)?.[1]?.split(",") ?? [""];
  return choices.map((choice) => pattern.replace(BRACES, () => choice.trim()));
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
  const checked = [];
  for (const file of files) {
    const isLocal = await isIgnoredByGit([file.path, ...file.aliases], filter);
    checked.push({ ...file, skip: isLocal ? "ignored by git" : undefined });
  }
  return checked;
}

async function isIgnoredByGit(targets: string[], { options }: ContentFilter): Promise<boolean> {
  const { root, env, signal } = options;
  const paths = targets.flatMap((target) => pathFrom(root, target) ?? []);
  if (paths.length === 0 || !existsSync(join(root, ".git"))) return false;
  return (await ignoredByGit({ cwd: root, env, signal }, paths)).size > 0;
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

/** A repository may name any path, and any number of them. */
function checkImports(paths: string[], root: string, depth: number): { file: string; reason?: string }[] {
  const isOutside = (path: string): boolean => path.startsWith("~") || pathFrom(root, path) !== path;
  const named = paths.filter((path) => /\w/.test(path));
  const reasonFor = (path: string, at: number): string | undefined => {
    if (isOutside(path)) return "outside the repository";
    if (posix.basename(path) === "CLAUDE.local.md") return "one person's own rules";
    if (depth >= DEEPEST_IMPORT) return `more than ${DEEPEST_IMPORT} imports deep`;
    return at >= MOST_IMPORTS ? `after the first ${MOST_IMPORTS} imports` : undefined;
  };
  return named.map((file, at) => ({ file, reason: reasonFor(file, at) }));
}
