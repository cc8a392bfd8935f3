import { unifyLineEnds } from "../../platform/text-file.ts";

/** Breaks up a sequence that would be read as markup, and does not show. */
export const ZERO_WIDTH_SPACE = "\u200b";

// Controls drive the terminal that a report is printed to; direction overrides make code read as other code.
const HIDDEN = /(?![\n\t])[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out the characters that act instead of showing. */
export function visible(text: string): string {
  return unifyLineEnds(text).replace(HIDDEN, spellOut);
}

export function spellOut(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** One line, with its control characters left for `visible` to spell out. */
export function collapseSpaces(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** At most `length` UTF-16 units and an ellipsis, never half a character. */
export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;
}
