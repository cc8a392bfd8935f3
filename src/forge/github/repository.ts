// Which GitHub repository a folder belongs to, and the login for it. The variables are those of `gh` and of Actions.

import { UsageError } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { readJson } from "../../platform/outside-json.ts";
import type { Place } from "../../repo/git.ts";
import { findRemote, outputOf, parseRemoteUrl, type Remote } from "../remote.ts";

export interface Repository {
  host: string;
  owner: string;
  name: string;
}

const PUBLIC_HOST = "github.com";

export function parseRemote(url: string): Repository | undefined {
  return repositoryAt(parseRemoteUrl(url));
}

function repositoryAt(remote: Remote | undefined): Repository | undefined {
  const [owner, name, deeper] = remote?.path.split("/") ?? [];
  return remote && owner && name && !deeper ? { host: remote.host, owner, name } : undefined;
}

export async function findRepository(place: Place): Promise<Repository> {
  const { env } = place;
  const named = env.GH_REPO || env.GITHUB_REPOSITORY;
  if (named) {
    const host = named.split("/").length > 2 ? "" : `${namedHost(env) ?? PUBLIC_HOST}/`;
    const repository = parseRemote(named.includes("://") ? named : `https://${host}${named}`);
    if (repository) return repository;
    throw new UsageError(`${env.GH_REPO ? "GH_REPO" : "GITHUB_REPOSITORY"} must read OWNER/REPO or HOST/OWNER/REPO.`);
  }
  const repository = repositoryAt(await findRemote(place, (host) => hasLogin(host, place)));
  if (repository) return repository;
  throw new UsageError(
    "Cannot tell where to post: this folder has no GitHub remote, and none on GitLab. Set GH_REPO=OWNER/REPO, or GITLAB_HOST for a self-managed GitLab.",
  );
}

export function apiUrlOf({ host }: Repository, env: Env): string {
  const actionsHost = hostOf(env.GITHUB_SERVER_URL);
  const isForThisHost = actionsHost === undefined || actionsHost === host;
  if (env.GITHUB_API_URL && isForThisHost) return env.GITHUB_API_URL.replace(/\/+$/, "");
  return isHostedByGitHub(host) ? `https://api.${host}` : `https://${host}/api/v3`;
}

export async function findToken({ host }: Repository, place: Place): Promise<string> {
  const token = await tokenFor(host, place);
  if (token) return token;
  const fix = isHostedByGitHub(host)
    ? "GITHUB_TOKEN"
    : `GH_HOST=${host} and GH_ENTERPRISE_TOKEN. If it is a GitLab, set GITLAB_HOST=${host} and GITLAB_TOKEN`;
  throw new UsageError(
    `Cannot post to ${host} without a login. Run "gh auth login --hostname ${host}", or set ${fix}.`,
  );
}

export async function hasLogin(host: string, place: Place): Promise<boolean> {
  return (await tokenFor(host, place)) !== "";
}

async function tokenFor(host: string, place: Place): Promise<string> {
  const given = tokenFromEnv(host, place.env);
  if (given) return given.trim();
  // gh 2.23 would print the enterprise token of the environment for any host at all.
  const { GH_TOKEN, GITHUB_TOKEN, GH_ENTERPRISE_TOKEN, GITHUB_ENTERPRISE_TOKEN, ...env } = place.env;
  return outputOf("gh", ["auth", "token", `--hostname=${host}`], { ...place, env });
}

/** A remote can name any host, so a token from the environment goes only to GitHub or to a host named there too. */
function tokenFromEnv(host: string, env: Env): string | undefined {
  const general = env.GH_TOKEN || env.GITHUB_TOKEN;
  if (isHostedByGitHub(host)) return general;
  const isNamed = host === namedHost(env) || env.GH_REPO?.toLowerCase().startsWith(`${host}/`);
  // Every request then goes to the user's own address, whatever the host.
  const hasOwnApi = env.GITHUB_API_URL && !env.GITHUB_SERVER_URL;
  if (!isNamed && !hasOwnApi) return undefined;
  return env.GH_ENTERPRISE_TOKEN || env.GITHUB_ENTERPRISE_TOKEN || general;
}

/** The event that started the job. Nothing outside Actions, or if its file cannot be read. */
export function eventOfJob({ GITHUB_EVENT_PATH: path }: Env): unknown {
  return path ? readJson(path) : undefined;
}

function isHostedByGitHub(host: string): boolean {
  return host === PUBLIC_HOST || host.endsWith(".ghe.com");
}

function namedHost(env: Env): string | undefined {
  return hostOf(env.GH_HOST) ?? hostOf(env.GITHUB_SERVER_URL);
}

function hostOf(address: string | undefined): string | undefined {
  if (!address) return undefined;
  const [host] = address.replace(/^https?:\/\//, "").split("/");
  return host?.toLowerCase();
}
