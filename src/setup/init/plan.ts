// `init`: `planInit` works out the edits and writes nothing, and `applyInit` saves them.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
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
import { findProjectConfig, LOCAL_CONFIG_NAME } from "../../config/load.ts";
import { modelOf, OPENCODE } from "../../config/model-names.ts";
import { inspectMachine, readyClis, unreadyClis, waysToStart } from "../../council/seating/machine.ts";
import type { Scope } from "../../council/seating/scope.ts";
import type { Workspace } from "../../council/workspace.ts";
import { alignColumns } from "../../document/columns.ts";
import { splitFrontMatter } from "../../harness/opencode/user-agents.ts";
import {
  AGENT_SECTIONS,
  inlineLayer,
  type OpencodeLayer,
  opencodeSources,
  readOpencodeFile,
  sectionFor,
} from "../../harness/opencode/user-config.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { readUserFile } from "../../platform/files.ts";
import { paragraphs } from "../../platform/prompt.ts";
import { VERSION } from "../../platform/version.ts";
import { type Draft, type InitOptions, joinDrafts, readTargets, type Target, type Targets } from "./draft.ts";
import { draftFree } from "./free.ts";
import { draftLocal } from "./local.ts";
import { draftFallbacks, readCurrentSeats } from "./seating.ts";

export interface InitPlan extends Omit<Draft, "opencodeEdits" | "consiliumEdits"> {
  changes: JsoncChange[];
  /** The council's part of OpenCode's config. The rest of that file may hold keys, so it is never shown. */
  opencode: Record<string, unknown>;
  /** Consilium's whole config. */
  consilium: Record<string, unknown>;
}

const OPENCODE_SCHEMA = { path: ["$schema"], value: "https://opencode.ai/config.json" };
const COUNCILS = { free: draftFree, local: draftLocal, clis: draftClis, starter: draftStarter };

/** Probes models unless `verify` is false. Throws a ConsiliumError, with the causes and the next step, if none is usable. */
export async function planInit(scope: Scope, options: InitOptions): Promise<InitPlan> {
  const { workspace } = scope;
  const targets = readTargets(options.folder ?? workspace.cwd, workspace.env, options);
  const { opencodeEdits, consiliumEdits, ...draft } = joinDrafts(
    options.council ? await COUNCILS[options.council](scope, targets, options) : {},
    options.command ? draftCommand(targets.opencode, options) : {},
  );
  const opencode = planChange(targets.opencode, OPENCODE_SCHEMA, opencodeEdits);
  const consilium = planChange(targets.consilium, { path: ["version"], value: VERSION }, consiliumEdits);
  const writesAgents = options.council === "free" || options.council === "local";
  const agents = writesAgents ? draft.seats.map(({ name }) => name) : [];

  const warnings = [...draft.warnings, ...overrideWarnings(workspace, opencode.path, agents)];
  if (!options.global && !options.personal) warnings.push(...hiddenConfigWarnings(consilium));
  const changes: JsoncChange[] = [];
  if (writesAgents || options.command) changes.push(opencode);
  if (options.council) changes.push(consilium);
  return {
    ...draft,
    warnings,
    changes: changes.filter(({ outcome, path }) => outcome !== "unchanged" || existsSync(path)),
    opencode: councilPartOf(opencode, opencodeEdits, agents),
    consilium: consilium.value,
  };
}

/** A new file starts with `firstKey`. */
function planChange({ path }: Target, firstKey: JsoncEdit, edits: JsoncEdit[]): JsoncChange {
  const createsFile = edits.length > 0 && !existsSync(path);
  return planJsoncChange(path, createsFile ? [firstKey, ...edits] : edits);
}

export function applyInit({ changes }: InitPlan): void {
  // The two files make one council, so neither is written unless both can be.
  for (const change of changes) assertWritable(change);
  for (const change of changes) saveChange(change);
}

/**
 * A council of the agent CLIs that are ready. They are not probed, since each call would spend the user's plan.
 * It writes `models` and no experts, so a review still seats each model once.
 */
async function draftClis(scope: Scope, targets: Targets, options: InitOptions): Promise<Draft> {
  const machine = inspectMachine(scope);
  const statuses = await machine.clis();
  const ready = readyClis(statuses);
  const usesOpencode = ready.length === 0 && options.personal && !machine.whyMissing(OPENCODE);
  const models = usesOpencode ? [OPENCODE] : ready;
  if (models.length === 0) {
    throw new ConsiliumError(`No agent CLI is ready, so nothing was written. ${waysToStart(statuses)}`);
  }

  const seating = readCurrentSeats(scope.workspace, targets, options.force);
  const { layer } = seating;
  const named = [
    ...(layer.experts ?? []).map((seat, index) => ({ seat, name: seat.name, path: ["experts", index] })),
    { seat: layer.chair ?? {}, name: "chair", path: ["chair"] },
  ].filter(({ seat }) => modelOf(seat));
  const kept = options.force ? undefined : layer.models;
  const seats = [{ name: "models", model: (kept ?? models).join(", "), kept: kept !== undefined }];
  const consiliumEdits: JsoncEdit[] = kept ? [] : [{ path: ["models"], value: models }];
  // A project's file is committed, and a teammate may have other CLIs.
  const isShared = !options.global && !options.personal;
  if (isShared && !layer.missingSeats) consiliumEdits.push({ path: ["missingSeats"], value: "replace" });
  for (const { seat, name, path } of named) {
    if (options.force) {
      consiliumEdits.push(
        { path: [...path, "model"], value: undefined },
        { path: [...path, "harness"], value: undefined },
      );
    } else {
      seats.push({ name, model: modelOf(seat) ?? "", kept: true });
    }
  }

  const warnings = unreadyClis(statuses).map((line) => `Left out ${line}`);
  if (ready.length === 1) warnings.push(`Only ${ready[0]} is ready, and one model is a weak council.`);
  const notes = ["Each run spends your plan with these CLIs."];
  if (options.personal) notes.push(`Keep ${LOCAL_CONFIG_NAME} out of git: add it to .gitignore.`);
  const fallbacks = kept ? {} : draftFallbacks(seating, models.length > 1 ? models : [], options);
  return joinDrafts({ consiliumEdits, seats, warnings, notes }, fallbacks);
}

function draftStarter({ workspace }: Scope, { consilium }: Targets, { force }: InitOptions): Partial<Draft> {
  if (existsSync(consilium.path) && !force) {
    return { notes: ["Add --force to reset its council, timeouts and retries."] };
  }
  const { experts, chair, timeouts, retry } = DEFAULT_CONFIG;
  // Setting `experts` turns off the discovery of OpenCode's agents, so the starter lists the current ones.
  const seated = workspace.expertsConfigured ? experts : workspace.config.experts.map(({ name }) => ({ name }));
  const starter = {
    experts: seated,
    chair,
    timeouts: { expert: timeouts.expert, chair: timeouts.chair },
    retry: { expertRetries: retry.expertRetries, chairRetries: retry.chairRetries },
  };
  return {
    consiliumEdits: Object.entries(starter).map(([key, value]) => ({ path: [key], value })),
    notes: [
      'Give each expert a "model", or let `consilium init --free` choose.',
      'Without "experts", a review seats each model only once.',
    ],
  };
}

function councilPartOf({ value }: JsoncChange, edits: JsoncEdit[], agents: string[]): Record<string, unknown> {
  const entries = AGENT_SECTIONS.flatMap((section) =>
    agents.map((name) => ({ path: [section, name], value: entryOf(value, section, name) })),
  );
  const others = edits.filter(({ path: [section] }) => !AGENT_SECTIONS.includes(String(section)));
  return JSON.parse(editJsonc("{}", [...entries, ...others]));
}

/** A warning for each of OpenCode's layers above `path` that gives one of `agents` a model. */
function overrideWarnings(workspace: Workspace, path: string, agents: string[]): string[] {
  const sources = opencodeSources(workspace);
  const above = sources.slice(sources.map((source) => source.path).lastIndexOf(path) + 1);
  const inLayer = (layer: OpencodeLayer): string[] => {
    const set = agents.filter((name) => AGENT_SECTIONS.some((section) => entryOf(layer.value, section, name)?.model));
    return set.length > 0 ? [overrules(layer.path, set)] : [];
  };
  const inFolder = (folder: string): string[] =>
    agents.flatMap((name) =>
      AGENT_SECTIONS.map((section) => join(folder, section, `${name}.md`))
        .filter(namesModel)
        .map((file) => overrules(file, [name])),
    );
  return [
    ...above
      .filter((source) => existsSync(source.path))
      .flatMap((source) => (source.kind === "file" ? inLayer(readOpencodeFile(source)) : inFolder(source.path))),
    ...inlineLayer(workspace.env).flatMap(inLayer),
  ];
}

const overrules = (path: string, agents: string[]): string =>
  `${path} overrules the model of ${agents.join(", ")}. Remove it there.`;

function namesModel(file: string): boolean {
  try {
    return "model" in (splitFrontMatter(readUserFile(file, "the agent")).fields ?? {});
  } catch {
    // Most agents have no such file, and the workspace has warned of one that cannot be read.
    return false;
  }
}

/** A folder's new config takes the place of a parent's. */
function hiddenConfigWarnings({ path, outcome }: JsoncChange): string[] {
  const above = outcome === "created" ? findProjectConfig(dirname(path)) : undefined;
  return above
    ? [`In this folder the new config is used instead of ${above}, whose rules and gate no longer apply here.`]
    : [];
}

const COMMAND_NAME = "consilium";

const COMMAND = {
  description: "Put a question to a council of models",
  template: `Call the consilium_run tool of the consilium MCP server, with the task below as \`task\`, word for word. \
If it returns a run id instead of a result, call consilium_wait with that id until the council has finished. Then \
give me its conclusion and any dissent. Change no files.

Task: $ARGUMENTS`,
};

/** `init --command`: /consilium in OpenCode, for those who use the MCP server rather than the plugin. */
function draftCommand({ value: config }: Target, { force, nativeV2 }: InitOptions): Partial<Draft> {
  const existing = ["command", "commands"].filter((section) => entryOf(config, section, COMMAND_NAME));
  const notes = ["/consilium needs the MCP server, which `consilium mcp --install` registers."];
  const differs = existing.some((section) => entryOf(config, section, COMMAND_NAME)?.template !== COMMAND.template);
  if (differs && !force) return { warnings: ["Your own /consilium command stays. Add --force to replace it."] };
  const sections = existing.length > 0 ? existing : [sectionFor("command", config, nativeV2)];
  const opencodeEdits = sections.flatMap((section) =>
    Object.entries(COMMAND).map(([key, value]) => ({ path: [section, COMMAND_NAME, key], value })),
  );
  return { opencodeEdits, notes };
}

const OUTCOMES = { created: "Created", updated: "Updated", unchanged: "Unchanged:" };

/** Describes an applied plan. The caller prints its warnings. */
export function renderInit({ seats, changes, consilium, notes }: InitPlan): string {
  const rows = seats.map(({ name, model, kept }) => [name, kept ? `${model} (kept)` : model]);
  const fallbacks = Array.isArray(consilium.fallbackModels) ? consilium.fallbackModels : [];
  if (seats.length > 0 && fallbacks.length > 0) rows.push(["fallbacks", fallbacks.join(", ")]);
  const files = changes.map(({ outcome, path }) => `${OUTCOMES[outcome]} ${path}`);
  const advice = [...notes];
  if (seats.some(({ kept }) => kept)) advice.push("Add --force to replace the models that were kept.");
  if (seats.length > 0) advice.push('Next: consilium "your question"');
  return paragraphs(alignColumns(rows).join("\n"), files.join("\n"), advice.join("\n"));
}
