import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { optionLetters, readBallots, voteOf } from "../../src/decide/ballots.ts";
import { check } from "../support/property.ts";

const STORES = ["JWT", "Redis sessions"];
const under = (text: string) => `## RECOMMENDATION\n${text}\n\n## TOP RISK\nJWT`;
const vote = (text: string, options = STORES) => voteOf(under(text), options);

describe("among given options", () => {
  test.each([
    "Redis sessions",
    "\n**Redis sessions**\n\nJWT cannot be revoked.",
    "`redis sessions`.",
    "_REDIS SESSIONS._",
    "- Redis sessions",
    "B",
    "b.",
    "(B)",
    "Option B",
    "B. Redis sessions",
    "**B)** Redis sessions.",
    "Option B: Redis sessions",
    "B (Redis sessions)",
  ])("%p is a vote", (text) => expect(vote(text)).toBe("Redis sessions"));

  test.each([
    "",
    "Redis",
    "A. Redis sessions",
    "C",
    "2",
    "B. It can be revoked.",
    "A token is enough.",
    "Redis sessions?",
    "~~Redis sessions~~",
    "Not Redis sessions",
    "Redis sessions, if you can run it.",
    "JWT or Redis sessions",
    "It depends.\nRedis sessions",
    "I abstain",
  ])("%p is none", (text) => expect(vote(text)).toBeUndefined());

  test("two recommendations must agree, and a draft in thoughts is none", () => {
    expect(voteOf(`${under("JWT")}\nFinal recommendation: A`, STORES)).toBe("JWT");
    expect(voteOf(`${under("JWT")}\nFinal recommendation: B`, STORES)).toBeUndefined();
    expect(voteOf(`<think>\n${under("B")}\n</think>\n${under("JWT")}`, STORES)).toBe("JWT");
  });

  test("without the heading, only an option that is the whole answer counts", () => {
    const answers = ["**JWT**\n", "JWT\nis what I would avoid.", "JWT\n## TOP RISK\nTheft"];
    expect(answers.map((answer) => voteOf(answer, STORES))).toEqual(["JWT", undefined, undefined]);
  });

  test("names that differ only in their signs stay apart", () => {
    const options = ["C", "C*", "C++", "C#"];
    expect(options.map((option) => vote(option, options))).toEqual(options);
    expect(vote("**C**", options)).toBeUndefined();
  });

  test.each([[["Plan B", "Plan A"]], [["Go", "Rust", "c"]], [Array.from({ length: 27 }, (_, at) => `No ${at}`)]])(
    "%j have no letters",
    (options) => expect([optionLetters(options), vote("B", options)]).toEqual([[], undefined]),
  );

  test("the first line alone decides, and any word beside the name takes the vote away", () =>
    check(
      fc.property(fc.constantFrom(...STORES), fc.lorem({ mode: "sentences" }), fc.lorem(), (option, reasons, words) => {
        expect(vote(`${option}\n${reasons} ${STORES.join(", ")}`)).toBe(option);
        expect([vote(`${words} ${option}`), vote(`${option}, ${words}`)]).toEqual([undefined, undefined]);
      }),
    ));
});

describe("with no options given", () => {
  test.each([
    ["**Redis sessions**\nThey can be revoked.", "Redis sessions"],
    ["Do not migrate.", "Do not migrate"],
    [".NET", ".NET"],
    ["消息队列。", "消息队列"],
    ["", undefined],
    ["I abstain.", undefined],
    ["Kafka?", undefined],
    ["My pick:\nSigned cookies", undefined],
    ["There are several things to weigh here, and each of them matters.", undefined],
  ])("%p names %p", (text, name) => expect(vote(text, [])).toBe(name));

  const camps = (names: string[]) => {
    const members = names.map((name) => ({ agent: name, success: true, text: under(name) }));
    return [...new Set(readBallots(members, []).map(({ option }) => option))];
  };

  test("spellings of one name are counted under the first", () => {
    expect(camps(["Node.js", "NodeJS", "node js", "Python 3", "python-3"])).toEqual(["Node.js", "Python 3"]);
  });

  test.each([
    [["Redis", "Redis Cluster", "not Redis"]],
    [["MySQL to Postgres", "Postgres to MySQL"]],
    [["C", "C++", "C#"]],
    [["HTTP", "HTTPS"]],
    [["Python 3.1", "Python 31", "Python 3.12"]],
  ])("%j stay apart", (names) => expect(camps(names)).toEqual(names));
});
