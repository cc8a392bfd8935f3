// Scores and ranks free models from what the catalogs say about them, and chooses ones that differ.

import { bareName, modelFamily, providerOf } from "../config/model-names.ts";
import type { Env } from "../platform/folders.ts";
import type { Offers } from "./catalog.ts";
import { idOf, type Offer, type SourceName } from "./listing.ts";
import type { TrackRecord } from "./track-record.ts";

const FAMILY_WEIGHTS = new Map(
  Object.entries({
    claude: 1,
    gpt: 1,
    gemini: 0.95,
    deepseek: 0.95,
    qwen: 0.9,
    glm: 0.9,
    kimi: 0.9,
    minimax: 0.85,
    llama: 0.8,
    mistral: 0.8,
    nemotron: 0.8,
    mimo: 0.75,
    gemma: 0.75,
  }),
);
const KNOWN_FAMILY = new RegExp([...FAMILY_WEIGHTS.keys()].join("|"));
const OTHER_FAMILY = 0.6;
const UNFINISHED = /(?:^|[^a-z])(?:alpha|preview|stealth|experimental)(?![a-z])/i;
const DAY_MS = 86_400_000;

export interface FreeModel {
  /** `provider/model`, as `--model` takes it. */
  id: string;
  providerID: string;
  modelID: string;
  name: string;
  /** Tokens; 0 where unknown. */
  context: number;
  outputLimit: number;
  reasoning: boolean;
  toolCall: boolean;
  structuredOutput: boolean;
  score: number;
  /** OpenCode can reach it. */
  available: boolean;
  source: SourceName;
  releaseDate?: string;
  canonicalID?: string;
  /** The variables that can hold its provider's key. */
  env?: string[];
  /** Only for a model that was asked on this machine, or whose provider refused. */
  trackRecord?: TrackRecord;
}

export interface RankedModel extends FreeModel {
  terms: ScoreTerms;
}

export interface RankOptions {
  /** The ids that OpenCode can reach. Where it could not be asked, the providers' variables decide. */
  connected: ReadonlySet<string> | undefined;
  env: Env;
  trackRecordOf(id: string): TrackRecord | undefined;
  now: number;
  minContext?: number;
}

/** Every offer that still holds, best first. A model that several providers serve is here once for each. */
export function rankOffers({ offers, providers }: Offers, options: RankOptions): RankedModel[] {
  const { connected, env, trackRecordOf, now, minContext = 32_768 } = options;
  return offers
    .filter((offer) => offer.context === 0 || offer.context >= minContext)
    .filter((offer) => !(offer.expires && Date.parse(offer.expires) <= now))
    .filter((offer) => !offer.local || connected?.has(idOf(offer)))
    .map((offer): RankedModel => {
      const id = idOf(offer);
      const variables = providers.get(offer.providerID) ?? [];
      const needsNoKey = offer.providerID === "opencode" || variables.length === 0;
      const available = connected?.has(id) ?? (needsNoKey || variables.some((name) => env[name]));
      const terms = scoreTerms(offer, available, now);
      return {
        id,
        providerID: offer.providerID,
        modelID: offer.modelID,
        name: offer.name,
        context: offer.context,
        outputLimit: offer.outputLimit,
        reasoning: offer.reasoning,
        toolCall: true,
        structuredOutput: offer.structuredOutput,
        score: totalScore(terms),
        available,
        source: offer.source,
        releaseDate: offer.releaseDate,
        canonicalID: offer.canonicalID,
        env: providers.get(offer.providerID),
        trackRecord: trackRecordOf(id),
        terms,
      };
    })
    .sort(byRank);
}

const isSidelined = (model: Candidate): number => Number(model.trackRecord?.sidelined !== undefined);

/** A model that was never asked stands between one that answers and one that fails. */
function reliability({ trackRecord }: FreeModel): number {
  const { answers = 0, failures = 0 } = trackRecord ?? {};
  return (answers + 1) / (answers + failures + 2);
}

const latency = (model: FreeModel): number => model.trackRecord?.latencyMs ?? Number.MAX_SAFE_INTEGER;

function byRank(a: FreeModel, b: FreeModel): number {
  return (
    isSidelined(a) - isSidelined(b) ||
    b.score - a.score ||
    Number(b.available) - Number(a.available) ||
    reliability(b) - reliability(a) ||
    latency(a) - latency(b) ||
    b.context - a.context ||
    Number(a.id > b.id) - Number(a.id < b.id)
  );
}

/** Two offers that share a name are one model: `a/glm-4.7-free`, `b/z-ai/GLM-4-7:free` and `c/glm-4.7@eu`. */
function aliasesOf({ id, canonicalID }: Candidate): string[] {
  return [id, canonicalID ?? id].map(bareName);
}

/** Keeps for each model the best offer that can be used, or else its best offer. The order stays. */
export function onePerModel<Model extends FreeModel>(ranked: Model[]): Model[] {
  const seen = new Set<string>();
  const kept = new Set<Model>();
  const availableFirst = [...ranked].sort((a, b) => Number(b.available) - Number(a.available));
  for (const model of availableFirst) {
    const names = aliasesOf(model);
    if (!names.some((name) => seen.has(name))) kept.add(model);
    for (const name of names) seen.add(name);
  }
  return ranked.filter((model) => kept.has(model));
}

export type ScoreTerms = ReturnType<typeof scoreTerms>;

/** Each term with its weight applied. Age counts in whole days, so a day's runs all rank alike. */
function scoreTerms(offer: Offer, available: boolean, now: number) {
  const days = Math.max(0, Math.floor((now - Date.parse(offer.releaseDate ?? "")) / DAY_MS));
  const family = KNOWN_FAMILY.exec(offer.modelID.toLowerCase())?.[0] ?? "";
  return {
    context: 0.3 * clamp(Math.log2(offer.context / 8192) / 7),
    tools: 0.2,
    structured: offer.structuredOutput ? 0.1 : 0,
    reasoning: offer.reasoning ? 0.1 : 0,
    recency: 0.1 * (Number.isNaN(days) ? 0.5 : Math.exp(-days / 240)),
    output: 0.1 * clamp(Math.log2(offer.outputLimit / 8192) / 4),
    family: 0.1 * (FAMILY_WEIGHTS.get(family) ?? OTHER_FAMILY),
    sibling: 0.15 * clamp(Math.log1p(offer.siblingPrice ?? 0) / Math.log(51)),
    available: available ? 0.05 : 0,
    preview: UNFINISHED.test(`${offer.modelID} ${offer.name}`) ? -0.25 : 0,
  };
}

function totalScore(terms: ScoreTerms): number {
  return Math.round(Object.values(terms).reduce((sum, term) => sum + term) * 1e6) / 1e6;
}

const clamp = (value: number): number => Math.min(1, Math.max(0, value));

export type Candidate = Pick<FreeModel, "id" | "canonicalID" | "trackRecord">;

/** The best addition to `taken`, from `ranked`. It is never a model that is there already, under any provider. */
function nextPick<Model extends Candidate>(ranked: Model[], taken: Candidate[]): Model | undefined {
  const names = new Set(taken.flatMap(aliasesOf));
  const families = taken.map(({ id }) => modelFamily(id));
  const providers = taken.map(({ id }) => providerOf(id));
  const count = (all: string[], one: string): number => all.filter((each) => each === one).length;
  const penalties = ranked
    .filter((model) => !aliasesOf(model).some((name) => names.has(name)))
    .map((model) => ({
      model,
      sidelined: isSidelined(model),
      family: count(families, modelFamily(model.id)),
      provider: count(providers, providerOf(model.id)),
    }));
  penalties.sort((a, b) => a.sidelined - b.sidelined || a.family - b.family || a.provider - b.provider);
  return penalties[0]?.model;
}

/** Up to `count` additions to `taken`, the best first. */
export function pickModels<Model extends Candidate>(ranked: Model[], count: number, taken: Candidate[] = []): Model[] {
  const picked: Model[] = [];
  while (picked.length < count) {
    const next = nextPick(ranked, [...taken, ...picked]);
    if (!next) break;
    picked.push(next);
  }
  return picked;
}

/** Different models, of those that are available if any is. They sit as arch, ux, ba, sec and, the best, as chair. */
export function selectCouncilModels<Model extends FreeModel>(models: Model[], size = 5): Model[] {
  const available = models.filter((model) => model.available);
  const picked = pickModels([...(available.length > 0 ? available : models)].sort(byRank), size);
  return [...picked.slice(1), ...picked.slice(0, 1)];
}
