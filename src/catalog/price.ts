// What a model's tokens cost at its maker's API, and how the name that a CLI uses is found among those prices.

import * as v from "valibot";
import { bareName, parseModel } from "../config/model-names.ts";

const dollars = v.pipe(v.number(), v.finite(), v.minValue(0));

const RATES = {
  input: dollars,
  output: dollars,
  reasoning: v.optional(dollars),
  cacheRead: v.optional(dollars),
  cacheWrite: v.optional(dollars),
};

/** US dollars for a million tokens. A tier's rates hold for a whole request whose prompt has over `above` tokens. */
export const PriceSchema = v.object({
  ...RATES,
  tiers: v.optional(v.array(v.object({ ...RATES, above: v.number() }))),
});

export type Price = v.InferOutput<typeof PriceSchema>;

/** By `maker/model`. */
export type Prices = Record<string, Price>;

/**
 * The price of a model, written as for `-m`. A CLI may leave its own name off, as in `claude:opus` and `kimi:k3`.
 * A model that is named with a provider has its maker's price only if the name says so: `ollama/qwen3-32b` has none.
 */
export function findPrice(prices: Prices, spec: string): Price | undefined {
  const { harness, model } = parseModel(spec);
  if (model === undefined) return undefined;
  const providers = model.split("/").slice(0, -1);
  const names = [model, `${harness}-${model}`].map(bareName);
  const found = Object.keys(prices).find((id) => {
    const maker = id.slice(0, id.indexOf("/"));
    return names.includes(bareName(id)) && (providers.length === 0 || providers.includes(maker));
  });
  return found === undefined ? undefined : prices[found];
}
