import { expect, test } from "bun:test";
import { tmpdir } from "node:os";
import fc from "fast-check";
import { anchorOf } from "../../src/forge/anchor.ts";
import { findPullRequest } from "../../src/forge/index.ts";
import { ADVICE, finding, REVIEW } from "../report/samples.ts";
import { startGitHub, TOKEN } from "../support/github-server.ts";
import { check } from "../support/property.ts";
import { postResult } from "./post-result.ts";

const MARKER = "<!-- consilium:report -->";
const STRANGER = { id: 3, login: "other-app[bot]", type: "Bot" };
const [injection, race, paging] = REVIEW.review.findings;
const added = (line: number, code: string) =>
  `@@ -${line},0 +${line},${code.split("\n").length} @@\n${code.replace(/^/gm, "+")}`;
const patches = {
  [injection.file]: `${added(42, injection.quote)}\n${added(57, paging.quote)}`,
  [race.file]: added(18, race.quote),
};

async function post(github, result = REVIEW, waits: number[] = []) {
  const news: string[] = [];
  const pause = async (ms: number) => void waits.push(ms);
  await postResult(result, await findPullRequest(7, { cwd: tmpdir(), env: github.env, pause }), (line) =>
    news.push(line),
  );
  return news;
}

const places = (github) => github.inline.filter(({ path }) => path).map(({ path, line }) => `${path}:${line}`);
const withFindings = (findings) => ({ ...REVIEW, review: { ...REVIEW.review, findings } });

test.each([false, true])("one summary is kept up to date and no finding is posted twice (bot: %p)", async (bot) => {
  using github = startGitHub({ patches, bot });
  // Ours land on the third page, behind a stranger's copies of the markers.
  for (let id = 0; id < 230; id++) {
    github.comments.push({ id, user: id % 2 ? STRANGER : null, body: `Hello\n${MARKER}` });
    github.inline.push({ id, user: STRANGER, body: `<!-- consilium:finding ${injection.fingerprint} -->` });
  }
  expect(await post(github)).toEqual([expect.stringMatching(/^Posted https:/), "Added 3 inline comments."]);
  expect(places(github)).toEqual(["src/orders/search.ts:42", "src/orders/refund.ts:18", "src/orders/search.ts:57"]);

  const reworded = { ...injection, claim: "Said otherwise.", line: 44 };
  const citedAnew = { ...race, line: 19, fingerprint: "next line" };
  const news = await post(github, withFindings([reworded, citedAnew, { ...injection, fingerprint: "second bug" }]));
  expect(news).toEqual([expect.stringMatching(/^Updated https:/), "Added 1 inline comment."]);
  expect(github.comments.slice(230).map(({ body }) => body)).toEqual([expect.stringContaining("Said otherwise.")]);
  expect(places(github).slice(3)).toEqual(["src/orders/search.ts:42"]);
  expect(github.calls.filter((call) => call === "POST /pulls/7/reviews")).toHaveLength(2);
});

test("only a review replaces a review's summary, and no follow-up replaces another run's comment", async () => {
  using github = startGitHub({ patches });
  const followUp = (id, text) => ({ ...ADVICE, id, text, metadata: { followUpOf: REVIEW.id } });
  await post(github, withFindings([]));
  const [{ body: summary }] = github.comments;
  for (const result of [followUp("a", "Why"), followUp("b", "How"), followUp("b", "How, again"), ADVICE]) {
    await post(github, result);
  }
  await post(github, { ...ADVICE, text: "A later plan" });
  expect(github.comments.map(({ body }) => body)).toEqual([
    summary,
    ...["Why", "How, again", "A later plan"].map((text) => expect.stringContaining(`\n${text}\n`)),
  ]);
  expect((await post(github, withFindings([])))[0]).toMatch(/^Updated/);
  expect(github.comments[3].body).toContain("A later plan");
});

test("only findings that stand and lie in the diff get an inline comment", async () => {
  using github = startGitHub({ patches });
  const kinds = [
    { grounded: false },
    { rejected: true },
    { accepted: true },
    { inDiff: false },
    { quote: "not pushed yet" },
  ];
  const news = await post(github, withFindings(kinds.map((kind) => finding({ blocking: false, ...kind }))));
  expect(github.inline).toEqual([]);
  expect(news[1]).toBe("GitHub's diff has no line for 1 finding: see the summary.");
});

const thread = (name: string, more: object) => ({ field: `pull_request_review_thread.${name}`, ...more });

test.each([
  thread("line", { code: "custom", message: "could not be resolved" }),
  thread("path", { code: "invalid", message: "could not be resolved" }),
  thread("line", { message: "pull_request_review_thread.line must be part of the diff" }),
  thread("diff_hunk", { code: "missing_field" }),
  thread("start_line", { message: "must precede the end" }),
  thread("end_commit_oid", { message: "is not part of the pull request" }),
  { message: "could not be resolved" },
  "Pull request review thread line must be part of the diff",
])("a 422 of %j moves one comment to the summary, and the others go a second apart", async (refusal) => {
  using github = Object.assign(startGitHub({ patches }), { refusal });
  github.refusedLines.push(18);
  const waits = [];
  const news = await post(github, REVIEW, waits);
  expect(places(github)).toEqual(["src/orders/search.ts:42", "src/orders/search.ts:57"]);
  expect(news.slice(1)).toEqual([
    "Added 2 inline comments.",
    "GitHub's diff has no line for 1 finding: see the summary.",
  ]);
  expect(github.comments[0].body).toContain("src/orders/refund.ts:18");
  expect(waits).toEqual([1000, 1000, 1000, 1000]);
});

test("a 422 that is not about the comment's place is an error, with its field", async () => {
  const refusal = { field: "body", message: "is too long" };
  using github = Object.assign(startGitHub({ patches }), { refusal, refusedLines: [18] });
  await expect(post(github)).rejects.toThrow("GitHub answered 422: Validation Failed: body is too long.");
});

test("inline comments past fifty wait for the next run", async () => {
  using github = startGitHub({ patches });
  const many = withFindings(Array.from({ length: 52 }, (_, index) => finding({ fingerprint: `f${index}` })));
  expect((await post(github, many)).at(-1)).toStartWith("2 more findings will get");
  expect((await post(github, many)).at(-1)).toBe("Added 2 inline comments.");
});

function failing(call: string, times: number, status: number, message: string, headers = {}) {
  let left = times;
  return startGitHub({
    intercept: (made) => (made === call && left-- > 0 ? Response.json({ message }, { status, headers }) : undefined),
  });
}

test.each([
  ["Retry-After", "POST /issues/7/comments", 1, 429, { "retry-after": "7" }, [7000]],
  ["a secondary limit without a time", "POST /issues/7/comments", 2, 403, {}, [60_000, 120_000]],
  [
    "a primary limit that has just ended",
    "GET /user",
    1,
    403,
    { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1" },
    [1000],
  ],
  ["a server fault while reading", "GET /issues/7/comments", 2, 502, {}, [1000, 2000]],
])("waits out %s", async (_name, call, times, status, headers, expected) => {
  using github = failing(call, times, status, "You have exceeded a secondary rate limit", headers);
  const waits = [];
  await post(github, ADVICE, waits);
  expect(waits).toEqual(expected);
  expect(github.comments).toHaveLength(1);
});

test.each([
  [403, "API rate limit exceeded", { "retry-after": "3600" }, "Try again in 1 h."],
  [403, "Resource not accessible by integration", {}, '"pull-requests: write"'],
  [502, `Bad gateway for Bearer ${TOKEN}`, {}, "502: Bad gateway for Bearer [token]."],
])("a write refused with %p %s is reported and not repeated", async (status, message, headers, words) => {
  using github = failing("POST /issues/7/comments", 1, status, message, headers);
  await expect(post(github, ADVICE)).rejects.toThrow(words);
  expect(github.comments).toEqual([]);
});

test("the token does not follow a link to another server", async () => {
  using other = startGitHub();
  const headers = { link: `<${other.url}/next>; rel="next"` };
  using github = startGitHub({
    intercept: (call) => (call === "GET /issues/7/comments" ? Response.json([], { headers }) : undefined),
  });
  await expect(post(github)).rejects.toThrow("the token goes nowhere else");
  expect(other.calls).toEqual([]);
});

test("a server that is not GitHub, or is gone, is named", async () => {
  const github = startGitHub({ intercept: () => new Response("<html>Sign in</html>") });
  await expect(post(github)).rejects.toThrow("does not answer as GitHub's API does");
  github[Symbol.dispose]();
  await expect(post(github)).rejects.toThrow(`Cannot reach ${github.url}`);
});

test("a comment goes where GitHub's patch has the code", () => {
  const patch =
    "@@ -10,3 +20,5 @@ fn\n if (a) {\n-  check(user);\n+  run(x);\n+if (a) {\n+  key = 'abc';\n }\n\\ No newline at end of file";
  const at = (more) => anchorOf(finding(more), patch);
  expect(at({ line: 90, quote: "run( x );" })).toEqual({ newLine: 21, text: "  run(x);" });
  expect(at({ line: 11, quote: "check(user);", removed: true })).toEqual({ oldLine: 11, text: "  check(user);" });
  expect(at({ line: 21, quote: "if (a) {\nrun(x);" })?.newLine).toBe(21);
  expect(at({ line: 24, quote: "gone();\n}" })).toBeUndefined();
  expect(at({ line: 23, quote: "if (a) {" })?.newLine).toBe(22);
  expect(at({ line: 5, quote: "key = '[MASKED:generic]';" })?.newLine).toBe(23);
  expect(at({ line: 23, quote: undefined, secret: true })?.newLine).toBe(23);
  expect(at({ line: 21, quote: "check(user);" })).toBeUndefined();
});

test("no patch makes anchoring throw, or find a quote that it lacks", () => {
  const line = fc.oneof(
    fc.string(),
    fc.constantFrom("@@ -1,2 +1,2 @@", "@@ -0,0 +1 @@", "+a", "-a", " a", "\\ x", "--- a", "+++ b"),
  );
  check(
    fc.property(fc.array(line), (lines) => anchorOf(finding({ line: 1, quote: "é" }), lines.join("\n")) === undefined),
  );
});
