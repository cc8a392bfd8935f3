// Where and with what OpenCode is started, on either path.
import { mkdirSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { opencodeSources, readOpencodeLayers } from "../../config/opencode-files.ts";
import { type Env, homeFolder, userFolder } from "../../platform/folders.ts";
import type { HarnessSettings } from "../harness.ts";
import type { Version } from "./api.ts";
import { overlayEnv } from "./inline-config.ts";
import { stampOf } from "./installation.ts";
import type { Reach } from "./levels.ts";
import { withoutV1Rules } from "./project-rules.ts";

export interface Launch {
  program: string;
  version: Version;
  cwd: string;
  env: Env;
  extraEnv: Env;
  /** Absent at the `agent` level. */
  reach?: Reach;
}

interface Needs {
  program: string;
  version: Version;
  locked: boolean;
  gated: boolean;
  slowProviders: string[];
}

export function planLaunch(
  settings: HarnessSettings,
  { program, version, locked, gated, slowProviders }: Needs,
): Launch {
  const { env, untrusted } = settings;
  const cwd = untrusted ? emptyFolder(env) : realpathSync(settings.cwd);
  const reach = locked ? { gated, elsewhere: untrusted ? settings.cwd : undefined } : undefined;
  const layers = readOpencodeLayers(settings);
  return {
    program,
    version,
    cwd,
    env,
    reach,
    extraEnv: {
      ...(version === 1 && locked && !untrusted && withoutV1Rules({ cwd, env })),
      ...overlayEnv({ version, env, layers, reach, untrusted, slowProviders }),
    },
  };
}

/**
 * A stranger's checkout is read from outside. Told to ignore a project's config, OpenCode 1.19 still runs its
 * plugins, and both versions obey an AGENTS.md that lies beside a file being read.
 */
function emptyFolder(env: Env): string {
  const folder = join(userFolder("cache", env), "empty");
  mkdirSync(folder, { recursive: true });
  return realpathSync(folder);
}

/** Changes whenever a running server would be out of date. */
export function configFingerprint(settings: HarnessSettings): string {
  // By content, since V1 adds `$schema` to a file as it loads it.
  const layers = readOpencodeLayers(settings).map(({ value, error }) => [{ ...value, $schema: undefined }, error]);
  const files = opencodeSources(settings)
    .filter(({ kind }) => kind === "agents")
    .flatMap(({ path }) => ["agent", "agents", "plugin", "plugins"].flatMap((name) => filesUnder(join(path, name))));
  const data = settings.env.XDG_DATA_HOME || join(homeFolder(settings.env), ".local/share");
  const logins = join(data, "opencode", "auth.json");
  return JSON.stringify([layers, [...files, logins].map((file) => [file, stampOf(file)])]);
}

function filesUnder(folder: string): string[] {
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter(({ name }) => name !== "node_modules" && name !== ".git")
      .flatMap((entry) => (entry.isDirectory() ? filesUnder(join(folder, entry.name)) : join(folder, entry.name)));
  } catch {
    return [];
  }
}
