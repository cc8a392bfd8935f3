// Ranks the free models, from the catalog, the models that OpenCode has connected and their track record.
import { type Catalog, type CatalogOptions, loadCatalog, type SourceStatus } from "../../catalog/catalog.ts";
import { idOf, isRouterOrAudio } from "../../catalog/listing.ts";
import { type FreeModel, onePerModel, type RankedModel, rankOffers } from "../../catalog/rank.ts";
import { readTrackRecords } from "../../catalog/track-record.ts";
import { OPENCODE } from "../../config/model-names.ts";
import type { HarnessModel } from "../../harness/harness.ts";
import { isLoopback } from "../../platform/http.ts";
import { askOpencode, type Connection, configuredProviders } from "./connected.ts";
import { answeringLocally } from "./local-models.ts";
import { probeAll } from "./probe.ts";
import type { Probe, Scope } from "./scope.ts";

export interface FreeModelList<Model extends FreeModel = FreeModel> {
  models: Model[];
  sources: SourceStatus[];
  fromCache: boolean;
  /** Milliseconds since the epoch. */
  fetchedAt: number;
}

export interface FindOptions extends Omit<CatalogOptions, "env" | "signal"> {
  minContext?: number;
}

export interface FreeModelSearch {
  /** Every offer, best first. */
  ranked: RankedModel[];
  catalog: Catalog;
  connection: Connection;
  warnings: string[];
}

export interface ListOptions extends FindOptions {
  availableOnly?: boolean;
  limit?: number;
  /** Probe those in the list that are available. */
  verify?: boolean;
}

export interface ModelsReport extends FreeModelList<RankedModel> {
  /** The number of models before `limit` is applied. */
  total: number;
  verified?: Probe[];
  warnings: string[];
}

/** `asking` is OpenCode's list of models, for a caller that has asked for it already. */
export async function findFreeModels(
  scope: Scope,
  options: FindOptions = {},
  asking: Promise<Connection> = askOpencode(scope),
): Promise<FreeModelSearch> {
  const { env } = scope.workspace;
  const [catalog, connection] = await Promise.all([loadCatalog({ ...options, env, signal: scope.signal }), asking]);
  const reachable = new Map(connection.models?.map((model) => [model.id, model]));
  // OpenCode's price may be newer than the catalog's, or the user's own.
  const listed = catalog.offers.filter((offer) => reachable.get(idOf(offer))?.free !== false);
  const offers = [...listed, ...configuredOffers(scope, catalog, reachable)];

  const local = offers.filter((offer) => offer.local).flatMap((offer) => reachable.get(idOf(offer)) ?? []);
  const answering = await answeringLocally(local, scope);
  for (const { id } of local) {
    if (!answering.has(id)) reachable.delete(id);
  }

  const now = Date.now();
  const { trackRecordOf, warning } = readTrackRecords(env, now);
  const connected = connection.models && new Set(reachable.keys());
  const circumstances = { connected, env, trackRecordOf, now, minContext: options.minContext };
  return {
    ranked: rankOffers({ ...catalog, offers }, circumstances),
    catalog,
    connection,
    warnings: [...catalog.warnings, ...(warning ? [warning] : [])],
  };
}

/** What `consilium models` shows: each model once. */
export async function listFreeModels(scope: Scope, options: ListOptions = {}): Promise<ModelsReport> {
  const { ranked, catalog, connection, warnings } = await findFreeModels(scope, options);
  const all = onePerModel(ranked).filter(({ available }) => available || !options.availableOnly);
  const { sources, fromCache, fetchedAt } = catalog;
  const unasked = connection.error ? [`Availability is judged by the providers' variables. ${connection.error}`] : [];
  const models = all.slice(0, options.limit);
  const report = { models, sources, fromCache, fetchedAt, total: all.length, warnings: [...warnings, ...unasked] };
  if (!options.verify) return report;

  scope.harnesses.get(OPENCODE).assertInstalled();
  const ids = models.filter(({ available }) => available).map(({ id }) => id);
  return { ...report, verified: await probeAll(scope, ids) };
}

export function withoutTerms({ terms, ...model }: RankedModel): FreeModel {
  return model;
}

/** Models that the user's config prices at 0. OpenCode 1.19 cannot tell: it also reports 0 for a model with no price. */
function configuredOffers(
  { workspace }: Scope,
  catalog: Catalog,
  reachable: Map<string, HarnessModel>,
): Catalog["offers"] {
  if (reachable.size === 0) return [];
  const known = new Set(catalog.offers.map(idOf));
  const offers: Catalog["offers"] = [];
  for (const { id: providerID, freeModels } of configuredProviders(workspace)) {
    for (const modelID of freeModels) {
      const model = reachable.get(`${providerID}/${modelID}`);
      if (!model || model.free === false || known.has(model.id) || isRouterOrAudio(modelID)) continue;
      known.add(model.id);
      const facts = { context: model.contextWindow ?? 0, outputLimit: 0, reasoning: false, structuredOutput: false };
      const local = isLoopback(model.baseUrl ?? "");
      offers.push({ providerID, modelID, name: modelID, ...facts, local, source: "opencode" });
    }
  }
  return offers;
}

export const PRIVACY_NOTE = "Free providers may keep what they are sent, or train on it.";

/** The next step for someone without enough free models. `then` is the command to repeat. */
export function howToConnect(ranked: RankedModel[], then: string): string {
  const connected = new Set(ranked.filter(({ available }) => available).map(({ providerID }) => providerID));
  const offersOf = (id: string): RankedModel[] => ranked.filter(({ providerID }) => providerID === id);
  const unconnected = [...new Set(ranked.map(({ providerID }) => providerID))].filter(
    (id) => id !== OPENCODE && !connected.has(id),
  );
  // OpenRouter comes first, because only its prices come from the provider itself.
  unconnected.sort(
    (a, b) => Number(b === "openrouter") - Number(a === "openrouter") || offersOf(b).length - offersOf(a).length,
  );
  const providers = unconnected.slice(0, 3).map((id) => {
    const variable = offersOf(id)[0]?.env?.[0];
    const keys = id === "openrouter" ? " (keys: https://openrouter.ai/keys)" : "";
    return variable ? `  ${id}: ${variable}${keys}` : `  ${id}${keys}`;
  });
  return [
    `Connect another free provider: run \`opencode auth login\`${providers.length > 0 ? ", or set its variable" : ""}.`,
    ...providers,
    `Then run \`${then}\`. For models on this machine, run \`consilium init --local\`.`,
  ].join("\n");
}
