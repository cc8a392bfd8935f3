// Putting a prompt together, and estimating whether it fits a model.

import { digest } from "./text.ts";

/** The window assumed for a model whose harness does not state one. */
export const ASSUMED_CONTEXT_WINDOW = 128_000;

/** A prompt of this many tokens fits any model, so its window need not be looked up. */
export const FITS_ANY_WINDOW = 3000;

/**
 * Fills `${name}` placeholders in one pass, so that a value is never read as a template.
 * A value without a placeholder is appended under its heading rather than dropped.
 */
export function fillTemplate(template: string, values: Record<string, string>): string {
  const filled = template.replace(/\$\{(\w+)\}/g, (placeholder, name: string) =>
    Object.hasOwn(values, name) ? (values[name] ?? "") : placeholder,
  );
  const unplaced = Object.entries(values).filter(([name]) => !template.includes(`\${${name}}`));
  const appended = unplaced.map(([name, value]) => `# ${capitalised(name)}\n${value}`);
  return paragraphs(filled, ...appended);
}

function capitalised(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

export function languageRule(language: string | undefined): string {
  return `Write in ${language ?? "the language of the task"}.`;
}

/** Joins what is there with blank lines. */
export function paragraphs(...texts: (string | undefined | false)[]): string {
  return texts.filter(Boolean).join("\n\n");
}

/**
 * Marks outside text as data in a prompt. The tag carries a hash of the text itself,
 * so the text cannot hold its own closing tag, and equal input gives equal prompts.
 */
export function fence(kind: string, text: string, label?: string): string {
  const tag = `${kind}-${digest(text, 16)}`;
  const name = label === undefined ? "" : ` name=${JSON.stringify(label).replaceAll(">", "\\u003e")}`;
  return `<${tag}${name}>\n${text}\n</${tag}>`;
}

/**
 * A tokenizer-free estimate that errs high. Code takes about 3.5 bytes a token and Chinese about 3,
 * so counting UTF-8 bytes serves both.
 */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3);
}

/** An estimate that errs low, for refusing a run: prose takes about four bytes a token. */
export function fewestTokens(text: string): number {
  return Math.floor(text.length / 4);
}

/** What a prompt may take of a window, leaving room for the harness's own text and for the answer. */
export function promptRoom(contextWindow: number): number {
  const reserved = Math.min(Math.ceil(contextWindow / 4), 16_000);
  return contextWindow - reserved;
}
