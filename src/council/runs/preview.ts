import { modeNamed } from "../../frontends/shared/modes.ts";
import { estimateTokens } from "../../platform/prompt.ts";
import type { Preview } from "../../report/preview.ts";
import { ROUND_TOKENS } from "../engine/lookups.ts";
import { toRun } from "../engine/result.ts";
import { initialState } from "../engine/state.ts";
import type { Seat } from "../plan.ts";
import type { RunRequest } from "../request.ts";
import type { Workspace } from "../workspace.ts";
import type { PlannedRun } from "./planner.ts";
import { draftPlan, pendingCalls } from "./planner.ts";

/** What a run would send, without sending it. */
export function previewOf({ mode, plan, run, config }: Pick<PlannedRun, "mode" | "plan" | "run" | "config">): Preview {
  const pending = pendingCalls(mode, plan, run);
  const calls = pending.map(({ seat, prompt }) => ({
    agent: seat.name,
    model: seat.model,
    prompt,
    estimatedTokens: estimateTokens(prompt),
  }));
  const lookups = Math.max(0, ...plan.seats.map((seat) => seat.lookups ?? 0));
  const warnings = [...run.warnings];
  const chairPromptTemplate =
    mode.previewChair?.({ plan, config, warn: (_, ...messages) => void warnings.push(...messages) }) ?? "";
  return {
    mode: run.mode,
    tools: plan.settings.tools,
    expertPrompts: calls,
    lookups,
    mostCalls: pending.reduce((sum, { seat }) => sum + 1 + (seat.lookups ?? 0), 0),
    mostTokens: pending.reduce((sum, { seat, prompt }) => sum + mostTokens(prompt, seat), 0),
    chair: mode.hasChair ? { agent: plan.chairSeat.name, model: plan.chairSeat.model } : undefined,
    chairPromptTemplate,
    estimatedTokens: calls.reduce((sum, { estimatedTokens }) => sum + estimatedTokens, 0),
    warnings,
  };
}

/** The same from the config alone. It starts nothing, so a model that is left to OpenCode reads "opencode". */
export function previewDraft(workspace: Workspace, request: RunRequest): Preview {
  const mode = modeNamed(request.mode);
  const { config } = workspace;
  const { plan, warnings } = draftPlan(mode, workspace, config, request);
  return previewOf({ mode, plan, config, run: toRun(plan, initialState(plan, warnings)) });
}

/** Each round sends the prompt again, with the results of all rounds before it. */
function mostTokens(prompt: string, { lookups: rounds = 0 }: Seat): number {
  return (rounds + 1) * (estimateTokens(prompt) + (rounds * ROUND_TOKENS) / 2);
}
