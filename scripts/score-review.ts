// Measures reviews on commits whose regression is known. docs/measurements.md has the method.
//   merge DATA                     pair F1 of mergeFindings on the labelled findings
//   run DATA NAME CLONE FOLDER     reviews repository NAME's cases and two ordinary commits, through file-model.ts
//   score FOLDER...                counts the results by FOLDER/labels.json, or lists the findings that lack a label
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { mergeFindings } from "../src/council/merge-claims.ts";
import type { Review } from "../src/review/finding.ts";
import { stands } from "../src/review/finding-facts.ts";
import { ROOT } from "./root.ts";

interface Case {
  repository: string;
  commit: string;
  fix?: string;
  findings?: { agent: string; file: string; line: number; claim: string; defect: number }[];
}

const [action, ...args] = process.argv.slice(2);
const readJson = (file: string) => JSON.parse(readFileSync(file, "utf8"));
const ORDINARY = 2;

function merge(data: string): void {
  const pairs = { both: 0, merged: 0, same: 0 };
  for (const { findings = [] } of readJson(data).cases as Case[]) {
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

/** The last commit before this one that changes 20 to 200 lines of C, Go or Python outside the tests. */
async function ordinaryBefore(clone: string, commit: string): Promise<string> {
  const paths = ["*.c", "*.go", "*.py", ":!*test*", ":!vendor"];
  const log = await Bun.$`git -C ${clone} log --no-merges -200 --format=@%H --shortstat ${commit}^ -- ${paths}`.text();
  for (const entry of log.split("@").slice(1)) {
    const counts = [...entry.matchAll(/(\d+) (?:insertion|deletion)/g)];
    const lines = counts.reduce((sum, [, count]) => sum + Number(count), 0);
    if (lines >= 20 && lines <= 200) return entry.slice(0, 40);
  }
  throw new Error(`There is no ordinary commit before ${commit}.`);
}

async function run(data: string, name: string, clone: string, folder: string): Promise<void> {
  const faulty = (readJson(data).cases as Case[]).filter(({ repository }) => repository === name);
  const ordinary = await Promise.all(faulty.slice(0, ORDINARY).map(({ commit }) => ordinaryBefore(clone, commit)));
  const commits = [...faulty.map(({ commit }) => commit), ...ordinary];
  const oldestFirst = await Bun.$`git -C ${clone} rev-list --no-walk --reverse ${commits}`.text();
  const reviews = [];
  for (const [at, commit] of oldestFirst.trim().split("\n").entries()) {
    const label = String(at).padStart(2, "0");
    const fix = faulty.find((each) => each.commit === commit)?.fix;
    const cwd = join(folder, `checkout-${label}`);
    const config = join(folder, `config-${label}.json`);
    await Bun.$`git clone -q --shared --no-checkout ${clone} ${cwd} && git -C ${cwd} checkout -q ${commit}`;
    const command = [process.execPath, join(import.meta.dir, "file-model.ts"), "ask", folder, label];
    writeFileSync(config, JSON.stringify({ harnesses: { files: { command } }, contextWindow: 200_000 }));
    const models = ["--model", "files", "--chair-model", "files"];
    const timeouts = ["--expert-timeout", "3h", "--chair-timeout", "3h"];
    const flags = ["--commit", "HEAD", "--json", "--config", config, ...models, ...timeouts];
    const env = { PATH: process.env.PATH, HOME: join(folder, "home") };
    const review = Bun.$`${join(ROOT, "dist/consilium")} review ${flags}`.cwd(cwd).env(env).nothrow();
    const file = join(folder, `result-${label}.json`);
    reviews.push(review.json().then((result) => Bun.write(file, JSON.stringify({ commit, fix, result }))));
  }
  await Promise.all(reviews);
}

/** A label is `known` for the regression that the fix mends, `real` for another defect, or `false`. */
function score(folders: string[]): void {
  const cases = folders.flatMap((folder) => {
    const labels = existsSync(join(folder, "labels.json")) ? readJson(join(folder, "labels.json")) : {};
    return readdirSync(folder)
      .filter((file) => file.startsWith("result-"))
      .map((file) => {
        const { commit, fix, result } = readJson(join(folder, file));
        const { verdict, findings }: Review = result.review;
        const labelled = findings.filter(stands).map((each) => ({ ...each, label: labels[each.id ?? ""] }));
        return { commit, fix, verdict, findings: labelled };
      });
  });
  const unlabelled = cases.filter(({ findings }) => findings.some(({ label }) => !label));
  if (unlabelled.length > 0) {
    console.log(JSON.stringify(unlabelled, null, 2));
    process.exit(1);
  }
  const share = <Item>(items: Item[], holds: (item: Item) => boolean): string =>
    `${items.filter(holds).length} of ${items.length}`;
  const faulty = cases.filter(({ fix }) => fix);
  const ordinary = cases.filter(({ fix }) => !fix);
  const blocking = cases.flatMap(({ findings }) => findings.filter((each) => each.blocking));
  console.table({
    "Known regression found": share(faulty, ({ findings }) => findings.some(({ label }) => label === "known")),
    "Known regression blocks": share(faulty, ({ findings }) =>
      findings.some((each) => each.label === "known" && each.blocking),
    ),
    "Blocking findings that are real": share(blocking, ({ label }) => label !== "false"),
    "Ordinary commits blocked": share(ordinary, ({ verdict }) => verdict === "fail"),
    "Ordinary commits blocked falsely": share(
      ordinary,
      ({ verdict, findings }) =>
        verdict === "fail" && findings.every((each) => !each.blocking || each.label === "false"),
    ),
    Inconclusive: share(cases, ({ verdict }) => verdict === "inconclusive"),
  });
}

const [data = "", name = "", clone = "", folder = ""] = args;
if (action === "merge" && args.length === 1) merge(data);
else if (action === "run" && args.length === 4) await run(data, name, resolve(clone), resolve(folder));
else if (action === "score" && args.length > 0) score(args);
else {
  console.error("Use: merge DATA | run DATA NAME CLONE FOLDER | score FOLDER...");
  process.exit(2);
}
