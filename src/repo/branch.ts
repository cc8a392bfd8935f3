// The base of a change: which branch it is meant to be merged into, and the files there. Git does not record that
// branch, so it is inferred.

import { isAbsolute, relative, resolve } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { decodeText, unifyLineEnds } from "../platform/files.ts";
import type { Env } from "../platform/folders.ts";
import type { ChangeSource, PullRequestSource, PullRequestView } from "./change-source.ts";
import type { Place } from "./git.ts";
import {
  askGit,
  findCommits,
  git,
  openRepository,
  type Repository,
  readBlobs,
  readReflog,
  requireCommit,
} from "./git.ts";
import { pathFrom, realPath } from "./paths.ts";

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
  const parent = branch && upstream && !(await isOwnCopy(repository, branch, upstream)) ? [upstream] : [];
  let candidates = [...parent, ...everywhere(trunks)];
  const baseOfFork = baseInForkPipeline(repository.env);
  if (baseOfFork) candidates = [baseOfFork];
  else if (named) candidates = everywhere([named]);
  else if (isTrunk) candidates = onRemotes(branch);

  const nearest = await nearestOf(repository, [...new Set(candidates)]);
  return nearest && { ...nearest, isFeature: branch !== undefined && !isTrunk };
}

/** The base of a GitLab pipeline that runs in a fork. The fork's branches are its author's own, so none can be the base. */
export function baseInForkPipeline(env: Env): string | undefined {
  const runsInFork = env.CI_PROJECT_URL !== env.CI_MERGE_REQUEST_PROJECT_URL;
  return runsInFork ? env.CI_MERGE_REQUEST_DIFF_BASE_SHA : undefined;
}

/** Whether a branch's upstream is where it is pushed to, under any name, and not the branch that it was made from. */
async function isOwnCopy(repository: Repository, branch: string, upstream: string): Promise<boolean> {
  if (upstream.endsWith(`/${branch}`)) return true;
  if (await wasPushedTo(repository, branch, upstream)) return true;
  // Reflogs may be off. An upstream that has all of the branch is its copy, unless the branch was just made from it.
  const ofBranch = await readReflog(repository, `refs/heads/${branch}`);
  const isNew = ofBranch.length === 1 && ofBranch.some(({ action }) => isCreation(action) && action.endsWith(upstream));
  return !isNew && (await askGit(repository, ["merge-base", "--is-ancestor", "HEAD", upstream])) !== undefined;
}

/** Whether the reflogs show that a commit made on the branch was pushed to that remote-tracking ref. */
export async function wasPushedTo(repository: Repository, branch: string, ref: string): Promise<boolean> {
  const [ofBranch, ofRef] = await Promise.all([
    readReflog(repository, `refs/heads/${branch}`),
    readReflog(repository, ref),
  ]);
  const ownTips = new Set(ofBranch.filter(({ action }) => !isCreation(action)).map(({ commit }) => commit));
  return ofRef.some(({ commit, action }) => action === "update by push" && ownTips.has(commit));
}

const isCreation = (action: string): boolean => action.startsWith("branch: Created from ");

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
  const status = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none"];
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

export async function isInRepository(place: Place): Promise<boolean> {
  try {
    await openRepository(place);
    return true;
  } catch (error) {
    if (error instanceof UsageError) return false;
    throw error;
  }
}

/** The local branch whose tip is this commit, if there is just one. */
export async function branchAt(sha: string, place: Place): Promise<string | undefined> {
  const names = await askGit(place, ["for-each-ref", `--points-at=${sha}`, "--format=%(refname:short)", "refs/heads"]);
  return names && !names.includes("\n") ? names : undefined;
}

/** The files of the branch that a change is to be merged into, which the change's author cannot have edited. */
export interface BaseFiles {
  root: string;
  sha: string;
  /** Unmasked, with line feeds. `path` is absolute or from the root. Nothing, if the base has no such file. */
  read(path: string): Promise<string | undefined>;
}

/** Nothing, unless the change has a base ref: `--base`, `--branch`, `--range` or `--pr`. */
export async function readAtBase(source: ChangeSource | undefined, place: Place): Promise<BaseFiles | undefined> {
  if (!source || !["base", "branch", "range", "pull-request"].includes(source.kind)) return undefined;
  const repository = await openRepository(place);
  const sha = await baseCommit(source, repository);
  return {
    root: repository.cwd,
    sha,
    async read(path) {
      // Git resolves the links above the root. Those below it are the change's own, and must not be followed.
      const viaCwd = isAbsolute(path) ? resolve(realPath(place.cwd), relative(place.cwd, path)) : path;
      const inside = pathFrom(repository.cwd, path) ?? pathFrom(repository.cwd, viaCwd);
      if (inside === undefined) return undefined;
      const [text] = await readAtCommit(repository, sha, [inside]);
      return text;
    },
  };
}

async function baseCommit(source: ChangeSource, repository: Repository): Promise<string> {
  if (source.kind === "pull-request") return (await fetchPullRequest(repository, source)).baseSha;
  if (source.kind === "range") return requireCommit(repository, source.from);
  const ref = source.kind === "base" ? source.ref : await requireBranchBase(repository);
  return requireCommit(repository, ref);
}

export async function readAtCommit(
  repository: Repository,
  sha: string,
  paths: string[],
): Promise<(string | undefined)[]> {
  const names = paths.map((path) => `${sha}:${path}`);
  const blobs = await readBlobs(repository, names, ["--follow-symlinks"]);
  return blobs.map((blob) => blob && unifyLineEnds(decodeText(blob)));
}

/** Fetches those of a pull request's commits that are missing. No ref or file is changed. */
export async function fetchPullRequest(
  repository: Repository,
  { number, view }: PullRequestSource,
): Promise<PullRequestView & { baseSha: string }> {
  if (!view) throw new Error(`Pull request ${number} has not been looked up.`);
  const remote = (await remoteFor(repository, view.repository)) ?? view.cloneUrl;
  const baseSha = view.baseSha ?? (await tipOf(repository, remote, view.baseBranch));
  const needed = [...new Set([view.headSha, baseSha, view.mergeBase ?? baseSha])];
  const found = await findCommits(repository, needed);
  const missing = needed.filter((_, at) => !found[at]);
  if (missing.length > 0) {
    await git(repository, ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, ...missing]);
  }
  return { ...view, baseSha };
}

/** A configured remote brings the user's own protocol and credentials. */
async function remoteFor(repository: Repository, name: string): Promise<string | undefined> {
  const settings = (await askGit(repository, ["config", "--get-regexp", String.raw`^remote\..*\.url$`])) ?? "";
  const remotes = [...settings.matchAll(/^remote\.(.+)\.url (.*)$/gm)];
  const named = remotes.find(([, , url = ""]) =>
    url
      .toLowerCase()
      .replace(/(?:\.git)?\/?$/, "")
      .replaceAll(":", "/")
      .endsWith(`/${name.toLowerCase()}`),
  );
  // The only remote is what the forge was chosen by, even if the repository has been renamed since.
  return (named ?? (remotes.length === 1 ? remotes[0] : undefined))?.[1];
}

async function tipOf(repository: Repository, remote: string, branch: string): Promise<string> {
  const listed = await git(repository, ["ls-remote", "--", remote, `refs/heads/${branch}`]);
  const sha = listed.toString().match(/^[0-9a-f]+/)?.[0];
  if (!sha)
    throw new UsageError(`The pull request's base branch ${branch} is gone from ${remote}. Use --base instead.`);
  return sha;
}
