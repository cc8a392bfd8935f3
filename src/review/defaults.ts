// What a review does where the user has not said: which findings block, and which change is read.

import type { FailOn, Severity } from "../config/schema.ts";
import type { Material, Planner } from "../council/mode.ts";
import { unmergedBranch } from "../repo/branch.ts";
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
