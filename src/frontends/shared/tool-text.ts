// A run as a calling model reads it.

import type { AgentResult, CostReport } from "../../council/result.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { oneLine, stripControls, toJson } from "../../platform/text.ts";
import { renderAbsences, renderAnswers, renderOutcome } from "../../report/markdown.ts";
import { reviewInBrief, scopeInBrief, verdictInBrief } from "../../review/screen.ts";
import type { ConsiliumResult, ConsiliumRun } from "./result.ts";

export interface RunFigures extends Pick<ConsiliumResult, "success" | "totalTime" | "parallelTime" | "usage"> {
  run_id?: string;
  cost?: CostReport;
  consensus?: { agreement: string | null; averageSimilarity: number | null };
  experts: Pick<AgentResult, "agent" | "model" | "success" | "duration" | "errorCode" | "usage">[];
}

export function figuresOf(result: ConsiliumResult): RunFigures {
  const { id, success, totalTime, parallelTime, usage, metadata, experts } = result;
  const consensus = metadata?.consensus;
  return {
    run_id: id,
    success,
    totalTime,
    parallelTime,
    usage,
    cost: metadata?.cost,
    consensus: consensus && { agreement: consensus.agreement, averageSimilarity: consensus.averageSimilarity },
    experts: experts.map(({ agent, model, success, duration, errorCode, usage }) => ({
      agent,
      model,
      success,
      duration,
      errorCode,
      usage,
    })),
  };
}

export function renderFigures(figures: object): string {
  return `\`\`\`json\n${toJson(figures, 0)}\n\`\`\``;
}

/** The conclusion, every answer whole, `figures` as fenced JSON, and where the run was saved. */
export function renderToolText(result: ConsiliumResult, figures: object = figuresOf(result)): string {
  // A review's findings are its answers, already checked; the raw ones would invite trusting the unchecked.
  const withAnswers = !(result.review || result.dispute) || !result.success;
  return withRunFacts(paragraphs(result.text, renderAbsences(result)), result, figures, withAnswers);
}

/**
 * The conclusion of a review or of advice, without the details that a calling model seldom needs.
 * Nothing for another run, or for one whose answers are not summed up: those are read whole.
 */
export function conclusionInBrief(run: ConsiliumRun): string | undefined {
  const { review, advice, chair, success } = run;
  if (advice) return success && chair.success ? renderOutcome(run) : undefined;
  if (!review || review.unreadable.length > 0) return undefined;
  const findings = reviewInBrief({ ...run, review }, Number.POSITIVE_INFINITY);
  return stripControls(paragraphs(findings, renderAbsences(run), `${scopeInBrief(review)}.`, verdictInBrief(review)));
}

export function withRunFacts(
  conclusion: string,
  result: ConsiliumResult,
  figures: object,
  withAnswers = false,
): string {
  const { savedFile, artifacts } = result.metadata ?? {};
  const warnings = result.warnings?.map((warning) => `- ${oneLine(warning)}`).join("\n");
  return stripControls(
    paragraphs(
      conclusion,
      // Without a heading they would read as the last items of the chair's list.
      warnings && `## Warnings\n\n${warnings}`,
      withAnswers && renderAnswers(result),
      renderFigures(figures),
      savedFile && `**Saved to:** ${savedFile}`,
      artifacts && `**Artifacts:** ${artifacts.dir}`,
    ),
  );
}
