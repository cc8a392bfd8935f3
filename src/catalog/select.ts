// Choosing models that differ: those of one family err together, and those of one provider share a quota.
import { modelFamily, providerOf } from "../config/model-names.ts";
import { aliasesOf, byRank, type FreeModel } from "./rank.ts";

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
      sidelined: Number(model.trackRecord?.sidelined !== undefined),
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
