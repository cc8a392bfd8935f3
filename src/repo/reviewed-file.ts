import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Brief, Change, ChangedFile } from "../domain/brief.ts";
import { hunkLines } from "../domain/hunks.ts";
import { systemCode, UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { ContentFilter } from "./content-filter.ts";
import { describeBlobs, ignoredByGit, type Repository, readBlobs } from "./git.ts";
import { ignoreMatcher } from "./ignore-file.ts";
import { MOST_BYTES } from "./limits.ts";
import { pathFrom } from "./paths.ts";
import { readSourceFile, sourceText } from "./source-text.ts";

/**
 * A file's masked text in the revision under review, or as it was attached. Where only hunks are known, the lines
 * between them are empty. `path` may come from a model: what is ignored, encrypted or outside the repository is not read.
 */
export async function readReviewedFile(brief: Brief, path: string, env: Env): Promise<string | undefined> {
  const text = brief.change && (await readChanged(brief.change, path, env));
  return text ?? brief.attached?.find((file) => file.path === path)?.text;
}

async function readChanged(change: Change, path: string, env: Env): Promise<string | undefined> {
  const entries = change.files.filter((file) => file.path === path);
  const kept = entries.filter((file) => file.status !== "deleted");
  if (entries.length > 0 && kept.length === 0) return undefined;
  const { root } = change;
  if (root === undefined) return fromHunks(kept);
  if (pathFrom(root, path) !== path || /(?:^|\/)\.git(?:\/|$)/i.test(path)) return undefined;

  const filter = await filterFor(change, root, env);
  const read = () => readWhole(change, { cwd: root, env }, path, kept[0]);
  const whole = await filter
    .admitFile({ path, oldPath: kept[0]?.oldPath, isNamed: true }, read)
    .catch((error: unknown) => {
      // The file, or the whole repository, may be gone by the time that a run is resumed.
      if (error instanceof UsageError || systemCode(error)) return undefined;
      throw error;
    });
  if (!whole || whole.skipped) return fromHunks(kept);
  return change.revision.kind === "working-tree" && hasMovedOn(whole.text, kept) ? fromHunks(kept) : whole.text;
}

const filters = new WeakMap<Change, ContentFilter>();

/** The filter for any file of the revision. It is kept, with what it has learned from git. */
async function filterFor(change: Change, root: string, env: Env): Promise<ContentFilter> {
  const { revision, ignore } = change;
  const sides = { before: ["HEAD"], after: revision.kind === "commit" ? revision.sha : undefined };
  const filter =
    filters.get(change) ?? new ContentFilter({ root, cwd: root, env, sides, isIgnored: await ignoreMatcher(ignore) });
  filters.set(change, filter);
  return filter;
}

async function readWhole(change: Change, repository: Repository, path: string, file?: ChangedFile) {
  const { revision } = change;
  if (!file && change.files.some(({ status, oldPath }) => status === "renamed" && oldPath === path)) return undefined;
  if (revision.kind === "working-tree") {
    const onDisk = join(repository.cwd, path);
    const isLinkedIn = realpathSync(dirname(onDisk)) !== dirname(join(realpathSync(repository.cwd), path));
    if (isLinkedIn || (!file && (await ignoredByGit(repository, [path])).size > 0)) return undefined;
    return readSourceFile(onDisk);
  }
  const commit = revision.kind === "commit" ? revision.sha : revision.kind === "index" ? revision.head : undefined;
  const name =
    file?.blob ?? (commit && `${commit}:${file?.oldPath && revision.kind === "index" ? file.oldPath : path}`);
  const [found] = await describeBlobs(repository, [name]);
  const [blob] = found && found.size <= MOST_BYTES ? await readBlobs(repository, [found.id]) : [];
  return blob && sourceText(blob);
}

/** Whether the file was edited after the experts were shown it. */
function hasMovedOn(text: string, files: ChangedFile[]): boolean {
  const lines = text.split("\n");
  return shownLines(files).some(({ line, text }) => lines[line - 1] !== text && !text.includes("[MASKED:"));
}

function fromHunks(files: ChangedFile[]): string | undefined {
  const lines: string[] = [];
  for (const { line, text } of shownLines(files)) lines[line - 1] ??= text;
  return lines.length > 0 ? `${lines.join("\n")}\n` : undefined;
}

function shownLines(files: ChangedFile[]) {
  return files.flatMap((file) => [...hunkLines(file.hunks)]).filter(({ kind }) => kind !== "removed");
}
