// The review history of each branch, in the user's state folder.

import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import type { ReviewHistory } from "../domain/history.ts";
import { emptyHistory, HISTORY_VERSION, ReviewHistorySchema } from "../domain/history.ts";
import { writeAtomically } from "../platform/atomic-write.ts";
import { digest } from "../platform/digest.ts";
import { UsageError } from "../platform/errors.ts";
import { withFileLock } from "../platform/file-lock.ts";
import type { Env } from "../platform/folders.ts";
import { userFolder } from "../platform/folders.ts";
import { parseJson } from "../platform/outside-json.ts";
import { readUserFile } from "../platform/text-file.ts";

/** `root` is the top of a working tree, so neither worktrees nor projects mix. */
export function historyFile(root: string, scope: string, env: Env): string {
  return join(historyFolder(env), `${digest(`${root}\0${scope}`, 32)}.json`);
}

/** Those of every project and branch. */
export function historyFiles(env: Env): string[] {
  const folder = historyFolder(env);
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(".json")).map((name) => join(folder, name));
}

function historyFolder(env: Env): string {
  return join(userFolder("state", env), "history");
}

/** Throws a UsageError for a history that is damaged, or from a newer release. */
export function readHistory(file: string): ReviewHistory {
  if (!existsSync(file)) return emptyHistory();
  const data = parseJson(readUserFile(file, "the review history"));
  if (v.is(ReviewHistorySchema, data)) return data;
  throw new UsageError(
    `The review history ${file} is ${isNewer(data) ? "from a newer Consilium" : "damaged"}. A review sets it aside and starts anew.`,
  );
}

/** Changes the history under its lock. One that cannot be read is kept beside it, since it may hold dismissals. */
export function updateHistory(file: string, update: (history: ReviewHistory) => ReviewHistory): ReviewHistory {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  return withFileLock(file, () => {
    let stored = emptyHistory();
    try {
      stored = readHistory(file);
    } catch {
      renameSync(file, `${file}.unreadable`);
    }
    const updated = update(stored);
    writeAtomically(file, `${JSON.stringify(updated)}\n`, { private: true });
    return updated;
  });
}

function isNewer(data: unknown): boolean {
  return v.is(v.object({ version: v.pipe(v.number(), v.gtValue(HISTORY_VERSION)) }), data);
}
