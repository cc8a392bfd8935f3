import { distance } from "fastest-levenshtein";

/** The known name that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, known: readonly string[]): string | undefined {
  const typed = word.toLowerCase();
  const ranked = known
    .map((name) => ({ name, slips: slipsBetween(typed, name.toLowerCase()) }))
    .filter(({ name, slips }) => slips <= Math.max(1, Math.floor(Math.max(name.length, typed.length) / 4)))
    .sort((a, b) => a.slips - b.slips);
  return ranked[0]?.name;
}

/** A sentence to append to an error, or nothing. */
export function didYouMean(word: string, known: readonly string[]): string {
  const match = nearest(word, known);
  return match === undefined ? "" : ` Did you mean "${match}"?`;
}

// Edit distance counts two swapped letters as two edits, but to a typist they are one slip.
function slipsBetween(a: string, b: string): number {
  const edits = distance(a, b);
  return edits === 2 && [...a].sort().join() === [...b].sort().join() ? 1 : edits;
}
