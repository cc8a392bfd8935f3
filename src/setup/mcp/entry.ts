// What registering does to an entry that may be there already.
import { isDeepStrictEqual } from "node:util";
import type { FileChange } from "../../config/edit-jsonc.ts";

export const SERVER_NAME = "consilium";

export type Entry = Record<string, unknown>;

export interface Wanted {
  /** How the server is started. An entry that says otherwise is the user's own, and takes --force. */
  launch: Entry;
  /** Added where the entry has no such key. */
  defaults: Entry;
}

export interface Edit {
  wanted: Wanted;
  /** The entry afterwards. */
  entry: Entry | undefined;
  /** Absent where the user's own entry stays. */
  change?: FileChange;
}

/** These make an entry a remote server. */
const REMOTE_KEYS = ["url", "httpUrl", "headers", "http_headers", "bearer_token_env_var", "oauth"];

/** The keys to set, with undefined for those to remove; or nothing, where the entry is to stay as it is. */
export function changesTo(entry: Entry | undefined, { launch, defaults }: Wanted, force: boolean): Entry | undefined {
  if (!entry) return { ...launch, ...defaults };
  const differing = Object.entries(launch).filter(([key, value]) => !isDeepStrictEqual(entry[key], value));
  // Clients have several names for a local server, and a default.
  if (!force && differing.some(([key]) => key !== "type")) return undefined;
  const missing = Object.entries(defaults).filter(([key]) => !(key in entry));
  if (!force) return Object.fromEntries(missing);

  const stale = Object.keys(entry).filter((key) => REMOTE_KEYS.includes(key) || switchesOff(entry, key));
  const removed = stale.map((key) => [key, undefined]);
  const changes: Entry = Object.fromEntries([...removed, ...differing, ...missing]);

  // Codex's list of variables to pass on grows by those that the shell has gained since it was written.
  const listed = entry.env_vars;
  if (Array.isArray(listed) && Array.isArray(defaults.env_vars)) {
    const added = defaults.env_vars.filter((name) => !listed.includes(name));
    if (added.length > 0) changes.env_vars = [...listed, ...added];
  }
  return changes;
}

export function isSwitchedOff(entry: Entry): boolean {
  return Object.keys(entry).some((key) => switchesOff(entry, key));
}

function switchesOff(entry: Entry, key: string): boolean {
  return (key === "enabled" && entry[key] === false) || (key === "disabled" && entry[key] === true);
}
