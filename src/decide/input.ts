import type { RunPlan } from "../council/plan.ts";

/** Nothing for a run of another mode. */
export function decideInputOf({ settings }: RunPlan): RunPlan["settings"]["decide"] {
  return settings.decide;
}
