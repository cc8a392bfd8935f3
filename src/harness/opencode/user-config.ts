// Where OpenCode keeps its config, and what those files hold.

import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { entriesOf, entryOf, parseJsonc, UNQUOTED_PLACEHOLDER } from "../../config/jsonc.ts";
import { messageOf } from "../../platform/errors.ts";
import { readUserFile } from "../../platform/files.ts";
import { type Env, homeFolder } from "../../platform/folders.ts";
import { isObject } from "../../platform/outside-json.ts";

export interface OpencodePlace {
  cwd: string;
  env: Env;
  /** Leave out the folder's own layers. */
  untrusted?: boolean;
}

export interface OpencodeSource {
  path: string;
  /** `agents` is a config folder, which may hold agents as Markdown files. */
  kind: "file" | "agents";
  scope: "user" | "project";
}

export interface OpencodeLayer {
  /** A file, or the name of the variable that held the config. */
  path: string;
  scope: "user" | "project";
  /** Empty where the file cannot be read; `error` then says why, with the line. */
  value: Record<string, unknown>;
  error?: string;
}

const FILE_NAMES = ["opencode.json", "opencode.jsonc"];

/** OpenCode uses this folder on every system, Windows included. */
export function opencodeGlobalFolder(env: Env): string {
  return join(env.XDG_CONFIG_HOME || join(homeFolder(env), ".config"), "opencode");
}

/** Every place that OpenCode reads, whether it exists or not, lowest layer first. */
export function opencodeSources({ cwd, env, untrusted }: OpencodePlace): OpencodeSource[] {
  const file = (path: string, scope: OpencodeSource["scope"]): OpencodeSource => ({ path, kind: "file", scope });
  const folder = (path: string, scope: OpencodeSource["scope"]): OpencodeSource[] => [
    ...FILE_NAMES.map((name) => file(join(path, name), scope)),
    { path, kind: "agents", scope },
  ];
  const global = opencodeGlobalFolder(env);
  const home = homeFolder(env);
  const project = untrusted ? [] : fromRootDown(resolve(cwd));
  return [
    file(join(global, "config.json"), "user"),
    ...folder(global, "user"),
    ...(env.OPENCODE_CONFIG ? [file(resolve(cwd, env.OPENCODE_CONFIG), "user")] : []),
    ...project.flatMap((each) => FILE_NAMES.map((name) => file(join(each, name), "project"))),
    ...folder(join(home, ".opencode"), "user"),
    ...project.filter((each) => each !== home).flatMap((each) => folder(join(each, ".opencode"), "project")),
    ...(env.OPENCODE_CONFIG_DIR ? folder(resolve(cwd, env.OPENCODE_CONFIG_DIR), "user") : []),
  ];
}

/** The config that exists, lowest layer first. Never throws. */
export function readOpencodeLayers(place: OpencodePlace): OpencodeLayer[] {
  const files = opencodeSources(place).filter(({ kind, path }) => kind === "file" && existsSync(path));
  return [...files.map(readOpencodeFile), ...inlineLayer(place.env)];
}

export function readOpencodeFile({ path, scope }: Omit<OpencodeSource, "kind">): OpencodeLayer {
  return toLayer(path, scope, () => readUserFile(path, "OpenCode's config"));
}

/** Replaces each `{env:NAME}`, as OpenCode does. */
export function fillEnv(text: string, env: Env): string {
  return text.replace(/\{env:([^}]+)\}/g, (_, variable: string) => env[variable] ?? "");
}

export function inlineLayer({ OPENCODE_CONFIG_CONTENT: text }: Env): OpencodeLayer[] {
  return text ? [toLayer("OPENCODE_CONFIG_CONTENT", "user", () => text)] : [];
}

function toLayer(path: string, scope: OpencodeLayer["scope"], read: () => string): OpencodeLayer {
  try {
    const text = read().replace(UNQUOTED_PLACEHOLDER, '$1"{$2}"');
    return { path, scope, value: parseJsonc(text, path).value };
  } catch (error) {
    return { path, scope, value: {}, error: messageOf(error) };
  }
}

function fromRootDown(folder: string): string[] {
  return folder === dirname(folder) ? [folder] : [...fromRootDown(dirname(folder)), folder];
}

// Where V1 and V2 of OpenCode keep the same thing in a config. Seen on 1.19.5 and 2.2.5.

/** V1's, then V2's. They also name the folders of Markdown agents. */
export const AGENT_SECTIONS = ["agent", "agents"];

/** The fields of a V1 agent that have another name in V2. */
export const RENAMED_AGENT_FIELDS = { prompt: "system", disable: "disabled", maxSteps: "steps" };

/** Both versions have these. In V2, `variant` is a part of `model`. */
export const COMMON_AGENT_FIELDS = ["model", "variant", "description", "mode", "hidden", "color", "steps"];

/** The section that holds the MCP servers, by major version. */
export const MCP_SERVERS = { 1: ["mcp"], 2: ["mcp", "servers"] };

/** Keys of `mcp` that are V2's settings, not servers. */
export const MCP_SETTINGS = ["servers", "timeout"];

const V2_SECTIONS = ["agents", "commands", "providers", "permissions"];

/** Whether a new entry goes under `agent` or `agents`, say. Both versions read the first, so it is the default. */
export function sectionFor(v1: "agent" | "command", config: object, nativeV2 = false): string {
  const v2 = `${v1}s`;
  if (nativeV2 || v2 in config) return v2;
  return v1 in config || !V2_SECTIONS.some((key) => key in config) ? v1 : v2;
}

/** The keys of a provider, by major version. V2 also reads V1's. */
export const PROVIDER_SHAPES = {
  1: { section: "provider", settings: "options", sdk: "npm", openaiCompatibleSdk: "@ai-sdk/openai-compatible" },
  2: {
    section: "providers",
    settings: "settings",
    sdk: "package",
    openaiCompatibleSdk: "@opencode/ai/providers/openai-compatible",
  },
};

export interface ProviderEntry {
  id: string;
  /** The version whose shape it is written in. */
  shape: 1 | 2;
  /** Its address, key and time limits. */
  settings: Record<string, unknown>;
  value: Record<string, unknown>;
}

/** The providers of one config, those in V1's shape first. */
export function providersIn(config: unknown): ProviderEntry[] {
  return ([1, 2] as const).flatMap((shape) =>
    entriesOf(config, PROVIDER_SHAPES[shape].section).map(([id, value]) => {
      const settings = [value.options, value.settings].filter(isObject);
      return { id, shape, value, settings: Object.assign({}, ...settings) };
    }),
  );
}

/** The shape in which to write a provider: V1's if it already has that, or else the shape that the config uses. */
export function providerShapeFor(id: string, config: object, nativeV2 = false): 1 | 2 {
  if (entryOf(config, PROVIDER_SHAPES[1].section, id)) return 1;
  return nativeV2 || PROVIDER_SHAPES[2].section in config ? 2 : 1;
}
