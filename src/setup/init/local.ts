// `init --local`: seats the models of the servers that run on this machine.
import { SMALLEST_WINDOW } from "../../catalog/model-servers.ts";
import { pickModels } from "../../catalog/rank.ts";
import type { JsoncEdit } from "../../config/edit-jsonc.ts";
import { entryOf } from "../../config/jsonc.ts";
import { editJsonc } from "../../config/jsonc-text.ts";
import { OPENCODE, providerOf } from "../../config/model-names.ts";
import { configuredProviders } from "../../council/seating/connected.ts";
import { findLocalServers, isLocal, type LocalServer } from "../../council/seating/local-models.ts";
import { describeFailures, probeAll } from "../../council/seating/probe.ts";
import { type Probe, type Scope, withHarnesses } from "../../council/seating/scope.ts";
import type { Workspace } from "../../council/workspace.ts";
import { PROVIDER_SHAPES, providerShapeFor } from "../../harness/opencode/user-config.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { isLoopback } from "../../platform/http.ts";
import { plural } from "../../platform/text.ts";
import { type Draft, type InitOptions, joinDrafts, type Target, type Targets } from "./draft.ts";
import { type CurrentSeats, draftSeating, readCurrentSeats } from "./seating.ts";

interface LocalModel {
  id: string;
  name: string;
  server: LocalServer;
  window?: number;
}

const FALLBACKS = 2;
/** The first answer waits for the model to load. */
const PROBE_TIMEOUT_MS = 180_000;
const USEFUL_WINDOW = 16_384;

export async function draftLocal(scope: Scope, targets: Targets, options: InitOptions): Promise<Draft> {
  const { workspace } = scope;
  const seating = readCurrentSeats(workspace, targets, options.force);
  const seat = (best: string[], fallbacks: string[]) =>
    draftSeating(workspace, targets, seating, { best, fallbacks }, options);
  const { open } = seating;
  if (open === 0) return joinDrafts(seat([], []), { warnings: remoteModelWarnings(workspace, seating, options) });

  const servers = await findLocalServers(scope);
  const served = servers.flatMap((server) =>
    server.models.map((name): LocalModel => ({ id: `${server.provider}/${name}`, name, server })),
  );
  if (served.length === 0) throw noServer(servers);
  const { models, probes } = await tryModels(scope, pickModels(served, served.length), open + FALLBACKS, options);
  if (models.length === 0) {
    const advice = "Check that the server can load a model and answer with it, then try again.";
    const lines = ["No local model answered, so nothing was written.", ...describeFailures(probes), advice];
    throw new ConsiliumError(lines.join("\n"));
  }
  const ids = models.map(({ id }) => id);
  return joinDrafts(
    { opencodeEdits: providerEdits(targets.opencode.value, models, options) },
    seat(ids.slice(0, open), ids.slice(open)),
    {
      probes,
      warnings: [...warningsAbout(models, open), ...remoteModelWarnings(workspace, seating, options)],
      notes: ['To refuse every other model, add --local-only to a run, or "localOnly": true to the config.'],
    },
  );
}

/** One at a time, since two models may not fit in memory together. */
async function tryModels(scope: Scope, served: LocalModel[], wanted: number, { verify }: InitOptions) {
  if (verify !== false) scope.harnesses.get(OPENCODE).assertInstalled();
  // The providers are not in any file yet, so this OpenCode gets them inline.
  const { env } = scope.workspace;
  const inline = editJsonc(env.OPENCODE_CONFIG_CONTENT || "{}", providerEdits({}, served, {}));
  const workspace = { ...scope.workspace, env: { ...env, OPENCODE_CONFIG_CONTENT: inline } };
  return withHarnesses(workspace, async (own) => {
    const models: LocalModel[] = [];
    const probes: Probe[] = [];
    for (const model of served) {
      if (models.length === wanted) break;
      if (verify !== false) {
        const asked = await probeAll({ ...scope, ...own }, [model.id], { timeoutMs: PROBE_TIMEOUT_MS });
        probes.push(...asked);
        if (asked.some(({ ok }) => !ok)) continue;
      }
      models.push({ ...model, window: await model.server.windowOf(model.name) });
    }
    return { models, probes };
  });
}

/** Keeps what the user has written about a provider or model. `force` only updates limits that the server reports. */
function providerEdits(config: Target["value"], models: LocalModel[], { nativeV2, force }: InitOptions): JsoncEdit[] {
  return models.flatMap(({ name, server, window }) => {
    const context = window ?? SMALLEST_WINDOW;
    const { section, sdk, settings, openaiCompatibleSdk } =
      PROVIDER_SHAPES[providerShapeFor(server.provider, config, nativeV2)];
    const path = [section, server.provider];
    const provider = entryOf(config, ...path) ?? {};
    const model = entryOf(provider, "models", name);
    const edits: JsoncEdit[] = [];
    const set = (keys: string[], value: unknown) => edits.push({ path: [...path, ...keys], value });
    if (!provider.name) set(["name"], server.name);
    if (!provider[sdk]) set([sdk], openaiCompatibleSdk);
    if (!entryOf(provider, settings)?.baseURL) set([settings, "baseURL"], server.baseUrl);
    if (!model?.cost) set(["models", name, "cost"], { input: 0, output: 0 });
    if (!model?.limit || (force && window)) {
      set(["models", name, "limit"], { context, output: Math.min(Math.ceil(context / 4), 16_384) });
    }
    return edits;
  });
}

function warningsAbout(models: LocalModel[], seats: number): string[] {
  const smallWindows = models
    .filter(({ window = 0 }) => window < USEFUL_WINDOW)
    .map(({ id, window }) => `${id} (${window ?? `unknown, taken as ${SMALLEST_WINDOW}`})`);
  const elsewhere = new Set(models.map(({ server }) => server).filter(({ baseUrl }) => !isLoopback(baseUrl)));
  return [
    models.length < seats && `Only ${plural(models.length, "local model")} for ${seats} seats, so some share one.`,
    smallWindows.length > 0 &&
      `Few tokens fit the window of ${smallWindows.join(", ")}. Raise it on the server (OLLAMA_CONTEXT_LENGTH, LM Studio's context length, llama-server -c), then run \`consilium init --local --force\`.`,
    ...[...elsewhere].map(({ name }) => `${name} is on another machine, so --local-only refuses its models.`),
  ].filter((warning) => warning !== false);
}

/** A user who asks for a local council expects nothing to leave the machine, so each remote model gets a warning. */
function remoteModelWarnings(workspace: Workspace, { slots, layer }: CurrentSeats, { force }: InitOptions): string[] {
  const providers = configuredProviders(workspace);
  const isLocalModel = (id: string): boolean =>
    providers.some(({ id: provider, baseUrl }) => provider === providerOf(id) && isLocal({ id, baseUrl }));
  const withFallbacks = [layer, layer.chair, ...(layer.experts ?? [])];
  const fallbacks = force ? [] : withFallbacks.flatMap((each) => each?.fallbackModels ?? []);
  const staying = new Set([...slots.flatMap(({ kept }) => kept ?? []), ...fallbacks]);
  const kept = [...staying].filter((id) => !isLocalModel(id));
  const others = (layer.experts ?? [])
    .filter(({ name, enabled }) => enabled !== false && !slots.some((slot) => slot.name === name))
    .filter(({ model = "" }) => !isLocalModel(model))
    .map(({ name }) => name);
  return [
    kept.length > 0 && `These stay in the council and are not local: ${kept.join(", ")}. Add --force to replace them.`,
    others.length > 0 && `No local model is set for ${others.join(", ")}. Give one in "experts".`,
  ].filter((warning) => warning !== false);
}

function noServer(servers: LocalServer[]): ConsiliumError {
  const tried = servers.map(({ name, baseUrl, error }) => `  ${name} at ${baseUrl.replace(/\/\/.*@/, "//")}: ${error}`);
  return new ConsiliumError(
    [
      "Found no local model, so nothing was written.",
      ...tried,
      "Start a server with a model, or give its address in OLLAMA_HOST, LMSTUDIO_HOST, or LLAMA_ARG_HOST and LLAMA_ARG_PORT.",
    ].join("\n"),
  );
}
