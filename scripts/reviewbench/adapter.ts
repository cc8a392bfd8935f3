// Reviews one pull request as ReviewBench's AGENT_CONTRACT.md asks. Its argument is the checkout.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as v from "valibot";
import { editsBetween } from "../../src/eval/history.ts";
import { followLine } from "../../src/eval/match.ts";
import { git } from "../../src/repo/git.ts";
import { type ReviewFinding, ReviewSchema } from "../../src/review/finding.ts";

const PullRequestSchema = v.object({
  repo: v.string(),
  pr_number: v.number(),
  base: v.string(),
  head: v.string(),
  title: v.nullish(v.string()),
  body: v.nullish(v.string()),
});

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}

const required = (name: string): string => process.env[name] || fail(`${name} is not set. See docs/eval.md.`);

const { RB_CONFIG_CHAIR: chair, RB_CONFIG_EFFORT: effort, RB_MODEL_BASE_URL: baseURL } = process.env;
const [agent, out, labelled] = [required("RB_AGENT"), required("RB_OUT"), required("RB_CONFIG_MODELS")];
const { title, body, ...pr } = v.parse(PullRequestSchema, JSON.parse(readFileSync(required("RB_PR_JSON"), "utf8")));
const models = labelled.split(",").map((model) => model.trim());
const repository = { cwd: process.argv[2] ?? ".", env: process.env };
// The benchmark looks for each label's value in the output.
console.log(`models=${labelled} chair=${chair ?? models[0]} effort=${effort ?? "default"}`);

const settings = mkdtempSync(join(tmpdir(), "reviewbench-"));
function settingsFile(name: string, content: object): string {
  writeFileSync(join(settings, name), JSON.stringify(content));
  return join(settings, name);
}

/** A model named `endpoint/NAME` is served by the URL that was registered. */
const endpoint = {
  npm: "@ai-sdk/openai-compatible",
  options: { baseURL, apiKey: "{env:MODEL_API_KEY}" },
  models: Object.fromEntries(
    [...models, chair ?? ""].flatMap((spec) => /^endpoint\/([^#]+)/.exec(spec)?.slice(1) ?? []).map((id) => [id, {}]),
  ),
};
// One pull request that is refused for its size, or runs past 30 minutes, fails the whole entry.
const config = { maxCalls: 200, deadline: "12m", variant: effort, chair: { model: chair ?? models[0] } };

const { stdout, error } = spawnSync(
  "consilium",
  [
    ...["review", "-", "--range", `${pr.base}...${pr.head}`, "--untrusted", "--no-save", "--json"],
    ...["--config", settingsFile("consilium.json", config), ...models.flatMap((model) => ["--model", model])],
  ],
  {
    cwd: repository.cwd,
    env: {
      ...process.env,
      ...(baseURL && { OPENCODE_CONFIG: settingsFile("opencode.json", { provider: { endpoint } }) }),
    },
    input: JSON.stringify({ pullRequest: { title, body } }),
    stdio: ["pipe", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: 2 ** 28,
  },
);
if (!stdout) fail(error?.message ?? "Consilium gave no review.");
const { review } = v.parse(v.object({ review: ReviewSchema }), JSON.parse(stdout));
const findings = review.findings.filter(({ grounded, rejected }) => grounded && !rejected);
// An empty list would claim that the change is sound. After a failure, the benchmark tries again.
if (review.verdict === "inconclusive" && findings.length === 0) fail(review.reason);

/** The benchmark counts lines at the head, where a removed line is at what took its place. */
async function lineAtHead({ file, line, removed }: ReviewFinding): Promise<number> {
  if (!removed || line === null) return line ?? 1;
  const base = (await git(repository, ["merge-base", pr.base, pr.head])).toString().trim();
  return followLine(line, (await editsBetween(repository, base, pr.head, [file])).get(file) ?? []).line;
}

const entries = [];
for (const finding of findings) {
  const { file, claim, trigger } = finding;
  const line = await lineAtHead(finding);
  const message = trigger ? `${claim}\nTrigger: ${trigger}` : claim;
  entries.push({ file, start_line: line, end_line: line, message, producer: agent });
}
writeFileSync(out, JSON.stringify({ pr, agent, findings: entries }));
