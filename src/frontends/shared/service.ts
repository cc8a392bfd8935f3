// The council's service, with what it cannot know itself: the modes, their words, and the forges.

import { CouncilService, type ServiceOptions } from "../../council/runs/service.ts";
import type { Publisher } from "../../council/runs/writer.ts";
import { renderDecision } from "../../decide/document.ts";
import { withPullRequest } from "../../forge/with-pull-request.ts";
import { renderConsensus } from "../../report/consensus.ts";
import { renderFile } from "../../report/markdown.ts";
import { readableFiles } from "../../report/publish.ts";
import { MODES } from "./modes.ts";
import type { ConsiliumRun } from "./result.ts";

export const PUBLISHER: Publisher = {
  // The text of a decision begins with the answers.
  files: (run: ConsiliumRun) => readableFiles(run, run.decision ? renderDecision(run.decision) : run.text),
  output: renderFile,
  appendix: renderConsensus,
};

export function createService(options: Pick<ServiceOptions, "createHarnesses" | "stopsWhenIdle"> = {}): CouncilService {
  return new CouncilService({ ...options, modes: MODES, publisher: PUBLISHER, completeRequest: withPullRequest });
}
