// Building on a stored run: where it goes on, how far it is believed, and what a follow-up is told of it.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../platform/errors.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { concludedText } from "../log.ts";
import type { Mode, Planner } from "../mode.ts";
import { type Run, type Seat, type Turn, withoutHost } from "../plan.ts";
import type { PreviousRun, RunRequest, UnplannedRun } from "../request.ts";
import { warningsOf } from "../result.ts";
import type { Seating } from "../seating/seats.ts";
import { openWorkspace, type Workspace } from "../workspace.ts";
import { holdsRun } from "./format.ts";
import { runPlaces } from "./store.ts";

/** The request and the workspace in which it goes on, where it builds on a stored run. */
export function resolvePrevious(here: Workspace, asked: RunRequest): UnplannedRun {
  const { previous } = asked;
  if (!previous) return { workspace: here, request: asked };
  const { use, run } = previous;
  const { cwd, pendingRequest } = run.plan;
  const workspace = workspaceOfPrevious(here, previous);

  if (pendingRequest !== undefined) {
    if (use !== "resume" || !isInOwnStore(here, run)) {
      throw new UsageError(`Run ${run.id} was cut short before anybody was asked. Ask again.`);
    }
    // Only this program writes to the user's own store.
    return resolvePrevious(workspace, { ...(pendingRequest as RunRequest), reserved: run.id });
  }
  if (use === "follow-up" && !run.experts.some((expert) => expert.success)) {
    throw new UsageError(`Run ${run.id} has no answers to follow up. Finish it first: consilium --resume ${run.id}`);
  }
  const isGone = isInOwnStore(here, run) && cwd !== "" && !previous.stay && !existsSync(cwd);
  const gone = isGone && `Run ${run.id} sat in ${cwd}, which is gone. The experts work in ${here.cwd} instead.`;
  return { workspace, request: { ...asked, warnings: [...(asked.warnings ?? []), ...warningsOf("resume", [gone])] } };
}

/** Members of a stored run go on where they began, and a checkout that was not trusted then is not trusted now. */
function workspaceOfPrevious(here: Workspace, { run, stay }: PreviousRun): Workspace {
  const { plan } = run;
  const untrusted = here.untrusted || plan.settings.untrusted === true;
  const moves = !stay && isInOwnStore(here, run) && existsSync(plan.cwd);
  const cwd = moves ? plan.cwd : here.cwd;
  if (cwd === here.cwd && untrusted === here.untrusted) return here;
  const { openedWith } = here;
  if (!openedWith || openedWith.configFile) return { ...here, cwd, untrusted };
  return { ...openWorkspace({ ...openedWith, cwd, untrusted }), membersCwd: moves ? undefined : here.membersCwd };
}

/** A run in the project's store may have come with the repository, so only the user's own store is believed. */
export function isInOwnStore(here: Workspace, { id }: Run): boolean {
  return holdsRun(join(runPlaces(here).state, id));
}

/** Each expert stays on the model that answered. A calling agent has no answer to the new question, so it has no seat. */
export function seatingToFollowUp({ plan, experts }: Run): Seating {
  const asAnswered = (seat: Seat): Seat => {
    const answer = experts.find(({ agent, success }) => agent === seat.name && success);
    return { ...seat, model: answer?.model ?? seat.model };
  };
  const seats = withoutHost(plan.seats).map(asAnswered);
  return { seats, chairSeat: { ...plan.chairSeat, lookups: undefined } };
}

/** The turns before a follow-up to `run`. */
export function threadAfter(run: Run, mode: Mode, warn: Planner["warn"]): Turn[] {
  const { id, plan, experts, log } = run;
  const { question = plan.task, conclusion = concludedText(log) } = mode.recap?.(run) ?? {};
  const { parts } = plan.brief;
  if (parts.length > 1) warn("cut", `The context of run ${id} took ${parts.length} calls and is not sent again.`);
  const answered = experts.filter(({ text }) => text);
  const turn = {
    task: paragraphs(question, parts.length === 1 && parts[0]?.text),
    answers: Object.fromEntries(answered.map(({ agent, text }) => [agent, text])),
    conclusion,
    isForAll: true,
  };
  return [...plan.thread, turn];
}
