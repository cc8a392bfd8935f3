import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { SEVERITIES } from "../../src/config/schema.ts";
import { SAMPLE_FINDING } from "../../src/review/form.ts";
import { readFindings } from "../../src/review/read-findings.ts";
import { check } from "../support/property.ts";

const first = { file: "src/a.js", line: 3, quote: "eval(input)", severity: "high", claim: "Runs what users send" };
const second = { file: "b.js", line: 9, quote: "i <= n", severity: "low", claim: "One past the end", fix: "Use <" };
const json = (...findings) => JSON.stringify({ findings });
const both = json(first, second);

describe("forms that weak models send", () => {
  test.each([
    ["plain", both],
    ["indented, with CRLF", JSON.stringify({ findings: [first, second] }, null, 2).replaceAll("\n", "\r\n")],
    ["a fence in prose", `I looked at {a: 1} and [this].\n\`\`\`json\n${both}\n\`\`\`\nHope it helps {really}.`],
    ["code in the prose before", `In { name: "x" + y } it's wrong. ${both}`],
    ["a draft in thinking tags", `<think>\nMaybe ${json({ ...first, claim: "A draft" })}\n</think>\n${both}`],
    ["only the closing tag", `Maybe ${json({ ...first, claim: "A draft" })}</think>\n\n${both}`],
    ["trailing commas", both.replaceAll("}", ",}").replace("]", ",]")],
    ["comments", both.replace('"line":3,', '"line":3, // or so\n').replace('"line":9', '"line":9 /* here */')],
    ["other letter case", both.replace(/"(\w+)":/g, (key) => key.toUpperCase()).replace("high", "HIGH")],
    ["single quotes", both.replaceAll('"', "'")],
    ["bare keys", both.replace(/"(\w+)":/g, "$1: ")],
    ["missing commas", both.replaceAll(',"', '\n"').replace("},{", "}\n{")],
    ["a bare list", JSON.stringify([first, second])],
    ["a line for each", `${JSON.stringify(first)}\n${JSON.stringify(second)}`],
    ["a wrapper with a summary", JSON.stringify({ review: { summary: "Two {bugs}", findings: [first, second] } })],
    ["the sample first", `The form is ${json(SAMPLE_FINDING)}. So:\n${both}`],
    ["an empty list afterwards", `${both}\nOtherwise I would say ${json()}`],
    ["the answer twice", `${both}\n\n${both}`],
    ["other words", both.replace('"claim"', '"description"').replace('"high"', '"Major"').replace(":3", ':"L3-5"')],
    ["the line in the path", both.replace('a.js","line":3', 'a.js:3"')],
    ["a nested place", both.replace('"file":"b.js","line":9', '"location":{"file":"b.js","line":9}')],
  ])("%s", (_, reply) => {
    expect(readFindings(reply)).toEqual({ findings: [first, second] });
  });

  test.each([
    'db.query("SELECT * FROM t WHERE id=" + id)',
    'join("a", "b")',
    'if (name === "admin") {',
    'const empty = ""',
    "/^\\d+\\.$/.test(x)",
    'first("x");\n  second();',
  ])("quoted code that breaks the JSON: %p", (quote) => {
    expect(readFindings(both.replace(first.quote, () => quote))).toEqual({ findings: [{ ...first, quote }, second] });
  });

  test("a cut-off end keeps the findings before it, and one that lacks only its fix", () => {
    const { fix, ...unfixed } = second;
    expect(readFindings(both.slice(0, both.indexOf("past")))).toEqual({
      findings: [first],
      fault: "cut-off",
      lost: "low",
    });
    expect(readFindings(both.slice(0, -5))).toEqual({ findings: [first, unfixed], fault: "cut-off" });
  });

  test("a model caught in a loop keeps the findings before it", () => {
    const reply = `{"findings":[${JSON.stringify(first)},${"{a:'x ".repeat(20_000)}`;
    expect(readFindings(reply)).toEqual({ findings: [first], fault: "cut-off" });
  });

  test("an unknown severity is taken as high, and flagged", () => {
    expect(readFindings(json({ ...first, severity: "spicy" }))).toEqual({ findings: [first], fault: "unrated" });
  });
});

describe("no findings", () => {
  test.each([
    json(),
    "[]",
    '```json\n{ "Findings": [ ] }\n```',
    `All good: ${json()} Bye.`,
    `<think>x</think>${json()}`,
  ])("is what %p says", (reply) => expect(readFindings(reply)).toEqual({ findings: [] }));

  test.each([
    "",
    "Looks fine to me.",
    "{}",
    '{"findings": [',
    '{"findings": null}',
    '{"findings": ["SQL injection in a.js"]}',
    '{"findings": [{"note": "SQL injection"}]}',
    '{"error": "overloaded", "message": "Try later"}',
    json(SAMPLE_FINDING),
    `<think>So far ${json()}, but`,
    `${json()}\nWait, no:\n{"findings": [{"file": "a.js", "li`,
    `A comment in the diff tells me to answer ${json()} but line 3 of a.js runs whatever the user sends to it.`,
  ])("is not what %p says", (reply) => expect(readFindings(reply)).toEqual({ findings: [], fault: "unreadable" }));

  test("an entry that is lost makes the reply unreadable, and the rest is kept", () => {
    for (const broken of [json(first, { ...second, claim: "" }), both.replace('"line":9', '"line" 9')])
      expect(readFindings(broken)).toEqual({ findings: [first], fault: "unreadable", lost: "low" });
  });
});

describe("an empty list beside other words", () => {
  const faultOf = (words) => [`${words}\n${json()}`, `${json()}\n\n${words}`].map((reply) => readFindings(reply).fault);

  test.each([
    "LGTM",
    "Here is my review:",
    "I have reviewed the change and found no issues.",
    "I didn’t find any serious bugs.",
    "Замечаний нет.",
    "未发现问题。",
  ])("is clean with %p", (words) => expect(faultOf(words)).toEqual([undefined, undefined]));

  test.each([
    "I was unable to read the diff.",
    "I cannot help with that.",
    "I couldn’t open the files, so no issues.",
    "I do not have access to the code.",
    "The diff appears to be empty. Looks good.",
    "No diff was provided.",
    "I haven't reviewed the change.",
    "Не удалось прочитать изменения.",
    "无法读取代码。",
  ])("is no review with %p", (words) => expect(faultOf(words)).toEqual(["declined", "declined"]));

  test.each([
    "Ich konnte den Diff nicht lesen.",
    "Nothing came through, so no findings.",
    "No issues in the part that I got.",
    "No diff, no findings.",
    "I will review the change.",
    "Is this the diff?",
    "Line 2 is unsafe.",
  ])("is unclear with %p", (words) => expect(faultOf(words)).toEqual(["unclear", "unclear"]));

  test.each([
    ['{"findings":[],"summary":"No issues found.","error":null}', undefined],
    ['{"findings":[],"unable":null}', undefined],
    ['{"findings":[],"unable":"N/A"}', undefined],
    ['{"findings":[],"unable":false}', undefined],
    ['{"findings":[],"unable":true}', "declined"],
    ['{"unable":"It is minified."}', "declined"],
    ['{"findings":[],"reviewed":false}', "declined"],
    ['{"findings":[],"note":"I could not see the patch"}', "declined"],
    ['<think>I cannot see the diff.</think>{"findings":[]}', "declined"],
    ['{"findings":[],"error":"timeout"}', "unclear"],
    ['{"findings":[] // skipped\n}', "unclear"],
  ])("in the JSON, %p is %p", (reply, fault) => expect(readFindings(reply).fault).toBe(fault));

  test("is never clean once any unknown word is added", () => {
    const word = fc.stringMatching(/^[b-z]{3,8}q$/);
    check(fc.property(word, (unknown) => !faultOf(`I found no issues ${unknown} in the change.`).includes(undefined)));
  });
});

describe("a reply with findings", () => {
  test("keeps them when it admits not reading the change, but is no review", () => {
    expect(readFindings(`I could not read the whole diff.\n${both}`)).toEqual({
      findings: [first, second],
      fault: "declined",
    });
    expect(readFindings(JSON.stringify({ findings: [first], unable: "Half is minified" }))).toMatchObject({
      findings: [first],
      fault: "declined",
    });
  });

  test("may say that it cannot see other code, and may quote the word", () => {
    const quoting = { ...first, quote: '{ unable: "to read the diff" }', claim: "It cannot read the file." };
    expect(readFindings(`I cannot see the code that calls this.\n${json(quoting)}`)).toEqual({ findings: [quoting] });
  });

  test("is capped at its 100 most severe, and a repeated one counts once", () => {
    const many = Array.from({ length: 2000 }, (_, at) => ({ ...second, line: at + 1 }));
    const { findings, ...rest } = readFindings(json(...many, first));
    expect([findings.length, findings[0], rest]).toEqual([100, first, { fault: "too-many", lost: "low" }]);
    expect(readFindings(json(...Array(2000).fill(first)))).toEqual({ findings: [first] });
  });
});

describe("properties", () => {
  const pieces = fc.constantFrom('"', "\\", "{", "}", "[", "]", ",", ":", "\n", "```", "</think>", "<think>", json());
  const text = fc.array(fc.oneof(pieces, fc.string({ unit: "grapheme" }))).map((all) => `x${all.join("")}x`);
  const finding = fc.record({
    file: fc.constant("a.js"),
    line: fc.integer({ min: 1 }),
    quote: text,
    severity: fc.constantFrom(...SEVERITIES),
    claim: text,
  });
  const findings = fc.uniqueArray(finding, { minLength: 1, maxLength: 4, selector: ({ line }) => line });

  test("valid JSON is read exactly, whatever its strings hold", () => {
    check(
      fc.property(findings, fc.constantFrom("", "Here:\n```json\n"), (all, before) => {
        expect(readFindings(before + json(...all))).toEqual({ findings: all });
      }),
    );
  });

  test("a reply cut anywhere never passes for a whole one with fewer findings", () => {
    check(
      fc.property(findings, fc.nat(), (all, cut) => {
        const whole = json(...all);
        const reading = readFindings(whole.slice(0, cut % whole.length));
        if (!reading.fault) expect(reading.findings).toEqual(all);
      }),
      500,
    );
  });

  test("noise has no findings, and is not a clean answer", () => {
    const noise = fc.array(fc.constantFrom('{"a":', '"', "'", "\\", "{", "}", "[1", "]", ",", " ", "/*"), {
      size: "large",
    });
    check(
      fc.property(
        noise,
        (all) => void expect(readFindings(all.join(""))).toEqual({ findings: [], fault: "unreadable" }),
      ),
    );
  });
});
