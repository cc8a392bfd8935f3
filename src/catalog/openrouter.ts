// Reads https://openrouter.ai/api/v1/models.
import * as v from "valibot";
import { ConsiliumError } from "../platform/errors.ts";
import { isRouterOrAudio, isTextOnly, keepHighestPrice, type Listing, ModelIdSchema, type Offer } from "./listing.ts";

/** Dollars a token, as a string. A router has "-1". */
const price = v.nullish(v.union([v.pipe(v.string(), v.nonEmpty(), v.transform(Number)), v.number()]));
const amount = v.pipe(v.number(), v.finite(), v.minValue(0));

const ModelSchema = v.object({
  id: ModelIdSchema,
  canonical_slug: v.nullish(v.string()),
  name: v.nullish(v.string()),
  created: v.nullish(v.pipe(amount, v.maxValue(1e11))),
  context_length: amount,
  expiration_date: v.nullish(v.string()),
  pricing: v.nullish(v.object({ prompt: price, completion: price, request: price, internal_reasoning: price }), {}),
  architecture: v.nullish(
    v.object({ output_modalities: v.nullish(v.array(v.string()), ["text"]), tokenizer: v.nullish(v.string(), "") }),
    {},
  ),
  top_provider: v.nullish(v.object({ max_completion_tokens: v.nullish(amount, 0) }), {}),
  supported_parameters: v.nullish(v.array(v.string()), []),
});

type Model = v.InferOutput<typeof ModelSchema>;

export function parseOpenRouter(document: unknown): Listing {
  const entries = v.is(v.object({ data: v.array(v.unknown()) }), document) ? document.data : [];
  const models = entries.flatMap((entry) => {
    const model = v.safeParse(ModelSchema, entry);
    return model.success ? [model.output] : [];
  });
  if (models.length === 0) throw new ConsiliumError("the answer lists no models");

  const prices = new Map<string, number>();
  for (const model of models) {
    // Rounded, so that floating point adds no digits.
    const dollarsPerMillion = Math.round((model.pricing.completion ?? 0) * 1e12) / 1e6;
    keepHighestPrice(prices, lineOf(model), dollarsPerMillion);
  }
  return {
    offers: models.filter(isUsable).map((model) => toOffer(model, prices.get(lineOf(model)))),
    providers: { openrouter: ["OPENROUTER_API_KEY"] },
    notFree: models.filter((model) => !isUsable(model)).map(({ id }) => `openrouter/${id}`),
    malformed: entries.length - models.length,
  };
}

/** What a free model and its paid sibling share. */
const lineOf = ({ canonical_slug, id }: Model): string => canonical_slug ?? id.replace(/:free$/, "");

function isUsable({ id, pricing, architecture, supported_parameters }: Model): boolean {
  const { prompt, completion, ...extras } = pricing;
  const isFree = prompt === 0 && completion === 0 && Object.values(extras).every((extra) => (extra ?? 0) === 0);
  const isChat = isTextOnly(architecture.output_modalities) && !isRouterOrAudio(id, architecture.tokenizer);
  return isFree && isChat && supported_parameters.includes("tools");
}

function toOffer(model: Model, siblingPrice: number | undefined): Offer {
  return {
    providerID: "openrouter",
    modelID: model.id,
    name: model.name ?? model.id,
    context: model.context_length,
    outputLimit: model.top_provider.max_completion_tokens,
    reasoning: model.supported_parameters.includes("reasoning"),
    structuredOutput: model.supported_parameters.includes("structured_outputs"),
    releaseDate: model.created ? new Date(model.created * 1000).toISOString().slice(0, 10) : undefined,
    siblingPrice,
    expires: model.expiration_date ?? undefined,
  };
}
