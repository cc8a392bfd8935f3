import { expect, test } from "bun:test";
import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { renderTerminal } from "../../../src/document/terminal.ts";
import { Board } from "../../../src/frontends/cli/progress.ts";
import { stripControls, toJson } from "../../../src/platform/text.ts";
import { check } from "../../support/property.ts";
import { answer, failed, sampleRun } from "../../support/runs.ts";

const ESC = "\x1b";
const hostile = fc
  .array(
    fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom(
        ESC,
        `${ESC}[2J`,
        `${ESC}]52;c;aGk=\x07`,
        "\x9b",
        "\r",
        "&#27;",
        "[a](",
        ")",
        "`",
        "**",
        "\n",
        "| a |\n|-|\n",
        "漢字",
      ),
    ),
  )
  .map((bits) => bits.join(""));
const CONTROL = /(?![\n\t])\p{Cc}/u;
const withoutColour = (text) => text.replace(new RegExp(`${ESC}\\[\\d+m`, "g"), "");

test("escape sequences go, with their payload, and the words stay", () => {
  expect(stripControls(`a${ESC}[31mb${ESC}]0;title\x07c${ESC}]8;;http://x${ESC}\\d\re\u202ef\tg\n`)).toBe(
    "abcdef\tg\n",
  );
});

test("no text can put a control on the terminal, as plain text, Markdown or JSON", () => {
  check(
    fc.property(hostile, (text) => {
      expect(stripControls(text)).not.toMatch(CONTROL);
      expect(withoutColour(renderTerminal(text, 40))).not.toMatch(CONTROL);
      expect(toJson(text)).not.toMatch(CONTROL);
      expect(JSON.parse(toJson(text))).toBe(text);
    }),
  );
});

test("Markdown is laid out for reading", () => {
  const markdown =
    "## Plan\n\n1. Use **one** `a<b` bucket for each key that we issue\n   - [docs](https://example.com)\n\n| A | 漢 |\n|-|-|\n| long | x |\n\n```\nkeep   as is\n```";
  expect(stripVTControlCharacters(renderTerminal(markdown, 32)).split("\n")).toEqual([
    "Plan",
    "",
    "1. Use one a<b bucket for each",
    "   key that we issue",
    "   • docs (https://example.com)",
    "",
    "A     漢",
    "────  ──",
    "long  x",
    "",
    "    keep   as is",
  ]);
});

test("a table too wide for columns has a record a row, and repeats only short headings", () => {
  const shown = (head) =>
    stripVTControlCharacters(renderTerminal(`| ${head} | B |\n|-|-|\n| 1 | 2 |\n| 3 | ${"x".repeat(17)} |`, 20));
  expect(shown("Name")).toBe(`Name: 1\nB: 2\n\nName: 3\nB: ${"x".repeat(17)}`);
  expect(shown("a".repeat(21))).toBe(`${"a".repeat(21)}\nB\n\n1\n2\n\n3\n${"x".repeat(17)}`);
  expect(renderTerminal(`a${" ".repeat(500)}b  c`, 20)).toBe("a\nb  c");
});

test("the board shows each member's model, state, time, tokens and countdown, and the chair's text", () => {
  const board = new Board();
  const tell = (agent, event, role = "expert") => board.update({ agent, role, ...event }, 0);
  board.update(
    { type: "run_start", run: sampleRun({ experts: ["arch", "ux", "ba", "sec"].map((name) => failed(name)) }) },
    0,
  );
  for (const agent of ["arch", "ux", "ba"]) tell(agent, { type: "member_start" });
  tell("arch", { type: "member_end", result: answer("arch", "Done", { usage: { inputTokens: 1200 } }) });
  tell("ux", { type: "retry", waitMs: 9000, failure: { code: "RATE_LIMITED" } });
  tell("ba", { type: "text", delta: "x".repeat(40) });
  tell("consilium", { type: "member_start" }, "chair");
  tell("consilium", { type: "attempt", model: "mock/chair", parts: 1 }, "chair");
  tell("consilium", { type: "text", delta: `The ${ESC}[2Jplan` }, "chair");

  expect(board.lines(2000, 100).map((line) => stripVTControlCharacters(line).replace(/ +/g, " "))).toEqual([
    "✓ arch mock/arch-model answered 1.2 s 1,200 tokens",
    "⠋ ux mock/ux-model RATE_LIMITED, retry in 7 s 2.0 s",
    "⠋ ba mock/ba-model writing 2.0 s ~10 tokens",
    "· sec mock/sec-model queued",
    "⠋ chair mock/chair writing 2.0 s ~3 tokens",
    "",
    "The plan",
  ]);
  expect([60, 43].map((columns) => stripVTControlCharacters(board.lines(2000, columns)[1]))).toEqual([
    "⠋ ux     mock/ux-model    RATE_LIMITED, retry in 7 s  2.0 s",
    "⠋ ux     RATE_LIMITED, retry in 7 s  2.0 s",
  ]);
  for (const line of board.lines(2000, 24)) expect(Bun.stringWidth(line)).toBeLessThanOrEqual(24);
});
