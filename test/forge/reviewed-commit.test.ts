// Which commit a job reviews, and whether its result may speak for the pull request.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { findPullRequest, viewPullRequest } from "../../src/forge/index.ts";
import { stateIn } from "../../src/forge/state.ts";
import { readAtBase } from "../../src/repo/branch.ts";
import { emptyHistory } from "../../src/review/history.ts";
import { finding, REVIEW } from "../report/samples.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { startGitHub } from "../support/github-server.ts";
import { startGitLab } from "../support/gitlab-server.ts";
import { postResult } from "./post-result.ts";

const [OLD, HEAD, OTHER] = ["1", "2", "3"].map((digit) => digit.repeat(40));
const BUG = finding({ id: "F000001", status: "new", file: "a.js", line: 1, quote: "bug();" });
const patches = { "a.js": "@@ -0,0 +1,1 @@\n+bug();" };
const passing = () => JSON.stringify({ findings: [] });

const planOf = (revision: object, pin?: object) => ({ brief: { change: { files: [], revision } }, pin });
const atCommit = (sha: string) => planOf({ kind: "commit", sha });
const runOf = (id: string, plan: object, review: object) => ({
  ...REVIEW,
  id,
  plan,
  history: { ...emptyHistory(), run: id },
  review: { ...REVIEW.review, ...review },
});
const blocked = (plan: object) => runOf("20260101-100000-0000", plan, { findings: [BUG] });
const passedLater = (plan: object) =>
  runOf("20260102-100000-0000", plan, { verdict: "pass", findings: [], fixed: [{ ...BUG, status: "fixed" }] });

const open = (server) => findPullRequest(7, { cwd: "/", env: server.env, pause: async () => {} });

async function post(server, run, pull?) {
  const news: string[] = [];
  await postResult(run, pull ?? (await open(server)), (line) => news.push(line));
  return news[0];
}

describe.each([
  ["GitHub", startGitHub],
  ["GitLab", startGitLab],
])("on %s", (_name, start) => {
  const pushedTwice = () => Object.assign(start({ patches }), { commits: [OLD, HEAD] });

  test.each([
    ["an earlier commit", atCommit(OLD)],
    ["a checkout of an earlier commit", planOf({ kind: "working-tree" }, { kind: "repository", head: OLD })],
    ["changes staged on an earlier commit", planOf({ kind: "index", head: OLD })],
    ["a commit that a force-push replaced", atCommit(OTHER)],
  ])("a later review of %s leaves the summary and the threads alone", async (_case, plan) => {
    using server = pushedTwice();
    server.otherCommits[OTHER] = "diverged";
    await post(server, blocked(atCommit(HEAD)));
    const before = structuredClone([server.summaries(), server.threads()]);
    expect(server.threads()).toHaveLength(1);
    expect(await post(server, passedLater(plan))).toStartWith("Nothing was posted");
    expect([server.summaries(), server.threads()]).toEqual(before);
  });

  test("a push during the review is noticed", async () => {
    using server = Object.assign(start(), { commits: [OLD] });
    const pull = await open(server);
    server.commits.push(HEAD);
    await post(server, passedLater(atCommit(OLD)), pull);
    expect(server.summaries()).toEqual([]);
  });

  test("the head's review replaces that of another commit, even if it began first", async () => {
    using server = Object.assign(start({ patches }), { commits: [OLD] });
    await post(server, passedLater(atCommit(OLD)));
    server.commits.push(HEAD);
    expect(await post(server, blocked(atCommit(HEAD)))).toStartWith("Updated");
  });

  test("a trial merge is recorded as the head", async () => {
    using server = pushedTwice();
    server.otherCommits[OTHER] = "behind";
    await post(server, blocked(atCommit(OTHER)));
    expect(stateIn(server.summaries()[0].body).commit).toBe(HEAD);
  });

  test("a review of a checkout records the commit that was checked out", async () => {
    using server = pushedTwice();
    using council = councilInRepository(passing);
    council.write({ "a.js": "fine();\n" });
    council.commit();
    await post(server, { ...(await council.review()), history: emptyHistory() });
    expect(stateIn(server.summaries()[0].body).commit).toBe(council.git("rev-parse", "HEAD"));
  });
});

test("an Actions job reviews its event's commit, with a token too", async () => {
  using council = councilInRepository(passing);
  const [html_url, base] = ["https://github.example/acme/shop/pull/7", { ref: "main", sha: OTHER }];
  council.write({ "event.json": JSON.stringify({ pull_request: { number: 7, html_url, head: { sha: OLD }, base } }) });
  const env = { GITHUB_REPOSITORY: "acme/shop", GH_TOKEN: "t", GITHUB_EVENT_PATH: join(council.cwd, "event.json") };
  expect(await viewPullRequest(7, { cwd: council.cwd, env })).toMatchObject({ label: "pull request #7", headSha: OLD });
});

const jobOn = (gitlab, sha: string, base: string) => ({
  ...gitlab.env,
  CI_COMMIT_SHA: sha,
  CI_MERGE_REQUEST_IID: "7",
  CI_MERGE_REQUEST_PROJECT_URL: gitlab.env.CI_PROJECT_URL,
  CI_MERGE_REQUEST_TARGET_BRANCH_NAME: "main",
  CI_MERGE_REQUEST_DIFF_BASE_SHA: base,
});

test.each([
  ["its own commit", {}],
  ["the commit that its trial merge is of", { CI_COMMIT_SHA: "4".repeat(40), CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: OLD }],
])("a GitLab job that is retried after a push reviews %s", async (_case, more) => {
  using gitlab = Object.assign(startGitLab(), { commits: [OLD, HEAD] });
  expect(await viewPullRequest(7, { cwd: "/", env: { ...jobOn(gitlab, OLD, OTHER), ...more } })).toMatchObject({
    label: "merge request !7",
    title: "Run requests",
    headSha: OLD,
    mergeBase: OTHER,
    baseSha: gitlab.targetTip,
  });
});

test.each([
  ["--pr with a token", "pull-request", {}],
  ["--pr without one", "pull-request", { GITLAB_TOKEN: "" }],
  ["--branch", "branch", {}],
])("in a GitLab fork's pipeline, the base for %s is not the fork's main", async (_case, kind, more) => {
  using gitlab = startGitLab();
  using council = councilInRepository(passing, { "rules.md": "The parent's\n" });
  const base = council.git("rev-parse", "HEAD");
  council.write({ "rules.md": "The fork's\n" });
  council.commit();
  council.git("branch", "--force", "main");
  council.git("remote", "add", "origin", council.cwd);
  const job = jobOn(gitlab, council.git("rev-parse", "HEAD"), base);
  const env = { ...council.env, ...job, CI_PROJECT_URL: `${gitlab.url}/fork/shop`, ...more };
  const place = { cwd: council.cwd, env };
  const files = await readAtBase({ kind, number: 7, view: await viewPullRequest(7, place) }, place);
  expect(await files.read("rules.md")).toBe("The parent's\n");
});
