// The only way to run a council. Front ends parse a request, call this, and render the run.

import type { Harnesses, HarnessSettings } from "../../harness/harness.ts";
import { createHarnesses } from "../../harness/index.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import type { Mode } from "../mode.ts";
import type { Run } from "../plan.ts";
import type { PreviousRun, RunRequest, UnplannedRun } from "../request.ts";
import type { Workspace } from "../workspace.ts";
import { loadRun } from "./format.ts";
import { newRunId } from "./id.ts";
import { Job, JobQueue, type StartOptions } from "./job.ts";
import { type PlannedRun, type PlanOptions, planRun } from "./planner.ts";
import { resolvePrevious } from "./previous-run.ts";
import { locateRun } from "./store.ts";
import type { Publisher } from "./writer.ts";

/** Finished runs are read from the store. A few stay in memory too, for when saving is off or has failed. */
const FINISHED_KEPT = 10;

export interface ServiceOptions {
  modes: readonly Mode[];
  publisher: Publisher;
  /** Looks up what the council cannot, such as a pull request. */
  completeRequest?(request: RunRequest, workspace: Workspace, signal: AbortSignal): Promise<RunRequest>;
  /** For a host that has harnesses of its own. */
  createHarnesses?(settings: HarnessSettings): Harnesses;
  /** For a server: harnesses stop after `mcp.idleMs` without use, not only at `close`. */
  stopsWhenIdle?: boolean;
}

export class CouncilService {
  readonly #harnesses: HarnessPool;
  readonly #jobs = new Map<string, Job>();
  readonly #queue = new JobQueue();
  #isStopping = false;

  constructor(private readonly options: ServiceOptions) {
    this.#harnesses = new HarnessPool(options.createHarnesses ?? createHarnesses, options.stopsWhenIdle ?? false);
  }

  /** Fixes the seats, brief, limits and trust. It calls no model, so bad input is refused while it is still free. */
  async plan(
    here: Workspace,
    asked: RunRequest,
    options: Partial<Pick<PlanOptions, "signal" | "dry" | "id" | "shared">> = {},
  ): Promise<PlannedRun> {
    const { signal = new AbortController().signal } = options;
    const { modes, completeRequest } = this.options;
    const { workspace, request: resolved } = resolvePrevious(here, asked);
    const request = completeRequest ? await completeRequest(resolved, workspace, signal) : resolved;
    return this.withHarnesses(workspace, (harnesses) =>
      planRun(workspace, request, { ...options, modes, harnesses, signal }),
    );
  }

  /** Starts a planned run, or plans one in the background and then starts it. */
  start(order: PlannedRun | UnplannedRun, options: StartOptions = {}): Job {
    if (this.#isStopping) throw new UsageError("The server is shutting down, so nobody was asked.");
    const previous = "request" in order ? order.request.previous : undefined;
    const resumed = previous?.use === "resume" ? previous.run : undefined;
    const id = "run" in order ? order.run.id : (resumed?.id ?? this.#newId());
    // Held from now on, so that the harnesses that planning starts are still warm for the run.
    const lease = this.#harnesses.lease(order.workspace);
    const job = new Job(id, order, options, {
      plan: ({ workspace, request }, signal) => this.plan(workspace, request, { signal, id }),
      withHarnesses: (workspace, work) => this.withHarnesses(workspace, work),
      queue: this.#queue,
      publisher: this.options.publisher,
    });
    this.#jobs.set(id, job);
    const forget = (): void => {
      lease.release();
      // The map is kept in the order of finishing, so that a long run is not the first to go.
      this.#jobs.delete(id);
      // A resume that could not begin leaves the stored run to be tried again.
      if (job.run || !resumed) this.#jobs.set(id, job);
      const finished = [...this.#jobs].filter(([, each]) => each.phase === "finished");
      for (const [old] of finished.slice(0, -FINISHED_KEPT)) this.#jobs.delete(old);
    };
    job.done.then(forget, forget);
    return job;
  }

  /** Finishes a stored run, asking only for the replies that it lacks. */
  resume(
    workspace: Workspace,
    previous: Omit<PreviousRun, "use">,
    asked: Partial<RunRequest> = {},
    options?: StartOptions,
  ): Job {
    const { mode, task } = previous.run;
    return this.start(
      { workspace, request: { ...asked, mode, task, previous: { ...previous, use: "resume" } } },
      options,
    );
  }

  /** Stops a run of this service. Resolves to it as it ended, or to nothing if it had not been planned yet. */
  async cancel(id: string): Promise<Run | undefined> {
    const job = this.#jobs.get(id);
    job?.cancel();
    return job?.done.catch((error: unknown) => (job.run ? Promise.reject(error) : undefined));
  }

  /** A stored run, by its id, a unique start of it, a path from `cwd`, or `latest`. */
  get(workspace: Workspace, ref: string, cwd?: string): Run {
    return loadRun(locateRun(workspace, ref, cwd), { modes: this.options.modes, workspace });
  }

  /** A run that this service is working on, or has finished lately. */
  job(id: string): Job | undefined {
    return this.#jobs.get(id);
  }

  /** Lends a workspace's harnesses, which stay warm between uses. */
  async withHarnesses<Result>(workspace: Workspace, work: (harnesses: Harnesses) => Promise<Result>): Promise<Result> {
    const { harnesses, release } = this.#harnesses.lease(workspace);
    return work(harnesses).finally(release);
  }

  /** Stops the runs under way, marked so that waiting for one resumes it, and refuses new ones. */
  async interrupt(): Promise<void> {
    this.#isStopping = true;
    const jobs = [...this.#jobs.values()].filter(({ phase }) => phase !== "finished");
    for (const job of jobs) job.interrupt();
    await Promise.allSettled(jobs.map(({ done }) => done));
  }

  /** Leaves no process behind. */
  async close(): Promise<void> {
    await this.interrupt();
    await this.#harnesses.close();
  }

  #newId(): string {
    const id = newRunId(new Date());
    return this.#jobs.has(id) ? this.#newId() : id;
  }
}

interface PoolEntry {
  harnesses: Harnesses;
  cwd: string;
  /** The config and trust that they were started with. */
  config: string;
  users: number;
  stopped?: Promise<void>;
  idle?: ReturnType<typeof setTimeout>;
}

interface Lease {
  harnesses: Harnesses;
  release(): void;
}

/** Keeps each workspace's harnesses running between calls. */
class HarnessPool {
  readonly #byFolder = new Map<string, PoolEntry>();
  readonly #live = new Set<PoolEntry>();
  #closed = false;

  constructor(
    private readonly create: (settings: HarnessSettings) => Harnesses,
    private readonly stopsWhenIdle: boolean,
  ) {}

  lease(workspace: Workspace): Lease {
    const settings = { ...workspace, cwd: workspace.membersCwd ?? workspace.cwd };
    if (this.#closed) throw new ConsiliumError("The server is shutting down.");
    const { cwd } = settings;
    const config = JSON.stringify([settings.config, settings.untrusted]);
    const earlier = this.#byFolder.get(cwd);
    const entry = earlier?.config === config ? earlier : { harnesses: this.create(settings), cwd, config, users: 0 };
    this.#byFolder.set(cwd, entry);
    this.#live.add(entry);
    if (earlier && earlier !== entry && earlier.users === 0) void this.#stop(earlier);
    clearTimeout(entry.idle);
    entry.users++;

    const release = (): void => {
      if (--entry.users > 0 || entry.stopped || !this.stopsWhenIdle) return;
      // Harnesses whose config has changed were kept only for the runs that they carried.
      const idleMs = this.#byFolder.get(cwd) === entry ? settings.config.mcp.idleMs : 0;
      entry.idle = setTimeout(() => this.#stop(entry), idleMs);
    };
    return { harnesses: entry.harnesses, release };
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#live].map((entry) => this.#stop(entry)));
  }

  async #stop(entry: PoolEntry): Promise<void> {
    clearTimeout(entry.idle);
    if (this.#byFolder.get(entry.cwd) === entry) this.#byFolder.delete(entry.cwd);
    entry.stopped ??= entry.harnesses.close();
    await entry.stopped;
    this.#live.delete(entry);
  }
}
