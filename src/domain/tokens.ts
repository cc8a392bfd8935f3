/** The window assumed for a model whose harness does not state one. */
export const ASSUMED_CONTEXT_WINDOW = 128_000;

/**
 * A tokenizer-free estimate that errs high. Code takes about 3.5 bytes a token and Chinese about 3,
 * so counting UTF-8 bytes serves both.
 */
export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / 3);
}

/** What a prompt may take of a window, leaving room for the harness's own text and for the answer. */
export function promptRoom(contextWindow: number): number {
  return contextWindow - Math.min(Math.ceil(contextWindow / 4), 16_000);
}

/** An estimate that errs low, for refusing a run: prose takes about four bytes a token. */
export function fewestTokens(text: string): number {
  return Math.floor(text.length / 4);
}

/** A prompt of this many tokens fits any model, so its window need not be looked up. */
export const FITS_ANY_WINDOW = 3000;
