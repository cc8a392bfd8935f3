// The commit that a change is to be merged into, its files, and the commits of a pull request.

import { realpathSync } from "node:fs";
import { isAbsolute, relative, resolve } from "node:path";
import { UsageError } from "../platform/errors.ts";
import { decodeText, unifyLineEnds } from "../platform/files.ts";
import { requireBranchBase } from "./branch.ts";
import type { ChangeSource, PullRequestSource, PullRequestView } from "./change-source.ts";
import { askGit, findCommits, git, openRepository, type Repository, readBlobs, requireCommit } from "./git.ts";
import { pathFrom } from "./paths.ts";
import type { Place } from "./program.ts";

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
      const viaCwd = isAbsolute(path) ? resolve(realpathSync(place.cwd), relative(place.cwd, path)) : path;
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
