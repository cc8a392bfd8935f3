// What the pre-commit hook runs.

import { isDeepStrictEqual } from "node:util";
import type { PlannedRun } from "../../council/runs/planner.ts";
import { loadOwnRun } from "../../council/runs/store.ts";
import { messageOf } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { reviewInputOf } from "../../review/input.ts";
import type { ConsiliumRun } from "../shared/result.ts";
import { log } from "./output.ts";
import { workspaceOf } from "./request.ts";
import type { CommandContext } from "./run-council.ts";
import { BLOCKED, runAndPrint, withService } from "./run-council.ts";

const BYPASS = "To commit anyway: git commit --no-verify";

/** Resolves to the exit code. */
export async function reviewCommit(place: { cwd: string; env: Env }, failOpen: boolean): Promise<number> {
  let run: ConsiliumRun | undefined;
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

async function reviewStaged(context: CommandContext): Promise<ConsiliumRun | undefined> {
  const { workspace, service, signal } = context;
  const request = { mode: "review", task: "", context: { change: { kind: "staged" } } } as const;
  const planned = await service.plan(workspace, request, { signal });
  const unfinished = unfinishedReview(planned);
  if (!unfinished) return runAndPrint(context, planned);
  log.info(`Finishing run ${unfinished.id}, which began to review this staged change.`);
  const previous = { use: "resume", run: unfinished } as const;
  return runAndPrint(context, await service.plan(workspace, { ...request, previous }, { signal }));
}

/** The last review, if it put the same change to the same council and got only some of its answers. */
function unfinishedReview({ run, workspace }: PlannedRun): ConsiliumRun | undefined {
  const id = reviewInputOf(run.plan)?.recalled?.history.run;
  if (id === undefined || run.plan.seats.length === 0) return undefined;
  const last = loadOwnRun(workspace, id);
  if (!last || last.success || !last.experts.some(({ success }) => success)) return undefined;
  const lacksSomeone = [...last.experts, last.chair].some(({ success }) => !success);
  return lacksSomeone && isDeepStrictEqual(questionOf(last), questionOf(run)) ? last : undefined;
}

/** Equal for two reviews that put the same change to the same council, under the same gate and baseline. */
function questionOf({ plan }: ConsiliumRun): unknown {
  const { recalled, ...gate } = reviewInputOf(plan) ?? {};
  const question = [recalled?.council, gate, plan.brief.parts, plan.brief.change?.revision];
  // A stored plan has been through JSON, which drops what is undefined.
  return JSON.parse(JSON.stringify(question));
}
