// `baseline`: the findings that a team has accepted.

import { locateRun, projectRuns } from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { oneLine, plural } from "../../../platform/text.ts";
import { acceptFindings, baselinePath, pruneBaseline } from "../../../review/baseline.ts";
import { readBranchFindings } from "../../../review/branch-findings.ts";
import type { ReviewFinding } from "../../../review/finding.ts";
import { placeOf } from "../../../review/finding-facts.ts";
import { findingIdIn } from "../../../review/history.ts";
import { openRun } from "../../shared/modes.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { defineGroup, defineSubCommand } from "../command.ts";
import { CONFIG_FLAGS, STORE_FLAGS } from "../flags.ts";
import { print } from "../output.ts";
import { workspaceOf } from "../request.ts";

const accept = defineSubCommand({
  summary: "Accept findings, by default all of the latest review",
  words: "[FINDING... | RUN]",
  flags: {
    only: { type: "list", hint: "FILE[:LINE]", description: "Accept only the findings there; repeatable" },
    reason: { type: "string", hint: "TEXT", description: "Why they are accepted; it is written beside each" },
    ...STORE_FLAGS,
    ...CONFIG_FLAGS,
  },
  async run(invocation) {
    const { flags, words, cwd } = invocation;
    const ids = words.flatMap((word) => findingIdIn(word) ?? []);
    const [ref, ...otherRefs] = words.filter((word) => !findingIdIn(word));
    if (otherRefs.length > 0) {
      throw new UsageError("`consilium baseline accept` takes findings' ids, and one run at most.");
    }

    const workspace = await workspaceOf(invocation);
    const { findings, source } = await findingsToAcceptFrom(workspace, ids, ref, cwd);
    const path = baselinePath(workspace.cwd);
    const places = [...ids, ...(flags.only ?? [])];
    const added = await acceptFindings(path, findings, { places, cwd, reason: flags.reason });
    print(describeAccepted(added, path, source));
    return 0;
  },
});

const prune = defineSubCommand({
  summary: "Remove the accepted findings whose code is gone",
  flags: { ...STORE_FLAGS, ...CONFIG_FLAGS },
  async run(invocation) {
    const workspace = await workspaceOf(invocation);
    const path = baselinePath(workspace.cwd);
    const latestFindings = latestReview(workspace)?.review?.findings ?? [];
    const { removed, kept } = await pruneBaseline(path, latestFindings, invocation.env);
    print(`Removed ${plural(removed, "finding")} whose code is gone from ${path}, and kept ${kept}.`);
    return 0;
  },
});

export const baselineCommand = defineGroup({
  subCommands: { accept, prune },
  examples: [
    "consilium baseline accept",
    'consilium baseline accept F3fa9c1 --reason "Only tests call it"',
    "consilium baseline accept --only src/db.ts:42",
    "consilium baseline prune",
  ],
});

/**
 * The branch's findings if it has one of `ids`, or else a run's.
 * A finding on another commit, or from a review without memory, is only in its run.
 */
async function findingsToAcceptFrom(
  workspace: Workspace,
  ids: string[],
  ref: string | undefined,
  cwd: string,
): Promise<{ findings: ReviewFinding[]; source: string }> {
  if (ids.length > 0 && ref === undefined) {
    const { findings } = (await readBranchFindings(workspace)).history;
    if (findings.some(({ id }) => ids.includes(id))) return { findings, source: "this branch" };
  }
  const isLatest = ref === undefined || ref === "latest";
  const run: ConsiliumRun | undefined = isLatest ? latestReview(workspace) : openRun(locateRun(workspace, ref, cwd));
  if (!run) throw new UsageError("This repository has no stored review. Run `consilium review` first.");
  if (!run.review) throw new UsageError(`Run ${run.id} is not a finished review. \`consilium runs\` lists the others.`);
  return { findings: run.review.findings, source: `run ${run.id}` };
}

/** The project's newest finished review. */
function latestReview(workspace: Workspace): ConsiliumRun | undefined {
  const latest = projectRuns(workspace).find(
    ({ verdict, status }) => verdict !== undefined && (status === "completed" || status === "failed"),
  );
  return latest && openRun(latest.dir);
}

function describeAccepted(added: ReviewFinding[], path: string, source: string): string {
  if (added.length === 0) return `There is no new finding to accept in ${source}.`;
  return [
    `Accepted ${plural(added.length, "finding")} of ${source} into ${path}. Commit it to share them.`,
    ...added.map((finding) => oneLine(`- ${finding.severity} ${placeOf(finding)} ${finding.claim}`)),
  ].join("\n");
}
