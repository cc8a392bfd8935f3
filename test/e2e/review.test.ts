// The built binary on real git.

import { expect, test } from "bun:test";
import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { REPORT_FORMATS } from "../../src/config/schema.ts";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, ruleOnAll, TOKEN } from "../support/reviews.ts";
import { BINARY } from "../support/sandbox.ts";
import { connectScript, createScriptedSandbox, SCRIPTED_COUNCIL, SCRIPTED_PAIR } from "../support/scripted.ts";

const PAIR = [...SCRIPTED_PAIR, "-r", "0"];
const BASELINE = ".consilium-baseline.json";
const DOWN = { status: 400, error: "The model is out of order" };

/** A repository whose one file has been changed from BEFORE to AFTER. */
async function changed(script?) {
  const box = await createScriptedSandbox({ script });
  box.git("init");
  box.write("src/users.js", BEFORE);
  box.git("add", ".");
  box.git("commit", "-m", "Start");
  box.write("src/users.js", AFTER);
  return box;
}

test("checks, merges and ranks what a council sends, and shows the dissent in every output", async () => {
  const bareQuotes = reply({ ...INJECTION, line: 40, quote: "QUOTE" }).replace("QUOTE", INJECTION.quote);
  const removed = { ...INJECTION, quote: "assertName(name);", claim: "Validation was dropped" };
  await using box = await changed(({ model, prompt, nth }) => {
    if (model === "chair") return ruleOnAll(prompt, "reject", "The caller checks this.");
    if (model === "m1") return `<think>Hm.</think>\n\`\`\`json\n${bareQuotes}\n\`\`\``;
    if (model === "m2") return reply({ ...DIVISION, file: "src/ghost.js" }, { ...INJECTION, claim: "SQL injection" });
    if (model === "m3") return nth === 0 ? "Line 2 is unsafe." : reply(INJECTION, removed);
    return reply();
  });
  box.write("src/new file.js", `const token = "${TOKEN}";\n`);
  box.write("package-lock.json", "{}\n");

  const args = ["review", "Mind the SQL", "--json", "--fail-on", "high", ...SCRIPTED_COUNCIL];
  const { code, json, stdout } = await box.run(args, { cwd: join(box.work, "src") });
  expect([code, json.review.verdict, json.review.unreadable]).toEqual([3, "fail", []]);
  expect(json.review.findings).toMatchObject([
    { file: "src/new file.js", line: 1, secret: true, blocking: true },
    {
      file: "src/users.js",
      line: 2,
      agents: ["regressions", "contracts", "failures"],
      dissent: ["security"],
      grounded: true,
      blocking: true,
    },
    { line: 2, removed: true, rejected: true, chairReason: "The caller checks this." },
    { file: "src/ghost.js", grounded: false, blocking: false },
  ]);
  expect(json.review.coverage).toMatchObject({ skipped: [{ file: "package-lock.json" }] });
  expect([...json.review.coverage.reviewed].sort()).toEqual(["src/new file.js", "src/users.js"]);

  const { requests } = box.server;
  expect(requests.map(({ model }) => model).sort()).toEqual(["chair", "m1", "m2", "m3", "m3", "m4"]);
  expect(requests.every(({ prompt }) => prompt.includes("Mind the SQL"))).toBe(true);
  expect(stdout + requests.map(({ text }) => text).join()).not.toContain(TOKEN);

  const reports = REPORT_FORMATS.filter((format) => format !== "lines").map((format) => renderReport(json, format));
  for (const output of [json.text, (await box.run(["runs", "show"])).stdout, ...reports])
    expect(output).toMatch(/3 of 4 .*not raised by mock:m4/);
});

test("a clean diff passes without a chair, and an empty one without a model", async () => {
  await using box = await changed(() => reply());
  const clean = await box.run(["review", "-", "--fail-on", "info", ...PAIR], { stdin: `${box.git("diff")}\n` });
  expect(clean.code).toBe(0);
  expect(clean.stdout).toMatch(/Review passed\s+No findings\. 1 file reviewed/);
  box.git("commit", "-am", "Change");
  box.write("yarn.lock", "# lock\n");
  const empty = await box.run(["review", "--json", ...PAIR]);
  expect(empty.code).toBe(0);
  expect(empty.json.review).toMatchObject({ verdict: "pass", coverage: { skipped: [{ file: "yarn.lock" }] } });
  expect(box.server.requests).toHaveLength(2);
});

test("is inconclusive when every reviewer fails", async () => {
  await using box = await changed(() => DOWN);
  const { code, stdout } = await box.run(["review", ...PAIR]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/Review inconclusive[\s\S]*out of order/);
  expect(stdout).not.toContain("No findings");
});

test("a failed chair leaves its cause, the answers and the counts, and no pass", async () => {
  const replies = { m1: reply(DIVISION), m2: reply(), m3: "I would not merge this.", m4: reply(), chair: DOWN };
  await using box = await changed(({ model }) => replies[model]);
  const { code, stdout } = await box.run(["review", "--fail-on", "high", "-r", "0", ...SCRIPTED_COUNCIL]);
  expect(code).toBe(1);
  for (const shown of ["No checker ruled on 1 finding", "out of order", "1 of 4", DIVISION.claim, replies.m3])
    expect(stdout).toContain(shown);
  expect(stdout).toContain("Answer of failures, which could not be read as findings");
});

test("reads all of a change of over 300 files that no window holds", async () => {
  const last = { ...DIVISION, file: "many/f309.js", quote: "const value309 =" };
  await using box = await changed(({ prompt }) => (prompt.includes(last.quote) ? reply(last) : reply()));
  const names = Array.from({ length: 310 }, (_, at) => `const value${at} =`);
  for (const [at, name] of names.entries()) box.write(`many/f${at}.js`, `${name} ${at};\n`);
  box.write(join(box.home, "config.json"), { contextWindow: 12_000 });
  const { code, json } = await box.run(["review", "--json", "-c", join(box.home, "config.json"), ...PAIR]);
  expect([code, json.review.verdict, json.review.coverage.reviewed.length]).toEqual([3, "fail", 311]);
  expect(json.review.findings).toMatchObject([{ file: last.file, line: 1, agents: ["arch", "sec"] }]);
  const prompts = box.server.requestsTo("m2").map(({ prompt }) => prompt);
  expect(prompts.length).toBeGreaterThan(1);
  expect(names.filter((name) => !prompts.some((prompt) => prompt.includes(name)))).toEqual([]);
});

test("in a pre-commit hook it checks quotes in the index that git hands over", async () => {
  const unstaged = { ...DIVISION, file: "other.js", quote: "onlyOnDisk()", claim: "Never defined" };
  await using box = await changed(() => reply({ ...INJECTION, severity: "low" }, unstaged));
  box.write("other.js", "staged();\n");
  box.git("add", "other.js");
  box.write("other.js", "onlyOnDisk();\n");
  const result = join(box.home, "result.json");
  const line = `"${BINARY}" review --staged --json --fail-on high ${PAIR.join(" ")} > "${result}"`;
  chmodSync(box.write(".git/hooks/pre-commit", `#!/bin/sh\n${line}\n`), 0o755);

  expect((await box.run(["commit", "-m", "One file", "src/users.js"], { program: "git" })).code).toBe(0);
  const { review } = JSON.parse(box.read(result));
  expect(review.coverage.reviewed).toEqual(["src/users.js"]);
  expect(review.findings.map(({ file, grounded }) => [file, grounded])).toEqual([
    ["src/users.js", true],
    ["other.js", false],
  ]);
  expect(box.git("show", "--name-only", "--format=")).toBe("src/users.js");
  expect(box.git("show", ":other.js")).toBe("staged();");
});

test("an accepted finding stops blocking, though moved and reworded", async () => {
  await using box = await changed(() => reply(INJECTION));
  const gate = ["review", "--json", ...PAIR];
  connectScript(box, { review: { failOn: "high" } });
  expect(await box.run(["baseline", "accept"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no stored"),
  });
  expect((await box.run(gate)).code).toBe(3);
  expect((await box.run(["baseline", "accept"])).stdout).toContain("src/users.js:2");

  box.write("src/users.js", `// Moved down\n\n${AFTER}`);
  box.server.script = () => reply({ ...INJECTION, claim: "Unescaped input reaches the database" });
  const again = await box.run(gate);
  expect([again.code, again.json.review.findings]).toMatchObject([0, [{ line: 4, accepted: true }]]);
  expect((await box.run(["baseline", "prune"])).stdout).toMatch(/Removed 0 findings .* kept 1/);
});

test("refuses bad input before any model is called", async () => {
  await using box = await changed();
  const refusal = async (...args) => {
    const { code, stderr } = await box.run(args);
    expect(code).toBe(2);
    return stderr;
  };
  expect(await refusal("review", "--fail-on", "bad")).toContain("critical");
  expect(await refusal("review", "--min-agree", "0")).toContain("at least 1");
  expect(await refusal("baseline", "acept")).toContain('Did you mean "accept"?');
  expect(existsSync(join(box.work, BASELINE))).toBe(false);
  box.write(BASELINE, { version: 9 });
  expect(await refusal("review", ...PAIR)).toContain("newer Consilium");
  expect(box.server.requests).toEqual([]);
});
