// `init` in all its forms: a plan that writes nothing, and then the writing.
import { existsSync } from "node:fs";
import { DEFAULT_CONFIG } from "../../config/defaults.ts";
import {
  assertWritable,
  type JsoncChange,
  type JsoncEdit,
  planJsoncChange,
  saveChange,
} from "../../config/edit-jsonc.ts";
import { entryOf } from "../../config/jsonc.ts";
import { editJsonc } from "../../config/jsonc-text.ts";
import { AGENT_SECTIONS } from "../../config/opencode-format.ts";
import { VERSION } from "../../platform/version.ts";
import type { Scope } from "../scope.ts";
import { draftCommand } from "./command.ts";
import { type Draft, type InitOptions, joinDrafts, readTargets, type Target, type Targets } from "./draft.ts";
import { draftFree } from "./free.ts";
import { draftLocal } from "./local.ts";
import { hidden, overruling } from "./overruling.ts";
import { draftHarnesses } from "./without-opencode.ts";

export interface InitPlan extends Omit<Draft, "opencodeEdits" | "consiliumEdits"> {
  changes: JsoncChange[];
  /** The council's part of OpenCode's config. The rest of that file may hold keys, so it is never shown. */
  opencode: Record<string, unknown>;
  /** Consilium's whole config. */
  consilium: Record<string, unknown>;
}

const COUNCILS = { free: draftFree, local: draftLocal, harnesses: draftHarnesses, starter: draftStarter };

/** Probes models unless `verify` is false. Throws a ConsiliumError, with the causes and the next step, if none is usable. */
export async function planInit(scope: Scope, options: InitOptions): Promise<InitPlan> {
  const { workspace } = scope;
  const targets = readTargets(options.folder ?? workspace.cwd, workspace.env, options.global);
  const { opencodeEdits, consiliumEdits, ...draft } = joinDrafts(
    options.council ? await COUNCILS[options.council](scope, targets, options) : {},
    options.command ? draftCommand(targets.opencode, options) : {},
  );
  const plan = ({ path }: Target, head: JsoncEdit, edits: JsoncEdit[]): JsoncChange =>
    planJsoncChange(path, existsSync(path) || edits.length === 0 ? edits : [head, ...edits]);
  const opencode = plan(
    targets.opencode,
    { path: ["$schema"], value: "https://opencode.ai/config.json" },
    opencodeEdits,
  );
  const consilium = plan(targets.consilium, { path: ["version"], value: VERSION }, consiliumEdits);
  const isCouncilThere = options.council === "free" || options.council === "local";
  const agents = isCouncilThere ? draft.seats.map(({ name }) => name) : [];
  return {
    ...draft,
    warnings: [
      ...draft.warnings,
      ...overruling(workspace, opencode.path, agents),
      ...(options.global ? [] : hidden(consilium)),
    ],
    changes: [...(isCouncilThere || options.command ? [opencode] : []), ...(options.council ? [consilium] : [])].filter(
      ({ outcome, path }) => outcome !== "unchanged" || existsSync(path),
    ),
    opencode: ownPart(opencode, opencodeEdits, agents),
    consilium: consilium.value,
  };
}

export function applyInit({ changes }: InitPlan): void {
  // The two files make one council, so neither is written unless both can be.
  for (const change of changes) assertWritable(change);
  for (const change of changes) saveChange(change);
}

function draftStarter({ workspace }: Scope, { consilium }: Targets, { force }: InitOptions): Partial<Draft> {
  if (existsSync(consilium.path) && !force)
    return { notes: ["Add --force to reset its council, timeouts and retries."] };
  const { experts, chair, timeouts, retry } = DEFAULT_CONFIG;
  // A list of experts ends the discovery of OpenCode's agents, so it names those that sit today.
  const seated = workspace.expertsConfigured ? experts : workspace.config.experts.map(({ name }) => ({ name }));
  const starter = {
    experts: seated,
    chair,
    timeouts: { expert: timeouts.expert, chair: timeouts.chair },
    retry: { expertRetries: retry.expertRetries, chairRetries: retry.chairRetries },
  };
  return {
    consiliumEdits: Object.entries(starter).map(([key, value]) => ({ path: [key], value })),
    notes: ['Give each expert a "model", or let `consilium init --free` choose.'],
  };
}

function ownPart({ value }: JsoncChange, edits: JsoncEdit[], agents: string[]): Record<string, unknown> {
  const entries = AGENT_SECTIONS.flatMap((section) =>
    agents.map((name) => ({ path: [section, name], value: entryOf(value, section, name) })),
  );
  const others = edits.filter(({ path: [section] }) => !AGENT_SECTIONS.includes(String(section)));
  return JSON.parse(editJsonc("{}", [...entries, ...others]));
}
