// What the turn-end gate remembers of each conversation with a coding agent.

import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { ConsiliumError } from "../platform/errors.ts";
import { tryWrite, writeAtomically } from "../platform/files.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { parseJson } from "../platform/outside-json.ts";
import { digest } from "../platform/text.ts";
import { CommitIdSchema } from "../repo/change-source.ts";
import { CheckpointSchema } from "../repo/checkpoint.ts";

const TURN_VERSION = 2;
const KEPT_MS = 30 * 24 * 3_600_000;

const WorktreeSchema = v.object({
  root: v.string(),
  /** Its state before the work that is still to be reviewed. */
  checkpoint: CheckpointSchema,
  /** It may hold such work: the agent is working, was interrupted, or its review failed. */
  isOpen: v.boolean(),
  /** Its state when a turn ended without a review. What changes before the next prompt is the user's. */
  pausedAt: v.optional(v.object({ head: v.optional(CommitIdSchema), tree: CommitIdSchema })),
});

const TurnSchema = v.object({
  version: v.literal(TURN_VERSION),
  /** In milliseconds. A worktree that the agent enters later is taken as it was then. */
  startedAt: v.number(),
  worktrees: v.array(WorktreeSchema),
  /** What the user asked for in the turns that are still to be reviewed. Masked. */
  prompts: v.array(v.string()),
  /** How often the agent has been sent back since the user's last prompt. */
  sentBack: v.number(),
  /** A digest of the work for which it was last sent back. */
  blocked: v.optional(v.string()),
  /** The review has waited once for background tasks. */
  wasPutOff: v.optional(v.boolean()),
});

export type Worktree = v.InferOutput<typeof WorktreeSchema>;
export type Turn = Omit<v.InferOutput<typeof TurnSchema>, "version">;

export function turnFile(conversation: string, env: Env): string {
  return join(userFolder("state", env), "turns", `${digest(conversation, 32)}.json`);
}

/** A file that cannot be understood counts as absent: it holds nothing that was paid for. */
export function readTurn(file: string): Turn | undefined {
  const data = existsSync(file) ? parseJson(readFileSync(file, "utf8")) : undefined;
  return v.is(TurnSchema, data) ? data : undefined;
}

export function writeTurn(file: string, turn: Turn): void {
  const isNew = !existsSync(file);
  const text = JSON.stringify({ ...turn, version: TURN_VERSION });
  const fault = tryWrite(file, () => writeAtomically(file, text, { private: true }));
  if (fault) throw new ConsiliumError(fault);
  if (isNew) removeOldTurns(dirname(file));
}

function removeOldTurns(folder: string): void {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    const changedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs;
    if (changedAt !== undefined && changedAt < Date.now() - KEPT_MS) rmSync(path, { force: true });
  }
}
