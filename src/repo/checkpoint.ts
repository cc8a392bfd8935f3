// The state of a working tree at one moment. Its content goes into git's object database, with no ref, as
// `git stash create` does it. The index and the working tree are never written.

import { type Stats, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { inScratchFolder, isReadable, statsOf } from "../platform/files.ts";
import { isSecretFile } from "../secrets/secret-files.ts";
import { CommitIdSchema } from "./change-source.ts";
import { findCommit, git, type ReflogEntry, type Repository, readReflog, splitAtNul, untrackedFiles } from "./git.ts";

export const CheckpointSchema = v.object({
  /** Absent before the first commit. */
  head: v.optional(CommitIdSchema),
  /** The files, as a git tree. */
  tree: CommitIdSchema,
  /** The size and time of each untracked file that is not in the tree. */
  uncopied: v.array(v.tuple([v.string(), v.string()])),
  /** The newest entry of HEAD's reflog, and how many entries were equal to it. */
  lastMove: v.optional(v.object({ entry: v.string(), copies: v.number() })),
  stashes: v.array(CommitIdSchema),
  /** The trees before and after each later time in which only the user was at work. */
  pauses: v.array(v.object({ from: CommitIdSchema, to: CommitIdSchema })),
});

export type Checkpoint = v.InferOutput<typeof CheckpointSchema>;

/** These bound the time that a checkpoint takes, and what it leaves for `git gc`. */
const MOST_UNTRACKED_COPIES = 1000;
const LARGEST_UNTRACKED_COPY = 2_000_000;

/** With `time`, the state at that past moment, as far as the reflog and the files' times still tell it. */
export async function takeCheckpoint(repository: Repository, time = Infinity): Promise<Checkpoint> {
  const [current, moves, stashes] = await Promise.all([
    findCommit(repository, "HEAD"),
    readReflog(repository, "HEAD"),
    readReflog(repository, "refs/stash"),
  ]);
  const isEarlier = (entry: ReflogEntry): boolean => entry.time < Math.floor(time / 1000);
  const lastMove = moves.find(isEarlier);
  // A worktree or a clone that was made later starts at its first entry, and a new repository with no commit.
  const first = moves.at(-1);
  const then = lastMove ?? (first?.action.startsWith("commit (initial)") ? undefined : first);
  const head = then === moves[0] ? current : then?.commit;
  const { tree, uncopied } = await copyWorkingTree(repository, head, { modifiedBefore: time });
  const copies = moves.filter(({ text }) => text === lastMove?.text).length;
  return {
    head,
    tree,
    uncopied,
    lastMove: lastMove && { entry: lastMove.text, copies },
    stashes: stashes.filter(isEarlier).map(({ commit }) => commit),
    pauses: [],
  };
}

/** Takes everything that is uncommitted for later work. */
export async function checkpointAtHead(repository: Repository): Promise<Checkpoint> {
  const checkpoint = await takeCheckpoint(repository);
  return { ...checkpoint, tree: await treeOf(repository, checkpoint.head), uncopied: [] };
}

/** Where HEAD has been since the checkpoint, newest first. */
export async function movesSince(repository: Repository, { lastMove }: Checkpoint): Promise<ReflogEntry[]> {
  const moves = await readReflog(repository, "HEAD");
  if (!lastMove) return moves;
  // Entries have no ids, and their times count whole seconds, so equal ones are told apart by counting.
  const positions = moves.flatMap(({ text }, at) => (text === lastMove.entry ? [at] : []));
  return moves.slice(0, positions.at(-lastMove.copies));
}

export interface WorkingTreeCopy extends Pick<Checkpoint, "tree" | "uncopied"> {
  untracked: string[];
}

interface CopyOptions {
  /** Files that were modified or deleted since are taken as `head` has them. */
  modifiedBefore?: number;
  /** Files that an earlier copy left out. They stay out while they are unchanged. */
  leftOut?: Checkpoint["uncopied"];
}

export async function copyWorkingTree(
  repository: Repository,
  head: string | undefined,
  { modifiedBefore = Infinity, leftOut = [] }: CopyOptions = {},
): Promise<WorkingTreeCopy> {
  const listEdited = head
    ? ["diff-index", "--name-only", "--ignore-submodules=dirty", "-z", head, "--"]
    : ["ls-files", "-z"];
  const [edited, untracked] = await Promise.all([git(repository, listEdited), untrackedFiles(repository)]);
  const statsAt = (path: string): Stats | undefined => statsOf(join(repository.cwd, path));
  const paths = splitAtNul(edited).filter((path) => (statsAt(path)?.mtimeMs ?? Date.now()) < modifiedBefore);

  const earlierStamps = new Map(leftOut);
  const uncopied: Checkpoint["uncopied"] = [];
  let copies = 0;
  for (const path of untracked) {
    const stats = statsAt(path);
    // An untracked folder is another repository.
    if (!stats || stats.isDirectory() || stats.mtimeMs >= modifiedBefore) continue;
    const stamp = `${stats.size} ${stats.mtimeMs}`;
    const fits = copies < MOST_UNTRACKED_COPIES && stats.size <= LARGEST_UNTRACKED_COPY;
    const mayCopy = !isSecretFile(path) && isReadable(join(repository.cwd, path));
    if (fits && mayCopy && earlierStamps.get(path) !== stamp) {
      paths.push(path);
      copies++;
    } else {
      uncopied.push([path, stamp]);
    }
  }
  const input = paths.map((path) => `${path}\0`).join("");
  const update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
  const tree = await buildTree(repository, head ? [head] : [], { args: update, input });
  return { tree, uncopied, untracked };
}

/** Lays `trees` over each other in an index of its own, runs `update` on that index, and gives the tree. */
export async function buildTree(
  repository: Repository,
  trees: string[],
  update?: { args: string[]; input: string },
): Promise<string> {
  return inScratchFolder(async (folder) => {
    const scratch = { ...repository, env: { ...repository.env, GIT_INDEX_FILE: join(folder, "index") } };
    if (trees.length > 0) await git(scratch, ["read-tree", ...trees]);
    if (update?.input) await git(scratch, update.args, update.input);
    return (await git(scratch, ["write-tree", "--missing-ok"])).toString().trim();
  });
}

export function writeBlob(repository: Repository, content: Buffer): Promise<string> {
  return inScratchFolder(async (folder) => {
    const path = join(folder, "blob");
    writeFileSync(path, content);
    return (await git(repository, ["hash-object", "-w", "--no-filters", path])).toString().trim();
  });
}

/** Without a commit, the empty tree. */
export function treeOf(repository: Repository, commit: string | undefined): Promise<string> {
  return buildTree(repository, commit ? [commit] : []);
}
