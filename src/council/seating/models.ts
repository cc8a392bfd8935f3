// What the council needs to know about its seats' models before it asks them.

import { formatModel, modelFamily, OPENCODE, parseModel, withoutVariant } from "../../config/model-names.ts";
import type { ToolLevel } from "../../config/schema.ts";
import type { Harnesses, HarnessModel } from "../../harness/harness.ts";
import { ASSUMED_CONTEXT_WINDOW } from "../../platform/prompt.ts";
import type { Seat } from "../plan.ts";
import { HOST } from "../plan.ts";
import type { AgentResult } from "../result.ts";

/** Models that a front end picks for a run in which the user named none. */
export interface PickedModels {
  experts: string[];
  chair: string;
  fallbacks: string[];
  /** Tells the user what was picked. */
  notice: string;
}

export interface ModelLookup {
  harnesses: Harnesses;
  tools: ToolLevel;
  signal: AbortSignal;
}

export function lacksModel(seat: Seat): boolean {
  return withoutVariant(seat.model) === OPENCODE;
}

export function withPicked({ seats, chairSeat }: Seating, picked: PickedModels): Seating {
  const fill = (seat: Seat, model = OPENCODE): Seat => {
    if (!lacksModel(seat)) return seat;
    const fallbacks = [...new Set([...seat.fallbacks, ...picked.fallbacks])];
    return { ...seat, model: formatModel({ ...parseModel(seat.model), ...parseModel(model) }), fallbacks };
  };
  return {
    seats: seats.map((seat, index) => fill(seat, picked.experts[index % picked.experts.length])),
    chairSeat: fill(chairSeat, picked.chair),
  };
}

/** The smallest context window among `seats`, in tokens. */
export async function smallestWindow(seats: Seat[], { harnesses, tools, signal }: ModelLookup): Promise<number> {
  const refs = seats.filter((seat) => seat.model !== HOST).map((seat) => parseModel(seat.model));
  const windows = await Promise.all(
    [...new Set(refs.map((ref) => ref.harness))].map(async (name) => {
      const harness = harnesses.get(name);
      // A harness that cannot tell will say why when it is asked the question.
      const listed = await harness.models?.(tools, signal).catch(() => undefined);
      const limitOf = (model?: HarnessModel) => model && (harness.inputLimit?.(model, signal) ?? model.contextWindow);
      const windowOf = async (id: string | undefined): Promise<number> =>
        (await limitOf(listed?.models.find((each) => each.id === (id ?? listed.default)))) ||
        (await harness.contextWindow?.(id, signal).catch(() => undefined)) ||
        ASSUMED_CONTEXT_WINDOW;
      const models = new Set(refs.filter((ref) => ref.harness === name).map((ref) => ref.model));
      return Promise.all([...models].map(windowOf));
    }),
  );
  return Math.min(...windows.flat());
}

/** US dollars for one token of input, for those of `specs` whose harness knows. */
export async function inputPrices(
  specs: string[],
  { harnesses, tools, signal }: ModelLookup,
): Promise<Map<string, number>> {
  const prices = new Map<string, number>();
  for (const name of new Set(specs.map((spec) => parseModel(spec).harness))) {
    const listed = await harnesses
      .get(name)
      .models?.(tools, signal)
      .catch(() => undefined);
    for (const spec of specs.filter((each) => parseModel(each).harness === name)) {
      const price = listed?.models.find(({ id }) => id === parseModel(spec).model)?.inputPrice;
      if (price !== undefined) prices.set(spec, price / 1e6);
    }
  }
  return prices;
}

export interface Seating {
  seats: Seat[];
  chairSeat: Seat;
}

/** The family of the model that answered. A CLI that was left to pick its model reports which one it used. */
export function familyOf({ model = "", attempts }: AgentResult): string {
  const used = attempts?.at(-1)?.usedModel;
  if (used === undefined) return modelFamily(model);
  return modelFamily(formatModel({ harness: parseModel(model).harness, model: used }));
}
