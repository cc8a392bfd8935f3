// The check as one more vote, its joins, stated intent, what it is shown, and findings that come late.

import { describe, expect, test } from "bun:test";
import { fixBrief } from "../../src/review/fix.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { AFTER, BEFORE, DIVISION, EVIDENCE, INJECTION, reply, reviewWith } from "../support/reviews.ts";

const CLEAN = reply();
const isCheck = (prompt) => prompt.includes('"checks"');
const casesIn = (prompt) => [...prompt.matchAll(/^\{"id":"F.*/gm)].map(([row]) => JSON.parse(row));
/** A checker that gives every case this entry, or what `entry` makes of the case. */
const rules = (entry) => (prompt) => {
  const entryOf = (each) => (typeof entry === "function" ? entry(each, prompt) : entry);
  const checks = casesIn(prompt).map((each) => ({ id: each.id, verdict: "confirm", reason: "So.", ...entryOf(each) }));
  return JSON.stringify({ checks });
};
const rated = (severity, finding = DIVISION) => reply({ ...finding, severity });

/** `raised` has the replies of the two reviewers. */
function changed(raised, checker, files = {}) {
  const script = { raised, checker };
  const respond = ({ prompt, agent }) => {
    if (isCheck(prompt)) return script.checker(prompt);
    const answer = script.raised[agent === "regressions" ? 0 : 1] ?? CLEAN;
    return typeof answer === "function" ? answer(prompt) : answer;
  };
  const council = councilInRepository(respond, { "src/users.js": BEFORE, ...files });
  council.write({ "src/users.js": AFTER });
  const checks = () => council.asked.filter(({ prompt }) => isCheck(prompt));
  return Object.assign(council, { script, checks });
}

describe("a rating", () => {
  test.each([
    ["high", "high", {}, "fail"],
    ["high", undefined, {}, "fail"],
    ["high", "grave", {}, "fail"],
    ["high", "Medium", {}, "pass"],
    ["high", "medium", { severity: "medium" }, "fail"],
    ["high", "low", { minAgree: 1 }, "fail"],
    ["critical", "low", {}, "fail"],
  ])("of a lone %s finding as %s, at the gate %j: %s", async (own, severity, gate, verdict) => {
    expect((await reviewWith([rated(own), CLEAN], { chair: rules({ severity }), gate })).verdict).toBe(verdict);
  });

  test("marks a critical finding down with evidence, and says so", async () => {
    const chair = rules({ severity: "medium", evidence: EVIDENCE });
    const { verdict, findings, text } = await reviewWith([rated("critical"), CLEAN], { chair });
    expect([verdict, findings[0].severity, findings[0].checkSeverity]).toEqual(["pass", "critical", "medium"]);
    expect(text).toContain("Marked down to medium");
  });

  test("neither outvotes two experts nor blocks alone", async () => {
    using council = changed([rated("high"), rated("high")], rules({ severity: "low" }));
    const two = await council.review({ models: ["a/m1"] });
    expect(two.review.findings).toMatchObject([{ checkSeverity: "low", blocking: true }]);

    const chair = rules({ severity: "high" });
    const { findings } = await reviewWith([reply(INJECTION, { ...DIVISION, severity: "medium" }), CLEAN], { chair });
    expect(findings.map(({ checkSeverity, blocking }) => [checkSeverity, blocking])).toEqual([
      ["high", true],
      ["high", false],
    ]);
  });

  test.each([
    ["high", "low", "pass"],
    ["high", "high", "inconclusive"],
    ["critical", "low", "inconclusive"],
  ])(
    "is asked for when a %s finding is rejected without evidence, and %s gives: %s",
    async (own, severity, verdict) => {
      using council = changed([rated(own)], rules({ verdict: "reject", severity }));
      expect((await council.review()).review.verdict).toBe(verdict);
      expect(council.checks()[1].messages.at(-1).text.includes('"severity"')).toBe(own === "high");
    },
  );

  test("is remembered, is given anew when the finding is, and does not close one that nobody raises", async () => {
    using council = changed([rated("high")], rules({ severity: "medium" }));
    await council.review();
    expect([(await council.review()).review.verdict, council.asked]).toEqual(["pass", []]);

    council.script.checker = rules({ severity: "high" });
    council.write({ "src/users.js": `${AFTER}// one\n` });
    expect((await council.review()).review.verdict).toBe("fail");

    Object.assign(council.script, { raised: [], checker: rules({ severity: "low" }) });
    council.write({ "src/users.js": `${AFTER}// two\n` });
    expect((await council.review()).review.verdict).toBe("fail");
  });

  test("that marked a finding down does not outvote two experts who raise it later", async () => {
    using council = changed([rated("critical")], rules({ severity: "medium", evidence: EVIDENCE }));
    expect((await council.review()).review.verdict).toBe("pass");
    council.script.raised = [rated("high"), rated("high")];
    council.write({ "src/users.js": `${AFTER}// one\n` });
    expect((await council.review()).review.verdict).toBe("fail");
  });

  test("that two experts outvoted does not win when only one of them raises the finding again", async () => {
    using council = changed([rated("high"), rated("high")], rules({ severity: "medium" }));
    expect((await council.review({ models: ["a/m1"] })).review.verdict).toBe("fail");
    council.script.raised = [rated("high")];
    council.write({ "src/users.js": `${AFTER}// one\n` });
    expect((await council.review({ models: ["a/m1"] })).review.verdict).toBe("fail");
  });
});

describe("stated intent", () => {
  const MESSAGE = "Let the average of\nno scores be NaN";
  const onIntent = rules({ verdict: "reject", evidence: { file: "commit", quote: "the average of no scores be NaN" } });
  function committed(severity, checker = onIntent) {
    const council = changed([rated(severity)], checker);
    council.commit("-m", MESSAGE);
    return council;
  }
  async function untrusted(council) {
    const request = { mode: "review", task: "", models: ["a/m1", "b/m2"], context: { change: { kind: "branch" } } };
    const plan = await council.service.plan({ ...council.workspace(), untrusted: true }, request, {});
    return council.service.start(plan).done;
  }

  test("rejects a finding for as long as it is stated", async () => {
    using council = committed("high");
    expect((await council.review()).review.findings).toMatchObject([{ rejected: true, evidence: { intent: true } }]);
    expect(council.checks()[0].prompt).toContain(MESSAGE);
    expect([(await council.review()).review.verdict, council.asked]).toEqual(["pass", []]);
    council.commit("--amend");
    expect((await council.review()).review.verdict).toBe("inconclusive");
  });

  test("rejects nothing critical, and in a turn only the user's prompt states it", async () => {
    using critical = committed("critical");
    expect((await critical.review()).review.verdict).toBe("inconclusive");
    using turn = committed("high");
    expect((await turn.review({ intent: "Add an average", history: false })).review.verdict).toBe("inconclusive");
    expect((await turn.review({ intent: MESSAGE, history: false })).review.verdict).toBe("pass");
  });

  test.each([
    [onIntent, "inconclusive"],
    [rules({ severity: "low" }), "fail"],
    [rules({ severity: "low", evidence: EVIDENCE }), "pass"],
  ])("counts for nothing in an untrusted change, where a lower rating needs code", async (checker, verdict) => {
    using council = committed("high", checker);
    expect((await untrusted(council)).review.verdict).toBe(verdict);
  });
});

describe("joining", () => {
  const TWIN = { ...DIVISION, line: 5, quote: "export function average(scores) {", trigger: "average([])" };
  const idOfLine = (prompt, line) => new RegExp(`(F[\\da-f]{6})[^\\n]*"line":${line}\\b`).exec(prompt)?.[1];
  const joins = (more = {}) => rules(({ line }, prompt) => (line === 5 ? { same: idOfLine(prompt, 6), ...more } : {}));

  test("code leaves like words on other lines apart, and a checker joins them with their votes", async () => {
    const replies = [reply(DIVISION), reply(TWIN)];
    expect((await reviewWith(replies, { chair: rules({}) })).findings).toHaveLength(2);
    const gate = { minAgree: 2 };
    expect((await reviewWith(replies, { gate })).verdict).toBe("inconclusive");
    const { findings } = await reviewWith(replies, { chair: joins(), gate });
    expect(findings).toMatchObject([{ blocking: true, line: 5, opinions: [{ line: 6, claim: DIVISION.claim }] }]);
    expect(findings[0].agents.toSorted()).toEqual(["arch", "ux"]);
  });

  test("a rejected or milder twin takes nothing from a finding, and an unknown id joins nothing", async () => {
    const rejected = await reviewWith([reply(DIVISION), reply(TWIN)], {
      chair: joins({ verdict: "reject", evidence: EVIDENCE }),
    });
    expect(rejected.findings.map(({ line, blocking }) => [line, blocking])).toEqual([
      [6, true],
      [5, false],
    ]);
    const milder = await reviewWith([rated("critical"), rated("medium", TWIN)], { chair: joins({ severity: "info" }) });
    expect(milder.findings).toMatchObject([{ severity: "critical", blocking: true }]);
    const unknown = await reviewWith([reply(DIVISION), reply(TWIN)], { chair: rules({ same: "F000000" }) });
    expect(unknown.findings).toHaveLength(2);
  });

  test("twins that two families raised are joined, and cannot be rejected", async () => {
    const both = reply(DIVISION, TWIN);
    const chair = joins({ verdict: "reject", evidence: EVIDENCE });
    expect((await reviewWith([both, both], { chair })).findings).toMatchObject([{ blocking: true }]);
  });

  test("the fix brief has every claim, and a finding in two files is fixed only once both are read again", async () => {
    const other = { file: "src/mean.js", line: 5, quote: "return total / count;", severity: "high", claim: "No count" };
    const reworded = { ...DIVISION, claim: "An empty list gives NaN, which is then stored" };
    using council = changed([reply(DIVISION, other), reply(reworded)], joins());
    council.write({ "src/mean.js": `\n\n\n\n  ${other.quote}\n` });
    const models = ["a/m1"];
    expect((await council.review({ models })).review.findings).toHaveLength(1);
    const { text } = await fixBrief(council.workspace(), []);
    for (const piece of [DIVISION.claim, reworded.claim, "src/mean.js:5", other.claim, other.quote]) {
      expect(text).toContain(piece);
    }

    council.script.raised = [(prompt) => (prompt.includes(`|   ${other.quote}`) ? reply(other) : CLEAN)];
    council.write({ "src/users.js": AFTER.replace(DIVISION.quote, "mean(scores)") });
    expect((await council.review({ models })).review).toMatchObject({
      verdict: "fail",
      findings: [{ file: other.file }],
    });
  });
});

test("a checker gets the findings' code, what they name and what their authors looked up, and no more", async () => {
  const filler = (name) => Array.from({ length: 400 }, (_, at) => `${name}(${at});\n`).join("");
  const raised = reply({ ...DIVISION, claim: "An empty list from load_scores gives NaN" });
  const looksUp = (prompt) => (prompt.includes("looked_up_marker") ? raised : '{"lookups":[{"read":"src/lib.js"}]}');
  using council = changed([looksUp], rules({}), { "src/lib.js": "looked_up_marker();\n" });
  council.write({ "src/load.js": `${filler("before")}load_scores([]);\n`, "src/other.js": filler("unrelated") });
  await council.review();
  const [{ prompt }] = council.checks();
  for (const piece of ["-2|   assertName(name);", "+401| load_scores([]);", "looked_up_marker"]) {
    expect(prompt).toContain(piece);
  }
  expect(prompt).not.toMatch(/unrelated\(|before\(300\)/);
});

test("a later review keeps a lesser finding on unchanged code without showing it, and shows any other", async () => {
  using council = changed([], rules({}));
  const code = `${AFTER}\n// The end\n`;
  council.write({ "src/users.js": code });
  await council.review();
  const added = {
    file: "src/users.js",
    line: 10,
    quote: "export const limit = -1;",
    severity: "low",
    claim: "Negative",
  };
  council.script.raised = [reply({ ...DIVISION, severity: "medium" }, INJECTION, added)];
  council.write({ "src/users.js": `${code}${added.quote}\n` });
  for (const headline of ["0 still open, 2 new", "2 still open, 0 new"]) {
    const { review, text } = await council.review();
    expect(review.findings.map(({ late }) => late)).toEqual([undefined, true, undefined]);
    expect(text).toContain(headline);
    expect(text).toContain("Kept for later: 1 lesser finding");
    expect(text).not.toContain(DIVISION.claim);
  }
  expect((await fixBrief(council.workspace(), [])).text).toContain(DIVISION.claim);
  const stricter = await council.review({ overrides: { review: { failOn: "medium" } } });
  expect(stricter.review.findings[1]).toMatchObject({ claim: DIVISION.claim, blocking: true });
  expect(stricter.text).toContain(DIVISION.claim);
});
