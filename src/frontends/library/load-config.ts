import { DEFAULT_CONFIG, mergeConfig } from "../../config/defaults.ts";
import type { Config } from "../../config/schema.ts";
import { openWorkspace } from "../../config/workspace.ts";
import { ConsiliumError } from "../../platform/errors.ts";

export interface LoadedConfig {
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
