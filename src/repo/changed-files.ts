// Lists the files of a change from git, with their sizes, and reads either version of one.

import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../platform/errors.ts";
import type { ChangedFile } from "./brief.ts";
import type { Comparison } from "./comparison.ts";
import type { ContentFilter, FileName } from "./content-filter.ts";
import {
  askGit,
  describeBlobs,
  git,
  type Repository,
  readBlobStart,
  readBlobs,
  SUBMODULE_MODE,
  splitAtNul,
  untrackedFiles,
} from "./git.ts";
import { isNotebook } from "./notebook.ts";
import { hasGeneratedName, isMinified, isOutOfScope, SKIP_REASONS } from "./skip.ts";
import { checkSizes, linesOf, MOST_BYTES, readFileStart, readSourceFile, SAMPLE, sourceText } from "./source-text.ts";

export async function readNew(
  repository: Repository,
  { path, blob, isOnDisk }: ListedFile,
): Promise<string | undefined> {
  return isOnDisk ? readSourceFile(join(repository.cwd, path)) : readBlob(repository, blob);
}

export async function readOld(repository: Repository, { oldBlob, oldSize }: ListedFile): Promise<string | undefined> {
  return oldSize > MOST_BYTES ? undefined : readBlob(repository, oldBlob);
}

async function readBlob(repository: Repository, id: string | undefined): Promise<string | undefined> {
  const [blob] = await readBlobs(repository, [id]);
  return blob && sourceText(blob);
}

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
  return [name, "--find-renames", ...flags, ...operands, "--"];
}

/**
 * The files of a change with their sizes, so that too large a change is refused before any of it is read. In the
 * working tree, a file that was only touched may be among them. `isLeftOut` is asked about each untracked file and
 * submodule, by its absolute path.
 */
export async function listChangedFiles(
  repository: Repository,
  comparison: Comparison,
  filter: ContentFilter,
  isLeftOut: (path: string) => boolean,
): Promise<ListedFile[]> {
  const isOnDisk = comparison.revision.kind === "working-tree";
  const [tracked, untracked] = await Promise.all([
    listTracked(repository, comparison),
    isOnDisk ? untrackedFiles(repository) : [],
  ]);
  // Like an untracked file, a submodule's edits are in no tree, so only the caller can tell that they are not meant.
  const meant = tracked.filter(
    ({ submodule, path }) => !(submodule && isOnDisk && isLeftOut(join(repository.cwd, path))),
  );
  const byPath = new Map(meant.map((file) => [file.path, file]));
  for (const name of untracked.filter((path) => !isLeftOut(join(repository.cwd, path)))) {
    const path = name.replace(/\/$/, "");
    // After "git rm --cached", a file is both deleted and untracked.
    const oldBlob = byPath.get(path)?.oldBlob;
    const status = oldBlob ? "modified" : "added";
    byPath.set(path, { ...UNSIZED, path, status, oldBlob, isOnDisk, isUntracked: true, submodule: path !== name });
  }
  const files = [...byPath.values()];
  await Promise.all([addSizes(repository, files), filter.lookUp(files)]);
  for (const file of files) {
    const hasCheckout = file.submodule && isOnDisk && !(await filter.reasonToSkip(file));
    if (hasCheckout && (await holdsOwnWork(repository, file.path))) file.skip = SKIP_REASONS.innerWork;
  }
  await applyLimits(repository, files, filter);
  return files;
}

/**
 * Whether a repository inside this one has edits, or commits that no remote has. A submodule that was only moved to a
 * published commit is like a changed lockfile.
 */
async function holdsOwnWork(outer: Repository, path: string): Promise<boolean> {
  const cwd = join(outer.cwd, path);
  if (!existsSync(join(cwd, ".git"))) return false;
  // In a hook, these name the outer repository.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, GIT_COMMON_DIR, ...env } = outer.env;
  const ask = (...args: string[]) => askGit({ ...outer, cwd, env }, args);
  const facts = await ask("rev-parse", "--git-dir", "--git-common-dir", "--is-shallow-repository");
  const [gitFolder, commonFolder, isShallow] = facts?.split("\n") ?? [];
  // A linked worktree is a checkout of other work, such as agents keep inside a project.
  if (gitFolder !== commonFolder) return false;
  const edits = await ask("status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none");
  if (edits !== "") return true;
  // A shallow clone fetches a commit without any branch that has it.
  return isShallow !== "true" && Boolean(await ask("rev-list", "-1", "HEAD", "--not", "--remotes"));
}

const UNSIZED = { oldSize: 0, size: 0, bytes: 0 };

async function listTracked(repository: Repository, comparison: Comparison): Promise<ListedFile[]> {
  const { revision, only } = comparison;
  const flags = ["--raw", "-z", "--no-abbrev", "--ignore-submodules=none"];
  const fields = splitAtNul(await git(repository, diffCommand(comparison, flags)));
  const files: ListedFile[] = [];
  for (let at = 0; at < fields.length; ) {
    // ":oldMode newMode oldId newId status", then one path, or two for a rename or a copy.
    const [, mode, before, after, statusAndScore = ""] = (fields[at++] ?? "").split(" ");
    const letter = statusAndScore.charAt(0);
    const oldPath = letter === "R" || letter === "C" ? fields[at++] : undefined;
    const path = fields[at++] ?? "";
    if (letter === "U" && revision.kind === "index") {
      throw new UsageError(`${path} has an unresolved conflict. Resolve it and stage it first.`);
    }
    if (only && !only.has(path)) continue;
    const submodule = mode === SUBMODULE_MODE;
    // The id of a submodule is that of a commit in another repository.
    const [oldBlob, blob] = [before, after].map((id) => (/[^0]/.test(id ?? "") && !submodule ? id : undefined));
    const isOnDisk = revision.kind === "working-tree";
    const status = STATUSES[letter] ?? "modified";
    files.push({ ...UNSIZED, path, oldPath, status, oldBlob, blob, isOnDisk, isStored: true, submodule });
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
    if (reason === SKIP_REASONS.generated) file.skip = reason;
    const isSearched = reason !== SKIP_REASONS.binary && !isOutOfScope(reason) && file.status !== "deleted";
    if (isSearched) searched += file.bytes;
    const bytes = isSearched ? searched : file.bytes;
    if (bytes > MOST_BYTES) {
      file.isUnread = true;
      file.skip = reason;
    }
  }
  checkSizes(wanted);
}

async function reasonInStart(repository: Repository, file: ListedFile, filter: ContentFilter) {
  // Moving a file to such a name is a change worth seeing.
  const isNamedSo = hasGeneratedName(file.path) && hasGeneratedName(file.oldPath ?? file.path);
  if (file.submodule || (file.bytes <= LARGE && !isNamedSo)) return undefined;
  if (file.status === "deleted" && file.bytes > MOST_BYTES) return SKIP_REASONS.tooLarge;
  const start = await readStart(repository, file);
  if (start === undefined) return SKIP_REASONS.binary;
  if (isNamedSo && isMinified(file.path, linesOf(start))) return SKIP_REASONS.generated;
  // A mark that this change puts on an existing file does not count.
  const marked = file.oldBlob ? await readStart(repository, { ...file, status: "deleted" }) : start;
  return filter.isGenerated(linesOf(marked ?? "")) ? SKIP_REASONS.generated : undefined;
}

/** Of the new version, or of a deleted file's last. Nothing, if it is binary. */
export async function readStart(repository: Repository, file: ListedFile): Promise<string | undefined> {
  const { path, status, oldBlob = "", blob = "", isOnDisk, size } = file;
  if (status === "deleted") return sourceText(await readBlobStart(repository, oldBlob, SAMPLE));
  // It may be a link, which is never followed.
  if (size <= SAMPLE) return readNew(repository, file);
  return sourceText(
    isOnDisk ? readFileStart(join(repository.cwd, path)) : await readBlobStart(repository, blob, SAMPLE),
  );
}
