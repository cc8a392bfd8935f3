// Chooses between GitHub and GitLab, and looks up a request's pull request. No code outside this folder knows which it is.

import { projectConfigCandidates } from "../config/load.ts";
import type { RunRequest } from "../council/request.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions } from "../council/workspace.ts";
import { readAtBase } from "../repo/branch.ts";
import type { ChangeSource, PullRequestView } from "../repo/change-source.ts";
import type { Forge, ForgeOptions, PullRequestClient } from "./forge.ts";
import { openOnGitHub } from "./github/pull-request.ts";
import { viewOnGitHub } from "./github/view.ts";
import { gitLabForge } from "./gitlab/merge-request.ts";
import { findProject } from "./gitlab/project.ts";

export async function viewPullRequest(number: number, options: ForgeOptions): Promise<PullRequestView> {
  return (await forgeOf(options)).view(number);
}

/** The one with that number, else the one that started the CI job, else the current branch's. */
export async function findPullRequest(number: number | undefined, options: ForgeOptions): Promise<PullRequestClient> {
  return (await forgeOf(options)).open(number);
}

/** A GitHub Enterprise Server may have any name, so whatever is not known to be GitLab is GitHub. */
async function forgeOf(options: ForgeOptions): Promise<Forge> {
  const project = await findProject(options);
  if (project) return gitLabForge(project, options);
  return { view: (number) => viewOnGitHub(number, options), open: (number) => openOnGitHub(number, options) };
}

async function withPullRequestView(change: ChangeSource, options: ForgeOptions): Promise<ChangeSource> {
  if (change.kind !== "pull-request") return change;
  return { ...change, view: await viewPullRequest(change.number, options) };
}

/** `request`, with its pull request looked up. */
export async function withPullRequest(
  request: RunRequest,
  workspace: Workspace,
  signal: AbortSignal,
): Promise<RunRequest> {
  const { context } = request;
  if (!context?.change) return request;
  const change = await withPullRequestView(context.change, { ...workspace, signal });
  return { ...request, context: { ...context, change } };
}

/** Opens a workspace. An untrusted one has the config of the change's base, so the change cannot edit its own review. */
export async function openForChange(options: WorkspaceOptions, change?: ChangeSource): Promise<Workspace> {
  if (!options.untrusted || options.configFile || options.config) return openWorkspace(options);
  // Until the base is read, only the user's own config can name a GitLab server.
  const config = change?.kind === "pull-request" ? openWorkspace(options).config : undefined;
  const viewed = change && (await withPullRequestView(change, { ...options, config }));
  const base = await readAtBase(viewed, options);
  if (!base) return openWorkspace(options);
  for (const path of projectConfigCandidates(options.cwd)) {
    const text = await base.read(path);
    if (text !== undefined) return openWorkspace({ ...options, baseConfig: { path, text } });
  }
  return openWorkspace(options);
}
