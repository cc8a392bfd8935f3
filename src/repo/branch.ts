// Which branch the current one is meant to be merged into. Git does not record that, so it is inferred.
import { UsageError } from "../platform/errors.ts";
import { askGit, findCommits, openRepository, type Repository } from "./git.ts";
import type { Place } from "./program.ts";

export interface BranchBase {
  ref: string;
  /** How many commits HEAD has that the base lacks. */
  ahead: number;
  /** HEAD is on a branch, and not on one that others are merged into. */
  isFeature: boolean;
}

const TRUNKS = ["main", "master", "develop", "trunk"];

/** A base that was named, to the forge or to git, wins. Else it is the trunk that HEAD left last. */
async function findBranchBase(repository: Repository): Promise<BranchBase | undefined> {
  const ask = (...args: string[]) => askGit(repository, args);
  const head = await ask("symbolic-ref", "--quiet", "HEAD");
  const branch = head?.replace("refs/heads/", "");
  const [remotes = "", forGh, upstream] = await Promise.all([
    ask("remote"),
    branch ? ask("config", `branch.${branch}.gh-merge-base`) : undefined,
    head ? ask("for-each-ref", "--format=%(upstream:short)", head) : undefined,
  ]);
  const onRemotes = (name: string): string[] => (remotes.match(/.+/g) ?? []).map((remote) => `${remote}/${name}`);
  // Remote ones come first and win a tie, since a local trunk often lags.
  const everywhere = (names: string[]): string[] => [...names.flatMap(onRemotes), ...names];
  const defaults = await Promise.all(
    onRemotes("HEAD").map((name) => ask("symbolic-ref", "--quiet", "--short", `refs/remotes/${name}`)),
  );
  const trunks = [...new Set([...defaults.flatMap((ref) => ref?.replace(/^[^/]+\//, "") ?? []), ...TRUNKS])];
  const isTrunk = branch !== undefined && trunks.includes(branch);

  const { GITHUB_BASE_REF, CI_MERGE_REQUEST_TARGET_BRANCH_NAME } = repository.env;
  const named = GITHUB_BASE_REF || CI_MERGE_REQUEST_TARGET_BRANCH_NAME || forGh;
  // A branch that was pushed tracks its own copy. One that was made from another branch may track that.
  const parent = upstream && !upstream.endsWith(`/${branch}`) ? [upstream] : [];
  let candidates = [...parent, ...everywhere(trunks)];
  if (named) candidates = everywhere([named]);
  else if (isTrunk) candidates = onRemotes(branch);

  const nearest = await nearestOf(repository, [...new Set(candidates)]);
  return nearest && { ...nearest, isFeature: branch !== undefined && !isTrunk };
}

/** The first of the refs that HEAD is the fewest commits ahead of. */
async function nearestOf(repository: Repository, refs: string[]): Promise<Omit<BranchBase, "isFeature"> | undefined> {
  const commits = await findCommits(repository, refs);
  let nearest: Omit<BranchBase, "isFeature"> | undefined;
  for (const [at, ref] of refs.entries()) {
    const sha = commits[at];
    if (!sha || commits.indexOf(sha) < at) continue;
    const count = await askGit(repository, ["rev-list", "--count", `${sha}..HEAD`]);
    if (count === undefined) continue;
    const ahead = Number(count);
    if (!nearest || ahead < nearest.ahead) nearest = { ref, ahead };
  }
  return nearest;
}

export async function requireBranchBase(repository: Repository): Promise<string> {
  const base = await findBranchBase(repository);
  if (base) return base.ref;
  throw new UsageError(
    "Found no branch that this one is to be merged into. Name it with --base REF, and fetch it if this clone lacks it.",
  );
}

/** The base of a feature branch that has commits of its own. */
export async function unmergedBranch(place: Place): Promise<BranchBase | undefined> {
  const base = await findBranchBase(await openRepository(place));
  return base?.isFeature && base.ahead > 0 ? base : undefined;
}

/** Whether nothing is staged, edited or untracked, apart from the runs that are kept in the project. */
export async function isClean(place: Place): Promise<boolean> {
  const status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];
  const repository = await openRepository(place);
  const changes = await askGit(repository, [...status, "--", ":(exclude,glob)**/.consilium/runs/**"]);
  return changes === "";
}

/** The top of the working tree, and what is checked out there. `scope` is the branch, or "HEAD" on none. */
export async function branchScope(place: Place): Promise<{ root: string; scope: string; head?: string }> {
  const repository = await openRepository(place);
  const root = repository.cwd;
  const answer = await askGit(repository, ["rev-parse", "HEAD", "--abbrev-ref=loose", "HEAD", "--"]);
  const [head, scope] = answer?.split("\n") ?? [];
  if (scope) return { root, scope, head };
  // Before the first commit, HEAD names a branch that does not exist yet.
  const unborn = await askGit(repository, ["symbolic-ref", "--quiet", "--short", "HEAD"]);
  return { root, scope: unborn ?? "HEAD" };
}

/** The local branch whose tip is this commit, if there is just one. */
export async function branchAt(sha: string, place: Place): Promise<string | undefined> {
  const names = await askGit(place, ["for-each-ref", `--points-at=${sha}`, "--format=%(refname:short)", "refs/heads"]);
  return names && !names.includes("\n") ? names : undefined;
}
