import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { SEVERITIES } from "../../src/config/schema.ts";
import { reviewAnswers } from "../../src/review/answers.ts";
import { isReview, readFindings, SAMPLE_FINDING, SAMPLE_REFUSAL } from "../../src/review/read-findings.ts";
import { check } from "../support/property.ts";
import { awkwardText, WRAPPINGS } from "../support/replies.ts";

const first = { file: "src/a.js", line: 3, quote: "eval(input)", severity: "high", claim: "Runs what users send" };
const second = { file: "b.js", line: 9, quote: "i <= n", severity: "low", claim: "One past the end", fix: "Use <" };
const json = (...findings) => JSON.stringify({ findings });
const both = json(first, second);
const CLEAN = json();

describe("a reply with findings", () => {
  test.each([
    ["plain", both],
    ["indented, with CRLF", JSON.stringify({ findings: [first, second] }, null, 2).replaceAll("\n", "\r\n")],
    ["a fence in prose", `I looked at {a: 1} and [this].\n\`\`\`json\n${both}\n\`\`\`\nHope it helps {really}.`],
    ["code in the prose before", `In { "name": "x" + y } it's wrong. ${both}`],
    ["a draft in thinking tags", `<think>\nMaybe ${json({ ...first, claim: "A draft" })}\n</think>\n${both}`],
    ["only the closing tag", `Maybe ${json({ ...first, claim: "A draft" })}</think>\n\n${both}`],
    ["trailing commas", both.replaceAll("}", ",}").replace("]", ",]")],
    ["a severity in capitals, and a range of lines", both.replace("high", "HIGH").replace(":3", ':"L3-5"')],
    ["the line in the path", both.replace('a.js","line":3', 'a.js:3"')],
    ["fields that are null", both.replace('"line":3', '"line":3,"fix":null').replace("]", '],"unable":null')],
  ])("counts with %s", (_, reply) => {
    expect(readFindings(reply)).toEqual({ findings: [first, second] });
  });

  test.each([
    ["a bare list", JSON.stringify([first, second])],
    ["a line for each", `${JSON.stringify(first)}\n${JSON.stringify(second)}`],
    ["a wrapper", JSON.stringify({ review: { findings: [first, second] } })],
    ["a key of its own", JSON.stringify({ summary: "Two {bugs}", findings: [first, second] })],
    ["a key of its own in a finding", json(first, { ...second, category: "bounds" })],
    ["an empty list afterwards", `${both}\nOtherwise I would say ${CLEAN}`],
    ["the list twice", both.replace("]", '],"findings":[]')],
    ["a missing comma", both.replace("},{", "}\n{")],
  ])("does not count with %s, but keeps them", (_, reply) => {
    expect(readFindings(reply)).toEqual({ findings: [first, second], fault: "unreadable" });
  });

  test.each([
    'db.query("SELECT * FROM t WHERE id=" + id)',
    'join("a", "b")',
    'if (name === "admin") {',
    'const empty = ""',
    'ok ? "yes" : "no"',
    "/^\\d+\\.$/.test(x)",
    'first("x");\n  second();',
  ])("counts with quoted code that breaks the JSON: %p", (quote) => {
    expect(readFindings(both.replace(first.quote, () => quote))).toEqual({ findings: [{ ...first, quote }, second] });
  });

  test("that is cut off keeps those before the cut, and one that lacks only its fix", () => {
    const { fix, ...unfixed } = second;
    const inClaim = both.slice(0, both.indexOf("past"));
    expect(readFindings(inClaim)).toEqual({ findings: [first], fault: "cut-off", lost: "low" });
    expect(readFindings(both.slice(0, -5))).toEqual({ findings: [first, unfixed], fault: "cut-off" });
  });

  test("keeps those before a loop", () => {
    const reply = `{"findings":[${JSON.stringify(first)},${'{"a":['.repeat(20_000)}`;
    expect(readFindings(reply)).toEqual({ findings: [first], fault: "cut-off" });
  });

  test("keeps the rest when one has no claim, and says how grave that one was", () => {
    const reply = json(first, { ...second, claim: "" });
    expect(readFindings(reply)).toEqual({ findings: [first], fault: "incomplete", lost: "low" });
  });

  test("takes an unknown severity as high, and says so", () => {
    expect(readFindings(json({ ...first, severity: "spicy" }))).toEqual({ findings: [first], fault: "unrated" });
  });

  test("keeps them beside `unable`, but is no review", () => {
    const reply = JSON.stringify({ findings: [first], unable: "Half is minified" });
    expect(readFindings(reply)).toEqual({ findings: [first], fault: "declined" });
  });

  test("is capped at its 100 most severe, and a repeated one counts once", () => {
    const many = Array.from({ length: 2000 }, (_, at) => ({ ...second, line: at + 1 }));
    const { findings, ...rest } = readFindings(json(...many, first));
    expect([findings.length, findings[0], rest]).toEqual([100, first, { fault: "too-many", lost: "low" }]);
    expect(readFindings(json(...Array(2000).fill(first)))).toEqual({ findings: [first] });
  });
});

test.each([
  ...WRAPPINGS.map((wrap) => [wrap(CLEAN), undefined]),
  ['{"findings":[],"unable":null}', undefined],
  ['{"findings":[],"unable":false}', undefined],
  ['{"findings":[],"unable":""}', undefined],
  ['{"findings":[],"unable":true}', "declined"],
  ['{"unable":"It is minified."}', "declined"],
  [`LGTM\n${CLEAN}`, "unclear"],
  [`${CLEAN}\n\nIch konnte den Diff nicht lesen.`, "unclear"],
  [`${CLEAN}\n{"error":"timeout"}`, "unclear"],
  ['{"findings": [', "cut-off"],
  [`<think>So far ${CLEAN}, but`, "cut-off"],
  [`${CLEAN}\nWait, no:\n{"findings": [{"file": "a.js", "li`, "cut-off"],
  [json(SAMPLE_FINDING), "incomplete"],
  [JSON.stringify(SAMPLE_REFUSAL), "unreadable"],
  ["", "unreadable"],
  ["[]", "unreadable"],
  ["{}", "unreadable"],
  ["Looks fine to me.", "unreadable"],
  ['{"findings": null}', "unreadable"],
  ['{"findings":[],"reviewed":false}', "unreadable"],
  ['{"findings":[] // skipped\n}', "unreadable"],
  ['{"findings": ["SQL injection in a.js"]}', "unreadable"],
  ['{"findings": [{"note": "SQL injection"}]}', "unreadable"],
  ['{"findings": [{"file": "a.js", "quote": "eval(input)"}]}', "unreadable"],
])("%p has no findings, and its fault is %p", (reply, fault) => {
  expect(readFindings(reply)).toEqual({ findings: [], fault });
});

describe("a second reply", () => {
  const brief = { parts: [{ text: "", files: ["src/a.js", "b.js"] }], skipped: [] };
  const after = (text, correction, about = brief) =>
    reviewAnswers([{ agent: "a", success: true, text, parts: [{ index: 0, text, correction }] }], about)[0];

  test.each([
    "No issues found: the change only renames a variable in a.js.",
    `Keine Probleme gefunden, da nur ein Name geändert wird.\n${CLEAN}`,
    "問題は見つかりませんでした。名前の変更だけです。",
    "It is safe, because other.js:4 checks the input.",
    '{"findings":[],"summary":"Fine"}',
    "<think>Is a.js:3 safe? Yes.</think>Nothing to report.",
  ])("with the bare list counts after %p, and one with other words does not", (text) => {
    expect(after(text, CLEAN)).toEqual({ agent: "a", index: 0, text: CLEAN, findings: [] });
    expect(isReview(after(text, `As I said.\n${CLEAN}`))).toBe(false);
  });

  test.each([
    `[High] a.js:3 runs what users send.\n${CLEAN}`,
    "`src/a.js`:3 を確認してください。",
    "See b.js#L9.",
    "In b.js, line 9 reads past the end.",
    '{"issues":[{"file":"b.js","line":9,"description":"One past the end"}]}',
    "{findings: [{file: 'b.js', line: 9, claim: 'One past the end'}]}",
    '{"findings": [',
    '{"findings":[],"unable":"It is minified"}',
    `${json(SAMPLE_FINDING)}\n${CLEAN}`,
  ])("with the bare list does not count after %p", (text) => expect(isReview(after(text, CLEAN))).toBe(false));

  test("with the bare list does not count after any place in piped code", () => {
    const piped = { parts: [{ text: "", files: [] }], skipped: [], piped: "run();" };
    expect(["script.js:1 is unsafe.", "Fine."].map((text) => isReview(after(text, CLEAN, piped)))).toEqual([
      false,
      true,
    ]);
  });

  test("cannot drop a finding of the first, nor lower its rating", () => {
    const misshapen = JSON.stringify([first, second]);
    expect(after(misshapen, CLEAN)).toMatchObject({ findings: [first, second], fault: "unreadable" });
    expect(after(misshapen, "Sorry!")).toMatchObject({ findings: [first, second], fault: "unreadable" });
    const lowered = json({ ...first, severity: "low" });
    expect(after(misshapen, lowered)).toEqual({ agent: "a", index: 0, text: lowered, findings: [second, first] });
  });

  test("rates a finding that the first left unrated", () => {
    expect(after(json({ ...second, severity: "nit" }), json(second)).findings).toEqual([second]);
  });

  describe("properties", () => {
    const finding = fc.record({
      file: fc.constant("a.js"),
      line: fc.integer({ min: 1 }),
      quote: awkwardText,
      severity: fc.constantFrom(...SEVERITIES),
      claim: awkwardText,
    });
    const findings = fc.uniqueArray(finding, { maxLength: 3, selector: ({ line }) => line });

    test("a valid reply is read alike whatever its strings hold", () =>
      check(
        fc.property(findings, fc.constantFrom(...WRAPPINGS), (all, wrap) => {
          expect(readFindings(wrap(json(...all)))).toEqual({ findings: all });
        }),
      ));

    test("a reply that is cut off at any point is no review, even when the bare list follows", () =>
      check(
        fc.property(findings, (all) => {
          const whole = json(...all);
          const cuts = Array.from({ length: whole.length - 1 }, (_, at) => whole.slice(0, at + 1));
          expect(cuts.filter((cut) => isReview(readFindings(cut)) || isReview(after(cut, CLEAN)))).toEqual([]);
        }),
        25,
      ));

    test("noise has no findings, and is no review", () => {
      const piece = fc.constantFrom('{"a":', '"', "'", "\\", "{", "}", "[1", "]", ",", " ", "/*");
      check(
        fc.property(fc.array(piece, { size: "large" }), (pieces) => {
          const reading = readFindings(pieces.join(""));
          expect([reading.findings, isReview(reading)]).toEqual([[], false]);
        }),
      );
    });
  });
});

test.each([
  ["without its punctuation", '"findings" [ "file" "a.js" "severity" "high" "claim" "It leaks"}]}', "high"],
  ["in single quotes", "{'findings':[{'file':'a.js','severity':'critical','claim':'It leaks'}]}", "critical"],
  [
    "broken before its rating",
    '{"findings":[{"file":a.js,"severity":"high"},{"file":"b.js","quote":"b()","severity":"low","claim":"Slow"}]}',
    "high",
  ],
  [
    "that only quotes a rating",
    '{"issues":[{"file":"a.js","quote":"{ severity: \'high\' }","severity":"low","claim":"Slow"}]}',
    undefined,
  ],
])("the rating that is lost from a reply %s", (_, reply, lost) => {
  expect(readFindings(reply).lost).toBe(lost);
});
