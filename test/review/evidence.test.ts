// What can refute a finding, and who is asked to.

import { expect, test } from "bun:test";
import { locateRun } from "../../src/council/runs/store.ts";
import { openRun } from "../../src/frontends/shared/modes.ts";
import { runToFollowUp } from "../../src/frontends/shared/stored-runs.ts";
import { stalls } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { AFTER, BEFORE, DIVISION, EVIDENCE, INJECTION, reply, reviewWith, ruleOnAll } from "../support/reviews.ts";

const isCheck = (prompt) => prompt.includes('"checks"');
const rejectWith = (prompt, quote) => ruleOnAll(prompt, "reject", "It is safe.", { ...EVIDENCE, quote });

/** The model a/m1 raises the injection, and every checker confirms it. */
function changed(config = {}) {
  const respond = ({ prompt, model }) => {
    if (isCheck(prompt)) return ruleOnAll(prompt, "confirm");
    return model === "a/m1" ? reply(INJECTION) : reply();
  };
  const council = councilInRepository(respond, { "src/users.js": BEFORE }, config);
  council.write({ "src/users.js": AFTER });
  return council;
}

test.each([
  ["other code", EVIDENCE.quote, "pass"],
  ["the accused line", `return ${INJECTION.quote};`, "inconclusive"],
  ["a piece of it", "db.query(", "inconclusive"],
  ["it and its neighbour", `${EVIDENCE.quote}\n  return ${INJECTION.quote};`, "inconclusive"],
  ["the deleted guard", "assertName(name);", "inconclusive"],
  ["the deleted guard and its neighbour", `${EVIDENCE.quote}\n  assertName(name);`, "inconclusive"],
])("a rejection that quotes %s", async (_, quote, verdict) => {
  const review = await reviewWith([reply(INJECTION), reply()], { chair: (prompt) => rejectWith(prompt, quote) });
  expect(review.verdict).toBe(verdict);
});

test("quoting the accused line neither withdraws a finding nor calls it fixed", async () => {
  using council = changed();
  const [{ id }] = (await council.review()).review.findings;
  council.respond = ({ prompt }) => (isCheck(prompt) ? rejectWith(prompt, INJECTION.quote) : reply());
  const asked = await council.run({ mode: "dispute", finding: id, models: undefined });
  expect(asked.dispute.ruling).toBe("undecided");
  expect(council.asked.at(-1).messages.at(-1).text).toContain("no line that the finding quotes");

  council.write({ "src/users.js": AFTER.replace(DIVISION.quote, "mean(scores)") });
  expect((await council.review()).review).toMatchObject({ verdict: "fail", fixed: [] });
});

test("the chair takes over a check that the deadline cuts short", async () => {
  using council = changed({ chair: { model: "a/m1" } });
  const answer = council.respond;
  council.respond = (question, listener) =>
    question.model === "b/m2" && isCheck(question.prompt) ? stalls(listener) : answer(question);
  const first = await council.plan({
    mode: "review",
    task: "",
    models: ["a/m1", "b/m2"],
    overrides: { deadline: 1000 },
  });
  const { review } = await council.service.start(first).done;
  expect(review).toMatchObject({ verdict: "fail", findings: [{ confirmed: true }] });
  expect(review.findings[0].checkedBy).toBeUndefined();
});

test.each([
  [["a/m1", "b/m2"], "b/m2"],
  [["a/m1"], "a/m1"],
])(
  "an objection goes to the council %j that raised the finding, with no word of a weak council",
  async (models, checker) => {
    using council = changed({ chair: undefined });
    const request = { models, overrides: { chair: { model: "a/m1" } } };
    const [{ id }] = (await council.review(request)).review.findings;
    await council.review(request);
    const run = await council.run({ mode: "dispute", finding: id, models: undefined });
    expect([council.modelsAsked(), run.dispute.ruling, run.warnings]).toEqual([[checker], "upheld", []]);
  },
);

test("a follow-up to an unchanged review goes to the one that had answers", async () => {
  using council = changed();
  const first = await council.review();
  await council.review();
  const stored = ({ id }) => openRun(locateRun(council.workspace(), id));
  const third = stored(await council.review());
  expect(third.experts).toEqual([]);
  expect(runToFollowUp(third, council.workspace()).id).toBe(first.id);

  const orphan = { ...third, review: { ...third.review, previous: "20200101-000000-0000" } };
  expect(() => runToFollowUp(orphan, council.workspace())).toThrow("asked nobody");
});
