// Fixes the working tree as it is when a run is planned, so that later edits and checkouts do not change what it reads.
// A pin is HEAD and the files that differ from it. Their content goes into git's object database, with no ref, as
// `git stash create` does it: the pin itself holds only names and ids, and the index is never written.

import type { Stats } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { UsageError } from "../platform/errors.ts";
import { isReadable, statsOf } from "../platform/files.ts";
import type { Brief, Pin, PinnedFile } from "./brief.ts";
import { ContentFilter } from "./content-filter.ts";
import { type FileTree, openFolder, plainFolder, WITHHELD, workingTree } from "./file-tree.ts";
import { git, type Place, type Repository, runProgram, splitAtNul } from "./git.ts";
import { isUnder } from "./paths.ts";
import { ignoreMatcher, isPrivate } from "./skip.ts";
import { storedTree } from "./stored-tree.ts";

/** These bound the time that a pin takes, and what it leaves for `git gc`. */
const MOST_COPIES = 1000;
const LARGEST_COPY = 2_000_000;
const MOST_BYTES_COPIED = 30_000_000;

/** File times come from a clock that may lag by one tick, of up to 16 ms. */
const CLOCK_TICK_MS = 20;

/** Nothing, where the brief itself fixes the revision (a commit or the index), or there is no project to read. */
export async function pinRevision({ change }: Brief, place: Place): Promise<Pin | undefined> {
  if (change?.revision.kind === "commit" || change?.revision.kind === "index") return undefined;
  const folder = await openFolder(change, place).catch((error: unknown) => {
    // A question needs no project. The snapshot gives each look-up the same cause.
    if (!(error instanceof UsageError)) throw error;
  });
  if (!folder) return undefined;

  const { repository, ignore } = folder;
  const root = repository.cwd;
  if (!folder.isRepository) {
    const time = Date.now() + 1;
    await sleep(CLOCK_TICK_MS);
    return { kind: "folder", root, ignore, time };
  }

  const { head, present, deleted } = await readStatus(repository);
  const filter = new ContentFilter({ ...repository, root, isIgnored: ignoreMatcher(ignore) });
  const reviewed = new Set(change?.files.filter(({ hunks }) => hunks.length > 0).map(({ path }) => path));
  const files = await pinFiles(repository, filter, present, reviewed);
  for (const path of deleted) files.push({ kind: "deleted", path });
  return { kind: "repository", root, ignore, head, files };
}

/** Whether a repository's working tree now differs from its pin. */
export async function hasChangedSince(pin: Pin, brief: Brief, place: Place): Promise<boolean> {
  if (pin.kind !== "repository") return false;
  const now = await pinRevision(brief, place);
  return now?.kind !== "repository" || now.head !== pin.head || !isDeepStrictEqual(now.files, pin.files);
}

interface Status {
  head?: string;
  /** The edited files, and the untracked ones that git does not ignore. */
  present: string[];
  deleted: string[];
}

/** The rows of `git status --porcelain=v2`. Those of tracked files give the mode on disk, then the path. */
const HEAD_ROW = /^# branch\.oid ([0-9a-f]+)$/;
const CHANGED_ROW = /^1 (?:\S+ ){4}(\d+) (?:\S+ ){2}(.*)$/s;
const UNMERGED_ROW = /^u (?:\S+ ){5}(\d+) (?:\S+ ){3}(.*)$/s;
const NO_FILE = "000000";

async function readStatus(repository: Repository): Promise<Status> {
  const format = ["--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"];
  const output = await git(repository, ["status", ...format, "--untracked-files=all", "--ignore-submodules=all"]);
  let head: string | undefined;
  const present = new Set<string>();
  const missing: string[] = [];
  for (const row of splitAtNul(output)) {
    head ??= HEAD_ROW.exec(row)?.[1];
    // An untracked folder is another repository.
    if (row.startsWith("? ") && !row.endsWith("/")) present.add(row.slice(2));
    const [, mode, path] = CHANGED_ROW.exec(row) ?? UNMERGED_ROW.exec(row) ?? [];
    if (path === undefined) continue;
    if (mode === NO_FILE) missing.push(path);
    else present.add(path);
  }
  // After `git rm --cached`, a file is both deleted and untracked.
  return { head, present: [...present], deleted: missing.filter((path) => !present.has(path)) };
}

interface Candidate {
  path: string;
  stats: Stats;
}

async function pinFiles(
  repository: Repository,
  filter: ContentFilter,
  paths: string[],
  reviewed: Set<string>,
): Promise<PinnedFile[]> {
  const files: PinnedFile[] = [];
  const candidates: Candidate[] = [];
  await filter.lookUp(paths.filter((path) => !reviewed.has(path)).map((path) => ({ path })));
  for (const path of paths) {
    const reason = await reasonToWithhold(filter, path, reviewed.has(path));
    const stats = statsOf(join(repository.cwd, path));
    if (!stats) files.push({ kind: "deleted", path });
    else if (reason) files.push({ kind: "withheld", path, reason });
    else candidates.push({ path, stats });
  }

  const blobs = await copyIntoGit(repository, chooseCopies(repository.cwd, candidates, reviewed));
  for (const { path, stats } of candidates) {
    const blob = blobs.get(path);
    files.push(blob ? { kind: "copied", path, blob } : { kind: "on-disk", path, stamp: stampOf(stats) });
  }
  return files;
}

async function reasonToWithhold(filter: ContentFilter, path: string, isReviewed: boolean): Promise<string | undefined> {
  // A file under review has passed the filter.
  if (isReviewed) return undefined;
  const reason = await filter.reasonToSkip({ path, isNamed: true });
  return isPrivate(reason) ? reason : undefined;
}

/** The files under review come first, then the smallest. */
function chooseCopies(root: string, candidates: Candidate[], reviewed: Set<string>): string[] {
  const rank = ({ path, stats }: Candidate): number => (reviewed.has(path) ? -1 : stats.size);
  const chosen: string[] = [];
  let bytes = 0;
  for (const { path, stats } of [...candidates].sort((a, b) => rank(a) - rank(b))) {
    if (chosen.length === MOST_COPIES) break;
    const isTooLarge = stats.size > LARGEST_COPY && !reviewed.has(path);
    if (isTooLarge || bytes + stats.size > MOST_BYTES_COPIED) continue;
    // `git hash-object` follows links, takes one path to a line, and gives up at a file that it cannot open.
    if (!stats.isFile() || /[\r\n]/.test(path) || !isReadable(join(root, path))) continue;
    chosen.push(path);
    bytes += stats.size;
  }
  return chosen;
}

/** The blob of each path. There are none where `.git` is read-only, as it is in the sandboxes of some agents. */
async function copyIntoGit(repository: Repository, paths: string[]): Promise<Map<string, string | undefined>> {
  if (paths.length === 0) return new Map();
  // "./" keeps a leading quote from being read as quoting.
  const input = paths.map((path) => `./${path}\n`).join("");
  const args = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
  const { stdout } = await runProgram("git", args, repository, input);
  const ids = stdout.toString().split("\n");
  return new Map(paths.map((path, at) => [path, ids[at]]));
}

const stampOf = ({ size, mtimeMs }: Stats): string => `${size} ${Math.floor(mtimeMs)}`;

const CHANGED = "changed after the run began, and no copy was kept";
const changedSincePlan = (): UsageError => new UsageError(`it was ${CHANGED}`);

/** The files as they were pinned. `repository` is at the pin's root. */
export function pinnedTree(repository: Repository, pin: Pin): FileTree {
  return pin.kind === "folder" ? folderAsOf(repository, pin.time) : repositoryAsOf(repository, pin.head, pin.files);
}

function folderAsOf(place: Place, time: number): FileTree {
  const folder = plainFolder(place);
  // Unlike the time of modification, this one also tells a file that was moved into place.
  const hasChanged = (path: string): boolean => (statsOf(join(place.cwd, path))?.ctimeMs ?? Infinity) > time;
  return {
    ...folder,
    async read(path) {
      const text = await folder.read(path);
      if (hasChanged(path)) throw changedSincePlan();
      return text;
    },
    async survey(within) {
      const entries = await folder.survey(within);
      return entries.map(({ path, gap }) => ({ path, gap: gap ?? (hasChanged(path) ? CHANGED : undefined) }));
    },
  };
}

function repositoryAsOf(repository: Repository, head: string | undefined, files: PinnedFile[]): FileTree {
  const overlay = files.map((file) =>
    file.kind === "copied"
      ? { path: file.path, status: "modified" as const, blob: file.blob }
      : { path: file.path, status: "deleted" as const },
  );
  const stored = storedTree(repository, head, overlay);
  const disk = workingTree(repository);
  const byPath = new Map(files.map((file) => [file.path, file]));
  const isOnDisk = (path: string): boolean => byPath.get(path)?.kind === "on-disk";
  const uncopiedUnder = (folder: string): string[] =>
    files
      .filter(({ kind }) => kind === "on-disk" || kind === "withheld")
      .map(({ path }) => path)
      .filter((path) => isUnder(folder, path));
  const gapAt = (path: string): string | undefined => {
    const file = byPath.get(path);
    if (file?.kind !== "on-disk") return WITHHELD;
    const stats = statsOf(join(repository.cwd, path));
    return stats && stampOf(stats) === file.stamp ? undefined : CHANGED;
  };

  return {
    async survey(within) {
      const uncopied = uncopiedUnder(within).map((path) => ({ path, gap: gapAt(path) }));
      return [...(await stored.survey(within)), ...uncopied];
    },
    async read(path) {
      const file = byPath.get(path);
      if (file?.kind === "withheld") throw new UsageError(`it is withheld (${file.reason})`);
      if (file?.kind !== "on-disk") return stored.read(path);
      if (gapAt(path)) throw changedSincePlan();
      return disk.read(path);
    },
    async files(folder) {
      return [...(await stored.files(folder)), ...uncopiedUnder(folder)];
    },
    async grep(text, within) {
      const [inGit, onDisk] = await Promise.all([
        stored.grep(text, within),
        uncopiedUnder(within).some(isOnDisk) ? disk.grep(text, within) : [],
      ]);
      return [...inGit, ...onDisk.filter(isOnDisk)];
    },
  };
}
