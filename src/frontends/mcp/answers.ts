// A run as the answer to a tool call: its result, or its state when the time that a host gives a call is up.

import { isAnswerOrChair, type RunEvent } from "../../council/engine/events.ts";
import type { AgentResult } from "../../council/result.ts";
import type { Job } from "../../council/runs/job.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { within } from "../../platform/time-limit.ts";
import { renderOutcome } from "../../report/markdown.ts";
import type { Review, ReviewFinding } from "../../review/finding.ts";
import { warningsToSay } from "../shared/notices.ts";
import { describe } from "../shared/progress.ts";
import type { ConsiliumRun } from "../shared/result.ts";
import { isStored } from "../shared/stored-runs.ts";
import { conclusionInBrief, figuresOf, renderFigures, renderToolText, withRunFacts } from "../shared/tool-text.ts";

/** One call of a tool by the host. */
export interface Call {
  /** Aborted when the host cancels the call. */
  signal: AbortSignal;
  /** In milliseconds since the epoch. The host's clock runs from here. */
  startedAt: number;
  /** `done` of `total` members have finished. */
  progress(done: number, total: number | undefined, message: string): void;
}

export interface Answer {
  text: string;
  /** As the tool's `output` describes it. */
  data: object;
  failed?: boolean;
  /** What is sent in their place, unless the call asks for `detail`. */
  brief?: Pick<Answer, "text" | "data">;
}

const NOT_YET_RUNNING: Partial<Record<Job["phase"], string>> = {
  planning: "It is being prepared; nobody has been asked yet.",
  queued: "It is waiting its turn behind other runs (mcp.maxRuns).",
};

/** No later call can give the details of a run that is not stored, so it has no brief form. */
export function answerOf(run: ConsiliumRun, isKept = true): Answer {
  const { id, status, advice, review, decision, dispute, metadata } = run;
  if (status === "running") {
    const states = run.experts.map((expert) => `- ${expert.agent}: ${stateOf(expert)}`);
    return stillGoing(id, states.join("\n"), run);
  }
  const textHoldsAnswers = Boolean(review || decision || dispute) || ["compare", "fix"].includes(run.mode);
  // Some hosts show a model the structured content alone, so it holds all that the text does.
  const figures = figuresOf(run);
  const experts = figures.experts.map((expert, index) => ({
    ...expert,
    text: textHoldsAnswers ? undefined : run.experts[index]?.text,
  }));
  const { savedFile, artifacts } = metadata;
  const warnings = [...run.warnings, ...howToResume(run)];
  // The experts' positions are in `advice`, so `text` is the answer alone.
  const text = renderOutcome({ ...run, outcome: undefined });
  const facts = { ...figures, status, warnings, savedFile, artifacts };
  const data = { ...facts, text, experts, advice, review, decision, dispute };
  const whole = { text: renderToolText({ ...run, warnings }), data, failed: !run.success };

  const conclusion = isKept ? conclusionInBrief(run) : undefined;
  if (conclusion === undefined) return whole;
  const more = howToReadMore(run);
  const outcome = {
    advice: advice && { positions: advice.positions, actions: advice.actions },
    review: review && outlineOfReview(review),
  };
  const brief = {
    text: withRunFacts(paragraphs(conclusion, more), { ...run, warnings }, figures),
    data: { ...facts, text: advice ? text : conclusion, more, ...outcome },
  };
  return { ...whole, brief };
}

function outlineOfReview({ verdict, reason, previous, coverage, findings, fixed }: Review): object {
  return { verdict, reason, previous, coverage, findings: findings.map(outlineOf), fixed: fixed?.map(outlineOf) };
}

/** What a program needs to act on a finding. */
export function outlineOf(finding: ReviewFinding): object {
  const { id, status, severity, blocking, file, line, rejected, accepted, unverified } = finding;
  return { id, status, severity, blocking, file, line, rejected, accepted, unverified };
}

function howToReadMore({ id, review }: ConsiliumRun): string | undefined {
  if (!review) return `For every expert's answer, call consilium_wait with run_id "${id}" and detail: true.`;
  return review.findings.length > 0 ? READ_FINDINGS : undefined;
}

export const READ_FINDINGS = "For a finding's evidence and fix, call consilium_findings with its id in ids.";

/** The state of a job that has not ended. */
function answerOfJob({ id, phase, run }: Job): Answer {
  const state = NOT_YET_RUNNING[phase];
  return run && state === undefined ? answerOf(run) : stillGoing(id, state, run);
}

/** For a job that was cancelled before it had a run. */
export function neverStarted(id: string): Answer {
  const text = `Run ${id} was cancelled before anybody was asked.`;
  return { text, data: { run_id: id, status: "cancelled", success: false, text, experts: [], warnings: [] } };
}

/** A failure's own advice names the command line, which the calling model may not have. */
function howToResume({ id, status, experts, chair }: ConsiliumRun): string[] {
  const codes = [...experts, chair].flatMap(({ errorCode }) => errorCode ?? []);
  if (status !== "failed" || codes.length === 0) return [];
  const limit = codes.includes("COST_LIMIT") ? ", and a higher max_cost if the user agrees" : "";
  return [`To ask only those who have not answered, call consilium_wait with run_id "${id}" and resume: true${limit}.`];
}

function stateOf({ success, errorCode }: AgentResult): string {
  return success ? "answered" : (errorCode ?? "working");
}

function stillGoing(id: string, state: string | undefined, run: ConsiliumRun | undefined): Answer {
  const text = paragraphs(
    `Run ${id} is still going. Call consilium_wait with run_id "${id}" for the result; do not start it again.`,
    state,
  );
  const figures = { run_id: id, ...(run ? figuresOf(run) : { experts: [] }), status: "running", success: false };
  // A client that lacks structured content reads the fenced JSON, whatever the outcome.
  return { text: paragraphs(text, renderFigures(figures)), data: { ...figures, warnings: run?.warnings ?? [], text } };
}

/** Waits for a job of this server. Cancelling the call stops the run; the end of the wait does not. */
export async function collect(job: Job, call: Call, waitMs = job.order.workspace.config.mcp.waitMs): Promise<Answer> {
  const listener = reportProgress(job, call);
  job.listeners.add(listener);
  const cancel = (): void => job.cancel();
  call.signal.addEventListener("abort", cancel);
  if (call.signal.aborted) cancel();
  function answerTo(run: ConsiliumRun): Answer {
    const { config, env } = job.order.workspace;
    const isKept = isStored(run, config);
    return answerOf({ ...run, warnings: warningsToSay(run, { reader: "agent", env, remember: isKept }) }, isKept);
  }
  try {
    if (waitMs === 0) return answerTo(await job.done);
    const timeLeft = Math.max(0, call.startedAt + waitMs - Date.now());
    const run = await within(timeLeft, job.done);
    if (run) return answerTo(run);
    await job.ensureStored();
    return job.phase === "finished" ? answerTo(await job.done) : answerOfJob(job);
  } finally {
    job.listeners.delete(listener);
    call.signal.removeEventListener("abort", cancel);
  }
}

/** Reports where the job stands, and gives the listener that reports the rest. The total is the experts and a chair. */
function reportProgress(job: Job, call: Call): (event: RunEvent) => void {
  let done = 0;
  const report = (message: string): void => {
    const total = job.run ? job.run.plan.seats.length + 1 : undefined;
    call.progress(done, total, message);
  };
  const reportStart = ({ id, plan }: ConsiliumRun): void => {
    report(`Run ${id}: asking ${plan.seats.map(({ name }) => name).join(", ")}`);
  };

  if (job.phase === "planning") {
    // The id is not told yet, since it is not in the store.
    report("Preparing the run");
  } else if (job.phase === "queued") {
    report(`Run ${job.id}: queued`);
  } else if (job.phase === "running" && job.run) {
    done = job.run.experts.filter(({ success, errorCode }) => success || errorCode).length;
    reportStart(job.run);
  }

  return (event) => {
    if (event.type === "run_start") {
      done = event.run.experts.filter(({ success }) => success).length;
      return reportStart(event.run);
    }
    if (event.type === "member_end") {
      if (!isAnswerOrChair(event)) return;
      const experts = job.run?.plan.seats.length ?? 0;
      done = event.role === "chair" ? experts + 1 : Math.min(experts, done + 1);
    }
    const message = describe(event);
    if (message) report(message);
  };
}
