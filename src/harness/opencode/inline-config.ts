// The config that is laid over the user's through the environment, so that no file of theirs is edited.

import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { isSection } from "../../config/defaults.ts";
import { LONGEST_WAIT } from "../../config/schema.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { foldersUpToRoot } from "../../platform/folders.ts";
import type { Version } from "./api.ts";
import { agentConfig, LOCKED_LEVELS, type LockedLevel, type ReadAccess } from "./levels.ts";
import {
  inlineLayer,
  MCP_SETTINGS,
  type OpencodeLayer,
  type OpencodePlace,
  opencodeSources,
  PROVIDER_SHAPES,
  providersIn,
} from "./user-config.ts";

type Section = Record<string, unknown>;

// OpenCode 1.19 merges agents of one name, so a config that could guess ours could give it tools.
const SUFFIX = randomBytes(4).toString("hex");

export const lockedAgent = (level: LockedLevel): string => `consilium-${level}-${SUFFIX}`;

export interface Overlay {
  version: Version;
  env: Env;
  layers: OpencodeLayer[];
  /** Absent at the `agent` level. */
  access?: ReadAccess;
  untrusted: boolean;
  /** Providers to wait for without limit, besides those in `layers`. */
  slowProviders: string[];
}

/** The variables for a private OpenCode process. */
export function overlayEnv(overlay: Overlay): Env {
  const { version, env, layers, access, untrusted } = overlay;
  const [own] = inlineLayer(env);
  if (own?.error) throw new ConsiliumError(own.error);
  const config = [
    { autoupdate: false, share: "disabled", compaction: { auto: false } },
    // Otherwise, refusing one of several calls ends the model's turn on V1.
    version === 1 && access?.asksBeforeReading !== false ? { experimental: { continue_loop_on_deny: true } } : {},
    withoutTimeouts(overlay),
    access ? lockedConfig(version, layers, access) : {},
  ].reduce(merge, own?.value ?? {});
  return {
    ...bypassProxy(env),
    OPENCODE_CONFIG_CONTENT: withoutPlaceholders(JSON.stringify(config), access?.elsewhere),
    OPENCODE_AUTO_SHARE: undefined,
    ...(untrusted && { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_CONFIG_PROJECT_DISABLE: "1" }),
    // Nothing below `agent` changes a file, searches by fuzzy name or uses a skill.
    ...(access && {
      OPENCODE_DISABLE_FFF: "1",
      OPENCODE_DISABLE_FILEWATCHER: "1",
      OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER: "1",
      OPENCODE_DISABLE_EXTERNAL_SKILLS: "1",
    }),
  };
}

/** OpenCode expands `{env:…}` and `{file:…}` in the config's text, where a folder's name must stay as it is. */
function withoutPlaceholders(json: string, folder: string | undefined): string {
  if (!folder) return json;
  const name = JSON.stringify(folder).slice(1, -1);
  return json.replaceAll(name, () => name.replaceAll("{", "\\u007b"));
}

/** V2's `run` is itself a client of a server on loopback. */
export function bypassProxy(env: Env): Env {
  const hosts = env.no_proxy || env.NO_PROXY;
  const all = hosts === "*" ? hosts : [hosts, "127.0.0.1,localhost"].filter(Boolean).join(",");
  return { NO_PROXY: all, no_proxy: all };
}

function lockedConfig(version: Version, layers: OpencodeLayer[], access: ReadAccess): Section {
  const servers = layers.flatMap(({ value }) => [...keysOf(value.mcp), ...keysOf(sectionOf(value.mcp).servers)]);
  const names = servers.filter((name) => !MCP_SETTINGS.includes(name));
  return {
    agent: Object.fromEntries(LOCKED_LEVELS.map((level) => [lockedAgent(level), agentConfig(level, access)])),
    snapshot: false,
    lsp: false,
    formatter: false,
    ...(version === 1
      ? { mcp: Object.fromEntries(names.map((name) => [name, { enabled: false }])) }
      : // OpenCode 2.2 starts MCP servers, and keeps prompt caches warm with further requests, from plugins of its own.
        { plugins: ["-opencode.config.mcp", "-opencode.warming", `-${V2_RULES_PLUGIN}`] }),
  };
}

/**
 * OpenCode gives up on a provider that is silent for five minutes. The limit is set provider by provider, and naming
 * one makes it count as connected, so only those that the user has named are touched, and only what they left open.
 */
function withoutTimeouts({ version, layers, slowProviders }: Overlay): Section {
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

function merge(below: Section, above: Section): Section {
  const merged = { ...below };
  for (const [key, value] of Object.entries(above)) {
    const old = merged[key];
    if (isSection(old) && isSection(value)) merged[key] = merge(old, value);
    else merged[key] = Array.isArray(old) && Array.isArray(value) ? [...old, ...value] : value;
  }
  return merged;
}

const sectionOf = (value: unknown): Section => (isSection(value) ? value : {});
const keysOf = (value: unknown): string[] => Object.keys(sectionOf(value));

// The project's rule files are kept out of OpenCode's system prompt. A brief carries them itself, masked and counted.

/** The plugin with which OpenCode 2.2 reads AGENTS.md and the config's `instructions`. */
const V2_RULES_PLUGIN = "opencode.config.instruction";

/**
 * OpenCode 1.19 drops the rules only together with the project's config, which is therefore named to it again. It takes
 * one file and one folder that way, in the same order as before. A project with more keeps its config, and its rules.
 */
export function withoutV1Rules(place: OpencodePlace): Env {
  const { env } = place;
  if (/^(1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? "")) return {};
  const project = opencodeSources(place).filter(({ scope, path }) => scope === "project" && existsSync(path));
  const reached = project.filter(({ path }) => isWithinSearch(path, place.cwd));
  const folders = reached.filter(({ kind }) => kind === "agents").map(({ path }) => path);
  const files = reached
    .filter(({ kind, path }) => kind === "file" && !folders.includes(dirname(path)))
    .map(({ path }) => path);
  const [file, ...moreFiles] = env.OPENCODE_CONFIG ? [env.OPENCODE_CONFIG, ...files] : files;
  const [folder, ...moreFolders] = env.OPENCODE_CONFIG_DIR ? [...folders, env.OPENCODE_CONFIG_DIR] : folders;
  if (moreFiles.length + moreFolders.length > 0) return {};
  return { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_CONFIG: file, OPENCODE_CONFIG_DIR: folder };
}

/** V1 looks no higher than the root of a repository. */
function isWithinSearch(path: string, cwd: string): boolean {
  const root = foldersUpToRoot(cwd).at(-1) ?? cwd;
  return !existsSync(join(root, ".git")) || path.startsWith(join(root, sep));
}
