// Refusals and faults of a forge that must not end a review.
import { describe, expect, test } from "bun:test";
import { findPullRequest } from "../../src/forge/index.ts";
import { recallPullRequest } from "../../src/forge/recall.ts";
import { emptyHistory } from "../../src/review/history.ts";
import { REVIEW } from "../report/samples.ts";
import { startGitHub } from "../support/github-server.ts";
import { startGitLab } from "../support/gitlab-server.ts";
import { postResult } from "./post-result.ts";

const open = (server, waits: number[] = []) =>
  findPullRequest(7, { cwd: "/", env: server.env, pause: async (ms) => void waits.push(ms) });

const refusing = (calls: RegExp, status: number) => ({
  intercept: (call: string) => (calls.test(call) ? Response.json({ message: "No" }, { status }) : undefined),
});

describe.each([
  ["GitHub", startGitHub],
  ["GitLab", startGitLab],
])("on %s", (name, start) => {
  test.each([403, 502])("after %p from the permission check, commands are ignored with a warning", async (status) => {
    using server = start(refusing(/permission|members/, status));
    server.say("maintainer", "/consilium dismiss F000001 It is fine");
    expect(await recallPullRequest(await open(server))).toMatchObject({
      commands: [],
      warnings: [`${name} would not say who has write access, so commands from maintainer are ignored.`],
    });
  });

  test.each([406, 422, 500])("after %p from a comparison, everything is reviewed", async (status) => {
    using server = start(refusing(/compare|merge_base/, status));
    const run = { ...REVIEW, history: emptyHistory(), review: { ...REVIEW.review, findings: [] } };
    await postResult(run, await open(server), () => {});
    server.commits.push("2".repeat(40));
    expect(await recallPullRequest(await open(server))).toMatchObject({
      needsFullReview: true,
      warnings: [expect.stringContaining("would not compare")],
    });
  });
});

const graphQlError = (error: object, headers = {}) => Response.json({ errors: [error] }, { headers });
const LIMITED = { type: "RATE_LIMITED", message: "API rate limit exceeded" };

test.each([
  ["a 502", new Response("Bad gateway", { status: 502 }), 1000],
  ["a time-out with the status 200", graphQlError({ message: "Something went wrong" }), 1000],
  ["a rate limit with the status 200", graphQlError(LIMITED), 60_000],
  ["one that names its wait", graphQlError(LIMITED, { "retry-after": "7" }), 7000],
  ["one that has just ended", graphQlError(LIMITED, { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "1" }), 1000],
])("GraphQL is asked again after %s", async (_case, fault, wait) => {
  const faults = [fault];
  using github = startGitHub({ bot: true, intercept: (call) => (call.endsWith("graphql") ? faults.pop() : undefined) });
  const waits = [];
  expect((await open(github, waits)).number).toBe(7);
  expect(waits).toEqual([wait]);
});

test("a GraphQL error that will not pass is reported, and not asked again", async () => {
  const gone = () => graphQlError({ type: "NOT_FOUND", message: "No such node" });
  using github = startGitHub({ bot: true, intercept: (call) => (call.endsWith("graphql") ? gone() : undefined) });
  await expect(open(github)).rejects.toThrow("GitHub answered: No such node.");
  expect(github.calls.filter((call) => call.endsWith("graphql"))).toHaveLength(1);
});
