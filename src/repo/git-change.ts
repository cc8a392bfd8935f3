// Reads a change from local git, a file at a time, leaving the index and the working tree as they are.
import { join } from "node:path";
import { UsageError } from "../platform/errors.ts";
import type { FileChange } from "./admit-change.ts";
import type { Hunk } from "./brief.ts";
import { diffCommand, type ListedFile, listChangedFiles, readStart } from "./changed-files.ts";
import type { Comparison } from "./comparison.ts";
import type { ContentFilter } from "./content-filter.ts";
import { type Repository, readBlobs, streamGit } from "./git.ts";
import { countLines, MOST_BYTES, MOST_LINES } from "./limits.ts";
import { isNotebook } from "./notebook.ts";
import { parseDiff } from "./parse-diff.ts";
import { hasBinaryName, isOutOfScope } from "./skip.ts";
import { linesOf, readSourceFile, SAMPLE, sourceText } from "./source-text.ts";

/** Lines of unchanged code on each side of a change. */
const CONTEXT_LINES = 15;

const DIFF_FLAGS = [
  "--patch",
  `--unified=${CONTEXT_LINES}`,
  "--full-index",
  "--no-color",
  "--no-ext-diff",
  "--no-textconv",
];

/** Each takes room on the command line. Git's diff of any others is dropped as it comes. */
const MOST_EXCLUDED = 100;

/** Unmasked. `isLeftOut` is asked about each untracked file, by its absolute path. */
export async function* readChangedFiles(
  repository: Repository,
  comparison: Comparison,
  filter: ContentFilter,
  isLeftOut: (path: string) => boolean,
): AsyncGenerator<FileChange> {
  const listed = await listChangedFiles(repository, comparison, filter, isLeftOut);
  const byPath = new Map(listed.map((file) => [file.path, file]));
  const isApart = (file: ListedFile): boolean => Boolean(file.isUntracked || file.isUnread);
  const excluded = listed
    .filter(({ isUnread, isUntracked }) => isUnread && !isUntracked)
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, MOST_EXCLUDED)
    .flatMap(({ path, oldPath }) => (oldPath ? [oldPath, path] : path))
    .map((path) => `:(exclude,literal)${path}`);

  const patch = streamGit(repository, [...diffCommand(comparison, DIFF_FLAGS), ...excluded]);
  for await (const { text, isCut } of splitPatch(patch)) {
    for (const { names, span, isDamaged, maySpill, ...file } of parseDiff(text).files) {
      const entry = byPath.get(file.path);
      if (entry ? isApart(entry) : comparison.only) continue;
      const change = { ...file, isStored: true, isCut };
      if (entry && file.opaque) yield await revealText(repository, filter, change, entry);
      else if (entry && isNotebook(file.path)) yield await withVersions(repository, change, entry);
      else yield change;
    }
  }
  for (const entry of listed.filter(isApart)) {
    const { path, oldPath, status, submodule, skip, isUnread, blob } = entry;
    const file = { path, ...(oldPath && { oldPath }), status, blob, hunks: [], submodule, skip };
    if (isUnread || submodule) yield { ...file, isCut: isUnread };
    else yield await revealText(repository, filter, { ...file, opaque: true }, entry);
  }
}

const FILE_START = "\ndiff --";

/** The diff of each file. Of one that is over the limits, only the start is given. */
async function* splitPatch(patch: AsyncIterable<Buffer>): AsyncGenerator<{ text: string; isCut: boolean }> {
  let pieces: Buffer[] = [];
  let size = 0;
  const keep = (piece: Buffer): void => {
    if (size <= MOST_BYTES) pieces.push(piece);
    size += piece.length;
  };
  const finish = () => {
    const text = Buffer.concat(pieces, size > MOST_BYTES ? SAMPLE : size).toString();
    const isCut = size > MOST_BYTES || countLines(text) > MOST_LINES;
    [pieces, size] = [[], 0];
    return { text: isCut ? text.slice(0, SAMPLE) : text, isCut };
  };
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of patch) {
    rest = Buffer.concat([rest, chunk]);
    for (let at = rest.indexOf(FILE_START); at !== -1; at = rest.indexOf(FILE_START)) {
      keep(rest.subarray(0, at + 1));
      yield finish();
      rest = rest.subarray(at + 1);
    }
    // The next file may start across two chunks.
    keep(rest.subarray(0, -FILE_START.length));
    rest = rest.subarray(-FILE_START.length);
  }
  keep(rest);
  yield finish();
}

/** Gives hunks to a file that git did not show but that is text: untracked, UTF-16, or with `-diff` set. */
async function revealText(
  repository: Repository,
  filter: ContentFilter,
  shown: FileChange,
  entry: ListedFile,
): Promise<FileChange> {
  const file = { ...shown, isStored: !entry.isOnDisk };
  const reason = await filter.reasonToSkip(file);
  if (isOutOfScope(reason) || hasBinaryName(file.path)) return file;
  try {
    if (entry.size > MOST_BYTES) {
      return (await readStart(repository, entry)) === undefined ? file : { ...file, opaque: false, isCut: true };
    }
    const after = file.status === "deleted" ? "" : await readNew(repository, entry);
    const before = after === undefined || file.status === "added" ? "" : await readOld(repository, entry);
    if (after === undefined || (before === undefined && file.status === "deleted")) return file;
    if (countLines(after) + countLines(before ?? "") > MOST_LINES) return { ...file, opaque: false, isCut: true };
    return { ...file, opaque: false, hunks: await hunksBetween(before ?? "", after), versions: { before, after } };
  } catch (error) {
    // Listing a file as ignored is the cure for one that cannot be read.
    if (reason && error instanceof UsageError) return { ...file, isCut: true };
    throw error;
  }
}

async function withVersions(repository: Repository, file: FileChange, entry: ListedFile): Promise<FileChange> {
  if (file.status === "added" || file.status === "deleted" || entry.size > MOST_BYTES) return file;
  const [before, after] = await Promise.all([readOld(repository, entry), readNew(repository, entry)]);
  return { ...file, versions: { before, after } };
}

async function readNew(repository: Repository, { path, blob, isOnDisk }: ListedFile): Promise<string | undefined> {
  return isOnDisk ? readSourceFile(join(repository.cwd, path)) : readBlob(repository, blob);
}

async function readOld(repository: Repository, { oldBlob, oldSize }: ListedFile): Promise<string | undefined> {
  return oldSize > MOST_BYTES ? undefined : readBlob(repository, oldBlob);
}

async function readBlob(repository: Repository, id: string | undefined): Promise<string | undefined> {
  const [blob] = await readBlobs(repository, [id]);
  return blob && sourceText(blob);
}

/** Past this many edits, comparing takes seconds, and the file is as good as rewritten. */
const MOST_EDITS = 2000;

async function hunksBetween(before: string, after: string): Promise<Hunk[]> {
  if (before === after) return [];
  if (before && after) {
    const { structuredPatch } = await import("diff");
    const patch = structuredPatch("", "", before, after, "", "", { context: CONTEXT_LINES, maxEditLength: MOST_EDITS });
    if (patch) {
      return patch.hunks.map(({ oldStart, newStart, lines }) => ({
        oldStart,
        newStart,
        lines: lines.filter((line) => line[0] !== "\\"),
      }));
    }
  }
  const lines = [...linesOf(before).map((line) => `-${line}`), ...linesOf(after).map((line) => `+${line}`)];
  return [{ oldStart: 1, newStart: 1, lines }];
}
