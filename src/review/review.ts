// A review, step by step. Experts list findings. Code checks their quotes, merges them and joins them with the branch's
// history. A second model tries to refute them, rates them and joins those that are the same. Code gives the verdict.

import type { Answer, Council, Mode } from "../council/mode.ts";
import type { RunResult } from "../council/result.ts";
import { familyOf } from "../council/seating/models.ts";
import { toText } from "../document/markdown.ts";
import { plural } from "../platform/text.ts";
import { type ReviewAnswer, reviewAnswers } from "./answers.ts";
import { historyAfterAudit, withKind } from "./audit.ts";
import { checkFindings } from "./check.ts";
import { collectFindings, verifyQuotes } from "./collect-findings.ts";
import { type Coverage, coverageOf, publicCoverage, reviewedFiles } from "./coverage.ts";
import { reviewDocument } from "./document.ts";
import { isAtLeast, type Review } from "./finding.ts";
import { asFixed, type Followed, followFindings, identify, withValueDigests } from "./follow-findings.ts";
import { decideGate, type Evidence, ranked } from "./gate.ts";
import type { ReviewHistory } from "./history.ts";
import { type Candidate, withBaseline } from "./identity.ts";
import {
  type ReviewInput,
  ReviewInputSchema,
  type ReviewOutcome,
  ReviewOutcomeSchema,
  type ReviewPlan,
} from "./input.ts";
import { joinFindings } from "./join-findings.ts";
import { markLate } from "./late-findings.ts";
import { withLocationHints } from "./locate-findings.ts";
import { formCorrection, prompts, quoteCorrection } from "./prompts.ts";
import { isReview, MOST_FINDINGS, needsSecondAsk, readFindings } from "./read-findings.ts";
import { filesToRemember, nextHistory, saveHistory, toRemember } from "./remember.ts";
import { planReview } from "./request.ts";
import { isDecided } from "./rulings.ts";
import { type Finding, filesOf, isOpen, publicFinding, withRuling } from "./standing.ts";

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
  document: ({ review, ...result }: RunResult & { review?: Review }) => review && reviewDocument({ ...result, review }),
};

/** What the experts replied. */
interface Replies {
  experts: Answer[];
  answers: ReviewAnswer[];
  coverage: Coverage;
}

interface Findings extends Omit<Followed, "candidates"> {
  /** The findings of this review. */
  current: Finding[];
  /** The files that a checker looked up, by the id of the finding. */
  seen?: Map<string, Record<string, string>>;
  /** Those that the experts no longer raised, and on which no checker decided. */
  undecided?: Finding[];
}

async function run(council: Council<ReviewInput>): Promise<ReviewOutcome> {
  const { plan } = council;
  const replies = await askExperts(council);
  const raised = await gatherFindings(council, replies);
  const checked = await check(council, raised, replies);
  const found = { ...checked, current: checked.current.map((finding) => withKind(finding, plan)) };
  const outcome = conclude(plan, replies, found);
  const history = remember(council, replies, found);
  const isKeptByCaller = plan.input.recalled?.scope === undefined;
  return isKeptByCaller ? { ...outcome, history } : outcome;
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

async function askExperts(council: Council<ReviewInput>): Promise<Replies> {
  const { plan, warn } = council;
  const experts = await council.askExperts((answer) => secondAsk(council, answer));
  const answers = reviewAnswers(experts, plan.brief);
  for (const { agent, fault } of answers) {
    if (fault) warn("unreadable-answer", `${agent}'s answer ${FAULTS[fault]}`);
  }
  return { experts, answers, coverage: coverageOf(plan, experts, answers) };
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

/** Verifies and merges what the experts raised, and joins it with the history and the baseline. */
async function gatherFindings({ plan, snapshot }: Council<ReviewInput>, replies: Replies): Promise<Findings> {
  const { brief, input } = plan;
  const families = Object.fromEntries(replies.experts.map((expert) => [expert.agent, familyOf(expert)]));
  const collected = await collectFindings(brief, replies.answers, families, snapshot);
  const raised = withValueDigests(collected, brief).map((each) => withModels(each, replies.experts));
  const { candidates, ...followed } = await followFindings(raised, plan, snapshot, reviewedFiles(replies.coverage));
  const located = candidates.map((each) => withLocationHints(each, plan));
  const fingerprinted = withBaseline(located, input);
  return { ...followed, current: identify(fingerprinted, input.recalled?.history.findings) };
}

/** A finding outlives its run, and a later council may seat other models under the same names. */
function withModels({ finding, members }: Candidate, experts: Answer[]): Candidate {
  const named = [...finding.agents, ...(finding.dissent ?? [])];
  const pairs = experts.flatMap(({ agent, model }) => (model && named.includes(agent) ? [[agent, model]] : []));
  return { finding: pairs.length > 0 ? { ...finding, models: Object.fromEntries(pairs) } : finding, members };
}

async function check(council: Council<ReviewInput>, found: Findings, { experts }: Replies): Promise<Findings> {
  const gate = council.plan.input;
  const { rulings, same, seen } = await checkFindings(council, found.current, found.unraised, experts);

  const ruled = found.current.map((finding) => {
    const ruling = rulings.get(finding.id);
    if (!ruling) return finding;
    // An earlier confirmation holds until a checker decides otherwise.
    if (finding.standing.kind === "confirmed" && !isDecided(ruling)) return finding;
    return { ...finding, standing: withRuling(finding.standing, ruling) };
  });
  const isMended = ({ id, standing }: Finding): boolean => standing.kind === "rejected" && found.unraised.has(id);
  const current = ruled.filter((each) => !isMended(each));
  const fixed = [...found.fixed, ...ruled.filter(isMended)];
  const undecided = current.filter(
    ({ id, accepted }) => found.unraised.has(id) && !accepted && !isDecided(rulings.get(id)),
  );
  const joined = markLate(joinFindings(current, same), gate);
  return { ...found, seen, undecided, current: ranked(joined, gate), fixed };
}

function evidenceOf({ answers, coverage }: Replies, { current }: Findings): Evidence {
  const lost = answers.flatMap(({ agent, lost: severity }) => (severity ? [{ agent, severity }] : []));
  return { coverage, findings: current, lost };
}

function conclude(plan: ReviewPlan, replies: Replies, found: Findings): ReviewOutcome {
  const { experts, answers, coverage } = replies;
  const gate = plan.input;
  const review: Review = {
    ...decideGate(evidenceOf(replies, found), gate),
    subject: plan.brief.change?.label,
    findings: found.current.map((finding) => publicFinding(finding, gate)),
    coverage: publicCoverage(plan, coverage),
    unreadable: [...new Set(answers.filter(isProse).map(({ agent }) => agent))],
    fixed: found.fixed.map((finding) => publicFinding(asFixed(finding), gate)),
    previous: gate.recalled?.audit ? gate.recalled.history.lastAudit : gate.recalled?.history.run,
  };
  // A secret fails a change that no expert read, but that review has still not taken place.
  const tookPlace = coverage.seats === 0 || !answers.every(isProse);
  return {
    fields: { review },
    verdict: review.verdict,
    text: toText(reviewDocument({ experts, review })),
    success: tookPlace && review.verdict !== "inconclusive",
  };
}

/** A reply that is no review is shown as it was written, unless it is a list of findings that was cut short. */
function isProse(answer: ReviewAnswer): boolean {
  const isCutShort = answer.fault === "cut-off" && answer.findings.length > 0;
  return !isReview(answer) && !isCutShort;
}

function remember(council: Council<ReviewInput>, replies: Replies, found: Findings): ReviewHistory | undefined {
  const { plan, env, warn } = council;
  const { recalled } = plan.input;
  if (!recalled) return undefined;
  const files = filesToRemember(plan, evidenceOf(replies, found), replies.experts, found.seen);
  const findings = toRemember(found.current, found, plan.id);
  const next = recalled.audit
    ? historyAfterAudit(plan, recalled, findings)
    : nextHistory(plan, recalled, files, findings);
  // The next review asks about them again, or one failed check would keep a mended finding open for good.
  const unsettled = new Set(found.undecided?.flatMap(filesOf));
  const history = { ...next, files: next.files.filter(({ path }) => !unsettled.has(path)) };
  const unsaved = saveHistory(plan, history, env);
  if (unsaved) warn("history", `${unsaved} The next review will send everything again.`);

  const elsewhere = found.others.filter((finding) => isOpen(finding) && !finding.accepted);
  if (elsewhere.length > 0) {
    const count = plural(elsewhere.length, "open finding");
    const where = recalled.audit ? "this audit" : "this change";
    warn("history", `This branch also has ${count} outside ${where}: consilium findings`);
  }
  return history;
}
