// The layers below know no forge, so what they need of a pull request is looked up here and put into the request.

import type { RunRequest } from "../council/request.ts";
import type { Workspace } from "../council/workspace.ts";
import type { ChangeSource } from "../repo/brief.ts";
import type { ForgeOptions } from "./forge.ts";

export async function withPullRequestView(change: ChangeSource, options: ForgeOptions): Promise<ChangeSource> {
  if (change.kind !== "pull-request") return change;
  const { viewPullRequest } = await import("./index.ts");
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
  return {
    ...request,
    context: { ...context, change: await withPullRequestView(context.change, { ...workspace, signal }) },
  };
}
