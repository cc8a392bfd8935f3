import { expect, test } from "bun:test";
import fc from "fast-check";
import { splitSections } from "../../src/decide/ballots.ts";
import { check } from "../support/property.ts";

const HEADINGS = ["RECOMMENDATION", "TOP RISK", "WHAT WOULD CHANGE YOUR MIND", "DISQUALIFIER"];
const SECTIONS = {
  recommendation: "**Redis**",
  topRisk: "An outage.",
  wouldChangeMind: "A test.",
  disqualifier: "None.",
};
const FORMS = [
  "## H\nT\n",
  "H\n---\nT\n",
  "H: T",
  "2. H: T",
  "## **2. H:** T",
  "**H:** T",
  "**H**: T",
  "**H** T",
  "### 1. **H**\r\n\r\nT\r\n\r\n---",
  "- __H__ — T",
  "🔹 H: T",
];

const written = (form: string, headings = HEADINGS, texts = Object.values(SECTIONS)) =>
  headings.map((heading, at) => form.replace(/[HT]/g, (slot) => (slot === "H" ? heading : texts[at]))).join("\n");

test.each(FORMS)("headings written as %p", (form) => {
  expect(splitSections(`Here is my view.\n\n${written(form)}`)).toEqual(SECTIONS);
});

test("headings in small letters, as a member would word them", () => {
  const headings = ["My recommendation", "Top risk", "What would change my mind?", "Disqualifiers"];
  expect(splitSections(written("**H:** T", headings))).toEqual(SECTIONS);
});

test("an answer in a fence, after a draft, in colour or with no-break spaces", () => {
  for (const text of [
    written("\u001b[1mH:\u001b[0m T"),
    written("## H\nT").replaceAll(" ", "\u00a0"),
    `\`\`\`markdown\n${written("H: T")}\n\`\`\``,
    `<think>\nRECOMMENDATION: JWT\n</think>\n${written("H: T")}`,
  ]) {
    expect(splitSections(text)).toEqual(SECTIONS);
  }
  expect(splitSections("<think>\nRECOMMENDATION: JWT").recommendation).toBe("");
});

test("a sentence that begins like a heading is none, and two recommendations are both kept", () => {
  const text = "RECOMMENDATION: JWT\nTop risks are small.\nTOP RISK: Theft\nFinal recommendation: Redis";
  expect(splitSections(text)).toMatchObject({ recommendation: "JWT\nTop risks are small.\nRedis", topRisk: "Theft" });
});

test("without headings, all of it is the recommendation", () => {
  expect(splitSections("Use Redis.\n")).toEqual({
    recommendation: "Use Redis.",
    topRisk: "",
    wouldChangeMind: "",
    disqualifier: "",
  });
});

test("any texts come back from under their headings", () => {
  const texts = fc.array(fc.lorem({ mode: "sentences" }), { minLength: 4, maxLength: 4 });
  check(
    fc.property(fc.constantFrom(...FORMS), texts, fc.string({ unit: "grapheme" }), (form, bodies, opening) => {
      expect(Object.values(splitSections(`${opening}\n${written(form, HEADINGS, bodies)}`))).toEqual(bodies);
    }),
  );
});
