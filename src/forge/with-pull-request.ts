// The layers below know no forge, so what they need of a pull request is looked up here and put into the request.

import { projectConfigCandidates } from "../config/load.ts";
import type { RunRequest } from "../council/request.ts";
import { openWorkspace, type Workspace, type WorkspaceOptions } from "../council/workspace.ts";
import { readAtBase } from "../repo/base-ref.ts";
import type { ChangeSource } from "../repo/brief.ts";
import type { ForgeOptions } from "./forge.ts";
import { viewPullRequest } from "./index.ts";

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
