import { afterAll, expect, test } from "bun:test";
import { join } from "node:path";
import { checkLayer } from "../../src/config/validate.ts";
import { estimateEval } from "../../src/eval/evaluate.ts";
import { renderEvalPage } from "../../src/eval/page.ts";
import { renderEval } from "../../src/eval/report.ts";
import { historyFiles } from "../../src/review/history.ts";
import { fails, stalls } from "../support/council.ts";
import { reply, ruleOnAll } from "../support/reviews.ts";
import { copyOf, finders, finding, isCheck, isJudging, repositoryWith, source } from "./repository.ts";

const EXPERTS = [
  { name: "arch", model: "a/m1" },
  { name: "sec", model: "b/m2" },
];

// Each test has a home and a copy of this repository, and mostly waits for git, so they run side by side.
const original = repositoryWith({ "a.js": source("a"), "b.js": source("b") });
const cases = [original.regression("a"), original.regression("b")];
const firstCase = cases.slice(0, 1);
const emptyCase = { commit: original.commit("Nothing"), fix: original.commit("Mend", { "a.js": source("a") }) };
afterAll(() => original[Symbol.dispose]());

/** Regressions in a.js and b.js. arch finds both, sec the first, and the model c/m3 the second. */
function twoCases(config = {}) {
  const respond = finders({ "a/m1": ["a", "b"], "b/m2": ["a"], "c/m3": ["b"] });
  return copyOf(original, respond, { experts: EXPERTS, ...config });
}

test.concurrent("members are scored, and neither a second eval nor a candidate pays for them again", async () => {
  using repo = twoCases();
  const estimate = await estimateEval(repo.options(cases, { council: { experts: ["arch"], models: ["dear/model"] } }));
  expect(estimate).toMatchObject({ cases: 2, calls: 4, checks: 4, mostCalls: 32, inputCost: null });
  expect(estimate.members[1].inputCost).toBeCloseTo((estimate.members[1].inputTokens * 15) / 1e6);
  expect(repo.asked).toEqual([]);

  const first = await repo.measure(cases);
  expect(first).toMatchObject({
    cases: [{ foundBy: ["arch", "sec"] }, { foundBy: ["arch"] }],
    members: [
      { agent: "arch", model: "a/m1", found: 2, blocked: 2, adds: 1, otherFindings: 0, cost: 0.02 },
      { agent: "sec", found: 1, blocked: 1, adds: 0 },
    ],
    council: { found: 2, blocked: 2, cost: 0.04 },
    recommended: { experts: ["arch"], cost: 0.02 },
    checks: { cost: 0.03 },
  });
  expect(first.spent).toBeCloseTo(0.07);
  expect(renderEval(first)).toContain("too few to tell the members apart");

  expect(await repo.measure(cases)).toEqual({ ...first, spent: 0 });
  expect(repo.asked).toEqual([]);
  expect(await estimateEval(repo.options(cases))).toMatchObject({ calls: 0, inputCost: 0 });

  const withCandidate = await repo.measure(cases, { council: { models: ["c/m3"] } });
  expect(repo.modelsAsked()).toEqual(["c/m3", "c/m3", "e/chair"]);
  expect(withCandidate.members[2]).toMatchObject({ agent: "m3", candidate: true, found: 1 });
  expect(renderEval(withCandidate)).toContain("With the candidates it finds 2 and blocks 2.");

  expect(renderEvalPage(withCandidate).match(/<text[^>]*>(Council|With candidates)</g)).toHaveLength(2);

  const otherChair = { council: { overrides: { chair: { model: "f/other" } } } };
  expect(await estimateEval(repo.options(cases, otherChair))).toMatchObject({ calls: 0, checks: 3, mostCalls: 12 });
  const rechecked = await repo.measure(firstCase, otherChair);
  expect(repo.modelsAsked()).toEqual(["f/other", "f/other"]);
  expect(rechecked.spent).toBeCloseTo(0.02);
  expect(await repo.measure(cases)).toEqual({ ...first, spent: 0 });
});

test.concurrent("the recommended config seats the members as they were measured", async () => {
  using repo = twoCases({ experts: undefined });
  const { recommended } = await repo.measure(firstCase, { council: { models: ["b/m2", "c/m3"] } });
  expect(recommended.experts).toEqual(["m2"]);
  expect(recommended.config.chair).toEqual({ model: "e/chair" });
  const { layer } = checkLayer(recommended.config, () => "config");
  await repo.measure(firstCase, {
    council: { overrides: layer },
    workspace: { ...repo.workspace(), expertsConfigured: true },
  });
  expect(repo.asked).toEqual([]);
});

test.concurrent("a custom command that has changed is asked anew", async () => {
  using repo = twoCases({ experts: [{ name: "own", model: "mine:x" }] });
  const callsWith = async (program: string) => {
    const workspace = repo.workspace();
    const config = { ...workspace.config, harnesses: { mine: { command: [program] } } };
    await repo.measure(firstCase, { workspace: { ...workspace, config } });
    return repo.asked.length;
  };
  expect([await callsWith("one"), await callsWith("one"), await callsWith("two")]).toEqual([1, 0, 1]);
});

test.concurrent("without a configured council, the seats are those of a review", async () => {
  using repo = twoCases({ experts: undefined });
  const { members } = await repo.measure(firstCase);
  expect(members.map(({ agent, model }) => `${agent} ${model}`)).toEqual([
    "regressions z/default",
    "failures z/default",
  ]);
  expect(repo.asked).toHaveLength(2);
});

test.concurrent("a reviewer gets the commit as it stood and nothing later, and the repository is left alone", async () => {
  const lookups = [
    { read: "lib.js" },
    { search: "mended(" },
    { search: "TODAY" },
    { list: "." },
    { read: "private.js" },
  ];
  const files = {
    "a.js": source("a"),
    "lib.js": "libThen();\n",
    "private.js": "privateThen();\n",
    "AGENTS.md": "Rule then.",
  };
  const config = { experts: EXPERTS.slice(0, 1), tools: "agent", review: { rules: [{ text: "Config LATER" }] } };
  using repo = repositoryWith(files, finders({ "a/m1": ["a"] }), config);
  const known = repo.regression("a");
  // Today the defect is remembered, and accepted in the baseline.
  const { review } = await repo.review({
    models: undefined,
    context: { change: { kind: "commit", rev: known.commit } },
  });
  repo.commit("Message LATER", {
    "lib.js": "TODAY LATER\n",
    "LATER.js": "TODAY\n",
    "AGENTS.md": "Rule LATER",
    "REVIEW.md": "Review LATER",
    ".consiliumignore": "private.js\n",
    ".consilium-baseline.json": JSON.stringify({
      version: 1,
      findings: { [review.findings[0].fingerprint]: { file: "a.js" } },
    }),
  });
  repo.write({ "a.js": "uncommitted LATER\n" });
  const state = () => [
    repo.git("status", "--porcelain", "--ignored"),
    repo.git("count-objects"),
    repo.git("reflog"),
    historyFiles(repo.env),
  ];
  const before = state();

  const answer = repo.respond;
  repo.respond = (question) =>
    question.prompt.includes("# Results of round") ? answer(question) : JSON.stringify({ lookups });
  const warnings = [];
  const result = await repo.measure([known], { onWarning: (message) => warnings.push(message) });

  expect(result.council).toMatchObject({ found: 1, blocked: 1 });
  expect(repo.asked.map(({ tools }) => tools)).toEqual(["none", "none", "none", "none"]);
  for (const sent of ["libThen", "Rule then.", "Speed up a"]) expect(repo.asked[1].prompt).toContain(sent);
  for (const { prompt } of repo.asked)
    expect(prompt).not.toMatch(/LATER|mended\("a"\)|Mend a|privateThen|Raised before/);
  expect(warnings).toEqual([expect.stringContaining("review.rules is not sent")]);
  expect(state()).toEqual(before);
});

test.concurrent("a finding near the fix goes to the judge", async () => {
  using repo = twoCases();
  const findings = [
    finding("a", 'step("a", 12);'),
    finding("a", 'step("a", 90);', { claim: "Far off" }),
    finding("a", "invented()"),
  ];
  const judges = [
    ["j/agrees", '{"same": [1]}', { found: true, decidedBy: "judge", otherFindings: 1 }],
    ["j/differs", '{"same": []}', { found: false, decidedBy: "judge", otherFindings: 2 }],
    ["j/vague", "Hard to say.", { found: false, decidedBy: "nobody", judgeFailure: expect.stringContaining("ruling") }],
  ];
  for (const [judge, ruling, outcome] of judges) {
    repo.respond = ({ prompt }) => {
      if (isJudging(prompt)) return ruling;
      return isCheck(prompt) ? ruleOnAll(prompt, "confirm") : reply(...findings);
    };
    const result = await repo.measure(firstCase, { judge });
    expect(renderEval(result)).toContain("sec had 1 finding set aside");
    expect(result.cases[0].outcomes).toMatchObject([outcome, { ...outcome, unverified: 1 }]);
    // Both members said the same, so one ruling serves.
    const [judged, ...again] = repo.asked.filter(({ prompt }) => isJudging(prompt));
    expect([judged.model, ...again]).toEqual([judge]);
    expect(judged.prompt).toContain('mended("a")');
    expect(judged.prompt).not.toMatch(/Far off|arch/);
  }
});

test.concurrent("a judge that cannot be asked is refused before any review", async () => {
  using repo = twoCases();
  await expect(repo.measure(cases, { judge: "a/ judge" })).rejects.toThrow("is not a model");
  expect(repo.asked).toEqual([]);
});

test.concurrent("with look-ups turned off, it is one stored answer whichever setting did that", async () => {
  using repo = twoCases({ experts: EXPERTS.slice(0, 1) });
  const estimate = (overrides) => estimateEval(repo.options(firstCase, { council: { overrides } }));
  await repo.measure(firstCase, { council: { overrides: { tools: "none" } } });
  expect(await estimate({ review: { lookups: 0 } })).toMatchObject({ calls: 0 });
  expect(await estimate({})).toMatchObject({ calls: 1 });
});

test.concurrent("on the fixed line, a low finding counts only if the judge agrees, and a refuted one never", async () => {
  using repo = twoCases();
  const evidence = { file: "a.js", quote: 'step("a", 9);' };
  repo.respond = ({ prompt, model }) => {
    if (isJudging(prompt)) return model === "j/agrees" ? '{"same": [1]}' : '{"same": []}';
    if (isCheck(prompt)) return ruleOnAll(prompt, "reject", "It is guarded.", evidence);
    return reply(finding("a", 'faulty("a");', model === "a/m1" ? { severity: "low", claim: "Add braces" } : {}));
  };
  expect(await repo.measure(firstCase)).toMatchObject({ council: { found: 0 }, recommended: { experts: [] } });
  expect(await repo.measure(firstCase, { judge: "j/agrees" })).toMatchObject({
    cases: [{ foundBy: ["arch"] }],
    council: { found: 1, blocked: 0 },
  });
});

test.concurrent("the user's default formats for a new repository do not matter", async () => {
  using repo = twoCases({ experts: EXPERTS.slice(0, 1) });
  Object.assign(repo.env, { GIT_DEFAULT_REF_FORMAT: "reftable", GIT_DEFAULT_HASH: "sha256" });
  expect(await repo.measure(firstCase)).toMatchObject({ skipped: [], council: { found: 1 } });
});

test.concurrent("the limit on cost stops an eval, which then goes on without asking anything twice", async () => {
  using repo = twoCases();
  const stopped = await repo.measure(cases, { council: { overrides: { maxCost: 0.045 } } });
  expect(stopped).toMatchObject({ stopped: "max-cost", cases: [{ foundBy: ["arch", "sec"] }] });
  expect(repo.asked).toHaveLength(5);
  expect((await repo.measure(cases)).council.found).toBe(2);
  expect(repo.modelsAsked().sort()).toEqual(["b/m2", "e/chair"]);
});

test.concurrent("after a cancellation or a failure, only what is missing is asked for", async () => {
  using repo = twoCases({ experts: EXPERTS.slice(0, 1) });
  const [answer, controller] = [repo.respond, new AbortController()];
  repo.respond = (question, listener) => {
    if (question.prompt.includes('faulty("a")')) return fails("AUTH_FAILED");
    if (!isCheck(question.prompt)) return answer(question);
    queueMicrotask(() => controller.abort());
    return stalls(listener);
  };
  const stopped = await repo.measure(cases, { signal: controller.signal });
  expect(stopped).toMatchObject({ stopped: "cancelled", members: [{ found: 0, failures: 1 }] });
  expect(renderEval(stopped)).toMatch(/arch failed on 1 case: Provider says AUTH.?_FAILED/);

  repo.respond = answer;
  expect((await repo.measure(cases)).members).toMatchObject([{ found: 2, failures: 0 }]);
  expect(repo.modelsAsked()).toEqual(["a/m1", "e/chair", "e/chair"]);
});

test.concurrent("a case with nothing to read is skipped aloud", async () => {
  using repo = twoCases({ experts: EXPERTS.slice(0, 1) });
  const result = await repo.measure([emptyCase, cases[0]]);
  expect(result.skipped).toEqual([{ ...emptyCase, reason: "It changes nothing that a model may read." }]);
  expect(result.cases).toHaveLength(1);
});

test.concurrent("a partial clone is not measured until it has the files, and the advice gets them", async () => {
  using repo = twoCases({ experts: EXPERTS.slice(0, 1) });
  const cwd = join(repo.root, "partial");
  original.git("-C", repo.cwd, "config", "uploadpack.allowFilter", "true");
  original.git("clone", "--filter=blob:none", `file://${repo.cwd}`, cwd);
  const measure = () => repo.measure(firstCase, { repository: { ...repo.repository, cwd } });
  const [{ reason }] = (await measure()).skipped;
  original.git("-C", cwd, .../"git (.*)"/.exec(reason)[1].split(" "));
  expect((await measure()).council.found).toBe(1);
});
