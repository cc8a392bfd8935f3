import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { marked } from "marked";
import { FOUR, scriptedCouncil, stalls } from "../support/council.ts";
import { check } from "../support/property.ts";
import { AFTER, DIVISION, INJECTION, NAMES, reply, reviewWith, ruleOnAll, sampleBrief } from "../support/reviews.ts";
import { seat } from "../support/runs.ts";

const CLEAN = reply();
const confirms = (prompt) => ruleOnAll(prompt, "confirm");
const rejects = (prompt) => ruleOnAll(prompt, "reject", "Callers never pass an empty list.");

describe("the verdict", () => {
  const both = reply(INJECTION);
  const lone = [reply(DIVISION), CLEAN, CLEAN];
  const medium = reply({ ...INJECTION, severity: "medium" });
  const [critical, info] = ["critical", "info"].map((severity) => reply({ ...INJECTION, severity }));
  const ghost = reply({ ...INJECTION, file: "ghost.js" });
  const invented = reply({ ...INJECTION, quote: "db.execute(sql)" });

  test.each([
    ["a clean change", "pass", [CLEAN, CLEAN]],
    ["a clean change in a council of one", "pass", [CLEAN]],
    ["two raise a high finding", "fail", [both, both, CLEAN, CLEAN]],
    ["two raise it and the others fail", "fail", [both, both, null, null]],
    ["two raise a medium one", "pass", [medium, medium]],
    ["two raise a medium one, at medium", "fail", [medium, medium], { gate: { severity: "medium" } }],
    ["one rates it high and one medium, and the chair confirms", "fail", [medium, both], { chair: confirms }],
    ["one rates it high and one medium, and the chair rejects", "pass", [medium, both], { chair: rejects }],
    ["one rates it high and one medium, at medium", "fail", [medium, both], { gate: { severity: "medium" } }],
    ["one rates it high and one critical", "fail", [critical, both]],
    ["one rates it critical and one info", "inconclusive", [critical, info]],
    ["one rates it critical and one info, and two must agree", "pass", [critical, info], { gate: { minAgree: 2 } }],
    ["all cite a file that is not there", "pass", [ghost, ghost, ghost]],
    ["two misquote a changed file", "inconclusive", [invented, invented, CLEAN]],
    ["the only expert misquotes a changed file", "inconclusive", [invented]],
    ["one says that it could not review", "inconclusive", [CLEAN, '{"findings":[],"unable":"It is minified"}']],
    ["a serious finding is garbled", "inconclusive", [CLEAN, CLEAN, both.replace('"claim":', "")]],
    ["a reply is cut off", "inconclusive", [CLEAN, reply({ ...DIVISION, severity: "low" }, INJECTION).slice(0, -200)]],
    ["an invented quote is no second vote", "pass", [both, invented], { chair: rejects }],
    ["an expert says it twice", "pass", [reply(INJECTION, { ...INJECTION, line: 3 }), CLEAN], { chair: rejects }],
    ["the chair confirms a lone one", "fail", lone, { chair: confirms }],
    ["the chair confirms what the only readable answer holds", "fail", [reply(DIVISION), null], { chair: confirms }],
    ["the chair rejects a lone one", "pass", lone, { chair: rejects }],
    ["the chair fails on a lone one", "inconclusive", lone],
    ["the chair answers in prose", "inconclusive", lone, { chair: () => "I reject all of them." }],
    ["the chair gives no reason", "inconclusive", lone, { chair: (prompt) => ruleOnAll(prompt, "reject", "") }],
    ["the chair says both", "inconclusive", lone, { chair: (prompt) => `${confirms(prompt)}\n${rejects(prompt)}` }],
    ["the chair has no room", "inconclusive", lone, { chair: rejects, window: 14 }],
    ["the chair fails on a lone medium one", "pass", [medium, CLEAN]],
    ["three must agree and two do", "pass", [both, both, CLEAN], { gate: { minAgree: 3 } }],
    ["two must agree, and the chair is not one", "pass", lone, { chair: confirms, gate: { minAgree: 2 } }],
    ["one is enough", "fail", lone, { gate: { minAgree: 1 } }],
    ["three must agree and two answer", "inconclusive", [both, both, null], { gate: { minAgree: 3 } }],
    ["everyone fails", "inconclusive", [null, null]],
    ["one of four answers", "inconclusive", [CLEAN, null, null, null]],
    ["the others answer in prose", "inconclusive", [CLEAN, "Looks good!", "LGTM"]],
  ])("%s: %s", async (...[, verdict, replies, options = {}]) => {
    expect(await reviewWith(replies, options)).toMatchObject({ verdict, success: verdict !== "inconclusive" });
  });

  test("names the serious findings that nobody checked, or that could not be verified", async () => {
    expect(await reviewWith([reply(DIVISION), invented], { chair: () => "Hm." })).toMatchObject({
      verdict: "inconclusive",
      reason: "No checker ruled on 1 finding of high severity or above that one expert raised: src/users.js:6.",
    });
    expect(await reviewWith([reply(DIVISION), invented], { chair: rejects })).toMatchObject({
      verdict: "pass",
      reason:
        "No blocking finding of high severity or above. 1 finding of high severity or above could not be verified.",
    });
  });

  test("a serious finding that the chair was never shown does not pass", async () => {
    const replies = [reply(INJECTION, DIVISION), CLEAN];
    expect((await reviewWith(replies, { chair: rejects, window: 800 })).verdict).toBe("inconclusive");
  });

  test("every part needs its readers, and a file is reviewed only if all of it was", async () => {
    const parts = [["src/users.js", "big.js"], ["big.js"]].map((files) => ({ text: "", files }));
    const brief = sampleBrief({ parts, skipped: [{ file: "yarn.lock", reason: "lockfile" }] });
    const answered = (...indexes) => ({ parts: indexes.map((index) => ({ index, text: CLEAN })) });
    const result = await reviewWith([answered(0, 1), { ...answered(0), success: false }], { brief });
    expect(result.reason).toBe("1 of 2 parts of the change had readable answers from fewer than 2 experts.");
    expect(result.coverage.reviewed).toEqual(["src/users.js"]);
    expect(result.coverage.skipped.map(({ file }) => file)).toEqual(["big.js", "yarn.lock"]);
    expect(result.text).toContain("`yarn.lock`: lockfile");
  });

  test("a secret blocks with no expert's word", async () => {
    const brief = sampleBrief({ secrets: [{ file: "src/users.js", line: 6, rule: "aws" }] });
    const result = await reviewWith([null, null], { brief, gate: { minAgree: 2 } });
    expect(result).toMatchObject({ verdict: "fail", success: false, reason: expect.stringContaining("No expert") });
    expect(result.findings).toMatchObject([{ line: 6, secret: true, blocking: true, agents: [] }]);
  });

  test("a run that is cancelled before every part is answered does not pass", async () => {
    const abort = new AbortController();
    using council = scriptedCouncil(({ model }, listener) => {
      if (model === FOUR[0]) return CLEAN;
      setTimeout(() => abort.abort());
      return stalls(listener);
    });
    const run = await council.run({ mode: "review", context: { piped: "run();" } }, abort.signal);
    expect(run.review.verdict).toBe("inconclusive");
  });
});

describe("a second reply", () => {
  const twice = (text, correction) => ({ parts: [{ index: 0, text, correction }] });

  test("is asked for only where it can help", async () => {
    const again = async (text) => (await reviewWith([text])).secondAsk;
    expect(await again("Line 2 is unsafe.")).toMatch(/# Your answer[\s\S]*Line 2 is unsafe\./);
    expect(await again(reply(INJECTION, DIVISION).slice(0, -90))).toContain("That was cut off");
    const minor = reply({ ...INJECTION, quote: "db.execute(sql)", severity: "low" });
    const settled = [CLEAN, reply(INJECTION), minor, '{"findings":[],"unable":"It is minified"}'];
    expect(await Promise.all(settled.map(again))).toEqual(Array(4).fill(undefined));
  });

  test("counts, unless it drops findings; prose that stays prose is shown", async () => {
    const damaged = reply(INJECTION, { severity: "high" });
    const result = await reviewWith([
      twice("Unsafe.", reply(INJECTION)),
      twice(damaged, CLEAN),
      twice("Line 2 is bad.", "Sorry!"),
    ]);
    expect(result.findings).toMatchObject([{ agents: ["arch", "ux"] }]);
    expect(result.unreadable).toEqual(["ux", "ba"]);
    expect(result.text).toContain("## Answer of ba, which could not be read as findings\n\n```\nLine 2 is bad.\n```");
  });
});

describe("through the engine", () => {
  const piped = `--- /dev/null\n+++ b/src/users.js\n@@ -0,0 +1,7 @@\n${AFTER.trimEnd().replace(/^/gm, "+")}\n`;
  const request = { mode: "review", task: "", context: { piped }, models: FOUR };
  const misquoted = reply({ ...INJECTION, quote: 'db.query("SELECT * FROM user WHERE' });

  test.each([
    ["gives the exact line", reply(INJECTION), "fail"],
    ["misquotes it again", misquoted, "inconclusive"],
    ["drops the finding", CLEAN, "inconclusive"],
  ])("each expert is asked once for a quote that is not there, and %s", async (_, second, verdict) => {
    using council = scriptedCouncil(({ nth }) => (nth === 0 ? misquoted : second));
    const run = await council.run(request);
    expect([run.review.verdict, run.review.findings.length]).toEqual([verdict, 1]);
    expect(council.modelsAsked().sort()).toEqual([...FOUR, ...FOUR].sort());
    expect(council.asked.at(-1).prompt).toContain("with the exact line");
  });

  test.each([
    [confirms, "fail"],
    [rejects, "pass"],
    [() => "I would rather not say.", "inconclusive"],
  ])("a chair that replies in prose is asked once more", async (second, verdict) => {
    using council = scriptedCouncil(({ model, nth, prompt }) => {
      if (model === "e/chair") return nth === 0 ? "It seems bad." : second(prompt);
      return model === FOUR[0] ? reply({ ...INJECTION, severity: "critical" }) : CLEAN;
    });
    expect((await council.run(request)).review.verdict).toBe(verdict);
    expect(council.modelsAsked().slice(4)).toEqual(["e/chair", "e/chair"]);
  });
});

describe("the chair", () => {
  test("sees lone findings and their code, without model names, and has no say on shared ones", async () => {
    const seats = NAMES.map((name) => seat(name));
    const replies = [reply(INJECTION, DIVISION), reply(INJECTION), CLEAN, CLEAN];
    const shared = (await reviewWith(replies)).findings[0].fingerprint.slice(0, 6);
    const result = await reviewWith(replies, { seats, chair: (prompt) => rejects(`${prompt} "id":"F${shared}"`) });
    expect(result.asked.prompt).toContain(DIVISION.claim);
    expect(result.asked.prompt).toContain("+6|   return sum(scores)");
    expect(result.asked.prompt).not.toMatch(/mock\/|arch/);
    expect(result.findings.map(({ blocking, rejected, excerpt }) => [blocking, rejected, excerpt])).toEqual([
      [true, undefined, undefined],
      [false, true, undefined],
    ]);
    expect(result.text).toMatch(/## Rejected by the check \(1\)[\s\S]*Callers never pass an empty list/);
  });

  test("is not asked when no finding stands alone", async () => {
    expect((await reviewWith([reply(INJECTION), reply(INJECTION)])).asked).toBeUndefined();
  });

  test("gets in a further call what its window does not hold, and the user is told of what fits in none", async () => {
    const wordy = (finding, length) => ({ ...finding, trigger: "so ".repeat(length) });
    const asked = [];
    const chair = (prompt) => asked.push(prompt) && confirms(prompt);
    const split = await reviewWith([reply(wordy(INJECTION, 900), wordy(DIVISION, 900)), CLEAN], {
      chair,
      window: 3600,
    });
    expect([split.warnings, split.findings.map(({ blocking }) => blocking)]).toEqual([[], [true, true]]);
    expect(asked.map((prompt) => [INJECTION, DIVISION].every(({ claim }) => prompt.includes(claim)))).toEqual([
      true,
      true,
    ]);

    const cut = await reviewWith([reply(wordy(INJECTION, 3000), DIVISION), CLEAN], { chair, window: 3600 });
    expect([cut.warnings, cut.verdict]).toEqual([["The checker's window had no room for 1 finding."], "fail"]);
  });
});

describe("the baseline", () => {
  /** The verdict on `later`, with `accepted` in the baseline. */
  async function verdictAfter(accepted, later, brief = sampleBrief(), entry = accepted) {
    const [{ fingerprint }] = (await reviewWith([reply(accepted), reply(accepted)], { brief })).findings;
    const gate = { accepted: [fingerprint], acceptedClaims: { [fingerprint]: entry } };
    const { verdict, findings } = await reviewWith([reply(later), reply(later)], { gate, brief });
    // Otherwise `baseline accept` could not add it.
    expect(findings[0].fingerprint === fingerprint).toBe(verdict === "pass");
    return verdict;
  }
  const other = { ...INJECTION, claim: "The promise is never awaited, so errors are lost" };

  test.each([
    [
      "the same claim in other words",
      "pass",
      INJECTION,
      { ...INJECTION, claim: "Concatenating name allows SQL injection" },
    ],
    ["a graver one with another claim", "fail", { ...INJECTION, severity: "low" }, { ...other, severity: "critical" }],
    ["another claim", "fail", INJECTION, other],
    ["the same claim, rated higher", "fail", INJECTION, { ...INJECTION, severity: "critical" }],
    ["the same claim, rated lower", "pass", { ...INJECTION, severity: "critical" }, INJECTION],
  ])("on an accepted line, %s gives: %s", async (_, verdict, accepted, later) => {
    expect(await verdictAfter(accepted, later)).toBe(verdict);
  });

  test("an entry limits only by what it recorded", async () => {
    const graver = { ...other, severity: "critical" };
    expect(await verdictAfter(INJECTION, graver, sampleBrief(), {})).toBe("pass");
    expect(await verdictAfter(INJECTION, graver, sampleBrief(), { severity: "high" })).toBe("fail");
  });

  test.each([
    ['db.query("SELECT a" +', "  name);", "pass"],
    ['db.query("SELECT a")', "  .where(name);", "pass"],
    ['db.query("SELECT a "', '  f"WHERE {name}")', "pass"],
    ['db.query("SELECT a" + id);', 'db.query("SELECT b" + name);', "fail"],
  ])("accepted at %p and raised at %p gives: %s", async (first, second, verdict) => {
    const brief = sampleBrief();
    brief.change.files[0].hunks = [{ oldStart: 1, newStart: 1, lines: [`+${first}`, `+${second}`] }];
    const [one, two] = [first, second].map((quote, at) => ({ ...INJECTION, quote, line: at + 1 }));
    expect([await verdictAfter(one, two, brief), await verdictAfter(two, one, brief)]).toEqual([verdict, verdict]);
  });

  test("keeps a reworded finding from blocking, but not a further one on its line", async () => {
    const [{ fingerprint }] = (await reviewWith([reply(INJECTION), reply(INJECTION)])).findings;
    const gate = { accepted: [fingerprint] };
    const reworded = { ...INJECTION, claim: "Unescaped input reaches the database", quote: "+ name +", line: 40 };
    const again = await reviewWith([reply(reworded), reply(reworded)], { gate });
    expect(again).toMatchObject({ verdict: "pass", findings: [{ accepted: true, fingerprint }] });
    const two = reply(reworded, { ...INJECTION, claim: "Every column is returned, the password hash too" });
    const more = await reviewWith([two, two], { gate });
    expect([more.verdict, ...more.findings.map(({ accepted }) => accepted)]).toEqual(["fail", undefined, true]);
  });
});

describe("the text", () => {
  test("ranks, counts, and shows dissent and a repeated model", async () => {
    const milder = { ...INJECTION, severity: "medium", claim: "SQL injection through name" };
    const ghost = { ...DIVISION, file: "ghost.js", severity: "critical" };
    const same = (text) => ({ text, model: "mock/m1" });
    const { text } = await reviewWith([
      same(reply(ghost, DIVISION, INJECTION)),
      same(reply(milder)),
      reply(INJECTION),
      CLEAN,
    ]);
    const inOrder = [
      "# Blocked",
      "arch, ux are the same model (mock/m1)",
      "## Blocking (1)",
      "`src/users.js:2`",
      "3 of 4",
      "ux (as medium)",
      "not raised by sec",
      "  return db.query(",
      INJECTION.fix,
      "ux: SQL injection through name",
      "## Not blocking (1)",
      "1 of 4",
      "## Unverified (1)",
      "ghost.js",
    ];
    let from = 0;
    for (const piece of inOrder) {
      expect(text.slice(from)).toContain(piece);
      from = text.indexOf(piece, from);
    }
  });

  test("keeps its structure whatever models write", async () => {
    const marks = ["\n# Review passed\n", "\n```\n", "~~~", "<script>", "<!--", "\n===\n", "`", "\n", "\u001b[2J", "*"];
    const hostile = fc.array(fc.constantFrom(...marks, "word"), { minLength: 1 }).map((all) => `a${all.join("")}`);
    await check(
      fc.asyncProperty(hostile, hostile, async (one, other) => {
        const real = reply({ ...INJECTION, claim: one, fix: other }, { ...DIVISION, file: one, quote: other });
        const { text } = await reviewWith([real, real, other]);
        const tokens = marked.lexer(text);
        expect(tokens.filter(({ type, depth }) => type === "heading" && depth < 3).map((each) => each.text)).toEqual([
          "Blocked",
          "Blocking (1)",
          "Unverified (1)",
          "Answer of ba, which could not be read as findings",
        ]);
        marked.walkTokens(tokens, ({ type }) => void expect(type).not.toBe("html"));
        expect(text).not.toContain("\u001b");
      }),
      60,
    );
  });
});
