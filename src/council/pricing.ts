// The price of each seat's tokens. A cost that a CLI reports stands; any other is estimated at API prices.

import { cachedPrices, type LoadedPrices, loadPrices } from "../catalog/catalog.ts";
import { findPrice, type Price, type Prices } from "../catalog/price.ts";
import { formatModel, parseModel, withoutVariant } from "../config/model-names.ts";
import type { Config } from "../config/schema.ts";
import type { Harnesses } from "../harness/harness.ts";
import { promptTokens, totalTokens, type Usage } from "../harness/usage.ts";
import type { Env } from "../platform/folders.ts";
import type { RunPlan } from "./plan.ts";
import { listedModel, type ModelLookup } from "./seating/models.ts";
import { modelsOf, seatsToAsk } from "./seating/seats.ts";

/** Tokens without a rate of their own cost what other input or output does. */
export function costAt(price: Price, usage: Usage): number {
  const { inputTokens = 0, outputTokens = 0, reasoningTokens = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = usage;
  const passed = (price.tiers ?? []).filter(({ above }) => (promptTokens(usage) ?? 0) > above);
  const rates = passed.sort((a, b) => a.above - b.above).at(-1) ?? price;
  const millionths =
    inputTokens * rates.input +
    cacheReadTokens * (rates.cacheRead ?? rates.input) +
    cacheWriteTokens * (rates.cacheWrite ?? rates.input) +
    outputTokens * rates.output +
    reasoningTokens * (rates.reasoning ?? rates.output);
  return Number((millionths / 1e6).toFixed(10));
}

/** `guess` stands in for tokens that were not reported. It is priced, but never shown as a count. */
export function withCost(usage: Usage | undefined, price: Price | undefined, guess?: Usage): Usage | undefined {
  const tokens = totalTokens(usage) === undefined ? guess : usage;
  if (usage?.cost !== undefined || !price || !tokens) return usage;
  const cost = costAt(price, tokens);
  return cost > 0 ? { ...usage, cost, estimatedCost: cost } : { ...usage, cost };
}

/** A price for a CLI's bare name holds for all its models. */
function configuredPrice({ prices = {} }: Config, spec: string): Price | undefined {
  const name = [withoutVariant(spec), parseModel(spec).harness].find((each) => Object.hasOwn(prices, each));
  return name === undefined ? undefined : prices[name];
}

interface PricingScope {
  config: Config;
  env: Env;
  harnesses: Harnesses;
  signal: AbortSignal;
}

function download({ config, env, signal }: PricingScope): Promise<LoadedPrices> {
  return loadPrices({ env, signal, offline: config.localOnly, readOnly: !config.runs.save });
}

export interface Quotes {
  /** By model, as the seats name them. */
  prices: Prices;
  /** Models whose calls would have no cost: they have no price, and their CLI will not report one. */
  unpriced: string[];
  /** Why the catalog could not be read. */
  catalogError?: string;
}

/** The prices that are known before any call: the config's, else the harness's own, else the catalog's. */
export async function quotePrices(models: string[], scope: PricingScope & ModelLookup): Promise<Quotes> {
  const quotes: Quotes = { prices: {}, unpriced: [] };
  let catalog: LoadedPrices | undefined;

  async function quote(spec: string): Promise<{ price?: Price; willBeReported?: boolean }> {
    const configured = configuredPrice(scope.config, spec);
    if (configured) return { price: configured };
    const ref = parseModel(spec);
    const harness = scope.harnesses.get(ref.harness);
    if (harness.models) {
      const listed = await listedModel(spec, scope);
      return { price: listed?.price, willBeReported: harness.reportsCost && !listed };
    }
    const model = ref.model ?? (await harness.defaultModel?.(scope.signal).catch(() => undefined));
    if (model === undefined) return { willBeReported: harness.reportsCost };
    catalog ??= await download(scope);
    return { price: findPrice(catalog.prices, formatModel({ ...ref, model })), willBeReported: harness.reportsCost };
  }

  for (const spec of new Set(models)) {
    const { price, willBeReported } = await quote(spec);
    if (price) quotes.prices[spec] = price;
    else if (!willBeReported) quotes.unpriced.push(spec);
  }
  return { ...quotes, catalogError: catalog?.error };
}

/** The prices of a run that is under way. */
export interface PriceList {
  /** `usedModel` is the one that answered for `model`, where its CLI tells. */
  priceOf(model: string, usedModel?: string): Price | undefined;
  /** Gives up a download that has not ended. */
  close(): void;
}

/** Nothing waits for the catalog. It is downloaded while the members think, and each reply is priced with what is there. */
export function openPriceList(plan: RunPlan, scope: Omit<PricingScope, "signal">): PriceList {
  const { config, env, harnesses } = scope;
  const closed = new AbortController();
  let catalog: Prices | undefined;

  function needsCatalog(spec: string): boolean {
    const { harness, model } = parseModel(spec);
    const isBareCommand = model === undefined && config.harnesses?.[harness] !== undefined;
    return !isBareCommand && !configuredPrice(config, spec) && harnesses.get(harness).reportsCost === false;
  }
  // A plan with prices has just tried the catalog.
  if (!plan.prices && modelsOf(seatsToAsk(plan, plan.hasChair)).some(needsCatalog)) {
    download({ ...scope, signal: closed.signal }).then(
      ({ prices }) => {
        catalog = prices;
      },
      () => {},
    );
  }

  return {
    priceOf(model, usedModel = model) {
      const configured = configuredPrice(config, model) ?? configuredPrice(config, usedModel);
      if (configured) return configured;
      const quoted = plan.prices?.[model];
      // A harness that lists its models knows their prices better than the catalog does.
      if (harnesses.get(parseModel(model).harness).models) return quoted;
      catalog ??= cachedPrices(env);
      return findPrice(catalog, usedModel) ?? quoted ?? findPrice(catalog, model);
    },
    close: () => closed.abort(),
  };
}
