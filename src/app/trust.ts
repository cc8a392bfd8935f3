// How far a run trusts its folder, and what its members may do there. It is decided here and fixed in the plan.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { projectConfigCandidates } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { Workspace, WorkspaceOptions } from "../config/workspace.ts";
import { openWorkspace } from "../config/workspace.ts";
import type { ChangeSource } from "../domain/brief.ts";
import type { Run, ToolLevel } from "../domain/run.ts";
import { TOOL_LEVELS } from "../domain/run.ts";
import type { Mode } from "../engine/mode.ts";
import type { PreviousRun, RunRequest } from "../engine/request.ts";
import { runPlaces } from "../store/store.ts";
import { withPullRequestView } from "./pull-request.ts";

/** Opens a workspace. An untrusted one has the config of the change's base, so the change cannot edit its own review. */
export async function openForChange(options: WorkspaceOptions, change?: ChangeSource): Promise<Workspace> {
  if (!options.untrusted || options.configFile || options.config) return openWorkspace(options);
  const { readAtBase } = await import("../repo/base-ref.ts");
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
