// What seating can learn of this machine. Each fact is looked up when it is first asked for, and only once, so a run
// with named models starts no process to be seated.
import { OPENCODE, parseModel } from "../../config/model-names.ts";
import type { Config } from "../../config/schema.ts";
import { type HarnessStatus, inspectHarnesses } from "../../harness/inspect.ts";
import { readOpencodeLayers } from "../../harness/opencode/user-config.ts";
import { ConsiliumError } from "../../platform/errors.ts";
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
    whyMissing(model) {
      try {
        harnesses.get(parseModel(model).harness).assertInstalled();
        return undefined;
      } catch (error) {
        if (error instanceof ConsiliumError) return error;
        throw error;
      }
    },
    hasChosenDefault: once(() => readOpencodeLayers(workspace).some(({ value }) => value.model)),
    clis: once(async () => {
      const statuses = await inspectHarnesses(workspace, signal);
      // A cancelled CLI looks like one that does not start.
      signal?.throwIfAborted();
      return statuses;
    }),
    opencode,
    freeModels: once(() => findFreeModels(scope, search, opencode())),
    async nonLocal(models) {
      const usesOpencode = models.some((model) => parseModel(model).harness === OPENCODE);
      return findNonLocal(scope, models, usesOpencode ? await opencode() : {});
    },
  };
}

function once<Value>(compute: () => Value): () => Value {
  let known: { value: Value } | undefined;
  return () => {
    known ??= { value: compute() };
    return known.value;
  };
}
