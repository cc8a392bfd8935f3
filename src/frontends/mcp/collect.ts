// Waiting for a run within the time that a host gives a call.

import { setTimeout as sleep } from "node:timers/promises";
import type { RunEvent } from "../../council/engine/events.ts";
import { isAnswerOrChair } from "../../council/engine/events.ts";
import type { Run } from "../../council/plan.ts";
import type { Job } from "../../council/runs/job.ts";
import { holderOf } from "../../council/runs/locks.ts";
import { within } from "../../platform/time-limit.ts";
import type { Answer } from "./answers.ts";
import { answerOf, answerOfJob, stateOf } from "./answers.ts";

const POLL_MS = 250;

/** Cancelling the call stops the run; the end of the wait does not. */
export async function collect(job: Job, call: Call, waitMs = job.order.workspace.config.mcp.waitMs): Promise<Answer> {
  const listener = progressOf(job, call);
  job.listeners.add(listener);
  const cancel = (): void => job.cancel();
  call.signal.addEventListener("abort", cancel);
  if (call.signal.aborted) cancel();
  try {
    const run = await (waitMs > 0 ? within(Math.max(0, call.startedAt + waitMs - Date.now()), job.done) : job.done);
    if (run) return answerOf(run);
    await job.ensureStored();
    return job.phase === "finished" ? answerOf(await job.done) : answerOfJob(job);
  } finally {
    job.listeners.delete(listener);
    call.signal.removeEventListener("abort", cancel);
  }
}

/** Waits for another process, such as a second window's server, to let go of a stored run. Tells whether it has. */
export async function untilReleased(folder: string, { startedAt, signal }: Call, waitMs: number): Promise<boolean> {
  while (holderOf(folder) !== undefined) {
    if (waitMs > 0 && Date.now() >= startedAt + waitMs) return false;
    await sleep(POLL_MS, undefined, { signal });
  }
  return true;
}

/** Reports where the job stands, and gives the listener that reports the rest. The total is the experts and a chair. */
function progressOf(job: Job, call: Call): (event: RunEvent) => void {
  let done = 0;
  const report = (message: string): void => call.progress(done, job.run && job.run.plan.seats.length + 1, message);
  const begin = ({ id, plan: { seats } }: Run): void =>
    report(`Run ${id}: asking ${seats.map(({ name }) => name).join(", ")}`);

  if (job.run && job.phase === "running") {
    done = job.run.experts.filter(({ success, errorCode }) => success || errorCode).length;
    begin(job.run);
  } else if (job.phase === "queued") report(`Run ${job.id}: queued`);
  // Its id is not in the store yet.
  else if (job.phase === "planning") report("Preparing the run");

  return (event) => {
    if (event.type === "run_start") {
      done = event.run.experts.filter(({ success }) => success).length;
      begin(event.run);
    } else if (event.type === "retry") report(`${event.agent}: ${event.failure.code}, trying again`);
    else if (event.type === "lookup") report(`${event.agent}: look-up round ${event.round}`);
    else if (event.type === "fallback") report(`${event.agent}: ${event.failure.code}, moving to ${event.model}`);
    else if (event.type === "member_end" && isAnswerOrChair(event)) {
      const experts = job.run?.plan.seats.length ?? 0;
      done = event.role === "chair" ? experts + 1 : Math.min(experts, done + 1);
      report(`${event.agent}: ${stateOf(event.result)}`);
    }
  };
}

/** One call of a tool by the host. */
export interface Call {
  /** Aborted when the host cancels the call. */
  signal: AbortSignal;
  /** In milliseconds since the epoch. The host's clock runs from here. */
  startedAt: number;
  /** `done` of `total` members have finished. */
  progress(done: number, total: number | undefined, message: string): void;
}
