// From each member's outcome on each case to the scores of members and councils. This is what `eval --json` prints.

import { builtInRole } from "../config/defaults.ts";
import { median } from "../platform/median.ts";
import { hasEnoughSupport } from "../review/finding.ts";
import type { EvalCase } from "./cases.ts";
import type { EvalCouncil, Member } from "./members.ts";

/** In US dollars. */
export interface Cost {
  /** Null if any call did not report one. */
  cost: number | null;
  /** The sum of the calls that did. */
  reportedCost: number;
  /** The part of that which is an estimate from tokens, at API prices. */
  estimatedCost?: number;
}

/** One member on one case. */
export interface Outcome extends Cost {
  agent: string;
  found: boolean;
  /** With `nobody`, the judge was needed and gave no ruling, so it counts as not found. */
  decidedBy: "lines" | "judge" | "nobody";
  /** How it described the regression. */
  claim?: string;
  /** It rated the regression high enough for the gate. */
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
  /** The cost that this command's new calls reported. */
  spent: number;
}

const SIGNIFICANCE = 0.05;

export function sumOf<Item>(items: Item[], amountOf: (item: Item) => number): number {
  return items.reduce((total, item) => total + amountOf(item), 0);
}

export function totalCost(costs: Cost[]): Cost {
  // Rounded, so that binary fractions do not decide between equal councils.
  const reportedCost = Number(sumOf(costs, (each) => each.reportedCost).toFixed(10));
  const estimatedCost = sumOf(costs, (each) => each.estimatedCost ?? 0) || undefined;
  return { cost: costs.some(({ cost }) => cost === null) ? null : reportedCost, reportedCost, estimatedCost };
}

/** Nothing at all is known of what it costs. */
export const isUnpriced = ({ cost, reportedCost }: Cost): boolean => cost === null && reportedCost === 0;

export function summarize(
  { members, chairModel, config }: Omit<EvalCouncil, "warnings">,
  cases: CaseResult[],
): Summary {
  const minAgree = config.review?.minAgree;
  const scoreOf = (council: Member[]): Score => score(council, cases, minAgree);
  const all = cases.flatMap(({ outcomes }) => outcomes);
  const scores = members.map((member) => ({
    agent: member.name,
    model: member.model,
    candidate: member.isCandidate,
    ...scoreOf([member]),
    adds: cases.filter(({ foundBy }) => foundBy.length === 1 && foundBy[0] === member.name).length,
  }));
  const configured = members.filter(({ isCandidate }) => !isCandidate);
  const cheapest = cheapestCouncil(members, cases, minAgree);
  const experts = cheapest.map(({ name, model, prompt = "" }) =>
    prompt === builtInRole(name) ? { name, model } : { name, model, prompt },
  );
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
  const times = byCase.map((outcomes) => Math.max(0, ...outcomes.map(({ duration }) => duration)));
  return {
    found,
    interval: wilsonInterval(found, cases.length),
    blocked: byCase.filter((outcomes) => wouldBlock(outcomes, minAgree)).length,
    otherFindings: sumOf(all, ({ otherFindings }) => otherFindings),
    failures: all.filter(({ failure }) => failure).length,
    ...totalCost(all),
    time: median(times) ?? 0,
  };
}

function wouldBlock(outcomes: Outcome[], minAgree: number | undefined): boolean {
  const votes = outcomes.filter(({ severe }) => severe).length;
  const confirmed = outcomes.some((outcome) => outcome.confirmed);
  return hasEnoughSupport(votes, confirmed, minAgree);
}

/** An unknown cost is not taken for a low one. Of councils that cost the same, the smallest wins. */
function cheapestCouncil(members: Member[], cases: CaseResult[], minAgree: number | undefined): Member[] {
  const found = cases.filter(({ foundBy }) => foundBy.length > 0);
  if (found.length === 0) return [];
  const unpriced = members.filter((member) => isUnpriced(score([member], cases, minAgree)));
  const findsAll = (council: Member[]): boolean =>
    found.every(({ foundBy }) => council.some(({ name }) => foundBy.includes(name)));
  const ranked = subsetsOf(members)
    // A review refuses a council that is too small to agree.
    .filter((council) => council.length >= (minAgree ?? 1) && findsAll(council))
    .map((council) => ({
      council,
      unknown: council.filter((member) => unpriced.includes(member)).length,
      ...score(council, cases, minAgree),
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

function subsetsOf(members: Member[]): Member[][] {
  const subsets: Member[][] = [[]];
  for (const member of members) subsets.push(...subsets.map((subset) => [...subset, member]));
  return subsets;
}

/** The pairs that differ by more than chance. The level is divided among the pairs (Bonferroni's correction). */
function differences(members: Member[], cases: CaseResult[]): Summary["differences"] {
  const names = members.map(({ name }) => name);
  const pairs = (names.length * (names.length - 1)) / 2;
  const wins = (one: string, other: string): number =>
    cases.filter(({ foundBy }) => foundBy.includes(one) && !foundBy.includes(other)).length;
  return names
    .flatMap((better) => names.map((worse) => ({ better, worse })))
    .filter(({ better, worse }) => {
      const won = wins(better, worse);
      const lost = wins(worse, better);
      return won > lost && signTest(won, lost) < SIGNIFICANCE / pairs;
    });
}

const Z_95 = 1.96;

/** Wilson's 95% interval for a share. Unlike the usual one, it holds for few cases and near 0 and 1. */
export function wilsonInterval(hits: number, trials: number): [number, number] {
  if (trials === 0) return [0, 1];
  const weight = Z_95 ** 2;
  const centre = (hits + weight / 2) / (trials + weight);
  const half = (Z_95 / (trials + weight)) * Math.sqrt((hits * (trials - hits)) / trials + weight / 4);
  const rounded = (share: number): number => Math.abs(Number(share.toFixed(3)));
  return [rounded(centre - half), rounded(centre + half)];
}

/**
 * The chance of so uneven a split if two members were equally good (the two-sided sign test).
 * `wins` and `losses` count the cases that only one of them found.
 */
export function signTest(wins: number, losses: number): number {
  const trials = wins + losses;
  // In logarithms, since 2 to the power of a thousand cases is out of range.
  let logTerm = -trials * Math.LN2;
  let tail = 0;
  for (let count = 0; count <= Math.min(wins, losses); count++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((trials - count) / (count + 1));
  }
  return Math.min(1, 2 * tail);
}
