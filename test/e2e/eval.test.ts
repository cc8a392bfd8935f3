import { expect, test } from "bun:test";
import { finders, source } from "../eval/repository.ts";
import { createRepository } from "../repo/repository.ts";
import { COST_OF_A_CALL } from "../support/sandbox.ts";

/** A history with one regression, which m1 finds, mined into cases.json. */
async function mined() {
  const answer = finders({ m1: ["a"] });
  const box = await createRepository(
    { "a.js": source("a") },
    { opencode: "v2", script: (request) => ({ text: answer(request) }) },
  );
  const commit = box.commit({ "a.js": source("a", { 10: 'faulty("a");' }) });
  box.write("a.js", source("a", { 10: "mended();" }));
  box.git("commit", "-am", `Mend a\n\nFixes: ${commit}`);

  expect((await box.run(["eval", "mine", "-o", "cases.json"])).stderr).toContain("Took 1 case from 3 commits.");
  return Object.assign(box, { faulty: commit });
}

test("eval mines a history into a case file", async () => {
  await using box = await mined();
  expect(JSON.parse(box.read("cases.json"))).toMatchObject({
    version: 1,
    cases: [{ commit: box.faulty, source: "named" }],
  });
});

test("eval estimates the cost, measures through OpenCode and writes its page", async () => {
  await using box = await mined();
  const args = ["eval", "--cases", "cases.json", "-m", "mock/m1", "-m", "mock/m2"];
  expect((await box.run([...args, "--dry-run"])).stdout).toMatch(/1 case needs at least 2 more calls.*\$0\.0/s);
  expect(box.server.requests).toEqual([]);

  const { code, json, stderr } = await box.run([...args, "--json", "-o", "eval.html"]);
  expect(stderr).toMatch(/\[1\/1\] \w+, fixed in \w+ Mend a.*m1: found/s);
  expect(code).toBe(0);
  expect(json).toMatchObject({
    cases: [{ commit: box.faulty, foundBy: ["m1"] }],
    members: [{ agent: "m1", model: "mock/m1", found: 1, otherFindings: 0, cost: COST_OF_A_CALL }, { found: 0 }],
    council: { found: 1, blocked: 1 },
    recommended: { experts: ["m1"] },
  });
  expect(box.read("eval.html")).toContain("Found against cost");
  expect(box.git("status", "--porcelain")).toBe("?? cases.json\n?? eval.html");
});

test("eval refuses bad input, and keeps the case file", async () => {
  await using box = await mined();
  const cases = box.read("cases.json");
  for (const [words, message] of [
    [["eval", "mine", "-m", "mock/m1"], "has no flag --model"],
    [["eval", "mine", "-o", "cases.json"], "may hold your edits"],
    [["eval", "--dry-run", "-o", "more.html"], "writes no report"],
    [["eval", "--cases", "gone.json"], "gone.json"],
    [["eval", "--cases", "cases.json", "-o", "cases.json"], "would replace the case file"],
  ]) {
    expect(await box.run(words)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect(box.read("cases.json")).toBe(cases);
});
