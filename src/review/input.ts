import type { Run, RunPlan } from "../council/plan.ts";
import type { Recalled, ReviewHistory } from "./history.ts";

export type ReviewInput = NonNullable<RunPlan["settings"]["review"]> & { recalled?: Recalled };

/** Nothing for a run of another mode. */
export function reviewInputOf({ settings, brief }: RunPlan): ReviewInput | undefined {
  return settings.review && { ...settings.review, recalled: brief.recalled };
}

/** The history after a review, where the caller keeps it. */
export function historyAfter(run: Run): ReviewHistory | undefined {
  return run.history;
}
