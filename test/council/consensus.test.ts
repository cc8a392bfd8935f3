import { expect, test } from "bun:test";
import fc from "fast-check";
import * as v from "valibot";
import { analyzeConsensus } from "../../src/council/consensus.ts";
import { ConsensusSchema } from "../../src/council/result.ts";
import { renderConsensus } from "../../src/report/markdown.ts";
import { check } from "../support/property.ts";
import { answer, failed } from "../support/runs.ts";

const of = (...texts: string[]) => analyzeConsensus(texts.map((text, index) => answer(`e${index + 1}`, text)));

test("the score is the mean Jaccard index over words of four or more letters, less stop words", () => {
  expect(of("Use the Redis cache with tokens", "A redis cache should have a queue", "Postgres, then a token")).toEqual({
    experts: 3,
    averageSimilarity: 0.25,
    agreement: "medium",
    pairs: [
      { left: "e1", right: "e2", similarity: 0.5 },
      { left: "e1", right: "e3", similarity: 0.25 },
      { left: "e2", right: "e3", similarity: 0 },
    ],
    sharedTerms: ["redis", "cache", "tokens"],
    uniqueTerms: { e1: [], e2: ["queue"], e3: ["postgres"] },
    summary: expect.stringContaining("not whether they agree"),
  });
});

test("Russian words count as the same in any form", () => {
  const consensus = of("Нужно хранить сессии в надёжной базе", "Сессиями хранит надежная база, потому что это так");
  expect(consensus.sharedTerms).toEqual(["хранить", "сессии", "надежной", "базе"]);
  expect(consensus.averageSimilarity).toBe(1);
});

test("Chinese is compared without spaces", () => {
  const near = of("我们应该使用缓存和消息队列", "消息队列与Redis缓存");
  expect(near.agreement).toBe("high");
  expect(near.sharedTerms).toContain("缓存");
  expect(near.uniqueTerms.e2).toEqual(["redis"]);
  expect(of("我们应该使用缓存", "我们应该使用加密").averageSimilarity).toBe(0);
});

test("there is no score under two answers, and a failure is no answer", () => {
  const consensus = analyzeConsensus([
    answer("a", "Redis cache"),
    failed("b", { text: "Redis cache" }),
    answer("c", " "),
  ]);
  expect(consensus).toMatchObject({ experts: 1, averageSimilarity: null, agreement: null, pairs: [] });
  expect(renderConsensus(consensus)).toBe(`## Consensus (shared wording)\n\n${consensus.summary}`);
});

test("the lists of terms are bounded", () => {
  const words = (prefix: string) => Array.from({ length: 30 }, (_, index) => `${prefix}${index}`).join(" ");
  const consensus = of(`${words("both")} ${words("mine")}`, words("both"));
  expect([consensus.sharedTerms.length, consensus.uniqueTerms.e1.length]).toEqual([15, 8]);
});

test("the report keeps a name inside its cell", () => {
  const report = renderConsensus(analyzeConsensus([answer("a|<b>", "Redis cache"), answer("c", "Redis queue")]));
  expect(report).toContain("| a\\|&lt;b> and c | 0.33 |");
  expect(report).toContain("Used by most: redis.\n\n- Only a|&lt;b>: cache\n- Only c: queue");
});

test("any answers give a valid score from 0 to 1, in any order", () => {
  const text = fc.oneof(fc.string({ unit: "grapheme" }), fc.lorem()).filter((each) => each.trim() !== "");
  check(
    fc.property(text, text, (left, right) => {
      const { averageSimilarity } = v.parse(ConsensusSchema, of(left, right));
      expect(averageSimilarity).toBeWithin(0, 1.0001);
      expect(of(right, left).averageSimilarity).toBe(averageSimilarity);
    }),
  );
});
