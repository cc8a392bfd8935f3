// What the turn-end gate remembers of each conversation with a coding agent.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { writeAtomically } from "../platform/atomic-write.ts";
import { digest } from "../platform/digest.ts";
import { ConsiliumError } from "../platform/errors.ts";
import { type Env, userFolder } from "../platform/folders.ts";
import { parseJson } from "../platform/outside-json.ts";
import { writeFault } from "../platform/write-fault.ts";

const KEPT_MS = 30 * 24 * 3_600_000;

const TurnSchema = v.object({
  version: v.literal(1),
  /** The working tree before the agent's edits. */
  checkpoint: v.object({ head: v.optional(v.string()), files: v.array(v.tuple([v.string(), v.string()])) }),
  /** False while the agent works, and after a turn that was interrupted. */
  ended: v.boolean(),
  /** How many reviews this turn has had, and the digest of the edits at the last one. */
  reviews: v.number(),
  reviewed: v.optional(v.string()),
});

export type Turn = Omit<v.InferOutput<typeof TurnSchema>, "version">;

export function turnFile(root: string, conversation: string, env: Env): string {
  return join(userFolder("state", env), "turns", `${digest(`${root}\0${conversation}`, 32)}.json`);
}

/** One that cannot be understood counts as absent: it holds nothing that was paid for. */
export function readTurn(file: string): Turn | undefined {
  const data = existsSync(file) ? parseJson(readFileSync(file, "utf8")) : undefined;
  return v.is(TurnSchema, data) ? data : undefined;
}

export function writeTurn(file: string, turn: Turn): void {
  const isNew = !existsSync(file);
  const fault = writeFault(file, () =>
    writeAtomically(file, JSON.stringify({ ...turn, version: 1 }), { private: true }),
  );
  if (fault) throw new ConsiliumError(fault);
  if (isNew) removeOldTurns(dirname(file));
}

function removeOldTurns(folder: string): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const changedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs;
    if (changedAt !== undefined && changedAt < Date.now() - KEPT_MS) rmSync(path, { force: true });
  }
}
