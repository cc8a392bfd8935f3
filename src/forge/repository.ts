// Which GitHub repository a folder belongs to, and the login for it. The variables are those of `gh` and of Actions.

import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { type Place, type Program, runProgram } from "../repo/program.ts";

export interface Repository {
  host: string;
  owner: string;
  name: string;
}

const PUBLIC_HOST = "github.com";

/** What a program printed, or nothing if it is missing or failed. */
export async function outputOf(program: Program, args: string[], place: Place): Promise<string> {
  const finished = await runProgram(program, args, place).catch(() => place.signal?.throwIfAborted());
  return finished?.ok ? finished.stdout.toString().trim() : "";
}

const REMOTE =
  /^(?:([a-z+]+):\/\/(?:[^/]*@)?([\w.-]+(?::\d+)?)\/|(?![a-z]:)(?:[^/@:]+@)?([\w.-]+):\/?)([\w-][\w.-]*)\/([\w.-]+?)(?:\.git)?\/?$/i;

/** Reads `https://host/owner/name.git`, `git@host:owner/name` and `ssh://git@host:22/owner/name`. */
export function parseRemote(url: string): Repository | undefined {
  const [, , authority, , owner, name] = REMOTE.exec(url) ?? [];
  const host = sshHostOf(url) ?? authority;
  if (!host || !owner || !name || /^\.+$/.test(name)) return undefined;
  return { host: webHost(host), owner, name };
}

/** As written, since SSH tells `Work` from `work`. Without the port, which is not the API's. */
function sshHostOf(url: string): string | undefined {
  const [, scheme, authority, scpHost] = REMOTE.exec(url) ?? [];
  return /^http/i.test(scheme ?? "") ? undefined : (authority ?? scpHost)?.replace(/:\d+$/, "");
}

function webHost(host: string): string {
  return host.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, "");
}

/** An SSH remote's host may be an alias, which only the user's SSH config can explain. */
export async function remoteRepository(remote: string, place: Place): Promise<Repository | undefined> {
  const url = await outputOf("git", ["remote", "get-url", "--", remote], place);
  const [repository, alias] = [parseRemote(url), sshHostOf(url)];
  if (!repository || !alias || alias.startsWith("-") || isHostedByGitHub(repository.host)) return repository;
  // With -G, ssh prints its settings for the host and does not connect.
  const host = webHost(/^hostname ([\w.-]+)\r?$/m.exec(await outputOf("ssh", ["-G", alias], place))?.[1] ?? alias);
  // A name that has a login is the server's own. Its SSH address may be a tunnel or a gateway, with no API.
  return host === repository.host || (await tokenFor(repository.host, place)) ? repository : { ...repository, host };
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
  // In a fork, the pull requests are upstream's.
  const remotes = (await outputOf("git", ["remote"], place)).split("\n");
  for (const remote of new Set([...["upstream", "origin"].filter((name) => remotes.includes(name)), ...remotes])) {
    const repository = remote && (await remoteRepository(remote, place));
    if (repository) return repository;
  }
  throw new UsageError("Cannot tell where to post: this folder has no GitHub remote. Set GH_REPO=OWNER/REPO.");
}

export function apiUrlOf({ host }: Repository, env: Env): string {
  if (env.GITHUB_API_URL && host === (hostOf(env.GITHUB_SERVER_URL) ?? host))
    return env.GITHUB_API_URL.replace(/\/+$/, "");
  return isHostedByGitHub(host) ? `https://api.${host}` : `https://${host}/api/v3`;
}

export async function findToken({ host }: Repository, place: Place): Promise<string> {
  const token = await tokenFor(host, place);
  if (!token) {
    const fix = isHostedByGitHub(host) ? "GITHUB_TOKEN" : `GH_HOST=${host} and GH_ENTERPRISE_TOKEN`;
    throw new UsageError(
      `Cannot post to ${host} without a login. Run "gh auth login --hostname ${host}", or set ${fix}.`,
    );
  }
  // fetch would quote a bad header value in its error.
  if (!/^[!-~]+$/.test(token))
    throw new UsageError(`The token for ${host} holds a space or another stray character. Copy it again.`);
  return token;
}

/** A remote can name any host, so a token from the environment goes only to GitHub or to a host named there too. */
async function tokenFor(host: string, place: Place): Promise<string> {
  const { env } = place;
  const isNamed =
    host === namedHost(env) ||
    env.GH_REPO?.toLowerCase().startsWith(`${host}/`) ||
    (env.GITHUB_API_URL && !env.GITHUB_SERVER_URL);
  const general = env.GH_TOKEN || env.GITHUB_TOKEN;
  const given = isHostedByGitHub(host)
    ? general
    : isNamed && (env.GH_ENTERPRISE_TOKEN || env.GITHUB_ENTERPRISE_TOKEN || general);
  // gh 2.23 would print the enterprise token of the environment for any host at all.
  const { GH_TOKEN, GITHUB_TOKEN, GH_ENTERPRISE_TOKEN, GITHUB_ENTERPRISE_TOKEN, ...withoutTokens } = env;
  return (
    given || (await outputOf("gh", ["auth", "token", `--hostname=${host}`], { ...place, env: withoutTokens }))
  ).trim();
}

function isHostedByGitHub(host: string): boolean {
  return host === PUBLIC_HOST || host.endsWith(".ghe.com");
}

function namedHost(env: Env): string | undefined {
  return hostOf(env.GH_HOST) ?? hostOf(env.GITHUB_SERVER_URL);
}

function hostOf(address: string | undefined): string | undefined {
  return address
    ? address
        .replace(/^https?:\/\//, "")
        .split("/")[0]
        ?.toLowerCase()
    : undefined;
}
