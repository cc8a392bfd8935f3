// The review history, as the summary comment carries it from one CI job to the next.
import { deflateSync, inflateSync } from "node:zlib";
import * as v from "valibot";
import { CommitIdSchema } from "../repo/change-source.ts";
import { type ReviewHistory, ReviewHistorySchema } from "../review/history.ts";

const StateSchema = v.object({
  /** The pull request's head when it was reviewed. */
  commit: CommitIdSchema,
  history: ReviewHistorySchema,
  /** Part of the history had no room in the comment. */
  isCut: v.optional(v.boolean()),
});

export type State = v.InferOutput<typeof StateSchema>;

/** Half of a comment. What people read gets the rest. */
const STATE_LENGTH = 32_000;
const MOST_UNPACKED_BYTES = 32 * 1024 * 1024;

// The token of Actions is shared by a repository's workflows, and another may quote a stranger's text at the end of
// its own comment. So the comment must also begin as ours does.
const STATE = /^## (?:\S+ )?Consilium: [\s\S]*\n(<!-- consilium:state (\S*) -->)\s+<!-- consilium:report -->\s*$/;

/** A history that is too long loses its hints first, then its reviewed files, and its dismissals last. */
export function stateMarker({ commit, history }: State): string {
  const whole = markerOf({ commit, history });
  if (whole.length <= STATE_LENGTH) return whole;
  const files = history.files.map(({ reliesOn, ...file }) => file);
  const shorter = markerOf({ commit, history: { ...history, files } });
  if (shorter.length <= STATE_LENGTH) return shorter;
  const { findings } = history;
  const cut = (kept: typeof findings): string =>
    markerOf({ commit, history: { ...withoutFiles(history), findings: kept }, isCut: true });
  const unfixed = findings.filter(({ status }) => status !== "fixed");
  const dismissed = findings.filter(({ status }) => status === "dismissed");
  for (const kept of [unfixed, dismissed]) {
    const marker = cut(kept);
    if (marker.length <= STATE_LENGTH) return marker;
  }
  return cut([]);
}

/** A review that builds on this sends every file again. Ids and dismissals are kept. */
export function withoutFiles(history: ReviewHistory): ReviewHistory {
  return { ...history, files: [], changes: [], lookedUp: [] };
}

function markerOf(state: State): string {
  return `<!-- consilium:state ${deflateSync(JSON.stringify(state)).toString("base64")} -->`;
}

export function stateMarkerIn(summary: string): string | undefined {
  return STATE.exec(summary)?.[1];
}

/** Nothing, if the comment carries none. zlib's checksum tells one that was edited by accident. */
export function stateIn(summary: string): State | "unreadable" | undefined {
  const packed = STATE.exec(summary)?.[2];
  if (packed === undefined) return undefined;
  try {
    const text = inflateSync(Buffer.from(packed, "base64"), { maxOutputLength: MOST_UNPACKED_BYTES });
    return v.parse(StateSchema, JSON.parse(text.toString()));
  } catch {
    return "unreadable";
  }
}
