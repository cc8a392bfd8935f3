// Scores the masker on a table of everyday forms, and on the history of each git repository that is named.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { askGit } from "../src/repo/git.ts";
import { FORMS } from "./secrets/forms.ts";
import { CHOSEN, type Trial, tryFile, tryForms } from "./secrets/score-forms.ts";
import { scoreHistory } from "./secrets/score-history.ts";

const USAGE = "npm run score:secrets -- [--forms FILE.json] [--commits 2000] [--skip 0] [--list] [REPOSITORY...]";
const DRAWS = 10;
/** The share to mask: of random values in the table, and of the forms in a file. */
const TARGET = { table: 0.95, file: 0.9 };

function refuse(fault: string): never {
  console.error(`${fault}\nUsage: ${USAGE}`);
  process.exit(2);
}

function readArguments() {
  const options = {
    commits: { type: "string", default: "2000" },
    skip: { type: "string", default: "0" },
    forms: { type: "string" },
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

async function scoreTable(): Promise<Trial[]> {
  const random = await tryForms(FORMS, DRAWS);
  if (share(random, "masked") < TARGET.table) process.exitCode = 1;
  const all = [...random, ...(await tryForms(FORMS, DRAWS, CHOSEN))];
  console.log(`| Values in ${FORMS.length} forms | Masked | Blocks |\n|---|---|---|`);
  row("All random values", ...shares(random));
  for (const [kind, ofKind] of Map.groupBy(all, (trial) => trial.kind)) row(kind, ...shares(ofKind));
  return all;
}

async function scoreFile(file: string): Promise<Trial[]> {
  const all = await tryFile(resolve(place.cwd, file)).catch((error: Error) =>
    refuse(`${file} must be a JSON list of { "path", "text", "secret" }.\n${error.message}`),
  );
  if (share(all, "masked") < TARGET.file) process.exitCode = 1;
  console.log("| Forms | Missed | Masked | Blocks |\n|---|---|---|---|");
  row(all.length, all.filter(({ masked }) => !masked).length, ...shares(all));
  return all;
}

const trials = await (flags.forms === undefined ? scoreTable() : scoreFile(flags.forms));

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
