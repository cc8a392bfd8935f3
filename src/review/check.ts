// The check: a second model tries to refute each finding, rates it, and says which are the same. This file decides
// which findings are worth that, and who is asked.

import { roomBesideLookups } from "../council/engine/lookups.ts";
import { groupsInLikeWords } from "../council/merge-claims.ts";
import type { Council } from "../council/mode.ts";
import type { RunPlan, Seat } from "../council/plan.ts";
import type { AgentResult } from "../council/result.ts";
import { expectedFamily, familyOf } from "../council/seating/models.ts";
import { fromUser } from "../harness/conversation.ts";
import { groupBy } from "../platform/memo.ts";
import { estimateTokens } from "../platform/prompt.ts";
import { plural } from "../platform/text.ts";
import { sourcesIn, sourcesLookedUp } from "./check-code.ts";
import { type CheckPrompt, checkPrompt, checkPrompts } from "./check-prompt.ts";
import { isAtLeast } from "./finding.ts";
import { bySeriousness } from "./gate.ts";
import type { ReviewInput } from "./input.ts";
import { type Case, isDecided, type Rulings, rulingsIn, secondAskForRulings } from "./rulings.ts";
import { counts, type Finding, votesAt } from "./standing.ts";

interface Wanted extends Case {
  /** Its ruling could change what blocks, or spare the user a duplicate or a claim that was refuted before. Any other case only shares a call. */
  isWorthACall: boolean;
  /** Two model families raised it, and two seldom invent the same defect. It can be joined, but not rejected. */
  isBeyondDoubt?: boolean;
}

/** `unraised` has the ids of the open findings that the experts no longer raised. The most serious come first. */
function casesAmong(standing: Finding[], unraised: Set<string>, gate: ReviewInput): Wanted[] {
  // A review that only repeats settled findings pays nothing for comparing them.
  if (unraised.size === 0 && standing.every((each) => each.standing.kind !== "unchecked")) return [];
  const twins = possibleTwins(standing);
  // Raised again and left unchecked, a finding that was rejected would come back as open.
  const onceRejected = new Set(gate.recalled?.history.findings.filter(({ rejected }) => rejected).map(({ id }) => id));
  const cases: Wanted[] = [];
  for (const finding of standing) {
    if (unraised.has(finding.id)) {
      cases.push({ finding, isUnraised: true, isWorthACall: true });
      continue;
    }
    const isAtGate = isAtLeast(finding.severity, gate.severity);
    if (finding.standing.kind !== "unchecked" || !(isAtGate || isAtLeast(finding.severity, "medium"))) continue;
    const voters = votesAt(finding, isAtGate ? gate.severity : "medium");
    const isBeyondDoubt = new Set(voters.map((agent) => finding.families?.[agent])).size > 1;
    const decidesVerdict = !isBeyondDoubt && isAtGate && voters.length >= (gate.minAgree ?? 1);
    const hasTwin = twins.has(finding);
    const isWorthACall = decidesVerdict || hasTwin || onceRejected.has(finding.id);
    if (!isBeyondDoubt || hasTwin) cases.push({ finding, isBeyondDoubt, isWorthACall });
  }
  return cases;
}

/** Two findings in one file may be one defect if their words are alike, or if no expert raised both. */
function possibleTwins(findings: Finding[]): Set<Finding> {
  const alike = groupsInLikeWords(findings).filter((group) => group.length > 1);
  const areRivals = (one: Finding, other: Finding): boolean =>
    one.file === other.file && !one.agents.some((agent) => other.agents.includes(agent));
  const withRival = findings.filter((one) => findings.some((other) => areRivals(one, other)));
  return new Set([...alike.flat(), ...withRival]);
}

export interface Checked extends Rulings {
  /** The files that a checker looked up, by the id of the finding. */
  seen: Map<string, Record<string, string>>;
}

export async function checkFindings(
  council: Council<ReviewInput>,
  findings: Finding[],
  unraised: Set<string>,
  experts: AgentResult[],
): Promise<Checked> {
  const { plan } = council;
  const standing = findings.filter((each) => counts(each) && !each.secret).sort(bySeriousness);
  const chairFamily = expectedFamily(plan.chairSeat, experts);
  const wanted = casesAmong(standing, unraised, plan.input);
  const byChecker = groupBy(wanted, ({ finding }) => checkerFor(finding, chairFamily, plan, experts));
  const { rulings, same, seen }: Checked = { rulings: new Map(), same: [], seen: new Map() };
  const answeredAs = new Map<Seat, string | undefined>();

  async function check(seat: Seat, own: Wanted[]): Promise<void> {
    if (!own.some(({ isWorthACall }) => isWorthACall)) return;
    const isChair = seat === plan.chairSeat;
    let isLate = false;
    for (const { finding } of own) rulings.delete(finding.id);
    for (const { prompt, cases, shown } of await promptsFor(council, seat, own, standing, experts)) {
      const answer = await council.ask(seat, "check", [fromUser(prompt)], secondAskForRulings(council, cases));
      const given = await rulingsIn(answer, council, cases, shown);
      for (const { finding, isBeyondDoubt } of own) {
        const ruling = given.rulings.get(finding.id);
        if (!ruling || (isBeyondDoubt && ruling.kind === "rejected")) continue;
        rulings.set(finding.id, { ...ruling, checkedBy: isChair ? undefined : seat.name, checkerModel: answer.model });
      }
      same.push(...given.same);
      for (const { finding } of cases) seen.set(finding.id, { ...seen.get(finding.id), ...answer.seen[0] });
      answeredAs.set(seat, familyOf(answer));
      isLate ||= answer.errorCode === "DEADLINE";
    }
    // The deadline binds the experts but not the chair, who takes over what an expert had no time for.
    const open = own.filter(({ finding }) => !isDecided(rulings.get(finding.id)));
    if (isLate && !isChair) await check(plan.chairSeat, open);
  }

  await Promise.all([...byChecker].map(([seat, own]) => check(seat, own)));

  // A fallback, or a CLI that picks its own model, may have put the chair in the family that raised a finding.
  const chairsCases = byChecker.get(plan.chairSeat) ?? [];
  for (const seat of plan.seats) {
    const family = answeredAs.get(plan.chairSeat) ?? chairFamily;
    const own = chairsCases.filter(({ finding }) => checkerFor(finding, family, plan, experts) === seat);
    await check(seat, own);
  }
  return { rulings, same, seen };
}

/** The chair, unless its family raised the finding and an expert's did not. */
function checkerFor(
  { families = {} }: Finding,
  chairFamily: string,
  { chairSeat, seats }: RunPlan,
  experts: AgentResult[],
): Seat {
  const raisedBy = Object.values(families);
  if (!raisedBy.includes(chairFamily)) return chairSeat;
  const outsider = experts.find((expert) => expert.success && !raisedBy.includes(familyOf(expert)));
  return seats.find(({ name }) => name === outsider?.agent) ?? chairSeat;
}

async function promptsFor(
  { plan, snapshot, warn, promptRoom }: Council,
  seat: Seat,
  cases: Case[],
  standing: Finding[],
  experts: AgentResult[],
): Promise<CheckPrompt[]> {
  const authors = new Set(cases.flatMap(({ finding }) => finding.agents));
  const lookups = experts.filter(({ agent }) => authors.has(agent)).flatMap((expert) => expert.lookups ?? []);
  const sources = [...sourcesIn(plan.brief), ...(await sourcesLookedUp(lookups, snapshot))];
  const material = { plan, standing, sources };
  const room = await promptRoom(seat, estimateTokens(checkPrompt(material, cases).prompt));
  const prompts = checkPrompts(material, cases, roomBesideLookups(room, seat));
  const leftOut = cases.length - prompts.flatMap((each) => each.cases).length;
  if (leftOut > 0) warn("cut", `The checker's window had no room for ${plural(leftOut, "finding")}.`);
  return prompts;
}
