import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import * as v from "valibot";
import { readLookupRequest, SAMPLE_REQUEST } from "../../src/council/engine/lookup-request.ts";
import { readReply, withoutThoughts } from "../../src/council/engine/read-reply.ts";
import { check } from "../support/property.ts";
import { awkwardText, WRAPPINGS } from "../support/replies.ts";

const Form = v.object({ answer: v.unknown() });
const answerIn = (text: string) => readReply(text, Form).value?.answer;

describe("a reply", () => {
  const values = fc.oneof(awkwardText, fc.jsonValue({ maxDepth: 4 }), fc.dictionary(awkwardText, awkwardText));
  const written = fc.tuple(values, fc.constantFrom(0, 2)).map(([answer, gap]) => JSON.stringify({ answer }, null, gap));

  test("that is valid is read as JSON.parse reads it, whatever its strings hold", () =>
    check(
      fc.property(written, fc.constantFrom(...WRAPPINGS), (json, wrap) => {
        const value = JSON.parse(json);
        expect(readReply(wrap(json), Form)).toEqual({
          value,
          objects: [value],
          before: "",
          after: "",
          isCutOff: false,
        });
      }),
      500,
    ));

  test("that ends anywhere inside its object is cut off, and has no value", () =>
    check(
      fc.property(written, (json) => {
        for (let length = 1; length < json.length; length++) {
          const { value, isCutOff } = readReply(json.slice(0, length), Form);
          expect([value, isCutOff]).toEqual([undefined, true]);
        }
      }),
      50,
    ));

  test("keeps the words round its object apart", () => {
    expect(readReply('In { host } it is:\n```json\n{"answer": 1}\n```\nBye {now}.', Form)).toMatchObject({
      value: { answer: 1 },
      before: "In { host } it is:",
      after: "Bye {now}.",
    });
  });

  test.each([
    ['{"other": 1} and {"answer": 2}', 2],
    ['{"answer": 2}\n{"answer":2}', 2],
    ['{"answer": 1} or {"answer": 2}', undefined],
    ['{"answer": 1} No, wait: {"answer": ', undefined],
    ['{"outer": {"answer": 1}}', undefined],
    ['{"answer": 1, "answer": 2}', undefined],
    ['{"answer": [1,],}', [1]],
    ['{"answer": "say("hi")"}', 'say("hi")'],
    ['<think>{"answer": 1}', undefined],
    ['<think>{"answer": "never closed</think>{"answer": 2}', 2],
    ['{"answer": 1} is about </think> tags.', 1],
  ])("%p holds %p", (text, answer) => expect(answerIn(text)).toEqual(answer));

  test("in prose loses its thoughts and nothing else", () => {
    expect(withoutThoughts("<think>a</think>\n<Thinking>b</Thinking>Strip <think> tags.")).toBe("Strip <think> tags.");
    expect(withoutThoughts("<think>Still at it")).toBe("");
  });

  // Work is counted and not timed. Every step of the scanner is one match of a pattern.
  test("of garbage takes steps in proportion to its length", () => {
    const piece = fc.constantFrom('{"a":', '"', '"x', "\\", "{", "}", "[", "]", ",", " ", "\n", "1", "</think>\n");
    const { exec } = RegExp.prototype;
    function stepsFor(text: string) {
      let steps = 0;
      RegExp.prototype.exec = function (subject) {
        steps++;
        return exec.call(this, subject);
      };
      try {
        readReply(text, Form);
      } finally {
        RegExp.prototype.exec = exec;
      }
      return steps;
    }
    check(
      fc.property(fc.array(piece, { maxLength: 6 }), (pieces) => {
        const text = `{"a":${pieces.join("")}`.repeat(300);
        expect(stepsFor(text)).toBeWithin(1, 10 * text.length);
      }),
      100,
    );
  });
});

describe("a look-up request", () => {
  const lookups = [{ read: "a.js", from: 2 }, { search: "find(", in: "src" }, { list: "." }];
  const request = JSON.stringify({ lookups });

  test.each([
    request,
    `I need to see the callers first.\n\`\`\`json\n${request}\n\`\`\``,
    `${request}\nThen I will answer.`,
    JSON.stringify({ findings: [], lookups }),
    JSON.stringify({ ...SAMPLE_REQUEST, lookups: [...SAMPLE_REQUEST.lookups, { open: "b.js" }, ...lookups] }),
    request.replace("2", '"2"').replace('"."', '""'),
  ])("is read from %p", (text) => expect(readLookupRequest(text)).toEqual({ lookups }));

  test.each([
    "Cache the DNS answers: `https.get({ host, lookup: cached })`.",
    `Send this:\n\`\`\`json\n${request}\n\`\`\`\nThe server then answers with the files.`,
    `${"The protocol has one kind of message. ".repeat(20)}\n\`\`\`json\n${request}\n\`\`\``,
    'Put this in the config:\n```json\n{"lookups": ["dns", "hosts"]}\n```',
    '{"lookups": {"cache": true}}',
    '{"search": "a field of the API that was asked for"}',
    JSON.stringify({ example: { lookups } }),
  ])("is not read from the answer %p", (text) => expect(readLookupRequest(text)).toBeUndefined());

  test.each(['{"lookups": []}', '{"lookups": [{"read": a.js}]}', request.slice(0, 30), JSON.stringify(SAMPLE_REQUEST)])(
    "is malformed in %p",
    (text) => expect(readLookupRequest(text)).toEqual({ lookups: [] }),
  );

  test("is read alike whatever its strings hold, and no string makes one of an answer", () =>
    check(
      fc.property(awkwardText, fc.constantFrom(...WRAPPINGS), (text, wrap) => {
        const asked = { lookups: [{ search: text.slice(0, 400) }], notes: text };
        expect(readLookupRequest(wrap(JSON.stringify(asked)))).toEqual(asked);
        expect(readLookupRequest(wrap(JSON.stringify({ answer: text })))).toBeUndefined();
      }),
    ));
});
