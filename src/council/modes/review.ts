// Experts list findings; code checks, merges and counts them; the chair checks those that stand alone.
import { checkQuotes, collectFindings } from "../../analysis/collect-findings.ts";
import { awaitsRuling, decideGate, reviewsNeeded } from "../../analysis/gate.ts";
import type { ReadReviewed } from "../../analysis/ground.ts";
import { isReview, MOST_FINDINGS, readFindings } from "../../analysis/read-findings.ts";
import { coverageOf, type ReviewAnswer, readersOfParts, reviewAnswers } from "../../analysis/review-answers.ts";
import { checkId, withRulings } from "../../analysis/rulings.ts";
import type { Env } from "../../core/folders.ts";
import { partsOf } from "../../core/result.ts";
import { isAtLeast, type Review, type ReviewFinding } from "../../core/review.ts";
import type { Run } from "../../core/run.ts";
import { renderReview } from "../../report/review.ts";
import type { Mode } from "./mode.ts";
import {
  chairPrompt,
  expertPrompts,
  formCorrection,
  gateOf,
  quoteCorrection,
  rulingCorrection,
} from "./review-prompts.ts";

export const review: Mode = {
  tools: "none",
  prompts: expertPrompts,
  chairPrompt,

  async correction(run, prompt, text, env) {
    const reading = readFindings(text);
    if (!isReview(reading)) return formCorrection(prompt, text, reading);
    const findings = reading.findings.filter(({ severity }) => isAtLeast(severity, gateOf(run).severity));
    const checked = await checkQuotes(run.brief, [{ agent: "", index: 0, text, findings }], readerOf(run, env));
    const misquoted = checked.filter((finding) => finding.misquoted);
    return misquoted.length > 0 ? quoteCorrection(prompt, misquoted) : undefined;
  },

  chairCorrection(run, prompt, answer) {
    const open = withRulings(run.review?.findings ?? [], answer, gateOf(run)).filter(
      (finding) => awaitsRuling(finding, gateOf(run)) && prompt.includes(checkId(finding)),
    );
    return open.length > 0 ? rulingCorrection(prompt, answer, open) : undefined;
  },

  async tally(run, env) {
    const answers = reviewAnswers(run.experts);
    const { accepted = [], acceptedClaims } = run.settings.review ?? {};
    const baseline = new Map(accepted.map((fingerprint) => [fingerprint, acceptedClaims?.[fingerprint] ?? {}]));
    return { review: reviewOf(run, answers, await collectFindings(run.brief, answers, baseline, readerOf(run, env))) };
  },

  conclude(run) {
    // Answers that were never tallied vouch for nothing.
    const answers = run.review ? reviewAnswers(run.experts) : [];
    const findings = partsOf(run.chair)
      .flatMap(({ text, correction }) => [text, correction ?? ""])
      .reduce((ruled, reply) => withRulings(ruled, reply, gateOf(run)), run.review?.findings ?? [])
      .map(({ excerpt, ...finding }) => finding);
    const concluded = reviewOf(run, answers, findings);
    return {
      review: concluded,
      text: renderReview(run, concluded, answers.filter(isProse)),
      // A secret fails a change that no expert read, but that review has still not taken place.
      success: concluded.verdict !== "inconclusive" && !answers.every(isProse),
      warnings: [
        ...new Set(answers.flatMap(({ agent, fault }) => (fault ? `${agent}'s answer ${FAULTS[fault]}` : []))),
      ],
    };
  },
};

const FAULTS = {
  unreadable: "could not be read as findings, and is kept as prose.",
  declined: "says that it did not read the change, so it does not count as a review.",
  unclear: "has an empty list but does not plainly call the change sound, so it does not count as a review.",
  "cut-off": "was cut off; the findings before the cut are counted, but it does not count as a review.",
  unrated: "has a finding without a known severity, which is counted as high.",
  "too-many": `has more than ${MOST_FINDINGS} findings; the ${MOST_FINDINGS} most severe are counted.`,
};

const isProse = (answer: ReviewAnswer): boolean => !isReview(answer) && answer.fault !== "cut-off";

function readerOf({ brief }: Run, env: Env): ReadReviewed {
  return async (path) => (await import("../../context/reviewed-file.ts")).readReviewedFile(brief, path, env);
}

function reviewOf(run: Run, answers: ReviewAnswer[], findings: ReviewFinding[]): Review {
  const gate = gateOf(run);
  const seats = run.seats.length;
  const readers = readersOfParts(run.brief, answers);
  const lost = answers.flatMap(({ agent, lost: severity }) => (severity ? [{ agent, severity }] : []));
  return {
    ...decideGate({ seats, reviews: readers.map(({ length }) => length), findings, lost }, gate),
    coverage: coverageOf(run.brief, readers, reviewsNeeded(seats, gate)),
    unreadable: [...new Set(answers.filter(isProse).map(({ agent }) => agent))],
  };
}
