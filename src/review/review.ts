// Experts list findings. Code checks their quotes, merges them and joins them with the branch's history.
// A second model tries to refute those that one family raised, and code gives the verdict.

import type { Answer, Conclusion, StageContext } from "../council/mode.ts";
import { defineMode, defineStage } from "../council/mode.ts";
import type { RunPlan } from "../council/plan.ts";
import { askExperts, reviewTask } from "../council/prompts.ts";
import { plural } from "../platform/quantities.ts";
import type { ReviewAnswer } from "./answers.ts";
import { coverageOf, readersOfParts, reviewAnswers } from "./answers.ts";
import type { Case } from "./check.ts";
import { checkCases, familyOf, isDecided, needsCheck } from "./check.ts";
import { collectFindings, verifyQuotes } from "./collect-findings.ts";
import { renderReview } from "./document.ts";
import type { Review } from "./finding.ts";
import { emptyReview, isAtLeast } from "./finding.ts";
import type { Followed } from "./follow-findings.ts";
import { asFixed, followFindings, identify, isOpen, toRemember, withLocationHints } from "./follow-findings.ts";
import type { Evidence } from "./gate.ts";
import { bySeriousness, decideGate, gateOf, reviewsNeeded } from "./gate.ts";
import { publicFinding, type RememberedFinding } from "./history.ts";
import { withBaseline } from "./identity.ts";
import { conclusiveFiles, nextHistory, saveHistory } from "./memory.ts";
import { formCorrection, prompts, quoteCorrection } from "./prompts.ts";
import { isReview, MOST_FINDINGS, readFindings } from "./read-findings.ts";
import { planReview, withGateAndBaseline } from "./request.ts";

interface Findings extends Omit<Followed, "candidates"> {
  experts: Answer[];
  answers: ReviewAnswer[];
  findings: RememberedFinding[];
  /** The files that a checker looked up, by the id of the finding. */
  seen?: Map<string, Record<string, string>>;
}

const findDefects = askExperts(prompts, ({ plan, snapshot }) => async (prompt, text) => {
  const reading = readFindings(text);
  if (!isReview(reading)) return formCorrection(prompt, text, reading);
  const findings = reading.findings.filter(({ severity }) => isAtLeast(severity, gateOf(plan).severity));
  const verified = await verifyQuotes(plan.brief, [{ agent: "", index: 0, text, findings }], snapshot);
  const misquoted = verified.filter((finding) => finding.misquoted);
  return misquoted.length > 0 ? quoteCorrection(prompt, misquoted) : undefined;
});

async function verifyAndMerge({ plan, snapshot, warn }: StageContext, experts: Answer[]): Promise<Findings> {
  const { brief, settings } = plan;
  const answers = reviewAnswers(experts);
  warn(
    "unreadable-answer",
    ...answers.flatMap(({ agent, fault }) => (fault ? `${agent}'s answer ${FAULTS[fault]}` : [])),
  );
  const families = Object.fromEntries(experts.map((expert) => [expert.agent, familyOf(expert)]));
  const raised = await collectFindings(brief, answers, families, snapshot);
  const { reviewed } = coverageOf(
    brief,
    readersOfParts(brief, answers),
    reviewsNeeded(plan.seats.length, gateOf(plan)),
  );
  const { candidates, ...followed } = await followFindings(raised, brief, snapshot, new Set(reviewed));
  const findings = withBaseline(
    candidates.map((each) => withLocationHints(each, brief)),
    settings.review,
  );
  return { ...followed, experts, answers, findings: identify(findings, brief.recalled?.history) };
}

const UNRAISED = "It was raised before the latest edit. Reject it if the code as it is now no longer has this defect.";

async function check(context: StageContext, found: Findings): Promise<Findings> {
  const gate = gateOf(context.plan);
  const cases = [...found.findings].sort(bySeriousness).flatMap((finding): Case[] => {
    if (found.unraised.has(finding.id) && !finding.accepted) return [{ finding, remark: UNRAISED }];
    return needsCheck(finding, gate) ? [{ finding }] : [];
  });
  const { rulings, seen } = await checkCases(context, cases, found.experts);
  const ruled = found.findings.map((finding) => {
    const ruling = rulings.get(finding.id);
    // What was confirmed before stays so unless it is refuted now.
    if (!ruling || (finding.confirmed && !isDecided(ruling))) return finding;
    return { ...finding, confirmed: undefined, evidence: undefined, checkedBy: undefined, ...ruling };
  });
  const isMended = ({ id, rejected }: RememberedFinding): boolean => rejected === true && found.unraised.has(id);
  return {
    ...found,
    seen,
    findings: ruled.filter((each) => !isMended(each)),
    fixed: [...found.fixed, ...ruled.filter(isMended)],
  };
}

interface Verdict extends Findings {
  readers: string[][];
  evidence: Evidence<RememberedFinding>;
  conclusion: Conclusion;
}

function giveVerdict({ plan }: StageContext, found: Findings): Verdict {
  const { brief, seats } = plan;
  const { recalled } = brief;
  const { experts, answers } = found;
  const gate = gateOf(plan);
  // With nobody to ask, every file was reviewed before or has nothing to read.
  const readers = seats.length > 0 ? readersOfParts(brief, answers) : [];
  const lost = answers.flatMap(({ agent, lost: severity }) => (severity ? [{ agent, severity }] : []));
  const evidence = {
    seats: seats.length,
    reviews: readers.map(({ length }) => length),
    families: readers.map(
      (agents) => new Set(experts.filter(({ agent }) => agents.includes(agent)).map(familyOf)).size,
    ),
    findings: found.findings,
    lost,
  };
  const { findings, ...verdict } = decideGate(evidence, gate);
  const coverage = coverageOf(brief, readers, reviewsNeeded(seats.length, gate));
  const review: Review = {
    ...verdict,
    findings: findings.map(publicFinding),
    coverage: recalled
      ? { ...coverage, reviewed: [...coverage.reviewed, ...recalled.reused], reused: recalled.reused }
      : coverage,
    unreadable: [...new Set(answers.filter(isProse).map(({ agent }) => agent))],
    fixed: found.fixed.map((finding) => publicFinding(asFixed(finding))),
    previous: recalled?.history.run,
  };
  const conclusion = {
    review,
    text: renderReview({ brief, experts }, review, answers.filter(isProse)),
    // A secret fails a change that no expert read, but that review has still not taken place.
    success: review.verdict !== "inconclusive" && (seats.length === 0 || !answers.every(isProse)),
  };
  return { ...found, findings, readers, evidence, conclusion };
}

function remember({ plan, env, warn }: StageContext, verdict: Verdict): Conclusion {
  const { recalled } = plan.brief;
  if (!recalled) return verdict.conclusion;
  const findings = toRemember(verdict.findings, verdict, plan.id);
  const history = nextHistory(plan, recalled, conclusiveFiles(plan, verdict), findings);
  const unsaved = saveHistory(plan, history, env);
  if (unsaved) warn("history", `${unsaved} The next review will send everything again.`);
  const { length: elsewhere } = verdict.others.filter((finding) => isOpen(finding) && !finding.accepted);
  if (elsewhere > 0) {
    warn(
      "history",
      `This branch also has ${plural(elsewhere, "open finding")} outside this change: consilium findings`,
    );
  }
  return { ...verdict.conclusion, history };
}

export const review = defineMode({
  name: "review",
  tools: "none",
  hasRoles: true,
  hasChair: true,
  // A further question is a conversation: there are no findings to check.
  followUp: "advise",
  prepare: withGateAndBaseline,
  defaultTask: (_, subject) => reviewTask(subject),
  adapt: planReview,
  prompts,
  whenEmpty,
  stages: [
    findDefects,
    defineStage("merge", verifyAndMerge),
    defineStage("check", check),
    defineStage("gate", giveVerdict),
    defineStage("remember", remember),
  ],
});

/** With nothing for a model to read, a secret in a skipped file still fails the change, and a revert still fixes. */
function whenEmpty({ brief }: RunPlan): Partial<Conclusion> | undefined {
  const hasFixes = brief.change?.revision.kind !== "index" && Boolean(brief.recalled?.changed.length);
  return hasFixes || brief.secrets?.length ? undefined : { review: emptyReview(brief.skipped) };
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
