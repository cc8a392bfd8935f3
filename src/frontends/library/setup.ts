// The library's functions for free models and the doctor. Each starts OpenCode if it must, and stops it again.

import { DEFAULT_CONFIG, mergeConfig } from "../../config/defaults.ts";
import type { Config, ConfigLayer } from "../../config/schema.ts";
import { type FreeModelList, listFreeModels, withoutTerms } from "../../council/seating/free-models.ts";
import { probeAll } from "../../council/seating/probe.ts";
import { withHarnesses } from "../../council/seating/scope.ts";
import { openWorkspace } from "../../council/workspace.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import type { DoctorCheck } from "../../setup/doctor/check.ts";
import { diagnose, openForDoctor } from "../../setup/doctor/diagnose.ts";

export interface FetchFreeModelsOptions {
  forceRefresh?: boolean;
  /** For each download; 12000 by default. */
  timeoutMs?: number;
  /** 12 hours by default. */
  cacheTtlMs?: number;
  /** Tokens; 32768 by default. */
  minContext?: number;
  /** Also list the models of providers that are not connected. */
  includeUnavailable?: boolean;
}

export interface VerifyModelsOptions {
  /** 4 by default. */
  concurrency?: number;
  /** For each model; 60000 by default. */
  timeoutMs?: number;
  cwd?: string;
  opencodePath?: string;
  prompt?: string;
}

export interface ModelVerification {
  model: string;
  ok: boolean;
  ms: number;
  error?: string;
}

export interface DoctorOptions {
  /** The file that `config` came from, to name in the findings. */
  configPath?: string | null;
  cwd?: string;
  /** False does not ask OpenCode which models it has. No model is called either way. */
  checkModels?: boolean;
}

/** Free models, best first and each once. A source that fails is reported in `sources`, and never rejects. */
export function fetchFreeModels({
  includeUnavailable,
  ...options
}: FetchFreeModelsOptions = {}): Promise<FreeModelList> {
  // A config may say where OpenCode is, but a broken one is no reason to withhold the list.
  const { workspace } = openForDoctor({ cwd: process.cwd(), env: process.env });
  return withHarnesses(workspace, async (scope) => {
    const listed = await listFreeModels(scope, { ...options, availableOnly: !includeUnavailable });
    const { models, sources, fromCache, fetchedAt } = listed;
    return { models: models.map(withoutTerms), sources, fromCache, fetchedAt };
  });
}

/** Asks each model one short question as a read-only expert. The results are in the order of `models`. */
export async function verifyModels(
  models: (string | { id: string })[],
  { cwd = process.cwd(), opencodePath, concurrency = 4, ...options }: VerifyModelsOptions = {},
): Promise<ModelVerification[]> {
  const ids = models.map((model) => (typeof model === "string" ? model : model.id));
  const workspace = openWorkspace({ cwd, env: process.env, config: { opencodePath } });
  const probes = await withHarnesses(workspace, (scope) =>
    probeAll(scope, ids, { ...options, concurrency: Math.max(1, concurrency) }),
  );
  return probes.map(({ errorCode, ...verification }) => verification);
}

/** Without `config`, it is discovered as the command line does. */
export function runDoctor(config?: ConfigLayer, options: DoctorOptions = {}): Promise<DoctorCheck[]> {
  const { cwd = process.cwd(), configPath, checkModels } = options;
  const { workspace, configError } = openForDoctor({
    cwd,
    env: process.env,
    config,
    configFile: configPath ?? undefined,
  });
  return withHarnesses({ ...workspace, configPath: configPath ?? workspace.configPath }, (scope) =>
    diagnose(scope, { configError, checkModels }),
  );
}

interface LoadedConfig {
  /** The defaults, where there are `errors`. */
  config: Config;
  configPath: string | null;
  warnings: string[];
  errors: string[];
}

/** The config as the command would find it, or from `path`. A broken one is reported, not thrown. */
export function loadConfig(path?: string): LoadedConfig {
  try {
    const { config, configPath, warnings } = openWorkspace({ cwd: process.cwd(), env: process.env, configFile: path });
    return { config, configPath, warnings, errors: [] };
  } catch (error) {
    if (!(error instanceof ConsiliumError)) throw error;
    return { config: mergeConfig(DEFAULT_CONFIG), configPath: null, warnings: [], errors: [error.message] };
  }
}
