import { expect, test } from "bun:test";
import { tmpdir } from "node:os";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { grantsOf } from "../../src/config/trust.ts";
import { findProject } from "../../src/forge/gitlab/project.ts";
import { findPullRequest, viewPullRequest } from "../../src/forge/index.ts";
import { parseRemoteUrl } from "../../src/forge/remote.ts";
import { UsageError } from "../../src/platform/errors.ts";
import { ADVICE, filledWith, finding, REVIEW } from "../report/samples.ts";
import { GITLAB_TOKEN, PROJECT, startGitLab } from "../support/gitlab-server.ts";
import { check } from "../support/property.ts";
import { createSandbox } from "../support/sandbox.ts";
import { postResult } from "./post-result.ts";

const patches = { "new.js": "@@ -10,3 +20,3 @@\n keep();\n-check(user);\n+run(x);\n done();" };
const renamed = { "new.js": "old.js" };
const at = (line: number, quote: string, more = {}) =>
  finding({ file: "new.js", line, quote, fingerprint: `f${line}`, ...more });
const findings = [at(21, "run(x);"), at(11, "check(user);", { removed: true }), at(22, "done();")];
const RESULT = { ...REVIEW, review: { ...REVIEW.review, findings } };

async function post(gitlab, result = RESULT, waits: number[] = []) {
  const news: string[] = [];
  const pause = async (ms: number) => void waits.push(ms);
  const pull = await findPullRequest(7, { cwd: tmpdir(), env: gitlab.env, pause });
  await postResult(result, pull, (line) => news.push(line));
  return news;
}

test("added, removed and unchanged lines of a renamed file get a discussion each, once", async () => {
  using gitlab = startGitLab({ patches, renamed });
  // Ours land on the third page, behind a stranger's copies of the marker.
  for (let count = 0; count < 230; count++) gitlab.say("stranger", "Hello\n<!-- consilium:report -->");
  expect(await post(gitlab)).toEqual([expect.stringMatching(/^Posted .*\/7#note_\d+$/), "Added 3 inline comments."]);
  expect(gitlab.threads().map(({ position }) => [position.old_path, position.old_line, position.new_line])).toEqual([
    ["old.js", undefined, 21],
    ["old.js", 11, undefined],
    ["old.js", 12, 22],
  ]);
  expect(await post(gitlab, { ...RESULT, task: "Again" })).toEqual([expect.stringMatching(/^Updated /)]);
  expect(gitlab.summaries().map(({ body }) => body)).toEqual([expect.stringContaining("Again")]);
});

test("a position that GitLab refuses leaves that finding in the summary", async () => {
  const move = (call) => {
    if (call.startsWith("POST") && call.endsWith("discussions"))
      gitlab.patches = { "new.js": "@@ -12 +22 @@\n done();" };
    return undefined;
  };
  using gitlab = startGitLab({ patches, renamed, intercept: move });
  expect((await post(gitlab)).slice(1)).toEqual([
    "Added 1 inline comment.",
    "GitLab's diff has no line for 2 findings: see the summary.",
  ]);
});

test("a rate limit is waited out", async () => {
  using gitlab = startGitLab({ patches, renamed, notesPerMinute: 2 });
  const waits = [];
  await post(gitlab, RESULT, waits);
  expect([waits, gitlab.threads().length]).toEqual([[1000, 1000, 60_000, 1000], 3]);
});

test.each([
  [
    403,
    { error: "insufficient_scope", error_description: "Needs more." },
    '403: Needs more. The token needs the "api"',
  ],
  [400, { message: { note: ["is too long"] } }, 'GitLab answered 400: {"note":["is too long"]}.'],
  [500, { message: `Failed for ${GITLAB_TOKEN}` }, "500: Failed for [token]."],
])("a note refused with %p is reported and not sent again", async (status, body, words) => {
  const call = "POST /merge_requests/7/notes";
  using gitlab = startGitLab({ intercept: (made) => (made === call ? Response.json(body, { status }) : undefined) });
  await expect(post(gitlab, ADVICE)).rejects.toThrow(words);
  expect(gitlab.calls.filter((made) => made === call)).toHaveLength(1);
});

test.each([
  "/merge",
  "a\n/close\nb",
  "```\n/approve\n```",
  "````\n```\n/assign @all\n````",
  "x\r/MERGE",
  "see !12",
  "a\n/merge\n@all",
  "a\n>>>\n@all",
])("the text %j is no quick action or mention", async (text) => {
  using gitlab = startGitLab({ patches, renamed });
  await post(gitlab, filledWith(ADVICE, text));
  await post(gitlab, { ...RESULT, review: { ...RESULT.review, findings: [at(21, "run(x);", { fix: text })] } });
  expect([gitlab.quickActions, gitlab.discussions.length]).toEqual([[], 3]);
  const prose = gitlab.discussions
    .map(({ notes }) => new MarkdownIt({ html: true }).render(notes[0].body).replace(/<code.*?<\/code>/gs, ""))
    .join();
  expect(prose).not.toMatch(/@all|!12/);
});

test("the project and the token's host come from the remote, the variables and the config", async () => {
  await using box = await createSandbox({ opencode: false });
  box.git("init", "-q");
  box.git("remote", "add", "origin", "unset");
  const find = async (url: string, env = {}, more = {}) => {
    box.git("remote", "set-url", "origin", url);
    const project = await findProject({ cwd: box.work, env: { ...box.env, GITLAB_TOKEN: "t", ...env }, ...more });
    return project && [project.apiUrl, project.path, project.token];
  };
  const [PUBLIC, OWN] = ["https://gitlab.com/api/v4", "https://git.example/api/v4"];
  const GITLAB_HOST = "git.example";
  expect(await find("git@gitlab.com:a/b/c.git")).toEqual([PUBLIC, "a/b/c", "t"]);
  expect(await find("ssh://git@altssh.gitlab.com:443/a/b")).toEqual([PUBLIC, "a/b", "t"]);
  expect(await find("git@gitlab.com:a/b", { GITLAB_HOST })).toEqual([PUBLIC, "a/b", undefined]);
  expect(await find("https://gitlab.other.example/a/b")).toEqual([
    "https://gitlab.other.example/api/v4",
    "a/b",
    undefined,
  ]);
  expect(await find("https://git.example/a/b")).toBeUndefined();
  expect(await find("https://github.com/a/b", { GITLAB_HOST })).toBeUndefined();
  expect(await find("http://git.example:81/a/b", { GITLAB_HOST })).toEqual([OWN, "a/b", "t"]);
  const config = { gitlabHost: "https://git.example:8443/lab/" };
  for (const url of ["https://git.example:8443/lab/a/b.git", "git@git.example:a/b"])
    expect(await find(url, {}, { config })).toEqual(["https://git.example:8443/lab/api/v4", "a/b", "t"]);
  const job = {
    CI_API_V4_URL: OWN,
    CI_SERVER_URL: "https://git.example",
    CI_PROJECT_URL: "https://git.example/fork/b",
  };
  expect(await find("x", { ...job, CI_MERGE_REQUEST_PROJECT_URL: "https://git.example/a/b" })).toEqual([
    OWN,
    "a/b",
    "t",
  ]);
  expect(await find("x", job, { page: "https://gitlab.com/a/b/-/merge_requests/1" })).toEqual([
    PUBLIC,
    "a/b",
    undefined,
  ]);
  await expect(find("git@gitlab.com:a/b", { GITLAB_HOST: "two words" })).rejects.toThrow("is not a GitLab server's");
  expect(grantsOf(config, box.write("consilium.config.json", config), {})).toEqual(config);
});

test("no remote gives a path that could leave its place in a request", () => {
  const piece = fc.oneof(fc.string({ maxLength: 3 }), fc.constantFrom("acme", "..", ".", "a.b", "a?b", "..git"));
  check(
    fc.property(fc.array(piece, { maxLength: 4 }), (pieces) => {
      const path = `/${parseRemoteUrl(`https://h.example/${pieces.join("/")}`)?.path ?? ""}`;
      expect(new URL(path, "https://h.example").pathname).toBe(path);
    }),
  );
});

test("the merge request is the one named, the job's, or the branch's, and a fault is told before a model is paid", async () => {
  using gitlab = startGitLab();
  await using box = await createSandbox({ opencode: false });
  box.git("init", "-q");
  box.git("remote", "add", "origin", `${gitlab.url}/${PROJECT}.git`);
  const place = (more) => ({ cwd: box.work, env: { ...box.env, GITLAB_TOKEN, GITLAB_HOST: gitlab.url, ...more } });
  const find = (more = {}, wanted = undefined) => findPullRequest(wanted, place(more));
  await expect(find()).rejects.toThrow("acme/web/shop has no open merge request for the branch main");
  await expect(find({}, 9)).rejects.toThrow("Cannot post to acme/web/shop!9. GitLab answered 404");
  await expect(find({ GITLAB_TOKEN: "expired" }, 7)).rejects.toBeInstanceOf(UsageError);
  await expect(find({ ...gitlab.env, GITLAB_TOKEN: "" }, 7)).rejects.toThrow("CI_JOB_TOKEN cannot post");
  await expect(viewPullRequest(7, place({ GITLAB_TOKEN: "" }))).rejects.toThrow(/^Cannot read .*Set GITLAB_TOKEN/);
  expect((await find({ CI_MERGE_REQUEST_IID: "7" })).number).toBe(7);
  box.git("checkout", "-qb", "feature");
  const pull = await find();
  expect(pull.number).toBe(7);
  expect(Bun.inspect(pull)).not.toContain(GITLAB_TOKEN);
});
