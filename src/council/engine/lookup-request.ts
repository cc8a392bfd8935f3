// How a member asks for look-ups: the form that it is shown, and the reading of its reply.

import * as v from "valibot";
import { maybe } from "../../platform/outside-json.ts";
import type { Lookup } from "../result.ts";
import { type JsonObject, readReply } from "./read-reply.ts";

const LONGEST_TEXT = 400;
const LONGEST_NOTES = 1500;
/** Longer prose is an answer that ends with a sample. */
const LONGEST_LEAD_IN = 500;

const SAMPLE_SYMBOL = { symbol: "nameOfFunction" };
const SAMPLE_READ = { read: "path/of/file", from: 40, to: 120 };
const SAMPLE_SEARCH = { search: "exact text", in: "optional/folder" };
const SAMPLE_LIST = { list: "folder" };

export const SAMPLE_REQUEST = {
  lookups: [SAMPLE_SYMBOL, SAMPLE_READ, SAMPLE_SEARCH, SAMPLE_LIST],
  notes: "what you suspect so far",
};

const TextSchema = v.pipe(
  v.string(),
  v.regex(/\S/),
  v.transform((text) => text.slice(0, LONGEST_TEXT)),
);

const RootSchema = v.pipe(
  v.literal(""),
  v.transform(() => "."),
);

const CountSchema = v.pipe(v.union([v.number(), v.string()]), v.transform(Number), v.safeInteger(), v.minValue(1));

const YesSchema = v.pipe(
  v.union([v.literal(true), v.literal("true")]),
  v.transform(() => true),
);

/** A detail that cannot be read is left out, and the look-up is still answered. */
const LookupSchema = v.union([
  v.object({ read: TextSchema, from: maybe(CountSchema), to: maybe(CountSchema), before: maybe(YesSchema) }),
  v.object({ symbol: TextSchema, in: maybe(TextSchema), skip: maybe(CountSchema) }),
  v.object({ search: TextSchema, in: maybe(TextSchema), skip: maybe(CountSchema) }),
  v.object({ list: v.union([TextSchema, RootSchema]) }),
]);

const RequestSchema = v.object({ lookups: v.array(v.unknown()), notes: maybe(v.string()) });

export interface LookupRequest {
  /** Empty if the request is malformed. */
  lookups: Lookup[];
  notes?: string;
}

/** What a reply asks to look up, or nothing if it is an answer. */
export function readLookupRequest(reply: string): LookupRequest | undefined {
  const { value, objects, before, after } = readReply(reply, RequestSchema);
  const asked = (value?.lookups ?? []).flatMap((each) => {
    const lookup = v.safeParse(LookupSchema, each);
    return lookup.success ? [lookup.output] : [];
  });
  const opensWithRequest = before === "" && looksLikeRequest(objects[0]);
  const followsLeadIn = asked.length > 0 && objects.length === 1 && before.length <= LONGEST_LEAD_IN && after === "";
  if (!opensWithRequest && !followsLeadIn) return undefined;

  const lookups = asked.flatMap((lookup) => withoutSample(lookup) ?? []);
  const notes = value?.notes?.slice(0, LONGEST_NOTES);
  return notes && notes !== SAMPLE_REQUEST.notes ? { lookups, notes } : { lookups };
}

/** An empty list of look-ups beside an answer's own keys asks for nothing. */
function looksLikeRequest(object: JsonObject = {}): boolean {
  if (!Array.isArray(object.lookups)) return false;
  return object.lookups.length > 0 || Object.keys(object).every((key) => key in SAMPLE_REQUEST);
}

/** Weak models send parts of the sample back. */
function withoutSample(lookup: Lookup): Lookup | undefined {
  const { in: within, ...anywhere } = lookup;
  const { symbol, read, search, list } = lookup;
  if (symbol === SAMPLE_SYMBOL.symbol || read === SAMPLE_READ.read) return undefined;
  if (search === SAMPLE_SEARCH.search || list === SAMPLE_LIST.list) return undefined;
  return within === SAMPLE_SEARCH.in ? anywhere : lookup;
}
