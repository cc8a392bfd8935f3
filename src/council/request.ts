// What a front end asks of the council. A mode adds the fields that are its own.

import { applyPreset, mergeConfig } from "../config/defaults.ts";
import type { Config, ConfigLayer } from "../config/schema.ts";
import type { ContextRequest } from "../repo/change-source.ts";
import type { Run, RunPlan } from "./plan.ts";
import type { Warning } from "./result.ts";
import type { Workspace } from "./workspace.ts";

export interface RunRequest {
  mode: string;
  task: string;
  context?: ContextRequest;
  /** A model wrote it, so attachments must lie inside the workspace and a preset cannot widen the tools. */
  confined?: boolean;
  preset?: string;
  /** Names of the experts to seat, in order. */
  experts?: string[];
  /** Dealt to the experts in order. In a mode without roles, each is a member. */
  models?: string[];
  /** A council that has sat before. It sits again as it was, but for what this request names. */
  seating?: Pick<RunPlan, "seats" | "chairSeat">;
  /** Flags or arguments. They beat the config and the preset. */
  overrides?: ConfigLayer;
  /** The calling agent's own answer, given before it sees any other. */
  hostAnswer?: string;
  metadata?: Record<string, unknown>;
  previous?: PreviousRun;
  /** What the front end has to tell along with the run. */
  warnings?: Warning[];
  /** The id under which this request was stored before it was planned. */
  reserved?: string;
}

/** A stored run to finish, to repeat, or to put a further question to. */
export interface PreviousRun {
  use: "resume" | "replay" | "follow-up";
  run: Run;
  /** The front end has chosen the folder, so members do not go back to the one that the run began in. */
  stay?: boolean;
}

/** A request that is yet to be planned. */
export interface UnplannedRun {
  workspace: Workspace;
  request: RunRequest;
}

/** `base` with the request's preset and overrides. */
export function configFor(base: Config, { preset, experts, overrides: asked = {} }: Partial<RunRequest>): Config {
  // Asking for artifacts keeps the folder that the config names.
  const overrides = asked.artifacts === true && base.artifacts ? { ...asked, artifacts: base.artifacts } : asked;
  if (preset === undefined) return mergeConfig(base, overrides);
  // Experts named outright may be any of the council, not only the preset's.
  return mergeConfig(applyPreset(base, preset), experts ? { experts: base.experts } : {}, overrides);
}
