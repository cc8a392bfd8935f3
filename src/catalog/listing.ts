// What a source says about free models and prices, reduced to what is needed. This is also what the cache holds.

import * as v from "valibot";
import { ConsiliumError, messageOf, systemCode } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { HttpTimeout, httpRequest } from "../platform/http.ts";
import { parseJson } from "../platform/outside-json.ts";
import { formatDuration } from "../platform/text.ts";
import { PriceSchema } from "./price.ts";

/** `opencode` is a model that the user's own OpenCode config prices at 0. */
export type SourceName = "models.dev" | "openrouter" | "builtin" | "opencode";

/** One provider's offer of a free, tool-calling text model. */
const OfferSchema = v.object({
  providerID: v.string(),
  modelID: v.string(),
  name: v.string(),
  /** Tokens; 0 where unknown. */
  context: v.number(),
  outputLimit: v.number(),
  reasoning: v.boolean(),
  structuredOutput: v.boolean(),
  releaseDate: v.optional(v.string()),
  canonicalID: v.optional(v.string()),
  /** The most that a paid sibling costs, in US dollars for a million output tokens. */
  siblingPrice: v.optional(v.number()),
  expires: v.optional(v.string()),
  /** It runs on the user's machine, so it counts only where its server answers. */
  local: v.optional(v.boolean()),
});

export const ListingSchema = v.object({
  offers: v.array(OfferSchema),
  /** Every provider that the source speaks for, with the variables that can hold its key. */
  providers: v.record(v.string(), v.array(v.string())),
  /** Models that the source knows not to be free, whatever another source says. */
  notFree: v.array(v.string()),
  /** What the makers of models ask for them, by `maker/model`. */
  prices: v.optional(v.record(v.string(), PriceSchema)),
  /** Entries that could not be read. */
  malformed: v.number(),
});

export type Offer = v.InferOutput<typeof OfferSchema>;
export type Listing = v.InferOutput<typeof ListingSchema>;

export const idOf = ({ providerID, modelID }: Offer): string => `${providerID}/${modelID}`;

/** Ids reach terminals and config files, where OpenCode would expand a `{file:…}`. A `#` would start a variant. */
export const ModelIdSchema = v.pipe(v.string(), v.regex(/^[\w@~][\w@~.:+/-]*$/));

const ROUTER_OR_AUDIO = /(?:^|[^a-z])(?:auto|router|voice|voicechat|audio|speech|tts|whisper)(?![a-z])|\/free$/i;

/** A router hands the question to a model of its own choice, at that model's price. */
export function isRouterOrAudio(modelID: string, family = ""): boolean {
  return ROUTER_OR_AUDIO.test(modelID) || ROUTER_OR_AUDIO.test(family);
}

export function isTextOnly(outputs: string[]): boolean {
  return outputs.length > 0 && outputs.every((output) => output === "text");
}

/** Keeps the highest price seen under each key. */
export function keepHighestPrice(prices: Map<string, number>, key: unknown, price: number): void {
  if (typeof key === "string" && Number.isFinite(price) && price > (prices.get(key) ?? 0)) prices.set(key, price);
}

export interface DownloadOptions {
  env: Env;
  timeoutMs: number;
  signal?: AbortSignal;
  /** Makes it a POST. */
  body?: object;
}

/** The server is there, but gave an error or something other than JSON. */
export class BadAnswer extends ConsiliumError {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Throws a ConsiliumError whose message is the cause alone, without the address, which may hold a password. */
export async function downloadJson(url: string, options: DownloadOptions): Promise<unknown> {
  const method = options.body ? "POST" : "GET";
  const { status, body } = await httpRequest(url, { ...options, method }).catch((error: unknown) => {
    options.signal?.throwIfAborted();
    if (error instanceof HttpTimeout) throw new ConsiliumError(`no answer within ${formatDuration(options.timeoutMs)}`);
    throw new ConsiliumError(`cannot connect (${systemCode(error) ?? messageOf(error)})`);
  });
  if (status >= 400) throw new BadAnswer(`HTTP ${status}`, status);
  const answer = parseJson(new TextDecoder().decode(body));
  if (answer === undefined) throw new BadAnswer("the answer is not JSON");
  return answer;
}
