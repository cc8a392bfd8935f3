// Building on a stored run: resuming it, replaying it, or following it up.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { projectConfigCandidates } from "../../config/load.ts";
import type { Config, ToolLevel } from "../../config/schema.ts";
import { TOOL_LEVELS } from "../../config/schema.ts";
import { withPullRequestView } from "../../forge/with-pull-request.ts";
import { modeNamed } from "../../frontends/shared/modes.ts";
import { UsageError } from "../../platform/errors.ts";
import { paragraphs } from "../../platform/prompt.ts";
import type { ChangeSource } from "../../repo/brief.ts";
import { conclusionText } from "../consensus.ts";
import type { Mode } from "../mode.ts";
import { HOST, type Run, type Turn } from "../plan.ts";
import type { PreviousRun, RunRequest, UnplannedRun } from "../request.ts";
import type { Warning } from "../result.ts";
import { warningsOf } from "../result.ts";
import type { Workspace, WorkspaceOptions } from "../workspace.ts";
import { openWorkspace } from "../workspace.ts";
import { runPlaces } from "./store.ts";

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

// How far a run trusts its folder, and what its members may do there. It is decided here and fixed in the plan.

/** Opens a workspace. An untrusted one has the config of the change's base, so the change cannot edit its own review. */
export async function openForChange(options: WorkspaceOptions, change?: ChangeSource): Promise<Workspace> {
  if (!options.untrusted || options.configFile || options.config) return openWorkspace(options);
  const { readAtBase } = await import("../../repo/base-ref.ts");
  // Until the base is read, only the user's own config can name a GitLab server.
  const config = change?.kind === "pull-request" ? openWorkspace(options).config : undefined;
  const base = await readAtBase(change && (await withPullRequestView(change, { ...options, config })), options);
  for (const path of base ? projectConfigCandidates(options.cwd) : []) {
    const text = await base?.read(path);
    if (text !== undefined) return openWorkspace({ ...options, baseConfig: { path, text } });
  }
  return openWorkspace(options);
}

/** Members of a stored run go on where they began, and a checkout that was not trusted then is not trusted now. */
export function workspaceOfPrevious(here: Workspace, { run, stay }: PreviousRun): Workspace {
  const untrusted = here.untrusted || run.settings.untrusted === true;
  const moves = !stay && isInOwnStore(here, run) && existsSync(run.cwd);
  const cwd = moves ? run.cwd : here.cwd;
  if (cwd === here.cwd && untrusted === here.untrusted) return here;
  const { openedWith } = here;
  if (!openedWith || openedWith.configFile) return { ...here, cwd, untrusted };
  return { ...openWorkspace({ ...openedWith, cwd, untrusted }), membersCwd: moves ? undefined : here.membersCwd };
}

/** A run in the project's store may have come with the repository, so only the user's own store is believed. */
export function isInOwnStore(here: Workspace, { id }: Run): boolean {
  return existsSync(join(runPlaces(here).state, id, "run.json"));
}

/** What members may do in this run. `config` is the workspace's with the request's preset applied. */
export function toolLevel(mode: Mode, workspace: Workspace, config: Config, request: RunRequest): ToolLevel {
  const { overrides, previous, preset, confined } = request;
  if (overrides?.tools) return overrides.tools;
  const levelIn = ({ tools, autoApprove }: Config): ToolLevel => tools ?? (autoApprove ? "agent" : mode.tools);
  // A stored run may have come with a repository, and a model's choice of preset is not the user's: both only narrow.
  const ceilings = [levelIn(config), previous?.run.settings.tools, confined && levelIn(workspace.config)];
  const level = TOOL_LEVELS.find((each) => ceilings.includes(each)) ?? mode.tools;
  const byBuiltInPreset = preset === "deep" && !config.presets?.deep && !confined;
  if (workspace.readNeedsTrust && level === "read" && mode.tools === "none" && !byBuiltInPreset)
    throw workspace.readNeedsTrust;
  return level;
}
