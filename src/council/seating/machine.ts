// What seating can learn of this machine. Each fact is looked up when it is first asked for, and only once, so a run
// with named models starts no process to be seated.

import { parseModel } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { type HarnessStatus, inspectHarnesses, whyMissing } from "../../harness/inspect.ts";
import { INSTALL_OPENCODE } from "../../harness/opencode/installation.ts";
import { readOpencodeLayers } from "../../harness/opencode/user-config.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { once } from "../../platform/memo.ts";
import { askOpencode, type Connection } from "./connected.ts";
import { type FindOptions, type FreeModelSearch, findFreeModels } from "./free-models.ts";
import { findNonLocal } from "./local-models.ts";
import type { Scope } from "./scope.ts";

/** Its promises reject only when the scope's signal aborts. */
export interface Machine {
  /** Throws a UsageError if the model's harness is neither built in nor in the config. */
  assertKnown(model: string): void;
  /** The error, with its fix, if the model's harness is not installed or may not run here. */
  whyMissing(model: string): ConsiliumError | undefined;
  /** Whether the user's OpenCode config sets a default model. */
  hasChosenDefault(): boolean;
  /** Every harness but OpenCode. Starts each one that is installed. */
  clis(): Promise<HarnessStatus[]>;
  /** Starts OpenCode's server. */
  opencode(): Promise<Connection>;
  freeModels(): Promise<FreeModelSearch>;
  /** Those of `models` that cannot be shown to run on this machine, each with the reason. */
  nonLocal(models: string[]): Promise<Map<string, string>>;
}

interface InspectOptions extends Pick<FindOptions, "offline" | "readOnly"> {
  /** False leaves OpenCode's server unstarted, and its models unknown. */
  startOpencode?: boolean;
}

/** How long to wait for the catalog while OpenCode starts. After that an old cache or the built-in list is used. */
const CATALOG_WAIT_MS = 2000;

export function inspectMachine(scope: Scope & { config?: Config }, options: InspectOptions = {}): Machine {
  const { workspace, harnesses, signal, config = workspace.config } = scope;
  const { startOpencode = true, ...catalog } = options;
  // Local models have small windows, and no catalog is downloaded for a user who wants nothing to leave the machine.
  const search = config.localOnly ? { offline: true, minContext: 0 } : { ...catalog, timeoutMs: CATALOG_WAIT_MS };
  const opencode = once(async (): Promise<Connection> => (startOpencode ? askOpencode(scope) : {}));
  return {
    assertKnown(model) {
      harnesses.get(parseModel(model).harness);
    },
    whyMissing: (model) => whyMissing(harnesses, parseModel(model).harness),
    hasChosenDefault: once(() => readOpencodeLayers(workspace).some(({ value }) => value.model)),
    clis: once(async () => {
      const statuses = await inspectHarnesses(workspace, signal);
      // A cancelled CLI looks like one that does not start.
      signal?.throwIfAborted();
      return statuses;
    }),
    opencode,
    freeModels: once(() => findFreeModels(scope, search, opencode())),
    nonLocal: (models) => findNonLocal(scope, models, opencode),
  };
}

/** These come first among equals, and are suggested to someone who has no CLI. Each is one family of models. */
const PREFERRED = ["claude", "codex", "gemini"];

export const NO_OPENCODE_MODEL = "it has no model. Run: opencode auth login";

/** Why a CLI cannot be asked, with the command that fixes it. */
export function whyNotReady({ path, problem, login, fix }: HarnessStatus): string | undefined {
  let fault = problem;
  if (path === undefined) fault = "it is not installed.";
  else if (login === "logged-out") fault ??= "it is logged out.";
  if (fault === undefined) return undefined;
  return fix ? `${fault} Run: ${fix}` : fault;
}

/** The CLIs that may get a seat without being named, best first. One that could write files never does. */
export function readyClis(statuses: HarnessStatus[]): string[] {
  const preference = ({ name }: HarnessStatus): number => [...PREFERRED, name].indexOf(name);
  const isUnsure = ({ login }: HarnessStatus): number => Number(login === "unknown");
  return statuses
    .filter((status) => !whyNotReady(status) && status.tools !== "agent")
    .sort((a, b) => isUnsure(a) - isUnsure(b) || preference(a) - preference(b))
    .map(({ name }) => name);
}

/** "name: reason" for each CLI that is installed but not ready. */
export function unreadyClis(statuses: HarnessStatus[]): string[] {
  return statuses
    .filter((status) => status.path !== undefined && whyNotReady(status))
    .map((status) => `${status.name}: ${whyNotReady(status)}`);
}

/** The quickest ways to a first run: fix what is installed, or else install one CLI. */
export function waysToStart(statuses: HarnessStatus[], opencodeFault?: string): string {
  const toFix = unreadyClis(statuses);
  if (opencodeFault) toFix.push(`opencode: ${opencodeFault}`);
  const toInstall = PREFERRED.flatMap((name) => statuses.find((status) => status.name === name)?.fix ?? []);
  toInstall.push(`${INSTALL_OPENCODE}  # has free models`);
  const lines = toFix.length > 0 ? ["Fix one of these:", ...toFix] : ["Install one of these and log in:", ...toInstall];
  const ways = lines.join("\n  ");
  const own = statuses.find(({ custom, path }) => custom && path !== undefined);
  return own ? `${ways}\nOr seat your own command with -m ${own.name}, or with "models" in the config.` : ways;
}

export function noCliReady(statuses: HarnessStatus[], opencodeFault?: string): ConsiliumError {
  return new ConsiliumError(`No agent CLI is ready. ${waysToStart(statuses, opencodeFault)}`);
}
