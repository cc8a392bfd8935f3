// A replacement is applied with one click, so it has the file's indentation and letters or is not offered.

import { expect, test } from "bun:test";
import { councilInRepository } from "../support/council-in-repository.ts";
import { reply, reviewWith } from "../support/reviews.ts";

const raise = (quote, replacement) => reply({ file: "a.py", quote, replacement, severity: "low", claim: "Wrong" });

test.each([
  ["as in the file", "    total = 1", "    total = 2", ["    total = 2"]],
  ["both without indentation", "total = 1", "total = 2", ["    total = 2"]],
  ["only the replacement without it", "    total = 1", "total = 2", undefined],
  ["a tab for spaces", "    total = 1", "\ttotal = 2", undefined],
  ["one line for a block, at an unknown depth", "total = 1", "if y:\n    total = 2", undefined],
  ["all lines without it", "total = 1\nreturn total", "if y:\n    return 2", ["    if y:", "        return 2"]],
  [
    "the first line without it",
    "total = 1\n    return total",
    "total = 2\n    return total",
    ["    total = 2", "    return total"],
  ],
  ["the two without it in different ways", "total = 1\n    return total", "total = 2\nreturn total", undefined],
])("indentation: %s", async (_, quote, replacement, lines) => {
  const brief = {
    parts: [{ text: "", files: ["stdin"] }],
    skipped: [],
    piped: "def f():\n    total = 1\n    return total\n",
  };
  const { findings } = await reviewWith([raise(quote, replacement)], { brief });
  expect([findings[0].grounded, findings[0].replacement?.lines]).toEqual([true, lines]);
});

test.each([
  ["a line in Latin-1", "latin1", 'a = "caf\uFFFD"', 'a = "caf\uFFFD!"', undefined],
  ["letters put into a file in Latin-1", "latin1", "count = 1", 'count = "é"', undefined],
  ["ASCII put into it", "latin1", "count = 1", "count = 2", ["count = 2"]],
  ["letters put into a file in UTF-8", "utf8", "count = 1", 'count = "é"', ['count = "é"']],
])("letters: %s", async (_, encoding, quote, replacement, lines) => {
  using council = councilInRepository(() => raise(quote, replacement));
  council.write({ "a.py": Buffer.from('a = "café"\ncount = 1\n', encoding) });
  const [finding] = (await council.review()).review.findings;
  expect([finding.grounded, finding.replacement?.lines]).toEqual([true, lines]);
});
