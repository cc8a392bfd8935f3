import * as v from "valibot";

/** How much wording the answers share. It says nothing of whether they are right, or even agree. */
export const ConsensusSchema = v.object({
  experts: v.number(),
  /** Null, like `agreement`, with fewer than two answers. */
  averageSimilarity: v.nullable(v.number()),
  agreement: v.nullable(v.picklist(["high", "medium", "low"])),
  pairs: v.array(v.object({ left: v.string(), right: v.string(), similarity: v.number() })),
  sharedTerms: v.array(v.string()),
  uniqueTerms: v.record(v.string(), v.array(v.string())),
  summary: v.string(),
});

export type Consensus = v.InferOutput<typeof ConsensusSchema>;
