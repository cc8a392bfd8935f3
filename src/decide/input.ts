// What a decision adds to a run: the fields of its request, and its input.

import * as v from "valibot";
import type { RunPlan } from "../council/plan.ts";
import type { RunRequest } from "../council/request.ts";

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
