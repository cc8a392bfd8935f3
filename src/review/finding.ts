// The public JSON of a review and its findings. Inside a review, a finding has the form in standing.ts.

import * as v from "valibot";
import { SEVERITIES, type Severity } from "../config/schema.ts";
import { type SkippedFile, SkippedFileSchema } from "../repo/brief.ts";

/** The least severity that blocks, unless the user names another. */
export const DEFAULT_SEVERITY: Severity = "high";

export function isAtLeast(severity: Severity, least: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(least);
}

/** What a finding needs to block: two votes, of which a checker's may be one, unless `minAgree` says how many votes. */
export function hasEnoughSupport(votes: number, confirmed: boolean, minAgree: number | undefined): boolean {
  return minAgree === undefined ? votes >= 2 || confirmed : votes >= minAgree;
}

/** What a baseline entry accepts. An entry that lacks one of them sets no limit by it. */
export const AcceptedClaimSchema = v.object({
  severity: v.optional(v.picklist(SEVERITIES)),
  claim: v.optional(v.string()),
});

export type AcceptedClaim = v.InferOutput<typeof AcceptedClaimSchema>;

/** `new`: first raised in this review. `open`: raised before and still there. `fixed` ones are listed apart. */
export const FINDING_STATUSES = ["new", "open", "dismissed", "fixed"] as const;

/** What one expert said of a finding that is led by other words. */
const OpinionSchema = v.object({
  agent: v.string(),
  severity: v.picklist(SEVERITIES),
  claim: v.string(),
  /** The rest is set where the check joined two findings, since this one had a place of its own. */
  file: v.optional(v.string()),
  line: v.optional(v.nullable(v.number())),
  removed: v.optional(v.boolean()),
  quote: v.optional(v.string()),
  trigger: v.optional(v.string()),
  fix: v.optional(v.string()),
});

export type Opinion = v.InferOutput<typeof OpinionSchema>;

export const ReviewFindingSchema = v.object({
  /** "F" and six hex digits. It survives moved lines and new wording. Absent in a review from before ids. */
  id: v.optional(v.string()),
  status: v.optional(v.picklist(FINDING_STATUSES)),
  dismissReason: v.optional(v.string()),
  file: v.string(),
  /** Corrected from the quote. Null when no line could be told. */
  line: v.nullable(v.number()),
  severity: v.picklist(SEVERITIES),
  claim: v.string(),
  /** The input or state that brings the defect out. */
  trigger: v.optional(v.string()),
  /** Who raised it. Empty for a secret. */
  agents: v.array(v.string()),
  /** The model family of each of them. */
  families: v.optional(v.record(v.string(), v.string())),
  /** The model of each expert who raised it or read its code. */
  models: v.optional(v.record(v.string(), v.string())),
  /** Experts who read the same code and did not raise it. */
  dissent: v.optional(v.array(v.string())),
  /** What its other experts said, where their words or severity differ. `severity` above is the highest given. */
  opinions: v.optional(v.array(OpinionSchema)),
  /** The highest severity from each of `agents`, where they differ. */
  ratings: v.optional(v.record(v.string(), v.picklist(SEVERITIES))),
  /** The file is real and the quote is in it, in the revision under review. */
  grounded: v.boolean(),
  /** Why it is not grounded. */
  unverified: v.optional(v.string()),
  /** The file is one that the experts were shown, but the quote is not in it. */
  misquoted: v.optional(v.boolean()),
  quote: v.optional(v.string()),
  fix: v.optional(v.string()),
  /** Code to put in place of the lines `from` to `to`. Only where it applies exactly. */
  replacement: v.optional(v.object({ from: v.number(), to: v.number(), lines: v.array(v.string()) })),
  /** The quote is on a line that the change removes; `line` then counts in the old file. */
  removed: v.optional(v.boolean()),
  /** The line lies in a hunk of the change, so a pull request can take a comment on it. */
  inDiff: v.boolean(),
  /** Set only on a finding that was checked: what the checker made of it, and why. */
  confirmed: v.optional(v.boolean()),
  rejected: v.optional(v.boolean()),
  chairReason: v.optional(v.string()),
  /** The checker's own rating of a confirmed finding, which is one more vote. If absent, it is `severity`. */
  checkSeverity: v.optional(v.picklist(SEVERITIES)),
  /** What the checker quoted, as it was found. A rejection always has it. */
  evidence: v.optional(
    v.object({
      file: v.string(),
      line: v.number(),
      quote: v.string(),
      removed: v.optional(v.boolean()),
      /** The quote is the author's stated intent. `file` then names a commit message, description or prompt. */
      intent: v.optional(v.boolean()),
    }),
  ),
  /** The expert who checked it, where that was not the chair. */
  checkedBy: v.optional(v.string()),
  /** The model that answered as the checker. */
  checkerModel: v.optional(v.string()),
  /** Only audits of attached files have raised it, so it does not count against a change. */
  audit: v.optional(v.boolean()),
  /** Found by the secret scanner, not by a model. */
  secret: v.optional(v.boolean()),
  /** Accepted in the baseline. */
  accepted: v.optional(v.boolean()),
  /** A later review raised it, below the gate and on code that had not changed. It is kept, but is not news. */
  late: v.optional(v.boolean()),
  blocking: v.boolean(),
  /** Survives moved lines and reworded claims. */
  fingerprint: v.string(),
});

export const ReviewSchema = v.object({
  verdict: v.picklist(["pass", "fail", "inconclusive"]),
  /** One sentence on what decided the verdict. */
  reason: v.string(),
  /** Names the change, as in "uncommitted changes". */
  subject: v.optional(v.string()),
  /** Ranked: what matters most comes first. */
  findings: v.array(ReviewFindingSchema),
  /** Findings of earlier reviews that this one found to be mended. */
  fixed: v.optional(v.array(ReviewFindingSchema)),
  /** The id of the review that this one builds on. */
  previous: v.optional(v.string()),
  coverage: v.object({
    reviewed: v.array(v.string()),
    skipped: v.array(SkippedFileSchema),
    /** Those of `reviewed` that were not sent again, since they have not changed. */
    reused: v.optional(v.array(v.string())),
  }),
  /** Experts whose answer could not be read as findings. It is kept as prose. */
  unreadable: v.array(v.string()),
});

/** What came of an objection to a finding. `undecided`: the checker gave no ruling with evidence, so it stands. */
export const DisputeSchema = v.object({
  ruling: v.picklist(["upheld", "withdrawn", "undecided"]),
  /** As it is now. The checker's answer is its `chairReason`. */
  finding: ReviewFindingSchema,
  /** What the checker said, where that was no ruling and so is not on the finding. */
  reason: v.optional(v.string()),
});

export type Dispute = v.InferOutput<typeof DisputeSchema>;
export type ReviewFinding = v.InferOutput<typeof ReviewFindingSchema>;
export type Review = v.InferOutput<typeof ReviewSchema>;

/** The review of a change that holds nothing for a model to read. */
export function emptyReview(skipped: SkippedFile[]): Review {
  const coverage = { reviewed: [], skipped };
  return { verdict: "pass", reason: "Nothing to review.", findings: [], fixed: [], coverage, unreadable: [] };
}
