// A config that came with a repository may not run programs or reach further than the user allows, until trusted.
import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as v from "valibot";
import { ConsiliumError, UsageError } from "../platform/errors.ts";
import { withFileLock } from "../platform/file-lock.ts";
import { writeAtomically } from "../platform/files.ts";
import { type Env, isInside, projectRootOf, startsAtHome, userFolder } from "../platform/folders.ts";
import type { ConfigSource } from "./load.ts";
import type { ConfigLayer, ToolLevel } from "./schema.ts";

/** Keys and values, such as `opencodePath` and `"./bin/opencode"`. */
export type Grants = Record<string, unknown>;

const TrustFileSchema = v.object({
  version: v.literal(1),
  configs: v.record(v.string(), v.record(v.string(), v.unknown())),
});

/** What a discovered config asks for that needs the user's consent. `user` holds the settings that it overrides. */
export function grantsOf(layer: ConfigLayer, file: string, user: ConfigLayer): Grants {
  const asked: Grants = {
    opencodePath: layer.opencodePath === "opencode" ? undefined : layer.opencodePath,
    opencodeArgs: layer.opencodeArgs?.length ? layer.opencodeArgs : undefined,
    autoApprove: layer.autoApprove ? true : undefined,
    tools: ifWider(layer.tools, user.tools === "none"),
    localOnly: user.localOnly && layer.localOnly === false ? false : undefined,
    // These prune the runs of every project.
    "runs.keep": layer.runs?.keep,
    "runs.maxAgeDays": layer.runs?.maxAgeDays,
    // A price that is too low would let a run pass --max-cost.
    prices: layer.prices,
    // GITLAB_TOKEN is sent there.
    gitlabHost: layer.gitlabHost === user.gitlabHost ? undefined : layer.gitlabHost,
    cwd: ifOutside(layer.cwd, file),
    opencodeConfigPath: ifOutside(layer.opencodeConfigPath, file),
    "output.file": ifOutside(layer.output?.file, file),
    reportFile: ifOutside(layer.reportFile, file),
    artifacts: ifOutside(layer.artifacts, file),
  };
  for (const [name, preset] of Object.entries(layer.presets ?? {})) {
    const forbidsReading = user.tools === "none" || user.presets?.[name]?.tools === "none";
    asked[`presets.${name}.tools`] = ifWider(preset.tools, forbidsReading);
  }
  for (const [name, harness] of Object.entries(layer.harnesses ?? {})) {
    asked[`harnesses.${name}.command`] = harness.command;
  }
  return Object.fromEntries(Object.entries(asked).filter(([, value]) => value !== undefined));
}

/** The level, if it needs trust. `read` allows only masked look-ups, so it needs none unless the user forbids those. */
function ifWider(level: ToolLevel | undefined, forbidsReading: boolean): ToolLevel | undefined {
  const isWider = level === "agent" || (level === "read" && forbidsReading);
  return isWider ? level : undefined;
}

function ifOutside(path: string | boolean | undefined, file: string): string | undefined {
  return typeof path === "string" && leavesProject(path, file) ? path : undefined;
}

/** Whether a path leads out of the working tree that holds the config `file`, or into its `.git`. */
export function leavesProject(path: string, file: string): boolean {
  const folder = dirname(file);
  const root = projectRootOf(folder);
  const target = resolve(folder, path);
  return startsAtHome(path) || !isInside(root, target) || isInside(join(root, ".git"), target);
}

/**
 * The grants of each of a project's files, given the settings `below` it. The local file needs trust too, because a
 * repository or an archive can contain one.
 */
export function grantsOfEach(found: ConfigSource[], user: ConfigLayer): { path: string; grants: Grants }[] {
  return found.map(({ path, layer }, index) => {
    const lowerLayers = found.slice(0, index).map((source) => source.layer);
    const below: ConfigLayer = Object.assign({}, user, ...lowerLayers);
    // Only the user's own config can forbid reading, and a project's file cannot lift that for the next one.
    const overridden = { ...below, tools: user.tools, presets: user.presets };
    return { path, grants: grantsOf(layer, path, overridden) };
  });
}

/** Those of `grants` that the user has not trusted with exactly these values. */
export function ungranted(grants: Grants, file: string, env: Env): Grants {
  if (Object.keys(grants).length === 0) return {};
  const trusted = readTrustFile(env)[trustKey(file)] ?? {};
  return Object.fromEntries(
    Object.entries(grants).filter(([key, value]) => JSON.stringify(trusted[key]) !== JSON.stringify(value)),
  );
}

export function listGrants(grants: Grants): string {
  return Object.entries(grants)
    .map(([key, value]) => `  ${key}: ${JSON.stringify(value)}`)
    .join("\n");
}

export function trustError(file: string, grants: Grants): UsageError {
  return new UsageError(
    `${file} names a program or widens permissions, and you have not trusted these settings:\n${listGrants(grants)}\n` +
      "If you agree to them, run `consilium trust`. To ignore this folder's config, add --untrusted.",
  );
}

/** Replaces what is trusted for `file`. Empty `grants` withdraw the trust. */
export function recordTrust(file: string, grants: Grants, env: Env): void {
  withFileLock(trustFile(env), () => {
    const configs = readTrustFile(env);
    if (Object.keys(grants).length > 0) configs[trustKey(file)] = grants;
    else delete configs[trustKey(file)];
    writeAtomically(trustFile(env), `${JSON.stringify({ version: 1, configs }, null, 2)}\n`, { private: true });
  });
}

const trustFile = (env: Env): string => join(userFolder("state", env), "trust.json");

// The folder is resolved but the file is not: a link to a trusted file must not lend that trust to another folder.
function trustKey(file: string): string {
  return join(realpathSync(dirname(file)), file.slice(dirname(file).length));
}

function readTrustFile(env: Env): Record<string, Grants> {
  const path = trustFile(env);
  if (!existsSync(path)) return {};
  try {
    return v.parse(TrustFileSchema, JSON.parse(readFileSync(path, "utf8"))).configs;
  } catch {
    throw new ConsiliumError(
      `Cannot read ${path}: it is damaged or from a newer Consilium. Upgrade, or delete it and run \`consilium trust\` again.`,
    );
  }
}
