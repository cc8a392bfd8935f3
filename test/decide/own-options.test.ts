import { expect, test } from "bun:test";
import fc from "fast-check";
import { groupOwnOptions, readOwnOption } from "../../src/decide/own-options.ts";
import { check } from "../support/property.ts";

test.each([
  ["**Redis sessions**\nThey can be revoked.", "Redis sessions"],
  ["1. PostgreSQL (managed)", "PostgreSQL"],
  ["I would use Node.js because the team knows it.", "Node.js"],
  ["SQLite — one file, no server.", "SQLite"],
  ["Kafka over RabbitMQ", "Kafka"],
  ["Not JWT; use Redis", "Redis"],
  ["My pick:\nSigned cookies", "Signed cookies"],
  ["Redis is the best fit.", "Redis"],
  ["Go", "Go"],
  ["No.", "No"],
  ["No. The cost is too high.", "No"],
  ["Do not migrate", "Do not migrate"],
  ["Do nothing", "Do nothing"],
  ["Migrate from MySQL to Postgres", "Migrate from MySQL to Postgres"],
  ["Keep Redis", "Redis"],
  ["Рекомендую Kafka, потому что нужен повтор.", "Kafka"],
  ["建议采用消息队列，因为可以削峰。", "消息队列"],
  ["", undefined],
  ["It depends on the load.", undefined],
  ["Kafka or RabbitMQ", undefined],
  ["Kafka, if you can run it.", undefined],
  ["Not JWT.", undefined],
  ["I cannot say.", undefined],
  ["I cannot say. Tell me more.", undefined],
  ["JWT is popular.", undefined],
  ["JWT is the best known, and the most misused.", undefined],
  ["JWT is not the best.", undefined],
  ["There are several things to weigh.", undefined],
  ["Looking at the criteria, several designs fit.", undefined],
  ["Kafka?", undefined],
  ["Here is my analysis:\n", undefined],
  ["Don't know", undefined],
])("%p names %p", (text, name) => {
  expect(readOwnOption(text)).toBe(name);
});

const camps = (topic: string, ...names: string[]) => [...new Set(groupOwnOptions(names, topic).values())];

test("equal names are grouped under the first spelling", () => {
  expect(camps("Database", "PostgreSQL", "postgres", "Postgres database", "MongoDB", "Mongo")).toEqual([
    "PostgreSQL",
    "MongoDB",
  ]);
  expect(camps("Session storage", "Redis sessions", "Redis", "Redis-backed session", "JWTs", "a JWT")).toEqual([
    "Redis sessions",
    "JWTs",
  ]);
  expect(camps("Runtime", "Node.js", "NodeJS", "node", "K8s", "Kubernetes")).toEqual(["Node.js", "K8s"]);
  expect(camps("Связь", "Общая база", "общую базу")).toEqual(["Общая база"]);
});

test.each([
  ["Cache", ["Redis", "Redis Cluster"]],
  ["Redis or Redis Cluster?", ["Redis", "Redis Cluster"]],
  ["MySQL or Postgres?", ["Managed MySQL", "Managed Postgres"]],
  ["Direction", ["MySQL to Postgres", "Postgres to MySQL"]],
  ["Language", ["C", "C++", "C#"]],
  ["Version", ["Python 3.1", "Python 31", "Python 3.12"]],
  ["Migrate or not?", ["Migrate now", "Do not migrate now"]],
  ["Cache or not?", ["Redis", "not Redis"]],
])("for %p, %p stay apart", (topic, names) => {
  expect(camps(topic, ...names)).toEqual(names);
});

test("any text gives a name on one line, or none, and every name gets a group", () => {
  check(
    fc.property(fc.array(fc.oneof(fc.string({ unit: "grapheme" }), fc.lorem())), (texts) => {
      const names = texts.flatMap((text) => readOwnOption(text) ?? []);
      const groups = groupOwnOptions(names, "Topic");
      for (const name of names) {
        expect(name).toMatch(/^[^\n]+$/);
        expect(names).toContain(groups.get(name));
      }
    }),
    100,
  );
});
