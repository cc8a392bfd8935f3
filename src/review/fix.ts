// Hands a brief to one coding agent. It is the only mode whose member is meant to edit files.

import { defineMode, defineStage } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import { askExperts } from "../council/prompts.ts";
import type { AgentResult } from "../council/result.ts";
import { UsageError } from "../platform/errors.ts";

const prompts = ({ task }: RunPlan): string[] => [task];

export const fix = defineMode({
  name: "fix",
  // Only the user's own command raises this to `agent`, so a stored run that came with a repository edits nothing.
  tools: "none",
  hasRoles: false,
  hasChair: false,
  isSolo: true,
  mayEdit: true,
  followUp: "compare",
  async adapt(plan, { request }) {
    if (!request.previous) return { plan, warnings: [] };
    throw new UsageError(
      "A fix cannot be resumed or replayed, since the files have changed. Run `consilium findings fix` again.",
    );
  },
  prompts,
  stages: [
    askExperts(prompts),
    defineStage("report", (_, [agent]: AgentResult[]) => ({
      text: agent?.text ?? "",
      success: agent?.success === true,
    })),
  ],
});
