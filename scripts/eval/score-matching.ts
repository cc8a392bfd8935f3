// How well the matching of findings to a fix's lines agrees with labels on "this is the known regression".
import { createMatcher, type Match } from "../../src/eval/match.ts";
import { labelledRepositories } from "./labelled.ts";

const scored: { match: Match | undefined; isKnown: boolean }[] = [];
for (const { repository, cases } of labelledRepositories()) {
  for (const { commit, fix, defects, findings } of cases) {
    const matcher = await createMatcher(repository, { commit, fix });
    for (const own of Map.groupBy(findings, ({ agent }) => agent).values()) {
      const matches = matcher(own);
      scored.push(...own.map(({ defect }, at) => ({ match: matches[at], isKnown: defects[defect]?.known === true })));
    }
  }
}

const count = (match: Match, isKnown: boolean): number =>
  scored.filter((each) => each.match === match && each.isKnown === isKnown).length;
const known = scored.filter(({ isKnown }) => isKnown).length;

/** With a judge that accepts these shares of the known regressions and of the other findings put to it. */
function withJudge(ofKnown: number, ofOthers: number): { precision: string; recall: string } {
  const right = count("match", true) + ofKnown * count("unsure", true);
  const wrong = count("match", false) + ofOthers * count("unsure", false);
  return { precision: (right / (right + wrong)).toFixed(2), recall: (right / known).toFixed(2) };
}

const MATCHES: Match[] = ["match", "unsure", "other"];
console.table(MATCHES.map((match) => ({ "code says": match, known: count(match, true), other: count(match, false) })));
console.table({
  "no judge": withJudge(0, 0),
  "a judge that accepts all": withJudge(1, 1),
  "a judge right 9 times in 10": withJudge(0.9, 0.1),
  "a judge that is always right": withJudge(1, 0),
});
