// The table of modes, and the council's service with what it cannot know itself: the modes, their words and the forges.

import { resolve } from "node:path";
import { advise } from "../../advise/advise.ts";
import { compare } from "../../advise/compare.ts";
import { findMode, type Mode } from "../../council/mode.ts";
import { configFor, type RunRequest } from "../../council/request.ts";
import { loadRun } from "../../council/runs/format.ts";
import { CouncilService, type ServiceOptions } from "../../council/runs/service.ts";
import type { Publisher } from "../../council/runs/writer.ts";
import type { Workspace } from "../../council/workspace.ts";
import { decide } from "../../decide/decide.ts";
import { renderDecision } from "../../decide/document.ts";
import { withPullRequest } from "../../forge/index.ts";
import { renderConsensus, renderFile } from "../../report/markdown.ts";
import { assertWritable, readableFiles } from "../../report/publish.ts";
import { dispute, withCouncilOfFinding } from "../../review/dispute.ts";
import { fix } from "../../review/fix.ts";
import { review } from "../../review/review.ts";
import type { ConsiliumRun } from "./result.ts";

export const MODES: readonly Mode[] = [advise, compare, decide, dispute, fix, review];

export function modeNamed(name: string): Mode {
  return findMode(MODES, name);
}

/** A stored run, checked against its mode. */
export function openRun(folder: string, workspace?: Workspace): ConsiliumRun {
  return loadRun(folder, { modes: MODES, workspace });
}

export const PUBLISHER: Publisher = {
  // The text of a decision begins with the answers.
  files: (run: ConsiliumRun) => readableFiles(run, run.decision ? renderDecision(run.decision) : run.text),
  output: renderFile,
  appendix: renderConsensus,
};

export function createService(options: Pick<ServiceOptions, "createHarnesses" | "stopsWhenIdle"> = {}): CouncilService {
  return new CouncilService({ ...options, modes: MODES, publisher: PUBLISHER, completeRequest });
}

async function completeRequest(request: RunRequest, workspace: Workspace, signal: AbortSignal): Promise<RunRequest> {
  // Refused here, while no model has been paid.
  const { file } = configFor(workspace.config, request).output;
  if (file !== false) assertWritable(resolve(workspace.cwd, file));
  return withPullRequest(await withCouncilOfFinding(request, workspace), workspace, signal);
}
