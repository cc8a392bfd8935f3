// What the pre-commit hook runs.

import type { Run } from "../../domain/run.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { recallReview, rememberRun, stagedKey } from "../../setup/git-hook-memory.ts";
import { log, printMarkdown } from "./output.ts";
import { workspaceOf } from "./request.ts";
import type { CommandContext } from "./run-council.ts";
import { BLOCKED, runAndPrint, withService } from "./run-council.ts";

const BYPASS = "To commit anyway: git commit --no-verify";

/** Resolves to the exit code. */
export async function reviewCommit(place: { cwd: string; env: Env }, failOpen: boolean): Promise<number> {
  let run: Run | undefined;
  try {
    run = await withService(await workspaceOf({ ...place, flags: {} }), {}, reviewStaged);
  } catch (error) {
    log.fail(messageOf(error));
  }
  if (run?.review?.verdict === "fail") {
    log.fail(
      `The commit is blocked by the findings above.\nTo accept them: consilium baseline accept ${run.id}\n${BYPASS}`,
    );
    return BLOCKED;
  }
  if (run?.success) return 0;
  if (failOpen) {
    log.warn("The review did not finish, and --fail-open lets the commit through.");
    return 0;
  }
  log.fail(`The commit is blocked, because the review did not finish.\n${BYPASS}`);
  return 1;
}

async function reviewStaged(context: CommandContext): Promise<Run | undefined> {
  const { workspace, service, signal } = context;
  const request = { mode: "review", task: "", context: { change: { kind: "staged" } } } as const;
  const planned = await service.plan(workspace, request, { signal });
  const { review } = planned.plan.settings;
  const key = stagedKey(planned.plan, workspace);
  const { verdict, unfinished } = recallReview(key, review, workspace);
  if (verdict) {
    log.info(`This staged change was reviewed in run ${verdict.id}, so no model is asked again.`);
    await printMarkdown(verdict.text);
    return verdict;
  }

  if (unfinished) log.info(`Finishing run ${unfinished.id}, which began to review this staged change.`);
  const resumed =
    unfinished &&
    (await service.plan(workspace, { ...request, review, previous: { use: "resume", run: unfinished } }, { signal }));
  const run = await runAndPrint(context, resumed ?? planned);
  if (run?.experts.some(({ success }) => success) && workspace.config.runs.save && !rememberRun(key, run, workspace)) {
    log.warn("The cache folder cannot be written to, so this change would be reviewed again.");
  }
  return run;
}
