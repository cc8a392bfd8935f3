import { baselinePath } from "../../../config/baseline.ts";
import type { Workspace } from "../../../config/workspace.ts";
import type { Run } from "../../../domain/run.ts";
import { acceptFindings, pruneBaseline } from "../../../modes/review/baseline.ts";
import { UsageError } from "../../../platform/errors.ts";
import { didYouMean } from "../../../platform/nearest.ts";
import { oneLine } from "../../../report/controls.ts";
import { placeOf } from "../../../report/finding-facts.ts";
import { plural } from "../../../report/quantities.ts";
import { loadRun, locateRun, projectRuns } from "../../../store/store.ts";
import { defineCommand } from "../command.ts";
import { CONFIG_FLAGS, STORE_FLAGS } from "../flags.ts";
import { print } from "../output.ts";
import { workspaceOf } from "../request.ts";

const ACTIONS = ["accept", "prune"];

export const command = defineCommand({
  words: "accept [ID] | prune",
  flags: {
    only: { type: "list", hint: "FILE[:LINE]", description: "Accept only the findings there; repeatable" },
    ...STORE_FLAGS,
    ...CONFIG_FLAGS,
  },
  examples: ["consilium baseline accept", "consilium baseline accept --only src/db.ts:42", "consilium baseline prune"],
  async run(invocation) {
    const { flags, words, cwd, env } = invocation;
    const [action = "", ref, ...extra] = words;
    const isWellFormed = action === "accept" ? extra.length === 0 : action === "prune" && !ref && !flags.only;
    if (!isWellFormed) {
      const slip = ACTIONS.includes(action) ? "" : didYouMean(action, ACTIONS);
      throw new UsageError(
        `Use \`consilium baseline accept [ID] [--only FILE[:LINE]]\` or \`consilium baseline prune\`.${slip}`,
      );
    }
    const workspace = await workspaceOf(invocation);
    const path = baselinePath(workspace.cwd);
    const run =
      ref === undefined || ref === "latest" ? latestReview(workspace) : loadRun(locateRun(workspace, ref, cwd));

    if (action === "accept") {
      print(accept(path, run, flags.only, cwd));
    } else {
      const { removed, kept } = await pruneBaseline(path, run?.review?.findings ?? [], env);
      print(`Removed ${plural(removed, "finding")} whose code is gone from ${path}, and kept ${kept}.`);
    }
    return 0;
  },
});

/** The project's newest finished review. */
function latestReview(workspace: Workspace): Run | undefined {
  const latest = projectRuns(workspace).find(
    ({ verdict, status }) => verdict !== undefined && (status === "completed" || status === "failed"),
  );
  return latest && loadRun(latest.dir);
}

function accept(path: string, run: Run | undefined, only: string[] | undefined, cwd: string): string {
  if (!run) throw new UsageError("This repository has no stored review. Run `consilium review` first.");
  if (!run.review) throw new UsageError(`Run ${run.id} is not a finished review. \`consilium runs\` lists the others.`);
  const added = acceptFindings(path, run.review.findings, only, cwd);
  if (added.length === 0) return `Run ${run.id} has no new finding to accept.`;
  return [
    `Accepted ${plural(added.length, "finding")} of run ${run.id} into ${path}. Commit it to share them.`,
    ...added.map((finding) => oneLine(`- ${finding.severity} ${placeOf(finding)} ${finding.claim}`)),
  ].join("\n");
}
