import { expect, test } from "bun:test";
import { scriptedCouncil } from "../support/council.ts";

test.each([
  ["nobody reports a cost", undefined, undefined, undefined],
  ["one member is free and the others report none", 0, undefined, undefined],
  ["one member reports a cost", 0.25, undefined, 0.25],
  ["every member is free", 0, 0, 0],
])("where %s (%p, %p), the run's cost is %p", async (_, first, others, total) => {
  using council = scriptedCouncil(({ model }) => ({
    text: "Use a log.",
    usage: { inputTokens: 10, cost: model === "a/m1" ? first : others },
  }));
  const { usage, metadata } = await council.run();
  expect([usage.inputTokens, usage.cost, metadata.cost.spent]).toEqual([60, total, total]);
});
