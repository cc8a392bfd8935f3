// What the pre-commit hook runs.

import type { Run } from "../../council/plan.ts";
import type { PlannedRun } from "../../council/runs/planner.ts";
import { loadOwnRun } from "../../council/runs/store.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import type { Brief } from "../../repo/brief.ts";
import { log } from "./output.ts";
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
      `The commit is blocked by the findings above.\nTo dispute, dismiss or fix them: consilium help findings\nTo accept them: consilium baseline accept ${run.id}\n${BYPASS}`,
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
  const unfinished = unfinishedReview(planned);
  if (!unfinished) return runAndPrint(context, planned);
  log.info(`Finishing run ${unfinished.id}, which began to review this staged change.`);
  const { review } = planned.plan.settings;
  const previous = { use: "resume", run: unfinished } as const;
  return runAndPrint(context, await service.plan(workspace, { ...request, review, previous }, { signal }));
}

/** The last review, if it put the same change to the same council and got only some of its answers. */
function unfinishedReview({ plan: { brief, seats }, workspace }: PlannedRun): Run | undefined {
  const id = brief.recalled?.history.run;
  const last = id === undefined || seats.length === 0 ? undefined : loadOwnRun(workspace, id);
  if (!last || last.success || !last.experts.some(({ success }) => success)) return undefined;
  const asked = ({ recalled, parts, change }: Brief): string =>
    JSON.stringify([recalled?.council, parts, change?.revision]);
  const lacksSomeone = [...last.experts, last.chair].some(({ success }) => !success);
  return lacksSomeone && asked(last.brief) === asked(brief) ? last : undefined;
}
