// --resume, --replay and --continue.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RunRequest } from "../../council/request.ts";
import { assertNotRunning } from "../../council/runs/locks.ts";
import type { RunSummary } from "../../council/runs/store.ts";
import { loadRun, locateRun, runPlaces, runToContinue } from "../../council/runs/store.ts";
import type { Workspace } from "../../council/workspace.ts";
import { UsageError } from "../../platform/errors.ts";
import { clip, oneLine } from "../../platform/text.ts";
import type { Invocation } from "./command.ts";
import type { PREVIOUS_RUN_FLAGS, RunFlags } from "./flags.ts";
import { log } from "./output.ts";

const DOING = { resume: "Resuming", replay: "Replaying", "follow-up": "Following up" };

/** `asked`, with the stored run that the flags name, if they name one. */
export function withPreviousRun(
  invocation: Invocation<RunFlags & typeof PREVIOUS_RUN_FLAGS>,
  here: Workspace,
  asked: RunRequest,
): RunRequest {
  const { flags, cwd } = invocation;
  const uses = { resume: flags.resume, replay: flags.replay, "follow-up": flags.from ?? flags.continue };
  const [use, other] = (Object.keys(uses) as (keyof typeof uses)[]).filter((each) => uses[each] !== undefined);
  if (use === undefined) return asked;
  if (other) throw new UsageError("Use only one of --resume, --replay and --continue.");
  const { change, files = [], piped } = asked.context ?? {};
  if (use !== "follow-up" && (asked.task || change || files.length > 0 || piped !== undefined)) {
    throw new UsageError(
      `--${use} takes the task and its context from the stored run. To add a question, use --continue.`,
    );
  }

  const { artifacts } = runPlaces(here);
  const ref = uses[use];
  const folder = typeof ref === "string" ? locateRun(here, ref, cwd) : runToContinue(here);
  // A replay needs only the question, but the others build on answers that are still coming.
  if (use !== "replay") assertNotRunning(folder);
  const run = loadRun(folder);
  // `latest` may be another run than the user thinks, such as a hook's review.
  log.info(`${DOING[use]} run ${run.id}: ${clip(oneLine(run.task), 60) || run.mode}`);
  if (run.plan.cwd !== "" && !existsSync(join(folder, "brief.json"))) {
    log.warn(`Run ${run.id} has lost its brief.json, so any diff or file that it had is not sent again.`);
  }
  const request = { ...asked, previous: { use, run, stay: flags.config !== undefined } };
  // As in 1.4.1, the replay of a run kept in the project is kept beside it.
  const beside = use === "replay" && existsSync(`${artifacts}/${run.id}`) && asked.overrides?.artifacts === undefined;
  return beside ? { ...request, overrides: { ...asked.overrides, artifacts } } : request;
}

export function adviceOn({ id, status, answered, experts }: RunSummary): string {
  const progress = `${answered} of ${experts} answers`;
  if (status === "running") return `Run ${id} is still under way, with ${progress}.`;
  const ended = status === "interrupted" || status === "cancelled" ? `was ${status}` : status;
  return `Run ${id} ${ended} with ${progress}. To finish it: consilium --resume ${id}`;
}
