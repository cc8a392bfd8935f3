// The options of `init`, the files it edits, and the draft of edits that each of its forms returns.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type JsoncEdit, readJsonc } from "../../config/edit-jsonc.ts";
import { CONFIG_NAMES, localConfigPath, userConfigPath } from "../../config/load.ts";
import type { Probe } from "../../council/seating/scope.ts";
import { opencodeGlobalFolder } from "../../harness/opencode/user-config.ts";
import type { Env } from "../../platform/folders.ts";

export interface InitOptions {
  /** Where the council comes from. Without it, only the slash command is written. */
  council?: "free" | "local" | "clis" | "starter";
  /** Also write OpenCode's /consilium command. */
  command?: boolean;
  /** Replace models that are set already. */
  force?: boolean;
  /** False picks models without asking them. */
  verify?: boolean;
  nativeV2?: boolean;
  /** The user's own files rather than the folder's. */
  global?: boolean;
  /** The folder's uncommitted file rather than its committed one. */
  personal?: boolean;
  /** By default the workspace. */
  folder?: string;
}

export interface Target {
  path: string;
  value: Record<string, unknown>;
}

export interface Targets {
  opencode: Target;
  consilium: Target;
}

export interface SeatChoice {
  name: string;
  model: string;
  /** It was set before, and stays. */
  kept: boolean;
}

export interface Draft {
  opencodeEdits: JsoncEdit[];
  consiliumEdits: JsoncEdit[];
  seats: SeatChoice[];
  probes: Probe[];
  warnings: string[];
  notes: string[];
}

export function joinDrafts(...drafts: Partial<Draft>[]): Draft {
  return {
    opencodeEdits: drafts.flatMap((draft) => draft.opencodeEdits ?? []),
    consiliumEdits: drafts.flatMap((draft) => draft.consiliumEdits ?? []),
    seats: drafts.flatMap((draft) => draft.seats ?? []),
    probes: drafts.flatMap((draft) => draft.probes ?? []),
    warnings: drafts.flatMap((draft) => draft.warnings ?? []),
    notes: drafts.flatMap((draft) => draft.notes ?? []),
  };
}

/** Reads the files that `init` will edit, so one that cannot be parsed fails before any model is asked. */
export function readTargets(folder: string, env: Env, { global, personal }: InitOptions): Targets {
  const existingOr = (within: string, names: readonly string[], fresh: string): string =>
    names.map((name) => join(within, name)).find(existsSync) ?? join(within, fresh);
  // Where both exist, the .jsonc file is the higher layer.
  const names = ["opencode.jsonc", "opencode.json"];
  const opencode = existingOr(global ? opencodeGlobalFolder(env) : folder, names, "opencode.json");
  const inFolder = personal ? localConfigPath(folder) : existingOr(folder, CONFIG_NAMES, CONFIG_NAMES[0]);
  const consilium = global ? userConfigPath(env) : inFolder;
  return {
    opencode: { path: opencode, value: readJsonc(opencode) },
    consilium: { path: consilium, value: readJsonc(consilium) },
  };
}
