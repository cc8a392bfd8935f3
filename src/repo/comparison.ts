// Turns "--staged", "--base main" and the like into the two things that git is to compare.
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { plural } from "../platform/text.ts";
import type { Sides } from "./attributes.ts";
import { fetchPullRequest, requireBranchBase } from "./branch.ts";
import type { Change } from "./brief.ts";
import type { ChangeSource } from "./change-source.ts";
import { askGit, findCommit, git, type Repository, requireCommit, runProgram, splitAtNul } from "./git.ts";

export interface Comparison extends Pick<Change, "label" | "revision" | "pullRequest"> {
  /** A plumbing command: unlike `git diff`, those read none of the user's display settings and never write the index. */
  command: string[];
  /** The tip of the branch that the change is meant for. */
  baseSha?: string;
  sides: Sides;
  /** If set, other paths are no part of the change. */
  only?: Set<string>;
  /** The change's commits, as `git log` takes them. */
  commits?: string[];
  /** A pull request's title and description, unmasked. */
  proposal?: string;
  warnings?: string[];
}

const WORKING_TREE = { kind: "working-tree" } as const;
const DIFF_STAGED = ["diff-index", "--cached", "--ita-invisible-in-index"];

export async function comparisonFor(source: ChangeSource, repository: Repository): Promise<Comparison> {
  switch (source.kind) {
    case "unstaged":
      return {
        label: "unstaged changes",
        revision: WORKING_TREE,
        command: ["diff-files"],
        sides: { before: ["HEAD"] },
      };
    case "uncommitted": {
      const head = (await findCommit(repository, "HEAD")) ?? (await emptyTree(repository));
      return {
        label: "uncommitted changes",
        revision: WORKING_TREE,
        command: ["diff-index", head],
        sides: { before: [head] },
      };
    }
    case "staged": {
      const [head, merged] = await Promise.all([findCommit(repository, "HEAD"), commitsBeingMerged(repository)]);
      if (head && merged.length > 0) return mergeResolution(repository, head, merged);
      const before = head ?? (await emptyTree(repository));
      return {
        label: "staged changes",
        revision: { kind: "index", ...(head && { head }) },
        command: [...DIFF_STAGED, before],
        sides: { before: [before] },
      };
    }
    case "branch":
      return comparisonFor({ kind: "base", ref: await requireBranchBase(repository) }, repository);
    case "range": {
      const { from, to, sinceFork } = source;
      const baseSha = await requireCommit(repository, from);
      const sha = await requireCommit(repository, to);
      const start = sinceFork ? await mergeBase(repository, baseSha, sha, `${from} and ${to}`) : baseSha;
      const undone = sinceFork ? 0 : Number(await askGit(repository, ["rev-list", "--count", `${sha}..${start}`]));
      const warning = `${from} has ${plural(undone, "commit")} that ${to} lacks, which the change seems to undo. For the work of ${to} alone, use ${from}...${to}.`;
      return {
        label: `the range ${from}${sinceFork ? "..." : ".."}${to}`,
        revision: { kind: "commit", sha },
        command: ["diff-tree", "-r", start, sha],
        baseSha,
        sides: { before: [start, baseSha], after: sha },
        commits: commitsBetween(baseSha, sha),
        warnings: undone > 0 ? [warning] : [],
      };
    }
    case "base": {
      const baseSha = await requireCommit(repository, source.ref);
      const fork = await mergeBase(repository, baseSha, "HEAD", `${source.ref} and HEAD`);
      return {
        label: `changes since ${source.ref}`,
        revision: WORKING_TREE,
        command: ["diff-index", fork],
        baseSha,
        sides: { before: [fork, baseSha] },
        commits: commitsBetween(baseSha, "HEAD"),
        warnings: await staleBaseWarnings(repository, source.ref, baseSha),
      };
    }
    case "commit": {
      const sha = await requireCommit(repository, source.rev);
      const parent = await firstParent(repository, sha);
      return {
        label: `commit ${sha.slice(0, 10)}`,
        revision: { kind: "commit", sha },
        command: ["diff-tree", "-r", parent, sha],
        sides: { before: [parent], after: sha },
        commits: ["-1", sha],
      };
    }
    case "trees": {
      const { label, before, after } = source;
      const sides = { before: [before], after };
      if (!after) return { label, revision: WORKING_TREE, command: ["diff-index", before], sides };
      return { label, revision: { kind: "commit", sha: after }, command: ["diff-tree", "-r", before, after], sides };
    }
    case "push":
      return pushComparison(repository, source);
    case "pull-request": {
      const view = await fetchPullRequest(repository, source);
      const { baseSha, headSha: sha } = view;
      const { label } = view;
      const fork = view.mergeBase ?? (await mergeBase(repository, baseSha, sha, `${label} and its base`));
      return {
        label,
        revision: { kind: "commit", sha },
        pullRequest: { number: source.number, headSha: sha, repository: view.repository, url: view.url },
        command: ["diff-tree", "-r", fork, sha],
        baseSha,
        sides: { before: [fork, baseSha], after: sha },
        commits: commitsBetween(baseSha, sha),
        proposal: `${view.title}\n\n${view.description}`,
      };
    }
  }
}

const commitsBetween = (base: string, head: string): string[] => ["--no-merges", `${base}..${head}`];

async function commitsBeingMerged(repository: Repository): Promise<string[]> {
  // Read as a file, since the name MERGE_HEAD stands for the first of them only.
  const name = await askGit(repository, ["rev-parse", "--git-path", "MERGE_HEAD"]);
  if (!name) return [];
  const path = resolve(repository.cwd, name);
  if (!existsSync(path)) return [];
  return readFileSync(path, "utf8").match(/^[0-9a-f]{40,}/gm) ?? [];
}

/** The index against the merge that git makes by itself: what is left is the author's work. */
async function mergeResolution(repository: Repository, head: string, merged: string[]): Promise<Comparison> {
  const diffFrom = (start: string): string[] => [...DIFF_STAGED, start];
  const { start, only } = await beyondMerge(repository, head, merged, diffFrom);
  return {
    label: "staged changes beyond the automatic merge",
    revision: { kind: "index", head: start },
    command: diffFrom(start),
    sides: { before: [head, ...merged] },
    only,
  };
}

/** Commits that merged others' work have several bases, and only what they add to all of those is the author's. */
async function pushComparison(
  repository: Repository,
  { ref, tip, bases }: Extract<ChangeSource, { kind: "push" }>,
): Promise<Comparison> {
  const latest = bases.length > 1 ? await git(repository, ["merge-base", "--independent", ...bases]) : undefined;
  const [first = await emptyTree(repository), ...merged] = latest?.toString().match(/\w+/g) ?? bases;
  const diffFrom = (start: string): string[] => ["diff-tree", "-r", start, tip];
  const { start, only } = await beyondMerge(repository, first, merged, diffFrom);
  return {
    label: `the push to ${ref}`,
    revision: { kind: "commit", sha: tip },
    command: diffFrom(start),
    sides: { before: [first, ...merged], after: tip },
    only,
    commits: ["--no-merges", tip, ...bases.map((base) => `^${base}`)],
  };
}

/** Where a diff starts that leaves out what was merged: at the merge that git makes by itself, conflict marks and all. */
async function beyondMerge(
  repository: Repository,
  first: string,
  merged: string[],
  diffFrom: (start: string) => string[],
): Promise<{ start: string; only?: Set<string> }> {
  if (merged.length === 0) return { start: first };
  const args = ["merge-tree", "--write-tree", "--no-messages", "--allow-unrelated-histories", first, ...merged];
  // A merge with conflicts exits with a failure, and still writes its tree.
  const { stdout } = await runProgram("git", args, repository);
  const tree = stdout.toString().match(/^[0-9a-f]{40,}/)?.[0];
  if (tree) return { start: tree };
  // Git before 2.38 cannot make that merge, and none can for several branches. Files that no parent has are left.
  let only: Set<string> | undefined;
  for (const parent of merged) {
    const paths = splitAtNul(await git(repository, [...diffFrom(parent), "--name-only", "-z", "--"]));
    only = new Set(paths.filter((path) => only?.has(path) ?? true));
  }
  return { start: first, only };
}

/** A local branch that lags behind its remote makes other people's commits look like part of the change. */
async function staleBaseWarnings(repository: Repository, ref: string, baseSha: string): Promise<string[]> {
  // No branch has these in its name, and git would walk the history again to find that out.
  if (/[~^]/.test(ref)) return [];
  const local = await askGit(repository, ["rev-parse", "--symbolic-full-name", ref]);
  if (!local?.startsWith("refs/heads/")) return [];
  const namesakes = `refs/remotes/*/${local.slice("refs/heads/".length)}`;
  // The upstream of the local branch, and the name of each remote one.
  const format = "--format=%(if)%(upstream)%(then)%(upstream:short)%(else)%(refname:short)%(end)";
  const listed = await askGit(repository, ["for-each-ref", format, local, namesakes]);
  const remotes = new Set(listed?.match(/.+/g));
  remotes.delete(ref);
  let worst = { remote: "", count: 0 };
  for (const remote of remotes) {
    const fork = await askGit(repository, ["merge-base", remote, "HEAD"]);
    if (!fork || fork === baseSha) continue;
    const count = Number(await askGit(repository, ["rev-list", "--count", `${baseSha}..${fork}`]));
    if (count > worst.count) worst = { remote, count };
  }
  const { remote, count } = worst;
  if (count === 0) return [];
  return [
    `${ref} is behind ${remote}, so the change includes ${plural(count, "commit")} that ${remote} already has. Use --base ${remote}.`,
  ];
}

const DEEPEN = 'Run "git fetch --unshallow", or in GitHub Actions check out with "fetch-depth: 0".';

async function mergeBase(repository: Repository, base: string, head: string, both: string): Promise<string> {
  const fork = await askGit(repository, ["merge-base", base, head]);
  if (fork) return fork;
  const isShallow = (await askGit(repository, ["rev-parse", "--is-shallow-repository"])) === "true";
  const advice = isShallow ? ` in this shallow clone. ${DEEPEN}` : ". Name a ref that the change branched from.";
  throw new UsageError(`There is no commit common to ${both}${advice}`);
}

export async function firstParent(repository: Repository, sha: string): Promise<string> {
  // Read from the commit itself: at the edge of a shallow clone, "sha^" looks like the parent of a first commit.
  const commit = await git(repository, ["cat-file", "commit", sha]);
  const parent = commit.toString().match(/^tree \w+\nparent (\w+)/)?.[1];
  if (!parent) return emptyTree(repository);
  if (await findCommit(repository, parent)) return parent;
  throw new UsageError(`The parent of commit ${sha.slice(0, 10)} is not in this shallow clone. ${DEEPEN}`);
}

/** Its id depends on the repository's hash function. */
async function emptyTree(repository: Repository): Promise<string> {
  return (await git(repository, ["hash-object", "-t", "tree", "--stdin"])).toString().trim();
}
