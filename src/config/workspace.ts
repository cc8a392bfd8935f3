import { statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { UsageError } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { DEFAULT_CONFIG, mergeConfig } from "./defaults.ts";
import { type ConfigSource, findProjectConfig, readConfigFile, readUserConfig, resolvePaths } from "./load.ts";
import { type ModelOrigins, modelOrigins } from "./model-origins.ts";
import { type OpencodeAgent, readOpencodeAgents } from "./opencode-agents.ts";
import type { Config, ConfigLayer, ExpertConfig } from "./schema.ts";
import { beyondReading, grantsOf, trustError, ungranted } from "./trust.ts";
import { type CheckedLayer, checkLayer } from "./validate.ts";

/** A folder with its settings resolved. It also serves as the settings of its harnesses. */
export interface Workspace {
  config: Config;
  /** Absolute. */
  cwd: string;
  env: Env;
  untrusted: boolean;
  /** The highest config file in use. */
  configPath: string | null;
  /** Whether a config names the experts, as opposed to the defaults or OpenCode's agents. */
  expertsConfigured: boolean;
  agents: OpencodeAgent[];
  modelOrigins: ModelOrigins;
  warnings: string[];
  /** To be thrown if the config's `read` would replace `none`. */
  readNeedsTrust?: UsageError;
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
  const { layers, ...found } = options.config ? givenLayer(options.config, env) : fileLayers(options);
  const merged = mergeConfig(DEFAULT_CONFIG, ...layers.map(({ layer }) => layer), options.overrides ?? {});
  const cwd = resolve(options.cwd, merged.cwd ?? ".");
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(`The working folder ${cwd} does not exist. Check "cwd".`);
  }
  const only = merged.opencodeConfigPath && resolve(options.cwd, merged.opencodeConfigPath);
  const { agents, warnings } = readOpencodeAgents({ cwd, env, untrusted }, only);
  const expertsConfigured = layers.some(({ layer }) => layer.experts);
  const discover = !expertsConfigured && !options.config && merged.autoDiscoverAgents;
  const config = discover ? { ...merged, experts: discoverExperts(merged, agents) } : merged;
  return {
    ...found,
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

type Layers = Pick<Workspace, "configPath" | "readNeedsTrust"> & { layers: CheckedLayer[] };

function givenLayer(config: ConfigLayer, env: Env): Layers {
  const checked = checkLayer(config, () => "config");
  return { layers: [{ ...checked, layer: resolvePaths(checked.layer, env) }], configPath: null };
}

function fileLayers(options: WorkspaceOptions): Layers {
  const user = readUserConfig(options.env);
  const given = options.configFile === undefined ? undefined : readConfigFile(resolve(options.cwd, options.configFile));
  const discovered = given ? undefined : discoverConfig(options);
  const found = discovered?.path === user?.path ? undefined : discovered;
  const sources = [user, given, found].filter((source) => source !== undefined);
  return {
    layers: sources.map((source) => ({
      ...source,
      layer: resolvePaths(source.layer, options.env, source === found ? dirname(source.path) : undefined),
    })),
    configPath: sources.at(-1)?.path ?? null,
    readNeedsTrust: found && checkTrust(found, user?.layer ?? {}, options.env),
  };
}

function discoverConfig({ cwd, untrusted, baseConfig }: WorkspaceOptions): ConfigSource | undefined {
  if (untrusted) return baseConfig && readConfigFile(baseConfig.path, baseConfig.text);
  const path = findProjectConfig(cwd);
  return path === undefined ? undefined : readConfigFile(path);
}

/** Throws for what needs trust in any run, and returns the error for what needs it only in some. */
function checkTrust({ layer, path }: ConfigSource, user: ConfigLayer, env: Env): UsageError | undefined {
  const pending = ungranted(grantsOf(layer, path, user), path, env);
  if (Object.keys(pending).length === 0) return undefined;
  if (user.tools === "none" || Object.keys(beyondReading(pending)).length > 0) throw trustError(path, pending);
  return trustError(path, pending);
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
