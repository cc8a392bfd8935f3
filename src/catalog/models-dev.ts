// Reads https://models.dev/api.json.
import * as v from "valibot";
import { ConsiliumError } from "../platform/errors.ts";
import { isLoopback } from "../platform/http.ts";
import { isObject } from "../platform/outside-json.ts";
import { isRouterOrAudio, isTextOnly, keepHighestPrice, type Listing, ModelIdSchema, type Offer } from "./listing.ts";
import { type Price, PriceSchema, type Prices } from "./price.ts";

/** These list a price of 0 because a subscription pays. */
const PAID_PLAN = /(^|-)(plan|pass|subscription)(-|$)|^(gitlab|github-copilot|opencode-go)(-|$)/;

/** As their entries in models.dev say: NaN and Zeldoc serve only subscribers, and Pendra runs on its customers' GPUs. */
const PAID_OTHERWISE = ["nan", "zeldoc", "pendra"];

/** Its SDK runs models on the user's machine, so it has no address that would give it away. */
const LOCAL_RUNTIME = "qvac";

const tokens = v.nullish(v.pipe(v.number(), v.finite(), v.minValue(0)), 0);
const modalities = v.nullish(v.object({ output: v.array(v.string()) }), { output: ["text"] });

const ProviderSchema = v.object({
  env: v.fallback(v.array(v.pipe(v.string(), v.regex(/^\w+$/))), () => []),
  api: v.fallback(v.string(), ""),
  // Not copied entry by entry: only the few at price 0 are worth checking.
  models: v.custom<Record<string, unknown>>(isObject),
});

const ModelSchema = v.object({
  name: v.nullish(v.string()),
  family: v.nullish(v.string(), ""),
  canonical_model_id: v.nullish(v.string()),
  type: v.nullish(v.string(), "chat"),
  status: v.nullish(v.string()),
  tool_call: v.nullish(v.boolean(), false),
  reasoning: v.nullish(v.boolean(), false),
  structured_output: v.nullish(v.boolean(), false),
  release_date: v.nullish(v.string()),
  modalities,
  limit: v.object({ context: tokens, input: tokens, output: tokens }),
});

interface Listed {
  providerID: string;
  modelID: string;
  model: Record<string, unknown>;
}

export function parseModelsDev(document: unknown): Listing {
  const providers = new Map<string, string[]>();
  const found: { offer: Offer; family: string }[] = [];
  const dearest = { byModel: new Map<string, number>(), byFamily: new Map<string, number>() };
  const all: Listed[] = [];
  let malformed = 0;

  for (const [providerID, entry] of Object.entries(isObject(document) ? document : {})) {
    const provider = v.safeParse(ProviderSchema, entry);
    if (!provider.success || !/^\w[\w.-]*$/.test(providerID)) {
      malformed += 1;
      continue;
    }
    const { env, api, models } = provider.output;
    providers.set(providerID, env);
    const local = isLoopback(api) || providerID === LOCAL_RUNTIME;
    const isPrepaid = PAID_PLAN.test(providerID) || PAID_OTHERWISE.includes(providerID);
    for (const [modelID, model] of Object.entries(models)) {
      if (!isObject(model)) {
        malformed += 1;
        continue;
      }
      all.push({ providerID, modelID, model });
      const price = isObject(model.cost) ? model.cost.output : undefined;
      if (typeof price === "number" && price > 0) {
        keepHighestPrice(dearest.byModel, model.canonical_model_id ?? `${providerID}/${modelID}`, price);
        keepHighestPrice(dearest.byFamily, model.family || undefined, price);
      }
      if (isPrepaid || !costsNothing(model.cost)) continue;

      const free = v.safeParse(ModelSchema, model);
      if (!free.success || !v.is(ModelIdSchema, modelID)) {
        malformed += 1;
      } else if (isUsable(modelID, free.output)) {
        const offer: Offer = { providerID, modelID, ...describe(modelID, free.output) };
        if (local) offer.local = true;
        found.push({ offer, family: free.output.family });
      }
    }
  }
  if (providers.size === 0) throw new ConsiliumError("the answer lists no providers");

  const offers = found.map(({ offer, family }) => ({
    ...offer,
    siblingPrice: dearest.byModel.get(offer.canonicalID ?? "") ?? dearest.byFamily.get(family),
  }));
  return { offers, providers: Object.fromEntries(providers), notFree: [], prices: makersPrices(all), malformed };
}

const PricedSchema = v.object({
  family: v.nullish(v.string()),
  canonical_model_id: v.nullish(v.string()),
  release_date: v.nullish(v.string(), ""),
  modalities,
  cost: v.looseObject({ tiers: v.nullish(v.array(v.looseObject({ tier: v.object({ size: v.number() }) }))) }),
});

/**
 * What each model costs at its maker, who is the provider that canonical ids name. A family, such as "claude-opus",
 * has the price of its newest model, as that is what a CLI takes the name for.
 */
function makersPrices(all: Listed[]): Prices {
  const makers = new Set(all.map(({ model }) => makerOf(model)));
  const byModel: Prices = {};
  const newest = new Map<string, { released: string; price: Price }>();
  for (const { providerID, modelID, model } of all) {
    if (!makers.has(providerID) || (makerOf(model) ?? providerID) !== providerID) continue;
    const priced = v.safeParse(PricedSchema, model);
    if (!priced.success || !isTextOnly(priced.output.modalities.output) || isRouterOrAudio(modelID)) continue;
    const { cost, family, release_date: released } = priced.output;
    const tiers = cost.tiers?.map((rates) => ({ ...withOurNames(rates), above: rates.tier.size }));
    const price = v.safeParse(PriceSchema, { ...withOurNames(cost), tiers });
    if (!price.success) continue;
    byModel[`${providerID}/${modelID}`] = price.output;
    const familyID = `${providerID}/${family}`;
    if (family && released > (newest.get(familyID)?.released ?? "")) {
      newest.set(familyID, { released, price: price.output });
    }
  }
  for (const [familyID, { price }] of newest) byModel[familyID] ??= price;
  return byModel;
}

function makerOf({ canonical_model_id: id }: Listed["model"]): string | undefined {
  return typeof id === "string" ? id.split("/")[0] : undefined;
}

function withOurNames(rates: Record<string, unknown>): object {
  return { ...rates, cacheRead: rates.cache_read, cacheWrite: rates.cache_write };
}

/** A missing price is not a price of 0, and a long prompt must be free too. */
export function costsNothing(cost: unknown): boolean {
  if (!isObject(cost) || cost.input !== 0 || cost.output !== 0 || cost.reasoning) return false;
  return [cost.tiers ?? [], cost.context_over_200k ?? []].flat().every(costsNothing);
}

type Model = v.InferOutput<typeof ModelSchema>;

function isUsable(modelID: string, { tool_call, status, type, modalities, family, limit }: Model): boolean {
  const isChat = type === "chat" && isTextOnly(modalities.output) && !isRouterOrAudio(modelID, family);
  return isChat && tool_call && limit.context > 0 && status !== "deprecated";
}

function describe(modelID: string, model: Model): Omit<Offer, "providerID" | "modelID"> {
  return {
    name: model.name ?? modelID,
    context: Math.min(model.limit.context, model.limit.input || model.limit.context),
    outputLimit: model.limit.output,
    reasoning: model.reasoning,
    structuredOutput: model.structured_output,
    releaseDate: model.release_date ?? undefined,
    canonicalID: model.canonical_model_id ?? undefined,
  };
}
