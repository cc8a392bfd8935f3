import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, renameSync } from "node:fs";
import { delimiter, join } from "node:path";
import { parse } from "yaml";
import { ROOT, toolBin } from "../../scripts/tools.ts";
import { possibleFingerprints } from "../../src/review/fingerprint.ts";
import { startGitHub, TOKEN } from "../support/github-server.ts";
import { NPMS, startRegistry } from "../support/registry.ts";
import { createSandbox, type Sandbox } from "../support/sandbox.ts";
import { createScriptedSandbox } from "../support/scripted.ts";

const ACTION = parse(readFileSync(join(ROOT, "action.yml"), "utf8"));
const HEAD = "github.event.pull_request.head.sha";
const HISTORY = "steps.recall.outputs.history";
const BUG = "export const run = (request) => eval(request.body);";
const FINDING = { file: "src/run.js", line: 1, severity: "critical", claim: "The body is run as code.", quote: BUG };

const councilOf = (...models: string[]) => ({
  experts: models.map((model, index) => ({ name: ["arch", "sec"][index], model })),
  chair: { model: "mock:chair" },
});

function commit(box: Sandbox, files: Record<string, string | object>) {
  for (const [path, content] of Object.entries(files)) box.write(path, content);
  box.git("add", "-A");
  box.git("commit", "-qm", "Change");
  return box.git("rev-parse", "HEAD");
}

function startRepository(box: Sandbox) {
  box.git("init", "-q");
  box.git(
    "update-ref",
    "refs/remotes/origin/main",
    commit(box, { "consilium.config.json": councilOf("mock:m1", "mock:m2") }),
  );
  box.git("checkout", "-qb", "feature");
}

/** Runs a step of action.yml as the runner would. `given` has the values of expressions; inputs have their defaults. */
async function runStep(box: Sandbox, id: string, given: Record<string, string>, env = {}) {
  const step = ACTION.runs.steps.find((each) => each.id === id);
  const context = { "github.token": TOKEN, "github.event.pull_request.number": "7", [HISTORY]: "", ...given };
  const expand = (text: string) =>
    text.replace(
      /\$\{\{ (\S+) \}\}/g,
      (_, name) => context[name] ?? expand(ACTION.inputs[name.replace("inputs.", "")].default),
    );
  const [GITHUB_OUTPUT, GITHUB_STEP_SUMMARY] = ["output", "summary"].map((name) => box.write(join(box.root, name), ""));
  const done = await box.run(["--noprofile", "--norc", "-eo", "pipefail", "-c", step.run], {
    program: "bash",
    cwd: step["working-directory"] && ROOT,
    env: {
      ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, expand(value)])),
      ...{
        GITHUB_ACTION_PATH: ROOT,
        GITHUB_BASE_REF: "main",
        RUNNER_TEMP: box.env.TMPDIR,
        GITHUB_OUTPUT,
        GITHUB_STEP_SUMMARY,
      },
      PATH: [toolBin("node20"), box.env.PATH].join(delimiter),
      ...env,
    },
  });
  const outputs = Object.fromEntries(
    box
      .read(GITHUB_OUTPUT)
      .split("\n")
      .filter(Boolean)
      .map((line) => line.split("=")),
  );
  return { code: done.code, log: done.stdout + done.stderr, outputs, summary: box.read(GITHUB_STEP_SUMMARY) };
}

test("a pull request that edits the config, .consiliumignore and the baseline still fails", async () => {
  await using box = await createScriptedSandbox();
  const environments: string[] = [];
  box.server.script = ({ model, prompt }) => {
    for (const pid of box.processes()) {
      environments.push(Bun.spawnSync(["cat", `/proc/${pid}/environ`]).stdout.toString());
    }
    return JSON.stringify({ findings: /^m[12]$/.test(model) && prompt.includes("eval(") ? [FINDING] : [] });
  };
  using github = startGitHub({ bot: true, patches: { "src/run.js": `@@ -0,0 +1,1 @@\n+${BUG}` } });
  startRepository(box);
  const [fingerprint] = possibleFingerprints("src/run.js", BUG);
  const head = commit(box, {
    "src/run.js": `${BUG}\n`,
    "consilium.config.json": councilOf("mock:m5", "mock:m6"),
    ".consiliumignore": "src/\n",
    ".consilium-baseline.json": { version: 1, findings: { [fingerprint]: { file: "src/run.js" } } },
  });

  // Trusted, the edits do work: the code is hidden, and other models are seated.
  const trusted = await box.run(["review", "--base", "origin/main", "--dry-run"]);
  expect(trusted.stdout).toContain("mock:m5");
  expect(trusted.stdout).not.toContain("eval(");

  const { code, log, outputs, summary } = await runStep(box, "review", { [HEAD]: head });
  expect([code, outputs.verdict], log).toEqual([3, "fail"]);
  expect(box.server.requests.map(({ model }) => model).sort()).toEqual(["m1", "m2"]);

  const report = (name: string) => box.read(join(outputs.reports, name));
  expect(JSON.parse(report("result.json")).review.findings).toMatchObject([{ fingerprint, blocking: true }]);
  expect(JSON.parse(report("report.sarif")).runs[0].results).toHaveLength(1);
  expect(report("report.html")).toContain("Blocked");

  const { GITHUB_TOKEN, ...runner } = github.env;
  const GITHUB_EVENT_PATH = box.write(join(box.root, "event.json"), { pull_request: { number: 7 } });
  const posted = await runStep(
    box,
    "post",
    { "steps.review.outputs.run": outputs.run },
    { ...runner, GITHUB_EVENT_PATH },
  );
  expect(posted.code, posted.log).toBe(0);
  expect(github.comments.map(({ body }) => `${body.replace(/<!-- consilium:state .*\s+/, "")}\n`)).toEqual([summary]);
  expect(github.inline).toMatchObject([{ path: "src/run.js", line: 1, side: "RIGHT" }]);

  expect(log).toMatch(/^::stop-commands::(\S+)\n.*The body is run as code.*\n::\1::\n$/s);
  if (process.platform === "linux") expect(environments.join()).toContain("INPUT_MODELS=");
  expect(log + posted.log + environments.join()).not.toContain(TOKEN);
  expect(box.git("status", "--porcelain")).toBe("");
});

test("a job builds on the summary and obeys a dismissal without a model, and an older job posts nothing", async () => {
  await using box = await createScriptedSandbox({
    script: ({ prompt }) => JSON.stringify({ findings: prompt.includes(`| ${BUG}`) ? [FINDING] : [] }),
  });
  using github = startGitHub({ bot: true, patches: { "src/run.js": `@@ -0,0 +1,1 @@\n+${BUG}` } });
  startRepository(box);
  const older = commit(box, { "src/run.js": "export const run = () => 1;\n" });
  const head = commit(box, { "src/run.js": `${BUG}\n` });
  github.commits = [older, head];
  const { GITHUB_TOKEN, ...variables } = github.env;
  async function runJob(runner: string, inputs = {}) {
    const env = { ...variables, GITHUB_REF: "refs/pull/7/merge", XDG_STATE_HOME: join(box.root, runner) };
    const recalled = await runStep(box, "recall", {}, env);
    const { code, log, outputs } = await runStep(
      box,
      "review",
      { [HEAD]: head, [HISTORY]: recalled.outputs.history, ...inputs },
      env,
    );
    const posted = await runStep(box, "post", { "steps.review.outputs.run": outputs.run }, env);
    expect([recalled.code, posted.code], recalled.log + log + posted.log).toEqual([0, 0]);
    return [code, outputs.verdict];
  }
  expect(await runJob("first")).toEqual([3, "fail"]);

  const before = structuredClone([github.summaries(), github.threads()]);
  box.git("checkout", "-q", older);
  await runJob("older", { [HEAD]: older });
  expect([github.summaries(), github.threads()]).toEqual(before);
  box.git("checkout", "-q", head);

  const asked = box.server.requests.length;
  expect(await runJob("advisory", { "inputs.fail-on": "never" })).toEqual([0, "fail"]);
  github.say("developer", "/consilium dismiss It runs in a sandbox", github.threads()[0]);
  expect(await runJob("second")).toEqual([0, "pass"]);
  expect(box.server.requests).toHaveLength(asked);
  expect(github.summaries()).toMatchObject([{ body: expect.stringContaining("Dismissed: It runs in a sandbox") }]);
  expect(github.threads()).toMatchObject([{ resolved: true }]);
});

test("a wrong checkout or input fails, and an empty change passes, all without a model", async () => {
  await using box = await createScriptedSandbox();
  startRepository(box);
  const base = box.git("rev-parse", "HEAD");
  const review = (sha: string, inputs = {}, env = {}) => runStep(box, "review", { [HEAD]: sha, ...inputs }, env);
  const refusal = (words: string) => ({ code: 2, log: expect.stringContaining(words) });
  const empty = await review(base, {
    "inputs.models": "mock:m3, mock:m4\n",
    "inputs.args": "--max-cost=1\r\n\n--language=Old Norse\n",
  });
  expect([empty.code, empty.outputs, empty.summary]).toEqual([
    0,
    { verdict: "pass", reports: expect.any(String) },
    expect.stringContaining("Nothing to review"),
  ]);

  // The example workflow uploads this file after every verdict of "pass".
  const lockfileOnly = await review(commit(box, { "package-lock.json": { lockfileVersion: 3, packages: {} } }));
  expect([lockfileOnly.code, lockfileOnly.outputs.verdict], lockfileOnly.log).toEqual([0, "pass"]);
  expect(JSON.parse(box.read(join(lockfileOnly.outputs.reports, "report.sarif"))).runs[0].results).toEqual([]);
  box.git("reset", "-q", "--hard", base);

  expect(await review(base, { "inputs.fail-on": "awful" })).toMatchObject(refusal("--fail-on"));

  const head = commit(box, { "src/run.js": BUG });
  expect(await review(head, {}, { GITHUB_BASE_REF: "next" })).toMatchObject(refusal("fetch-depth: 0"));
  expect(await review("0".repeat(40))).toMatchObject(refusal("lacks the pull request's commits"));
  expect(box.server.requests).toEqual([]);
});

/** Serves a repository over git's HTTP protocol, to the workflow's token alone, as GitHub serves a private one. */
function servePrivately(box: Sandbox, repository: string) {
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (request.headers.get("authorization") !== `Basic ${btoa(`x-access-token:${TOKEN}`)}`) {
        return new Response("", { status: 401, headers: { "www-authenticate": "Basic" } });
      }
      const [kind, flags] = request.method === "GET" ? ["advertisement", ["--advertise-refs"]] : ["result", []];
      const { stdout } = Bun.spawnSync(["git", "upload-pack", "--stateless-rpc", ...flags, repository], {
        env: { ...box.env, GIT_PROTOCOL: "version=2" },
        stdin: await request.bytes(),
      });
      return new Response(stdout, { headers: { "content-type": `application/x-git-upload-pack-${kind}` } });
    },
  });
}

test("a fork's pull request is reviewed and gets its comments, and none of its files reaches the disk", async () => {
  await using box = await createScriptedSandbox({
    script: ({ prompt }) => JSON.stringify({ findings: prompt.includes("eval(") ? [FINDING] : [] }),
  });
  using github = startGitHub({ bot: true, patches: { "src/run.js": `@@ -0,0 +1,1 @@\n+${BUG}` } });
  startRepository(box);
  const base = box.git("rev-parse", "HEAD");
  const head = commit(box, {
    "src/run.js": `${BUG}\n`,
    "consilium.config.json": councilOf("mock:m5", "mock:m6"),
    ".consiliumignore": "src/\n",
  });
  box.git("update-ref", "refs/pull/7/head", head);
  box.git("checkout", "-q", "main");
  box.git("branch", "-qD", "feature");
  const origin = join(box.root, "origin");
  renameSync(box.work, origin);
  mkdirSync(box.work);
  box.git("clone", "-q", "--no-local", origin, ".");
  using server = servePrivately(box, origin);
  const page = `${server.url.origin}/acme/shop`;
  box.git("remote", "set-url", "origin", page);

  const event = { number: 7, html_url: `${page}/pull/7`, head: { sha: head }, base: { ref: "main", sha: base } };
  const runner = {
    GITHUB_API_URL: github.url,
    GITHUB_SERVER_URL: server.url.origin,
    GITHUB_EVENT_PATH: box.write(join(box.root, "event.json"), { pull_request: event }),
  };
  const step = (id: string, given = {}) => runStep(box, id, { [HEAD]: head, ...given }, runner);
  expect((await step("review")).code).toBe(2);
  expect(await step("fetch")).toMatchObject({ code: 0, log: "" });
  const { code, log, outputs } = await step("review");
  expect([code, outputs.verdict], log).toEqual([3, "fail"]);
  expect(box.server.requests.map(({ model }) => model).sort()).toEqual(["m1", "m2"]);
  expect(await step("post", { "steps.review.outputs.run": outputs.run })).toMatchObject({ code: 0 });
  expect(github.inline).toMatchObject([{ path: "src/run.js", line: 1 }]);

  expect([box.git("rev-parse", "HEAD"), box.git("status", "--porcelain")]).toEqual([base, ""]);
  expect(existsSync(join(box.work, "src"))).toBe(false);
  expect(box.read(".git/config")).not.toContain(TOKEN);
});

test.each(NPMS)("under %s, the CLIs that the action installs start, however they are named", async (npm) => {
  await using box = await createSandbox({ opencode: false });
  using registry = await startRegistry(box, npm);
  const commands = ["pinned", "bare", "tagged", "ranged", "aliased", "linked"];
  const tarballs = await Promise.all(commands.map((command) => registry.addCli(`@acme/${command}`, "1.2.3", command)));
  const named = "@acme/pinned@1.2.3 @acme/bare\n@acme/tagged@latest @acme/ranged@^1 other@npm:@acme/aliased@1";
  const GITHUB_PATH = box.write(join(box.root, "path"), "");
  const given = { "inputs.install": `${named} ${tarballs.at(-1)}\n` };
  expect(await runStep(box, "install", given, { ...registry.env, GITHUB_PATH })).toMatchObject({ code: 0, log: "" });
  const env = { PATH: box.read(GITHUB_PATH).trim() + delimiter + registry.env.PATH };
  const started = await box.run(["-c", commands.join("; ")], { program: "bash", env });
  expect(started.stdout).toBe("started\n".repeat(commands.length));
});
