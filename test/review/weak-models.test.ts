// What a very small model does with the prompts, and what must not come of it.
import { describe, expect, test } from "bun:test";
import { isReview, readFindings, SAMPLE_FINDING } from "../../src/review/read-findings.ts";
import { SAMPLE_RULING } from "../../src/review/rulings.ts";
import { ballot, decided, decideRun, STORES } from "../support/ballots.ts";
import { DIVISION, INJECTION, reply, reviewWith, ruleOnAll } from "../support/reviews.ts";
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

  test("takes no part of its own prompt for a review", async () => {
    const excerpts = excerptsOf(await secondAsk("Hm."));
    expect(excerpts.filter((excerpt) => isReview(readFindings(excerpt)))).toEqual([]);
  });

  test.each([
    `If there is nothing, I will return ${CLEAN}`,
    `${reply(SAMPLE_FINDING)}\n${CLEAN}`,
    reply({ ...INJECTION, claim: "What goes wrong, and when." }),
  ])("does not count the retold form %p", (text) => {
    const reading = readFindings(text);
    expect([reading.findings, isReview(reading)]).toEqual([[], false]);
  });

  test("asks once more after other words beside an empty list", async () => {
    const wordy = `I checked what each caller may return, and if it can be null.\n\n${CLEAN}`;
    expect(await secondAsk(wordy)).toContain("Send only the JSON object");
    expect((await reviewWith([twice(wordy, CLEAN), CLEAN])).verdict).toBe("pass");
    expect((await reviewWith([twice(wordy, wordy), CLEAN])).verdict).toBe("inconclusive");
  });

  test.each([
    ...SMALL_MODEL.reviews.filter((text) => text.includes("path/")),
    `[High] users.js:2 lets a user inject SQL.\n${CLEAN}`,
  ])("does not pass on an empty list that follows %p", async (first) => {
    const result = await reviewWith([twice(first, CLEAN), twice(first, CLEAN)]);
    expect(result).toMatchObject({ verdict: "inconclusive", unreadable: ["arch", "ux"] });
    expect(result.text).toContain(first.trim());
  });

  test.each([{ file: SAMPLE_FINDING.file }, { quote: SAMPLE_FINDING.quote }, { quote: undefined }, { file: "" }])(
    "asks again for an answer in which nothing can be checked, and then does not count it: %j",
    async (gap) => {
      const serious = reply({ ...INJECTION, ...gap });
      expect(await reviewWith([serious, serious])).toMatchObject({
        verdict: "inconclusive",
        unreadable: ["arch", "ux"],
        findings: [{ claim: INJECTION.claim, grounded: false, blocking: false }],
      });
      expect(await secondAsk(serious)).toContain("each with its file and quote");
      expect((await reviewWith([twice(serious, reply(INJECTION)), reply(INJECTION)])).verdict).toBe("fail");
    },
  );

  test("counts an answer in which only some findings can be checked", async () => {
    const partly = reply({ ...INJECTION, quote: undefined }, { ...DIVISION, severity: "low" });
    expect(await reviewWith([partly, CLEAN])).toMatchObject({
      verdict: "pass",
      reason: expect.stringContaining("1 finding of high severity or above could not be verified."),
    });
  });

  test("does not pass on a finding that is made of the prompt, and keeps one that only borrows from it", async () => {
    expect(await reviewWith([SMALL_MODEL.instructionsAsFinding])).toMatchObject({
      verdict: "inconclusive",
      unreadable: ["arch"],
    });
    const borrowed = { ...INJECTION, claim: "SQL injection: it can be exploited, or destroys data, in ordinary use" };
    expect(readFindings(reply(borrowed))).toEqual({ findings: [borrowed] });
  });

  test("never passes a reply that was cut anywhere and then begun again, as V2's continuations are", () => {
    const whole = reply(INJECTION);
    for (let cut = 1; cut < whole.length; cut++) {
      const reading = readFindings(whole.slice(0, cut) + whole);
      expect(!isReview(reading) || reading.findings.some(({ quote }) => quote === INJECTION.quote)).toBe(true);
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
    return { secondAsk, select };
  };

  test.each([
    [STORES, ["A. JWT", "B. Redis sessions"]],
    [[], []],
  ])("among %j is cast by no excerpt of the prompt, but a choice alone", async (options, choices) => {
    const { secondAsk, select } = scaffoldFor(options);
    expect(await select(excerptsOf(await secondAsk("Hm.")), false)).toEqual(choices);
  });

  test.each([
    [["JWT", "Redis"], SMALL_MODEL.ballots],
    [[], SMALL_MODEL.ballotsWithoutOptions],
  ])("among %j is not read into a small model's garbled echo, nor is a risk", async (options, answers) => {
    const { abstained, risks } = (await decided(answers, {}, options)).decision;
    expect(abstained).toEqual(["m1", "m2", "m3", "m4"]);
    expect(JSON.stringify(risks)).not.toMatch(/first line|and why/);
  });

  test("for an option of its own is not read from a line outside its heading", async () => {
    expect((await decided(["Sure thing\n\n## TOP RISK\nDowntime."], {}, [])).decision.abstained).toEqual(["m1"]);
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
