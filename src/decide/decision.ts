// The types of a decision: its request, its input and its result.

import * as v from "valibot";
import type { RunPlan } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";

/** One member's answer to the four questions. */
const BallotSchema = v.object({
  member: v.string(),
  /** Null is an abstention. */
  option: v.nullable(v.string()),
  recommendation: v.string(),
  topRisk: v.string(),
  wouldChangeMind: v.string(),
  disqualifier: v.string(),
});

const RiskSchema = v.object({
  risk: v.string(),
  members: v.array(v.string()),
  /** High from three members on. */
  signal: v.picklist(["high", "notable"]),
});

/** Names that members gave to one option. Their votes count for `option`, which is one of them. */
const GroupSchema = v.object({ option: v.string(), names: v.array(v.string()) });

export const DecisionSchema = v.object({
  /** The option with more than half of the votes, or null. */
  verdict: v.nullable(v.string()),
  /** The verdict in words, such as "The council recommends JWT (3-1)" or "No consensus (2-2)". */
  headline: v.string(),
  votes: v.record(v.string(), v.array(v.string())),
  abstained: v.array(v.string()),
  /** Most cited first. */
  risks: v.array(RiskSchema),
  /** Where the members part, a sentence for each camp. */
  faultLines: v.array(v.string()),
  ballots: v.array(BallotSchema),
  /** Members that gave no answer. They have no ballot, and do not count as abstaining. */
  absent: v.optional(v.array(v.string())),
  /** Each model family from which two or more answers came. */
  sharedFamilies: v.optional(v.array(v.object({ family: v.string(), members: v.array(v.string()) }))),
  /** What the camps disagree about, worded by the chair. Only without a verdict. */
  keyDisagreement: v.optional(v.string()),
  /** Where members named several options of their own: those that the chair took for one. Null if it did not say. */
  grouping: v.optional(v.nullable(v.array(GroupSchema))),
  /** Worded by the chair. Only where a record was asked for. */
  title: v.optional(v.string()),
});

export type Ballot = v.InferOutput<typeof BallotSchema>;
export type Risk = v.InferOutput<typeof RiskSchema>;
export type Group = v.InferOutput<typeof GroupSchema>;
export type Decision = v.InferOutput<typeof DecisionSchema>;

/** With no options, the members name their own. */
export const DecideInputSchema = v.object({ options: v.array(v.string()), criteria: v.optional(v.string()) });

export type DecideInput = v.InferOutput<typeof DecideInputSchema>;
export type DecidePlan = RunPlan<DecideInput>;

export interface DecideRequest extends RunRequest {
  decide?: DecideInput;
}

/** Nothing for a run of another mode. */
export function decideInputOf({ input }: RunPlan): DecideInput | undefined {
  return v.is(DecideInputSchema, input) ? input : undefined;
}

/** Asks for the chair's title too. It goes in the metadata, which a resume can add to and a replay leaves behind. */
export function withTitleWanted<Request extends RunRequest>(request: Request): Request {
  return { ...request, metadata: { ...request.metadata, titleWanted: true } };
}

export function isTitleWanted({ metadata }: RunPlan): boolean {
  return metadata.titleWanted === true;
}
