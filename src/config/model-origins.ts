// Where each model was named. Only a run can tell that a name is bad, and by then the layers are merged.

import { modelOf, withoutVariant } from "../domain/model.ts";
import { UsageError } from "../platform/errors.ts";
import type { KeyPath } from "./jsonc.ts";
import type { OpencodeAgent } from "./opencode-agents.ts";
import type { CheckedLayer } from "./validate.ts";

/** By the model's name without its variant. */
export type ModelOrigins = Map<string, string>;

type Named = [model: string | undefined, origin: string];

export function modelOrigins(layers: CheckedLayer[], agents: OpencodeAgent[]): ModelOrigins {
  const named = [
    ...agents.map(({ name, model }): Named => [model, `OpenCode's agent "${name}"`]),
    ...layers.flatMap(namedIn),
  ];
  return new Map(named.flatMap(([model, origin]) => (model === undefined ? [] : [[withoutVariant(model), origin]])));
}

function namedIn({ layer, cite }: CheckedLayer): Named[] {
  const fallbacks = ({ fallbackModels = [] }: { fallbackModels?: string[] }, path: KeyPath): Named[] =>
    fallbackModels.map((model, index) => [model, cite([...path, "fallbackModels", index])]);
  const members = [
    ...(layer.experts ?? []).map((member, index) => ({ member, path: ["experts", index] })),
    { member: layer.chair ?? {}, path: ["chair"] },
  ];
  return [
    ...fallbacks(layer, []),
    ...(layer.models ?? []).map((model, index): Named => [model, cite(["models", index])]),
    ...members.flatMap(({ member, path }): Named[] => [
      ...fallbacks(member, path),
      [modelOf(member), cite(member.harness === undefined ? [...path, "model"] : path)],
    ]),
  ];
}

/** Runs a check of `model`, and puts the place that named it before the error. */
export function citingOrigin<Result>(origins: ModelOrigins, model: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    const origin = origins.get(withoutVariant(model));
    throw origin && error instanceof UsageError ? new UsageError(`${origin}: ${error.message}`) : error;
  }
}
