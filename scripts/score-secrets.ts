// Scores the masker on a table of everyday forms, and on the history of each git repository that is named.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { askGit } from "../src/repo/git.ts";
import { FORMS } from "./secrets/forms.ts";
import { type Trial, tryForms, VALUES } from "./secrets/score-forms.ts";
import { scoreHistory } from "./secrets/score-history.ts";

const USAGE = "npm run score:secrets -- [--commits 2000] [--skip 0] [--list] [REPOSITORY...]";
const DRAWS = 10;
const TARGET = 0.95;

function refuse(fault: string): never {
  console.error(`${fault}\nUsage: ${USAGE}`);
  process.exit(2);
}

function readArguments() {
  const options = {
    commits: { type: "string", default: "2000" },
    skip: { type: "string", default: "0" },
    list: { type: "boolean" },
  } as const;
  try {
    return parseArgs({ options, allowPositionals: true });
  } catch (error) {
    return refuse((error as Error).message);
  }
}

const { values: flags, positionals: folders } = readArguments();
if (!/^\d+ \d+$/.test(`${flags.commits} ${flags.skip}`)) refuse("--commits and --skip take a whole number.");
const place = { cwd: process.env.INIT_CWD ?? process.cwd(), env: process.env };
for (const folder of folders) {
  const head = await askGit(place, ["-C", folder, "rev-parse", "--verify", "HEAD"]);
  if (!head) refuse(`${folder} is not a git repository with commits.`);
}

const row = (...cells: (string | number)[]): void => console.log(`| ${cells.join(" | ")} |`);
const share = (trials: Trial[], key: "masked" | "blocks"): number =>
  trials.filter((trial) => trial[key]).length / trials.length;
const shares = (trials: Trial[]): string[] =>
  (["masked", "blocks"] as const).map((key) => `${(100 * share(trials, key)).toFixed(1)}%`);

const trials = await tryForms(FORMS, DRAWS);
if (share(trials, "masked") < TARGET) process.exitCode = 1;
console.log(`| Values in ${FORMS.length} forms | Masked | Blocks |\n|---|---|---|`);
row("All", ...shares(trials));
for (const kind of Object.keys(VALUES)) row(kind, ...shares(trials.filter((trial) => trial.kind === kind)));

const details: string[] = [];
for (const missed of Map.groupBy(
  trials.filter(({ masked }) => !masked),
  ({ form }) => form,
).values()) {
  details.push(`missed ${missed.length} times: ${JSON.stringify(missed[0]?.sent)}`);
}

if (folders.length > 0) {
  console.log("\n| Repository | Commits | Blocked | Added lines | Masked without blocking |\n|---|---|---|---|---|");
}
for (const folder of folders) {
  const repository = { ...place, cwd: resolve(place.cwd, folder) };
  const { commits, addedLines, masked } = await scoreHistory(repository, Number(flags.commits), Number(flags.skip));
  const blocking = masked.filter(({ blocks }) => blocks);
  row(folder, commits, new Set(blocking.map(({ commit }) => commit)).size, addedLines, masked.length - blocking.length);
  for (const { blocks, commit, place, text } of masked) {
    details.push(`${blocks ? "blocks" : "masked"} ${commit} ${place} ${JSON.stringify(text.trim().slice(0, 200))}`);
  }
}
if (flags.list) console.log(`\n${details.join("\n")}`);
