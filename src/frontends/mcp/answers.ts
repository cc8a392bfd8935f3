// A run as the result of a tool.

import type { AgentResult } from "../../council/result.ts";
import { isComparison } from "../../council/result.ts";
import type { Job } from "../../council/runs/job.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { renderOutcome } from "../../report/markdown.ts";
import type { ConsiliumRun } from "../shared/result.ts";
import { figuresOf, renderFigures, renderToolText } from "../shared/tool-text.ts";

const NOT_YET_RUNNING: Partial<Record<Job["phase"], string>> = {
  planning: "It is being prepared; nobody has been asked yet.",
  queued: "It is waiting its turn behind other runs (mcp.maxRuns).",
};

export function answerOf(run: ConsiliumRun): Answer {
  const { id, status, review, decision, dispute, metadata } = run;
  if (status === "running") {
    return stillGoing(id, run.experts.map((expert) => `- ${expert.agent}: ${stateOf(expert)}`).join("\n"), run);
  }
  // Some hosts show a model the structured content alone, so it holds all that the text does.
  const figures = figuresOf(run);
  const experts = figures.experts.map((expert, index) => ({
    ...expert,
    text: review || decision || dispute || isComparison(run) ? undefined : run.experts[index]?.text,
  }));
  const { savedFile, artifacts } = metadata;
  const warnings = [...run.warnings, ...howToResume(run)];
  const text = renderOutcome(run);
  const data = { ...figures, status, text, experts, warnings, review, decision, dispute, savedFile, artifacts };
  return { text: renderToolText({ ...run, warnings }), data, failed: !run.success };
}

/** The state of a job that has not ended. */
export function answerOfJob({ id, phase, run }: Job): Answer {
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

export function stateOf({ success, errorCode }: AgentResult): string {
  return success ? "answered" : (errorCode ?? "working");
}

function stillGoing(id: string, state: string | undefined, run: ConsiliumRun | undefined): Answer {
  const text = paragraphs(
    `Run ${id} is still going. Call consilium_wait with run_id "${id}" for the result; do not start it again.`,
    state,
  );
  const figures = { run_id: id, ...(run ? figuresOf(run) : { experts: [] }), status: "running", success: false };
  // A client from before structured content reads the fenced JSON, whatever the outcome.
  return { text: paragraphs(text, renderFigures(figures)), data: { ...figures, warnings: run?.warnings ?? [], text } };
}

export interface Answer {
  text: string;
  /** As the tool's `output` describes it. */
  data: object;
  failed?: boolean;
}
