import * as v from "valibot";

/** A read, search or listing that a member asked for. It has exactly one of `read`, `search` and `list`. */
export const LookupSchema = v.object({
  read: v.optional(v.string()),
  from: v.optional(v.number()),
  to: v.optional(v.number()),
  search: v.optional(v.string()),
  in: v.optional(v.string()),
  list: v.optional(v.string()),
  /** Why it was not answered. */
  refused: v.optional(v.string()),
});

/** One request for look-ups. The last three are absent until it has been answered. */
export const LookupRoundSchema = v.object({
  reply: v.string(),
  notes: v.optional(v.string()),
  lookups: v.optional(v.array(LookupSchema)),
  /** Exactly what the member was shown. */
  results: v.optional(v.string()),
  /** A digest of each file that it saw some of. */
  seen: v.optional(v.record(v.string(), v.string())),
});

export type Lookup = v.InferOutput<typeof LookupSchema>;
export type LookupRound = v.InferOutput<typeof LookupRoundSchema>;

export function describeLookup({ read, from, to, search, in: within, list }: Lookup): string {
  if (read !== undefined) return `read ${read}${from || to ? `:${from ?? 1}-${to ?? ""}` : ""}`;
  return search === undefined ? `list ${list}` : `search ${search}${within ? ` in ${within}` : ""}`;
}
