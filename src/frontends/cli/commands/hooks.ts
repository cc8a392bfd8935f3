// `hooks`: the review before each commit or push, and the gate at the end of an agent's turn.

import { text } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { saveChange } from "../../../config/edit-jsonc.ts";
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
import { AGENT_TITLES } from "../../../setup/agents/installed.ts";
import { HOOK_AGENTS, type HookAgent, planTurnHook, REVIEW_SECONDS } from "../../../setup/agents/turn-hook.ts";
import { bypassOf, type GitAction, type HookChange, installHook, uninstallHook } from "../../../setup/git-hook.ts";
import { selfCommand } from "../../../setup/self-command.ts";
import type { ConsiliumRun } from "../../shared/result.ts";
import { defineGroup, defineSubCommand, type Invocation } from "../command.ts";
import { log, print, printJson } from "../output.ts";
import { workspaceOf } from "../request.ts";
import { BLOCKED, type CommandContext, runAndPrint, withService } from "../run-council.ts";

const OUTCOMES = {
  installed: "Installed the hook in",
  updated: "Updated the hook in",
  unchanged: "The hook is already in",
  removed: "Removed the hook from",
  absent: "There is no Consilium hook in",
};

const FLAGS = {
  push: { type: "boolean", description: "Review before each push, not before each commit" },
  "fail-open": { type: "boolean", description: "Let a commit or push through when its review does not finish" },
  agent: {
    type: "enum",
    options: HOOK_AGENTS,
    description: "Review at the end of this agent's turns, not at commits",
  },
  global: { type: "boolean", description: "With --agent: in your own settings, for every project" },
} as const;

type Given = Invocation<typeof FLAGS>;

export const hooksCommand = defineGroup({
  subCommands: {
    install: defineSubCommand({ summary: "Install the hook", flags: FLAGS, run: install }),
    uninstall: defineSubCommand({ summary: "Remove the hook", flags: FLAGS, run: uninstall }),
    run: defineSubCommand({ summary: "Do what the hook does", flags: FLAGS, run: runHook }),
  },
  examples: [
    "consilium hooks install",
    "consilium hooks install --push --fail-open",
    "consilium hooks install --agent claude",
    "consilium hooks uninstall",
  ],
});

/** The agent whose hook is meant. Nothing for git's hook. */
function agentOf({ agent, global, push, "fail-open": failOpen }: Given["flags"]): HookAgent | undefined {
  if (agent && push) throw new UsageError("--agent and --push name different hooks. Keep one.");
  if (agent && failOpen) {
    throw new UsageError("A turn always ends when its review does not finish. Leave out --fail-open.");
  }
  if (!agent && global) throw new UsageError("--global is for an agent's hook. Add --agent claude or --agent codex.");
  return agent;
}

const actionOf = ({ push }: Given["flags"]): GitAction => (push ? "push" : "commit");

async function install(given: Given): Promise<number> {
  const agent = agentOf(given.flags);
  await (agent ? installAgentHook(agent, given) : installGitHook(given));
  return 0;
}

async function installGitHook({ flags, cwd, env }: Given): Promise<void> {
  const action = actionOf(flags);
  const hook = { action, command: selfCommand(), failOpen: flags["fail-open"] ?? false, platform: process.platform };
  printOutcome(await installHook({ cwd, env }, hook));
  print(`Each ${action} is now reviewed first. To skip that once: git ${action} --no-verify`);
}

async function uninstall(given: Given): Promise<number> {
  const { flags, cwd, env } = given;
  const agent = agentOf(flags);
  if (agent) await uninstallAgentHook(agent, given);
  else printOutcome(await uninstallHook({ cwd, env }, actionOf(flags)));
  return 0;
}

function printOutcome({ path, outcome, notes }: HookChange): void {
  print(`${OUTCOMES[outcome]} ${path}.`);
  for (const note of notes) log.warn(note);
}

function runHook({ flags, cwd, env }: Given): Promise<number> {
  if (agentOf(flags)) return runAgentHook(env);
  return runGitHook({ cwd, env }, actionOf(flags), flags["fail-open"] ?? false);
}

/** What the pre-commit and pre-push hooks run. Resolves to the exit code. */
async function runGitHook(place: Place, action: GitAction, failOpen: boolean): Promise<number> {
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

const NEXT_STEPS = {
  claude: "Start Claude Code again to load it.",
  codex: "Codex skips a hook until you trust it: start Codex, type /hooks, and trust both entries.",
};

async function installAgentHook(agent: HookAgent, { flags: { global }, cwd, env }: Given): Promise<void> {
  const machine = { cwd, env, platform: process.platform };
  const { change, warnings } = await planTurnHook({ agent, global, command: selfCommand() }, machine);
  saveChange(change);
  for (const warning of warnings) log.warn(warning);
  if (change.outcome === "unchanged") return print(`The turn-end gate is already in ${change.path}.`);
  print(`Installed the turn-end gate in ${change.path}.`);
  print(`Each turn in which ${AGENT_TITLES[agent]} edits files now ends with a review. ${NEXT_STEPS[agent]}`);
}

async function uninstallAgentHook(agent: HookAgent, { flags: { global }, cwd, env }: Given): Promise<void> {
  const { change } = await planTurnHook({ agent, global }, { cwd, env, platform: process.platform });
  saveChange(change);
  print(`${change.outcome === "unchanged" ? "There is no turn-end gate in" : "Removed the gate from"} ${change.path}.`);
}

async function runAgentHook(env: Env): Promise<number> {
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
