// Records a release: `bun test/released/record.ts BINARY COMMIT`.
// It never replaces a recording. When a test in this folder fails, mend the product, not the fixture.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { connectClis } from "../support/clis.ts";
import { until } from "../support/sandbox.ts";
import { ADMIN, CURIOUS, LOOKED_UP } from "./model.ts";
import {
  COMMANDS,
  createProject,
  DISMISSAL,
  FIXTURES,
  FOLLOW_UP,
  FORGES,
  filesIn,
  models,
  type Project,
  TASK,
} from "./project.ts";

const [binary, release] = process.argv.slice(2);
if (!release) throw new Error("Usage: bun test/released/record.ts BINARY COMMIT");
const recording = join(FIXTURES, release);
if (existsSync(recording)) throw new Error(`${recording} is recorded already.`);

await recordRuns();
await recordEval();
for (const forge of FORGES) await recordPullRequest(forge);

async function trustedProject(sandboxOptions?: object) {
  const project = await createProject(resolve(binary), sandboxOptions);
  await project.run(["trust"]);
  return project;
}

/** Writes a file of the recording, with a placeholder for whatever differs between copies of the project. */
function keep(project: Project, path: string, text: string) {
  const portable = text.replaceAll(project.root, "{{root}}").replaceAll(project.evalsKey, "{{evals}}");
  mkdirSync(dirname(join(recording, path)), { recursive: true });
  writeFileSync(join(recording, path), portable);
}

function keepFolder(project: Project, path: string, folder: string) {
  for (const file of filesIn(folder)) {
    const text = project.read(join(folder, file));
    keep(project, join(path, file), file === "lock" ? text.replace(/^\d+ \S+/, "{{pid}} {{host}}") : text);
  }
}

async function jsonOf(project: Project, args: string[], options?: object) {
  const { stdout, stderr } = await project.run(args.includes("--json") ? args : [...args, "--json"], options);
  if (!stdout) throw new Error(`consilium ${args.join(" ")} printed nothing: ${stderr}`);
  return JSON.parse(stdout);
}

async function keepPrinted(project: Project, name: string, args: string[], options?: object) {
  keep(project, `printed/${name}.json`, `${JSON.stringify(await jsonOf(project, args, options))}\n`);
}

async function keepRun(project: Project, name: string, id: string) {
  keepFolder(project, `runs/${name}`, project.runFolder(id));
  await keepPrinted(project, name, ["runs", "show", id]);
}

async function finishedRun(project: Project, name: string, args: string[]) {
  const result = await jsonOf(project, args);
  await keepRun(project, name, result.id);
  return result;
}

/** Kills the run once the model has stalled for each name in `stalls`, and every other expert has its answer stored. */
async function killedRun(project: Project, name: string, args: string[], stalls: Record<string, string>) {
  const storedIds = () => readdirSync(project.runFolder(""));
  const earlierIds = storedIds();
  const earlierCalls = project.calls().length;
  const { child, done } = project.start(args, { env: { MODEL_STALLS: JSON.stringify(stalls) } });
  const isStalled = ({ name, prompt }) => name in stalls && prompt.includes(stalls[name]);
  await until(() => project.calls().slice(earlierCalls).filter(isStalled).length === Object.keys(stalls).length);
  const id = storedIds().find((each) => !earlierIds.includes(each));
  await until(async () => {
    const { experts } = await jsonOf(project, ["runs", "show", id]);
    return experts.every(({ agent, success }) => success || agent in stalls);
  });
  child.kill("SIGKILL");
  await done;
  await keepRun(project, name, id);
}

async function recordRuns() {
  await using project = await trustedProject();
  await recordAdvice(project);
  await recordDecision(project);
  await recordReviews(project);
  await keepPrinted(project, "runs", ["runs"]);
  keep(project, "trust.json", project.read(join(project.state, "trust.json")));
}

async function recordAdvice(project: Project) {
  const { id } = await finishedRun(project, "advise", COMMANDS.advise);
  await finishedRun(project, "follow-up", ["--from", id, FOLLOW_UP]);
  await finishedRun(project, "advise-with-lookups", [`${TASK}. ${CURIOUS}`]);
  await finishedRun(project, "compare", COMMANDS.compare);
  await finishedRun(project, "failed-expert", [TASK, "--retries", "0", ...models("arch", "ux", "broken")]);
  await killedRun(project, "killed-advise", COMMANDS.advise, { ux: "", sec: "" });

  // A custom command reports no tokens and no cost.
  connectClis(project, ["claude", "codex"]);
  await finishedRun(project, "with-usage", [TASK, "-m", "codex", "-m", "claude", "-e", "arch,ux"]);
}

async function recordDecision(project: Project) {
  // Two against two, with the host's vote.
  const { id } = await finishedRun(project, "decide", COMMANDS.decide);
  await project.run(["decide", "--resume", id, "--record", "--tag", "auth"]);
  keepFolder(project, "decisions", join(project.work, "docs/decisions"));
  await keepPrinted(project, "decisions", ["decisions"]);
  rmSync(join(project.work, "docs"), { recursive: true });
}

async function recordReviews(project: Project) {
  const forgetHistory = () => rmSync(project.historyFile, { force: true });
  const staged = [...COMMANDS.review, "--staged"];
  await killedRun(project, "killed-review", staged, { ux: ADMIN.quote, sec: "" });
  await killedRun(project, "killed-between-lookups", [...staged, CURIOUS], { arch: LOOKED_UP["notes.md"] });
  await killedRun(project, "killed-before-check", staged, { chair: "" });
  await finishedRun(project, "review-with-lookups", [...staged, CURIOUS]);

  forgetHistory();
  const { id, review } = await finishedRun(project, "review", COMMANDS.review);
  keep(project, "printed/review.sarif", (await project.run(["report", id, "--report", "sarif"])).stdout);
  const admin = review.findings.find(({ claim }) => claim === ADMIN.claim);
  await finishedRun(project, "dispute", ["findings", "ask", admin.id, "Nothing calls it"]);
  await project.run(["findings", "dismiss", admin.id, "--reason", DISMISSAL]);
  project.mendDiscount();
  await finishedRun(project, "re-review", COMMANDS.review);
  keep(project, "history.json", project.read(project.historyFile));
  await keepPrinted(project, "findings", ["findings", "--all"]);

  forgetHistory();
  project.git("checkout", "cart.js");
  await project.run(["baseline", "accept", id]);
  keep(project, "baseline.json", project.read(".consilium-baseline.json"));
  await finishedRun(project, "accepted-review", staged);
}

async function recordEval() {
  await using project = await trustedProject();
  project.commitRegression();
  await project.run(["eval", "mine", "-o", "cases.json"]);
  keep(project, "cases.json", project.read("cases.json"));
  await keepPrinted(project, "eval", COMMANDS.eval);
  keepFolder(project, "evals", project.evalsFolder);
}

/** The summary after a maintainer's dismissal, which from then on only its marker remembers. */
async function recordPullRequest(name: (typeof FORGES)[number]) {
  await using project = await trustedProject();
  using forge = project.openPullRequest(name);
  await jsonOf(project, COMMANDS.post, { env: forge.env });
  const thread = forge.threads().find(({ body }) => body.includes(ADMIN.claim));
  forge.say("maintainer", `/consilium dismiss ${DISMISSAL}`, thread);
  const { review } = await jsonOf(project, COMMANDS.post, { env: forge.env });
  const [summary] = forge.summaries();
  const posted = { summary: summary.body, threads: forge.threads(), findings: review.findings };
  keep(project, `${name}.json`, `${JSON.stringify(posted, null, 2).replace(/127\.0\.0\.1:\d+/g, "forge.example")}\n`);
}
