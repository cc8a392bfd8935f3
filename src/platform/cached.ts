// Answers that are slow to get, kept in the user's cache folder for as long as what they rest on stays the same.

import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { tryWrite, writeAtomically } from "./files.ts";
import { type Env, userFolder } from "./folders.ts";
import { readJson } from "./outside-json.ts";
import { digest } from "./text.ts";

export interface Cached<Value> {
  read(): Value | undefined;
  /** Where the cache cannot be written, the answer only has to be got again. */
  write(value: Value): void;
  forget(): void;
}

interface CacheEntry<Value> {
  /** A folder in the cache. */
  kind: string;
  /** Each key has one file. */
  key: string;
  /** All that the answer rests on. Only its digest is stored. */
  restsOn: unknown;
  schema: v.GenericSchema<unknown, Value>;
  maxAgeMs?: number;
}

const CACHE_VERSION = 2;

export function cached<Value>(env: Env, entry: CacheEntry<Value>): Cached<Value> {
  const { kind, key, restsOn, schema, maxAgeMs = Number.POSITIVE_INFINITY } = entry;
  const file = join(userFolder("cache", env), kind, `${digest(key, 16)}.json`);
  const stamp = digest(JSON.stringify(restsOn), 32);
  const stored = v.object({
    version: v.literal(CACHE_VERSION),
    stamp: v.literal(stamp),
    at: v.number(),
    value: schema,
  });
  return {
    read() {
      const parsed = v.safeParse(stored, readJson(file));
      return parsed.success && Math.abs(Date.now() - parsed.output.at) < maxAgeMs ? parsed.output.value : undefined;
    },
    write(value) {
      const text = JSON.stringify({ version: CACHE_VERSION, stamp, at: Date.now(), value });
      tryWrite(file, () => writeAtomically(file, text, { private: true }));
    },
    forget() {
      tryWrite(file, () => rmSync(file, { force: true }));
    },
  };
}

/** Changes when the file does. */
export function stampOf(path: string): string {
  try {
    const { size, mtimeMs } = statSync(path);
    return `${size}:${mtimeMs}`;
  } catch {
    return "";
  }
}
