// The downloaded catalogs, kept on disk.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { messageOf, systemCode } from "../platform/errors.ts";
import { writeAtomically } from "../platform/files.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { maybe } from "../platform/outside-json.ts";
import { ListingSchema } from "./listing.ts";

export const CACHE_TTL_MS = 12 * 3_600_000;

const CACHE_VERSION = 2;
const FILE_NAME = "free-models.json";

/** One damaged source leaves the other usable. */
const entry = maybe(v.object({ fetchedAt: v.number(), listing: ListingSchema }));

const CacheSchema = v.object({
  version: v.literal(CACHE_VERSION),
  sources: v.object({ "models.dev": entry, openrouter: entry }),
});

export type CachedSources = v.InferOutput<typeof CacheSchema>["sources"];

export interface Cache {
  path: string;
  sources: CachedSources;
  /** Why a file that is there could not be used. */
  fault?: "damaged" | "newer";
}

export function readCache(env: Env): Cache {
  const path = cachePath(env);
  try {
    const stored: unknown = JSON.parse(readFileSync(path, "utf8"));
    const isNewer = v.is(v.object({ version: v.pipe(v.number(), v.gtValue(CACHE_VERSION)) }), stored);
    if (isNewer) return { path, sources: {}, fault: "newer" };
    return { path, sources: v.parse(CacheSchema, stored).sources };
  } catch (error) {
    if (systemCode(error) === "ENOENT") return { path, sources: {} };
    return { path, sources: {}, fault: "damaged" };
  }
}

/** Returns a warning if it was not written. */
export function writeCache({ path, sources, fault }: Cache): string | undefined {
  if (fault === "newer") return `${path} is from a newer Consilium, so it is not used. Upgrade, or delete it.`;
  try {
    writeAtomically(path, JSON.stringify({ version: CACHE_VERSION, sources }));
    return undefined;
  } catch (error) {
    return `Cannot write the catalog cache ${path} (${systemCode(error) ?? messageOf(error)}). Set CONSILIUM_MODELS_CACHE to another place.`;
  }
}

function cachePath(env: Env): string {
  const chosen = env.CONSILIUM_MODELS_CACHE;
  if (!chosen) return join(userFolder("cache", env), FILE_NAME);
  return /[\\/]$/.test(chosen) || isFolder(chosen) ? join(chosen, FILE_NAME) : chosen;
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
