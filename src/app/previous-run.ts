// Building on a stored run: resuming it, replaying it, or following it up.

import { existsSync } from "node:fs";
import type { Workspace } from "../config/workspace.ts";
import { paragraphs } from "../domain/prompt.ts";
import { HOST, type Run, type Turn } from "../domain/run.ts";
import type { Warning } from "../domain/warning.ts";
import { warningsOf } from "../domain/warning.ts";
import { conclusionText } from "../engine/consensus.ts";
import type { Mode } from "../engine/mode.ts";
import type { PreviousRun, RunRequest, UnplannedRun } from "../engine/request.ts";
import { modeNamed } from "../modes/registry.ts";
import { UsageError } from "../platform/errors.ts";
import { isInOwnStore, workspaceOfPrevious } from "./trust.ts";

/** The request and the workspace in which it goes on, where it builds on a stored run. */
export function resolvePrevious(here: Workspace, asked: RunRequest): UnplannedRun {
  const { previous } = asked;
  if (!previous) return { workspace: here, request: asked };
  const { use, run } = previous;
  if (run.pendingRequest !== undefined) {
    if (use !== "resume" || !isInOwnStore(here, run)) {
      throw new UsageError(`Run ${run.id} was cut short before anybody was asked. Ask again.`);
    }
    // Only this program writes to the user's own store.
    const pending = { ...(run.pendingRequest as RunRequest), reserved: run.id };
    return resolvePrevious(workspaceOfPrevious(here, previous), pending);
  }
  const workspace = workspaceOfPrevious(here, previous);
  const isGone = isInOwnStore(here, run) && run.cwd !== "" && !previous.stay && !existsSync(run.cwd);
  const gone = isGone && `Run ${run.id} sat in ${run.cwd}, which is gone. The experts work in ${here.cwd} instead.`;
  const request = { ...asked, warnings: [...(asked.warnings ?? []), ...warningsOf("resume", [gone])] };
  if (use === "follow-up") {
    if (!run.experts.some((expert) => expert.success)) {
      throw new UsageError(`Run ${run.id} has no answers to follow up. Finish it first: consilium --resume ${run.id}`);
    }
    return { workspace, request: { ...request, mode: followUpMode(run).name, review: undefined, decide: undefined } };
  }
  const { mode, task, settings, seats, experts, brief } = run;
  // A run that came with the repository must not write to the user's review history.
  if (brief.recalled && !isInOwnStore(here, run)) brief.recalled.scope = undefined;
  const hostSeat = seats.find((seat) => seat.model === HOST);
  const hostAnswer = experts.find((expert) => expert.agent === hostSeat?.name)?.text;
  return {
    workspace,
    request: { ...request, mode, task, review: asked.review ?? settings.review, decide: settings.decide, hostAnswer },
  };
}

export function followUpMode({ mode }: Run): Mode {
  return modeNamed(modeNamed(mode).followUp ?? mode);
}

/** The turns before a new run. */
export function threadOf({ use, run }: PreviousRun): { thread: Turn[]; warnings: Warning[] } {
  if (use !== "follow-up") return { thread: run.thread, warnings: [] };
  const { parts } = run.brief;
  const options = run.settings.decide?.options ?? [];
  const turn = {
    task: paragraphs(
      run.task,
      options.length > 0 && `Options: ${options.join("; ")}`,
      parts.length === 1 && parts[0]?.text,
    ),
    answers: Object.fromEntries(run.experts.filter(({ text }) => text).map(({ agent, text }) => [agent, text])),
    conclusion: conclusionText(run),
  };
  const warnings =
    parts.length > 1 ? [`The context of run ${run.id} took ${parts.length} calls and is not sent again.`] : [];
  return { thread: [...run.thread, turn], warnings: warningsOf("cut", warnings) };
}
