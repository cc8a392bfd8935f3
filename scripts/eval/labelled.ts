// The labelled data that score-matching.ts and score-mining.ts read, and the clones that it speaks of.
import { existsSync, readFileSync } from "node:fs";
import * as v from "valibot";
import type { Repository } from "../../src/repo/git.ts";

const DataSchema = v.object({
  cases: v.array(
    v.object({
      /** `owner/name`. */
      repository: v.string(),
      commit: v.string(),
      fix: v.string(),
      /** `known` marks the defect that `fix` mends. */
      defects: v.array(v.object({ known: v.boolean() })),
      /** `defect` indexes `defects`. */
      findings: v.array(
        v.object({
          agent: v.string(),
          file: v.string(),
          line: v.nullable(v.number()),
          severity: v.string(),
          claim: v.string(),
          defect: v.number(),
        }),
      ),
    }),
  ),
});

export type LabelledCase = v.InferOutput<typeof DataSchema>["cases"][number];

/** Reads the arguments `DATA CLONES`. In CLONES, `{owner}` and `{name}` stand for those of each repository. */
export function labelledRepositories(): { name: string; repository: Repository; cases: LabelledCase[] }[] {
  const [data, clones] = process.argv.slice(2);
  if (!data || !clones) {
    console.error(
      "Give the labelled data and the place of the clones, as in: regressions.json 'clones/{owner}/{name}'",
    );
    process.exit(2);
  }
  const { cases } = v.parse(DataSchema, JSON.parse(readFileSync(data, "utf8")));
  return [...Map.groupBy(cases, ({ repository }) => repository)].flatMap(([name, own]) => {
    const [owner = "", project = ""] = name.split("/");
    const cwd = clones.replaceAll("{owner}", owner).replaceAll("{name}", project);
    if (existsSync(cwd)) return { name, repository: { cwd, env: process.env }, cases: own };
    console.error(`Left out ${name}: there is no clone at ${cwd}.`);
    return [];
  });
}
