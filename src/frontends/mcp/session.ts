// What the server holds between calls, and what the tools do with it.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Run } from "../../council/plan.ts";
import { warningsOf } from "../../council/result.ts";
import { RUN_ID } from "../../council/runs/id.ts";
import { holderOf } from "../../council/runs/locks.ts";
import { loadRun, projectRuns, readRunFile, runRoots } from "../../council/runs/store.ts";
import type { Workspace, WorkspaceOptions } from "../../council/workspace.ts";
import { UsageError } from "../../platform/errors.ts";
import { followUpMode, modeNamed } from "../shared/modes.ts";
import type { ConsiliumRequest } from "../shared/request.ts";
import { createService } from "../shared/service.ts";
import type { ToolArguments } from "../shared/tool-request.ts";
import { toolRequest } from "../shared/tool-request.ts";
import type { Answer } from "./answers.ts";
import { answerOf, neverStarted } from "./answers.ts";
import type { Call } from "./collect.ts";
import { collect, untilReleased } from "./collect.ts";
import { Workspaces, withoutWorkspace } from "./workspaces.ts";

interface CouncilArguments extends ToolArguments {
  cwd?: string;
  wait_ms?: number;
  run_id?: string;
}

/** Adds what is a tool's own to what the shared arguments ask. */
type Complete = (asked: Omit<ConsiliumRequest, "mode">) => ConsiliumRequest;

const NO_WORKSPACE = 'This host named no workspace, so the experts could read no files. Pass "cwd" to let them.';

export class McpSession {
  readonly workspaces: Workspaces;
  readonly service = createService({ stopsWhenIdle: true });

  constructor(start: WorkspaceOptions, roots: () => Promise<string[]>) {
    this.workspaces = new Workspaces(start, roots);
  }

  /** Starts a council, with `run_id` as a follow-up, and answers with its result, or its state when the wait is over. */
  async council(args: CouncilArguments, call: Call, complete: Complete): Promise<Answer> {
    const { cwd, wait_ms } = args;
    const run_id = args.run_id && (await this.#idOf(args.run_id, cwd));
    const named = await (run_id === undefined ? this.workspaces.open(cwd) : this.#openAbout(run_id, cwd));
    const previous = run_id === undefined ? undefined : this.#ended(run_id, named);
    const workspace = previous && !cwd ? await this.workspaces.openFor(previous) : named;
    const asked = complete(toolRequest(args, workspace));
    const request = forWorkspace(previous ? followUp(asked, previous) : asked, workspace);
    return collect(this.service.start({ workspace, request }), call, wait_ms);
  }

  /** A run that a restart cut short is resumed; one that failed or was cancelled only with `resume`. */
  async wait(args: CouncilArguments & { run_id: string; resume?: boolean }, call: Call): Promise<Answer> {
    const { resume, cwd, wait_ms, max_cost: maxCost } = args;
    const id = await this.#idOf(args.run_id, cwd);
    const job = this.service.job(id);
    if (job && !(job.phase === "finished" && resume)) return collect(job, call, wait_ms);

    const named = await this.#openAbout(id, cwd);
    let run = job?.run;
    if (!run) {
      const folder = folderOf(id, named);
      const isFree = await untilReleased(folder, call, wait_ms ?? named.config.mcp.waitMs);
      run = loadRun(folder);
      if (!isFree) return answerOf(run);
    }
    if (!(resume ?? wasCutShort(run))) return answerOf(asStopped(run));

    const workspace = cwd ? named : await this.workspaces.openFor(run);
    const asked = forWorkspace({ mode: run.mode, task: run.task, confined: true, overrides: { maxCost } }, workspace);
    // Another call may have resumed it meanwhile.
    const latest = this.service.job(id);
    return collect(
      latest && latest !== job ? latest : this.service.resume(workspace, { run, stay: true }, asked),
      call,
      wait_ms,
    );
  }

  async cancel(ref: string): Promise<Answer> {
    const id = await this.#idOf(ref, undefined);
    if (this.service.job(id)) {
      const run = await this.service.cancel(id);
      return run ? { ...answerOf(run), failed: false } : neverStarted(id);
    }
    const folder = folderOf(id, await this.#openAbout(id, undefined));
    const holder = holderOf(folder);
    if (holder !== undefined) throw new UsageError(`Run ${id} belongs to ${holder}. Cancel it there.`);
    return { ...answerOf(asStopped(loadRun(folder))), failed: false };
  }

  async close(): Promise<void> {
    await this.service.close();
    this.workspaces.close();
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

  #ended(id: string, workspace: Workspace): Run {
    const job = this.service.job(id);
    const run = job && (job.run || job.phase !== "finished") ? job.run : loadRun(folderOf(id, workspace));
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
  const mode = followUpMode(run);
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

/** For a run that no process holds. */
function wasCutShort({ status, metadata }: Run): boolean {
  return status === "running" || (status === "cancelled" && metadata.interrupted === true);
}

/** A run whose process was killed is stored as running, though nobody is working on it. */
function asStopped(run: Run): Run {
  return run.status === "running" ? { ...run, status: "cancelled" } : run;
}
