import type { Advice } from "../../advise/points.ts";
import type { Run, RunSummary } from "../../council/plan.ts";
import type { RunResult } from "../../council/result.ts";
import type { DecideRequest, Decision } from "../../decide/decision.ts";
import type { Dispute, Review } from "../../review/finding.ts";
import type { DisputeRequest, ReviewRequest } from "../../review/input.ts";

/** What `--json` prints and the library returns. */
export interface ConsiliumResult extends RunResult {
  advice?: Advice;
  review?: Review;
  decision?: Decision;
  dispute?: Dispute;
}

/** A run of any mode. */
export type ConsiliumRun = Run & ConsiliumResult;

/** A request for a run of any mode. */
export type ConsiliumRequest = ReviewRequest & DecideRequest & DisputeRequest;

export type ListedRun = Pick<RunSummary, "id" | "createdAt" | "status" | "mode" | "verdict" | "task">;
