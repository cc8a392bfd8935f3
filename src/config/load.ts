// Finding Consilium's own config files and reading them into layers.
import { existsSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readUserFile } from "../platform/files.ts";
import { type Env, expandHome, foldersUpToRoot, userFolder } from "../platform/folders.ts";
import type { ConfigLayer } from "./schema.ts";
import { type CheckedLayer, parseConfigFile } from "./validate.ts";

export const CONFIG_NAMES = ["consilium.config.json", "consilium.json", ".consiliumrc", ".consiliumrc.json"] as const;

/** One person's settings for one project. It overrides the project's config and is not committed. */
export const LOCAL_CONFIG_NAME = "consilium.local.json";

/** The findings that a project has accepted. */
export const BASELINE_FILE = ".consilium-baseline.json";

export interface ConfigSource extends CheckedLayer {
  path: string;
}

/** The user-level file that exists, or else where it belongs. */
export function userConfigPath(env: Env): string {
  const folder = userFolder("config", env);
  const candidates = ["config.json", ...CONFIG_NAMES].map((name) => join(folder, name));
  return candidates.find(isFile) ?? join(folder, "config.json");
}

/** Every path at which a project's config may be, in the order of the search. */
export function projectConfigCandidates(cwd: string): string[] {
  return foldersUpToRoot(cwd).flatMap((folder) => CONFIG_NAMES.map((name) => join(folder, name)));
}

export function findProjectConfig(cwd: string): string | undefined {
  return projectConfigCandidates(cwd).find(isFile);
}

/** The local file that exists, or else where it belongs: beside the project's config. */
export function localConfigPath(cwd: string): string {
  const project = findProjectConfig(cwd);
  return findLocalConfig(cwd) ?? join(project ? dirname(project) : cwd, LOCAL_CONFIG_NAME);
}

function findLocalConfig(cwd: string): string | undefined {
  return foldersUpToRoot(cwd)
    .map((folder) => join(folder, LOCAL_CONFIG_NAME))
    .find(isFile);
}

/** The project's config files, lowest first. Either may have come with the repository. */
export function readProjectConfigs(cwd: string): ConfigSource[] {
  const paths = [findProjectConfig(cwd), findLocalConfig(cwd)].filter((path) => path !== undefined);
  return paths.map((path) => readConfigFile(path));
}

export function readConfigFile(path: string, text = readUserFile(path, "the config")): ConfigSource {
  return { path, ...parseConfigFile(text, path) };
}

export function readUserConfig(env: Env): ConfigSource | undefined {
  const path = userConfigPath(env);
  return isFile(path) ? readConfigFile(path) : undefined;
}

/** Expands `~` in every path. With `folder`, they are made absolute, and so mean the same from every subfolder. */
export function resolvePaths(layer: ConfigLayer, env: Env, folder?: string): ConfigLayer {
  const path = <Value>(value: Value): Value | string => {
    if (typeof value !== "string") return value;
    return folder === undefined ? expandHome(value, env) : resolve(folder, expandHome(value, env));
  };
  // A bare name is looked up on PATH.
  const program = (name: string): string => (/[\\/]/.test(name) ? path(name) : name);
  const harnesses = Object.entries(layer.harnesses ?? {}).map(([name, harness]) => [
    name,
    { ...harness, command: harness.command.map((word, index) => (index === 0 ? program(word) : word)) },
  ]);
  return {
    ...layer,
    cwd: path(layer.cwd),
    opencodePath: layer.opencodePath && program(layer.opencodePath),
    opencodeConfigPath: path(layer.opencodeConfigPath),
    reportFile: path(layer.reportFile),
    artifacts: path(layer.artifacts),
    output: { ...layer.output, file: path(layer.output?.file) },
    harnesses: layer.harnesses && Object.fromEntries(harnesses),
  };
}

function isFile(path: string): boolean {
  // `statSync` alone throws for a folder that we may not read, such as another user's HOME in a container.
  return existsSync(path) && statSync(path).isFile();
}
