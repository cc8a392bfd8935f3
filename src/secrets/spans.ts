/** Where a secret lies in a text. */
export interface SecretSpan {
  start: number;
  end: number;
  rule: string;
  /** False where it is masked only to be safe. Such a one is not reported, so that it never blocks a commit. */
  certain: boolean;
}

const rewritten = new WeakMap<RegExp, RegExp>();

/**
 * `text.matchAll(pattern)`, for words of any length. V8 (Node 20) runs out of stack when `[a-z]{8,}` meets a word of
 * 6 MB, such as an inlined image. It needs no stack for `[a-z]{8}[a-z]*`.
 */
export function matchesIn(text: string, pattern: RegExp): IterableIterator<RegExpExecArray> {
  const safe =
    rewritten.get(pattern) ??
    new RegExp(
      pattern.source.replace(/\\.|(\[(?:\\.|[^\]\\])*\])(?:\{(\d+),\})?/g, (piece, set, least) =>
        least ? `${set}{${least}}${set}*` : piece,
      ),
      pattern.flags,
    );
  rewritten.set(pattern, safe);
  return text.matchAll(safe);
}

/** The span of a match's last group, with which the match ends. */
export function spanOf(match: RegExpExecArray, rule: string, certain: boolean): SecretSpan {
  const end = match.index + match[0].length;
  return { start: end - (match.at(-1) ?? "").length, end, rule, certain };
}

/** The part of a line before `at`, up to `most` characters. */
export function lineBefore(text: string, at: number, most: number): string {
  const before = text.slice(Math.max(0, at - most), at);
  return before.slice(before.lastIndexOf("\n") + 1);
}

/** What a sticky pattern matches at one place, or an empty string. */
export function matchAt(pattern: RegExp, text: string, at: number): string {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0] ?? "";
}
