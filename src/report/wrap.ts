import { wrapAnsi } from "fast-wrap-ansi";

/** Wraps text for a terminal. With `hard`, a word longer than a line is broken too. */
export function wrapText(text: string, width: number, options?: { hard: boolean }): string {
  // fast-wrap-ansi 0.2 takes quadratic time on a run of spaces. One that fills a line breaks it, however long it is.
  return wrapAnsi(
    text.replace(/ {2,}/g, (spaces) => spaces.slice(0, Math.max(1, width))),
    width,
    options,
  );
}
