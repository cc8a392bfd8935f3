// The config that is laid over the user's through the environment, so that no file of theirs is edited.

import { randomBytes } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { parseJsonc, UNQUOTED_PLACEHOLDER } from "../../config/jsonc.ts";
import { LONGEST_WAIT } from "../../config/schema.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { readUserFile } from "../../platform/files.ts";
import { type Env, expandHome, projectRootOf } from "../../platform/folders.ts";
import { isObject } from "../../platform/outside-json.ts";
import { LOCKED_AGENT, type Version } from "./api.ts";
import {
  fillEnv,
  inlineLayer,
  MCP_SETTINGS,
  type OpencodeLayer,
  type OpencodePlace,
  opencodeSources,
  PROVIDER_SHAPES,
  providersIn,
  readOpencodeLayers,
} from "./user-config.ts";

type Section = Record<string, unknown>;

/** OpenCode 1.19 merges agents of one name, so a config that could guess ours could give it tools. */
export const LOCKED_AGENT_NAME = `consilium-${randomBytes(4).toString("hex")}`;

interface Overlay {
  place: OpencodePlace;
  version: Version;
  /** Below the `agent` level. */
  locked: boolean;
  /** Providers to wait for without limit, besides those that the user's config names. */
  slowProviders: string[];
}

const NO_PROJECT_CONFIG = { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_CONFIG_PROJECT_DISABLE: "1" };

/** Nothing below `agent` changes a file, searches by fuzzy name or uses a skill. */
const NO_FILE_SERVICES = {
  OPENCODE_DISABLE_FFF: "1",
  OPENCODE_DISABLE_FILEWATCHER: "1",
  OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER: "1",
  OPENCODE_DISABLE_EXTERNAL_SKILLS: "1",
};

/** The variables for a private OpenCode process. */
export function overlayEnv({ place, version, locked, slowProviders }: Overlay): Env {
  const { env, untrusted } = place;
  const [own] = inlineLayer(env);
  if (own?.error) throw new ConsiliumError(own.error);
  const layers = readOpencodeLayers(place);
  // OpenCode 1.19 leaves a project's rule files out of its system prompt only together with the project's config.
  const hidesProject = locked && version === 1;

  const config = [
    hidesProject ? projectModelSettings(place) : {},
    own?.value ?? {},
    { autoupdate: false, share: "disabled", compaction: { auto: false } },
    // Otherwise, refusing one of several calls ends the model's turn on V1.
    version === 1 && !locked ? { experimental: { continue_loop_on_deny: true } } : {},
    withoutTimeouts(version, layers, slowProviders),
    locked ? lockedConfig(version, layers) : {},
  ].reduce(merge, {});
  return {
    ...bypassProxy(env),
    OPENCODE_CONFIG_CONTENT: JSON.stringify(config).replace(MARKED_AS_UNQUOTED, "$1"),
    OPENCODE_AUTO_SHARE: undefined,
    ...(untrusted || hidesProject ? NO_PROJECT_CONFIG : {}),
    ...(locked ? NO_FILE_SERVICES : {}),
  };
}

/** V2's `run` is itself a client of a server on loopback. */
export function bypassProxy(env: Env): Env {
  const hosts = env.no_proxy || env.NO_PROXY;
  const all = hosts === "*" ? hosts : [hosts, "127.0.0.1,localhost"].filter(Boolean).join(",");
  return { NO_PROXY: all, no_proxy: all };
}

/** With these, OpenCode 2.2 starts MCP servers, keeps prompt caches warm with further requests, and sends rule files. */
const V2_PLUGINS_TO_DROP = ["opencode.config.mcp", "opencode.warming", "opencode.config.instruction"];

function lockedConfig(version: Version, layers: OpencodeLayer[]): Section {
  const common = { agent: { [LOCKED_AGENT_NAME]: LOCKED_AGENT }, snapshot: false, lsp: false, formatter: false };
  if (version === 2) return { ...common, plugins: V2_PLUGINS_TO_DROP.map((name) => `-${name}`) };
  const keys = layers.flatMap(({ value }) => [...keysOf(value.mcp), ...keysOf(sectionOf(value.mcp).servers)]);
  const servers = keys.filter((name) => !MCP_SETTINGS.includes(name));
  return { ...common, mcp: Object.fromEntries(servers.map((name) => [name, { enabled: false }])) };
}

/**
 * OpenCode gives up on a provider that is silent for five minutes. The limit is set provider by provider, and naming
 * one makes it count as connected, so only those that the user has named are touched, and only what they left open.
 */
function withoutTimeouts(version: Version, layers: OpencodeLayer[], slowProviders: string[]): Section {
  const providers = layers.flatMap(({ path, value }) => providersIn(value).map((entry) => ({ ...entry, path })));
  const overlayFor = (id: string): Section => {
    const entries = providers.filter((entry) => entry.id === id);
    const unset = ["headerTimeout", "chunkTimeout"].filter((key) => !entries.some(({ settings }) => key in settings));
    // Within one layer, V2's shape would replace a provider that the user gave in V1's.
    const isInlineV2 = entries.some(({ path, shape }) => path === "OPENCODE_CONFIG_CONTENT" && shape === 2);
    const { section, settings } = PROVIDER_SHAPES[isInlineV2 ? version : 1];
    return { [section]: { [id]: { [settings]: Object.fromEntries(unset.map((key) => [key, LONGEST_WAIT])) } } };
  };
  const readable = providers.filter(({ shape }) => shape <= version).map(({ id }) => id);
  return [...readable, ...slowProviders].map(overlayFor).reduce(merge, {});
}

const PLUGIN_KEYS = ["plugin", "plugins"];

/** Merges as OpenCode does: lists of plugins add up, and any other list replaces the one below it. */
function merge(below: Section, above: Section): Section {
  const merged = { ...below };
  for (const [key, value] of Object.entries(above)) {
    const old = merged[key];
    if (isObject(old) && isObject(value)) merged[key] = merge(old, value);
    else if (PLUGIN_KEYS.includes(key) && Array.isArray(old) && Array.isArray(value)) merged[key] = [...old, ...value];
    else merged[key] = value;
  }
  return merged;
}

const sectionOf = (value: unknown): Section => (isObject(value) ? value : {});
const keysOf = (value: unknown): string[] => Object.keys(sectionOf(value));

/** The keys of a config that say which models there are and how they are reached. A plugin may hold a login. */
const MODEL_KEYS = ["model", "provider", "providers", "enabled_providers", "disabled_providers", "plugin"];

/** A placeholder that stood unquoted is carried through JSON as a string with this prefix. */
const MARKED_AS_UNQUOTED = /"consilium-unquoted:(\{[^}"]*\})"/g;

/** What V1 needs of the project's config to reach a model, once it is told to ignore that config. */
function projectModelSettings(place: OpencodePlace): Section {
  if (/^(1|true)$/i.test(place.env.OPENCODE_DISABLE_PROJECT_CONFIG ?? "")) return {};
  const sources = opencodeSources(place).filter(
    ({ scope, path }) => existsSync(path) && (scope === "user" || isWithinSearch(path, place.cwd)),
  );
  // The result becomes the top layer, so the user's files that outrank the project's must come with it.
  const first = sources.findIndex(({ scope }) => scope === "project");
  return (first < 0 ? [] : sources.slice(first))
    .map(({ kind, path, scope }): Section => {
      const { plugin, ...rest } = kind === "file" ? modelSettingsIn(path, place.env) : { plugin: pluginFilesIn(path) };
      // OpenCode loads the user's plugins itself.
      return scope === "project" && plugin ? { ...rest, plugin } : rest;
    })
    .reduce(merge, {});
}

/** Paths in a config file count from its folder, so they are made absolute. */
function modelSettingsIn(file: string, env: Env): Section {
  const folder = dirname(file);
  const text = readUserFile(file, "OpenCode's config")
    .replace(UNQUOTED_PLACEHOLDER, '$1"consilium-unquoted:{$2}"')
    // OpenCode fills placeholders in before it parses, so a backslash in one would not be an escape.
    .replace(
      /\{file:((?:\{env:[^{}]+\}|[^{}])+)\}/g,
      (_, name: string) => `{file:${resolve(folder, expandHome(fillEnv(name, env), env)).replaceAll(sep, "/")}}`,
    );
  const config = parseJsonc(text, file).value;
  const settings = Object.fromEntries(Object.entries(config).filter(([key]) => MODEL_KEYS.includes(key)));
  if (Array.isArray(settings.plugin)) settings.plugin = settings.plugin.map((entry) => absolutePlugin(entry, folder));
  return settings;
}

/** An entry is a package's name or a path, alone or as the first of a pair with its options. */
function absolutePlugin(entry: unknown, folder: string): unknown {
  if (Array.isArray(entry)) return [absolutePlugin(entry[0], folder), ...entry.slice(1)];
  const isRelative = typeof entry === "string" && entry.startsWith(".");
  return isRelative ? pathToFileURL(resolve(folder, entry)).href : entry;
}

function pluginFilesIn(configFolder: string): string[] {
  const folders = PLUGIN_KEYS.map((name) => join(configFolder, name)).filter((folder) => existsSync(folder));
  const files = folders.flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  return files.filter((file) => /\.[jt]s$/.test(file)).map((file) => pathToFileURL(file).href);
}

/** V1 looks no higher than the root of a repository. */
function isWithinSearch(path: string, cwd: string): boolean {
  const root = projectRootOf(cwd);
  return !existsSync(join(root, ".git")) || path.startsWith(join(root, sep));
}
