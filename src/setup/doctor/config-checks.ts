// Checks of Consilium's own settings and files. They start no process.
import { resolve } from "node:path";
import { CACHE_TTL_MS, readCache } from "../../catalog/cache.ts";
import { formatKeyPath, type KeyPath } from "../../config/jsonc.ts";
import { modelOf } from "../../config/model-names.ts";
import { type Config, type ConfigLayer, ConfigSchema } from "../../config/schema.ts";
import type { Workspace } from "../../council/workspace.ts";
import { alignColumns } from "../../document/columns.ts";
import { rehearseWrite, tryWrite } from "../../platform/files.ts";
import type { Env } from "../../platform/folders.ts";
import { isObject } from "../../platform/outside-json.ts";
import { formatDuration, plural } from "../../platform/text.ts";
import { type Finding, fail, ok, orOk, warn } from "./check.ts";

export function runtime({ node = "", bun, deno }: Record<string, string | undefined>): Finding[] {
  if (bun) return [ok(`Bun ${bun}`)];
  if (deno) return [ok(`Deno ${deno}`)];
  // 18.20 and 20.3 are the first of their lines to have it.
  if (typeof AbortSignal.any === "function") return [ok(`Node ${node}`)];
  return [fail(`Node ${node} is too old.`, "Install Node 18.20, or 20.3 or later.")];
}

export function configFile({ configPath, warnings }: Workspace, error: string | undefined): Finding[] {
  if (error) {
    return [fail(error, "Correct the config. No run starts until then, and the other checks use the defaults.")];
  }
  return orOk(
    warnings.map((warning) => warn(warning, "Correct or remove it.")),
    configPath ?? "No config file, so the defaults apply.",
  );
}

/** Each setting that a file gives, with the place that decides it. */
export function origins({ layers, config, agents }: Workspace): Finding[] {
  const rows = new Map<string, string[]>();
  for (const { layer, placeOf } of layers) {
    for (const [path, value] of settingsIn(layer)) {
      const name = formatKeyPath(path);
      // This list adds to the one below it. Every other setting replaces it.
      const below = name === "excludedAgents" ? rows.get(name)?.[2] : undefined;
      rows.set(name, [name, summarize(path, value), [below, placeOf(path)].filter(Boolean).join(", ")]);
    }
  }
  const members = [...config.experts, { ...config.chair, name: config.chair.agent }];
  const open = config.models ? [] : members.filter((member) => !modelOf(member)).map(({ name }) => name);
  const fromAgents = agents
    .filter(({ name, model, disabled }) => model && !disabled && open.includes(name))
    .map(({ name, model = "" }) => [`model of ${name}`, model, `OpenCode's agent "${name}"`]);
  const lines = alignColumns([...rows.values(), ...fromAgents]);
  return lines.length > 0 ? [ok(["These are set, and the rest are defaults:", ...lines].join("\n"))] : [];
}

/** Sections merge one level deep, so their keys are settings of their own. */
function settingsIn({ $schema, version, ...layer }: ConfigLayer): [KeyPath, unknown][] {
  return Object.entries(layer)
    .filter(([name]) => name in ConfigSchema.entries)
    .flatMap(([name, value]): [KeyPath, unknown][] =>
      isObject(value) ? Object.entries(value).map(([key, each]) => [[name, key], each]) : [[[name], value]],
    )
    .filter(([, value]) => value !== undefined);
}

/** People paste this output into bug reports, so a command line or a long text is not shown. */
function summarize([name]: KeyPath, value: unknown): string {
  const text = typeof value === "function" ? undefined : JSON.stringify(value);
  const isShown = text !== undefined && text.length <= 40 && name !== "harnesses" && name !== "opencodeArgs";
  if (isShown) return text;
  return Array.isArray(value) ? `(${plural(value.length, "item")})` : "(set)";
}

export function outputFile({ config, cwd }: Workspace): Finding[] {
  if (!config.output.file) return [ok("Results go to stdout.")];
  const path = resolve(cwd, config.output.file);
  const fault = tryWrite(path, () => rehearseWrite(path));
  return [fault ? fail(fault, 'Point "output.file" at a file in a writable folder.') : ok(path)];
}

export function modelsCache(env: Env, now: number): Finding[] {
  const { path, sources, fault } = readCache(env);
  const refresh = "Run `consilium models --refresh`.";
  if (fault === "newer") return [warn(`${path} is from a newer Consilium.`, "Upgrade, or delete it.")];
  if (fault) return [warn(`${path} cannot be read.`, refresh)];
  const times = Object.values(sources).flatMap((entry) => entry?.fetchedAt ?? []);
  if (times.length === 0) return [ok("The catalog is fetched when it is first needed.")];
  const age = Math.max(0, now - Math.min(...times));
  const message = `The catalog in ${path} is ${formatDuration(age)} old.`;
  return [age < CACHE_TTL_MS ? ok(message) : warn(message, refresh)];
}

const OPTIONAL_FEATURES = [
  "consensus",
  "smartExperts",
  "artifacts",
  "localOnly",
  "session",
  "report",
  "quorum",
  "deadline",
] as const;

export function features(config: Config): Finding[] {
  const on: string[] = OPTIONAL_FEATURES.filter((name) => config[name]);
  if (config.fallbackModels?.length) on.push(plural(config.fallbackModels.length, "fallback model"));
  if (config.maxCost !== undefined) on.push(`maxCost $${config.maxCost}`);
  return [ok(on.length > 0 ? on.join(", ") : "No optional feature is on.")];
}

export function standalone(config: Config): Finding[] {
  if (config.standalone) return [ok("Each run has a private OpenCode server.")];
  const message =
    "standalone is false: with --tools agent, runs share OpenCode's background service; otherwise it has no effect.";
  return [warn(message, 'Remove "standalone".')];
}

export function permissions({ autoApprove, tools, presets = {} }: Config): Finding[] {
  const writing = Object.keys(presets).filter((name) => presets[name]?.tools === "agent");
  const risk = "experts can run commands and change files";
  return orOk(
    [
      autoApprove && warn(`autoApprove is on: ${risk} without asking.`, 'Remove "autoApprove".'),
      tools === "agent" &&
        warn(`"tools" is "agent": ${risk}.`, "Remove it, and add --tools agent to the runs that need it."),
      ...writing.map((name) => warn(`With the preset ${name}, ${risk}.`, `Remove "presets.${name}.tools".`)),
    ],
    "Experts cannot write.",
  );
}
