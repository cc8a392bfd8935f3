import { parseModel } from "./model.ts";

/** Lines of models that go by several names. Any other model is known by the first word of its name. */
const ALIASES: Record<string, RegExp> = {
  claude: /^(claude|opus|opusplan|sonnet|haiku)$/,
  gpt: /^(gpt|chatgpt|codex|o[1-9])$/,
  gemini: /^gemini$/,
  gemma: /^(code|med|pali)?gemma$/,
  deepseek: /^deepseek$/,
  qwen: /^(qwen|qwq|qvq)$/,
  glm: /^(chat)?glm$/,
  kimi: /^(kimi|moonshot)$/,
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

/**
 * The line that a model belongs to, whoever serves it: `claude:opus` and `openrouter/anthropic/claude-sonnet-4.5` are
 * both "claude". Models of one line tend to err together. A harness left to pick its own model stands for itself.
 */
export function modelFamily(spec: string): string {
  const { harness, model } = parseModel(spec);
  const name = (model ?? "").slice((model ?? "").lastIndexOf("/") + 1).toLowerCase();
  // A version is often written onto the name, as in "qwen3", but "o3" and "k2" are nothing without it.
  const words = (name.match(/[\p{L}\d]+/gu) ?? []).map((word) => word.replace(/^(\p{L}{3,})\d.*/u, "$1"));
  const known = Object.entries(ALIASES).find(([, alias]) => words.some((word) => alias.test(word)));
  return known?.[0] ?? HARNESS_FAMILIES.get(harness) ?? words[0] ?? harness;
}
