// Where and with what OpenCode is started, on either path.

import { mkdirSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { providerOf } from "../../config/model-names.ts";
import { stampOf } from "../../platform/cached.ts";
import { type Env, homeFolder, userFolder } from "../../platform/folders.ts";
import type { Exit } from "../../platform/process.ts";
import { tokensNamedIn } from "../forge-tokens.ts";
import type { HarnessSettings, HarnessTools } from "../harness.ts";
import type { Version } from "./api.ts";
import { overlayEnv } from "./inline-config.ts";
import { opencodeSources, providersIn, readOpencodeLayers } from "./user-config.ts";

export interface Launch {
  program: string;
  version: Version;
  cwd: string;
  env: Env;
  extraEnv: Env;
  /** The forge tokens among `extraEnv`. */
  tokens: Env;
  /** It runs below the `agent` level. */
  locked: boolean;
}

interface LaunchOptions extends Pick<Launch, "program" | "version" | "locked" | "tokens"> {
  slowProviders: string[];
}

export function planLaunch(
  settings: HarnessSettings,
  { program, version, locked, slowProviders, tokens }: LaunchOptions,
): Launch {
  const { env, untrusted } = settings;
  const cwd = untrusted ? emptyFolder(env) : realpathSync(settings.cwd);
  const overlay = overlayEnv({ place: { cwd, env, untrusted }, version, locked, slowProviders });
  return { program, version, cwd, env, locked, tokens, extraEnv: { ...tokens, ...overlay } };
}

/** OpenCode's built-in providers that log in with a forge's token. */
const FORGE_PROVIDERS = new Map([
  ["github-copilot", "GITHUB_TOKEN"],
  ["github-models", "GITHUB_TOKEN"],
  ["gitlab", "GITLAB_TOKEN"],
]);

/**
 * The forge tokens that the provider of `model` logs in with. Where OpenCode is to choose or list the models, those of
 * every provider that a config names: a CI job's token alone must not connect a provider that nobody chose.
 */
export function loginTokens(settings: HarnessSettings, model?: string): Env {
  const layers = readOpencodeLayers(settings).map(({ value }) => value);
  const configured = layers.flatMap((layer) => providersIn(layer));
  const configs = JSON.stringify([settings.config, layers]);
  const named = [...FORGE_PROVIDERS.keys()].filter((id) => configs.includes(`"${id}/`));
  const ids = model === undefined ? [...named, ...configured.map(({ id }) => id)] : [providerOf(model)];
  const builtIn = ids.map((id) => FORGE_PROVIDERS.get(id));
  const own = configured.filter(({ id }) => ids.includes(id)).map(({ value }) => value);
  return tokensNamedIn(JSON.stringify([builtIn, own]), settings.env);
}

/** Where OpenCode starts with --untrusted. Told to ignore a project's config, OpenCode 1.19 still runs its plugins. */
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

/** Processes that start together race to create or recover the database. The loser exits at once. */
const COLLISION =
  /database is locked|SQLITE_|failed query|failed to run the query|CREATE TABLE|before reporting readiness|EADDRINUSE|port \d+ in use|ServeError/i;

const ATTEMPTS = 6;

/** `stderr` counts too, since V1 prints the cause there, above a long SQL query. */
export const isCollision = (message: string, stderr: unknown): boolean => COLLISION.test(`${message}\n${stderr}`);

/**
 * The command that cleans up a session after the process that ran it has exited. OpenCode 2.2 would resume it at the
 * next start of its service, unless it is deleted or a later turn has ended: one on no model ends without a request.
 */
export function cleanupArgs(version: Version, session: string, kept: boolean): string[][] {
  if (version === 1) return kept ? [] : [["session", "delete", session]];
  if (!kept) return [["session", "delete", "--standalone", session]];
  return [["run", "--standalone", "--session", session, "--model", "consilium/none", "(Cancelled.)"]];
}

/** Cleanup commands run side by side. One that loses the race would leave a session for V2 to resume, at a cost. */
export const shouldRetryCleanup = ({ code, stderr }: Exit): boolean => code !== 0 && COLLISION.test(stderr);

/** Calls `start` again while it fails with that race, as its error's message or cause shows. */
export async function retryOnCollision<Value>(start: () => Promise<Value>, signal: AbortSignal): Promise<Value> {
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      return await start();
    } catch (error) {
      if (attempt === ATTEMPTS || !(error instanceof Error && isCollision(error.message, error.cause))) throw error;
      await sleep(attempt * (100 + Math.random() * 300), undefined, { signal });
    }
  }
}

/** Each takes a value, and would put another agent in place of our locked one, or a server that does not know it. */
const FLAGS_THAT_LIFT_LIMITS = ["--agent", "--attach", "--server", "--command"];

/** Splits the user's `opencodeArgs` into those that are passed on and those that are refused. */
export function splitArgs(args: string[], tools: HarnessTools): { allowed: string[]; refused: string[] } {
  if (tools === "agent") return { allowed: args, refused: [] };
  const isRefused = (arg: string, index: number): boolean => {
    const [flag = ""] = arg.split("=");
    const previous = args[index - 1] ?? "";
    return FLAGS_THAT_LIFT_LIMITS.includes(flag) || FLAGS_THAT_LIFT_LIMITS.includes(previous);
  };
  return { allowed: args.filter((arg, index) => !isRefused(arg, index)), refused: args.filter(isRefused) };
}

/** The flags that take any V2 command to the server that a run with these arguments uses. */
export function serverArgs(args: string[], shared: boolean): string[] {
  const index = args.findIndex((arg) => arg.split("=")[0] === "--server");
  if (index >= 0) return args.slice(index, args[index] === "--server" ? index + 2 : index + 1);
  return shared && !args.includes("--standalone") ? [] : ["--standalone"];
}
