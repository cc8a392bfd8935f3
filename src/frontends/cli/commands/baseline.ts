import { loadRun, locateRun, projectRuns } from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { didYouMean, UsageError } from "../../../platform/errors.ts";
import { plural } from "../../../platform/quantities.ts";
import { oneLine } from "../../../platform/text.ts";
import { acceptFindings, pruneBaseline } from "../../../review/baseline.ts";
import { baselinePath } from "../../../review/baseline-file.ts";
import { readBranchFindings } from "../../../review/branch-findings.ts";
import type { ReviewFinding } from "../../../review/finding.ts";
import { placeOf } from "../../../review/finding-facts.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, STORE_FLAGS } from "../flags.ts";
import { print } from "../output.ts";
import { workspaceOf } from "../request.ts";

const ACTIONS = ["accept", "prune"];
const FINDING_ID = /^F[\da-f]{6}$/i;

export const command = defineCommand({
  words: "accept [FINDING... | RUN] | prune",
  flags: {
    only: { type: "list", hint: "FILE[:LINE]", description: "Accept only the findings there; repeatable" },
    reason: { type: "string", hint: "TEXT", description: "Why they are accepted; it is written beside each" },
    ...STORE_FLAGS,
    ...CONFIG_FLAGS,
  },
  examples: [
    "consilium baseline accept",
    'consilium baseline accept F3fa9c1 --reason "Only tests call it"',
    "consilium baseline accept --only src/db.ts:42",
    "consilium baseline prune",
  ],
  async run(invocation) {
    const { flags, words, cwd, env } = invocation;
    const [action = "", ...named] = words;
    const ids = named.filter((word) => FINDING_ID.test(word));
    const [ref, ...extra] = named.filter((word) => !ids.includes(word));
    const isWellFormed =
      action === "accept"
        ? extra.length === 0
        : action === "prune" && named.length === 0 && !flags.only && !flags.reason;
    if (!isWellFormed) {
      const slip = ACTIONS.includes(action) ? "" : didYouMean(action, ACTIONS);
      throw new UsageError(
        `Use \`consilium baseline accept [FINDING... | RUN] [--only FILE[:LINE]] [--reason TEXT]\` or \`consilium baseline prune\`.${slip}`,
      );
    }
    const workspace = await workspaceOf(invocation);
    const path = baselinePath(workspace.cwd);
    const places = [...ids.map((id) => `F${id.slice(1).toLowerCase()}`), ...(flags.only ?? [])];
    const acceptance = { places, cwd, reason: flags.reason };
    const onBranch = ids.length > 0 && ref === undefined ? (await readBranchFindings(workspace)).history.findings : [];
    // A finding on another commit, or from a review without memory, is only in its run.
    if (onBranch.some(({ id }) => places.includes(id))) {
      print(describeAccepted(acceptFindings(path, onBranch, acceptance), path, "this branch"));
      return 0;
    }
    const run: ConsiliumRun | undefined =
      ref === undefined || ref === "latest" ? latestReview(workspace) : loadRun(locateRun(workspace, ref, cwd));
    if (action === "accept") {
      if (!run) throw new UsageError("This repository has no stored review. Run `consilium review` first.");
      if (!run.review)
        throw new UsageError(`Run ${run.id} is not a finished review. \`consilium runs\` lists the others.`);
      print(describeAccepted(acceptFindings(path, run.review.findings, acceptance), path, `run ${run.id}`));
    } else {
      const { removed, kept } = await pruneBaseline(path, run?.review?.findings ?? [], env);
      print(`Removed ${plural(removed, "finding")} whose code is gone from ${path}, and kept ${kept}.`);
    }
    return 0;
  },
});

/** The project's newest finished review. */
function latestReview(workspace: Workspace): ConsiliumRun | undefined {
  const latest = projectRuns(workspace).find(
    ({ verdict, status }) => verdict !== undefined && (status === "completed" || status === "failed"),
  );
  return latest && loadRun(latest.dir);
}

function describeAccepted(added: ReviewFinding[], path: string, source: string): string {
  if (added.length === 0) return `There is no new finding to accept in ${source}.`;
  return [
    `Accepted ${plural(added.length, "finding")} of ${source} into ${path}. Commit it to share them.`,
    ...added.map((finding) => oneLine(`- ${finding.severity} ${placeOf(finding)} ${finding.claim}`)),
  ].join("\n");
}
