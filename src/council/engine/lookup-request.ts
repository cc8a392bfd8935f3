// How a member asks for look-ups: the form that it is shown, and the reading of its reply.

import type { Lookup } from "../result.ts";
import { type LooseRecord, looseRecords, textOf, withoutThoughts } from "./read-reply.ts";

const LONGEST_LINE = 400;
const LONGEST_NOTES = 1500;

export const SAMPLE_REQUEST = {
  lookups: [
    { read: "path/of/file", from: 40, to: 120 },
    { search: "exact text", in: "optional/folder" },
    { list: "folder" },
  ],
  notes: "what you suspect so far",
};

const REQUEST_KEY = /(?:^|[{,\n])\s*["']?look[_-]?ups?["']?\s*:(?!\s*(?:null|\[\s*\]))/i;
const EMPTY_REQUEST = /^\W*(?:json)?\W*lookups\W*(?:notes"\s*:[\s\S]*)?$/i;
const BARE_REQUEST = /^\W*(?:json)?\W*\{\s*"(?:read|search|list)"\s*:/i;
/** Longer prose is an answer that only mentions the form. */
const LONGEST_LEAD_IN = 1500;

/** What a reply asks to look up, or nothing if it is an answer. A malformed request has no `lookups`. */
export function readLookupRequest(reply: string): { lookups: Lookup[]; notes?: string } | undefined {
  const text = withoutThoughts(reply).trim();
  const key = REQUEST_KEY.exec(text);
  const isInObject = key !== null && text.lastIndexOf("{", key.index) >= 0;
  const isRequest =
    (isInObject && text.indexOf("{") <= LONGEST_LEAD_IN) || EMPTY_REQUEST.test(text) || BARE_REQUEST.test(text);
  if (!isRequest) return undefined;
  const lookups = looseRecords(text).records.flatMap((record) => lookupOf(record) ?? []);
  const notes = /"notes"\s*:\s*"((?:[^"\\]|\\.){1,1500})/.exec(text)?.[1]?.slice(0, LONGEST_NOTES);
  return { lookups, ...(notes && notes !== SAMPLE_REQUEST.notes && { notes }) };
}

function lookupOf(record: LooseRecord): Lookup | undefined {
  const text = (key: string): string | undefined => textOf(record, key)?.slice(0, LONGEST_LINE);
  const line = (key: string): number | undefined =>
    /^[1-9]\d{0,8}$/.test(text(key) ?? "") ? Number(text(key)) : undefined;
  const [read, search, within] = [text("read"), text("search"), text("in")];
  if (read !== undefined)
    return read === SAMPLE_REQUEST.lookups[0]?.read ? undefined : { read, from: line("from"), to: line("to") };
  if (search !== undefined) {
    return search === SAMPLE_REQUEST.lookups[1]?.search
      ? undefined
      : { search, in: within === SAMPLE_REQUEST.lookups[1]?.in ? undefined : within };
  }
  return record.has("list") && text("list") !== SAMPLE_REQUEST.lookups[2]?.list
    ? { list: text("list") ?? "." }
    : undefined;
}
