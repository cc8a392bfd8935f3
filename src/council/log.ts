// A run's log: the replies, their cost and the conclusion, in a list that only grows.

import * as v from "valibot";
import { ERROR_CODES } from "../platform/errors.ts";
import { AttemptSchema, ConsensusSchema, LookupSchema, WARNING_CODES } from "./result.ts";

/** The stage whose replies a result shows as the experts' answers. `--quorum` applies to it. */
export const ANSWERS = "answers";

/** The stage in which a chair answers beside the experts. Its reply is a step towards its answer, not that answer. */
export const FIRST_ANSWER = "first-answer";

/** What every mode's outcome has. */
export const ConclusionSchema = v.object({
  /** The plan or the verdict, as Markdown. Empty when there is none; the answers then stand in for it. */
  text: v.string(),
  success: v.boolean(),
  /** Markdown that follows the text where people read it. */
  afterword: v.optional(v.string()),
  /** One word for a list of runs. */
  verdict: v.optional(v.string()),
  /** The mode's own fields of the public result. */
  fields: v.optional(v.record(v.string(), v.unknown())),
});

/** Milliseconds of work on the run so far, over all its sittings. */
const time = { elapsed: v.number() };
const member = { ...time, role: v.picklist(["expert", "chair"]), seat: v.string(), stage: v.string() };
/** `key` tells a conversation from the member's others in that stage. */
const conversation = { ...member, key: v.string() };

export const EntrySchema = v.variant("type", [
  /** A sitting begins: the run is started or resumed. Warnings, failures and the conclusion count from the last one. */
  v.object({ type: v.literal("start"), ...time }),
  v.object({
    type: v.literal("warning"),
    ...time,
    code: v.picklist(WARNING_CODES),
    message: v.string(),
    isNotice: v.optional(v.literal(true)),
  }),
  /** One call of a model, whatever came of it. */
  v.object({
    type: v.literal("attempt"),
    ...member,
    attempt: AttemptSchema,
    exitCode: v.optional(v.nullable(v.number())),
    sessionId: v.optional(v.string()),
  }),
  /** A `request` asks for look-ups. A `correction` follows an answer that could not be counted. */
  v.object({
    type: v.literal("reply"),
    ...conversation,
    kind: v.picklist(["request", "answer", "correction"]),
    text: v.string(),
  }),
  /** Answers the request before it. */
  v.object({
    type: v.literal("lookups"),
    ...conversation,
    lookups: v.array(LookupSchema),
    /** Exactly what the member was shown. */
    results: v.string(),
    /** A digest of each file that it saw some of. */
    seen: v.record(v.string(), v.string()),
    roundsLeft: v.number(),
  }),
  /** The member has nothing more to say to a question, which had a conversation for each of `keys`. */
  v.object({
    type: v.literal("done"),
    ...member,
    keys: v.array(v.string()),
    /** Both are absent if every reply was stored already. */
    model: v.optional(v.string()),
    duration: v.optional(v.number()),
    failure: v.optional(
      v.object({
        code: v.picklist(ERROR_CODES),
        message: v.string(),
        retryAfterMs: v.optional(v.number()),
        usedUp: v.optional(v.boolean()),
        unpriced: v.optional(v.boolean()),
      }),
    ),
  }),
  v.object({
    type: v.literal("end"),
    ...time,
    outcome: ConclusionSchema,
    /** `interrupted`: its server stopped, and the user did not ask for that. */
    stopped: v.optional(v.picklist(["cancelled", "interrupted"])),
    consensus: v.optional(ConsensusSchema),
    /** Follows the conclusion in the result's text. */
    appendix: v.optional(v.string()),
  }),
]);

export type Conclusion = v.InferOutput<typeof ConclusionSchema>;
export type Entry = v.InferOutput<typeof EntrySchema>;
export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
export type MemberEntry = Extract<Entry, { seat: string }>;
/** An entry as it is handed in, before it gets its time. */
export type NewEntry = { [Type in Entry["type"]]: Omit<EntryOf<Type>, "elapsed"> }[Entry["type"]];
export type MemberId = Pick<MemberEntry, "role" | "seat">;

export function entriesOf<Type extends Entry["type"]>(log: readonly Entry[], type: Type): EntryOf<Type>[] {
  return log.filter((entry): entry is EntryOf<Type> => entry.type === type);
}

export function entriesBy(log: readonly Entry[], { role, seat }: MemberId): MemberEntry[] {
  return log.filter((entry): entry is MemberEntry => "seat" in entry && entry.seat === seat && entry.role === role);
}

/** The entries since the run was started, or last resumed. */
export function lastSitting(log: readonly Entry[]): Entry[] {
  const start = log.map(({ type }) => type).lastIndexOf("start");
  return log.slice(start + 1);
}

/** The latest conclusion that has any text. It stands if a resume brings no new one. */
export function concludedText(log: readonly Entry[]): string {
  const texts = entriesOf(log, "end").map(({ outcome }) => outcome.text);
  return texts.filter(Boolean).at(-1) ?? "";
}

/** One request for look-ups, and its results once they are there. */
export interface Round {
  request: string;
  answered?: EntryOf<"lookups">;
}

/** What is stored of one conversation. */
export interface Exchange {
  rounds: Round[];
  answer?: string;
  correction?: string;
}

export function exchangeOf(log: readonly Entry[], by: MemberId, stage: string, key: string): Exchange {
  const exchange: Exchange = { rounds: [] };
  for (const entry of entriesBy(log, by)) {
    if (!("key" in entry) || entry.stage !== stage || entry.key !== key) continue;
    if (entry.type === "lookups") {
      const round = exchange.rounds.at(-1);
      if (round) round.answered = entry;
    } else if (entry.kind === "request") {
      exchange.rounds.push({ request: entry.text });
    } else {
      exchange[entry.kind] = entry.text;
    }
  }
  return exchange;
}
