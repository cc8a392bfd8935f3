import { expect, test } from "bun:test";
import { renderEval } from "../../src/eval/report.ts";
import { signTest, summarize, wilsonInterval } from "../../src/eval/summary.ts";
import { sampleEval } from "./samples.ts";

test("intervals and the sign test have their textbook values", () => {
  expect([wilsonInterval(0, 10), wilsonInterval(8, 10)]).toEqual([
    [0, 0.278],
    [0.49, 0.943],
  ]);
  expect(signTest(9, 1)).toBeCloseTo(22 / 1024, 10);
  expect(signTest(1000, 1000)).toBe(1);
});

test.each([
  [
    "two cheap members beat a dear one",
    { dear: [1, "xx"], left: [0.1, "x-"], right: [0.1, "-x"] },
    {},
    ["left", "right"],
  ],
  ["of free councils, the smallest", { left: [0, "x-"], both: [0, "xx"], right: [0, "-x"] }, {}, ["both"]],
  ["an unknown cost is not a low one", { unknown: [null, "xx"], dear: [1, "xx"] }, {}, ["dear"]],
  ["enough members to agree", { one: [1, "xx"], two: [2, "x-"], dear: [3, "xx"] }, { minAgree: 2 }, ["one", "two"]],
  ["nobody, if nothing was found", { one: [1, "--"], two: [1, "--"] }, { minAgree: 2 }, []],
])("the recommended council: %s", (_, members, review, experts) => {
  expect(sampleEval(members, { review }).recommended.experts).toEqual(experts);
});

test("without a check, a regression blocks by its votes", () => {
  const members = { one: [1, "xxx"], two: [1, "xx-"], three: [1, "x--"] };
  const blocked = (minAgree) => sampleEval(members, { review: { minAgree } }).council.blocked;
  expect([undefined, 1, 3].map(blocked)).toEqual([2, 3, 1]);
  expect(renderEval(sampleEval(members))).toContain("no ruling on 6 reports of a regression");
});

test("members are told apart only by more than chance", () => {
  expect(renderEval(sampleEval({ good: [1, "xxxxx"], poor: [1, "-----"] }))).toContain("too few to tell");
  const report = renderEval(sampleEval({ good: [1, "xxxxxx"], poor: [null, "------"] }));
  expect(report).toContain("good finds more than poor");
  expect(report).toMatch(/\| poor .*\| unknown .*\| Council .*\| at least \$6\.00/s);
  expect(report).not.toContain("too few to tell");
});

test("the time of an even number of cases is between the middle two", () => {
  const { cases } = sampleEval({ one: [1, "xx"] });
  cases[1].outcomes[0].duration = 9000;
  const members = [{ name: "one", model: "mock/one", isCandidate: false }];
  expect(summarize({ members, chairModel: "mock/chair", config: {} }, cases).council.time).toBe(5000);
});
