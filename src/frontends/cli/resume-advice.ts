// Telling the user how to finish a run. A killed process says nothing, so it is said before and after.

import type { PlannedRun } from "../../app/plan.ts";
import type { Run } from "../../domain/run.ts";
import { interruptedRunIn, type RunSummary, runPlaces } from "../../store/store.ts";
import { log } from "./output.ts";

export function adviceOn({ id, status, answered, experts }: RunSummary): string {
  const progress = `${answered} of ${experts} answers`;
  if (status === "running") return `Run ${id} is still under way, with ${progress}.`;
  const ended = status === "interrupted" || status === "cancelled" ? `was ${status}` : status;
  return `Run ${id} ${ended} with ${progress}. To finish it: consilium --resume ${id}`;
}

/** Names the run, and the one before it in this folder if that was killed. */
export function adviseBefore({ run, config, workspace, resumed }: PlannedRun): void {
  if (run.status !== "running" || resumed || !config.runs.save) return;
  const before = interruptedRunIn(runPlaces(workspace).state, workspace.cwd);
  if (before) log.info(adviceOn(before));
  if (config.output.progress) log.info(`If this run is cut short: consilium --resume ${run.id}`);
}

export function adviseAfter({ id, experts, chair, status, metadata }: Run, { config }: PlannedRun): void {
  const isKept = (config.runs.save && !metadata.saveError) || metadata.artifacts;
  const lacksSomeone =
    status === "cancelled" || experts.some(({ success }) => !success) || !(chair.success || chair.skipped);
  if (isKept && lacksSomeone) log.info(`To ask only those who have not answered: consilium --resume ${id}`);
}
