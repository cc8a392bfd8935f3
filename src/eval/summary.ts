// From each member's outcome on each case to the scores of members and councils. This is what `eval --json` prints.
import { builtInRole } from "../config/defaults.ts";
import { hasEnoughSupport } from "../review/finding.ts";
import type { EvalCase } from "./cases.ts";
import type { EvalCouncil, Member } from "./members.ts";
import { signTest, wilsonInterval } from "./statistics.ts";

/** In US dollars. */
export interface Cost {
  /** Null if any call did not report one. */
  cost: number | null;
  /** The sum of the calls that did. */
  reportedCost: number;
}

/** One member on one case. */
export interface Outcome extends Cost {
  agent: string;
  found: boolean;
  /** With `nobody`, the judge was needed and gave no ruling, so it counts as not found. */
  decidedBy: "lines" | "judge" | "nobody";
  /** How it described the regression. */
  claim?: string;
  /** It rated the regression high enough for the gate, and no check rejected that. */
  severe: boolean;
  /** A check upheld it too. */
  confirmed: boolean;
  otherFindings: number;
  /** Findings whose quote is not in the code. */
  unverified: number;
  failure?: string;
  judgeFailure?: string;
  checks: Cost;
  judging: Cost;
  /** In milliseconds. */
  duration: number;
  /** The folder of the stored review. */
  run?: string;
}

export interface CaseResult extends EvalCase {
  foundBy: string[];
  outcomes: Outcome[];
}

/** Of one member, or of several as a council. Costs and counts are sums over the cases. */
export interface Score extends Cost {
  found: number;
  /** For the share of regressions found, at 95%. */
  interval: [number, number];
  blocked: number;
  /** Of a council, the sum: a finding counts once for each member who raised it. */
  otherFindings: number;
  failures: number;
  /** The median for one review, in milliseconds. A council waits for its slowest member. */
  time: number;
}

export interface MemberScore extends Score {
  agent: string;
  model: string;
  candidate: boolean;
  /** Regressions that no other member found. */
  adds: number;
}

export interface Summary {
  version: 1;
  cases: CaseResult[];
  members: MemberScore[];
  /** All members together. */
  council: Score;
  /** The council without the candidates, if there are any. */
  configured?: Score;
  /** The cheapest council that finds as much as all members do, with the chair that checked them. It is empty if they found nothing. */
  recommended: Score & {
    experts: string[];
    config: { experts: { name: string; model: string; prompt?: string }[]; chair: { model: string } };
  };
  /** Pairs of members who differ by more than chance. */
  differences: { better: string; worse: string }[];
  /** What the checks of findings and the judge cost, on top of the members. */
  checks: Cost;
  judging: Cost;
}

export interface EvalResult extends Summary {
  skipped: { commit: string; fix: string; reason: string }[];
  stopped?: "cancelled" | "max-cost";
  /** The model that compared findings with the fix. */
  judge: string;
  /** By this command's new calls. */
  spent: number;
}

const SIGNIFICANCE = 0.05;

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

export function totalCost(costs: Cost[]): Cost {
  // Rounded, so that binary fractions do not decide between equal councils.
  const reportedCost = Number(sum(costs.map((each) => each.reportedCost)).toFixed(10));
  return { cost: costs.some(({ cost }) => cost === null) ? null : reportedCost, reportedCost };
}

/** Nothing at all is known of what it costs. */
export const isUnpriced = ({ cost, reportedCost }: Cost): boolean => cost === null && reportedCost === 0;

export function summarize(
  { members, chairModel, config }: Omit<EvalCouncil, "warnings">,
  cases: CaseResult[],
): Summary {
  const scoreOf = (council: Member[]): Score => score(council, cases, config.review?.minAgree);
  const all = cases.flatMap(({ outcomes }) => outcomes);
  const scores = members.map((member) => ({
    agent: member.name,
    model: member.model,
    candidate: member.isCandidate,
    ...scoreOf([member]),
    adds: cases.filter(({ foundBy }) => foundBy.length === 1 && foundBy[0] === member.name).length,
  }));
  const configured = members.filter(({ isCandidate }) => !isCandidate);
  const unpriced = new Set(scores.filter(isUnpriced).map(({ agent }) => agent));
  const cheapest = cheapestCouncil(members, cases, scoreOf, unpriced, config.review?.minAgree);
  const experts = cheapest.map(({ name, model, prompt = "" }) => ({
    name,
    model,
    ...(prompt !== builtInRole(name) && { prompt }),
  }));
  return {
    version: 1,
    cases,
    members: scores,
    council: scoreOf(members),
    configured: configured.length < members.length ? scoreOf(configured) : undefined,
    recommended: {
      experts: cheapest.map(({ name }) => name),
      ...scoreOf(cheapest),
      config: { experts, chair: { model: chairModel } },
    },
    differences: differences(members, cases),
    checks: totalCost(all.map(({ checks }) => checks)),
    judging: totalCost(all.map(({ judging }) => judging)),
  };
}

function score(council: Member[], cases: CaseResult[], minAgree: number | undefined): Score {
  const names = new Set(council.map(({ name }) => name));
  const byCase = cases.map(({ outcomes }) => outcomes.filter(({ agent }) => names.has(agent)));
  const all = byCase.flat();
  const found = byCase.filter((outcomes) => outcomes.some((each) => each.found)).length;
  const times = byCase
    .map((outcomes) => Math.max(0, ...outcomes.map(({ duration }) => duration)))
    .sort((a, b) => a - b);
  return {
    found,
    interval: wilsonInterval(found, cases.length),
    blocked: byCase.filter((outcomes) => wouldBlock(outcomes, minAgree)).length,
    otherFindings: sum(all.map(({ otherFindings }) => otherFindings)),
    failures: all.filter(({ failure }) => failure).length,
    ...totalCost(all),
    time: times[Math.floor(times.length / 2)] ?? 0,
  };
}

function wouldBlock(outcomes: Outcome[], minAgree: number | undefined): boolean {
  const votes = outcomes.filter(({ severe }) => severe).length;
  const confirmed = outcomes.some((outcome) => outcome.confirmed);
  return hasEnoughSupport(votes, confirmed, minAgree);
}

/** An unknown cost is not taken for a low one. Of councils that cost the same, the smallest wins. */
function cheapestCouncil(
  members: Member[],
  cases: CaseResult[],
  scoreOf: (council: Member[]) => Score,
  unpriced: Set<string>,
  minAgree = 1,
): Member[] {
  if (cases.every(({ foundBy }) => foundBy.length === 0)) return [];
  const councils = Array.from({ length: 2 ** members.length }, (_, bits) =>
    members.filter((_, at) => (bits >> at) & 1),
  );
  const findsAll = (council: Member[]): boolean =>
    cases.every(({ foundBy }) => foundBy.length === 0 || council.some(({ name }) => foundBy.includes(name)));
  const ranked = councils
    // A review refuses a council that is too small to agree.
    .filter((council) => council.length >= minAgree && findsAll(council))
    .map((council) => ({
      council,
      unknown: council.filter(({ name }) => unpriced.has(name)).length,
      ...scoreOf(council),
    }))
    .sort(
      (a, b) =>
        a.unknown - b.unknown ||
        a.reportedCost - b.reportedCost ||
        a.council.length - b.council.length ||
        b.blocked - a.blocked,
    );
  return ranked[0]?.council ?? [];
}

/** With more pairs, one is likelier to differ by chance, so each must differ by more. */
function differences(members: Member[], cases: CaseResult[]): Summary["differences"] {
  const names = members.map(({ name }) => name);
  const pairs = (names.length * (names.length - 1)) / 2;
  const wins = (one: string, other: string): number =>
    cases.filter(({ foundBy }) => foundBy.includes(one) && !foundBy.includes(other)).length;
  return names
    .flatMap((better) => names.map((worse) => ({ better, worse })))
    .filter(({ better, worse }) => {
      const [won, lost] = [wins(better, worse), wins(worse, better)];
      return won > lost && signTest(won, lost) < SIGNIFICANCE / pairs;
    });
}
