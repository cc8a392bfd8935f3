// What was written in a working tree since a checkpoint, wherever git has put it.
//
// The reflog tells which commits were made here. Each place that holds such work (the working tree, a stash, a ref)
// is compared with the commit from which the work grew. Whatever somebody else changed is then taken out of that
// comparison by its content, in own-edits.ts, so it does not matter which git command carried it there.

import { buildTree, type Checkpoint, copyWorkingTree, movesSince, treeOf } from "./checkpoint.ts";
import { askGit, findCommit, git, type Repository, readReflog } from "./git.ts";
import { type Edit, ownEdits, type TreeChange, treeBefore } from "./own-edits.ts";

export interface OwnWork {
  /** Names the stash or ref that holds the work. Absent for the working tree. */
  keptIn?: string;
  /** The commit of that stash or ref. */
  after?: string;
  /** A tree that differs from that commit, or from the working tree, by the work alone. */
  before: string;
  /** The edited files, each with a mark that is equal while its content is. */
  files: Map<string, string>;
}

/** A place that may hold work. */
interface Holder extends Pick<OwnWork, "keptIn" | "after"> {
  content: string;
  /** The commits under the work that were not made here. */
  bases: string[];
}

/** Reflog actions that make a commit. A fast-forward, a checkout and a reset only move to one. */
const MAKES_A_COMMIT =
  /^(?:(?:commit|revert|am|cherry-pick)\b[^:]*: (?!fast-forward$)|(?:rebase|pull)\b.*? \((?:pick|reword|edit|squash|fixup|continue|merge)\): |(?:merge|pull)\b.*: Merge made by )/;

/** A squashed merge and a popped stash leave no trace of their source, so the latest refs and stashes are tried. */
const MOST_SOURCES = 10;

export async function ownWorkSince(checkpoint: Checkpoint, repository: Repository): Promise<OwnWork[]> {
  const history = await readHistory(repository, checkpoint);
  const { head } = history;
  const copy = await copyWorkingTree(repository, head, { leftOut: checkpoint.uncopied });
  const merging = await findCommit(repository, "MERGE_HEAD");
  const checkedOut = [head, merging].filter((commit) => commit !== undefined);
  const workingTree: Holder = { content: copy.tree, bases: basesOf(history, checkedOut) };
  const elsewhere = await holdersElsewhere(repository, history, checkedOut);
  // `git gc` may have removed the checkpoint's tree, which no ref holds.
  const isKept = (await askGit(repository, ["rev-parse", "--verify", `${checkpoint.tree}^{tree}`])) !== undefined;
  const isUnmoved = elsewhere.length === 0 && workingTree.bases.every((base) => base === checkpoint.head);

  const work: OwnWork[] = [];
  for (const holder of [workingTree, ...elsewhere]) {
    const [base] = await independent(repository, holder.bases);
    const start = isUnmoved && isKept ? checkpoint.tree : (base ?? (await treeOf(repository, undefined)));
    const others = () => changesOfOthers(repository, checkpoint, history, { start, base, bases: holder.bases });
    const edits = await ownEdits(repository, { from: start, to: holder.content }, others);
    const files = new Map(edits.map(({ path, after }) => [path, after?.id ?? "deleted"]));
    const absent: Edit[] = [];
    if (holder === workingTree) {
      const stamps = new Map(checkpoint.uncopied);
      for (const [path, stamp] of copy.uncopied) if (stamps.get(path) !== stamp) files.set(path, stamp);
      // Git would take an untracked file in the older tree for a deleted one.
      for (const path of copy.untracked) if (!files.has(path) && !path.endsWith("/")) absent.push({ path });
    }
    if (files.size === 0) continue;
    const before = await treeBefore(repository, holder.content, [...edits, ...absent]);
    work.push({ keptIn: holder.keptIn, after: holder.after, before, files });
  }
  return work;
}

/** What has happened to the commits since a checkpoint. */
interface History {
  head?: string;
  /** Every commit that HEAD has been on. */
  visited: Set<string>;
  /** The parents of each commit that was made here, or descends from one that was. */
  own: Map<string, string[]>;
  /** The commits among `own` that are somebody else's: made on top of ours, or cherry-picked. */
  foreign: TreeChange[];
  /** A ref's name for each commit among `own` that has one. */
  refs: Map<string, string>;
  /** The stashes that were made here, each with its name. */
  stashes: Map<string, string>;
}

async function readHistory(repository: Repository, checkpoint: Checkpoint): Promise<History> {
  const [head, moves, stashLog] = await Promise.all([
    findCommit(repository, "HEAD"),
    movesSince(repository, checkpoint),
    readReflog(repository, "refs/stash"),
  ]);
  const visited = new Set(
    [checkpoint.head, head, ...moves.map(({ commit }) => commit)].filter((id) => id !== undefined),
  );
  const stashes = new Map<string, string>();
  for (const [at, { commit }] of stashLog.entries()) {
    if (checkpoint.stashes.includes(commit)) continue;
    // All worktrees share the stash.
    const parent = await findCommit(repository, `${commit}^`);
    if (parent && visited.has(parent)) stashes.set(commit, `stash@{${at}}`);
  }
  const history: History = { head, visited, own: new Map(), foreign: [], refs: new Map(), stashes };
  const making = moves.filter(({ action }) => MAKES_A_COMMIT.test(action));
  if (making.length === 0) return history;

  const made = new Set(making.map(({ commit }) => commit));
  const unpicked = making.filter(({ action }) => !action.startsWith("cherry-pick"));
  const authored = new Set(unpicked.map(({ commit }) => commit));
  const containing = [...made].map((commit) => `--contains=${commit}`);
  for (const [commit, name] of await listRefs(repository, containing)) history.refs.set(commit, name);
  const tips = [...visited, ...history.refs.keys(), ...(checkpoint.head ? [`^${checkpoint.head}`] : [])];
  const walk = ["log", "--stdin", "--topo-order", "--reverse", "--no-show-signature", "--format=%H %P%x00%at %ae %s"];
  const log = await git(repository, walk, `${tips.join("\n")}\n`);
  const commits = [...log.toString().matchAll(/^(\w+) (.*)\0(.*)$/gm)].map(([, id = "", parents = "", authorship]) => ({
    id,
    parents: parents.split(" ").filter(Boolean),
    authorship,
  }));
  // A cherry-pick keeps the author, the date and the subject of the commit that it copies.
  const written = new Set(commits.filter(({ id }) => authored.has(id)).map((each) => each.authorship));
  for (const { id, parents, authorship } of commits) {
    if (!made.has(id) && !parents.some((parent) => history.own.has(parent))) continue;
    history.own.set(id, parents);
    const [parent, ...merged] = parents;
    const isForeign = !made.has(id) || !written.has(authorship);
    if (isForeign && parent && merged.length === 0) history.foreign.push({ from: parent, to: id });
  }
  return history;
}

/** The commit and name of each branch, remote branch and lightweight tag that `filters` select. */
async function listRefs(repository: Repository, filters: string[]): Promise<[string, string][]> {
  const format = "--format=%(objecttype) %(objectname) %(refname:short)";
  const output = await git(repository, ["for-each-ref", format, ...filters, "refs/heads", "refs/remotes", "refs/tags"]);
  return [...output.toString().matchAll(/^commit (\w+) (.+)$/gm)].map(([, commit = "", name = ""]) => [commit, name]);
}

/** The first commits under `tips` that are not own. */
function basesOf({ own }: History, tips: string[]): string[] {
  const reached = new Set(tips);
  for (const commit of reached) for (const parent of own.get(commit) ?? []) reached.add(parent);
  return [...reached].filter((commit) => !own.has(commit));
}

/** Those of `commits` that are not ancestors of another. */
async function independent(repository: Repository, commits: string[]): Promise<string[]> {
  if (commits.length < 2) return commits;
  const output = await git(repository, ["merge-base", "--independent", ...commits]);
  return output.toString().trim().split("\n");
}

/** The stashes and refs with work that is not checked out. A commit that only the reflog holds was thrown away. */
async function holdersElsewhere(repository: Repository, history: History, checkedOut: string[]): Promise<Holder[]> {
  const holders: Holder[] = [];
  const names = new Map(history.refs);
  for (const [stash, keptIn] of history.stashes) {
    const parents = await git(repository, ["rev-parse", `${stash}^@`]);
    const [parent = "", , untracked] = parents.toString().trim().split("\n");
    const after = untracked ? await commitTogether(repository, [stash, untracked]) : stash;
    holders.push({ keptIn, after, content: after, bases: [parent] });
    if (history.own.has(parent) && !names.has(parent)) names.set(parent, `${keptIn}^`);
  }
  if (names.size === 0) return holders;
  for (const tip of await independent(repository, [...new Set([...checkedOut, ...names.keys()])])) {
    if (checkedOut.includes(tip)) continue;
    holders.push({ keptIn: names.get(tip), after: tip, content: tip, bases: basesOf(history, [tip]) });
  }
  return holders;
}

/** One commit with the files of all of `commits`. Its id depends on nothing else. */
async function commitTogether(repository: Repository, commits: string[]): Promise<string> {
  const tree = await buildTree(repository, commits);
  const nobody = "Consilium <> 0 +0000";
  const commit = `tree ${tree}\nauthor ${nobody}\ncommitter ${nobody}\n\nA stash with its untracked files\n`;
  return (await git(repository, ["hash-object", "-t", "commit", "-w", "--stdin"], commit)).toString().trim();
}

interface Origin {
  /** What the holder is compared with: `base`, or the checkpoint's tree on top of it. */
  start: string;
  base?: string;
  bases: string[];
}

/** Every change that somebody else made, and that git may have brought into a holder. */
async function changesOfOthers(
  repository: Repository,
  checkpoint: Checkpoint,
  history: History,
  { start, base: ownBase, bases }: Origin,
): Promise<TreeChange[]> {
  const changes: TreeChange[] = [...history.foreign, ...checkpoint.pauses].map((each) => ({ ...each, isOnTop: true }));
  if (start !== checkpoint.tree) {
    changes.push({ from: checkpoint.head ?? (await treeOf(repository, undefined)), to: checkpoint.tree });
  }
  for (const stash of checkpoint.stashes.slice(0, MOST_SOURCES)) {
    changes.push({ from: `${stash}^`, to: stash }, { from: `${stash}^`, to: `${stash}^3`, onlyAdds: true });
  }
  // Work that amended the first commit has no base, and holds what that commit had.
  const base = ownBase ?? checkpoint.head;
  if (!base) return changes;
  if (!ownBase && start !== checkpoint.tree) changes.push({ from: start, to: base });

  const latest = await listRefs(repository, [
    `--no-merged=${base}`,
    "--sort=-committerdate",
    `--count=${MOST_SOURCES}`,
  ]);
  const sources = basesOf(history, [...bases, ...history.visited, ...latest.map(([commit]) => commit)]);
  for (const source of sources) {
    const fork = source === base ? source : await askGit(repository, ["merge-base", base, source]);
    if (fork === source) continue;
    changes.push({ from: fork ?? (await treeOf(repository, undefined)), to: source });
  }
  // A branch may have moved on since it was squashed, so its latest commits are also tried one by one.
  const walk = ["rev-list", "--stdin", "--parents", "--no-merges", `--max-count=${MOST_SOURCES}`];
  const commits = await git(repository, walk, `${[...sources, `^${base}`].join("\n")}\n`);
  for (const [, to = "", from = ""] of commits.toString().matchAll(/^(\w+) (\w+)$/gm)) changes.push({ from, to });
  return changes;
}
