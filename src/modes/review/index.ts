// Experts list findings; code checks, merges and counts them; the chair checks those that stand alone.

import type { AgentResult } from "../../domain/result.ts";
import { partsOf } from "../../domain/result.ts";
import { emptyReview, isAtLeast, type Review, type ReviewFinding } from "../../domain/review.ts";
import type { RunPlan } from "../../domain/run.ts";
import type { Conclusion } from "../../engine/mode.ts";
import { defineMode, defineStage } from "../../engine/mode.ts";
import type { Env } from "../../platform/folders.ts";
import { renderReview } from "../../report/review.ts";
import { askChair, askExperts, reviewTask } from "../common.ts";
import { coverageOf, type ReviewAnswer, readersOfParts, reviewAnswers } from "./answers.ts";
import { checkQuotes, collectFindings } from "./collect-findings.ts";
import { awaitsRuling, decideGate, reviewsNeeded } from "./gate.ts";
import type { ReadReviewed } from "./ground.ts";
import { chairPrompt, formCorrection, gateOf, prompts, quoteCorrection, rulingCorrection } from "./prompts.ts";
import { isReview, MOST_FINDINGS, readFindings } from "./read-findings.ts";
import { withGateAndBaseline } from "./request.ts";
import { checkId, withRulings } from "./rulings.ts";

interface Findings {
  experts: AgentResult[];
  answers: ReviewAnswer[];
  findings: ReviewFinding[];
}

const findDefects = askExperts(prompts, ({ plan, env }) => async (prompt, text) => {
  const reading = readFindings(text);
  if (!isReview(reading)) return formCorrection(prompt, text, reading);
  const findings = reading.findings.filter(({ severity }) => isAtLeast(severity, gateOf(plan).severity));
  const checked = await checkQuotes(plan.brief, [{ agent: "", index: 0, text, findings }], readerOf(plan, env));
  const misquoted = checked.filter((finding) => finding.misquoted);
  return misquoted.length > 0 ? quoteCorrection(prompt, misquoted) : undefined;
});

const verifyAndMerge = defineStage("merge", async ({ plan, env, warn }, experts: AgentResult[]): Promise<Findings> => {
  const answers = reviewAnswers(experts);
  warn(
    "unreadable-answer",
    ...answers.flatMap(({ agent, fault }) => (fault ? `${agent}'s answer ${FAULTS[fault]}` : [])),
  );
  const { accepted = [], acceptedClaims } = plan.settings.review ?? {};
  const baseline = new Map(accepted.map((fingerprint) => [fingerprint, acceptedClaims?.[fingerprint] ?? {}]));
  return { experts, answers, findings: await collectFindings(plan.brief, answers, baseline, readerOf(plan, env)) };
});

const check = defineStage("check", async (context, found: Findings): Promise<Findings> => {
  const gate = gateOf(context.plan);
  const chair = await askChair(
    context,
    (room) => chairPrompt(context.plan, found.findings, room),
    (prompt, answer) => {
      const open = withRulings(found.findings, answer, gate).filter(
        (each) => awaitsRuling(each, gate) && prompt.includes(checkId(each)),
      );
      return open.length > 0 ? rulingCorrection(prompt, answer, open) : undefined;
    },
  );
  const replies = chair ? partsOf(chair).flatMap(({ text, correction }) => [text, correction ?? ""]) : [];
  return { ...found, findings: replies.reduce((ruled, reply) => withRulings(ruled, reply, gate), found.findings) };
});

const giveVerdict = defineStage("gate", ({ plan }, { experts, answers, findings }: Findings) => {
  const review = reviewOf(
    plan,
    answers,
    findings.map(({ excerpt, ...finding }) => finding),
  );
  return {
    review,
    text: renderReview({ brief: plan.brief, experts }, review, answers.filter(isProse)),
    // A secret fails a change that no expert read, but that review has still not taken place.
    success: review.verdict !== "inconclusive" && !answers.every(isProse),
  };
});

export const review = defineMode({
  name: "review",
  tools: "none",
  hasRoles: true,
  hasChair: true,
  // A further question is a conversation: there are no findings to check.
  followUp: "advise",
  prepare: withGateAndBaseline,
  defaultTask: (_, subject) => reviewTask(subject),
  prompts,
  whenEmpty: reviewWithoutModels,
  stages: [findDefects, verifyAndMerge, check, giveVerdict],
});

/** The outcome of a change that holds nothing for a model to read. A secret in a skipped file still fails it. */
async function reviewWithoutModels(plan: RunPlan): Promise<Partial<Conclusion>> {
  const { brief, settings } = plan;
  if (!brief.secrets?.length) return { review: emptyReview(brief.skipped) };
  const baseline = new Map(settings.review?.accepted?.map((fingerprint) => [fingerprint, {}]));
  const findings = await collectFindings(brief, [], baseline, async () => undefined);
  // There is no part to read, so no review is missing.
  const evidence = { seats: 1, reviews: [1], findings, lost: [] };
  const review = { ...emptyReview(brief.skipped), ...decideGate(evidence, { severity: gateOf(plan).severity }) };
  return { review, text: renderReview({ brief, experts: [] }, review, []) };
}

const FAULTS = {
  unreadable: "could not be read as findings, and is kept as prose.",
  declined: "says that it did not read the change, so it does not count as a review.",
  unclear: "has an empty list but does not plainly call the change sound, so it does not count as a review.",
  "cut-off": "was cut off; the findings before the cut are counted, but it does not count as a review.",
  unrated: "has a finding without a known severity, which is counted as high.",
  "too-many": `has more than ${MOST_FINDINGS} findings; the ${MOST_FINDINGS} most severe are counted.`,
};

const isProse = (answer: ReviewAnswer): boolean => !isReview(answer) && answer.fault !== "cut-off";

function readerOf({ brief, cwd }: RunPlan, env: Env): ReadReviewed {
  const snapshot = import("../../repo/snapshot.ts").then(({ openSnapshot }) => openSnapshot(brief, { cwd, env }));
  return async (path) => {
    const read = await (await snapshot).read(path);
    return "text" in read ? read.text : undefined;
  };
}

function reviewOf(plan: RunPlan, answers: ReviewAnswer[], findings: ReviewFinding[]): Review {
  const gate = gateOf(plan);
  const seats = plan.seats.length;
  const readers = readersOfParts(plan.brief, answers);
  const lost = answers.flatMap(({ agent, lost: severity }) => (severity ? [{ agent, severity }] : []));
  return {
    ...decideGate({ seats, reviews: readers.map(({ length }) => length), findings, lost }, gate),
    coverage: coverageOf(plan.brief, readers, reviewsNeeded(seats, gate)),
    unreadable: [...new Set(answers.filter(isProse).map(({ agent }) => agent))],
  };
}
