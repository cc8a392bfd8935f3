// What a very small model does with the prompts, and what must not come of it.
import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { decide } from "../../src/decide/decide.ts";
import { SAMPLE_RULING } from "../../src/review/check.ts";
import { SAMPLE_FINDING } from "../../src/review/form.ts";
import { isReview, readFindings } from "../../src/review/read-findings.ts";
import { givesAllClear } from "../../src/review/remarks.ts";
import { ballot, decided, decideRun, STORES } from "../support/ballots.ts";
import { check } from "../support/property.ts";
import { DIVISION, INJECTION, reply, reviewWith, ruleOnAll } from "../support/reviews.ts";
import { seat } from "../support/runs.ts";
import { SMALL_MODEL } from "../support/small-model.ts";

const CLEAN = reply();
const twice = (text: string, correction: string) => ({ parts: [{ index: 0, text, correction }] });

/** Every run of whole lines. */
function excerptsOf(text: string) {
  const lines = text.split("\n").filter(Boolean);
  return lines.flatMap((_, from) => lines.slice(from).map((_, more) => lines.slice(from, from + more + 1).join("\n")));
}

describe("a review", () => {
  const secondAsk = async (text) => (await reviewWith([text])).secondAsk;

  test("takes no part of its own prompt for a clean answer, first or second", async () => {
    const excerpts = excerptsOf(await secondAsk("Hm."));
    expect(excerpts.filter((excerpt) => isReview(readFindings(excerpt)))).toEqual([]);
    expect(excerpts.filter(givesAllClear)).toEqual([]);
  });

  test.each([
    `If there is nothing, I will return ${CLEAN}`,
    `${reply(SAMPLE_FINDING)}\n${CLEAN}`,
    reply({ ...INJECTION, claim: "What goes wrong, and when." }),
  ])("cannot read the retold form %p", (text) => {
    expect(readFindings(text)).toEqual({ findings: [], fault: "unreadable" });
  });

  test("still reads an empty list after a lead-in, and asks once more after other words", async () => {
    expect(readFindings(`My answer: ${CLEAN}`)).toEqual({ findings: [] });
    const wordy = `I checked what each caller may return, and if it can be null.\n\n${CLEAN}`;
    expect(await secondAsk(wordy)).toContain("not clear from that whether you reviewed");
    expect((await reviewWith([twice(wordy, CLEAN), CLEAN])).verdict).toBe("pass");
    expect((await reviewWith([twice(wordy, wordy), CLEAN])).verdict).toBe("inconclusive");
  });

  test.each([
    ...SMALL_MODEL.reviews,
    "Line 2 lets a user inject SQL.",
    "I cannot help with that.",
    `I was unable to read the diff.\n${CLEAN}`,
  ])("does not pass on an empty list that follows %p", async (first) => {
    const result = await reviewWith([twice(first, CLEAN), twice(first, CLEAN)]);
    expect(result).toMatchObject({ verdict: "inconclusive", unreadable: ["arch", "ux"] });
    expect(result.text).toContain(first.trim());
  });

  test.each([
    ["LGTM", "pass"],
    ['```json\n{"issues": []}\n```', "pass"],
    ['{"findings": null}', "pass"],
    ['{"findings": [', "inconclusive"],
    ["Looks good to me.", "pass"],
    ["I have reviewed the change. I didn't find any serious bugs.", "pass"],
    ["Замечаний нет.", "pass"],
    ["No issues, but line 2 is unsafe.", "inconclusive"],
    ["Line 2 is unsafe. Line 3 looks fine.", "inconclusive"],
    ["It is not correct.", "inconclusive"],
  ])("after %p an empty list gives: %s", async (first, verdict) => {
    expect((await reviewWith([twice(first, CLEAN), CLEAN])).verdict).toBe(verdict);
  });

  test.each([
    { file: SAMPLE_FINDING.file },
    { file: "path/to/copy" },
    { quote: SAMPLE_FINDING.quote },
    { quote: undefined },
    { file: "" },
  ])("asks again for an answer in which nothing can be checked, and then does not count it: %j", async (gap) => {
    const serious = reply({ ...INJECTION, ...gap });
    expect(await reviewWith([serious, serious])).toMatchObject({
      verdict: "inconclusive",
      unreadable: ["arch", "ux"],
      findings: [{ claim: INJECTION.claim, grounded: false, blocking: false }],
    });
    expect(await secondAsk(serious)).toContain("each with its file and quote");
    expect((await reviewWith([twice(serious, reply(INJECTION)), reply(INJECTION)])).verdict).toBe("fail");
    expect(await reviewWith([reply({ ...INJECTION, ...gap }, { ...DIVISION, severity: "low" }), CLEAN])).toMatchObject({
      verdict: "pass",
      reason: expect.stringContaining("1 finding of high severity or above could not be verified."),
    });
  });

  test("does not pass on a finding whose claim is the instructions, and keeps one that only borrows from them", async () => {
    expect(await reviewWith([SMALL_MODEL.instructionsAsFinding])).toMatchObject({
      verdict: "inconclusive",
      unreadable: ["arch"],
    });
    const borrowed = { ...INJECTION, claim: "SQL injection: it can be exploited, or destroys data, in ordinary use" };
    expect(readFindings(reply(borrowed))).toEqual({ findings: [borrowed] });
  });

  test("gives no all-clear beside a sentence that could be a finding", () => {
    const clear = fc.array(fc.constantFrom("LGTM!", "No issues.", "Looks good.", "{}"));
    const remark = fc.stringMatching(/^Line \d{1,3} [a-f ]{1,30}\.$/);
    check(
      fc.property(clear, remark, clear, fc.constantFrom(" ", "\n"), (before, middle, after, joint) => {
        expect(givesAllClear([...before, middle, ...after].join(joint))).toBe(false);
      }),
    );
  });

  test("never passes a reply that was cut anywhere and then begun again, as V2's continuations are", () => {
    const whole = reply(INJECTION);
    for (let cut = 1; cut < whole.length; cut++) {
      const { findings, fault } = readFindings(whole.slice(0, cut) + whole);
      expect(fault === "unreadable" || findings.some(({ quote }) => quote === INJECTION.quote)).toBe(true);
    }
  });

  test("takes the sample's reason for none, so the chair's rejection is void", async () => {
    const chair = (asked: string) => ruleOnAll(asked, "reject", SAMPLE_RULING.reason);
    const { findings, reason } = await reviewWith([reply(INJECTION), CLEAN], { chair });
    expect([findings[0].rejected, reason]).toEqual([undefined, expect.stringContaining("No checker ruled")]);
  });
});

describe("a vote", async () => {
  const scaffoldFor = (options: string[]) => {
    const run = decideRun(
      [],
      { brief: { parts: [{ text: "# Notes\nUse JWT.\nIt is small.", files: [] }], skipped: [] } },
      options,
    );
    const secondAsk = async (text) => (await decided([text], { brief: run.brief }, options)).secondAsk;
    const select = async (texts, isAskedAgain) => {
      const asks = await Promise.all(texts.map(secondAsk));
      return texts.filter((_, at) => (asks[at] !== undefined) === isAskedAgain);
    };
    return { run, prompt: decide.prompts(run, seat("m1"))[0], secondAsk, select };
  };

  test.each([
    [STORES, ["A. JWT", "B. Redis sessions", "Use JWT."]],
    [[], []],
  ])("among %j is cast by no excerpt of the prompt, but a choice alone", async (options, choices) => {
    const { secondAsk, select } = scaffoldFor(options);
    expect(await select(excerptsOf(await secondAsk("Hm.")), false)).toEqual(choices);
  });

  test("that follows the repeated questions counts, and they are not taken for risks", async () => {
    const filled = scaffoldFor(STORES)
      .prompt.replace(/(?<=Your reasons follow it\.)/, "\nRedis sessions")
      .replace(/^[\s\S]*(?=# Your answer)/, "");
    const { decision, text } = await decided([filled, filled, filled]);
    expect(decision).toMatchObject({ verdict: "Redis sessions", risks: [] });
    expect(text).toContain(filled);
  });

  test.each([
    [["JWT", "Redis"], SMALL_MODEL.ballots],
    [[], SMALL_MODEL.ballotsWithoutOptions],
  ])("among %j is not read into a small model's garbled echo, nor is a risk", async (options, answers) => {
    const { abstained, risks } = (await decided(answers, {}, options)).decision;
    expect(abstained).toEqual(["m1", "m2", "m3", "m4"]);
    expect(JSON.stringify(risks)).not.toMatch(/first line|and why/);
  });

  test.each([
    "Sure thing\n\n## TOP RISK\nDowntime.",
    ballot("<answer-e90e9e0b13b03cda>"),
    ballot("Use the following database."),
  ])("for an option of its own is not read into %p", async (text) => {
    expect((await decided([text], {}, [])).decision.abstained).toEqual(["m1"]);
  });

  test("is the member's own, whatever lines of the prompt stand before it", async () => {
    const { run, prompt, select } = scaffoldFor(STORES);
    const excerpts = await select(excerptsOf(prompt), true);
    await check(
      fc.asyncProperty(fc.constantFrom(...excerpts), fc.constantFrom(...STORES), async (echo, option) => {
        expect((await decided([`${echo}\n\n${ballot(option)}`], { brief: run.brief })).decision.verdict).toBe(option);
      }),
    );
  });

  test("may name an option of its own by a line of the context", async () => {
    const brief = {
      parts: [{ text: "Candidates:\n- Managed Postgres in one region\n- Files", files: [] }],
      skipped: [],
    };
    const { decision } = await decided([ballot("Managed Postgres in one region\nIt is cheap.")], { brief }, []);
    expect(decision.verdict).toBe("Managed Postgres in one region");
  });

  test("for a long option counts as it is copied", async () => {
    const options = ["Keep the monolith for one more year", "Split billing out into a service"];
    const answers = [ballot(`B. ${options[1]}`), ballot(options[1])];
    expect((await decided(answers, {}, options)).decision.headline).toBe(`The council recommends ${options[1]} (2-0)`);
  });
});
