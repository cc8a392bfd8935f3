// The sources of free models, each from the cache or the network, joined into one list of offers.
import { messageOf } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { formatDuration, plural } from "../platform/text.ts";
import { CACHE_TTL_MS, type CachedSources, readCache, writeCache } from "./cache.ts";
import curated from "./curated.json" with { type: "json" };
import { downloadJson, idOf, type Listing, type Offer, type SourceName } from "./listing.ts";
import { parseModelsDev } from "./models-dev.ts";
import { parseOpenRouter } from "./openrouter.ts";
import type { Prices } from "./price.ts";

export const REMOTE_SOURCES = [
  {
    source: "models.dev",
    variable: "CONSILIUM_MODELS_DEV_URL",
    url: "https://models.dev/api.json",
    parse: parseModelsDev,
  },
  {
    source: "openrouter",
    variable: "CONSILIUM_OPENROUTER_URL",
    url: "https://openrouter.ai/api/v1/models",
    parse: parseOpenRouter,
  },
] as const;

export interface CatalogOptions {
  env: Env;
  forceRefresh?: boolean;
  /** Use the cache at any age, and never the network. */
  offline?: boolean;
  /** Leave the cache as it is. */
  readOnly?: boolean;
  timeoutMs?: number;
  cacheTtlMs?: number;
  signal?: AbortSignal;
}

export interface SourceStatus {
  source: SourceName;
  ok: boolean;
  /** Free models that it lists; after a failure, those in its cache. */
  count: number;
  error?: string;
}

export interface Offers {
  offers: (Offer & { source: SourceName })[];
  /** The variables that can hold each provider's key. */
  providers: Map<string, string[]>;
}

export interface Catalog extends Offers {
  sources: SourceStatus[];
  /** Nothing was downloaded, and the cache was used. */
  fromCache: boolean;
  /** When the oldest part was downloaded, in milliseconds since the epoch. */
  fetchedAt: number;
  warnings: string[];
}

type Entry = CachedSources["models.dev"];

/** Rejects only when aborted. */
export async function loadCatalog(options: CatalogOptions): Promise<Catalog> {
  const cache = readCache(options.env);
  const loaded = await Promise.all(
    REMOTE_SOURCES.map((remote) => loadSource(remote, cache.sources[remote.source], options)),
  );
  const sources: CachedSources = Object.fromEntries(loaded.map(({ status, entry }) => [status.source, entry]));
  const downloaded = loaded.some(({ status, entry }) => entry !== cache.sources[status.source]);
  const times = loaded.flatMap(({ entry }) => entry?.fetchedAt ?? []);
  const joined = joinListings(sources["models.dev"]?.listing, sources.openrouter?.listing);
  const builtin = joined.offers.filter(({ source }) => source === "builtin").length;
  const warnings = [
    ...loaded.map(({ warning }) => warning),
    downloaded && !options.readOnly ? writeCache({ ...cache, sources }) : undefined,
  ];
  return {
    ...joined,
    sources: [...loaded.map(({ status }) => status), { source: "builtin", ok: true, count: builtin }],
    fromCache: !downloaded && times.length > 0,
    fetchedAt: times.length > 0 ? Math.min(...times) : Date.now(),
    warnings: warnings.filter((warning) => warning !== undefined),
  };
}

/** From the cache, at any age. */
export function cachedPrices(env: Env): Prices {
  return readCache(env).sources["models.dev"]?.listing.prices ?? {};
}

const PRICES_TIMEOUT_MS = 5000;
const PRICES_RETRY_MS = 60_000;

/** The last failure at each address. An eval plans hundreds of runs, and each would wait for a dead network. */
const failedDownloads = new Map<string, { at: number; error: string }>();

export interface LoadedPrices {
  /** After a failure, the cache's. */
  prices: Prices;
  error?: string;
}

/** Rejects only when aborted. */
export async function loadPrices(options: CatalogOptions): Promise<LoadedPrices> {
  const [remote] = REMOTE_SOURCES;
  const address = options.env[remote.variable] || remote.url;
  const failed = failedDownloads.get(address);
  if (failed && Date.now() - failed.at < PRICES_RETRY_MS) {
    return { prices: cachedPrices(options.env), error: failed.error };
  }
  const cache = readCache(options.env);
  const stored = cache.sources[remote.source];
  const cached = stored?.listing.prices ? stored : undefined;
  const { entry, status } = await loadSource(remote, cached, { timeoutMs: PRICES_TIMEOUT_MS, ...options });
  if (status.error) failedDownloads.set(address, { at: Date.now(), error: status.error });
  if (entry !== cached && !options.readOnly) {
    writeCache({ ...cache, sources: { ...cache.sources, [remote.source]: entry } });
  }
  return { prices: entry?.listing.prices ?? {}, error: status.error };
}

async function loadSource(
  { source, variable, url, parse }: (typeof REMOTE_SOURCES)[number],
  cached: Entry,
  { env, forceRefresh, offline, timeoutMs = 12_000, cacheTtlMs = CACHE_TTL_MS, signal }: CatalogOptions,
): Promise<{ status: SourceStatus & { source: keyof CachedSources }; entry: Entry; warning?: string }> {
  const age = Date.now() - (cached?.fetchedAt ?? 0);
  const count = cached?.listing.offers.length ?? 0;
  const isFresh = cached !== undefined && age >= 0 && age < cacheTtlMs;
  if (offline || (isFresh && !forceRefresh)) return { status: { source, ok: Boolean(cached), count }, entry: cached };
  try {
    const listing = parse(await downloadJson(env[variable] || url, { env, timeoutMs, signal }));
    const skipped = plural(listing.malformed, "malformed entry", "malformed entries");
    return {
      status: { source, ok: true, count: listing.offers.length },
      entry: { fetchedAt: Date.now(), listing },
      warning: listing.malformed > 0 ? `Skipped ${skipped} of ${source}.` : undefined,
    };
  } catch (failure) {
    signal?.throwIfAborted();
    const instead = cached ? `using its cache, which is ${formatDuration(Math.max(0, age))} old` : "it has no cache";
    const error = `${messageOf(failure)}; ${instead}`;
    return { status: { source, ok: false, count, error }, entry: cached, warning: `Cannot load ${source}: ${error}.` };
  }
}

/** OpenRouter has the last word on its own models. The curated list stands in only where no source speaks. */
export function joinListings(modelsDev: Listing | undefined, openrouter: Listing | undefined): Offers {
  const live = new Map(Object.entries({ ...openrouter?.providers, ...modelsDev?.providers }));
  const offers = new Map<string, Offers["offers"][number]>();
  const add = (source: SourceName, added: Offer[] = []): void => {
    for (const offer of added) {
      const id = idOf(offer);
      const first = offers.get(id);
      offers.set(id, first ? { ...first, expires: offer.expires } : { source, ...offer });
    }
  };
  add("models.dev", modelsDev?.offers);
  add("openrouter", openrouter?.offers);
  const unlisted = curated.offers.filter(({ providerID }) => !live.has(providerID));
  add("builtin", unlisted);
  for (const id of openrouter?.notFree ?? []) offers.delete(id);
  return { offers: [...offers.values()], providers: new Map([...Object.entries(curated.providers), ...live]) };
}
