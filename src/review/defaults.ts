// What a review does where the user has not said: which findings block, and which change is read.

import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { FailOn, Severity } from "../config/schema.ts";
import type { Material, Planner } from "../council/mode.ts";
import { unmergedBranch } from "../repo/branch.ts";
import type { Place } from "../repo/git.ts";
import { findCommit } from "../repo/git.ts";
import { DEFAULT_SEVERITY } from "./finding.ts";

/**
 * The least severity that blocks, and whether a blocked review exits 3.
 * Under "never" the verdict is the default one, and only the exit code differs.
 */
export function gateOfFailOn(failOn: FailOn = DEFAULT_SEVERITY): { severity: Severity; gate: boolean } {
  if (failOn === "never") return { severity: DEFAULT_SEVERITY, gate: false };
  return { severity: failOn, gate: true };
}

/**
 * Whether a review that names no change is to read the branch, since `uncommitted` has no line for a model to read.
 * A clean tree is too strict a test: `consilium review > review.txt` makes an untracked, empty file.
 */
export async function meansBranch(uncommitted: Material, { workspace, signal, warn }: Planner): Promise<boolean> {
  const hasLines = uncommitted.brief.change?.files.some(({ hunks }) => hunks.length > 0);
  if (hasLines && !uncommitted.empty) return false;
  const base = await unmergedBranch({ ...workspace, signal });
  warn("input", base && `Nothing uncommitted is left to read, so this reviews the branch since ${base.ref}.`);
  return base !== undefined;
}

/** A warning, if the whole focus names a path, a commit or a pull request. */
export async function mistakenFocus(focus: string, place: Place): Promise<string | undefined> {
  if (!/^\S+$/.test(focus)) return undefined;
  const advice = await adviceFor(focus, place);
  return advice ? `"${focus}" is taken as the focus, and the uncommitted changes are read. ${advice}` : undefined;
}

async function adviceFor(word: string, place: Place): Promise<string | undefined> {
  if (existsSync(resolve(place.cwd, word)))
    return `To review that path, use --path ${word} for its changes, or --file ${word}`;
  const number = /(?:^#?|\/pull\/)(\d{1,6})(?:\/\w*)?$/.exec(word)?.[1];
  if (number) return `To review that pull request, use --pr ${number}`;
  const [rev = "", ...rangeEnd] = word.split("..");
  if (!rev || !(await findCommit(place, rev))) return undefined;
  if (rangeEnd.length > 0) return `To review that range, use --range ${word}`;
  return `To review all since ${rev}, use --base ${rev}; for that commit, --commit ${rev}`;
}
