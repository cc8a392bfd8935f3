// Reviews commits with the built binary, whose models answer through file-model.ts, and keeps the results in a folder.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Review } from "../../src/review/finding.ts";
import { ROOT } from "../root.ts";

export interface Case {
  repository: string;
  commit: string;
  /** The commit that mends its known regression. */
  fix?: string;
  defects?: { summary: string; known: boolean; hold: boolean; ruling?: string }[];
  findings?: LabelledFinding[];
}

export interface LabelledFinding {
  agent: string;
  file: string;
  line: number;
  claim: string;
  trigger?: string;
  /** Its place in `defects`. */
  defect: number;
}

export interface Place {
  clone: string;
  /** For the checkouts, the prompts and the results. */
  folder: string;
}

export const readJson = (file: string) => JSON.parse(readFileSync(file, "utf8"));

export function casesIn(file: string, repository?: string): Case[] {
  const all: Case[] = readJson(file).cases;
  const cases = all.filter((each) => repository === undefined || each.repository === repository);
  if (cases.length === 0) throw new Error(`${file} has no case of ${repository}. Name it as owner/name.`);
  return cases;
}

/** The results in a folder, each with the number that its prompts' files begin with. */
export function resultsIn<More>(folder: string): (More & { number: string; result: { review: Review } })[] {
  const files = readdirSync(folder).filter((file) => /^result-\d+\.json$/.test(file));
  const started = readdirSync(folder).filter((file) => file.startsWith("checkout-"));
  if (files.length === 0 || files.length < started.length) {
    throw new Error(`${folder} has results for ${files.length} of ${started.length} commits. Let the run end first.`);
  }
  return files.sort().map((file) => ({ number: file.replace(/\D/g, ""), ...readJson(join(folder, file)) }));
}

/** Numbered from the oldest, since a later commit could give away an earlier one's fix. */
export async function oldestFirst(clone: string, commits: string[]): Promise<{ commit: string; number: string }[]> {
  const sorted = await Bun.$`git -C ${clone} rev-list --no-walk --reverse ${commits}`.text();
  const hashes = sorted.trim().split("\n");
  return hashes.map((commit, at) => ({ commit, number: String(at).padStart(2, "0") }));
}

interface Sitting {
  commit: string;
  number: string;
  /** Commands that sit as the reviewers, by name. Without them, those too answer through files. */
  reviewers?: Record<string, { command: string[] }>;
  binary?: string;
  /** Stored beside the result. */
  facts: object;
}

export async function reviewCommit({ clone, folder }: Place, sitting: Sitting): Promise<void> {
  const { commit, number, reviewers, binary = join(ROOT, "dist/consilium"), facts } = sitting;
  mkdirSync(join(folder, "home"), { recursive: true });
  const cwd = join(folder, `checkout-${number}`);
  await Bun.$`git clone -q --shared --no-checkout ${clone} ${cwd} && git -C ${cwd} checkout -q ${commit}`;
  const files = { command: [process.execPath, join(ROOT, "scripts/file-model.ts"), "ask", folder, number] };
  const config = join(folder, `config-${number}.json`);
  writeFileSync(config, JSON.stringify({ harnesses: { files, ...reviewers }, contextWindow: 200_000 }));

  const models = Object.keys(reviewers ?? { files }).flatMap((name) => ["--model", name]);
  const timeouts = ["--expert-timeout", "3h", "--chair-timeout", "3h"];
  const flags = ["--commit", "HEAD", "--json", "--config", config, ...models, "--chair-model", "files", ...timeouts];
  const env = { PATH: process.env.PATH, HOME: join(folder, "home") };
  const { stdout, stderr } = await Bun.$`${binary} review ${flags}`.cwd(cwd).env(env).nothrow().quiet();
  const result = stdout.length > 0 ? JSON.parse(stdout.toString()) : {};
  if (result.review) {
    writeFileSync(join(folder, `result-${number}.json`), JSON.stringify({ commit, ...facts, result }));
    return;
  }
  // The other reviews go on, since a model may have spent an hour on them.
  console.error(`The review of ${commit} gave no verdict.\n${stderr}${stdout}`);
  process.exitCode = 1;
}

/** Where an ordinary commit is looked for. */
interface Era {
  sources: string[];
  until?: string;
}

const ANY: Era = { sources: ["*.c", "*.go", "*.py"] };
/** fish is written in Rust, and was in C++ until 2023. The commits of that year mostly delete it. */
const ERAS: Record<string, Era[]> = {
  "fish-shell/fish-shell": [{ sources: ["*.rs"] }, { sources: ["*.cpp"], until: "2022-12-31T00:00Z" }],
};

/** The last commit before `commit` that changes 20 to 200 lines of source outside the tests, and is not `taken`. */
async function ordinaryBefore(
  clone: string,
  commit: string,
  taken: string[],
  { sources, until }: Era,
): Promise<string> {
  const options = ["--no-merges", "-100", "--format=@%H", "--shortstat", ...(until ? [`--until=${until}`] : [])];
  const paths = [...sources, ":!*test*", ":!vendor"];
  const log = await Bun.$`git -C ${clone} log ${options} ${commit}^ -- ${paths}`.text();
  for (const entry of log.split("@").slice(1)) {
    const counts = [...entry.matchAll(/(\d+) (?:insertion|deletion)/g)];
    const lines = counts.reduce((sum, [, count]) => sum + Number(count), 0);
    const hash = entry.slice(0, 40);
    if (lines >= 20 && lines <= 200 && !taken.includes(hash)) return hash;
  }
  throw new Error(`There is no ordinary commit before ${commit}.`);
}

/** `cases` are of one repository. */
export async function run(cases: Case[], place: Place, release?: string): Promise<void> {
  const commits = cases.map(({ commit }) => commit);
  const eras = ERAS[cases[0]?.repository ?? ""] ?? [ANY, ANY];
  for (const [at, era] of eras.entries()) {
    commits.push(await ordinaryBefore(place.clone, commits[at] ?? "", commits, era));
  }

  const reviews = (await oldestFirst(place.clone, commits)).map(({ commit, number }) => {
    const { fix, defects } = cases.find((each) => each.commit === commit) ?? {};
    return reviewCommit(place, {
      commit,
      number,
      binary: release,
      facts: { fix, defects, isRelease: Boolean(release) },
    });
  });
  await Promise.all(reviews);
}
