// Experts list findings. Code checks their quotes, merges them and joins them with the branch's history.
// A second model tries to refute those that one family raised, and code gives the verdict.

import type { Answer, Council, Mode } from "../council/mode.ts";
import { familyOf } from "../council/seating/seating.ts";
import { plural } from "../platform/quantities.ts";
import { coverageOf, type ReviewAnswer, readersOfParts, reviewAnswers } from "./answers.ts";
import { type Case, checkCases, isDecided, needsCheck } from "./check.ts";
import { collectFindings, verifyQuotes } from "./collect-findings.ts";
import { renderReview } from "./document.ts";
import { isAtLeast, type Review } from "./finding.ts";
import {
  asFixed,
  type Followed,
  followFindings,
  identify,
  isOpen,
  toRemember,
  withLocationHints,
} from "./follow-findings.ts";
import { bySeriousness, decideGate, type Evidence, reviewsNeeded } from "./gate.ts";
import { publicFinding, type RememberedFinding, type ReviewHistory } from "./history.ts";
import { withBaseline } from "./identity.ts";
import {
  type ReviewInput,
  ReviewInputSchema,
  type ReviewOutcome,
  ReviewOutcomeSchema,
  type ReviewPlan,
} from "./input.ts";
import { conclusiveFiles, nextHistory, saveHistory } from "./memory.ts";
import { formCorrection, prompts, quoteCorrection } from "./prompts.ts";
import { isReview, MOST_FINDINGS, needsSecondAsk, readFindings } from "./read-findings.ts";
import { planReview } from "./request.ts";

export const review: Mode<ReviewInput, ReviewOutcome> = {
  name: "review",
  input: ReviewInputSchema,
  outcome: ReviewOutcomeSchema,
  tools: "read",
  hasChair: true,
  // A further question is a conversation: there are no findings to check.
  followUp: "advise",
  plan: planReview,
  prompts,
  run,
};

async function run(council: Council<ReviewInput>): Promise<ReviewOutcome> {
  const experts = await council.askExperts((answer) => secondAsk(council, answer));
  const merged = await verifyAndMerge(council, experts);
  const checked = await check(council, merged);
  const verdict = giveVerdict(council.plan, checked);
  const history = remember(council, verdict);
  const isKeptByCaller = council.plan.input.recalled?.scope === undefined;
  return isKeptByCaller ? { ...verdict.outcome, history } : verdict.outcome;
}

interface Findings extends Omit<Followed, "candidates"> {
  experts: Answer[];
  answers: ReviewAnswer[];
  findings: RememberedFinding[];
  /** The files that a checker looked up, by the id of the finding. */
  seen?: Map<string, Record<string, string>>;
}

/** For an answer that is not in the form, or that misquotes a finding which could block. */
async function secondAsk({ plan, snapshot }: Council<ReviewInput>, text: string): Promise<string | undefined> {
  const reading = readFindings(text);
  if (needsSecondAsk(reading)) return formCorrection(reading);
  if (!isReview(reading)) return undefined;
  const findings = reading.findings.filter(({ severity }) => isAtLeast(severity, plan.input.severity));
  const verified = await verifyQuotes(plan.brief, [{ agent: "", index: 0, text, findings }], snapshot);
  const misquoted = verified.filter((finding) => finding.misquoted);
  return misquoted.length > 0 ? quoteCorrection(misquoted) : undefined;
}

async function verifyAndMerge({ plan, snapshot, warn }: Council<ReviewInput>, experts: Answer[]): Promise<Findings> {
  const { brief, input } = plan;
  const answers = reviewAnswers(experts, brief);
  for (const { agent, fault } of answers) if (fault) warn("unreadable-answer", `${agent}'s answer ${FAULTS[fault]}`);
  const families = Object.fromEntries(experts.map((expert) => [expert.agent, familyOf(expert)]));
  const raised = await collectFindings(brief, answers, families, snapshot);
  const { reviewed } = coverageOf(brief, readersOfParts(brief, answers), reviewsNeeded(plan.seats.length, input));
  const { candidates, ...followed } = await followFindings(raised, plan, snapshot, new Set(reviewed));
  const located = candidates.map((each) => withLocationHints(each, plan));
  const findings = identify(withBaseline(located, input), input.recalled?.history);
  return { ...followed, experts, answers, findings };
}

const UNRAISED = "It was raised before the latest edit. Reject it if the code as it is now no longer has this defect.";

async function check(council: Council<ReviewInput>, found: Findings): Promise<Findings> {
  const gate = council.plan.input;
  const cases = [...found.findings].sort(bySeriousness).flatMap((finding): Case[] => {
    if (found.unraised.has(finding.id) && !finding.accepted) return [{ finding, remark: UNRAISED }];
    return needsCheck(finding, gate) ? [{ finding }] : [];
  });
  const { rulings, seen } = await checkCases(council, cases, found.experts);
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
  outcome: ReviewOutcome;
}

function giveVerdict(plan: ReviewPlan, found: Findings): Verdict {
  const { brief, seats, input: gate } = plan;
  const { recalled } = gate;
  const { experts, answers } = found;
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
  const outcome = {
    fields: { review },
    verdict: review.verdict,
    text: renderReview({ brief, experts }, review, answers.filter(isProse)),
    // A secret fails a change that no expert read, but that review has still not taken place.
    success: review.verdict !== "inconclusive" && (seats.length === 0 || !answers.every(isProse)),
  };
  return { ...found, findings, readers, evidence, outcome };
}

function remember({ plan, env, warn }: Council<ReviewInput>, verdict: Verdict): ReviewHistory | undefined {
  const { recalled } = plan.input;
  if (!recalled) return undefined;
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
  return history;
}

const FAULTS = {
  unreadable: "could not be read as findings, and is kept as prose.",
  incomplete: "has a finding that is incomplete or copied from the form, so it does not count as a review.",
  declined: "says that it did not read the change, so it does not count as a review.",
  unclear: "has other words beside its empty list, so it does not count as a review.",
  "cut-off": "was cut off; the findings before the cut are counted, but it does not count as a review.",
  unrated: "has a finding without a known severity, which is counted as high.",
  "too-many": `has more than ${MOST_FINDINGS} findings; the ${MOST_FINDINGS} most severe are counted.`,
};

/** A reply that is no review is shown as it was written, unless it is a list of findings that was cut short. */
function isProse(answer: ReviewAnswer): boolean {
  const isCutShort = answer.fault === "cut-off" && answer.findings.length > 0;
  return !isReview(answer) && !isCutShort;
}
