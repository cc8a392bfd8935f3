// What is remembered of the reviews of one branch or pull request.

import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { SEVERITIES } from "../config/schema.ts";
import { didYouMean, UsageError } from "../platform/errors.ts";
import { withFileLock } from "../platform/file-lock.ts";
import { readUserFile, writeAtomically } from "../platform/files.ts";
import type { Env } from "../platform/folders.ts";
import { userFolder } from "../platform/folders.ts";
import { parseJson } from "../platform/outside-json.ts";
import { digest } from "../platform/text.ts";
import { FINDING_STATUSES, type ReviewFinding, ReviewFindingSchema } from "./finding.ts";

export const HISTORY_VERSION = 1;

export const RememberedFindingSchema = v.object({
  ...ReviewFindingSchema.entries,
  id: v.string(),
  status: v.picklist(FINDING_STATUSES),
  /** The run that last raised it. */
  run: v.optional(v.string()),
  /** Tell its line from equal ones: a digest of its neighbours, and how many such lines the file had. */
  neighbours: v.optional(v.string()),
  copies: v.optional(v.number()),
  /** It was rejected after the user objected. That holds while its code and the evidence do. */
  withdrawn: v.optional(v.boolean()),
  /** For a finding outside the change: the changed files that were being reviewed. */
  raisedFor: v.optional(v.array(v.string())),
});

/** One file's change, as it was reviewed conclusively. */
const ReviewedFileSchema = v.object({
  path: v.string(),
  /** Of its hunks, and of the council, focus and rules. */
  digest: v.string(),
  /** How many experts reviewed it. */
  readers: v.number(),
  /** The gate's severity, where something below it could not be counted. A stricter gate reviews it again. */
  onlyAt: v.optional(v.picklist(SEVERITIES)),
  /** Its place in `lookedUp`. */
  lookedUp: v.array(v.number()),
});

export const ReviewHistorySchema = v.object({
  version: v.literal(HISTORY_VERSION),
  /** The id of the last review. */
  run: v.optional(v.string()),
  files: v.array(ReviewedFileSchema),
  /** The files that members read and the searches that they made, as they were then. */
  lookedUp: v.array(v.object({ path: v.string(), digest: v.string() })),
  findings: v.array(RememberedFindingSchema),
});

/** What one review builds on. It is fixed when the review is planned. */
export const RecalledSchema = v.object({
  history: ReviewHistorySchema,
  /** Under which name the run store keeps it. Absent where the caller keeps it. */
  scope: v.optional(v.string()),
  /** A digest of the council, focus and rules. */
  council: v.string(),
  /** The ids of open findings whose code has changed since. */
  changed: v.array(v.string()),
  /** The ids of open findings whose code is in the working tree, but not in the revision under review. */
  onDiskOnly: v.optional(v.array(v.string())),
  /** The changed files that are not sent again. */
  reused: v.array(v.string()),
  /** What to ask for to review the same work again, as the working tree has it. */
  again: v.optional(
    v.object({
      focus: v.string(),
      base: v.optional(v.string()),
      branch: v.optional(v.boolean()),
      paths: v.optional(v.array(v.string())),
      exclude: v.optional(v.array(v.string())),
    }),
  ),
});

export type RememberedFinding = v.InferOutput<typeof RememberedFindingSchema>;
export type ReviewedFile = v.InferOutput<typeof ReviewedFileSchema>;
export type ReviewHistory = v.InferOutput<typeof ReviewHistorySchema>;
export type Recalled = v.InferOutput<typeof RecalledSchema>;

export function publicFinding(remembered: RememberedFinding): ReviewFinding {
  const { excerpt, neighbours, copies, raisedFor, run, withdrawn, ...finding } = remembered;
  return finding;
}

export function emptyHistory(): ReviewHistory {
  return { version: HISTORY_VERSION, files: [], lookedUp: [], findings: [] };
}

/** Ids are taken in any case. Throws a UsageError for one that is not there. */
export function findingById({ findings }: ReviewHistory, id: string): RememberedFinding {
  const finding = findings.find((each) => each.id.toLowerCase() === id.trim().toLowerCase());
  if (finding) return finding;
  const ids = findings.map((each) => each.id);
  throw new UsageError(
    `This branch has no finding "${id}".${didYouMean(id, ids)} \`consilium findings --all\` lists them.`,
  );
}

export function dismissFinding(history: ReviewHistory, id: string, reason: string): ReviewHistory {
  if (!reason.trim()) throw new UsageError("A dismissal needs a reason, which later reviews are told.");
  return editFinding(history, id, { status: "dismissed", dismissReason: reason.trim(), blocking: false });
}

export const NO_RULING = { rejected: undefined, withdrawn: undefined, evidence: undefined, chairReason: undefined };

/** Undoes a dismissal, or a check's rejection. */
export function reopenFinding(history: ReviewHistory, id: string): ReviewHistory {
  const { rejected } = findingById(history, id);
  return editFinding(history, id, { status: "open", dismissReason: undefined, ...(rejected && NO_RULING) });
}

export function editFinding(history: ReviewHistory, id: string, edit: Partial<RememberedFinding>): ReviewHistory {
  const finding = findingById(history, id);
  return { ...history, findings: history.findings.map((each) => (each === finding ? { ...each, ...edit } : each)) };
}

// The review history of each branch, in the user's state folder.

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
