// The providers and models that the user's OpenCode has connected.

import { existsSync, readFileSync } from "node:fs";
import { costsNothing } from "../../catalog/models-dev.ts";
import { entriesOf } from "../../config/jsonc.ts";
import { OPENCODE, providerOf } from "../../config/model-names.ts";
import type { HarnessModel } from "../../harness/harness.ts";
import { type OpencodeLayer, providersIn, readOpencodeLayers } from "../../harness/opencode/user-config.ts";
import { messageOf } from "../../platform/errors.ts";
import { hasUtf16Mark } from "../../platform/files.ts";
import { withTimeLimit } from "../../platform/time-limit.ts";
import type { Workspace } from "../workspace.ts";
import { type Scope, toolLevel } from "./scope.ts";

export interface Connection {
  /** Undefined where OpenCode could not be asked; `error` then says why. */
  models?: HarnessModel[];
  default?: string;
  error?: string;
}

const ASK_TIMEOUT_MS = 60_000;

/** Calls no model. Rejects only when aborted. */
export async function askOpencode(scope: Scope): Promise<Connection> {
  try {
    const opencode = scope.harnesses.get(OPENCODE);
    opencode.assertInstalled();
    const ask = async (signal: AbortSignal) => opencode.models?.(toolLevel(scope), signal);
    const listed = await withTimeLimit(ASK_TIMEOUT_MS, scope.signal, ask);
    return listed ?? { error: "This OpenCode lists no models." };
  } catch (error) {
    scope.signal?.throwIfAborted();
    return { error: explainFailure(messageOf(error), scope.workspace) };
  }
}

/** OpenCode does not say which file it cannot parse, and a UTF-16 file looks right in an editor. */
function explainFailure(message: string, workspace: Workspace): string {
  if (!message.includes("config cannot be parsed")) return message;
  const utf16 = readOpencodeLayers(workspace).find(isUtf16);
  return utf16 ? `OpenCode cannot read ${utf16.path}, which is UTF-16. Save it as UTF-8.` : message;
}

/** True for a fresh install. With a key, OpenCode's own provider lists paid models too. */
export function hasOnlyFreeTier({ models = [] }: Connection): boolean {
  return models.length > 0 && models.every(({ id, free }) => providerOf(id) === OPENCODE && free !== false);
}

/** Windows PowerShell 5 saves files as UTF-16. Consilium reads them, but neither version of OpenCode does. */
export function isUtf16({ path, error }: OpencodeLayer): boolean {
  return !error && existsSync(path) && hasUtf16Mark(readFileSync(path));
}

export interface ConfiguredProvider {
  id: string;
  baseUrl?: string;
  /** Its models that the config itself prices at 0. */
  freeModels: string[];
}

/** The providers in OpenCode's config, in either shape, lowest layer first. */
export function configuredProviders(workspace: Workspace): ConfiguredProvider[] {
  return readOpencodeLayers(workspace)
    .flatMap(({ value }) => providersIn(value))
    .map(({ id, settings, value: provider }) => {
      const address = typeof settings.baseURL === "string" ? settings.baseURL : undefined;
      const baseUrl = address?.replace(/\{env:([^}]+)\}/g, (_, name: string) => workspace.env[name] ?? "");
      const freeModels = entriesOf(provider, "models")
        .filter(([, model]) => isFree(model.cost))
        .map(([name]) => name);
      return { id, baseUrl, freeModels };
    });
}

/** V2 also takes a list of prices, one for each size of prompt. */
function isFree(cost: unknown): boolean {
  const prices = [cost].flat();
  return prices.length > 0 && prices.every(costsNothing);
}
