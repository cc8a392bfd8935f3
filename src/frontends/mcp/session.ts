// What the server holds between calls, and what the tools do with it.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../../council/plan.ts";
import { warningsOf } from "../../council/result.ts";
import { readRunFile } from "../../council/runs/format.ts";
import { RUN_ID } from "../../council/runs/id.ts";
import { projectRuns, runRoots } from "../../council/runs/store.ts";
import type { Workspace, WorkspaceOptions } from "../../council/workspace.ts";
import { UsageError } from "../../platform/errors.ts";
import { createService, modeNamed, openRun } from "../shared/modes.ts";
import type { ConsiliumRequest } from "../shared/result.ts";
import { cancelRun, runToFollowUp, waitForRun } from "../shared/stored-runs.ts";
import { type ToolArguments, toolRequest } from "../shared/tool-request.ts";
import { type Answer, answerOf, type Call, collect, neverStarted } from "./answers.ts";
import { Workspaces, withoutWorkspace } from "./workspaces.ts";

interface CouncilArguments extends ToolArguments {
  cwd?: string;
  wait_ms?: number;
  run_id?: string;
}

const NO_WORKSPACE = 'This host named no workspace, so the experts could read no files. Pass "cwd" to let them.';

export class McpSession {
  readonly workspaces: Workspaces;
  readonly service = createService({ stopsWhenIdle: true });

  constructor(start: WorkspaceOptions, roots: () => Promise<string[]>) {
    this.workspaces = new Workspaces(start, roots);
  }

  /** Starts a council, with `run_id` as a follow-up, and answers with its result, or its state when the wait is over. */
  async council(
    subject: Pick<ConsiliumRequest, "mode" | "finding">,
    args: CouncilArguments,
    call: Call,
  ): Promise<Answer> {
    const { workspace, previous } = await this.#placeOf(args);
    const asked = { ...toolRequest(args, workspace), ...subject };
    const request = forWorkspace(previous ? followUp(asked, runToFollowUp(previous, workspace)) : asked, workspace);
    return collect(this.service.start({ workspace, request }), call, args.wait_ms);
  }

  /** A run that a restart cut short is resumed; one that failed or was cancelled only with `resume`. */
  async wait(args: CouncilArguments & { run_id: string; resume?: boolean }, call: Call): Promise<Answer> {
    const { resume, cwd, wait_ms, max_cost: maxCost } = args;
    const id = await this.#idOf(args.run_id, cwd);
    const job = this.service.job(id);
    const resumesOwnJob = job?.phase === "finished" && resume;
    if (job && !resumesOwnJob) return collect(job, call, wait_ms);

    const named = await this.#openAbout(id, cwd);
    let run = job?.run;
    if (!run) {
      const folder = folderOf(id, named);
      const waitMs = wait_ms ?? named.config.mcp.waitMs;
      const giveUpAt = waitMs > 0 ? call.startedAt + waitMs : undefined;
      const isReleased = await waitForRun(named, folder, { giveUpAt, signal: call.signal });
      if (!existsSync(folder)) return neverStarted(id);
      run = openRun(folder);
      if (!isReleased) return answerOf(run);
    }
    const resumes = resume ?? wasCutShort(run);
    if (!resumes) return answerOf(asStopped(run));

    const workspace = cwd ? named : await this.workspaces.openFor(run);
    const asked = forWorkspace({ mode: run.mode, task: run.task, confined: true, overrides: { maxCost } }, workspace);
    // Another call may have resumed it meanwhile.
    const latest = this.service.job(id);
    if (latest && latest !== job) return collect(latest, call, wait_ms);
    return collect(this.service.resume(workspace, { run, stay: true }, asked), call, wait_ms);
  }

  /** Stops a run, whether this server or another process is working on it. */
  async cancel(ref: string, { signal }: Call): Promise<Answer> {
    const id = await this.#idOf(ref, undefined);
    const job = this.service.job(id);
    const run = job ? await this.service.cancel(id) : await this.#cancelStored(id, signal);
    return run ? { ...answerOf(run), failed: false } : neverStarted(id);
  }

  async close(): Promise<void> {
    await this.service.close();
    this.workspaces.close();
  }

  /** The workspace of a new run, and the run that it follows up. */
  async #placeOf({ run_id, cwd }: CouncilArguments): Promise<{ workspace: Workspace; previous?: Run }> {
    if (run_id === undefined) return { workspace: await this.workspaces.open(cwd) };
    const id = await this.#idOf(run_id, cwd);
    const named = await this.#openAbout(id, cwd);
    const previous = this.#endedRun(id, named);
    const workspace = cwd ? named : await this.workspaces.openFor(previous);
    return { workspace, previous };
  }

  /** Resolves to nothing if the run was cancelled before it was planned, since a server then removes it. */
  async #cancelStored(id: string, signal: AbortSignal): Promise<Run | undefined> {
    const workspace = await this.#openAbout(id, undefined);
    const folder = folderOf(id, workspace);
    await cancelRun(workspace, folder, signal);
    return existsSync(folder) ? asStopped(openRun(folder)) : undefined;
  }

  /** `latest` is never another project's. */
  async #idOf(ref: string, cwd: string | undefined): Promise<string> {
    if (ref !== "latest") return ref;
    const [latest] = projectRuns(await this.workspaces.open(cwd, true));
    if (latest) return latest.id;
    throw new UsageError("This project has no stored run.");
  }

  /** The workspace of a call about a run. If the run is untrusted, the folder's config is not even read. */
  async #openAbout(id: string, cwd: string | undefined): Promise<Workspace> {
    const untrusted = await this.workspaces.open(cwd, true);
    const folder = findFolder(id, untrusted);
    const run = folder === undefined ? undefined : readRunFile(folder);
    return run?.plan.settings.untrusted ? untrusted : this.workspaces.open(cwd);
  }

  #endedRun(id: string, workspace: Workspace): Run {
    const job = this.service.job(id);
    const isInMemory = job !== undefined && (job.run !== undefined || job.phase !== "finished");
    const run = isInMemory ? job.run : openRun(folderOf(id, workspace));
    if (run && run.status !== "running") return run;
    throw new UsageError(`Run ${id} has not ended. Call consilium_wait first.`);
  }
}

/** Adds the workspace's warnings, and takes the tools away when the host has named no workspace. */
function forWorkspace(request: ConsiliumRequest, workspace: Workspace): ConsiliumRequest {
  const warnings = warningsOf("config", workspace.warnings);
  if (workspace.membersCwd === undefined) return { ...request, warnings };
  const couldRead = modeNamed(request.mode).tools !== "none" && workspace.config.tools !== "none";
  return {
    ...withoutWorkspace(request, workspace),
    warnings: [...warnings, ...warningsOf("input", [couldRead && NO_WORKSPACE])],
  };
}

/** The earlier run decides the mode, so a tool that promises no chair must not be the one to pay for it. */
function followUp(request: ConsiliumRequest, run: Run): ConsiliumRequest {
  const mode = modeNamed(modeNamed(run.mode).followUp ?? run.mode);
  if (mode.hasChair && !modeNamed(request.mode).hasChair) {
    throw new UsageError(`Run ${run.id} was no comparison. Follow it up with consilium_run.`);
  }
  return { ...request, mode: mode.name, previous: { use: "follow-up", run, stay: true } };
}

/** Only a whole id: the start of one would give a model the runs of the user's other projects. */
function findFolder(id: string, workspace: Workspace): string | undefined {
  const folders = RUN_ID.test(id) ? runRoots(workspace).map((root) => join(root, id)) : [];
  return folders.find((each) => existsSync(join(each, "run.json")));
}

function folderOf(id: string, workspace: Workspace): string {
  const folder = findFolder(id, workspace);
  if (folder) return folder;
  throw new UsageError(`There is no run "${id}". Use the whole run_id that an earlier call returned, or ask again.`);
}

/** Whether a run that no process holds was stopped by a kill or a shutdown, and not by the user. */
function wasCutShort({ status, metadata }: Run): boolean {
  return status === "running" || (status === "cancelled" && metadata.interrupted === true);
}

/** A run whose process was killed is stored as running, though nobody is working on it. */
function asStopped(run: Run): Run {
  return run.status === "running" ? { ...run, status: "cancelled" } : run;
}
