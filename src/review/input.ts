// What a review adds to a run: the fields of its request, its input and its outcome.

import * as v from "valibot";
import { SEVERITIES } from "../config/schema.ts";
import { ConclusionSchema } from "../council/log.ts";
import type { Run, RunPlan } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";
import { AcceptedClaimSchema, type Review, ReviewSchema } from "./finding.ts";
import { type ReviewHistory, ReviewHistorySchema } from "./history.ts";

export interface DisputeRequest extends RunRequest {
  /** The id of the finding that the task objects to. */
  finding?: string;
}

export interface ReviewRequest extends RunRequest {
  /** A review history that the caller keeps, used in place of the stored one. With false, none is used. */
  history?: ReviewHistory | false;
  /** Reviews everything again. Ids and dismissals are kept. */
  fresh?: boolean;
  /** The user's prompt in a coding agent's turn. Reviewers get it masked, in place of the commit messages. */
  intent?: string;
}

/** What one review builds on. It is fixed when the review is planned. */
const RecalledSchema = v.object({
  history: ReviewHistorySchema,
  /** Under which name the run store keeps it. Absent where the caller keeps it. */
  scope: v.optional(v.string()),
  /** A digest of the council, focus and rules. */
  council: v.string(),
  /** The ids of open findings whose code has changed since. */
  changed: v.array(v.string()),
  /** The ids of open findings whose code is in the working tree, but not in the revision under review. */
  onDiskOnly: v.optional(v.array(v.string())),
  /** The ids of findings that were raised about other work: on no branch, or in a stash. */
  unrelated: v.optional(v.array(v.string())),
  /** The files of the last review that are no part of this change. */
  left: v.optional(v.array(v.string())),
  /** The names that a file uses and that another declared at its last review, but none does in this change. */
  gone: v.optional(v.array(v.object({ name: v.string(), usedIn: v.string() }))),
  /** The changed files that are not sent again. */
  reused: v.array(v.string()),
  /** Set for an audit: the top of the working tree, and the files as the user named them. */
  audit: v.optional(v.object({ root: v.string(), files: v.array(v.string()) })),
  /** What to ask for to review the same work again, as the working tree has it. */
  again: v.optional(
    v.object({
      focus: v.string(),
      base: v.optional(v.string()),
      branch: v.optional(v.boolean()),
      paths: v.optional(v.array(v.string())),
      exclude: v.optional(v.array(v.string())),
    }),
  ),
});

export const ReviewInputSchema = v.object({
  /** The least severity that blocks. */
  severity: v.picklist(SEVERITIES),
  /** A failing verdict exits 3. */
  gate: v.optional(v.boolean()),
  minAgree: v.optional(v.number()),
  minFamilies: v.optional(v.number()),
  /** Rounds of look-ups for each member. */
  lookups: v.optional(v.number()),
  /** Fingerprints from the baseline. */
  accepted: v.array(v.string()),
  /** What each of them accepts. */
  acceptedClaims: v.optional(v.record(v.string(), AcceptedClaimSchema)),
  recalled: v.optional(RecalledSchema),
  /** The lines that the last review read as they are now. A removed line has its old number, negated. */
  readBefore: v.optional(v.array(v.object({ path: v.string(), lines: v.array(v.number()) }))),
});

export const ReviewOutcomeSchema = v.object({
  ...ConclusionSchema.entries,
  fields: v.object({ review: v.optional(ReviewSchema) }),
  /** The history after this review, for a caller that keeps it itself. */
  history: v.optional(ReviewHistorySchema),
});

export type Recalled = v.InferOutput<typeof RecalledSchema>;
export type ReviewInput = v.InferOutput<typeof ReviewInputSchema>;
export type ReviewOutcome = v.InferOutput<typeof ReviewOutcomeSchema>;
export type ReviewPlan = RunPlan<ReviewInput>;
export type ReviewRun = Run & { review?: Review };

/** Whether a remembered finding is about code that this review was never meant to see. */
export function isElsewhere({ id }: { id: string }, recalled: Recalled | undefined): boolean {
  return Boolean(recalled?.onDiskOnly?.includes(id) || recalled?.unrelated?.includes(id));
}

/** Whether an audit raised it and this reviews a change, or the reverse. Unless it is raised again, it is left alone. */
export function isOfOtherKind({ audit }: { audit?: boolean }, recalled: Recalled | undefined): boolean {
  return Boolean(audit) !== Boolean(recalled?.audit);
}

/** Nothing for a run of another mode. */
export function reviewInputOf({ input }: RunPlan): ReviewInput | undefined {
  return v.is(ReviewInputSchema, input) ? input : undefined;
}

/** The history after a review, where the caller keeps it. */
export function historyAfter({ outcome }: Run): ReviewHistory | undefined {
  return v.is(ReviewOutcomeSchema, outcome) ? outcome.history : undefined;
}
