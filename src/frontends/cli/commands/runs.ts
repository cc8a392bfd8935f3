import { existsSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { toStored } from "../../../council/runs/format.ts";
import { POLL_MS, readDetachedExit, requestCancel, workerOn } from "../../../council/runs/locks.ts";
import {
  listRuns,
  loadRun,
  locateRun,
  projectOfRun,
  projectRuns,
  type RunSummary,
  readRunFile,
  removeRuns,
  runRoots,
  summarize,
} from "../../../council/runs/store.ts";
import type { Workspace } from "../../../council/workspace.ts";
import { ConsiliumError, didYouMean, UsageError } from "../../../platform/errors.ts";
import { plural } from "../../../platform/quantities.ts";
import { clip, oneLine } from "../../../platform/text.ts";
import { renderDocument } from "../../../report/markdown.ts";
import { defineCommand, type FlagValues } from "../command.ts";
import { CONFIG_FLAGS, STORE_FLAGS } from "../flags.ts";
import { log, print, printJson, printMarkdown } from "../output.ts";
import { adviceOn } from "../previous-run.ts";
import { workspaceOf } from "../request.ts";

const FLAGS = {
  all: { type: "boolean", description: "List the runs of other projects too" },
  json: { type: "boolean", description: "Print JSON" },
  ...STORE_FLAGS,
  ...CONFIG_FLAGS,
} as const;

interface Action {
  /** The least and the most ids that it takes. */
  ids: [number, number];
  run(workspace: Workspace, flags: FlagValues<typeof FLAGS>, refs: string[]): Promise<number> | number;
}

const ACTIONS: Record<string, Action> = {
  list: { ids: [0, 0], run: list },
  show: { ids: [0, 1], run: show },
  wait: { ids: [0, 1], run: wait },
  cancel: { ids: [1, 1], run: cancel },
  stats: { ids: [0, 0], run: stats },
  rm: { ids: [1, Number.POSITIVE_INFINITY], run: remove },
};

const WORDS = "list | show [ID] | wait [ID] | cancel ID | stats | rm ID...";

/** On top of the time that the run's process has to stop its members. */
const CANCEL_MARGIN_MS = 30_000;

export const command = defineCommand({
  words: `[${WORDS}]`,
  flags: FLAGS,
  examples: [
    "consilium runs",
    "consilium runs show latest",
    "consilium runs wait latest --json",
    "consilium runs stats",
    "consilium runs rm 20260102-0304",
  ],
  async run(invocation) {
    const { flags } = invocation;
    const [name = "list", ...refs] = invocation.words;
    const action = Object.hasOwn(ACTIONS, name) ? ACTIONS[name] : undefined;
    if (!action || refs.length < action.ids[0] || refs.length > action.ids[1]) {
      const slip = action ? "" : didYouMean(name, Object.keys(ACTIONS));
      throw new UsageError(`Use \`consilium runs\` with one of: ${WORDS}${slip}`);
    }
    return action.run(await workspaceOf(invocation), flags, refs);
  },
});

function list(workspace: Workspace, { all, json }: FlagValues<typeof FLAGS>): number {
  const stored = listRuns(runRoots(workspace));
  const runs = all || json ? stored : projectRuns(workspace, stored);
  const none = stored.length > 0 ? "This project has no stored runs." : "There are no stored runs yet.";
  if (json) printJson(runs.map((run) => ({ ...run, project: projectOfRun(run) })));
  else print(runs.length > 0 ? runs.map((run) => describe(run, all)).join("\n") : none);
  for (const { error } of stored) if (error) log.warn(error);
  const others = stored.length - runs.length;
  if (others > 0) log.info(`--all also lists ${plural(others, "run")} of other projects.`);
  const unfinished = runs.find(({ status }) => status === "interrupted" || status === "cancelled");
  if (unfinished) log.info(adviceOn(unfinished));
  return 0;
}

function describe(run: RunSummary, withProject = false): string {
  const { id, mode = "", status, answered, experts, task = "" } = run;
  const count = experts === undefined ? "" : `${answered}/${experts}`;
  const project = withProject ? [clip(oneLine(basename(projectOfRun(run) ?? "?")), 20).padEnd(20)] : [];
  const columns = [id, mode.padEnd(7), status.padEnd(11), count.padEnd(3), ...project, clip(oneLine(task), 60)];
  return columns.join("  ").trimEnd();
}

async function show(
  workspace: Workspace,
  { json }: FlagValues<typeof FLAGS>,
  [ref = "latest"]: string[],
): Promise<number> {
  const folder = locateRun(workspace, ref);
  const run = loadRun(folder);
  if (json) printJson(toStored(run));
  else await printMarkdown(renderDocument(run));
  if (run.status !== "completed") log.info(adviceOn(summarize(folder)));
  return 0;
}

/** Prints what the command would have printed, and ends with its exit code. Ctrl+C stops only the wait. */
async function wait(
  workspace: Workspace,
  { json }: FlagValues<typeof FLAGS>,
  [ref = "latest"]: string[],
): Promise<number> {
  const folder = locateRun(workspace, ref);
  const id = basename(folder);
  if (workerOn(workspace, id, folder)) log.info(`Waiting for run ${id}. To stop it: consilium runs cancel ${id}`);
  await untilReleased(workspace, folder);
  if (!existsSync(folder)) throw new ConsiliumError(`Run ${id} was refused or cancelled before anybody was asked.`);

  const run = loadRun(folder);
  const exit = readDetachedExit(workspace, id);
  const { exitCodeOf, printRun } = await import("../run-council.ts");
  for (const warning of run.warnings) log.warn(warning);
  const hasResult = run.status !== "running" && run.pendingRequest === undefined;
  if (hasResult) await printRun(run, { json });
  for (const error of exit?.errors ?? []) log.fail(error);
  if (run.status === "running") log.fail(adviceOn(summarize(folder)));
  else if (run.status !== "completed") log.info(adviceOn(summarize(folder)));
  return exit?.code ?? (hasResult ? exitCodeOf(run) : 1);
}

async function cancel(workspace: Workspace, { json }: FlagValues<typeof FLAGS>, [ref = ""]: string[]): Promise<number> {
  const folder = locateRun(workspace, ref);
  const id = basename(folder);
  const worker = workerOn(workspace, id, folder);
  if (worker !== undefined) {
    const request = requestCancel(folder);
    const giveUpAt = Date.now() + workspace.config.timeouts.shutdown + CANCEL_MARGIN_MS;
    const hasStopped = await untilReleased(workspace, folder, giveUpAt);
    if (!hasStopped) throw new ConsiliumError(`Run ${id} has not stopped. It belongs to ${worker}; stop that instead.`);
    request.withdraw();
  }
  // A server removes a run that was cancelled before it was planned.
  const summary = existsSync(folder) ? summarize(folder) : undefined;
  const status = summary?.status ?? "cancelled";
  const cancelled = worker !== undefined && status === "cancelled";
  if (json) printJson({ id, status, cancelled });
  else print(cancelled ? `Cancelled ${id}` : `Run ${id} had already ended: ${status}.`);
  if (cancelled && summary?.experts) log.info(adviceOn(summary));
  return 0;
}

/** Tells whether the run's process let go of it in time. */
async function untilReleased(
  workspace: Workspace,
  folder: string,
  giveUpAt = Number.POSITIVE_INFINITY,
): Promise<boolean> {
  const isHeld = (): boolean => workerOn(workspace, basename(folder), folder) !== undefined;
  // Asked twice: between planning and running, the lock is free for a moment.
  while (isHeld() || (summarize(folder).status === "interrupted" && (await sleep(POLL_MS).then(isHeld)))) {
    if (Date.now() > giveUpAt) return false;
    await sleep(POLL_MS);
  }
  return true;
}

async function stats(workspace: Workspace, { json }: FlagValues<typeof FLAGS>): Promise<number> {
  const { renderStats, statsOf } = await import("../../../report/stats.ts");
  const runs = listRuns(runRoots(workspace)).flatMap((summary) => {
    if (summary.error) log.warn(`Not counted: ${summary.error}`);
    return summary.error ? [] : [{ run: readRunFile(summary.dir), project: projectOfRun(summary) }];
  });
  const { historyFiles, readHistory } = await import("../../../review/history.ts");
  const current = historyFiles(workspace.env).flatMap((file) => {
    try {
      return readHistory(file).findings;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      log.warn(`Not counted: ${error.message}`);
      return [];
    }
  });
  const counted = statsOf(runs, current);
  if (json) printJson(counted);
  else
    await printMarkdown(
      runs.length > 0 ? renderStats(counted) : "There are no stored runs yet. Those of an eval are not counted.",
    );
  return 0;
}

function remove(workspace: Workspace, { json }: FlagValues<typeof FLAGS>, refs: string[]): number {
  // All are found before any is removed, so that one bad id removes nothing.
  const removed = [...new Set(refs.map((ref) => basename(locateRun(workspace, ref))))];
  removeRuns(runRoots(workspace), removed);
  if (json) printJson({ removed });
  else print(removed.map((id) => `Removed ${id}`).join("\n"));
  return 0;
}
