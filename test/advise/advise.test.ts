import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { previewOf } from "../../src/council/runs/preview.ts";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { renderDocument, renderOutcome } from "../../src/report/markdown.ts";
import { FOUR, fails, scriptedCouncil, stalls } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";

const NOTES = {
  arch: "Use a token bucket.\n\n- Keep it in Redis.\n- Fail open.",
  sec: "## My view\nDo not ship this: keys can be forged.\n\nLimit by account too.",
};
const PAIR = { experts: ["arch", "sec"], models: FOUR.slice(0, 2) };
const idOf = (prompt, words) => new RegExp(`\\[([a-z]+\\d+)\\] [^\\[]*?${words}`).exec(prompt)[1];

/** The chair's revision is what `revise` makes of the notes. */
const scripted = (revise) => (question) => {
  if (question.agent !== "consilium") return NOTES[question.agent];
  return question.prompt.includes("# Notes") ? revise(question.prompt) : "A fixed window.";
};
const marking = (prompt) =>
  `Use a token bucket [${idOf(prompt, "token bucket")}].\n\n1. Add \`slots[a1]\` to Redis [${idOf(prompt, "Redis")}].\n2. Limit by account [${idOf(prompt, "by account")}].`;

function resume(council, { id }, more = {}) {
  council.asked.length = 0;
  return council.run({ previous: { use: "resume", run: council.service.get(council.workspace(), id) }, ...more });
}

test("the chair answers alone while the experts do, then revises in the same conversation", async () => {
  const chairAsked = Promise.withResolvers();
  using council = scriptedCouncil(async (question) => {
    if (question.agent === "consilium") chairAsked.resolve();
    await chairAsked.promise;
    return scripted(marking)(question);
  });
  const run = await council.run(PAIR);

  const [alone, revising] = council.asked.filter(({ agent }) => agent === "consilium");
  expect(alone.prompt).not.toMatch(/token bucket|forged/);
  expect(revising.messages.slice(0, 2)).toEqual([...alone.messages, { role: "assistant", text: "A fixed window." }]);
  expect(revising.prompt).not.toMatch(/m[12]\b/);
  expect(run.text).toBe("Use a token bucket.\n\n1. Add `slots[a1]` to Redis.\n2. Limit by account.");
  expect(run.advice.actions).toEqual(["Add `slots[a1]` to Redis.", "Limit by account."]);
  expect(run.advice.points.filter(({ used }) => !used).map(({ text }) => text)).toContainAllValues([
    "- Fail open.",
    "## My view\nDo not ship this: keys can be forged.",
  ]);
  expect(run).toMatchObject({ success: true, warnings: [], usage: { cost: 0.04 } });
  expect(run.chair.firstAnswer).toBe("A fixed window.");
  expect(renderDocument(run)).toMatch(/## The chair's first answer .*\n\nA fixed window\./);
});

test("a chair cannot hide a dissent, or invent an expert unseen", async () => {
  using council = scriptedCouncil(scripted(() => "Everyone agrees: ship it [e1, a9]."));
  const run = await council.run(PAIR);
  expect(run.warnings).toEqual(["The chair rests on points that no expert made: e1, a9."]);
  expect(renderOutcome(run)).toBe(`Everyone agrees: ship it.

## Each expert's position

- **Architecture** (a/m1): Use a token bucket.
- **Security** (b/m2): Do not ship this: keys can be forged.`);
  for (const format of ["html", "pr", "jira", "linear"])
    expect(renderReport(run, format)).toContain("keys can be forged");
});

test("a revision of marks alone is no answer, so the first one is shown", async () => {
  using council = scriptedCouncil(scripted(() => "[a1, b1]"));
  const run = await council.run(PAIR);
  expect(run).toMatchObject({ success: false, text: expect.stringContaining("A fixed window.") });
  expect(run.advice.isFirstAnswer).toBe(true);
});

test("a chair that ignores the marks still gives a usable answer, and no point is called unused on the page", async () => {
  using council = scriptedCouncil(scripted(() => "A token bucket, by account."));
  const run = await council.run(PAIR);
  expect(run).toMatchObject({ success: true, text: "A token bucket, by account.", warnings: [] });
  expect(renderReport(run, "html")).not.toContain('id="unused"');
});

test("the page opens the points behind each statement and lists the others, and a ticket gets the actions", async () => {
  using council = scriptedCouncil(scripted(marking));
  const run = await council.run(PAIR);
  const page = renderReport(run, "html");
  expect(page).toMatch(
    /<li><p>Limit by account\.<\/p><details class="behind"><summary>1 point from Security<\/summary>.*?Limit by account too/s,
  );
  expect(page.match(/<ol start/g)).toHaveLength(1);
  expect(page).toMatch(/id="unused".*2 of 5 points.*Fail open/s);
  expect(renderReport(run, "linear")).toMatch(
    /## Actions\n\n- \[ \] Add `slots\[a1\]` to Redis\.\n- \[ \] Limit by account\.\n/,
  );
});

describe("without a revision", () => {
  test.each([
    ["it fails", { ...PAIR }, () => fails("AUTH_FAILED")],
    ["the cost limit stops it", { ...PAIR, overrides: { maxCost: 0.025 } }, marking],
  ])(
    "because %s, the first answer is labelled, and a resume pays only for the revision",
    async (_, request, revise) => {
      using council = scriptedCouncil(scripted(revise));
      const run = await council.run(request);
      expect(run).toMatchObject({ success: false, advice: { isFirstAnswer: true } });
      expect(renderOutcome(run)).toMatch(/^\*This is the chair's first answer.*A fixed window\..*Fail open\..*forged/s);

      council.respond = scripted(marking);
      const resumed = await resume(council, run, { overrides: { maxCost: 1 } });
      expect([council.asked.length, resumed.success, resumed.advice.isFirstAnswer]).toEqual([1, true, undefined]);
    },
  );

  test("because no expert answered, the first answer is not lost", async () => {
    using council = scriptedCouncil(({ agent }) => (agent === "consilium" ? "Alone." : fails("AUTH_FAILED")));
    const run = await council.run(PAIR);
    expect([run.status, council.asked.length]).toEqual(["failed", 3]);
    expect(run.text).toMatch(/first answer.*Alone\.$/s);
  });
});

test("a user's chair prompt keeps its single call, and so does a context that comes in parts", async () => {
  using own = scriptedCouncil(undefined, { chair: { model: "e/chair", prompt: "Judge ${answers}" } });
  await own.run(PAIR);
  expect(own.modelsAsked()).toEqual(["a/m1", "b/m2", "e/chair"]);
  expect(own.asked.at(-1).prompt).not.toMatch(/\[a1\]|Look-ups/);

  using split = scriptedCouncil(undefined, { contextWindow: 6000 });
  const run = await split.run({ ...PAIR, context: { piped: "A line of a long log.\n".repeat(900) } });
  expect(run.plan.parts).toBeGreaterThan(1);
  expect(split.asked.filter(({ agent }) => agent === "consilium")).toMatchObject([
    { prompt: expect.stringContaining("[a1] ") },
  ]);
});

test("the dry run shows the chair's whole conversation", async () => {
  using council = scriptedCouncil();
  const { chairPromptTemplate } = previewOf(await council.plan(PAIR));
  expect(chairPromptTemplate).toMatch(/Design a limiter.*\(its first answer\).*\[a1\] \(the answer of arch\)/s);
});

test("in a follow-up the experts see the final answer, and not each other's", async () => {
  using council = scriptedCouncil(scripted(marking));
  const first = await council.run(PAIR);
  council.asked.length = 0;
  await council.run({ task: "Is step 1 safe?", previous: { use: "follow-up", run: first } });
  const { prompt } = council.asked.find(({ agent }) => agent === "arch");
  expect(prompt).toMatch(/Fail open\..*1\. Add `slots\[a1\]` to Redis\.\n.*Is step 1 safe\?/s);
  expect(prompt).not.toContain("forged");
});

test.each(["compare", "decide"])("a follow-up to %s shows nobody another's answer", async (mode) => {
  using council = scriptedCouncil(({ model }) => `## RECOMMENDATION\nJWT\nA secret reason of ${model}.`);
  const first = await council.run({ mode, models: PAIR.models, decide: { options: ["JWT", "Redis"] } });
  council.asked.length = 0;
  await council.run({ task: "Why?", previous: { use: "follow-up", run: first } });
  expect(council.asked[0].prompt.match(/reason of \S+/g)).toEqual(["reason of a/m1."]);
});

test("a plan is criticised with look-ups, by the experts and by the chair", async () => {
  const lookUp = JSON.stringify({ lookups: [{ read: "src/store.js" }] });
  using council = councilInRepository(
    ({ messages }) => (messages.length === 1 ? lookUp : "It writes twice: src/store.js:1, src/gone.js:4."),
    {
      "src/store.js": "writeTwice();\n",
    },
  );
  writeFileSync(join(council.cwd, "plan.md"), "The store writes once.\n");
  const run = await council.run({ ...PAIR, task: "Critique this", context: { files: ["plan.md"] } });
  for (const name of ["arch", "consilium"]) {
    const [, { prompt }] = council.asked.filter(({ agent }) => agent === name);
    expect(prompt).toMatch(/check each thing that the plan says.*The store writes once.*writeTwice/s);
  }
  expect(run.text).toBe("It writes twice: src/store.js:1, src/gone.js:4 (no such file).");
});

test("a notice about the set-up is in no answer, report or ticket", async () => {
  using council = scriptedCouncil();
  council.harness.billingWarning = "Your API key pays, not your subscription.";
  const run = await council.run({ models: ["a/m1"] });
  expect(run.warnings).toEqual([council.harness.billingWarning, expect.stringContaining("weak council")]);
  const shown = [
    renderOutcome(run),
    renderDocument(run),
    ...["html", "pr", "jira"].map((format) => renderReport(run, format)),
  ];
  for (const text of shown) expect(text).not.toMatch(/subscription|weak council/);
});

test("a chair whose first answer misses the deadline writes from the notes", async () => {
  using council = scriptedCouncil(({ agent, prompt }, listener) => {
    if (agent !== "consilium") return NOTES[agent];
    return prompt.includes("# Notes") ? "From the notes." : stalls(listener);
  });
  const run = await council.run({ ...PAIR, overrides: { deadline: 50 } });
  expect(run).toMatchObject({ success: true, text: "From the notes." });
  expect(run.chair.attempts.map(({ errorCode }) => errorCode)).toEqual(["DEADLINE", undefined]);
});
