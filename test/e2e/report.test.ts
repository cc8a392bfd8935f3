import { afterAll, expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { startGitHub, TOKEN } from "../support/github-server.ts";
import { until } from "../support/sandbox.ts";
import { createScriptedSandbox, SCRIPTED_PAIR } from "../support/scripted.ts";

const box = await createScriptedSandbox();
afterAll(() => box[Symbol.asyncDispose]());
box.write("a-file", "");
box.write("folder.html/keep", "");

test.each([
  [["--report-file", "a-file/report.html"], "part of the path is a file"],
  [["--report-file", "folder.html"], "it is a folder"],
  [["--report-file", `${"n".repeat(300)}.html`], "the name is too long"],
  [["--report", "html", "--report-file", "out/"], "must name a file"],
  [["--report-file", "report.pdf"], "implies no report format"],
  [["--report", "html", "--json"], "both need stdout"],
  [["--report", "lines"], "lists the findings of a review"],
  [["--post"], "no GitHub remote"],
])("%j is refused before any model is called", async (args, words) => {
  const { code, stdout, stderr } = await box.run([...SCRIPTED_PAIR, ...args, "Design a cache"]);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(words);
  expect(box.server.requests).toEqual([]);
  expect(readdirSync(box.work).sort()).toEqual(["a-file", "folder.html"]);
});

test("a run is delivered as it ends, outlives a failed post, and is posted later without a model", async () => {
  await using box = await createScriptedSandbox();
  let isDown = true;
  const refusal = () => Response.json({ message: `No write for ${TOKEN}` }, { status: 403 });
  using github = startGitHub({ intercept: (call) => (isDown && call.startsWith("POST") ? refusal() : undefined) });
  const env = { ...github.env, GITHUB_REF: "refs/pull/7/merge" };

  const held = await box.run(
    [...SCRIPTED_PAIR, "--json", "--report-file", "out/new/plan.html", "--post", "Design a cache"],
    {
      env,
    },
  );
  const { id } = held.json;
  expect([held.code, held.json.success]).toEqual([1, true]);
  expect(box.read("out/new/plan.html")).toContain("Answer from chair.");
  expect(held.stderr).toContain(
    `The report is in ${join(box.work, "out/new/plan.html")}. To try again: consilium report ${id} --post`,
  );
  const calls = box.server.requests.length;

  const unposted = await box.run(["report", "--post"], { env });
  const [, kept] = /The report is in (\S+\.md)\./.exec(unposted.stderr);
  expect([unposted.code, statSync(kept).mode & 0o777]).toEqual([1, 0o600]);
  expect((await box.run(["report"])).stdout).toBe(box.read(kept));
  isDown = false;
  expect((await box.run(["report", id, "--post"], { env })).code).toBe(0);
  expect(github.comments.map(({ body }) => `${body}\n`)).toEqual([box.read(kept)]);
  for (const ref of [[], ["latest"]]) {
    const elsewhere = await box.run(["report", ...ref, "--post"], { env, cwd: box.home });
    expect([elsewhere.code, elsewhere.stderr]).toEqual([2, expect.stringContaining("This project has no stored run")]);
  }

  expect(box.server.requests).toHaveLength(calls);
  expect(held.stdout + held.stderr + unposted.stderr).not.toContain(TOKEN);
  expect((await Bun.$`grep -rlF ${TOKEN} ${box.root}`.nothrow().quiet()).exitCode).toBe(1);
});

test("a post that fails offers no second try for a run that the config does not store", async () => {
  await using box = await createScriptedSandbox();
  const refusal = () => Response.json({ message: "No write" }, { status: 403 });
  using github = startGitHub({ intercept: (call) => (call.startsWith("POST") ? refusal() : undefined) });
  const env = { ...github.env, GITHUB_REF: "refs/pull/7/merge" };
  box.write("consilium.json", JSON.stringify({ runs: { save: false } }));

  const { code, stderr } = await box.run([...SCRIPTED_PAIR, "--post", "Design a cache"], { env });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/Could not post.*The report is in \S+\.md\.\n/s)]);
  expect(stderr).not.toContain("consilium report");
});

/** A project with one run, whose page was written to plan.html. */
async function withRun() {
  const box = await createScriptedSandbox();
  const { json } = await box.run([...SCRIPTED_PAIR, "--json", "--report-file", "plan.html", "Design a cache"]);
  box.server.requests.length = 0;
  return Object.assign(box, { id: json.id });
}

test("the latest run is never that of another project", async () => {
  await using box = await withRun();
  for (const args of [["report"], ["runs", "show"], ["runs", "rm", "latest"], ["--resume", "latest"]]) {
    const elsewhere = await box.run(args, { cwd: box.home });
    expect([elsewhere.code, elsewhere.stderr]).toEqual([2, expect.stringContaining("This project has no stored run")]);
  }
});

test("a stored run renders in another format without a model", async () => {
  await using box = await withRun();
  const { id } = box;
  expect((await box.run(["report", id.slice(0, 12), "--report", "jira"])).stdout).toStartWith("h1. Design a cache\n");
  expect((await box.run(["report", "--report", "sarif"])).json.runs[0].properties.runId).toBe(id);
  expect(box.server.requests).toEqual([]);
});

test("--open hands the page to the browser, or says where it is", async () => {
  await using box = await withRun();
  const BROWSER = box.write("my browser", '#!/bin/sh\ncp "$1" seen.html\n');
  chmodSync(BROWSER, 0o755);
  expect(await box.run(["report", "--open"], { env: { BROWSER } })).toMatchObject({ code: 0, stdout: "" });
  await until(() => existsSync(join(box.work, "seen.html")) && box.read("seen.html") === box.read("plan.html"));
  const unopened = await box.run(["report", "--open"], { env: { BROWSER: "no-such-browser" } });
  expect([unopened.code, unopened.stderr]).toEqual([1, expect.stringContaining(`${box.id}.html yourself`)]);
});

test("the config's report is written, unless a flag asks for another on stdout", async () => {
  const config = box.write("reporting.json", { report: "linear", reportFile: "ticket.md" });
  box.git("init", "-q", "empty");
  const run = (...args: string[]) => box.run(["-c", config, "--diff", ...args], { cwd: join(box.work, "empty") });
  expect((await run("--report", "html")).stdout).toMatch(/^<!doctype html>.*<\/html>\n$/s);
  await run("--no-save");
  expect(readdirSync(join(box.work, "empty"))).toEqual([".git"]);
  expect((await run()).stdout).toStartWith("Nothing to review");
  expect(box.read("empty/ticket.md")).toContain("## Actions");
});
