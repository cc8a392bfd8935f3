// Which GitLab project a folder belongs to, and the token for it. The variables are those of `glab` and of GitLab CI.
import { UsageError } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import type { ForgeOptions } from "../forge.ts";
import { findRemote, parseRemoteUrl, type Remote } from "../remote.ts";

export interface Project extends Remote {
  apiUrl: string;
  /** Only if it was given for this host. */
  token?: string;
  /** What the user must set for there to be a token. */
  loginAdvice: string;
}

/** Nothing, if the pull requests are not on GitLab. */
export async function findProject(options: ForgeOptions): Promise<Project | undefined> {
  const remote = await gitLabRemote(options);
  if (!remote) return undefined;
  const { env } = options;
  const server = tokenServer(options);
  // A remote or a stored run can name any host, so the token goes only to the one that the user named.
  if (!isOn(server, remote.host)) {
    const loginAdvice = `GITLAB_TOKEN goes only to ${server.host}. Set GITLAB_HOST=${remote.host} and a token for it.`;
    return { ...remote, apiUrl: `https://${remote.host}/api/v4`, loginAdvice };
  }
  const jobApiUrl = apiUrlOfJob(server, env);
  const apiUrl = jobApiUrl ?? `${server.origin}${folderOf(server)}/api/v4`;
  const inJob = jobApiUrl ? " CI_JOB_TOKEN cannot post, and a protected variable reaches only protected branches." : "";
  return {
    host: server.host,
    path: projectPath(remote, options),
    apiUrl: apiUrl.replace(/\/+$/, ""),
    token: env.GITLAB_TOKEN?.trim() || undefined,
    loginAdvice: `Set GITLAB_TOKEN to an access token with the "api" scope.${inJob}`,
  };
}

/** The API's address as a CI job is told it, if the job runs on that server. */
function apiUrlOfJob(server: URL, { CI_API_V4_URL, CI_SERVER_URL }: Env): string | undefined {
  if (!CI_API_V4_URL) return undefined;
  const jobServer = serverAt(CI_SERVER_URL || CI_API_V4_URL);
  return isOn(server, jobServer.host) ? CI_API_V4_URL : undefined;
}

async function gitLabRemote(options: ForgeOptions): Promise<Remote | undefined> {
  const { env, page } = options;
  if (page) return parseRemoteUrl(/^(.+?)(?:\/-)?\/merge_requests\/\d+$/.exec(page)?.[1] ?? "");
  if (env.GH_REPO || env.GITHUB_REPOSITORY) return undefined;
  // In a fork's pipeline, the merge request belongs to the parent project.
  const ofJob = env.CI_API_V4_URL && (env.CI_MERGE_REQUEST_PROJECT_URL || env.CI_PROJECT_URL);
  if (ofJob) return parseRemoteUrl(ofJob);
  const remote = await findRemote(options, (host) => isGitLab(host, options));
  return remote && isGitLab(remote.host, options) ? remote : undefined;
}

export function isGitLab(host: string, options: ForgeOptions): boolean {
  return host.startsWith("gitlab.") || isOn(tokenServer(options), host);
}

/** A server may be installed in a folder, which its web addresses have and its SSH addresses lack. */
export function projectPath({ path }: Remote, options: ForgeOptions): string {
  const folder = `${folderOf(tokenServer(options))}/`.slice(1);
  return path.startsWith(folder) && path.includes("/", folder.length) ? path.slice(folder.length) : path;
}

/** The one server that GITLAB_TOKEN is for. */
function tokenServer({ env, config }: ForgeOptions): URL {
  const ofJob = env.CI_API_V4_URL && (env.CI_SERVER_URL || env.CI_API_V4_URL.replace(/\/api\/v4\/?$/, ""));
  return serverAt(env.GITLAB_HOST || ofJob || config?.gitlabHost || "gitlab.com");
}

function serverAt(address: string): URL {
  try {
    return new URL(/^https?:\/\//i.test(address) ? address : `https://${address}`);
  } catch {
    throw new UsageError(
      `${JSON.stringify(address)} is not a GitLab server's address. GITLAB_HOST and "gitlabHost" take one such as git.example.com.`,
    );
  }
}

/** An SSH remote does not tell the web port. */
function isOn(server: URL, host: string): boolean {
  return server.hostname === host.replace(/:\d+$/, "");
}

function folderOf(server: URL): string {
  return server.pathname.replace(/\/+$/, "");
}
