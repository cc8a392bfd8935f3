import { expect, test } from "bun:test";
import { dismiss, listFindings, reopen } from "../../src/review/branch-findings.ts";
import { fixBrief, fixRequest, reviewsAgain } from "../../src/review/fix.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply, ruleOnAll, TOKEN } from "../support/reviews.ts";

const GUARD = { file: "src/caller.js", quote: "if (scores.length > 0) average(scores);" };
const FILES = {
  "src/users.js": BEFORE,
  [GUARD.file]: `${GUARD.quote}\n`,
  ".consiliumignore": "private/\n",
  "private/a.js": "hidden();\n",
};
const lookUp = (read) => JSON.stringify({ lookups: [{ read }] });

function reviewer({ prompt }) {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  if (!prompt.includes("Results of round")) return lookUp(GUARD.file);
  const inDiff = ({ quote }) => prompt.split("\n").some((line) => /^\+\d+\|/.test(line) && line.includes(quote));
  return reply(...[{ ...INJECTION, severity: "critical", trigger: "A name with a quote" }, DIVISION].filter(inDiff));
}

/** A branch with two blocking findings, both raised by the family of a/m1 alone. */
async function reviewed(request = {}) {
  const council = councilInRepository(reviewer, FILES);
  council.write({ "src/users.js": AFTER });
  const first = await council.review({ models: ["a/m1"], ...request });
  const [injection, division] = first.review.findings.map(({ id }) => id);
  const ask = (finding, task = "The caller checks this") => {
    council.asked.length = 0;
    return council.run({ mode: "dispute", finding, task, models: undefined, overrides: {} });
  };
  const blocking = async () =>
    (await council.review({ models: ["a/m1"] })).review.findings.filter((each) => each.blocking).map(({ id }) => id);
  return Object.assign(council, { first, injection, division, ask, blocking });
}

test("a review names its change, in the result and in its text", async () => {
  using council = await reviewed();
  const { review, plan, text } = council.first;
  expect(review.subject).toBe(plan.brief.change.label);
  expect(text).toContain(`1 file reviewed (${review.subject})`);
});

test("the list has the lines as they are now, and tells which code has been edited", async () => {
  using council = await reviewed();
  council.write({ "src/users.js": `// Moved\n${AFTER.replace(INJECTION.quote, "safe(name)")}` });
  expect(await listFindings(council.workspace())).toMatchObject({
    branch: "feature",
    findings: [
      { id: council.injection, codeChanged: true },
      { id: council.division, line: 7 },
    ],
  });
  council.git("checkout", "-b", "other");
  expect(await listFindings(council.workspace())).toEqual({ branch: "other", findings: [], closed: 0 });
});

test("a dismissal and its undoing hold for the next review, which costs nothing", async () => {
  using council = await reviewed();
  const dismissed = await dismiss(council.workspace(), council.division.toLowerCase(), `Never empty ${TOKEN}`);
  expect(dismissed.dismissReason).toMatch(/^Never empty (?!ghp_x7)/);
  expect([await council.blocking(), council.asked]).toEqual([[council.injection], []]);
  expect(await listFindings(council.workspace())).toMatchObject({ findings: [{ id: council.injection }], closed: 1 });
  await reopen(council.workspace(), council.division);
  expect(await council.blocking()).toEqual([council.injection, council.division]);
  await expect(dismiss(council.workspace(), "F000000", "x")).rejects.toThrow(/has no finding "F000000"/);
  await expect(dismiss(council.workspace(), council.division, " ")).rejects.toThrow(/needs a reason/);
});

test.each([
  ["high", [true, true]],
  ["critical", [true, false]],
])("a reopened finding blocks at once, if it does under the last review's --fail-on %s", async (failOn, blocking) => {
  using council = await reviewed({ overrides: { review: { failOn } } });
  const reopened = [];
  for (const id of [council.injection, council.division]) {
    expect(await dismiss(council.workspace(), id, "Ours")).toMatchObject({ status: "dismissed", blocking: false });
    reopened.push(await reopen(council.workspace(), id));
  }
  const expected = blocking.map((each) => ({ status: "open", confirmed: true, blocking: each }));
  expect(reopened).toMatchObject(expected);
  expect((await listFindings(council.workspace())).findings).toMatchObject(expected);
});

test("an objection goes to another family with look-ups, and evidence withdraws the finding", async () => {
  using council = await reviewed();
  council.respond = ({ prompt }) =>
    prompt.includes("Results of round")
      ? ruleOnAll(prompt, "reject", "The caller guards it.", GUARD)
      : JSON.stringify({ lookups: [{ read: GUARD.file }, { read: "private/a.js" }] });
  const run = await council.ask(council.division);
  expect(council.modelsAsked()).toEqual(["e/chair", "e/chair"]);
  expect(council.asked[0].prompt).toContain("The caller checks this");
  expect(council.asked[1].prompt).not.toContain("hidden()");
  expect(run).toMatchObject({
    success: true,
    dispute: { ruling: "withdrawn", finding: { evidence: { ...GUARD, line: 1 } } },
  });
  expect(council.service.get(council.workspace(), run.id).dispute).toEqual(run.dispute);
  expect([await council.blocking(), council.asked]).toEqual([[council.injection], []]);

  // Raised again, it stays withdrawn while the evidence lasts.
  council.respond = reviewer;
  council.write({ "src/users.js": `// Edited\n${AFTER}` });
  expect(await council.blocking()).toEqual([council.injection]);
  council.write({ [GUARD.file]: "average(scores);\n" });
  expect(await council.blocking()).toEqual([council.injection, council.division]);
});

test.each([
  ["confirm", GUARD, "upheld", 1],
  ["reject", { ...GUARD, quote: "if (invented) return;" }, "undecided", 2],
])("a checker's %s with evidence %j leaves it %s, and blocking", async (verdict, evidence, ruling, calls) => {
  using council = await reviewed();
  council.respond = ({ prompt }) => ruleOnAll(prompt, verdict, "So it is.", evidence);
  const run = await council.ask(council.division);
  expect([run.dispute.ruling, run.success, council.asked.length]).toEqual([ruling, ruling === "upheld", calls]);
  expect(run.dispute.reason).toBe(ruling === "undecided" ? "So it is." : undefined);
  expect(run.text).toContain("So it is.");
  expect(await council.blocking()).toEqual([council.injection, council.division]);
});

test("an objection to code that has changed is refused before any call", async () => {
  using council = await reviewed();
  council.write({ "src/users.js": BEFORE });
  await expect(council.ask(council.division)).rejects.toThrow(/has changed since it was raised/);
  expect(council.asked).toEqual([]);
});

test("a brief stands alone, and the review after it has the same council and reads the working tree", async () => {
  using council = councilInRepository(reviewer, FILES);
  council.write({ "src/users.js": AFTER, "other.js": "other();\n" });
  council.commit();
  const request = { models: ["a/m1"], task: "Mind the SQL", context: { change: { kind: "commit", rev: "HEAD" } } };
  const [{ id }] = (await council.review(request)).review.findings;
  await council.review(request);
  const brief = await fixBrief(council.workspace(), [id]);
  for (const part of [
    id,
    "src/users.js:2",
    INJECTION.quote,
    "A name with a quote",
    INJECTION.fix,
    `read ${GUARD.file}`,
  ]) {
    expect(brief.text).toContain(part);
  }
  expect(brief.text).not.toContain(DIVISION.claim);

  const fix = await council.run(fixRequest(brief, "x/agent"));
  expect(council.asked.at(-1)).toMatchObject({ prompt: expect.stringContaining(id), tools: "agent", mayEdit: true });
  await expect(council.service.resume(council.workspace(), { run: { ...fix, status: "failed" } }).done).rejects.toThrow(
    /cannot be resumed/,
  );

  council.write({ "src/users.js": AFTER.replace(INJECTION.quote, "safe(name)") });
  council.asked.length = 0;
  const again = await council.run({ models: undefined, ...reviewsAgain(brief)[0].request });
  expect(again.review).toMatchObject({ fixed: [{ id }], coverage: { reused: ["other.js"] } });
  expect(new Set(council.modelsAsked())).toEqual(new Set(["a/m1"]));
  expect(await fixBrief(council.workspace(), [id])).toBeUndefined();
});

test("a file that has been ignored since its review is in no brief and no dispute", async () => {
  using council = await reviewed();
  council.write({ ".consiliumignore": "src/users.js\n" });
  expect(await fixBrief(council.workspace(), [])).toBeUndefined();
  await expect(council.ask(council.division)).rejects.toThrow(/is ignored now/);
});
