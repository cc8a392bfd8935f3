// What is remembered of the reviews of one branch or pull request: its stored form, edits to it, and its file.

import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { SEVERITIES } from "../config/schema.ts";
import { didYouMean, UsageError } from "../platform/errors.ts";
import { withFileLock } from "../platform/file-lock.ts";
import { readUserFile, retryWhileHeld, writeAtomically } from "../platform/files.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { parseJson } from "../platform/outside-json.ts";
import { digest } from "../platform/text.ts";
import { DEFAULT_SEVERITY, FINDING_STATUSES, isAtLeast, ReviewFindingSchema } from "./finding.ts";
import {
  type Finding,
  type Gate,
  publicFinding,
  reopened,
  rulingOf,
  standingOf,
  UNCHECKED,
  withRuling,
} from "./standing.ts";

export const HISTORY_VERSION = 2;

/** A finding is stored as its public JSON, with what a later review needs to follow it. `Finding` describes those fields. */
export const StoredFindingSchema = v.object({
  ...ReviewFindingSchema.entries,
  id: v.string(),
  status: v.picklist(FINDING_STATUSES),
  withdrawn: v.optional(v.boolean()),
  excerpt: v.optional(v.string()),
  run: v.optional(v.string()),
  neighbours: v.optional(v.string()),
  copies: v.optional(v.number()),
  raisedFor: v.optional(v.array(v.string())),
  valueDigest: v.optional(v.string()),
  decidedAt: v.optional(v.number()),
});

/** One file's change, as it was reviewed conclusively. */
const ReviewedFileSchema = v.object({
  path: v.string(),
  /** Of its hunks, of the lines in other files that they are linked with, and of the council, focus and rules. */
  digest: v.string(),
  /** How many experts reviewed it. */
  readers: v.number(),
  /** Set if some lesser findings were lost. The review can be reused only at this `--fail-on` or a laxer one. */
  onlyAt: v.optional(v.picklist(SEVERITIES)),
  /** What was looked up for it, as indexes into the history's `lookedUp`. */
  lookedUp: v.array(v.number()),
  /** The ids of its findings. The review can be reused only while they are all remembered. */
  findings: v.optional(v.array(v.string())),
  /** Digests of the names that it took from other files of the change. They only serve to say which have gone. */
  reliesOn: v.optional(v.array(v.string())),
  /** The change that it was part of, as an index into the history's `changes`. */
  partOf: v.optional(v.number()),
});

export const GateSchema = v.object({ severity: v.picklist(SEVERITIES), minAgree: v.optional(v.number()) });

export const ReviewHistorySchema = v.object({
  /** Version 2 only adds fields. No digest of a file in version 1 matches, so those files are reviewed again. */
  version: v.picklist([1, HISTORY_VERSION]),
  /** A digest of the whole change that the last review saw. */
  change: v.optional(v.string()),
  /** The id of the last review of a change. */
  run: v.optional(v.string()),
  lastAudit: v.optional(v.string()),
  /** The gate of the last review. It says what blocks until the next one. */
  gate: v.optional(GateSchema),
  files: v.array(ReviewedFileSchema),
  /** The changes that those files were reviewed in, each as digests of its paths. */
  changes: v.optional(v.array(v.array(v.string()))),
  /** The files that members read and the searches that they made, as they were then. */
  lookedUp: v.array(v.object({ path: v.string(), digest: v.string() })),
  findings: v.array(StoredFindingSchema),
});

export type StoredFinding = v.InferOutput<typeof StoredFindingSchema>;
export type ReviewedFile = v.InferOutput<typeof ReviewedFileSchema>;
export type ReviewHistory = v.InferOutput<typeof ReviewHistorySchema>;

export function emptyHistory(): ReviewHistory {
  return { version: HISTORY_VERSION, files: [], lookedUp: [], findings: [] };
}

export function toStored(finding: Finding, gate: Gate): StoredFinding {
  const { id, standing, excerpt, run, neighbours, copies, raisedFor, valueDigest, decidedAt } = finding;
  const ruling = rulingOf(standing);
  const withdrawn = ruling.kind === "rejected" ? ruling.withdrawn : undefined;
  const toFollowIt = { excerpt, run, neighbours, copies, raisedFor, valueDigest, decidedAt };
  return { ...publicFinding(finding, gate), id, withdrawn, ...toFollowIt };
}

export function fromStored(stored: StoredFinding): Finding {
  const { status, dismissReason, grounded, unverified, misquoted, blocking, ...withCheck } = stored;
  const { confirmed, rejected, withdrawn, chairReason, checkSeverity, evidence, checkedBy, checkerModel, ...details } =
    withCheck;
  return { ...details, standing: standingOf(stored), isNew: status === "new" };
}

export function findingsIn(history: ReviewHistory | undefined): Finding[] {
  return history?.findings.map(fromStored) ?? [];
}

/** Where no gate is stored, it is the default one, lowered to the mildest finding that was stored as blocking. */
export function gateOf({ gate, findings }: Pick<ReviewHistory, "gate" | "findings">): Gate {
  if (gate) return gate;
  let severity = DEFAULT_SEVERITY;
  for (const finding of findings) {
    if (finding.blocking && !isAtLeast(finding.severity, severity)) severity = finding.severity;
  }
  return { severity };
}

/** Ids are taken in any case. */
export function hasId(finding: { id: string }, id: string): boolean {
  return finding.id.toLowerCase() === id.trim().toLowerCase();
}

/** The id as it is stored, if `word` is a finding's id in any case. */
export function findingIdIn(word: string): string | undefined {
  return /^F[\da-f]{6}$/i.test(word) ? `F${word.slice(1).toLowerCase()}` : undefined;
}

/** Throws a UsageError for an id that is not there. */
export function findingById<Found extends { id: string }>(findings: Found[], id: string): Found {
  const finding = findings.find((each) => hasId(each, id));
  if (finding) return finding;
  const ids = findings.map((each) => each.id);
  throw new UsageError(
    `This branch has no finding "${id}".${didYouMean(id, ids)} \`consilium findings --all\` lists them. For another branch's, check that out first.`,
  );
}

export function editFinding(history: ReviewHistory, id: string, edit: (finding: Finding) => Finding): ReviewHistory {
  const gate = gateOf(history);
  const stored = findingById(history.findings, id);
  const edited = toStored(edit(fromStored(stored)), gate);
  return { ...history, gate, findings: history.findings.map((each) => (each === stored ? edited : each)) };
}

export function dismissFinding(history: ReviewHistory, id: string, reason: string): ReviewHistory {
  if (!reason.trim()) throw new UsageError("A dismissal needs a reason, which later reviews are told.");
  return editFinding(history, id, (finding) => ({
    ...finding,
    decidedAt: timeAfter(finding),
    standing: { kind: "dismissed", reason: reason.trim(), before: reopened(finding.standing) },
  }));
}

/** Undoes a dismissal, or a check's rejection. A confirmation is kept. */
export function reopenFinding(history: ReviewHistory, id: string): ReviewHistory {
  return editFinding(history, id, (finding) => {
    const before = reopened(finding.standing);
    const standing = rulingOf(before).kind === "rejected" ? withRuling(before, UNCHECKED) : before;
    return { ...finding, standing, isNew: false, decidedAt: timeAfter(finding) };
  });
}

/** Later than the last decision on the finding, even if the clock has been set back. */
function timeAfter({ decidedAt = 0 }: Finding): number {
  return Math.max(Date.now(), decidedAt + 1);
}

/** The history of a branch is in the user's state folder. `root` is the top of a working tree, so worktrees do not mix. */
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
      retryWhileHeld(() => renameSync(file, `${file}.unreadable`));
    }
    const updated: ReviewHistory = { ...update(stored), version: HISTORY_VERSION };
    writeAtomically(file, `${JSON.stringify(updated)}\n`, { private: true });
    return updated;
  });
}

function isNewer(data: unknown): boolean {
  return v.is(v.object({ version: v.pipe(v.number(), v.gtValue(HISTORY_VERSION)) }), data);
}
