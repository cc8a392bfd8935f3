// An eval in words and tables. The terminal and the page say the same.

import { type Block, bullets, paragraph, section, strong, textTable } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { formatSpend } from "../harness/usage.ts";
import { formatCost, formatDuration, oneLine, plural } from "../platform/text.ts";
import type { EvalCase } from "./cases.ts";
import type { EvalEstimate } from "./evaluate.ts";
import { type Cost, type EvalResult, isUnpriced, type Outcome, type Score, sumOf } from "./summary.ts";

/** With fewer cases, an interval is some 30 points wide or more. */
const MANY_CASES = 50;

function describeCost(cost: Cost): string {
  if (isUnpriced(cost)) return "unknown";
  const known = formatSpend({ cost: cost.reportedCost, estimatedCost: cost.estimatedCost });
  return cost.cost === null ? `at least ${known}` : known;
}

export function describeCase({ commit, fix }: EvalCase): string {
  return `${commit.slice(0, 10)}, fixed in ${fix.slice(0, 10)}`;
}

export function describeOutcome({ found, decidedBy, failure }: Outcome): string {
  if (found) return decidedBy === "judge" ? "found, by the judge" : "found";
  if (failure) return "failed";
  return decidedBy === "nobody" ? "not judged" : "missed";
}

export function headline({ council, configured, cases }: EvalResult): string {
  const { found, blocked } = configured ?? council;
  const candidates = configured ? ` With the candidates it finds ${council.found} and blocks ${council.blocked}.` : "";
  return `The council found ${found} of ${plural(cases.length, "regression")}, and would have blocked ${blocked}.${candidates}`;
}

/** The councils that the table and the plot both show. */
export function councilScores({ council, configured }: EvalResult): { label: string; score: Score }[] {
  if (!configured) return [{ label: "Council", score: council }];
  return [
    { label: "Council", score: configured },
    { label: "With candidates", score: council },
  ];
}

export function scoreTable(result: EvalResult): { header: string[]; rows: string[][] } {
  const row = (name: string, score: Score, adds = ""): string[] => [
    name,
    `${score.found} (${score.interval.map((share) => Math.round(share * 100)).join("–")}%)`,
    `${score.blocked}`,
    adds,
    `${score.otherFindings}`,
    `${score.failures}`,
    describeCost(score),
    formatDuration(score.time),
  ];
  return {
    header: ["Member", "Found", "Blocked", "Adds", "Other", "Failed", "Cost", "Time"],
    rows: [
      ...result.members.map((member) => row(`${member.agent} (${member.model})`, member, `${member.adds}`)),
      ...councilScores(result).map(({ label, score }) => row(label, score)),
    ],
  };
}

export const LEGEND =
  "Found has its 95% interval. Adds counts regressions that no other member found. Other counts further findings, " +
  "which nobody has judged. Cost is for all cases, and time is the median for one. A council's Other and Failed are the sums of its members'.";

/** What the reader must know before believing the table. */
export function caveats({ cases, members, differences, skipped, stopped }: EvalResult): string[] {
  const outcomes = cases.flatMap((each) => each.outcomes);
  const outcomesOf = (agent: string): Outcome[] => outcomes.filter((each) => each.agent === agent);
  const lines: string[] = [];
  if (stopped) lines.push(describeStop(stopped));
  if (members.length > 1 && differences.length === 0) {
    const tooFew = `With ${plural(cases.length, "case")} there are too few to tell the members apart. Measure more before you drop a seat.`;
    lines.push(cases.length < MANY_CASES ? tooFew : "No member differs from another by more than chance.");
  }
  for (const { agent, failures } of members) {
    const first = outcomesOf(agent).find(({ failure }) => failure)?.failure;
    if (first) lines.push(`${agent} failed on ${plural(failures, "case")}: ${oneLine(first)}`);
  }
  for (const { agent } of members) {
    const count = sumOf(outcomesOf(agent), ({ unverified }) => unverified);
    if (count === 0) continue;
    lines.push(`${agent} had ${plural(count, "finding")} set aside, since the quoted code is not there.`);
  }
  const unchecked = outcomes.filter(({ severe, confirmed }) => severe && !confirmed).length;
  if (unchecked > 0) {
    lines.push(
      `The chair gave no ruling on ${plural(unchecked, "report")} of a regression, so Blocked may be too low.`,
    );
  }
  const unjudged = outcomes.filter(({ decidedBy }) => decidedBy === "nobody");
  if (unjudged.length > 0) {
    const reviews = plural(unjudged.length, "review");
    const cause = oneLine(unjudged[0]?.judgeFailure ?? "");
    lines.push(
      `The judge gave no ruling on ${reviews}, counted here as not found. ${cause} Name another with --judge.`,
    );
  }
  const guessed = cases.filter(({ source }) => source === "blame").length;
  if (guessed > 0) lines.push(`${plural(guessed, "case")} came from blame, which can name the wrong commit.`);
  for (const { commit, reason } of skipped) lines.push(`Skipped ${commit.slice(0, 10)}: ${oneLine(reason)}`);
  return lines;
}

export function describeStop(stopped: NonNullable<EvalResult["stopped"]>): string {
  const why = stopped === "max-cost" ? "at its limit on cost" : "before its end";
  return `The eval stopped ${why}. Every answer is kept: run it again to go on.`;
}

export function facts({ cases, differences, checks, judging, judge, recommended, spent }: EvalResult): string[] {
  const found = cases.flatMap(({ outcomes }) => outcomes).filter((outcome) => outcome.found);
  const byJudge = found.filter(({ decidedBy }) => decidedBy === "judge").length;
  const lines = differences.map(({ better, worse }) => `${better} finds more than ${worse}, by more than chance.`);
  if (found.length > 0) {
    lines.push(`Matches decided by the fixed lines: ${found.length - byJudge}. By the judge: ${byJudge}.`);
  }
  const chair = recommended.config.chair.model;
  lines.push(`Cost of checks, by ${chair}: ${describeCost(checks)}. Of the judge, ${judge}: ${describeCost(judging)}.`);
  if (spent > 0) lines.push(`This command's new calls came to ${formatCost(spent)} in all.`);
  return lines;
}

export function recommendation({ recommended, council, members }: EvalResult): { text: string; snippet?: string } {
  const { experts, found, blocked, config } = recommended;
  if (experts.length === 0) return { text: "No member found a regression, so there is no council to recommend." };
  const price =
    council.reportedCost > 0
      ? `Its cost is ${describeCost(recommended)}, against ${describeCost(council)} for all. `
      : "No member reported a cost, so this is the smallest such council. ";
  const text =
    experts.length === members.length
      ? "No smaller council finds as much."
      : `A council of ${experts.join(", ")} finds the same ${found} and blocks ${blocked}. ${price}` +
        "It was chosen on these very cases, so expect it to miss a little more on new ones.";
  const lines = config.experts.map((expert) => `    ${JSON.stringify(expert)}`);
  return {
    text,
    snippet: `{\n  "experts": [\n${lines.join(",\n")}\n  ],\n  "chair": ${JSON.stringify(config.chair)}\n}`,
  };
}

export function renderEval(result: EvalResult): string {
  const { header, rows } = scoreTable(result);
  const { text, snippet } = recommendation(result);
  const config: Block[] = snippet ? [{ kind: "code", language: "json", text: snippet }] : [];
  return toMarkdown([
    paragraph(strong(headline(result))),
    textTable(header, rows),
    paragraph(LEGEND),
    ...bullets([...caveats(result), ...facts(result)].map((line) => [line])),
    ...section(2, "The cheapest council that finds as much", [paragraph(text), ...config]),
  ]);
}

export function renderEstimate({ cases, members, ...total }: EvalEstimate): string {
  type Need = Pick<EvalEstimate, "calls" | "inputTokens" | "inputCost">;
  const row = (name: string, need: Need): string[] => [
    name,
    `${need.calls}`,
    plural(need.inputTokens, "token"),
    formatCost(need.inputCost ?? undefined),
  ];
  const lookups = `Look-ups, and up to ${plural(total.checks, "check")} by the chair, can raise this to ${plural(total.mostCalls, "call")} with ${plural(total.mostTokens, "token")}. `;
  return toMarkdown([
    paragraph(strong(`An eval of ${plural(cases, "case")} needs at least ${plural(total.calls, "more call")}.`)),
    textTable(
      ["Member", "Calls", "Input", "Cost of input"],
      [...members.map((member) => row(`${member.agent} (${member.model})`, member)), row("All", total)],
    ),
    paragraph(
      `${total.mostCalls > total.calls ? lookups : ""}Answers and the judge come on top. --max-cost limits the whole. No model was called.`,
    ),
  ]);
}
