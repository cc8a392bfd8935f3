// What front ends do with stored runs, including those that another process is working on.

import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Config } from "../../config/schema.ts";
import { POLL_MS, requestCancel, workerOn } from "../../council/runs/locks.ts";
import { isInOwnStore } from "../../council/runs/previous-run.ts";
import { assertNotRunning, loadOwnRun, projectRuns, summarize } from "../../council/runs/store.ts";
import type { Workspace } from "../../council/workspace.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import { isInRepository } from "../../repo/branch.ts";
import { listFindings } from "../../review/branch-findings.ts";
import type { ListedFinding } from "../../review/findings-text.ts";
import { findingById, hasId } from "../../review/history.ts";
import { MODES, openRun } from "./modes.ts";
import type { ConsiliumRun, ListedRun } from "./result.ts";

/** On top of the time that the run's process has to stop its members. */
const CANCEL_MARGIN_MS = 30_000;

/** The project's runs, newest first. */
export function listProjectRuns(workspace: Workspace): ListedRun[] {
  return projectRuns(workspace).map(({ id, createdAt, status, mode, verdict, task }) => {
    return { id, createdAt, status, mode, verdict, task };
  });
}

export function isStored({ metadata }: ConsiliumRun, config: Config): boolean {
  return config.runs.save && !metadata.saveError;
}

/**
 * The findings with these ids. One that the branch does not remember is taken from the newest review that has it,
 * such as a review of a piped diff or of another commit.
 */
export async function findFindings(workspace: Workspace, ids: string[]): Promise<ListedFinding[]> {
  const known = (await isInRepository(workspace)) ? (await listFindings(workspace, true)).findings : [];
  const isKnown = (id: string): boolean => known.some((finding) => hasId(finding, id));
  const reviews = ids.every(isKnown) ? [] : projectRuns(workspace).filter(({ verdict }) => verdict !== undefined);
  for (const { id: run } of reviews) {
    const stored: ConsiliumRun | undefined = loadOwnRun(workspace, run, { modes: MODES, workspace });
    for (const { id, ...finding } of stored?.review?.findings ?? []) {
      if (id !== undefined && !isKnown(id)) known.push({ ...finding, id, onlyInRun: run });
    }
    if (ids.every(isKnown)) break;
  }
  return [...new Set(ids.map((id) => findingById(known, id)))];
}

/** Loads a run to build on. Throws if its answers are still coming. */
export function loadIdleRun(folder: string, workspace: Workspace): ConsiliumRun {
  assertNotRunning(folder);
  return openRun(folder, workspace);
}

/** The run that a follow-up to `run` is put to. A review that asked nobody has its answers in the one that it built on. */
export function runToFollowUp(run: ConsiliumRun, workspace: Workspace): ConsiliumRun {
  if (run.status !== "completed" || run.experts.length > 0) return run;
  const id = isInOwnStore(workspace, run) ? run.review?.previous : undefined;
  const earlier = id === undefined ? undefined : loadOwnRun(workspace, id, { modes: MODES, workspace });
  if (earlier) return runToFollowUp(earlier, workspace);
  throw new UsageError(`Run ${run.id} asked nobody, so it has no answers to follow up. Name another run, or ask anew.`);
}

interface WaitOptions {
  /** In milliseconds since the epoch. By default the wait has no end. */
  giveUpAt?: number;
  /** Aborting it rejects the wait, and leaves the run alone. */
  signal?: AbortSignal;
}

/** Waits until no process works on the run in `folder`. Resolves to false if it gave up first. */
export async function waitForRun(workspace: Workspace, folder: string, options: WaitOptions = {}): Promise<boolean> {
  const { giveUpAt = Number.POSITIVE_INFINITY, signal } = options;
  while (await isUnderWay(workspace, folder)) {
    if (Date.now() >= giveUpAt) return false;
    await sleep(POLL_MS, undefined, { signal });
  }
  return true;
}

/** Has the process that holds the run stop it, and waits for that. Resolves to false if no process held it. */
export async function cancelRun(workspace: Workspace, folder: string, signal?: AbortSignal): Promise<boolean> {
  if (!(await isUnderWay(workspace, folder))) return false;
  const request = requestCancel(folder);
  const giveUpAt = Date.now() + workspace.config.timeouts.shutdown + CANCEL_MARGIN_MS;
  if (!(await waitForRun(workspace, folder, { giveUpAt, signal }))) {
    const worker = workerOf(workspace, folder) ?? "another process";
    throw new ConsiliumError(`Run ${basename(folder)} has not stopped. It belongs to ${worker}; stop that instead.`);
  }
  request.withdraw();
  return true;
}

/** Names the process that is working on the run in `folder`, if one is. */
export function workerOf(workspace: Workspace, folder: string): string | undefined {
  return workerOn(workspace, basename(folder), folder);
}

async function isUnderWay(workspace: Workspace, folder: string): Promise<boolean> {
  if (workerOf(workspace, folder) !== undefined) return true;
  const { status } = summarize(folder);
  if (status !== "interrupted" && status !== "running") return false;
  // Between planning and running the lock is free for a moment, so a run that has not ended gets a second look.
  await sleep(POLL_MS);
  return workerOf(workspace, folder) !== undefined;
}
