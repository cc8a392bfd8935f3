// `hooks run`: the review that git's hook or an agent's starts.

import { text } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import type { PlannedRun } from "../../../council/runs/planner.ts";
import { loadOwnRun } from "../../../council/runs/store.ts";
import { ConsiliumError, messageOf, UsageError } from "../../../platform/errors.ts";
import type { Env } from "../../../platform/folders.ts";
import { branchScope } from "../../../repo/branch.ts";
import type { ChangeSource } from "../../../repo/change-source.ts";
import type { Place } from "../../../repo/git.ts";
import { changesToPush, parsePushedRefs, refsInEnvironment } from "../../../repo/push.ts";
import { reviewInputOf } from "../../../review/input.ts";
import { answerHook, type Reviewer } from "../../../review/turn-gate.ts";
import { REVIEW_SECONDS } from "../../../setup/agents/turn-hook.ts";
import { bypassOf, type GitAction } from "../../../setup/git-hook.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { log, print, printJson } from "../output.ts";
import { workspaceOf } from "../request.ts";
import { BLOCKED, type CommandContext, runAndPrint, withService } from "../run-council.ts";

/** What the pre-commit and pre-push hooks run. Resolves to the exit code. */
export async function runGitHook(place: Place, action: GitAction, failOpen: boolean): Promise<number> {
  const runs = await reviewAll(place, action);
  const failed = runs.flatMap((run) => (run?.review?.verdict === "fail" ? run : []));
  if (failed.length > 0) {
    const lines = [
      `The ${action} is blocked by the findings above.`,
      "To dispute, dismiss or fix them: consilium help findings",
      ...failed.map(({ id }) => `To accept them: consilium baseline accept ${id}`),
      bypassOf(action),
    ];
    // At a terminal a lone review has just ended with its verdict and the next command.
    if (process.stdout.isTTY && runs.length === 1) print(bypassOf(action));
    else log.fail(lines.join("\n"));
    return BLOCKED;
  }
  if (runs.every((run) => run?.success)) return 0;
  if (failOpen) {
    log.warn(`The review did not finish, and --fail-open lets the ${action} through.`);
    return 0;
  }
  log.fail(`The ${action} is blocked, because the review did not finish.\n${bypassOf(action)}`);
  return 1;
}

/** A review that could not run gives nothing. The others still run, so that --fail-open hides no finding of theirs. */
async function reviewAll(place: Place, action: GitAction): Promise<(ConsiliumRun | undefined)[]> {
  const runs: (ConsiliumRun | undefined)[] = [];
  const giveUp = (error: unknown): undefined => {
    log.fail(messageOf(error));
  };
  try {
    const changes: ChangeSource[] = action === "push" ? await readPush(place) : [{ kind: "staged" }];
    if (changes.length === 0) return [];
    await withService(await workspaceOf({ ...place, flags: {} }), {}, async (context) => {
      for (const change of changes) {
        context.signal.throwIfAborted();
        runs.push(await reviewChange(context, change).catch(giveUp));
      }
    });
  } catch (error) {
    runs.push(giveUp(error));
  }
  return runs;
}

/** The changes of the refs that git lists. Run by hand, or by a hook manager that passes none on, it takes HEAD. */
async function readPush(place: Place): Promise<ChangeSource[]> {
  let refs = process.stdin.isTTY ? [] : parsePushedRefs(await text(process.stdin));
  if (refs.length === 0) refs = refsInEnvironment(place.env);
  if (refs.length === 0) {
    log.info("No refs were given, so the unpushed commits of the current branch are reviewed.");
    refs = [{ name: (await branchScope(place)).scope, local: "HEAD" }];
  }
  const changes = await changesToPush(refs, place);
  if (changes.length === 0) log.info("Nothing to review: this push has no commit that is new to your remotes.");
  return changes;
}

async function reviewChange(context: CommandContext, change: ChangeSource): Promise<ConsiliumRun | undefined> {
  const { workspace, service, signal } = context;
  const request = { mode: "review", task: "", context: { change } } as const;
  const planned = await service.plan(workspace, request, { signal });
  const unfinished = unfinishedReview(planned);
  if (!unfinished) return runAndPrint(context, planned);
  log.info(`Finishing run ${unfinished.id}, which began to review this change.`);
  const previous = { use: "resume", run: unfinished } as const;
  return runAndPrint(context, await service.plan(workspace, { ...request, previous }, { signal }));
}

/** The last review, if it put the same change to the same council and got only some of its answers. */
function unfinishedReview({ run, workspace }: PlannedRun): ConsiliumRun | undefined {
  const id = reviewInputOf(run.plan)?.recalled?.history.run;
  if (id === undefined || run.plan.seats.length === 0) return undefined;
  const last = loadOwnRun(workspace, id);
  if (!last || last.success || !last.experts.some(({ success }) => success)) return undefined;
  const lacksAnswer = [...last.experts, last.chair].some(({ success }) => !success);
  return lacksAnswer && isDeepStrictEqual(questionOf(last), questionOf(run)) ? last : undefined;
}

/** Equal for two reviews that put the same change to the same council, under the same gate and baseline. */
function questionOf({ plan }: ConsiliumRun): unknown {
  const { recalled, ...gate } = reviewInputOf(plan) ?? {};
  const question = [recalled?.council, gate, plan.brief.parts, plan.brief.change?.revision];
  // A stored plan has been through JSON, which drops what is undefined.
  return JSON.parse(JSON.stringify(question));
}

/** What an agent's hook runs, when a turn begins and when it ends. */
export async function runAgentHook(env: Env): Promise<number> {
  if (process.stdin.isTTY) throw new UsageError("An agent's hook runs this. To review by hand: consilium review");
  const reply = await answerHook(await text(process.stdin), env, reviewer(env));
  // Whatever else a prompt's hook prints would be added to the prompt.
  if (Object.keys(reply).length > 0) printJson(reply);
  return 0;
}

function reviewer(env: Env): Reviewer {
  // One limit holds for all the reviews of a turn's end.
  const timeout = AbortSignal.timeout(REVIEW_SECONDS * 1000);
  return async (cwd, request) => {
    const workspace = await workspaceOf({ cwd, env, flags: {} });
    return withService(workspace, {}, async ({ service, signal: interrupted }) => {
      const signal = AbortSignal.any([interrupted, timeout]);
      const planned = await service.plan(workspace, { mode: "review", task: "", ...request }, { signal });
      const run = await service.start(planned, { signal }).done;
      if (run.status !== "cancelled") return run;
      const cause = timeout.aborted ? `took over ${REVIEW_SECONDS / 60} minutes` : "was stopped";
      throw new ConsiliumError(`The review ${cause}.`);
    });
  };
}
