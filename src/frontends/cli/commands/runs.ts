// `runs`: the stored runs, and those that are under way.

import { existsSync } from "node:fs";
import { basename } from "node:path";
import type { RunSummary } from "../../../council/plan.ts";
import { publicRunOf, readRunFile } from "../../../council/runs/format.ts";
import { readDetachedExit } from "../../../council/runs/locks.ts";
import {
  listRuns,
  locateRun,
  projectOfRun,
  projectRuns,
  removeRuns,
  runRoots,
  summarize,
} from "../../../council/runs/store.ts";
import { ConsiliumError, UsageError } from "../../../platform/errors.ts";
import type { Env } from "../../../platform/folders.ts";
import { clip, oneLine, plural } from "../../../platform/text.ts";
import { renderDocument } from "../../../report/markdown.ts";
import { renderStats, statsOf } from "../../../report/stats.ts";
import type { ReviewFinding } from "../../../review/finding.ts";
import { historyFiles, readHistory } from "../../../review/history.ts";
import { openRun } from "../../shared/modes.ts";
import { cancelRun, waitForRun, workerOf } from "../../shared/stored-runs.ts";
import { defineGroup, defineSubCommand } from "../command.ts";
import { CONFIG_FLAGS, JSON_FLAG, STORE_FLAGS } from "../flags.ts";
import { log, print, printJson } from "../output.ts";
import { adviceOn, printMarkdown, printRun } from "../print-run.ts";
import { workspaceOf } from "../request.ts";
import { exitCodeOf } from "../run-council.ts";

const FLAGS = { ...JSON_FLAG, ...STORE_FLAGS, ...CONFIG_FLAGS } as const;

const list = defineSubCommand({
  summary: "List this project's runs, newest first (the default)",
  flags: { all: { type: "boolean", description: "List the runs of other projects too" }, ...FLAGS },
  async run(invocation) {
    const { all, json } = invocation.flags;
    const workspace = await workspaceOf(invocation);
    const stored = listRuns(runRoots(workspace));
    const runs = all || json ? stored : projectRuns(workspace, stored);
    if (json) printJson(runs.map((run) => ({ ...run, project: projectOfRun(run) })));
    else if (runs.length > 0) print(runs.map((run) => rowOf(run, all)).join("\n"));
    else print(stored.length > 0 ? "This project has no stored runs." : "There are no stored runs yet.");

    for (const { error } of stored) {
      if (error) log.warn(error);
    }
    const others = stored.length - runs.length;
    if (others > 0) log.info(`--all also lists ${plural(others, "run")} of other projects.`);
    const unfinished = runs.find(({ status }) => status === "interrupted" || status === "cancelled");
    if (unfinished) log.info(adviceOn(unfinished));
    return 0;
  },
});

function rowOf(run: RunSummary, withProject = false): string {
  const { id, mode = "", status, answered, experts, task = "" } = run;
  const count = experts === undefined ? "" : `${answered}/${experts}`;
  const columns = [id, mode.padEnd(7), status.padEnd(11), count.padEnd(3)];
  if (withProject) {
    const project = basename(projectOfRun(run) ?? "?");
    columns.push(clip(oneLine(project), 20).padEnd(20));
  }
  columns.push(clip(oneLine(task), 60));
  return columns.join("  ").trimEnd();
}

const show = defineSubCommand({
  summary: "Show a run with every answer, by default the latest",
  words: "[ID]",
  wordCount: [0, 1],
  flags: FLAGS,
  async run(invocation) {
    const [ref = "latest"] = invocation.words;
    const folder = locateRun(await workspaceOf(invocation), ref);
    const run = openRun(folder);
    if (invocation.flags.json) printJson(publicRunOf(run));
    else printMarkdown(renderDocument(run));
    if (run.status !== "completed") log.info(adviceOn(summarize(folder)));
    return 0;
  },
});

/** Ctrl+C stops only the wait. */
const wait = defineSubCommand({
  summary: "Wait for a run, print its result and end with its exit code",
  words: "[ID]",
  wordCount: [0, 1],
  flags: FLAGS,
  async run(invocation) {
    const [ref = "latest"] = invocation.words;
    const workspace = await workspaceOf(invocation);
    const folder = locateRun(workspace, ref);
    const id = basename(folder);
    if (workerOf(workspace, folder)) log.info(`Waiting for run ${id}. To stop it: consilium runs cancel ${id}`);
    await waitForRun(workspace, folder);
    if (!existsSync(folder)) throw new ConsiliumError(`Run ${id} was refused or cancelled before anybody was asked.`);

    const run = openRun(folder);
    const exit = readDetachedExit(workspace, id);
    for (const warning of run.warnings) log.warn(warning);
    const hasResult = run.status !== "running" && run.plan.pendingRequest === undefined;
    if (hasResult) printRun(run, { json: invocation.flags.json });
    for (const error of exit?.errors ?? []) log.fail(error);
    if (run.status === "running") log.fail(adviceOn(summarize(folder)));
    else if (run.status !== "completed") log.info(adviceOn(summarize(folder)));

    if (exit) return exit.code;
    return hasResult ? exitCodeOf(run) : 1;
  },
});

const cancel = defineSubCommand({
  summary: "Stop a run, and keep the answers that have arrived",
  words: "ID",
  wordCount: [1, 1],
  flags: FLAGS,
  async run(invocation) {
    const [ref = ""] = invocation.words;
    const workspace = await workspaceOf(invocation);
    const folder = locateRun(workspace, ref);
    const id = basename(folder);
    const wasUnderWay = await cancelRun(workspace, folder);
    // A server removes a run that was cancelled before it was planned.
    const summary = existsSync(folder) ? summarize(folder) : undefined;
    const status = summary?.status ?? "cancelled";
    const cancelled = wasUnderWay && status === "cancelled";
    if (invocation.flags.json) printJson({ id, status, cancelled });
    else print(cancelled ? `Cancelled ${id}` : `Run ${id} had already ended: ${status}.`);
    if (cancelled && summary?.experts) log.info(adviceOn(summary));
    return 0;
  },
});

const stats = defineSubCommand({
  summary: "Show what the runs of all projects cost, and how each seat did",
  flags: FLAGS,
  async run(invocation) {
    const workspace = await workspaceOf(invocation);
    const stored = listRuns(runRoots(workspace));
    for (const { error } of stored) {
      if (error) log.warn(`Not counted: ${error}`);
    }
    const readable = stored.filter(({ error }) => !error);
    const runs = readable.map((summary) => ({ run: readRunFile(summary.dir), project: projectOfRun(summary) }));
    const counted = statsOf(runs, findingsOfAllBranches(workspace.env));
    if (invocation.flags.json) printJson(counted);
    else if (runs.length > 0) printMarkdown(renderStats(counted));
    else print("There are no stored runs yet. Those of an eval are not counted.");
    return 0;
  },
});

function findingsOfAllBranches(env: Env): ReviewFinding[] {
  return historyFiles(env).flatMap((file) => {
    try {
      return readHistory(file).findings;
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      log.warn(`Not counted: ${error.message}`);
      return [];
    }
  });
}

const rm = defineSubCommand({
  summary: "Remove runs",
  words: "ID...",
  wordCount: [1, Number.POSITIVE_INFINITY],
  flags: FLAGS,
  async run(invocation) {
    const workspace = await workspaceOf(invocation);
    // All are found before any is removed, so that one bad id removes nothing.
    const ids = invocation.words.map((ref) => basename(locateRun(workspace, ref)));
    const removed = [...new Set(ids)];
    removeRuns(runRoots(workspace), removed);
    if (invocation.flags.json) printJson({ removed });
    else print(removed.map((id) => `Removed ${id}`).join("\n"));
    return 0;
  },
});

export const runsCommand = defineGroup({
  subCommands: { list, show, wait, cancel, stats, rm },
  default: list,
  examples: [
    "consilium runs",
    "consilium runs show latest",
    "consilium runs wait latest --json",
    "consilium runs stats",
    "consilium runs rm 20260102-0304",
  ],
});
