// The files of a change with their sizes, so that too large a change is refused before any of it is read.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../platform/errors.ts";
import type { ChangedFile } from "./brief.ts";
import type { Comparison } from "./comparison.ts";
import type { ContentFilter, FileName } from "./content-filter.ts";
import { describeBlobs, git, type Repository, readBlobStart, splitAtNul } from "./git.ts";
import { checkSizes, MOST_BYTES } from "./limits.ts";
import { isNotebook } from "./notebook.ts";
import { isOutOfScope, SKIP_REASONS } from "./skip.ts";
import { linesOf, readFileStart, SAMPLE, sourceText } from "./source-text.ts";

export interface ListedFile extends FileName, Pick<ChangedFile, "status"> {
  oldBlob?: string;
  blob?: string;
  oldSize: number;
  size: number;
  /** The least that its diff can take. */
  bytes: number;
  /** Its new version is in the working tree. */
  isOnDisk: boolean;
  isUntracked?: boolean;
  submodule?: boolean;
  /** It is skipped, and too large to search for secrets as well. */
  isUnread?: boolean;
}

const STATUSES: Record<string, ChangedFile["status"]> = { A: "added", D: "deleted", R: "renamed", C: "copied" };
/** Looking into a blob takes a process, so smaller files are counted as they are read. */
const LARGE = 2 ** 20;

export function diffCommand({ command: [name = "", ...operands] }: Comparison, flags: string[]): string[] {
  return [name, "--find-renames", "--ignore-submodules=dirty", ...flags, ...operands, "--"];
}

/** In the working tree, a file that was only touched may be among them. */
export async function listChangedFiles(
  repository: Repository,
  comparison: Comparison,
  filter: ContentFilter,
  isLeftOut: (path: string) => boolean,
): Promise<ListedFile[]> {
  const isOnDisk = comparison.revision.kind === "working-tree";
  const [tracked, untracked] = await Promise.all([
    listTracked(repository, comparison),
    isOnDisk ? git(repository, ["ls-files", "--others", "--exclude-standard", "-z"]).then(splitAtNul) : [],
  ]);
  const byPath = new Map(tracked.map((file) => [file.path, file]));
  for (const name of untracked.filter((path) => !isLeftOut(join(repository.cwd, path)))) {
    const path = name.replace(/\/$/, "");
    // After "git rm --cached", a file is both deleted and untracked.
    const oldBlob = byPath.get(path)?.oldBlob;
    const status = oldBlob ? "modified" : "added";
    byPath.set(path, { ...UNSIZED, path, status, oldBlob, isOnDisk, isUntracked: true, submodule: path !== name });
  }
  const files = [...byPath.values()];
  await Promise.all([addSizes(repository, files), filter.lookUp(files)]);
  await applyLimits(repository, files, filter);
  return files;
}

const UNSIZED = { oldSize: 0, size: 0, bytes: 0 };

async function listTracked(repository: Repository, comparison: Comparison): Promise<ListedFile[]> {
  const { revision, only } = comparison;
  const fields = splitAtNul(await git(repository, diffCommand(comparison, ["--raw", "-z", "--no-abbrev"])));
  const files: ListedFile[] = [];
  for (let at = 0; at < fields.length; ) {
    const [, , before, after, [letter = ""] = ""] = (fields[at++] ?? "").split(" ");
    const oldPath = letter === "R" || letter === "C" ? fields[at++] : undefined;
    const path = fields[at++] ?? "";
    if (letter === "U" && revision.kind === "index") {
      throw new UsageError(`${path} has an unresolved conflict. Resolve it and stage it first.`);
    }
    if (only && !only.has(path)) continue;
    const [oldBlob, blob] = [before, after].map((id) => (/[^0]/.test(id ?? "") ? id : undefined));
    const isOnDisk = revision.kind === "working-tree";
    const status = STATUSES[letter] ?? "modified";
    files.push({ ...UNSIZED, path, oldPath, status, oldBlob, blob, isOnDisk, isStored: true });
  }
  return files;
}

async function addSizes(repository: Repository, files: ListedFile[]): Promise<void> {
  const blobs = await describeBlobs(
    repository,
    files.flatMap(({ oldBlob, blob }) => [oldBlob, blob]),
  );
  for (const [at, file] of files.entries()) {
    const isOnDisk = file.isOnDisk && file.status !== "deleted";
    const version = isOnDisk
      ? lstatSync(join(repository.cwd, file.path), { throwIfNoEntry: false })
      : blobs[2 * at + 1];
    file.oldSize = blobs[2 * at]?.size ?? 0;
    file.size = version?.size ?? 0;
    file.bytes = Math.abs(file.size - file.oldSize);
  }
}

/** Skipped files are searched for secrets, the smallest first, under a limit of their own. */
async function applyLimits(repository: Repository, files: ListedFile[], filter: ContentFilter): Promise<void> {
  const wanted: ListedFile[] = [];
  let searched = 0;
  for (const file of [...files].sort((a, b) => a.bytes - b.bytes)) {
    // What git makes of a file through a filter, such as LFS, may have any size.
    if (file.isOnDisk && !file.isUntracked && filter.attributesOf(file.path).filter) continue;
    const reason = (await filter.reasonToSkip(file)) ?? (await reasonInStart(repository, file, filter));
    if (reason === undefined) {
      if (file.bytes > (isNotebook(file.path) ? MOST_BYTES : LARGE)) wanted.push(file);
      continue;
    }
    const isSearched = reason !== SKIP_REASONS.binary && !isOutOfScope(reason) && file.status !== "deleted";
    if (isSearched) searched += file.bytes;
    if ((isSearched ? searched : file.bytes) > MOST_BYTES) Object.assign(file, { isUnread: true, skip: reason });
  }
  checkSizes(wanted);
}

async function reasonInStart(repository: Repository, file: ListedFile, filter: ContentFilter) {
  if (file.bytes <= LARGE) return undefined;
  if (file.status === "deleted" && file.bytes > MOST_BYTES) return SKIP_REASONS.tooLarge;
  const start = await readStart(repository, file);
  if (start === undefined) return SKIP_REASONS.binary;
  // A mark that this change puts on an existing file does not count.
  const marked = file.oldBlob ? await readStart(repository, { ...file, status: "deleted" }) : start;
  return filter.isGenerated(linesOf(marked ?? "")) ? SKIP_REASONS.generated : undefined;
}

/** Of the new version, or of a deleted file's last. Nothing, if it is binary. */
export async function readStart(repository: Repository, file: ListedFile): Promise<string | undefined> {
  const { path, status, oldBlob = "", blob = "", isOnDisk, size } = file;
  if (status === "deleted") return sourceText(await readBlobStart(repository, oldBlob, SAMPLE));
  // It may be a link, which is never followed.
  if (size <= SAMPLE) return "";
  return sourceText(
    isOnDisk ? readFileStart(join(repository.cwd, path)) : await readBlobStart(repository, blob, SAMPLE),
  );
}
