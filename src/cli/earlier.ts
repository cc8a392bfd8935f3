// --resume, --replay and --continue.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Workspace } from "../config/workspace.ts";
import { UsageError } from "../core/errors.ts";
import { requestFrom } from "../council/earlier.ts";
import type { Request } from "../council/request.ts";
import { oneLine } from "../report/controls.ts";
import { clip } from "../report/markup/characters.ts";
import { assertNotRunning } from "../runs/lock.ts";
import { loadRun, locateRun, runPlaces, runToContinue } from "../runs/store.ts";
import type { Invocation } from "./command.ts";
import type { EARLIER_FLAGS, RunFlags } from "./flags.ts";
import { log } from "./output.ts";
import { workspaceOf } from "./request.ts";

const DOING = { resume: "Resuming", replay: "Replaying", "follow-up": "Following up" };

/** `asked`, rebuilt on the stored run that the flags name, if they name one. */
export async function earlierRequest(
  invocation: Invocation<RunFlags & typeof EARLIER_FLAGS>,
  here: Workspace,
  asked: Request,
): Promise<{ workspace: Workspace; request: Request }> {
  const { flags, cwd } = invocation;
  const uses = { resume: flags.resume, replay: flags.replay, "follow-up": flags.from ?? flags.continue };
  const [use, other] = (Object.keys(uses) as (keyof typeof uses)[]).filter((each) => uses[each] !== undefined);
  if (use === undefined) return { workspace: here, request: asked };
  if (other) throw new UsageError("Use only one of --resume, --replay and --continue.");
  const { change, files = [], piped } = asked.context ?? {};
  if (use !== "follow-up" && (asked.task || change || files.length > 0 || piped !== undefined)) {
    throw new UsageError(
      `--${use} takes the task and its context from the stored run. To add a question, use --continue.`,
    );
  }

  const { state, artifacts } = runPlaces(here);
  const ref = uses[use];
  const folder = typeof ref === "string" ? locateRun(here, ref, cwd) : runToContinue(here);
  // A replay needs only the question, but the others build on answers that are still coming.
  if (use !== "replay") assertNotRunning(folder);
  const run = loadRun(folder);
  // `latest` may be another run than the user thinks, such as a hook's review.
  log.info(`${DOING[use]} run ${run.id}: ${clip(oneLine(run.task), 60) || run.mode}`);
  if (run.cwd !== "" && !existsSync(join(folder, "brief.json"))) {
    log.warn(`Run ${run.id} has lost its brief.json, so any diff or file that it had is not sent again.`);
  }
  const isOwn = dirname(folder) === state;
  // Experts go on in the folder where they began. Only the user's own store is believed about where that was.
  const elsewhere = isOwn && run.cwd !== here.cwd && existsSync(run.cwd) && !flags.config;
  if (isOwn && run.cwd !== "" && !existsSync(run.cwd)) {
    log.warn(`Run ${run.id} sat in ${run.cwd}, which is gone. The experts work in ${here.cwd} instead.`);
  }
  const untrusted = flags.untrusted ?? (run.settings.untrusted || undefined);
  const reopen = elsewhere || untrusted !== flags.untrusted;
  const workspace = reopen
    ? await workspaceOf({ ...invocation, flags: { ...flags, untrusted }, cwd: elsewhere ? run.cwd : cwd })
    : here;

  const request = { ...asked, ...requestFrom({ use, run }, asked.task) };
  // As in 1.4.1, the replay of a run kept in the project is kept beside it.
  const beside = use === "replay" && existsSync(`${artifacts}/${run.id}`) && asked.overrides?.artifacts === undefined;
  return { workspace, request: beside ? { ...request, overrides: { ...asked.overrides, artifacts } } : request };
}
