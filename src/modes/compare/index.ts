// The same prompt to each model, with nothing added that would colour the answers. There is no chair.

import { paragraphs } from "../../domain/prompt.ts";
import type { AgentResult } from "../../domain/result.ts";
import type { RunPlan } from "../../domain/run.ts";
import { defineMode, defineStage } from "../../engine/mode.ts";
import { renderComparison } from "../../report/comparison.ts";
import { askExperts, contextsOf } from "../common.ts";

function prompts(plan: RunPlan): string[] {
  const { language } = plan.settings;
  return contextsOf(plan).map((context) => paragraphs(plan.task, context, language && `Write in ${language}.`));
}

const setSideBySide = defineStage("compare", (_, experts: AgentResult[]) => ({
  text: renderComparison(experts),
  success: experts.some(({ success }) => success),
}));

export const compare = defineMode({
  name: "compare",
  tools: "none",
  hasRoles: false,
  hasChair: false,
  example: 'consilium compare -m A -m B "Explain this"',
  prompts,
  stages: [askExperts(prompts), setSideBySide],
});
