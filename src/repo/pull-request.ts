import { UsageError } from "../platform/errors.ts";
import type { PullRequestSource } from "./brief.ts";
import type { PullRequestView } from "./change-source.ts";
import { askGit, findCommit, git, type Repository } from "./git.ts";

/** Fetches those of a pull request's commits that are missing. No ref or file is changed. */
export async function fetchPullRequest(
  repository: Repository,
  { number, view }: PullRequestSource,
): Promise<PullRequestView & { baseSha: string }> {
  if (!view) throw new Error(`Pull request ${number} has not been looked up.`);
  const remote = (await remoteFor(repository, view.repository)) ?? view.cloneUrl;
  const baseSha = view.baseSha ?? (await tipOf(repository, remote, view.baseBranch));
  const missing = [];
  for (const sha of new Set([view.headSha, baseSha, view.mergeBase ?? baseSha]))
    if (!(await findCommit(repository, sha))) missing.push(sha);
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
