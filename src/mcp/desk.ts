// What the server holds between calls, and what the tools do with it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Workspace, WorkspaceOptions } from "../config/workspace.ts";
import { UsageError } from "../core/errors.ts";
import type { Run } from "../core/run.ts";
import { requestFrom } from "../council/earlier.ts";
import type { Plan } from "../council/plan.ts";
import type { Request } from "../council/request.ts";
import { type ToolArguments, toolRequest } from "../council/tool-request.ts";
import type { Harnesses } from "../harness/harness.ts";
import { RUN_ID } from "../runs/id.ts";
import { holderOf } from "../runs/lock.ts";
import { loadRun, runRoots } from "../runs/store.ts";
import { prepareRun } from "../setup/prepare.ts";
import { answerOf, neverHeld } from "./answers.ts";
import { collect, untilReleased } from "./collect.ts";
import { type Job, Jobs } from "./jobs.ts";
import { type Place, Places, withoutWorkspace } from "./places.ts";
import type { Answer, Call } from "./tool.ts";
import { type Lease, WarmHarnesses } from "./warm-harnesses.ts";

interface CouncilArguments extends ToolArguments {
  cwd?: string;
  wait_ms?: number;
  run_id?: string;
}

/** Adds what is a mode's own to what the shared arguments ask. */
type Complete = (asked: Omit<Request, "mode">, workspace: Workspace, signal: AbortSignal) => Request | Promise<Request>;

const NO_WORKSPACE = 'This host named no workspace, so the experts could read no files. Pass "cwd" to let them.';

export class Desk {
  readonly places: Places;
  readonly #harnesses = new WarmHarnesses();
  readonly #jobs = new Jobs();
  #closing = false;

  constructor(start: WorkspaceOptions, roots: () => Promise<string[]>) {
    this.places = new Places(start, roots);
  }

  /** Starts a council, with `run_id` as a follow-up, and answers with its result, or its state when the wait is over. */
  async council(args: CouncilArguments, call: Call, complete: Complete): Promise<Answer> {
    const { cwd, wait_ms, run_id } = args;
    const named = await this.places.open(cwd);
    const earlier = run_id === undefined ? undefined : this.#ended(run_id, named);
    const place = earlier && !cwd ? await this.places.openFor(earlier) : named;
    const asked = toolRequest(args, place.workspace);
    const job = this.#start(place, async (signal) => {
      const request = await complete(asked, place.workspace, signal);
      return earlier ? followUp(request, earlier) : request;
    });
    return collect(job, call, wait_ms);
  }

  /** A run that a restart cut short is resumed; one that failed or was cancelled only with `resume`. */
  async wait(args: CouncilArguments & { run_id: string; resume?: boolean }, call: Call): Promise<Answer> {
    const { run_id: id, resume, cwd, wait_ms, max_cost: maxCost } = args;
    const job = this.#jobs.get(id);
    if (job && !(job.stage === "finished" && resume)) return collect(job, call, wait_ms);

    const asked = await this.places.open(cwd);
    let run = job?.run;
    if (!run) {
      const folder = folderOf(id, asked);
      const isFree = await untilReleased(folder, call, wait_ms ?? asked.workspace.config.mcp.waitMs);
      run = loadRun(folder);
      if (!isFree) return answerOf(run);
    }
    if (!(resume ?? wasCutShort(run))) return answerOf(asStopped(run));

    const place = cwd ? asked : await this.places.openFor(run);
    const request = {
      ...requestFrom({ use: "resume", run }),
      confined: true,
      overrides: { maxCost },
      metadata: { interrupted: undefined },
    };
    // Another call may have resumed it meanwhile.
    const latest = this.#jobs.get(id);
    return collect(latest && latest !== job ? latest : this.#start(place, () => request, id), call, wait_ms);
  }

  async cancel(id: string): Promise<Answer> {
    const job = this.#jobs.get(id);
    if (job) {
      job.cancel();
      const run = await job.done.catch((error: unknown) => (job.run ? Promise.reject(error) : undefined));
      return run ? { ...answerOf(run), failed: false } : neverHeld(id);
    }
    const folder = folderOf(id, await this.places.open(undefined));
    const holder = holderOf(folder);
    if (holder !== undefined) throw new UsageError(`Run ${id} belongs to ${holder}. Cancel it there.`);
    return { ...answerOf(asStopped(loadRun(folder))), failed: false };
  }

  /** Lends the warm harnesses of a place to work that is no council. */
  async withHarnesses<Result>(place: Place, work: (harnesses: Harnesses) => Promise<Result>): Promise<Result> {
    const { harnesses, release } = this.#lease(place);
    return work(harnesses).finally(release);
  }

  /** Stops the runs under way, and refuses new ones. */
  stopRuns(): Promise<void> {
    this.#closing = true;
    return this.#jobs.close();
  }

  async close(): Promise<void> {
    await this.#harnesses.close();
    this.places.close();
  }

  #start(place: Place, build: (signal: AbortSignal) => Request | Promise<Request>, id?: string): Job {
    if (this.#closing) throw new UsageError("The server is shutting down, so nobody was asked.");
    const { workspace, scratch } = place;
    const lease = this.#lease(place);
    const prepare = async (signal: AbortSignal): Promise<Plan> => {
      const asked = await build(signal);
      const request = scratch ? withoutWorkspace(asked, place) : asked;
      const plan = await prepareRun(workspace, request, { harnesses: lease.harnesses, signal });
      const couldRead = request.mode === "advise" && workspace.config.tools !== "none";
      plan.run.warnings.unshift(...workspace.warnings, ...(scratch && couldRead ? [NO_WORKSPACE] : []));
      return plan;
    };
    return this.#jobs.start({ id, waitMs: workspace.config.mcp.waitMs, lease, prepare });
  }

  #ended(id: string, place: Place): Run {
    const job = this.#jobs.get(id);
    const run = job && (job.run || job.stage !== "finished") ? job.run : loadRun(folderOf(id, place));
    if (run && run.status !== "running") return run;
    throw new UsageError(`Run ${id} has not ended. Call consilium_wait first.`);
  }

  #lease({ workspace, scratch }: Place): Lease {
    return this.#harnesses.lease({ ...workspace, cwd: scratch ?? workspace.cwd });
  }
}

/** The earlier run decides the mode, so a tool that promises no chair must not be the one to pay for it. */
function followUp(request: Request, run: Run): Request {
  const following = requestFrom({ use: "follow-up", run }, request.task);
  if (request.mode === "compare" && following.mode !== "compare") {
    throw new UsageError(`Run ${run.id} was no comparison. Follow it up with consilium_run.`);
  }
  return { ...request, ...following };
}

/** Only a whole id: `latest` or the start of one would give a model the runs of the user's other projects. */
function folderOf(id: string, { workspace }: Place): string {
  const folders = RUN_ID.test(id) ? runRoots(workspace).map((root) => join(root, id)) : [];
  const folder = folders.find((each) => existsSync(join(each, "run.json")));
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
