// Reading JSON that another program wrote, where one odd field must not spoil the rest.
import * as v from "valibot";
import { readOrEmpty } from "./files.ts";

/** A field of outside JSON that may be absent, null or of another type. */
export function maybe<Schema extends v.GenericSchema>(schema: Schema) {
  return v.fallback(v.optional(schema), undefined);
}

export const amount = maybe(v.pipe(v.number(), v.finite(), v.minValue(0)));

/** Undefined for what is not JSON: every CLI prints a stray line now and then. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Undefined for a file that is missing or is not JSON. */
export function readJson(path: string): unknown {
  return parseJson(readOrEmpty(path));
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
