// How many known pairs of a commit and its fix `eval mine` recovers, and how long it takes.
import { mineCases } from "../../src/eval/mine.ts";
import { labelledRepositories } from "./labelled.ts";

const rows = [];
for (const { name, repository, cases: known } of labelledRepositories()) {
  const startedAt = performance.now();
  const { cases, commits } = await mineCases(repository);
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  const missed = known.filter(({ commit, fix }) => !cases.some((each) => each.commit === commit && each.fix === fix));
  for (const { commit, fix } of missed) console.log(`Missed in ${name}: ${commit}, fixed by ${fix}`);
  const blamed = cases.filter(({ source }) => source === "blame").length;
  const recovered = `${known.length - missed.length} of ${known.length}`;
  rows.push({ name, commits, seconds, named: cases.length - blamed, blamed, recovered });
}
console.table(rows);
