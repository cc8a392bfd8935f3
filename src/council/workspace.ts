import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { DEFAULT_CONFIG, mergeConfig } from "../config/defaults.ts";
import type { KeyPath } from "../config/jsonc.ts";
import { type ConfigSource, readConfigFile, readProjectConfigs, readUserConfig, resolvePaths } from "../config/load.ts";
import { modelOf, withoutVariant } from "../config/model-names.ts";
import type { Config, ConfigLayer, ExpertConfig } from "../config/schema.ts";
import { grantsOfEach, leavesProject, trustError, ungranted } from "../config/trust.ts";
import { type CheckedLayer, checkLayer } from "../config/validate.ts";
import { type OpencodeAgent, readOpencodeAgents } from "../harness/opencode/user-agents.ts";
import type { OpencodeSource } from "../harness/opencode/user-config.ts";
import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";

/** A folder with its settings resolved. It also serves as the settings of its harnesses. */
export interface Workspace {
  config: Config;
  /** Absolute. */
  cwd: string;
  env: Env;
  untrusted: boolean;
  /** The highest config file in use. */
  configPath: string | null;
  /** What each config file says, lowest first. */
  layers: CheckedLayer[];
  /** Whether a config names the experts, as opposed to the defaults or OpenCode's agents. */
  expertsConfigured: boolean;
  agents: OpencodeAgent[];
  modelOrigins: ModelOrigins;
  warnings: string[];
  /** For opening it again elsewhere. Absent where a program has fixed the config. */
  openedWith?: WorkspaceOptions;
  /** Where members run, if not in `cwd`. */
  membersCwd?: string;
}

export interface WorkspaceOptions {
  cwd: string;
  env: Env;
  /** Used instead of a discovered file, and trusted. */
  configFile?: string;
  /** A program's own settings. No config file is read then. */
  config?: ConfigLayer;
  /** From flags or the environment. They beat every file. */
  overrides?: ConfigLayer;
  untrusted?: boolean;
  /** With `untrusted`: the config as the base of the change has it, which the change cannot edit. */
  baseConfig?: { path: string; text: string };
}

/** Throws a UsageError for a config that is broken or needs trust. */
export function openWorkspace(options: WorkspaceOptions): Workspace {
  const { env, untrusted = false } = options;
  const { layers, configPath, discovered } = options.config ? givenLayer(options.config, env) : fileLayers(options);
  const merged = mergeConfig(DEFAULT_CONFIG, ...layers.map(({ layer }) => layer), options.overrides ?? {});
  const cwd = resolve(options.cwd, merged.cwd ?? ".");
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`The working folder ${cwd} does not exist. Check "cwd".`);
  }
  const only = agentsFileOf(merged, options, discovered);
  const { agents, warnings } = readOpencodeAgents({ cwd, env, untrusted }, only);
  const expertsConfigured = layers.some(({ layer }) => layer.experts);
  const discover = !expertsConfigured && !options.config && merged.autoDiscoverAgents;
  const config = discover ? { ...merged, experts: discoverExperts(merged, agents) } : merged;
  return {
    configPath,
    layers,
    config,
    cwd,
    env,
    untrusted,
    openedWith: options.config ? undefined : options,
    expertsConfigured,
    agents,
    modelOrigins: modelOrigins(layers, agents),
    warnings: [...layers.flatMap((layer) => layer.warnings), ...warnings],
  };
}

interface Layers extends Pick<Workspace, "layers" | "configPath"> {
  /** The config files that came with the project. */
  discovered: ConfigSource[];
}

/** A project's config needs no trust to name a file of the project, so that file gets no more rights than the others. */
function agentsFileOf(
  { opencodeConfigPath }: Config,
  { cwd, untrusted }: WorkspaceOptions,
  discovered: ConfigSource[],
): OpencodeSource | undefined {
  if (!opencodeConfigPath) return undefined;
  const path = resolve(cwd, opencodeConfigPath);
  const isProjects = discovered.some((config) => !leavesProject(path, config.path));
  if (isProjects && untrusted) return undefined;
  return { path, kind: "file", scope: isProjects ? "project" : "user" };
}

function givenLayer(config: ConfigLayer, env: Env): Layers {
  const checked = checkLayer(config, () => "config");
  return { layers: [{ ...checked, layer: resolvePaths(checked.layer, env) }], configPath: null, discovered: [] };
}

function fileLayers(options: WorkspaceOptions): Layers {
  const { cwd, env, configFile } = options;
  const user = readUserConfig(env);
  const given = configFile === undefined ? undefined : readConfigFile(resolve(cwd, configFile));
  const found = given ? [] : discoverConfigs(options).filter(({ path }) => path !== user?.path);
  assertTrusted(found, user?.layer ?? {}, env);
  const sources = [user, given, ...withTeamPolicy(found)].filter((source) => source !== undefined);
  return {
    layers: sources.map((source, index) => {
      const folder = source === user || source === given ? undefined : dirname(source.path);
      const layer = resolvePaths(source.layer, env, folder);
      const isOverridden = sources.slice(index + 1).some((higher) => higher.layer.models);
      return { ...source, layer: isOverridden ? withoutSeatModels(layer) : layer };
    }),
    configPath: sources.at(-1)?.path ?? null,
    discovered: found,
  };
}

/** `models` in a higher file replaces a lower file's models and keeps its roles. */
function withoutSeatModels({ experts, chair, fallbackModels, ...layer }: ConfigLayer): ConfigLayer {
  const unset = { model: undefined, harness: undefined, fallbackModels: undefined };
  return { ...layer, experts: experts?.map((expert) => ({ ...expert, ...unset })), chair: { ...chair, ...unset } };
}

function discoverConfigs({ cwd, untrusted, baseConfig }: WorkspaceOptions): ConfigSource[] {
  if (!untrusted) return readProjectConfigs(cwd);
  return baseConfig ? [readConfigFile(baseConfig.path, baseConfig.text)] : [];
}

/** The `review` keys of the project's config are the team's policy, so the local file cannot change them. */
function withTeamPolicy(found: ConfigSource[]): ConfigSource[] {
  const [team, local] = found;
  if (!team || !local?.layer.review) return found;
  const entries = Object.entries(local.layer.review);
  const isPolicy = (key: string): boolean => Object.hasOwn(team.layer.review ?? {}, key);
  const warnings = entries
    .filter(([key]) => isPolicy(key))
    .map(([key]) => `${local.cite(["review", key])} has no effect, since ${team.placeOf(["review", key])} sets it.`);
  const review = Object.fromEntries(entries.filter(([key]) => !isPolicy(key)));
  return [team, { ...local, layer: { ...local.layer, review }, warnings: [...local.warnings, ...warnings] }];
}

function assertTrusted(found: ConfigSource[], user: ConfigLayer, env: Env): void {
  for (const { path, grants } of grantsOfEach(found, user)) {
    const pending = ungranted(grants, path, env);
    if (Object.keys(pending).length > 0) throw trustError(path, pending);
  }
}

/** Two or more of the user's agents form the council; a lone one joins it. */
function discoverExperts(config: Config, agents: OpencodeAgent[]): ExpertConfig[] {
  const excluded = [...config.excludedAgents, config.chair.agent];
  const found = agents
    .filter(({ name, subagent, disabled }) => !excluded.includes(name) && !subagent && !disabled)
    .map(({ name, model }) => ({ name, ...(model ? { model } : {}) }));
  if (found.length >= 2) return found;
  return [...config.experts, ...found.filter(({ name }) => !config.experts.some((expert) => expert.name === name))];
}

// Where each model was named. Only a run can tell that a name is bad, and by then the layers are merged.

/** By the model's name without its variant. */
export type ModelOrigins = Map<string, string>;

type Named = [model: string | undefined, origin: string];

function modelOrigins(layers: CheckedLayer[], agents: OpencodeAgent[]): ModelOrigins {
  const named = [
    ...agents.map(({ name, model }): Named => [model, `OpenCode's agent "${name}"`]),
    ...layers.flatMap(namedIn),
  ];
  return new Map(named.flatMap(([model, origin]) => (model === undefined ? [] : [[withoutVariant(model), origin]])));
}

function namedIn({ layer, cite }: CheckedLayer): Named[] {
  const fallbacks = ({ fallbackModels = [] }: { fallbackModels?: string[] }, path: KeyPath): Named[] =>
    fallbackModels.map((model, index) => [model, cite([...path, "fallbackModels", index])]);
  const members = [
    ...(layer.experts ?? []).map((member, index) => ({ member, path: ["experts", index] })),
    { member: layer.chair ?? {}, path: ["chair"] },
  ];
  return [
    ...fallbacks(layer, []),
    ...(layer.models ?? []).map((model, index): Named => [model, cite(["models", index])]),
    ...members.flatMap(({ member, path }): Named[] => [
      ...fallbacks(member, path),
      [modelOf(member), cite(member.harness === undefined ? [...path, "model"] : path)],
    ]),
  ];
}

/** Runs a check of `model`, and puts the place that named it before the error. */
export function citingOrigin<Result>(origins: ModelOrigins, model: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    const origin = origins.get(withoutVariant(model));
    throw origin && error instanceof UsageError ? new UsageError(`${origin}: ${error.message}`) : error;
  }
}
