// Joins the review history that a pull request carries with the one that the branch has on this machine.

import { configFor } from "../council/request.ts";
import { warningsOf } from "../council/result.ts";
import type { Workspace } from "../council/workspace.ts";
import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { branchScope } from "../repo/branch.ts";
import type { ChangeSource } from "../repo/change-source.ts";
import { emptyHistory, historyFile, type ReviewHistory, readHistory, updateHistory } from "../review/history.ts";
import { historyAfter, type ReviewRequest, type ReviewRun, reviewInputOf } from "../review/input.ts";
import { explaining, type ForgeOptions, type PullRequestClient } from "./forge.ts";
import { findPullRequest, viewPullRequest } from "./index.ts";
import { applyCommands, type Remembered, recallPullRequest, unknownIds } from "./recall.ts";
import { withoutFiles } from "./state.ts";

/**
 * `request`, building on what its pull request remembers.
 * On the user's own machine the branch's history stays in use, unless the pull request has a later one.
 */
export async function withPostedHistory(
  request: ReviewRequest,
  workspace: Workspace,
  onWait: ForgeOptions["onWait"],
): Promise<ReviewRequest> {
  const { change, files = [], piped } = request.context ?? {};
  // Attached files and piped diffs belong to no branch, and have no history.
  if (!change && (files.length > 0 || piped !== undefined)) return request;
  const number = change?.kind === "pull-request" ? change.number : undefined;
  const page = number === undefined ? undefined : (await viewPullRequest(number, workspace)).url;
  const pull = await findPullRequest(number, { ...workspace, page, onWait });
  const remembered = await recall(pull);
  const { commands, needsFullReview } = remembered;

  const savesRuns = configFor(workspace.config, request).runs.save;
  const file = savesRuns ? await branchHistoryFile(change, pull, workspace) : undefined;
  const own = (file && readUnlessDamaged(file)) || emptyHistory();
  // Run ids begin with their time.
  const isPostedLater = (own.run ?? "") < (remembered.history?.run ?? "");
  if (!file || isPostedLater) {
    const { history, warnings } = historyToBuildOn(remembered);
    return withWarnings({ ...request, history }, warnings);
  }
  if (commands.length > 0 && own.findings.length > 0) updateHistory(file, (stored) => applyCommands(stored, commands));
  const fresh = request.fresh || needsFullReview;
  return withWarnings({ ...request, fresh }, [...remembered.warnings, ...unknownIds(own, commands)]);
}

function withWarnings(request: ReviewRequest, messages: string[]): ReviewRequest {
  return { ...request, warnings: [...(request.warnings ?? []), ...warningsOf("history", messages)] };
}

/** For a job whose review step has no token: an earlier step reads this and hands it on. */
export async function readPostedHistory(
  number: number | undefined,
  options: ForgeOptions,
): Promise<{ history: ReviewHistory; warnings: string[] }> {
  const pull = await findPullRequest(number, options);
  return historyToBuildOn(await recall(pull));
}

function recall(pull: PullRequestClient): Promise<Remembered> {
  return recallPullRequest(pull).catch(explaining(`Cannot read the earlier reviews of ${pull.repository}`));
}

function historyToBuildOn({ history = emptyHistory(), needsFullReview, commands, warnings }: Remembered) {
  return {
    history: applyCommands(needsFullReview ? withoutFiles(history) : history, commands),
    warnings: [...warnings, ...unknownIds(history, commands)],
  };
}

/**
 * The file of the branch's history, if the checked-out branch is what is reviewed.
 * In CI there is none, since a runner's store may hold any pull request's history.
 */
async function branchHistoryFile(
  change: ChangeSource | undefined,
  pull: PullRequestClient,
  workspace: Workspace,
): Promise<string | undefined> {
  if (workspace.env.CI || change?.kind === "commit" || change?.kind === "range") return undefined;
  const { root, scope, head } = await branchScope(workspace);
  const isCheckedOut = scope !== "HEAD" && (change?.kind !== "pull-request" || head === pull.headSha);
  return isCheckedOut ? historyFile(root, scope, workspace.env) : undefined;
}

/** The history after a review, for its summary to carry. Nothing, if it used none or a later one has replaced it. */
export function historyToPost(run: ReviewRun, env: Env): ReviewHistory | undefined {
  const { id, plan, review } = run;
  const keptByCaller = historyAfter(run);
  if (keptByCaller) return keptByCaller;
  const root = plan.brief.change?.root;
  const scope = plan.mayRemember ? reviewInputOf(plan)?.recalled?.scope : undefined;
  if (!review || root === undefined || scope === undefined) return undefined;
  const stored = readUnlessDamaged(historyFile(root, scope, env));
  if (stored?.run !== id) return undefined;
  // A branch's history may tell of work that was never pushed, so only what this review shows leaves the machine.
  const shown = new Set([...review.findings, ...(review.fixed ?? [])].map((finding) => finding.id));
  const files = stored.files.filter(({ path }) => review.coverage.reviewed.includes(path));
  // A file names its look-ups by their index, so those that are kept get new numbers.
  const used = [...new Set(files.flatMap(({ lookedUp }) => lookedUp))];
  return {
    ...stored,
    lastAudit: undefined,
    files: files.map((each) => ({ ...each, lookedUp: each.lookedUp.map((at) => used.indexOf(at)) })),
    // The first change is that of the last review.
    changes: stored.changes?.slice(0, 1),
    lookedUp: used.flatMap((at) => stored.lookedUp[at] ?? []),
    findings: stored.findings.filter((finding) => shown.has(finding.id)),
  };
}

/** A damaged history counts as absent here. The review warns of it when it is planned. */
function readUnlessDamaged(file: string): ReviewHistory | undefined {
  try {
    return readHistory(file);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}
