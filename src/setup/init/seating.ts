// Reads the seats that a config has now, and drafts the edits that give them new models.
import { existsSync } from "node:fs";
import { DEFAULT_CONFIG } from "../../config/defaults.ts";
import type { JsoncEdit } from "../../config/edit-jsonc.ts";
import { entryOf, type KeyPath } from "../../config/jsonc.ts";
import { readConfigFile, readUserConfig } from "../../config/load.ts";
import { formatModel, OPENCODE } from "../../config/model-names.ts";
import type { ConfigLayer } from "../../config/schema.ts";
import type { Workspace } from "../../council/workspace.ts";
import { readOpencodeAgents } from "../../harness/opencode/user-agents.ts";
import { COMMON_AGENT_FIELDS, RENAMED_AGENT_FIELDS, sectionFor } from "../../harness/opencode/user-config.ts";
import { type Draft, type InitOptions, joinDrafts, type Target, type Targets } from "./draft.ts";

export interface SeatSlot {
  name: string;
  /** Where Consilium's config has this seat, or will have it. */
  path?: KeyPath;
  /** Consilium's config names its model or harness, which overrides the agent's. */
  inConfig: boolean;
  /** Its current model, which stays unless --force is given. */
  kept?: string;
  /** Its settings in the user's own config. They apply unless this config overrides them. */
  inherited?: Pick<NonNullable<ConfigLayer["chair"]>, "model" | "harness" | "fallbackModels">;
}

export interface CurrentSeats {
  /** The four experts, then the chair. */
  slots: SeatSlot[];
  /** How many of them get a new model. */
  open: number;
  /** What Consilium's config holds now. */
  layer: ConfigLayer;
  /** The user's own config, unless that is the file being edited. */
  below: ConfigLayer;
}

export function readCurrentSeats(workspace: Workspace, { opencode, consilium }: Targets, force = false): CurrentSeats {
  const layer = existsSync(consilium.path) ? readConfigFile(consilium.path).layer : {};
  const user = readUserConfig(workspace.env);
  const below = user && user.path !== consilium.path ? user.layer : {};
  const file = { path: opencode.path, kind: "file", scope: "project" } as const;
  const agents = existsSync(file.path) ? readOpencodeAgents(workspace, file).agents : [];
  const experts = layer.experts ?? DEFAULT_CONFIG.experts;
  const slot = (name: string, path: KeyPath | undefined, seat?: { model?: string; harness?: string }): SeatSlot => {
    const own = seat?.harness ? formatModel({ harness: seat.harness, model: seat.model }) : seat?.model;
    const agent = isDisabled(workspace, name) ? undefined : agents.find((each) => each.name === name);
    const current = (own === OPENCODE ? undefined : own) ?? agent?.model;
    return { name, path, inConfig: own !== undefined, kept: force ? undefined : current };
  };
  const slots = DEFAULT_CONFIG.experts.map(({ name }) => {
    const index = experts.findIndex((expert) => expert.name === name);
    return slot(name, index < 0 ? undefined : ["experts", index], experts[index]);
  });
  // A file with no "chair" is about to get the default one, which hides the name in the user's own config.
  const inheritedName = layer.chair ? below.chair?.agent : undefined;
  const chair = slot(layer.chair?.agent ?? inheritedName ?? DEFAULT_CONFIG.chair.agent, ["chair"], layer.chair);
  // A list of experts replaces the one below it, but the chair's keys merge.
  slots.push({ ...chair, inherited: below.chair });
  return { slots, open: slots.filter(({ kept }) => !kept).length, layer, below };
}

/** A run ignores the model of a disabled agent. */
const isDisabled = ({ agents }: Workspace, name: string): boolean =>
  agents.some((agent) => agent.name === name && agent.disabled);

/** Gives the first of `best` to the chair and the rest to the open experts. With too few models, the list repeats. */
function assignModels(slots: SeatSlot[], best: string[]): (string | undefined)[] {
  const open = slots.filter(({ kept }) => !kept);
  const chair = open.find((slot) => slot === slots.at(-1));
  const order = chair ? [chair, ...open.slice(0, -1)] : open;
  return slots.map((slot) => (slot.kept ? undefined : best[order.indexOf(slot) % best.length]));
}

/** Writes the models to OpenCode's agents. Where a run would ignore an agent's model, Consilium's config gets it too. */
export function draftSeating(
  workspace: Workspace,
  targets: Targets,
  seating: CurrentSeats,
  picks: { best: string[]; fallbacks: string[] },
  options: InitOptions,
): Draft {
  const { slots } = seating;
  const models = assignModels(slots, picks.best);
  const { autoDiscoverAgents, opencodeConfigPath, models: configured } = workspace.config;
  const usesAgentModels = autoDiscoverAgents && !opencodeConfigPath && !configured;
  const seats = slots.map((slot, index): Partial<Draft> => {
    const model = models[index];
    const disabled = isDisabled(workspace, slot.name);
    const isOverruled =
      slot.inConfig || slot.inherited?.model || slot.inherited?.harness || disabled || !usesAgentModels;
    return {
      ...(disabled ? {} : draftAgent(targets.opencode, slot.name, model, options.nativeV2 ?? false)),
      consiliumEdits: model && isOverruled ? seatEdits(slot, model) : [],
      seats: [{ name: slot.name, model: model ?? slot.kept ?? OPENCODE, kept: !model }],
    };
  });
  const fallbacks = models.some(Boolean) ? draftFallbacks(seating, picks.fallbacks, options) : {};
  return joinDrafts(draftRequiredKeys(workspace, seating, options), ...seats, fallbacks);
}

/** Writes an empty list where other fallbacks would otherwise apply, because those may be paid or not local. */
export function draftFallbacks(
  { slots, layer, below }: CurrentSeats,
  fallbacks: string[],
  { force }: InitOptions,
): Partial<Draft> {
  const consiliumEdits: JsoncEdit[] = [];
  const mayReplace = force || !layer.fallbackModels;
  const isNeeded = fallbacks.length > 0 || layer.fallbackModels || below.fallbackModels;
  if (mayReplace && isNeeded) consiliumEdits.push({ path: ["fallbackModels"], value: fallbacks });
  for (const { path, inherited } of force ? slots : []) {
    if (!path) continue;
    // Removing the key would uncover an inherited list.
    consiliumEdits.push({ path: [...path, "fallbackModels"], value: inherited?.fallbackModels ? [] : undefined });
  }
  return { consiliumEdits };
}

/** The keys that a config needs before its seats can be edited. */
function draftRequiredKeys({ config }: Workspace, { layer }: CurrentSeats, { global }: InitOptions): Partial<Draft> {
  const namesOf = (experts: { name: string }[]): string[] => experts.map(({ name }) => name);
  const builtIn = namesOf(DEFAULT_CONFIG.experts);
  const listed = layer.experts ? namesOf(layer.experts) : builtIn;
  const expected = layer.experts || global ? builtIn : namesOf(config.experts);
  const leftOut = expected.filter((name) => !listed.includes(name));
  const consiliumEdits: JsoncEdit[] = [];
  if (!layer.experts) consiliumEdits.push({ path: ["experts"], value: DEFAULT_CONFIG.experts });
  if (!layer.chair) consiliumEdits.push({ path: ["chair"], value: DEFAULT_CONFIG.chair });
  if (leftOut.length === 0) return { consiliumEdits };
  const warning = `"experts" in your config leaves out ${leftOut.join(", ")}. Add them there if they are to sit.`;
  return { consiliumEdits, warnings: [warning] };
}

function seatEdits({ path, inherited }: SeatSlot, model: string): JsoncEdit[] {
  if (!path) return [];
  return [
    { path: [...path, "model"], value: model },
    // Removing the key would uncover an inherited harness.
    { path: [...path, "harness"], value: inherited?.harness ? OPENCODE : undefined },
  ];
}

const DESCRIPTIONS = new Map([
  ["arch", "Consilium's expert on architecture"],
  ["ux", "Consilium's expert on the user's view"],
  ["ba", "Consilium's expert on value and scope"],
  ["sec", "Consilium's expert on security"],
]);

/** `model` is the new one; without it the agent keeps what it has. */
function draftAgent(
  { value: config }: Target,
  name: string,
  model: string | undefined,
  nativeV2: boolean,
): Partial<Draft> {
  const v1 = entryOf(config, "agent", name);
  const v2 = entryOf(config, "agents", name);
  if (!v1 && !v2) {
    const agent = { description: DESCRIPTIONS.get(name) ?? "Consilium's chair", mode: "primary", model };
    return { opencodeEdits: model ? [{ path: [sectionFor("agent", config, nativeV2), name], value: agent }] : [] };
  }
  const sections = ["agent", "agents"].filter((section) => entryOf(config, section, name));
  const opencodeEdits = (model ? sections : []).flatMap((section): JsoncEdit[] => [
    { path: [section, name, "model"], value: model },
    // It belonged to the old model, and V2 fails on a variant that the model lacks.
    { path: [section, name, "variant"], value: undefined },
  ]);
  if (!nativeV2 || !v1 || v2) return { opencodeEdits };

  const v1Only = Object.keys(v1).filter(
    (field) => ![...COMMON_AGENT_FIELDS, ...Object.keys(RENAMED_AGENT_FIELDS)].includes(field),
  );
  if (v1Only.length > 0) {
    const fields = v1Only.map((field) => `"${field}"`).join(", ");
    return { opencodeEdits, warnings: [`Agent ${name} stays under "agent", since "agents" has no ${fields}.`] };
  }
  return { opencodeEdits: [...opencodeEdits, ...migration(name, model ? { ...v1, variant: undefined } : v1)] };
}

/** Moves an agent from V1's section to V2's. */
function migration(name: string, agent: Record<string, unknown>): JsoncEdit[] {
  const at = (field: string): string[] => ["agents", name, field];
  const renamed = Object.entries(RENAMED_AGENT_FIELDS);
  const hasVariant = typeof agent.model === "string" && typeof agent.variant === "string";
  return [
    { from: ["agent", name], path: ["agents", name] },
    ...renamed.map(([before, after]) => ({ from: at(before), path: at(after) })),
    ...(hasVariant ? [{ path: at("model"), value: `${agent.model}#${agent.variant}` }] : []),
    { path: at("variant"), value: undefined },
  ];
}
