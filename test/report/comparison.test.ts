import { expect, test } from "bun:test";
import fc from "fast-check";
import stringWidth from "fast-string-width";
import { compare } from "../../src/advise/compare.ts";
import { renderComparisonColumns } from "../../src/advise/comparison.ts";
import { replay } from "../support/council.ts";
import { check } from "../support/property.ts";
import { answer, failed, sampleRun } from "../support/runs.ts";

const model = (name: string, text: string, more = {}) => answer(name, text, { model: name, ...more });

test("answers stand side by side, aligned by the cells that they take, with time, tokens and cost", () => {
  const members = [
    model("codex", "使用缓存\nif (a) {\n\treturn a value that is too long for the column;\n}", {
      usage: { inputTokens: 1200 },
    }),
    model("mock/m2", "Short \u001b[2J", { usage: { outputTokens: 5, cost: 0.01 } }),
  ];
  expect(renderComparisonColumns(members, 77).split("\n")).toEqual([
    "codex                                 │ mock/m2",
    "1.2 s · 1,200 tokens · cost unknown   │ 1.2 s · 5 tokens · $0.0100",
    "──────────────────────────────────────┼──────────────────────────────────────",
    "使用缓存                              │ Short \\u001b[2J",
    "if (a) {                              │",
    "  return a value that is too long for │",
    "  the column;                         │",
    "}                                     │",
  ]);
});

test("models that do not fit go on below, in even bands", () => {
  const text = renderComparisonColumns(
    [..."abcd"].map((name) => model(name, "Yes")),
    100,
  );
  expect(text.split("\n\n").map((band) => band.split("\n")[0].replace(/ +/g, ""))).toEqual(["a│b", "c│d"]);
});

test("at any width, no line is too wide and no character is lost", () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab  \n\t字я😀"), maxLength: 200, size: "max" });
  check(
    fc.property(text, text, fc.integer({ min: 63, max: 200 }), (left, right, width) => {
      const lines = renderComparisonColumns([model("a", left), model("b", right)], width).split("\n");
      expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(width);
      const body = lines.slice(lines.findIndex((line) => line.includes("┼")) + 1);
      const shown = [0, 1].map((column) => body.map((line) => line.split("│")[column]).join(""));
      expect(shown.map((each) => each.replace(/\s/g, ""))).toEqual(
        [left, right].map((each) => each.replace(/\s/g, "")),
      );
    }),
    100,
  );
});

test("the prompt is the task as typed, and the conclusion shows a fallback for what it is", async () => {
  const run = sampleRun({
    mode: "compare",
    experts: [model("a/x", "**Raw** <b>", { model: "b/y" }), failed("codex", { model: "codex" })],
  });
  expect(compare.prompts(run.plan, run.plan.seats[0])).toEqual([run.task]);
  const { text, success } = (await replay(run)).run;
  expect(text).toEndWith("## a/x (b/y)\n\n**Raw** <b>");
  expect([success, (await replay(sampleRun({ mode: "compare", experts: [failed("a")] }))).run.success]).toEqual([
    true,
    false,
  ]);
});
