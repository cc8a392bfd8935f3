import { expect, test } from "bun:test";
import { mkdirSync, readFileSync, renameSync } from "node:fs";
import { delimiter, join } from "node:path";
import { parse } from "yaml";
import { ROOT } from "../../scripts/tools.ts";
import { GITLAB_TOKEN, startGitLab } from "../support/gitlab-server.ts";
import { createSandbox } from "../support/sandbox.ts";
import { connectScript, createScriptedSandbox } from "../support/scripted.ts";

const JOB = parse(readFileSync(join(ROOT, "docs/examples/gitlab-ci.yml"), "utf8")).consilium;
const BUG = "export const run = (request) => eval(request.body);";
const FINDING = { file: "run.js", line: 1, severity: "critical", claim: "The body is run as code.", quote: BUG };

test("the example job reviews a merge request in a shallow clone, with and without a token", async () => {
  await using box = await createScriptedSandbox({
    script: ({ prompt }) => JSON.stringify({ findings: prompt.includes("eval(") ? [FINDING] : [] }),
  });
  // The job has a cost limit.
  connectScript(box, { prices: { mock: { input: 1, output: 1 } } });
  let isDown = false;
  using gitlab = startGitLab({
    patches: { "run.js": `@@ -0,0 +1 @@\n+${BUG}` },
    intercept: (call) => (isDown && call.startsWith("POST") ? new Response("", { status: 503 }) : undefined),
  });
  const commit = (path: string, text: string) => {
    box.write(path, text);
    box.git("add", "-A");
    box.git("commit", "-qm", "Change");
    return box.git("rev-parse", "HEAD");
  };
  box.git("init", "-q");
  gitlab.mergeBase = commit("README.md", "Shop\n");
  gitlab.targetTip = commit("later.js", "somebodyElse();\n");
  box.git("checkout", "-qb", "feature", gitlab.mergeBase);
  gitlab.commits = [commit("run.js", `${BUG}\n`), commit("notes.md", "Notes\n")];
  const origin = join(box.root, "origin");
  renameSync(box.work, origin);
  mkdirSync(box.work);
  box.git("clone", "-q", "--depth=1", `file://${origin}`, ".");

  const env = {
    ...gitlab.env,
    CONSILIUM_MODELS: "--model=mock:m1 --model=mock:m2",
    CI: "true",
    CI_COMMIT_SHA: gitlab.commits.at(-1),
    CI_MERGE_REQUEST_IID: "7",
    CI_MERGE_REQUEST_PROJECT_URL: gitlab.env.CI_PROJECT_URL,
    CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
    CI_MERGE_REQUEST_DIFF_BASE_SHA: gitlab.mergeBase,
    PATH: join(ROOT, "dist") + delimiter + box.env.PATH,
  };
  const runJob = (more = {}) => box.run(["-ec", JOB.script.join("\n")], { program: "bash", env: { ...env, ...more } });

  const tokenless = await runJob({ GITLAB_TOKEN: "" });
  expect([tokenless.code, gitlab.calls], tokenless.stderr).toEqual([3, []]);
  expect(JSON.parse(box.read(JOB.artifacts.reports.codequality))).toMatchObject([
    {
      description: expect.stringContaining(FINDING.claim),
      severity: "blocker",
      location: { path: "run.js", lines: { begin: 1 } },
    },
  ]);

  isDown = true;
  const { code, stderr } = await runJob();
  expect(code, stderr).toBe(3);
  isDown = false;
  const [, again] = /Could not post\. GitLab answered 503.*To try again: consilium ([^\n]+)/s.exec(stderr);
  expect(await box.run(again.split(" "), { env })).toMatchObject({ code: 0 });
  expect(gitlab.summaries()).toMatchObject([{ body: expect.stringContaining(FINDING.claim) }]);
  expect(gitlab.summaries()[0].body).toMatch(/merge request \W*7/);
  expect(gitlab.summaries()[0].body).not.toContain("pull request");
  expect(gitlab.threads()).toMatchObject([{ position: { new_path: "run.js", new_line: 1 } }]);

  const asked = box.server.requests.length;
  gitlab.say("maintainer", "/consilium dismiss It runs in a sandbox", gitlab.threads()[0]);
  expect(await runJob({ XDG_STATE_HOME: join(box.root, "another-runner") })).toMatchObject({ code: 0 });
  expect([box.server.requests.length, gitlab.threads()]).toMatchObject([asked, [{ resolved: true }]]);

  const prompts = box.server.requests.map(({ prompt }) => prompt).join();
  expect(prompts).toContain("Run requests");
  expect(prompts).not.toContain("somebodyElse");
  expect(prompts + stderr).not.toContain(GITLAB_TOKEN);
});

test("a history file that is missing or damaged is refused, and so is a pull request that cannot be read", async () => {
  await using box = await createSandbox({ opencode: false });
  using gitlab = startGitLab({
    intercept: (call) => (call.endsWith("discussions") ? Response.json({ message: "No" }, { status: 403 }) : undefined),
  });
  box.git("init", "-q");
  box.write("cut.json", '{"version":1,');
  for (const [line, words] of [
    ["review --history absent.json", "absent.json, which does not exist"],
    ["review --history cut.json", "cut.json is damaged"],
    ["report --save-history history.json --post", "in a command of its own"],
    ["report --save-history history.json --pr 7", "Cannot read the earlier reviews of acme/web/shop"],
  ])
    expect(await box.run(line.split(" "), { env: gitlab.env })).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
});
