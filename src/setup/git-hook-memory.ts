// Which run reviewed which staged change, so that committing it again costs nothing.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../config/workspace.ts";
import type { Run, RunPlan, RunSettings } from "../domain/run.ts";
import { writeAtomically } from "../platform/atomic-write.ts";
import { digest } from "../platform/digest.ts";
import { withFileLock } from "../platform/file-lock.ts";
import { userFolder } from "../platform/folders.ts";
import { VERSION } from "../platform/version.ts";
import { findRun, loadRun, runPlaces } from "../store/store.ts";

const REMEMBERED = 100;

/** Equal for the same staged content, rules and config. It holds the version, so no other version's entry matches. */
export function stagedKey({ brief }: RunPlan, { cwd, config }: Workspace): string {
  // Skipped files do not count, so staging the baseline after `baseline accept` costs no new review.
  const skipped = new Set(brief.skipped.map(({ file }) => file));
  const files = brief.change?.files.filter(({ path }) => !skipped.has(path));
  return digest(JSON.stringify([VERSION, cwd, config, brief.rulesDigest, files, brief.secrets]));
}

/** What an earlier review of the same change saves: everything (`verdict`), or the answers that it got (`unfinished`). */
export function recallReview(
  key: string,
  gate: RunSettings["review"],
  workspace: Workspace,
): { verdict?: Run; unfinished?: Run } {
  const run = recallRun(key, workspace);
  if (!run) return {};
  // With another baseline it is resumed, which judges the same answers anew.
  if (JSON.stringify(run.settings.review) !== JSON.stringify(gate))
    return { unfinished: { ...run, status: "running" } };
  if (run.status === "completed") return { verdict: run };
  const isMissingSomeone = [...run.experts, run.chair].some(({ success }) => !success);
  return isMissingSomeone && run.experts.some(({ success }) => success) ? { unfinished: run } : {};
}

/** Nothing, if there is none or it has been pruned since. */
function recallRun(key: string, workspace: Workspace): Run | undefined {
  const id = entries(workspace)
    .find((entry) => entry.startsWith(`${key} `))
    ?.slice(key.length + 1);
  try {
    return id ? loadRun(findRun([runPlaces(workspace).state], id, workspace.cwd)) : undefined;
  } catch {
    return undefined;
  }
}

/** False, if the cache cannot be written. */
export function rememberRun(key: string, { id }: Run, workspace: Workspace): boolean {
  const file = memoryFile(workspace);
  try {
    withFileLock(file, () => {
      const others = entries(workspace).filter((entry) => !entry.startsWith(key));
      writeAtomically(file, [`${key} ${id}`, ...others].slice(0, REMEMBERED).join("\n"), { private: true });
    });
    return true;
  } catch {
    return false;
  }
}

function entries(workspace: Workspace): string[] {
  try {
    return readFileSync(memoryFile(workspace), "utf8").split("\n");
  } catch {
    return [];
  }
}

function memoryFile({ env }: Workspace): string {
  return join(userFolder("cache", env), "hook-runs-v1");
}
