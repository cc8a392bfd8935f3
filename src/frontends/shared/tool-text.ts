// A run as a calling model reads it.

import type { AgentResult, CostReport } from "../../council/result.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { oneLine, stripControls, toJson } from "../../platform/text.ts";
import { renderAbsences, renderAnswers } from "../../report/markdown.ts";
import type { ConsiliumResult } from "./result.ts";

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
  const { savedFile, artifacts } = result.metadata ?? {};
  // A review's findings are its answers, already checked; the raw ones would invite trusting the unchecked.
  const withAnswers = !(result.review || result.dispute) || !result.success;
  const warnings = result.warnings?.map((warning) => `- ${oneLine(warning)}`).join("\n");
  return stripControls(
    paragraphs(
      result.text,
      renderAbsences(result),
      // Without a heading they would read as the last items of the chair's list.
      warnings && `## Warnings\n\n${warnings}`,
      withAnswers && renderAnswers(result),
      renderFigures(figures),
      savedFile && `**Saved to:** ${savedFile}`,
      artifacts && `**Artifacts:** ${artifacts.dir}`,
    ),
  );
}
