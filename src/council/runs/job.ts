// One run from its request to its last save. It outlives the call that started it.

import { recordRun } from "../../catalog/track-record.ts";
import { OPENCODE } from "../../config/model-names.ts";
import type { Harnesses } from "../../harness/harness.ts";
import { TimeLimit } from "../../platform/time-limit.ts";
import { maskSecrets } from "../../secrets/mask.ts";
import type { RunEvent } from "../engine/events.ts";
import { executeStages } from "../engine/execute.ts";
import { toRun } from "../engine/result.ts";
import { initialState } from "../engine/state.ts";
import type { Run, RunPlan } from "../plan.ts";
import { addWarnings } from "../plan.ts";
import type { RunRequest, UnplannedRun } from "../request.ts";
import { warningsOf } from "../result.ts";
import type { Workspace } from "../workspace.ts";
import { watchForCancel } from "./locks.ts";
import type { PlannedRun } from "./planner.ts";
import { RunWriter } from "./writer.ts";

interface JobServices {
  plan(order: UnplannedRun, signal: AbortSignal): Promise<PlannedRun>;
  withHarnesses<Result>(workspace: Workspace, work: (harnesses: Harnesses) => Promise<Result>): Promise<Result>;
  queue: JobQueue;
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
  readonly #limit: TimeLimit;
  readonly #planned: Promise<PlannedRun>;
  readonly #alwaysStore: boolean;
  /** Holds the id in the store while the run is planned. */
  #reservation: { writer: RunWriter; run: Run } | undefined;
  #isInterrupted = false;

  constructor(
    readonly id: string,
    readonly order: PlannedRun | UnplannedRun,
    { signal, onEvent, onPlanned, alwaysStore = false }: StartOptions,
    services: JobServices,
  ) {
    this.#limit = new TimeLimit(signal);
    if (onEvent) this.listeners.add(onEvent);
    this.#alwaysStore = alwaysStore;
    const stopWatching = watchForCancel(order.workspace, id, () => this.cancel());
    const planning = "plan" in order ? Promise.resolve(order) : services.plan(order, this.#limit.signal);
    this.#planned = onPlanned ? planning.then((planned) => onPlanned(planned).then(() => planned)) : planning;
    this.done = this.#planned
      .then((planned) => this.#execute(planned, services))
      .finally(() => {
        this.phase = "finished";
        stopWatching();
        this.#limit.release();
        this.#endReservation();
      });
  }

  cancel(): void {
    this.#limit.abort();
  }

  interrupt(): void {
    this.#isInterrupted = true;
    this.cancel();
  }

  /** Call it before giving out the id. A run that is still being planned is stored as its request, to be planned anew. */
  async ensureStored(): Promise<void> {
    const { id, order } = this;
    if ("plan" in order || order.request.previous?.use === "resume") return;
    const { workspace, request } = order;
    const texts = [
      request.task,
      request.context?.piped,
      request.hostAnswer,
      request.decide?.criteria,
      ...(request.decide?.options ?? []),
    ];
    // The store holds no secrets, and a masked request would not be the same request.
    if ((await maskSecrets(texts.join("\n"))).secrets.length > 0) await this.#planned;
    if (this.phase !== "planning" || this.#reservation) return;
    const run = pendingRun(id, workspace, request);
    const writer = new RunWriter(run, { ...workspace, config: { ...workspace.config, artifacts: false } }, false);
    this.#reservation = { writer, run };
    writer.save(run);
  }

  /** For a run that ended before it began. An interrupted one stays as it is, to be planned anew. */
  #endReservation(): void {
    if (!this.#reservation) return;
    const { writer, run } = this.#reservation;
    if (this.#alwaysStore) writer.save({ ...run, status: this.#limit.signal.aborted ? "cancelled" : "failed" });
    if (this.#alwaysStore || this.#isInterrupted) writer.unlock();
    else writer.remove();
  }

  async #execute(planned: PlannedRun, { withHarnesses, queue }: JobServices): Promise<Run> {
    const { mode, state, config, workspace, resumed } = planned;
    const { signal } = this.#limit;
    if (!("plan" in this.order)) signal.throwIfAborted();
    this.run = planned.run;
    const hasEnded = planned.run.status !== "running";
    if (hasEnded && (resumed || !this.#alwaysStore)) return planned.run;

    const isReserved = this.#reservation !== undefined;
    this.#reservation?.writer.unlock();
    this.#reservation = undefined;
    const writer = new RunWriter(planned.run, { ...workspace, config }, resumed || isReserved);
    const plan = { ...planned.plan, id: writer.id };
    let run = planned.run;
    const save = (): void => {
      const interrupted = this.#isInterrupted || undefined;
      run = toRun({ ...plan, metadata: { ...plan.metadata, interrupted } }, state, writer.isKept ? plan.id : undefined);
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
      await withHarnesses(workspace, (harnesses) =>
        executeStages(mode, plan, state, { config, env: workspace.env, harnesses, signal, onEvent, save }),
      );
    } finally {
      queue.leave();
      if (config.runs.save) addWarnings(run, warningsOf("not-saved", [recordRun(run, workspace.env)]));
      writer.finish(run);
    }
    return run;
  }
}

function pendingRun(id: string, { cwd, config, untrusted }: Workspace, request: RunRequest): Run {
  const plan: RunPlan = {
    id,
    createdAt: new Date().toISOString(),
    mode: request.mode,
    task: request.task,
    cwd,
    seats: [],
    chairSeat: { name: config.chair.agent, model: OPENCODE, fallbacks: [], timeout: 0, retries: 0 },
    settings: { tools: "none", consensus: false, untrusted },
    brief: { parts: [], skipped: [] },
    thread: [],
    metadata: {},
  };
  return { ...toRun(plan, initialState(plan, [])), pendingRequest: request };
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
