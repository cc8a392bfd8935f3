import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { optionLetters } from "../../src/decide/option-mentions.ts";
import { readVote } from "../../src/decide/read-vote.ts";
import { check } from "../support/property.ts";

const STORES = ["JWT", "Redis sessions"];

/** Each text whose reading differs from `expected`, with that reading. */
const misread = (texts: string[], options: string[], expected: string | undefined) =>
  texts.map((text) => [text, readVote(text, options)]).filter(([, vote]) => vote !== expected);

describe("between JWT and Redis sessions", () => {
  const forRedis = {
    "by name": [
      "Redis sessions",
      "**Redis sessions**\n\nJWT cannot be revoked before it expires, and revocation is the first criterion.",
      "`redis sessions`.",
      '"Redis Sessions" — revocation is one DEL.',
      "### ✅ Redis sessions",
      "- Redis",
      "Redis, because JWT can't be revoked.",
      "Redis sessions because if a token leaks you can end it.",
      "Redis sessions: no denylist needed.",
      "Redis sessions - both simple and revocable",
      "Redis sessions with a 24 h TTL",
      "Redis sessions, although they cost more to run.",
      "Redis-backed sessions.",
      "Sessions in Redis",
      "Redis sessions (JWT has no revocation)",
      "Redis sessions\nUse JWT only for calls between services.",
      "Redis sessions. If you ever go multi-region, use JWT.",
      "Redis sessions\nRunner-up: JWT",
      "Redis sessions\n- JWT: needs a denylist\n- Redis sessions: one DEL",
      "Redis sessions — instant revocation. JWT would need a denylist.",
      "Redis sessions as they allow revocation and JWT does not.",
      "Redis sessions\n\nReasons:\n1. Revocation\n2. Simplicity",
    ],
    "by letter or number": [
      "Option B",
      "option b.",
      "B",
      "B) Redis sessions",
      "(B) Redis",
      "B. It makes revocation immediate.",
      "**2.** Redis",
      "2",
      "#2",
      "(2)",
      "Option 2: Redis sessions",
      "Option B (Redis sessions) is the best fit.",
      "Redis sessions (Option B)",
      "Option B. JWT cannot be revoked.",
      "I pick B over A.",
      "The second option.",
      "B is better than A",
    ],
    "in a sentence": [
      "Not JWT; use Redis",
      "Not JWT but Redis sessions.",
      "Redis, not JWT.",
      "Use Redis sessions and not JWT",
      "I recommend Redis sessions over JWT.",
      "I’d go with **Redis sessions** rather than JWT",
      "For a team of this size I would choose Redis for its instant revocation.",
      "Instead of JWT, use Redis.",
      "JWT is tempting, but I recommend Redis sessions.",
      "While JWT scales well, Redis sessions are the better choice.",
      "Both would work, but my pick is Redis sessions.",
      "Don't use JWT. Use Redis.",
      "JWT? No. Redis sessions.",
      "Many teams use JWT. I recommend Redis sessions.",
      "We use JWT today. Switch to Redis sessions.",
      "Given the need for revocation, Redis sessions.",
      "The best option is Redis sessions.",
      "My choice:\nRedis sessions",
      "~~JWT~~ Redis sessions",
      "JWT looks better on paper, but Redis sessions are the right call.",
      "Option A: JWT is a poor fit. Go with option B.",
      "1. Revocation matters most.\n2. So use Redis sessions.",
    ],
    "in other languages": [
      "Рекомендую Redis, потому что JWT нельзя отозвать.",
      "Не JWT, а Redis.",
      "JWT не подходит, поэтому Redis.",
      "Вариант Б",
      "Второй вариант.",
      "Лучший вариант — Redis sessions.",
      "Для этого проекта выбираю Redis вместо JWT",
      "我推荐使用Redis，因为JWT无法撤销。",
      "不要用JWT，建议采用 Redis sessions。",
      "方案B",
      "选择Redis而不是JWT",
      "Redis更合适。",
      "Redis sessionsを推奨します。",
      "Recomiendo Redis en lugar de JWT.",
      "Opción B",
      "Je recommande Redis plutôt que JWT.",
      "Ich empfehle Redis statt JWT.",
      "Nicht JWT, sondern Redis.",
      "Redis sessions\nJWT-tunnusta ei voi mitätöidä.",
    ],
  };
  test.each(Object.keys(forRedis))("a vote is read %s", (kind) => {
    expect(misread(forRedis[kind], STORES, "Redis sessions")).toEqual([]);
  });

  test("the first option is read too", () => {
    const texts = [
      "A",
      "A.",
      "A) JWT",
      "1. JWT",
      "JWTs",
      "JWT for sessions",
      "Use JWT with a short expiry.",
      "Вариант А",
    ];
    expect(misread(texts, STORES, "JWT")).toEqual([]);
  });

  const unclear = {
    "names none": [
      "",
      "It depends.",
      "Cookie sessions",
      "Use sessions in Postgres.",
      "Option C",
      "3",
      "A good question.",
    ],
    "names both": [
      "JWT or Redis sessions",
      "JWT, or Redis sessions",
      "JWT, Redis sessions",
      "JWT / Redis",
      "Use JWT + Redis sessions",
      "Either JWT or Redis would do.",
      "Both JWT and Redis sessions.",
      "Use JWT for the API and Redis for the web app.",
      "Use JWT for the API. Use Redis sessions for the web app.",
      "JWT\nPros: stateless\nRedis sessions\nPros: revocable",
      "1. Redis sessions\n2. JWT",
      "JWT is better for scale. Redis is better for revocation.",
      "JWT 或 Redis 都可以",
      "JWT или Redis",
    ],
    "contradicts itself": [
      "Option A: Redis sessions",
      "Option A (Redis sessions)",
      "1. Redis sessions",
      "JWT. No, wait: Redis sessions.",
      "I would use JWT. But it is wrong.",
      "Redis sessions\nUse JWT + Redis sessions",
      "Option A: Redis sessions\nUse Redis.",
      "JWT\nOn reflection, I choose Redis sessions.",
    ],
    "sets a condition": [
      "JWT if you are small, otherwise Redis.",
      "If revocation matters, use Redis sessions.",
      "Use JWT, unless you need revocation.",
      "JWT (if you can live without revocation)",
      "It depends. Use JWT for small apps; large ones need more.",
      "Если нужен отзыв, выбирайте Redis",
      "如果需要撤销，推荐Redis",
      "Should we use JWT?",
      "Maybe JWT.",
      "JWT would be my pick, were it not for revocation.",
      "I would use JWT, but revocation rules it out.",
    ],
    "only rejects": [
      "Not JWT.",
      "Anything but JWT.",
      "Neither JWT nor Redis sessions.",
      "I would not recommend JWT.",
      "I would not, however, recommend JWT.",
      "I don't think I would pick JWT.",
      "I recommend against JWT",
      "I recommend avoiding JWT.",
      "Stop using JWT",
      "JWT: no.",
      "JWT — not recommended",
      "JWT (not viable)",
      "❌ JWT",
      "JWT is best avoided.",
      "JWT isn't the best option.",
      "JWT for sessions is a mistake.",
      "The weakest: JWT",
      "Rejected\nJWT",
      "Avoid cookies, JWT, and the like.",
      "Не рекомендую JWT",
      "Худший вариант — JWT",
      "我不推荐JWT",
      "JWTを推奨しません",
      "No recomiendo JWT",
      "Je ne recommande pas JWT",
      "Ich empfehle JWT nicht.",
    ],
    "only remarks": [
      "JWT makes revocation painful.",
      "JWT: hard to revoke.\nRedis sessions fit the criteria.",
      "JWT, unlike Redis, cannot be revoked.",
      "JWT, because it cannot be revoked, is out.",
      "JWT over plain HTTP is unsafe.",
      "JWT is the best known, and the most misused.",
      "JWT比Redis差",
      "Here are the candidates.\nJWT: stateless.",
      "JWT, though popular, cannot be revoked.",
      "JWT (stateless) is hard to revoke.",
      "It is tempting to use JWT.",
      "Some people recommend JWT.",
      "Nothing is better than JWT at leaking.",
      "En suosittele JWT",
      "1. Revocation matters most.",
    ],
  };
  test.each(Object.keys(unclear))("there is no vote where the answer %s", (kind) => {
    expect(misread(unclear[kind], STORES, undefined)).toEqual([]);
  });
});

test.each([
  [["Redis", "Redis Cluster"], "Use Redis Cluster.", "Redis Cluster"],
  [["Redis", "Redis Cluster"], "Plain Redis, not Redis Cluster.", "Redis"],
  [["Redis", "Redis Cluster"], "Redis, because a cluster is overkill.", "Redis"],
  [["Redis", "Redis Cluster"], "Redis, in cluster mode.", undefined],
  [["Redis", "Redis Cluster"], "Use Redis with clustering.", undefined],
  [["Redis sessions", "Redis streams"], "Use Redis.", undefined],
  [["Java", "JavaScript"], "JavaScript.", "JavaScript"],
  [["SQL", "NoSQL"], "Go with NoSQL.", "NoSQL"],
  [["PostgreSQL", "MongoDB"], "Postgres.", "PostgreSQL"],
  [["Python 3.12", "Python 3.1"], "Use Python 3.1.", "Python 3.1"],
  [["PostgreSQL 15", "MySQL"], "PostgreSQL 16.", undefined],
  [["C++", "C#", "C"], "I pick C#.", "C#"],
  [["C", "Rust", "Go"], "C.", "C"],
  [["Go", "Rust"], "Go with Rust.", "Rust"],
  [["Go", "Rust"], "I would go with Go.", "Go"],
  [["Plan B", "Plan A"], "Plan A.", "Plan A"],
  [["3 replicas", "2 replicas", "1 replica"], "1", undefined],
  [["Node.js", "Deno"], "Use NodeJS.", "Node.js"],
  [["Yes", "No"], "No. No migration is worth that.", "No"],
  [["Yes", "No"], "Yes, no question.", "Yes"],
  [["Migrate", "Do not migrate"], "Do not migrate.", "Do not migrate"],
  [["Migrate", "Do not migrate"], "Don't migrate.", undefined],
  [["No cache", "Redis"], "Use a cache.", undefined],
  [["Move from MySQL to Postgres", "Wait"], "MySQL.", undefined],
  [["Keep the monolith", "Split into services"], "The monolith.", "Keep the monolith"],
  [["Keep the monolith", "Split into services"], "Split the difference.", undefined],
  [["Build in-house", "Buy"], "Build on a vendor's kit.", undefined],
  [["Redis (managed)", "Redis (self-hosted)"], "I recommend Redis (self-hosted).", "Redis (self-hosted)"],
  [["< 10 ms", "> 10 ms"], "< 10 ms", "< 10 ms"],
  [["Монолит", "Микросервисы"], "Рекомендую остаться, а не дробить", undefined],
  [["Монолит", "Очередь задач"], "Выбираю очередь задач вместо монолита.", "Очередь задач"],
  [["Kafka", "Общая база"], "Советую общую базу.", "Общая база"],
  [["单体架构", "微服务架构"], "建议采用微服务。", "微服务架构"],
])("among %p, %p is %p", (options, text, vote) => {
  expect(readVote(text, options)).toBe(vote);
});

test("options get letters unless one could be taken for a name", () => {
  expect(optionLetters(["JWT", "Use a cache", "Plan X"])).toEqual(["A", "B", "C"]);
  expect(optionLetters(["Go", "Rust", "C++"])).toEqual([]);
});

describe("for any options", () => {
  const word = fc.stringMatching(/^[QXZ][a-z]{3}[kq]$/);
  const name = fc.array(word, { minLength: 1, maxLength: 3 });
  const options = fc
    .uniqueArray(name, { minLength: 2, maxLength: 5, selector: (words) => [...new Set(words)].sort().join() })
    .map((names) => names.map((words) => words.join(" ")));
  const dress = fc.constantFrom("%", "**%**", "`%`", '"%"', "_%_");

  test("the chosen one is read, wherever it is on the list and whatever is said of another", () => {
    const form = fc.constantFrom(
      "X",
      "X, not Y.",
      "Not Y; use X",
      "I prefer X over Y",
      "X\n\nY is fine too.",
      "Не Y, а X",
    );
    check(
      fc.property(options, fc.nat(), form, dress, (names, place, text, style) => {
        const [chosen, other] = [0, 1].map((offset) => names[(place + offset) % names.length]);
        const answer = text.replace(/[XY]/g, (slot) => style.replace("%", slot === "X" ? chosen : other));
        expect(readVote(answer, names)).toBe(chosen);
      }),
    );
  });

  test("one that is refused, or offered beside another, is never counted", () => {
    const form = fc.constantFrom(
      "Not X",
      "Avoid X.",
      "X or Y",
      "X and Y",
      "X is wrong",
      "X if Y fails",
      "不推荐X",
      "X?",
    );
    check(
      fc.property(options, form, dress, (names, text, style) => {
        const answer = text.replace(/[XY]/g, (slot) => style.replace("%", names[slot === "X" ? 0 : 1]));
        expect(readVote(answer, names)).toBeUndefined();
      }),
    );
  });

  test("any text gives one of them or nothing", () => {
    const piece = fc.oneof(
      fc.string({ unit: "grapheme" }),
      fc.constantFrom("(", ")", "use", "not", "B", "1.", "\n", ","),
    );
    check(
      fc.property(fc.array(fc.string(), { maxLength: 4 }), fc.array(piece), (names, pieces) => {
        expect([...names, undefined]).toContain(readVote([...pieces, names[0]].join(" "), names));
      }),
    );
  });
});
