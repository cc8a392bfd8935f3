// Chooses between GitHub and GitLab. No code outside this folder knows which it is.
import type { PullRequestView } from "../repo/change-source.ts";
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
