// Where OpenCode keeps its config, and what those files hold.
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { messageOf } from "../platform/errors.ts";
import { type Env, homeFolder } from "../platform/folders.ts";
import { readUserFile } from "../platform/text-file.ts";
import { parseJsonc } from "./jsonc.ts";
import { UNQUOTED_PLACEHOLDER } from "./opencode-format.ts";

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
