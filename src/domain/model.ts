export const OPENCODE = "opencode";

/** A model as a harness is asked for it. Without `model`, the harness uses its own default. */
export interface ModelRef {
  harness: string;
  model?: string;
  variant?: string;
}

export const VARIANT_PATTERN = /^[A-Za-z0-9][A-Za-z0-9._-]*$/;

/**
 * Reads `provider/model`, `harness`, or `harness:model`, each with an optional `#variant`.
 * A colon after a slash belongs to the model, as in `ollama/llama3:8b`.
 */
export function parseModel(spec: string): ModelRef {
  const hash = spec.lastIndexOf("#");
  const name = hash < 0 ? spec : spec.slice(0, hash);
  const variant = hash < 0 ? {} : { variant: spec.slice(hash + 1) };
  const [, harness, model] = /^([^/:]+)(?::(.*))?$/s.exec(name) ?? [];
  if (harness === undefined) return { harness: OPENCODE, model: name, ...variant };
  return { harness, ...(model ? { model } : {}), ...variant };
}

export function formatModel({ harness, model, variant }: ModelRef): string {
  const name = model === undefined ? harness : harness === OPENCODE ? model : `${harness}:${model}`;
  return variant ? `${name}#${variant}` : name;
}

/** The model that a config gives as `harness` and `model`, as one name. */
export function modelOf({ harness, model }: Partial<ModelRef>): string | undefined {
  if (harness === undefined || harness === OPENCODE || model?.startsWith(`${harness}:`)) return model;
  return model === undefined ? harness : `${harness}:${model}`;
}

export function withoutVariant(spec: string): string {
  return formatModel({ ...parseModel(spec), variant: undefined });
}

/** Whose quota a model draws on: `openrouter`, `pi:groq`, or the harness itself where it has one vendor. */
export function providerOf(spec: string): string {
  const { harness, model } = parseModel(spec);
  return model?.includes("/") ? formatModel({ harness, model: model.slice(0, model.indexOf("/")) }) : harness;
}
