import { expect, test } from "bun:test";
import fc from "fast-check";
import { account, actionsIn, numberPoints, positionOf } from "../../src/advise/points.ts";
import { splitMarkdown } from "../../src/document/passages.ts";
import { check } from "../support/property.ts";

const POINTS = numberPoints([
  { agent: "arch", text: "One.\n\nTwo.\n\nThree.\n\nFour." },
  { agent: "sec", text: "Five." },
]);

test("a point is a paragraph or an item, with its heading and its code", () => {
  const text =
    "# Plan\nUse a queue:\n\n```sql\nSELECT 1;\n\nSELECT 2;\n```\n\n- Outer\n  - inner\n- Next\n\n---\n\nLast.";
  expect(numberPoints([{ agent: "arch", text }]).map(({ id, text }) => [id, text])).toEqual([
    ["a1", "# Plan\nUse a queue:\n\n```sql\nSELECT 1;\n\nSELECT 2;\n```"],
    ["a2", "- Outer\n  - inner"],
    ["a3", "- Next"],
    ["a4", "Last."],
  ]);
  const many = numberPoints(Array.from({ length: 28 }, (_, at) => ({ agent: `e${at}`, text: "Yes." })));
  expect(many.slice(25).map(({ id }) => id)).toEqual(["z1", "aa1", "ab1"]);
});

test.each([
  ["Do it [a1, b1].", "Do it.", ["a1", "b1"], []],
  ["Do it.[a1][a2]", "Do it.", ["a1", "a2"], []],
  ["Do it [A1; b1]", "Do it", ["a1", "b1"], []],
  ["Do it [a1-a3]. Then [a3–4].", "Do it. Then.", ["a1", "a2", "a3", "a4"], []],
  ["Do it [a1, zz9].", "Do it.", ["a1"], ["zz9"]],
  ["| Redis [a2] | fast |", "| Redis | fast |", ["a2"], []],
  [
    "Use `x [a1]` [a2].\n\n```\ny [a1]\n```\n\n    z [a1]",
    "Use `x [a1]`.\n\n```\ny [a1]\n```\n\n    z [a1]",
    ["a2"],
    [],
  ],
  ["- Run [a2]:\n  ```\n  y [a1]\n  ```", "- Run:\n  ```\n  y [a1]\n  ```", ["a2"], []],
  ["Use Redis[a2].", "Use Redis.", ["a2"], []],
  ["Compare hashes[h1].", undefined, [], []],
  ["Cell [B1] holds it, and slots[a2] is free [a1].", "Cell [B1] holds it, and slots[a2] is free.", ["a1"], []],
  ["See [a1](https://example.com), [RFC7231], [v2] and regs[a1].", undefined, [], []],
])("in %j the marks are read and taken out", (answer, text = answer, used, unknown) => {
  const accounted = account(answer, POINTS, "The task speaks of [v2] and regs[a1].");
  const ids = accounted.points.filter((point) => point.used).map(({ id }) => id);
  expect([accounted.text, ids, accounted.unknown]).toEqual([text, used, unknown]);
});

test("a position is the expert's opening words, past a heading or a lead-in", () => {
  const of = (text) => positionOf({ agent: "arch", text }).text;
  expect(of("## Recommendation\n\n**Use Redis.** It is there already.\n\nMore.")).toBe(
    "Use Redis. It is there already.",
  );
  expect(of("My advice:\n\n1. Use Redis.\n2. Add a limit.")).toBe("My advice: Use Redis.");
});

test("the actions are the last numbered list, in any language", () => {
  expect(actionsIn("Причины:\n\n1. Одна\n\nШаги:\n\n1. Сделай\n   это\n2. И то\n\n- Риск")).toEqual([
    "Сделай\nэто",
    "И то",
  ]);
  expect(actionsIn("- No steps")).toEqual([]);
});

test("no word of any answer is lost from its points, and an answer without marks is left as it is", () => {
  const line = fc.tuple(
    fc.constantFrom("", "", "- ", "1. ", "  ", "    ", "## ", "> ", "| ", "```", "<p>"),
    fc.stringMatching(/^[a-z `*]{0,12}$/),
  );
  const markdown = fc.array(line).map((lines) => lines.map((parts) => parts.join("")).join("\n"));
  const letters = (text) => text.replace(/[^a-z]/g, "");
  check(
    fc.property(markdown, (text) => {
      expect(
        letters(
          splitMarkdown(text)
            .map((passage) => passage.text)
            .join(""),
        ),
      ).toBe(letters(text));
      expect(account(text, POINTS, "").text).toBe(text.trim());
    }),
    1000,
  );
});
