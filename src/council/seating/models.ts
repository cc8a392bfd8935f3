// What the council needs to know about its seats' models: their windows, prices and families.
import { type ModelRef, modelFamily, parseModel } from "../../config/model-names.ts";
import type { ToolLevel } from "../../config/schema.ts";
import type { Harnesses, HarnessModel } from "../../harness/harness.ts";
import { groupBy } from "../../platform/memo.ts";
import { ASSUMED_CONTEXT_WINDOW } from "../../platform/prompt.ts";
import { type Seat, withoutHost } from "../plan.ts";
import type { AgentResult } from "../result.ts";

export interface ModelLookup {
  harnesses: Harnesses;
  tools: ToolLevel;
  signal: AbortSignal;
}

/** The family of the model that answered. A CLI that was left to pick its model reports which one it used. */
export function familyOf({ model = "", attempts = [] }: AgentResult): string {
  const answered = attempts.filter(({ errorCode }) => errorCode === undefined).at(-1);
  return modelFamily(answered?.usedModel ?? answered?.model ?? model);
}

/** The family that a seat is expected to answer with: that of a member who has answered on the same model, if any. */
export function expectedFamily({ model }: Seat, members: AgentResult[]): string {
  const twin = members.find((member) => member.success && member.model === model);
  return twin ? familyOf(twin) : modelFamily(model);
}

/** The smallest context window among `seats`, in tokens. */
export async function smallestWindow(seats: Seat[], lookup: ModelLookup): Promise<number> {
  const refs = withoutHost(seats).map(({ model }) => parseModel(model));
  const byHarness = [...groupBy(refs, ({ harness }) => harness)];
  const windows = await Promise.all(byHarness.map(([name, own]) => windowsOn(name, own, lookup)));
  return Math.min(...windows.flat());
}

async function windowsOn(name: string, refs: ModelRef[], lookup: ModelLookup): Promise<number[]> {
  const { signal } = lookup;
  const harness = lookup.harnesses.get(name);
  const listed = await listModels(name, lookup);
  async function windowOf(id: string | undefined): Promise<number> {
    const model = listed?.models.find((each) => each.id === (id ?? listed.default));
    if (model) {
      const limit = harness.inputLimit ? await harness.inputLimit(model, signal) : model.contextWindow;
      if (limit) return limit;
    }
    const known = await harness.contextWindow?.(id, signal).catch(() => undefined);
    return known || ASSUMED_CONTEXT_WINDOW;
  }
  const ids = new Set(refs.map(({ model }) => model));
  return Promise.all([...ids].map(windowOf));
}

/** A model as its harness lists it. */
export async function listedModel(spec: string, lookup: ModelLookup): Promise<HarnessModel | undefined> {
  const { harness, model } = parseModel(spec);
  const listed = await listModels(harness, lookup);
  return listed?.models.find(({ id }) => id === (model ?? listed.default));
}

/** A harness that fails to list its models will say why when it is asked the question. */
function listModels(name: string, { harnesses, tools, signal }: ModelLookup) {
  const harness = harnesses.get(name);
  return harness.models?.(tools, signal).catch(() => undefined);
}
