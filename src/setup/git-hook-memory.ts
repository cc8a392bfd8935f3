// Which run reviewed which staged change, so that committing it again costs nothing.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Workspace } from "../config/workspace.ts";
import { gatherContext } from "../context/gather.ts";
import { writeAtomically } from "../core/atomic-write.ts";
import { withFileLock } from "../core/file-lock.ts";
import { userFolder } from "../core/folders.ts";
import type { Run } from "../core/run.ts";
import { VERSION } from "../core/version.ts";
import { review } from "../council/modes/review.ts";
import { findRun, loadRun, runPlaces } from "../runs/store.ts";

const REMEMBERED = 100;

/** Equal for the same staged content, rules and config. It holds the version, so no other version's entry matches. */
export async function stagedKey({ cwd, env, config }: Workspace, signal: AbortSignal): Promise<string> {
  const { change, rules, paths, secrets } = await gatherContext({ change: { kind: "staged" } }, { cwd, env, signal });
  const read = new Set(paths);
  const files = change?.files.filter(({ path }) => read.has(path));
  return createHash("sha256")
    .update(JSON.stringify([VERSION, cwd, config, rules, files, secrets]))
    .digest("hex");
}

/**
 * What an earlier review of the same change saves: everything (`verdict`, judged by today's baseline), or the
 * answers that it got before it was cut short (`unfinished`).
 */
export function recallReview(
  key: string,
  accepted: string[],
  workspace: Workspace,
): { verdict?: Run; unfinished?: Run } {
  const run = recallRun(key, workspace);
  // The chair never checked a finding that was accepted then.
  if (!run || run.review?.findings.some((each) => each.accepted && !accepted.includes(each.fingerprint))) return {};
  if (run.review && run.status === "completed") {
    const findings = run.review.findings.map((each) =>
      accepted.includes(each.fingerprint) ? { ...each, accepted: true } : each,
    );
    const { warnings, ...conclusion } = review.conclude({ ...run, review: { ...run.review, findings } });
    if (conclusion.success) return { verdict: { ...run, ...conclusion } };
  }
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
