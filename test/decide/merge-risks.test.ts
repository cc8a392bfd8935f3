import { expect, test } from "bun:test";
import { mergeRisks } from "../../src/decide/count-votes.ts";
import { STORES } from "../support/ballots.ts";

/** Members are named by their place. The last one votes for JWT, which wins. */
function groups(...risks: string[]) {
  const ballots = risks.map((topRisk, at) => ({
    member: `${at}`,
    option: STORES[at === risks.length - 1 ? 0 : 1],
    topRisk,
  }));
  return mergeRisks(ballots, STORES, "JWT").map(({ members, signal }) => `${signal} ${members.join("")}`);
}

test("one risk in three wordings is a high signal", () => {
  expect(
    groups(
      "Redis becomes a single point of failure: if it goes down, nobody can log in.",
      "**Availability.** The session store is a single point of failure on every request's hot path.",
      "The biggest risk is memory growth when TTLs are missing, leading to evictions.",
      "The biggest risk is that you add a single point of failure that needs replication and failover.",
      "A stolen token stays valid until it expires.",
    ),
  ).toEqual(["high 013", "notable 4", "notable 2"]);
});

test("risks merge in Russian and Chinese", () => {
  expect(
    groups(
      "Главный риск — единая точка отказа.",
      "Redis становится единой точкой отказа",
      "Главный риск — утечка ключа.",
    ),
  ).toEqual(["notable 01", "notable 2"]);
  expect(groups("最大的风险是单点故障。", "Redis 成为单点故障", "最大的风险是密钥泄露。")).toEqual([
    "notable 01",
    "notable 2",
  ]);
});

test("risks that share only the option's name and the question's words stay apart, and 'none' is no risk", () => {
  expect(
    groups(
      "The main risk in this choice: Redis sessions are slow.",
      "The main risk in this choice: Redis sessions cost money.",
      "N/A",
    ),
  ).toEqual(["notable 0", "notable 1"]);
});
