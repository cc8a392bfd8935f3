// The same prompt to each model, with nothing added that would colour the answers. There is no chair.

import { defineMode, defineStage } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import { askExperts, contextsOf } from "../council/prompts.ts";
import type { AgentResult } from "../council/result.ts";
import { paragraphs } from "../platform/prompt.ts";
import { renderComparison } from "./comparison.ts";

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
