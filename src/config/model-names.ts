// How a model is named, and what its name tells: the harness, the provider and the family.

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
  return model ? { harness, model, ...variant } : { harness, ...variant };
}

export function formatModel({ harness, model, variant }: ModelRef): string {
  const suffix = variant ? `#${variant}` : "";
  if (model === undefined) return `${harness}${suffix}`;
  const prefix = harness === OPENCODE ? "" : `${harness}:`;
  return `${prefix}${model}${suffix}`;
}

/** The model that a config gives as `harness` and `model`, as one name. */
export function modelOf({ harness, model }: Partial<ModelRef>): string | undefined {
  if (harness === undefined || harness === OPENCODE || model?.startsWith(`${harness}:`)) return model;
  return model === undefined ? harness : `${harness}:${model}`;
}

export function isOnOpencode(spec: string): boolean {
  return parseModel(spec).harness === OPENCODE;
}

export function withoutVariant(spec: string): string {
  return formatModel({ ...parseModel(spec), variant: undefined });
}

/** Whose quota a model draws on: `openrouter`, `pi:groq`, or the harness itself where it has one vendor. */
export function providerOf(spec: string): string {
  const { harness, model } = parseModel(spec);
  if (!model?.includes("/")) return harness;
  const provider = model.slice(0, model.indexOf("/"));
  return formatModel({ harness, model: provider });
}

/** A model's name without what providers add or spell differently: `z-ai/GLM-4-7:free` and `glm-4.7@eu` are "glm47". */
export function bareName(name: string): string {
  return name
    .slice(name.lastIndexOf("/") + 1)
    .toLowerCase()
    .replace(/[:-]free$|[@#].*|[\s.:_-]/g, "");
}

/** Families that go by several names. Any other model is known by the first word of its name. */
const FAMILY_ALIASES: Record<string, RegExp> = {
  claude: /^(claude|opus|opusplan|sonnet|haiku|fable)$/,
  gpt: /^(gpt|chatgpt|codex|o[1-9])$/,
  gemini: /^gemini$/,
  gemma: /^(code|med|pali)?gemma$/,
  deepseek: /^deepseek$/,
  qwen: /^(qwen|qwq|qvq)$/,
  glm: /^(chat)?glm$/,
  kimi: /^(kimi|moonshot|moonshotai|k\d+p\d+)$/,
  minimax: /^minimax$/,
  nemotron: /^nemotron$/,
  llama: /^(code)?llama$/,
  mistral: /^(mistral|mixtral|ministral|magistral|codestral|devstral|pixtral|voxtral)$/,
  mimo: /^mimo$/,
  grok: /^grok$/,
};

/** CLIs that carry one vendor's models, whatever short name is asked of them. */
const HARNESS_FAMILIES = new Map([
  ["claude", "claude"],
  ["codex", "gpt"],
  ["gemini", "gemini"],
  ["kimi", "kimi"],
]);

/** Names that a vendor's own service uses, and that have no word of the family in them. */
const SERVICE_NAMES: [family: string, name: RegExp][] = [
  ["kimi", /^k[2-9]([.-]|$)/],
  ["qwen", /^(coder|vision)-model$/],
];

/** Bedrock puts a region and the vendor before the name, as in `us.amazon.nova-pro-v1:0`. */
const BEDROCK_PREFIX = /^([a-z-]+\.)?[a-z\d]+\.(?=[a-z].*-)/;

/** False for a CLI that carries several vendors' models and is left to pick: only its answer tells the family. */
export function tellsFamily(spec: string): boolean {
  const { harness, model = "auto" } = parseModel(spec);
  return model !== "auto" || HARNESS_FAMILIES.has(harness);
}

/**
 * The family that a model belongs to, whoever serves it: `claude:opus` and `openrouter/anthropic/claude-sonnet-4.5` are
 * both "claude". Models of one family tend to err together. A harness left to pick its own model stands for itself.
 */
export function modelFamily(spec: string): string {
  const { harness, model = "" } = parseModel(spec);
  const name = model.slice(model.lastIndexOf("/") + 1).toLowerCase();
  const words = wordsOf(name);
  const aliased = Object.entries(FAMILY_ALIASES).find(([, alias]) => words.some((word) => alias.test(word)));
  const known = aliased ?? SERVICE_NAMES.find(([, pattern]) => pattern.test(name));
  const [firstWord] = wordsOf(name.replace(BEDROCK_PREFIX, ""));
  return known?.[0] ?? HARNESS_FAMILIES.get(harness) ?? firstWord ?? harness;
}

/** A version is often written onto the name, as in "qwen3", but "o3" and "k2" are nothing without it. */
function wordsOf(name: string): string[] {
  return (name.match(/[\p{L}\d]+/gu) ?? []).map((word) => word.replace(/^(\p{L}{3,})\d.*/u, "$1"));
}
