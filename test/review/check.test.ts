import { expect, test } from "bun:test";
import { councilInRepository } from "../support/council-in-repository.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, reviewWith, ruleOnAll } from "../support/reviews.ts";

const GUARD = { file: "src/api.js", quote: "if (scores.length === 0) return 0;" };
const isCheck = (prompt) => prompt.includes('"checks"');
function changed(respond, config = {}) {
  const council = councilInRepository(
    respond,
    { "src/users.js": BEFORE, "src/api.js": `// Guard\n${GUARD.quote}\n` },
    config,
  );
  council.write({ "src/users.js": AFTER });
  return council;
}

test("a checker looks things up, and its rejection shows the evidence that code found", async () => {
  using council = changed(({ model, prompt }) => {
    if (!isCheck(prompt)) return model === "a/m1" ? reply(DIVISION) : reply();
    return prompt.includes(GUARD.quote)
      ? ruleOnAll(prompt, "reject", "It is guarded.", GUARD)
      : '{"lookups":[{"read":"src/api.js"}]}';
  });
  const { review, text, chair } = await council.review();
  expect(review).toMatchObject({ verdict: "pass", findings: [{ rejected: true, evidence: { ...GUARD, line: 2 } }] });
  expect(chair.lookups).toMatchObject([{ read: "src/api.js" }]);
  expect(text).toContain(`**Evidence:** \`src/api.js:2\`\n\n\`\`\`js\n${GUARD.quote}`);
});

test.each([
  ["no evidence", null],
  ["an invented quote", { ...GUARD, quote: "if (!scores) return;" }],
  ["a file that is not there", { ...GUARD, file: "ghost.js" }],
])(
  "a rejection with %s is asked for once more, and then one expert's finding is open and two experts' blocks",
  async (_, evidence) => {
    for (const [raisers, verdict] of [
      [1, "inconclusive"],
      [2, "fail"],
    ]) {
      using council = changed(({ prompt, nth }) =>
        isCheck(prompt) ? ruleOnAll(prompt, "reject", "No.", evidence) : nth < raisers ? reply(DIVISION) : reply(),
      );
      expect((await council.review({ models: ["a/m1"] })).review.verdict).toBe(verdict);
      expect(council.asked.filter(({ prompt }) => isCheck(prompt))).toHaveLength(2);
    }
  },
);

test.each([
  ["two families raise it", ["x/claude-1", "y/gpt-1"], "high", []],
  ["two of one family raise it", ["x/claude-1", "y/claude-2"], "high", ["z/claude-chair"]],
  ["the chair is of their family and an expert is not", ["x/claude-1", "y/claude-2", "y/qwen-1"], "high", ["y/qwen-1"]],
  ["it is medium, so that no ruling could make it block", ["x/gpt-1", "y/qwen-1"], "medium", []],
  ["it is low", ["x/gpt-1", "y/qwen-1"], "low", []],
])("when %s, the checkers are %j", async (...[, models, severity, checkers]) => {
  const respond = ({ model, prompt }) =>
    isCheck(prompt) ? ruleOnAll(prompt, "confirm") : /qwen/.test(model) ? reply() : reply({ ...DIVISION, severity });
  using council = changed(respond, { chair: { model: "z/claude-chair" } });
  const run = await council.review({ models });
  const checks = council.asked.filter(({ prompt }) => isCheck(prompt));
  expect(checks.map(({ model }) => model)).toEqual(checkers);
  expect(checks.map(({ prompt }) => prompt).join()).not.toMatch(/claude|gpt|qwen|regressions/);
  expect([run.review.verdict, run.experts.at(-1).text.includes("checks")]).toEqual([
    severity === "high" ? "fail" : "pass",
    false,
  ]);
});

test("each model sits once and a lone one twice, with the role last; chosen experts keep theirs", async () => {
  using council = changed(() => reply());
  const seats = async (request) =>
    (await council.review({ fresh: true, ...request })).plan.seats
      .map(({ name, model }) => `${name}=${model}`)
      .join(" ");
  expect(await seats({ models: ["a/1", "b/2", "a/1"] })).toBe("regressions=a/1 failures=b/2");
  expect(await seats({ models: ["a/1"], overrides: { review: { minAgree: 3 } } })).toBe(
    "regressions=a/1 failures=a/1 security=a/1",
  );
  expect(await seats({ models: ["a/1"], preset: "fast" })).toBe("arch=a/1 sec=a/1");
  expect(await seats({ models: ["a/1"], experts: ["sec"] })).toBe("sec=a/1");
  expect(council.asked[0].prompt).toContain("security engineer");

  council.write({ "big.js": "step();\n".repeat(1000) });
  expect(await seats({ models: ["a/1"] })).toBe("regressions=a/1 failures=a/1");
  const [one, other] = council.asked.map(({ prompt }) => prompt);
  expect([one, other].map((prompt) => /Look hardest at: (.*)\./.exec(prompt)[1])).toEqual([
    "regressions and contracts",
    "failures and security",
  ]);
  expect(other).toStartWith(one.slice(0, one.length * 0.9));
});

const WHOLE = "return sum(scores) / scores.length;";
test.each([
  ["a whole line", `  ${WHOLE}`, "  return mean(scores);", ["  return mean(scores);"]],
  [
    "a line without its indentation",
    WHOLE,
    "if (!scores.length) return 0;\nreturn mean(scores);",
    ["  if (!scores.length) return 0;", "  return mean(scores);"],
  ],
  ["a part of a line", DIVISION.quote, "mean(scores)", undefined],
  ["a removed line", "assertName(name);", "assertName(name, true);", undefined],
  ["a line that it leaves as it is", WHOLE, WHOLE, undefined],
])("a replacement for %s", async (_, quote, replacement, lines) => {
  const raised = reply({ ...DIVISION, quote, replacement, trigger: "[]" }, INJECTION);
  const finding = (await reviewWith([raised, raised])).findings.find(({ claim }) => claim === DIVISION.claim);
  expect([finding.trigger, finding.replacement]).toEqual(["[]", lines && { from: 6, to: 6, lines }]);
});

test.each([
  [
    "a reason that quotes an error",
    (prompt) => ruleOnAll(prompt, "reject", "It says: failed to read the code."),
    "pass",
  ],
  ["`unable` beside it", (prompt) => ruleOnAll(prompt, "reject").replace("{", '{"unable":"No code",'), "inconclusive"],
  ["a verdict in another word", (prompt) => ruleOnAll(prompt, "no"), "inconclusive"],
])("a rejection with %s", async (_, chair, verdict) => {
  expect((await reviewWith([reply(INJECTION), reply()], { chair })).verdict).toBe(verdict);
});

test("findings that outnumber a checker's window still share calls, and each call lists their neighbours", async () => {
  const names = Array.from({ length: 200 }, (_, at) => `input_${at}`);
  const raisedIn = (prompt: string) =>
    [...prompt.matchAll(/^\+(\d+)\| (runUnchecked\((\w+)\);)/gm)].map(([, line, quote, name]) => ({
      file: "src/jobs.js",
      line: Number(line),
      quote,
      severity: "high",
      claim: `${name} reaches the shell`,
    }));
  const respond = ({ prompt }) => (isCheck(prompt) ? ruleOnAll(prompt, "confirm") : reply(...raisedIn(prompt)));
  using council = councilInRepository(respond, {}, { contextWindow: 8000, review: { lookups: 0 } });
  council.write({ "src/jobs.js": names.map((name) => `runUnchecked(${name}); // ${"x ".repeat(60)}\n`).join("") });
  const { review } = await council.review({ models: ["a/m1"] });
  expect(review.findings.filter(({ confirmed }) => confirmed)).toHaveLength(names.length);

  const checks = council.asked.filter(({ prompt }) => isCheck(prompt));
  expect(checks.length).toBeLessThan(names.length / 4);
  for (const { prompt } of checks) {
    const [ruledOn, others] = prompt.split("# Other findings").map(linesNamedIn);
    const neighbours = [Math.min(...ruledOn) - 1, Math.max(...ruledOn) + 1];
    expect(others).toEqual(expect.arrayContaining(neighbours.filter((line) => line >= 1 && line <= names.length)));
  }
});

function linesNamedIn(text: string): number[] {
  return [...text.matchAll(/"file":"src\/jobs.js","line":(\d+)/g)].map(([, line]) => Number(line));
}
