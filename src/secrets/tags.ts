// The tags that stand for masked values, as in `[MASKED:github#2]`.

const NUMBERED_TAG = /\[MASKED:[\w-]+#(\d+)\]/;

/**
 * Numbers the values of one run in the order in which they are met, so that a reviewer can tell whether two are equal,
 * and a number says nothing about its value. It holds the values themselves, and is never stored.
 */
export class TagNumbers {
  readonly #numbers = new Map<string, number>();
  #last: number;

  /** `last` is the highest number that is taken. */
  constructor(last = 0) {
    this.#last = last;
  }

  /** Nothing, if no number is taken. */
  get last(): number | undefined {
    return this.#last || undefined;
  }

  numberOf(value: string): number {
    const number = this.#numbers.get(value) ?? ++this.#last;
    this.#numbers.set(value, number);
    return number;
  }

  /** Takes over the numbers of a line that was masked earlier, if `raw` is that line. */
  learn(raw: string, masked: string): void {
    // Text and numbers alternate.
    const [opening = "", ...rest] = masked.split(NUMBERED_TAG);
    if (!raw.startsWith(opening)) return;
    const found = new Map<string, number>();
    let start = opening.length;
    for (let at = 0; at < rest.length; at += 2) {
      const following = rest[at + 1] ?? "";
      const isLast = at + 2 === rest.length;
      const end = isLast ? raw.length - following.length : raw.indexOf(following, start + 1);
      if (end <= start || !raw.startsWith(following, end)) return;
      found.set(raw.slice(start, end), Number(rest[at]));
      start = end + following.length;
    }
    for (const [value, number] of found) this.#numbers.set(value, number);
  }
}

export function hasNumberedTag(text: string): boolean {
  return NUMBERED_TAG.test(text);
}
