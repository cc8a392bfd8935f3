// Measures reviews on commits whose regression is known. docs/measurements.md has the method.
//   merge DATA                              pair F1 of mergeFindings on the labelled findings
//   run DATA NAME CLONE FOLDER [RELEASE]    reviews repository NAME's cases and two ordinary commits, through
//                                           file-model.ts. RELEASE is the binary of an earlier release
//   score FOLDER...                         counts by each FOLDER/labels.json, or lists the findings that lack a label
//   plant DATA FALSE NAME CLONE FOLDER      puts the findings in FALSE, among DATA's true ones, to the check
//   planted FOLDER...                       counts what the check made of them
import { resolve } from "node:path";
import { mergeFindings } from "../src/council/merge-claims.ts";
import { plant, scorePlanted } from "./score-review/plant.ts";
import { casesIn, run } from "./score-review/run.ts";
import { score } from "./score-review/score.ts";

function merge(data: string): void {
  const pairs = { both: 0, merged: 0, same: 0 };
  for (const { findings = [] } of casesIn(data)) {
    const groups = mergeFindings(findings);
    const groupOf = new Map(groups.flatMap((group) => group.findings.map((finding) => [finding, group])));
    for (const [at, a] of findings.entries()) {
      for (const b of findings.slice(at + 1).filter(({ agent }) => agent !== a.agent)) {
        const merged = groupOf.get(a) === groupOf.get(b);
        const same = a.defect === b.defect;
        pairs.merged += Number(merged);
        pairs.same += Number(same);
        pairs.both += Number(merged && same);
      }
    }
  }
  console.log(`Pair F1 ${((2 * pairs.both) / (pairs.merged + pairs.same)).toFixed(3)}, over ${pairs.same} pairs`);
}

const [action, ...args] = process.argv.slice(2);
const [data = ""] = args;
if (action === "merge" && args.length === 1) {
  merge(data);
} else if (action === "run" && [4, 5].includes(args.length)) {
  const [, name = "", clone = "", folder = "", release] = args;
  await run(casesIn(data, name), { clone: resolve(clone), folder: resolve(folder) }, release && resolve(release));
} else if (action === "plant" && args.length === 5) {
  const [, planted = "", name = "", clone = "", folder = ""] = args;
  await plant(casesIn(data, name), casesIn(planted, name), { clone: resolve(clone), folder: resolve(folder) });
} else if (action === "score" && args.length > 0) {
  score(args);
} else if (action === "planted" && args.length > 0) {
  scorePlanted(args);
} else {
  console.error(`Use: merge DATA | run DATA NAME CLONE FOLDER [RELEASE] | score FOLDER...
     | plant DATA FALSE NAME CLONE FOLDER | planted FOLDER...`);
  process.exit(2);
}
