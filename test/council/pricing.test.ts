import { expect, test } from "bun:test";
import fc from "fast-check";
import { parseModelsDev } from "../../src/catalog/models-dev.ts";
import { findPrice } from "../../src/catalog/price.ts";
import { costAt } from "../../src/council/pricing.ts";
import { formatRunCost } from "../../src/council/result.ts";
import { previewOf } from "../../src/council/runs/preview.ts";
import { renderPreview } from "../../src/report/preview.ts";
import { renderStats, statsOf } from "../../src/report/stats.ts";
import { listed, serveCatalogs } from "../support/catalogs.ts";
import { fails, scriptedCouncil } from "../support/council.ts";

const made = (id: string, cost: object, more = {}) => listed({ canonical_model_id: id, cost, ...more });
const LONG = { input: 4, output: 20, tier: { type: "context", size: 200_000 } };
const CATALOG = {
  openai: { models: { "gpt-9": made("openai/gpt-9", { input: 2, output: 10, cache_read: 0.2, tiers: [LONG] }) } },
  anthropic: {
    models: {
      "claude-opus-8": made(
        "anthropic/o8",
        { input: 5, output: 25 },
        { family: "claude-opus", release_date: "2026-09" },
      ),
      "claude-opus-7": made("anthropic/o7", { input: 15, output: 75 }, { family: "claude-opus", release_date: "2025" }),
    },
  },
  morph: { models: { auto: made("morph/auto", { input: 1, output: 1 }) } },
  reseller: { models: { "gpt-9": made("openai/gpt-9", { input: 99, output: 99 }) } },
};
const TOKENS = { inputTokens: 1000, cacheReadTokens: 3000, outputTokens: 100, reasoningTokens: 40 };
const COST = (1000 * 2 + 3000 * 0.2 + 140 * 10) / 1e6;
const ALONE = { mode: "compare", models: ["codex:gpt-9"] };

/** A council on CLIs that count tokens and report no cost. */
function unpricedCouncil(catalog: object = CATALOG, config = {}) {
  const catalogs = serveCatalogs(catalog);
  const council = scriptedCouncil(() => ({ text: "An answer.", usage: TOKENS }), config);
  Object.assign(council.env, catalogs.env);
  Object.assign(council.harness, { reportsCost: false, models: undefined });
  const removeFolders = council[Symbol.dispose];
  return Object.assign(council, {
    catalogs,
    [Symbol.dispose]() {
      catalogs[Symbol.dispose]();
      removeFolders();
    },
  });
}

test.each([
  ["codex:gpt-9#high", 2],
  ["copilot:GPT-9", 2],
  ["pi:openrouter/openai/gpt-9", 2],
  ["claude:opus", 5],
  ["claude:claude-opus-7", 15],
  ["pi:ollama/gpt-9", undefined],
  ["codex:gpt-10", undefined],
  ["copilot:auto", undefined],
  ["codex", undefined],
])("%s has its maker's price of %p", (spec, input) => {
  expect(findPrice(parseModelsDev(CATALOG).prices, spec)?.input).toBe(input);
});

test("a long prompt has its tier's rates, and cached tokens count towards its length", () => {
  const price = findPrice(parseModelsDev(CATALOG).prices, "codex:gpt-9");
  expect(costAt(price, { inputTokens: 200_000 })).toBe(0.4);
  expect(costAt(price, { inputTokens: 150_000, cacheWriteTokens: 100_000, outputTokens: 1000 })).toBe(1.02);
});

test("whatever the catalog gives as a cost, a price is never negative or made up", () => {
  const rate = fc.oneof(fc.double(), fc.jsonValue());
  fc.assert(
    fc.property(fc.record({ input: rate, output: rate, tiers: rate }, { requiredKeys: [] }), (cost) => {
      const price = parseModelsDev({ a: { models: { m: made("a/m", cost) } } }).prices["a/m"];
      return !price || (price.input === cost.input && price.input >= 0 && price.output >= 0);
    }),
    { seed: Number(process.env.FC_SEED ?? 1) },
  );
});

test("tokens are priced for the model that answered, and the figure is marked as an estimate", async () => {
  using council = unpricedCouncil();
  await council.run({ ...ALONE, overrides: { maxCost: 1 } });
  council.respond = () => ({ text: "An answer.", usage: TOKENS, model: "gpt-9" });
  const run = await council.run({ mode: "compare", models: ["gemini"] });

  expect(council.catalogs.asked).toEqual(["/models.dev"]);
  expect(run.usage).toMatchObject({ cost: COST, estimatedCost: COST });
  expect(run.metadata.cost).toMatchObject({ spent: COST, estimated: COST });
  expect(formatRunCost(run)).toBe("$0.0040 (estimated at API prices)");
  const stats = statsOf([{ run, project: null }], []);
  expect(stats.spend).toMatchObject({ tokens: 4140, cacheShare: 0.75, estimatedCost: COST });
  expect(renderStats(stats)).toMatch(/4,140 +\| 75% +\| \$0\.0040 \(estimated at API prices\)/);
});

test("a run does not wait for a catalog that never answers, and its cost stays unknown", async () => {
  const asked = Promise.withResolvers<void>();
  using council = unpricedCouncil(() => new Promise(() => asked.resolve()));
  council.respond = () => asked.promise.then(() => ({ text: "An answer.", usage: TOKENS }));
  const run = await council.run(ALONE);
  expect([run.success, run.warnings, run.usage.cost]).toEqual([true, [], undefined]);
});

test("the config's price beats the catalog's, and a reported cost beats both", async () => {
  using council = unpricedCouncil(CATALOG, { prices: { codex: { input: 1, output: 0 } } });
  expect((await council.run(ALONE)).usage.cost).toBe(0.004);
  council.respond = () => ({ text: "An answer.", usage: { ...TOKENS, cost: 7 } });
  expect(formatRunCost(await council.run(ALONE))).toBe("$7.00");
  expect(council.catalogs.asked).toEqual([]);
});

test("under a limit, a seat with no price is refused with the fix, also when the catalog is down", async () => {
  using council = unpricedCouncil(() => new Response("", { status: 503 }));
  const limited = (models) => council.run({ mode: "compare", models, overrides: { maxCost: 1 } });
  await expect(limited(["gemini"])).rejects.toThrow(/cannot limit gemini.*-m gemini:MODEL.*"prices": \{ "gemini":/);
  await expect(limited(["codex:gpt-9"])).rejects.toThrow("could not be loaded: HTTP 503");
  expect(council.asked).toEqual([]);
});

test("a limit counts a fallback's estimate, and leaves out a fallback with no price", async () => {
  using council = unpricedCouncil(CATALOG, { fallbackModels: ["gemini", "codex:gpt-9"], retry: { maxConcurrency: 1 } });
  council.respond = ({ model }) => (model === "opus" ? fails("AUTH_FAILED") : { text: "An answer.", usage: TOKENS });
  const run = await council.run({ ...ALONE, models: ["claude:opus", "copilot:gpt-9"], overrides: { maxCost: 0.003 } });
  expect(council.modelsAsked()).toEqual(["opus", "gpt-9"]);
  expect(run.experts[1].errorCode).toBe("COST_LIMIT");
  expect(run.warnings.join()).toContain("A fallback is left out. --max-cost cannot limit gemini");
});

test("the chair's input counts towards the refusal, since it starts with the experts", async () => {
  using council = scriptedCouncil(undefined, { chair: { model: "dear/model" }, maxCost: 0.0001 });
  await expect(council.run()).rejects.toThrow("The input alone would cost");
  expect(council.asked).toEqual([]);
});

test("under a limit, a model whose CLI turns out to report no cost is not asked again", async () => {
  using council = scriptedCouncil(() => ({ text: "An answer." }), { maxCost: 1, retry: { maxConcurrency: 1 } });
  const run = await council.run({ models: ["a/m1"], experts: ["arch", "ux"] });
  expect(council.modelsAsked().filter((model) => model === "a/m1")).toHaveLength(1);
  expect(run.experts[1]).toMatchObject({ errorCode: "COST_LIMIT", hint: expect.stringContaining("`prices`") });
});

test("a dry run opens with who sits and what it should cost", async () => {
  using council = unpricedCouncil();
  council.harness.defaultModel = async () => "gpt-9";
  const request = { mode: "compare", task: "Which queue?", models: ["codex", "qwen:other"] };
  const preview = previewOf(await council.service.plan(council.workspace(), request, { dry: true }));
  const cost = (preview.seats[0].inputTokens * 2 + 2000 * 10) / 1e6;
  expect(preview.seats.map(({ estimatedCost }) => estimatedCost)).toEqual([cost, null]);
  const [opening] = renderPreview(preview).split("===");
  expect(opening).toMatch(/^\| Seat.*\| codex .*\$0\.020.*unknown.*at API prices: \$0\.020.*No price is known/s);
});
