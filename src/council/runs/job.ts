// One run from its request to its last save. It outlives the call that started it.

import { recordRun } from "../../catalog/track-record.ts";
import type { Harnesses } from "../../harness/harness.ts";
import { maskSecrets } from "../../secrets/mask.ts";
import { analyzeConsensus } from "../consensus.ts";
import type { RunEvent } from "../engine/events.ts";
import { type Executed, execute } from "../engine/execute.ts";
import type { Entry } from "../log.ts";
import type { Run } from "../plan.ts";
import { runOf } from "../projection.ts";
import type { RunRequest, UnplannedRun } from "../request.ts";
import { addWarnings, warningsOf } from "../result.ts";
import type { Workspace } from "../workspace.ts";
import { watchForCancel } from "./locks.ts";
import { blankPlan, type PlannedRun } from "./planner.ts";
import { type Publisher, RunWriter, writeOutput } from "./writer.ts";

interface JobServices {
  plan(order: UnplannedRun, signal: AbortSignal): Promise<PlannedRun>;
  withHarnesses<Result>(workspace: Workspace, work: (harnesses: Harnesses) => Promise<Result>): Promise<Result>;
  queue: JobQueue;
  publisher: Publisher;
}

export interface StartOptions {
  signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
  /** Called before anybody is asked. It refuses the run by rejecting. */
  onPlanned?(planned: PlannedRun): Promise<void>;
  /** For a caller that has only the id: a run that asks nobody is stored too, and so is a refusal after `ensureStored`. */
  alwaysStore?: boolean;
}

export class Job {
  /** Planning can take a while: it may fetch a pull request, or download the catalog. */
  phase: "planning" | "queued" | "running" | "finished" = "planning";
  /** As it was last saved. Absent until it is planned. */
  run: Run | undefined;
  /** Settles when the run has ended and is saved. Rejects for a request that was refused. */
  readonly done: Promise<Run>;
  readonly listeners = new Set<(event: RunEvent) => void>();
  readonly #controller = new AbortController();
  readonly #signal: AbortSignal;
  readonly #planned: Promise<PlannedRun>;
  readonly #alwaysStore: boolean;
  /** Holds the id in the store while the run is planned. */
  #reservation: { writer: RunWriter; run: Run } | undefined;
  #isInterrupted = false;

  constructor(
    readonly id: string,
    readonly order: PlannedRun | UnplannedRun,
    { signal, onEvent, onPlanned, alwaysStore = false }: StartOptions,
    private readonly services: JobServices,
  ) {
    this.#signal = signal ? AbortSignal.any([signal, this.#controller.signal]) : this.#controller.signal;
    if (onEvent) this.listeners.add(onEvent);
    this.#alwaysStore = alwaysStore;
    const stopWatching = watchForCancel(order.workspace, id, () => this.cancel());
    this.#planned = this.#plan(onPlanned);
    this.done = this.#planned
      .then((planned) => this.#execute(planned))
      .finally(() => {
        this.phase = "finished";
        stopWatching();
        this.#endReservation();
      });
  }

  cancel(): void {
    this.#controller.abort();
  }

  interrupt(): void {
    this.#isInterrupted = true;
    this.cancel();
  }

  /** Call it before giving out the id. A run that is still being planned is stored as its request, to be planned anew. */
  async ensureStored(): Promise<void> {
    const { id, order } = this;
    if ("run" in order || order.request.previous?.use === "resume") return;
    const { workspace, request } = order;
    // The store holds no secrets, and a masked request would not be the same request.
    const { secrets } = await maskSecrets(textsIn({ ...request, previous: undefined }).join("\n"));
    if (secrets.length > 0) await this.#planned;
    if (this.phase !== "planning" || this.#reservation) return;
    const run = pendingRun(id, workspace, request);
    const settings = { ...workspace, config: { ...workspace.config, artifacts: false } };
    const writer = new RunWriter(run, settings, this.services.publisher, false);
    this.#reservation = { writer, run };
    writer.save(run);
  }

  async #plan(onPlanned: StartOptions["onPlanned"]): Promise<PlannedRun> {
    const planned = "run" in this.order ? this.order : await this.services.plan(this.order, this.#signal);
    await onPlanned?.(planned);
    return planned;
  }

  /** For a run that ended before it began. An interrupted one stays as it is, to be planned anew. */
  #endReservation(): void {
    if (!this.#reservation) return;
    const { writer, run } = this.#reservation;
    if (this.#alwaysStore) {
      const stopped = this.#signal.aborted ? "cancelled" : undefined;
      writer.save(runOf(run.plan, [{ type: "end", elapsed: 0, outcome: { text: "", success: false }, stopped }]));
    }
    if (this.#alwaysStore || this.#isInterrupted) writer.unlock();
    else writer.remove();
  }

  async #execute(planned: PlannedRun): Promise<Run> {
    const { mode, config, workspace, resumed } = planned;
    const { withHarnesses, queue, publisher } = this.services;
    const signal = this.#signal;
    if ("request" in this.order) signal.throwIfAborted();
    let { run } = planned;
    this.run = run;
    const hasEnded = run.status !== "running";
    if (hasEnded && (resumed || !this.#alwaysStore)) {
      writeOutput(run, { ...workspace, config }, publisher);
      return run;
    }

    const isReserved = this.#reservation !== undefined;
    this.#reservation?.writer.unlock();
    this.#reservation = undefined;
    const writer = new RunWriter(run, { ...workspace, config }, publisher, resumed || isReserved);
    const plan = { ...run.plan, id: writer.id };
    const log = [...run.log];
    const save = (): void => {
      run = runOf(plan, [...log], writer.isKept);
      writer.save(run);
      this.run = run;
    };
    const onEvent = (event: RunEvent): void => {
      for (const listener of this.listeners) listener(event);
    };

    this.phase = "queued";
    save();
    if (hasEnded) {
      writer.finish(run);
      return run;
    }

    await queue.enter(config.mcp.maxRuns, signal);
    try {
      this.phase = "running";
      onEvent({ type: "run_start", run });
      const options = { plan, log, config, env: workspace.env, signal, onEvent, save };
      const executed = await withHarnesses(workspace, (harnesses) => execute(mode, { ...options, harnesses }));
      log.push(this.#endEntry(executed, runOf(plan, log)));
      save();
    } finally {
      queue.leave();
      if (config.runs.save) addWarnings(run, warningsOf("not-saved", [recordRun(run, workspace.env)]));
      writer.finish(run);
    }
    return run;
  }

  #endEntry({ outcome, wasCancelled, elapsed }: Executed, { plan, experts }: Run): Entry {
    const cause = this.#isInterrupted ? "interrupted" : "cancelled";
    const end = { type: "end", elapsed, outcome, stopped: wasCancelled ? cause : undefined } as const;
    if (!plan.settings.consensus || experts.length === 0) return end;
    const consensus = analyzeConsensus(experts);
    return { ...end, consensus, appendix: this.services.publisher.appendix(consensus) };
  }
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

function pendingRun(id: string, { cwd, untrusted }: Workspace, request: RunRequest): Run {
  const settings = { tools: "none", consensus: false, untrusted } as const;
  const plan = blankPlan({ name: request.mode, hasChair: false }, id, cwd, settings);
  return runOf({ ...plan, task: request.task, pendingRequest: request }, []);
}

/** Limits the runs that go on at once. The limit comes with each run, since each has its own config. */
export class JobQueue {
  readonly #waiting: (() => void)[] = [];
  #running = 0;

  /** A cancelled run goes through at once: it asks nobody, and is saved as cancelled. */
  async enter(most: number, signal: AbortSignal): Promise<void> {
    while (this.#running >= most && !signal.aborted) {
      await new Promise<void>((wake) => {
        this.#waiting.push(wake);
        signal.onabort = () => wake();
      });
    }
    this.#running++;
  }

  leave(): void {
    this.#running--;
    for (const wake of this.#waiting.splice(0)) wake();
  }
}
