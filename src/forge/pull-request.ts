import { readFileSync } from "node:fs";
import * as v from "valibot";
import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import type { Place } from "../repo/program.ts";
import { type ApiOptions, createGitHubApi, type GitHubApi, GitHubError } from "./github-api.ts";
import {
  apiUrlOf,
  findRepository,
  findToken,
  outputOf,
  parseRemote,
  type Repository,
  remoteRepository,
} from "./repository.ts";

/** A pull request that exists, with the means to write to it. The token stays inside `api`. */
export interface PullRequest {
  api: GitHubApi;
  /** `/repos/OWNER/REPO`. */
  repo: string;
  number: number;
}

interface Search extends Place, ApiOptions {
  /** Its web page, where that is known. It then names the repository. */
  page?: string;
}

const NumberedSchema = v.object({ number: v.number() });
const EventSchema = v.union([
  v.pipe(
    v.object({ pull_request: NumberedSchema }),
    v.transform((event) => event.pull_request),
  ),
  // A comment on a pull request arrives as one on an issue.
  v.pipe(
    v.object({ issue: v.object({ number: v.number(), pull_request: v.object({}) }) }),
    v.transform((event) => event.issue),
  ),
]);

/** The one with that number, else the one that started the workflow, else the current branch's. */
export async function findPullRequest(wanted: number | undefined, options: Search): Promise<PullRequest> {
  const { cwd, env, signal, page = "" } = options;
  const place = { cwd, env, signal };
  const repository = parseRemote(page.replace(/\/pull\/\d+$/, "")) ?? (await findRepository(place));
  const api = createGitHubApi(apiUrlOf(repository, env), await findToken(repository, place), options);
  const slug = `${repository.owner}/${repository.name}`;
  const repo = `/repos/${slug}`;
  try {
    const number = wanted ?? numberFromActions(env) ?? (await numberFromBranch(api, repository, place));
    await api.get(`${repo}/pulls/${number}`, NumberedSchema);
    return { api, repo, number };
  } catch (error) {
    if (!(error instanceof GitHubError)) throw error;
    const message = `Cannot post to ${slug}${wanted ? `#${wanted}` : ""}. ${error.message}`;
    throw error.status && error.status < 500 ? new UsageError(message) : new GitHubError(message);
  }
}

function numberFromActions(env: Env): number | undefined {
  try {
    return v.parse(EventSchema, JSON.parse(readFileSync(env.GITHUB_EVENT_PATH ?? "", "utf8"))).number;
  } catch {
    // Not in Actions, or an event of another kind.
    return numberFromRef(env.GITHUB_REF ?? "");
  }
}

function numberFromRef(ref: string): number | undefined {
  return Number(/^refs\/pull\/(\d+)\//.exec(ref)?.[1]) || undefined;
}

async function numberFromBranch(api: GitHubApi, { owner, name }: Repository, place: Place): Promise<number> {
  const git = (...args: string[]) => outputOf("git", args, place);
  const branch = await git("symbolic-ref", "--short", "--quiet", "HEAD");
  if (!branch)
    throw new UsageError("Cannot tell which pull request to post to, as no branch is checked out. Pass --pr NUMBER.");
  // `gh pr checkout` makes a fork's branch track the pull request itself.
  const tracked = numberFromRef(await git("config", `branch.${branch}.merge`));
  if (tracked) return tracked;
  const pushedTo = await remoteRepository((await git("config", `branch.${branch}.pushRemote`)) || "origin", place);
  const head = encodeURIComponent(`${pushedTo?.owner ?? owner}:${branch}`);
  const [open] = await api.get(`/repos/${owner}/${name}/pulls?state=open&head=${head}`, v.array(NumberedSchema));
  if (open) return open.number;
  throw new UsageError(
    `${owner}/${name} has no open pull request for the branch ${branch}. Open one, or pass --pr NUMBER.`,
  );
}
