import { structuredPatch } from "diff";
import { UsageError } from "../platform/errors.ts";
import type { FileChange } from "./admit-change.ts";
import type { Hunk } from "./brief.ts";
import { diffCommand, type ListedFile, readNew, readOld, readStart } from "./changed-files.ts";
import type { Comparison } from "./comparison.ts";
import type { ContentFilter } from "./content-filter.ts";
import { type Repository, streamGit } from "./git.ts";
import { isNotebook } from "./notebook.ts";
import { parseDiff } from "./parse-diff.ts";
import { hasBinaryName, isOutOfScope } from "./skip.ts";
import { countLines, linesOf, MOST_BYTES, MOST_LINES, SAMPLE } from "./source-text.ts";

/** Lines of unchanged code on each side of a change. */
export const CONTEXT_LINES = 15;

export const PATCH_FLAGS = ["--patch", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv"];

/** Each takes room on the command line. Git's diff of any others is dropped as it comes. */
const MOST_EXCLUDED = 100;

const isOutsidePatch = (file: ListedFile): boolean => Boolean(file.isUntracked || file.isUnread || file.submodule);

/** Unmasked. */
export async function* readChangedFiles(
  repository: Repository,
  comparison: Comparison,
  filter: ContentFilter,
  listed: ListedFile[],
): AsyncGenerator<FileChange> {
  const byPath = new Map(listed.map((file) => [file.path, file]));
  const excluded = listed
    .filter(({ isUnread, isUntracked }) => isUnread && !isUntracked)
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, MOST_EXCLUDED)
    .flatMap(({ path, oldPath }) => (oldPath ? [oldPath, path] : path))
    .map((path) => `:(exclude,literal)${path}`);

  const flags = [...PATCH_FLAGS, `--unified=${CONTEXT_LINES}`, "--ignore-submodules=dirty"];
  const patch = streamGit(repository, [...diffCommand(comparison, flags), ...excluded]);
  for await (const { text, isCut } of splitPatch(patch)) {
    for (const { names, span, isDamaged, maySpill, ...file } of parseDiff(text).files) {
      const entry = byPath.get(file.path);
      const isUnwanted = entry ? isOutsidePatch(entry) : file.submodule || comparison.only !== undefined;
      if (isUnwanted) continue;
      const change = { ...file, isStored: true, isCut, skip: entry?.skip };
      if (entry && file.opaque) yield await revealText(repository, filter, change, entry);
      else if (entry && isNotebook(file.path)) yield await withVersions(repository, change, entry);
      else yield change;
    }
  }
  for (const entry of listed.filter(isOutsidePatch)) {
    const { path, oldPath, status, submodule, skip, isUnread, blob } = entry;
    const file = { path, ...(oldPath && { oldPath }), status, blob, hunks: [], submodule, skip };
    if (isUnread || submodule) yield { ...file, isCut: isUnread };
    else yield await revealText(repository, filter, { ...file, opaque: true }, entry);
  }
}

const FILE_START = "\ndiff --";

/** The diff of each file. Of one that is over the limits, only the start is given. */
export async function* splitPatch(patch: AsyncIterable<Buffer>): AsyncGenerator<{ text: string; isCut: boolean }> {
  let pieces: Buffer[] = [];
  let size = 0;
  const keep = (piece: Buffer): void => {
    if (size <= MOST_BYTES) pieces.push(piece);
    size += piece.length;
  };
  const finish = () => {
    const text = Buffer.concat(pieces, size > MOST_BYTES ? SAMPLE : size).toString();
    const isCut = size > MOST_BYTES || (size > MOST_LINES && countLines(text) > MOST_LINES);
    pieces = [];
    size = 0;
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
  // Git has looked into a tracked file and found it binary. Nothing has looked into an untracked one.
  const isKnownBinary = !entry.isUntracked && hasBinaryName(file.path);
  if (isOutOfScope(reason) || isKnownBinary) return file;
  try {
    if (entry.size > MOST_BYTES) {
      const isBinary = (await readStart(repository, entry)) === undefined;
      return isBinary ? file : { ...file, opaque: false, isCut: true };
    }
    const after = file.status === "deleted" ? "" : await readNew(repository, entry);
    if (after === undefined) return file;
    const before = file.status === "added" ? "" : await readOld(repository, entry);
    if (before === undefined && file.status === "deleted") return file;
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

/** Past this many edits, comparing takes seconds, and the file is as good as rewritten. */
const MOST_EDITS = 2000;

async function hunksBetween(before: string, after: string): Promise<Hunk[]> {
  if (before === after) return [];
  if (before && after) {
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
