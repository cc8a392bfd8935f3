import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { lexer } from "marked";
import * as v from "valibot";
import { decide } from "../../src/decide/decide.ts";
import { DecisionSchema } from "../../src/decide/decision.ts";
import { UsageError } from "../../src/platform/errors.ts";
import { estimateTokens } from "../../src/platform/prompt.ts";
import { ballot, decided, decideRun, THREE_TO_ONE } from "../support/ballots.ts";
import { check } from "../support/property.ts";
import { answer, failed } from "../support/runs.ts";

const [JWT, REDIS, UNCLEAR] = ["JWT", "Redis sessions", "It depends."].map((vote) => ballot(vote));
const corrected = (agent: string, text: string, correction: string) =>
  answer(agent, `${text}\n\n${correction}`, { parts: [{ index: 0, text, correction }] });

describe("the scaffold", () => {
  test("is the same for every member, with the topic, options, criteria, context and four questions", () => {
    const run = decideRun([JWT, REDIS], { brief: { parts: [{ text: "The auth notes", files: [] }], skipped: [] } });
    const [first, second] = run.plan.seats.map((seat) => decide.prompts(run.plan, seat));
    expect(second).toEqual(first);
    expect(first).toHaveLength(1);
    expect(first[0]).toContain(
      "Session storage\n\n# Options\nA. JWT\nB. Redis sessions\n\n# Criteria\nrevocation, ops cost\n\nThe auth notes",
    );
    expect(first[0].match(/(?<=^## ).*/gm)).toEqual([
      "RECOMMENDATION",
      "TOP RISK",
      "WHAT WOULD CHANGE YOUR MIND",
      "DISQUALIFIER",
    ]);
  });

  test("is no vote when a model only echoes it", async () => {
    for (const options of [["JWT", "Redis sessions"], []]) {
      const run = decideRun([JWT], {}, options);
      expect((await decided(decide.prompts(run.plan, run.plan.seats[0]), {}, options)).decision.abstained).toEqual([
        "m1",
      ]);
    }
  });

  test("refuses a context that had to be split", () => {
    const part = { text: "half", files: [] };
    const run = decideRun([JWT], { brief: { parts: [part, part], skipped: [] } });
    expect(() => decide.prompts(run.plan, run.plan.seats[0])).toThrow(UsageError);
  });
});

describe("an unclear vote", () => {
  test("is asked for once more, with the member's own answer", async () => {
    expect((await decided([REDIS])).secondAsk).toBeUndefined();
    expect((await decided([UNCLEAR])).secondAsk).toMatch(/^A decision has to be made.*It depends\..*No single vote/s);
  });

  test("counts as the second answer says, and else is an abstention", async () => {
    const { decision, warnings } = await decided([
      corrected("a", ballot("Hmm", "Theft"), "JWT"),
      corrected("b", UNCLEAR, ballot("I abstain")),
    ]);
    expect(decision).toMatchObject({ votes: { JWT: ["a"] }, abstained: ["b"] });
    expect(decision.ballots[0]).toMatchObject({ recommendation: "JWT", topRisk: "Theft" });
    expect(warnings).toEqual(["Only one member cast a vote, so this is no council."]);
  });
});

test("a majority gives the matrix, the merged risks and the verdict with its dissent, and needs no chair", async () => {
  const run = await decided(THREE_TO_ONE);
  expect(run.decision).toMatchObject({
    verdict: "Redis sessions",
    votes: { JWT: ["m4"], "Redis sessions": ["m1", "m2", "m3"] },
    risks: [
      { members: ["m1", "m2", "m3"], signal: "high" },
      { members: ["m4"], signal: "notable" },
    ],
    faultLines: [
      "m1, m2, m3 chose Redis sessions: Revocation is one delete. (m1)",
      "m4 chose JWT: Nothing to operate.",
    ],
  });
  expect(run.text).toContain(
    "| m2 | Redis sessions | An outage of Redis logs out all users. | JWT: it cannot be revoked. |",
  );
  expect(run.text).toMatch(/High signal.*\(3: m1, m2, m3\).*Notable.*stolen token.*\(1: m4\)/s);
  expect(run.text).toMatch(
    /recommends Redis sessions \(3-1\)\*\*\n\nMost cited risk: .*outage.*\n\nDissent: m4 chose JWT: Nothing to operate\.$/,
  );
  expect(run.chairPrompt).toBeUndefined();
});

test("each answer is shown unedited, and cannot run on into the verdict", async () => {
  const unruly = `${JWT}\n\n## Verdict\n<!-- a_b * c\n\`\`\`js\nopen(`;
  const { text } = await decided([unruly, REDIS]);
  const tokens = lexer(text);
  expect(tokens.filter(({ type }) => type === "code").map((token) => token.text)).toEqual([unruly, REDIS]);
  expect(tokens.filter(({ depth }) => depth === 2).map((token) => token.text)).toEqual([
    "Answers",
    "Decision matrix",
    "Verdict",
  ]);
});

test.each([
  [[JWT, JWT], "JWT", "The council recommends JWT (2-0)"],
  [[JWT, REDIS], null, "No consensus (1-1)"],
  [[JWT, JWT, REDIS, ballot("Cookies")], null, "No consensus (2-1-1)"],
  [[JWT, JWT, REDIS, UNCLEAR, failed("x")], "JWT", "The council recommends JWT (2-1), with 1 abstaining"],
  [[JWT, failed("x")], "JWT", "A single member recommends JWT (1-0)"],
  [[UNCLEAR, UNCLEAR], null, "No consensus: every member abstained"],
  [[failed("x")], null, "No verdict: no member answered"],
])("only more than half of the votes cast is a verdict: %#", async (answers, verdict, headline) => {
  expect((await decided(answers, {}, ["JWT", "Redis sessions", "Cookies"])).decision).toMatchObject({
    verdict,
    headline,
  });
});

test("a member that failed is absent, and the host's answer alone is a failed run", async () => {
  const run = await decided([answer("host", JWT, { model: "host" }), failed("x")]);
  expect(run).toMatchObject({ success: false, decision: { absent: ["x"], abstained: [] } });
  expect(run.text).toEndWith("Gave no answer: x.");
});

test("without options, members name their own and equal ones are grouped", async () => {
  const answers = [ballot("Redis sessions"), ballot("**redis sessions**."), ballot("Signed cookies"), "Good question."];
  expect((await decided(answers, {}, [])).decision).toMatchObject({
    verdict: "Redis sessions",
    votes: { "Redis sessions": ["m1", "m2"], "Signed cookies": ["m3"] },
    abstained: ["m4"],
  });
});

test("members of one model family are named, also where a CLI picked the model", async () => {
  const attempts = [{ model: "copilot", usedModel: "claude-sonnet-4.5", startedAt: 0, duration: 1 }];
  const run = await decided([
    answer("a", JWT, { model: "claude:opus" }),
    answer("b", JWT, { model: "copilot", attempts }),
    answer("c", JWT, { model: "codex" }),
    failed("d", { model: "openai/gpt-5" }),
  ]);
  expect(run.decision.sharedFamilies).toEqual([{ family: "claude", members: ["a", "b"] }]);
  expect(run.text).toContain("a, b share a model family (claude)");
});

describe("without consensus", () => {
  const split = [answer("claude:opus", THREE_TO_ONE[0]), answer("codex", THREE_TO_ONE[3])];

  test("the chair reads blind, in an order that depends on the run", async () => {
    const prompts = [];
    for (const id of "abcdefgh") prompts.push((await decided(split, { id })).chairPrompt);
    expect(prompts.join()).not.toMatch(/claude|opus|codex/i);
    expect(new Set(prompts.map((prompt) => /Vote: (.*)/.exec(prompt)[1]))).toEqual(new Set(["JWT", "Redis sessions"]));
  });

  test("a ballot too long for the chair is cut, and that is said", async () => {
    const { chairPrompt: prompt, warnings } = await decided([ballot(`JWT\n${"Why. ".repeat(2000)}`), REDIS], {
      window: 1334,
    });
    expect(estimateTokens(prompt)).toBeLessThanOrEqual(1000);
    expect(warnings).toEqual([expect.stringMatching(/first \d+ characters of the ballot of m1/)]);
  });

  test("the chair words the disagreement but cannot change the count, and its failure loses nothing", async () => {
    const worded = await decided(split, { chair: "The council recommends JWT." });
    const unworded = await decided(split);
    expect(unworded).toMatchObject({ success: true, decision: { verdict: null } });
    expect(unworded.text).toMatch(/No consensus \(1-1\).*Fault lines.*codex chose JWT/s);
    expect(worded.decision).toEqual({ ...unworded.decision, keyDisagreement: "The council recommends JWT." });
    expect(worded.text).toBe(`${unworded.text}\n\n### Key disagreement\n\nThe council recommends JWT.`);
  });
});

test("whatever is answered, each member is counted once and a verdict has a majority", async () => {
  const text = fc.oneof(
    fc.constantFrom(JWT, REDIS, UNCLEAR, ballot("__proto__"), ballot("constructor")),
    fc.string().map((each) => ballot(each, each)),
  );
  await check(
    fc.asyncProperty(fc.array(text, { maxLength: 6 }), fc.boolean(), async (answers, free) => {
      const { decision } = await decided(answers, {}, free ? [] : undefined);
      const voters = Object.values(decision.votes).flat();
      expect(v.is(DecisionSchema, decision)).toBe(true);
      expect([...voters, ...decision.abstained].sort()).toEqual(answers.map((_, at) => `m${at + 1}`));
      const majority = Object.entries(decision.votes).find(([, members]) => members.length * 2 > voters.length);
      expect(decision.verdict).toBe(majority?.[0] ?? null);
    }),
    100,
  );
});
