// Files that the user names: paths, folders and globs.
import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { glob } from "tinyglobby";
import { UsageError } from "../platform/errors.ts";
import { unifyLineEnds } from "../platform/files.ts";
import { isInside } from "../platform/folders.ts";
import type { Attachment, SkippedFile } from "./brief.ts";
import type { ContentFilter, FileName } from "./content-filter.ts";
import type { Place } from "./git.ts";
import { ignoredByGit } from "./git.ts";
import { isNotebook } from "./notebook.ts";
import { pathFrom } from "./paths.ts";
import { hasBinaryName, SKIP_REASONS } from "./skip.ts";
import { checkSizes, MOST_BYTES, readFileStart, readSourceFile, sourceText } from "./source-text.ts";

export interface AttachOptions extends Place {
  /** Attachments must lie inside `cwd`. */
  confined?: boolean;
}

interface FoundFile extends FileName {
  /** Where it is once links are followed. */
  target: string;
}

export async function attachFiles(patterns: string[], filter: ContentFilter, options: AttachOptions) {
  const files = await findFiles(patterns, filter.options.root, options);
  await filter.lookUp(files);
  checkSizes(await sizesToSend(files, filter));

  const attached: Attachment[] = [];
  const skipped: SkippedFile[] = [];
  const warnings: string[] = [];
  /** Unmasked, so they must not reach a brief. */
  const withSecrets: Attachment[] = [];
  let masked = 0;
  for (const file of files) {
    const admitted = await filter.admitFile(file, () => sourceOf(file));
    if (admitted.masked > 0) withSecrets.push({ path: file.path, text: sourceOf(file) ?? "" });
    if (admitted.skipped) skipped.push({ file: file.path, reason: admitted.skipped });
    else attached.push({ path: file.path, text: admitted.text });
    masked += admitted.masked;
    warnings.push(...admitted.warnings);
  }
  return { attached, skipped, masked, withSecrets, warnings };
}

function sourceOf({ target }: FoundFile): string | undefined {
  const source = readSourceFile(target);
  // A file with no line feed may have the line ends of classic Mac OS.
  return source === undefined || source.includes("\n") ? source : unifyLineEnds(source);
}

async function findFiles(patterns: string[], root: string, options: AttachOptions): Promise<FoundFile[]> {
  const cwd = realpathSync(options.cwd);
  const named = new Set(patterns.map((pattern) => resolve(cwd, pattern)));
  const found = new Set<string>();
  for (const pattern of patterns) {
    for (const path of await expand(pattern, root, { ...options, cwd })) found.add(path);
  }
  return [...found].map((onDisk) => {
    if (options.confined && !isInside(cwd, onDisk)) {
      throw new UsageError(`Cannot attach ${onDisk}: it lies outside the workspace ${cwd}.`);
    }
    const target = realpathSync(onDisk);
    const path = pathFrom(root, onDisk) ?? onDisk.replaceAll(sep, "/");
    const skip = hasBinaryName(path) ? SKIP_REASONS.binary : undefined;
    return { path, target, aliases: [target.replaceAll(sep, "/")], isNamed: named.has(onDisk), isAttached: true, skip };
  });
}

async function sizesToSend(files: FoundFile[], filter: ContentFilter): Promise<{ path: string; bytes: number }[]> {
  const sizes = [];
  for (const file of files) {
    if ((await filter.reasonToSkip(file)) || sourceText(readFileStart(file.target)) === undefined) continue;
    const bytes = statSync(file.target).size;
    // A notebook counts by its source, once that is known.
    if (bytes > MOST_BYTES || !isNotebook(file.path)) sizes.push({ path: file.path, bytes });
  }
  return sizes;
}

/** A path that exists is never a glob, so that `app/[id].tsx` needs no escaping. */
async function expand(pattern: string, root: string, options: AttachOptions): Promise<string[]> {
  const literal = resolve(options.cwd, pattern);
  const stats = pattern && existsSync(literal) ? statSync(literal) : undefined;
  if (stats?.isFile()) return [literal];
  if (stats && !stats.isDirectory())
    throw new UsageError(`Cannot attach ${pattern}: it is not a regular file. Pipe it in instead.`);
  if (!stats && !/[*?[{]/.test(pattern)) {
    throw new UsageError(
      `Cannot attach ${JSON.stringify(pattern)}: there is no such file in ${options.cwd}. Check the path.`,
    );
  }
  const matches = await glob(stats ? "**" : pattern.replaceAll(sep, "/"), {
    cwd: stats ? literal : options.cwd,
    ignore: ["**/.git/**", "**/node_modules/**"],
    absolute: true,
    followSymbolicLinks: false,
    signal: options.signal,
  });
  const files = await withoutGitIgnored(matches.map((path) => resolve(path)).sort(), root, options);
  if (files.length > 0) return files;
  const why =
    matches.length > 0
      ? "git ignores every file that it matches. Name the files one by one"
      : `it matches no file in ${options.cwd}. Check the pattern`;
  throw new UsageError(`Cannot attach ${JSON.stringify(pattern)}: ${why}.`);
}

async function withoutGitIgnored(paths: string[], root: string, { env, signal }: AttachOptions): Promise<string[]> {
  if (paths.length === 0 || !existsSync(join(root, ".git"))) return paths;
  const inside = paths.flatMap((path) => pathFrom(root, path) ?? []);
  const ignored = await ignoredByGit({ cwd: root, env, signal }, inside);
  return paths.filter((path) => !ignored.has(pathFrom(root, path) ?? ""));
}
