import { expect, test } from "bun:test";
import { fails, scriptedCouncil } from "../support/council.ts";
import { reply } from "../support/reviews.ts";

const DIFF = "diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-let a = 1;\n+let a = 2;\n";
const POLICY = { review: { minFamilies: 2 }, fallbackModels: ["c/sonnet"] };
const reviewBy = (...models) => ({ mode: "review", task: "", models, context: { piped: DIFF } });

test("a council of too few families is refused before anyone is paid, in a review only", async () => {
  using council = scriptedCouncil(() => reply(), POLICY);
  await expect(council.run(reviewBy("a/opus", "b/haiku"))).rejects.toThrow("the experts are only of claude");
  expect(council.asked).toEqual([]);
  expect((await council.run({ models: ["a/opus", "b/haiku"] })).status).toBe("completed");
});

test("a fallback that leaves too few families makes the review inconclusive", async () => {
  using council = scriptedCouncil(() => reply(), POLICY);
  expect((await council.run(reviewBy("a/opus", "b/gpt-5"))).review.verdict).toBe("pass");
  council.respond = ({ model }) => (model === "b/gpt-5" ? fails("AUTH_FAILED") : reply());
  expect((await council.run(reviewBy("a/opus", "b/gpt-5"))).review).toMatchObject({
    verdict: "inconclusive",
    reason: "Fewer than 2 model families reviewed the change.",
  });
});
