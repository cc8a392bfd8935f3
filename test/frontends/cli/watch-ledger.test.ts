import { expect, test } from "bun:test";
import { updateLedger } from "../../../src/frontends/cli/watch/ledger.ts";

const finding = (fingerprint, claim, more = {}) => ({
  file: "a.js",
  line: 1,
  severity: "high",
  agents: ["sec"],
  grounded: true,
  fingerprint,
  claim,
  ...more,
});
const injection = finding("1", "SQL injection: the name is concatenated into the statement");
const division = finding("2", "An empty list gives NaN");

/** Each step is the findings of a review and the file's content then. Gives the fingerprints of the last step's news. */
function newsAfter(...steps) {
  let ledger = { open: [] };
  for (const [findings, content, isComplete = true] of steps)
    ledger = updateLedger(ledger.open, { findings, isComplete }, () => content);
  return [ledger.news.new, ledger.news.fixed].map((list) => list.map(({ fingerprint }) => fingerprint).join());
}

test.each([
  [
    "one goes with an edit and another comes",
    [
      [[injection], "a"],
      [[division], "b"],
    ],
    ["2", "1"],
  ],
  [
    "it is reworded",
    [
      [[injection], "a"],
      [[finding("1", "Unsafe query")], "b"],
    ],
    ["", ""],
  ],
  [
    "its line is edited but the bug stays",
    [
      [[injection], "a"],
      [[finding("3", "The name is concatenated into the SQL statement, an injection")], "b"],
    ],
    ["", ""],
  ],
  [
    "the same words are about another file",
    [
      [[injection], "a"],
      [[{ ...injection, fingerprint: "3", file: "b.js" }], "a"],
    ],
    ["3", ""],
  ],
  [
    "the models miss it in an unchanged file",
    [
      [[injection], "a"],
      [[], "a"],
    ],
    ["", ""],
  ],
  [
    "they miss it and find it again",
    [
      [[injection], "a"],
      [[], "a"],
      [[injection], "a"],
    ],
    ["", ""],
  ],
  [
    "the review is inconclusive",
    [
      [[injection], "a"],
      [[], "b", false],
    ],
    ["", ""],
  ],
  [
    "a whole review follows an inconclusive one",
    [
      [[injection], "a"],
      [[], "b", false],
      [[], "b"],
    ],
    ["", "1"],
  ],
  [
    "it is accepted in the baseline",
    [
      [[injection], "a"],
      [[{ ...injection, accepted: true }], "b"],
    ],
    ["", ""],
  ],
  [
    "a newcomer is unverified",
    [
      [[], "a"],
      [[{ ...division, grounded: false }], "b"],
    ],
    ["", ""],
  ],
])("what is new and fixed when %s", (_, steps, expected) => {
  expect(newsAfter(...steps)).toEqual(expected);
});
