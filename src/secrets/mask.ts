import { withoutHarmless } from "./harmless.ts";
import { findNamedLiterals } from "./named.ts";
import { tellingWordsIn } from "./names.ts";
import { findPasswords } from "./passwords.ts";
import { findRandomLiterals } from "./randomness.ts";
import { findPrivateKeys, findShapes } from "./shapes.ts";
import type { SecretSpan } from "./spans.ts";
import type { TagNumbers } from "./tags.ts";
import { findVendorTokens } from "./vendor-tokens.ts";

interface MaskedSecret extends Pick<SecretSpan, "rule" | "certain" | "start" | "end"> {
  /** From 1. */
  line: number;
  lastLine: number;
}

/**
 * Replaces each secret, and each long random-looking literal, with a tag. Every line stays where it was.
 * `path` names the text's file, if any. With `numbers` the tags are `[MASKED:rule#1]`, and else `[MASKED:rule]`.
 */
export async function maskSecrets(
  text: string,
  path?: string,
  numbers?: TagNumbers,
): Promise<{ text: string; secrets: MaskedSecret[] }> {
  const spans = await findSecrets(text, path);
  const pieces: string[] = [];
  const secrets: MaskedSecret[] = [];
  let done = 0;
  let line = 1;
  for (const { start, end, rule, certain } of spans) {
    const before = text.slice(done, start);
    const secret = text.slice(start, end);
    const first = line + countLineFeeds(before);
    line = first + countLineFeeds(secret);
    const tagOf = (value: string): string =>
      numbers ? `[MASKED:${rule}#${numbers.numberOf(value)}]` : `[MASKED:${rule}]`;
    pieces.push(before, secret.replace(/[^\r\n]+/g, tagOf));
    secrets.push({ rule, certain, start, end, line: first, lastLine: line });
    done = end;
  }
  return { text: pieces.join("") + text.slice(done), secrets };
}

/** `[MASKED:rule#2]` becomes `[MASKED:rule]`. Numbers differ between runs, so text is compared and hashed without them. */
export function withoutTagNumbers(text: string): string {
  return text.replace(/(\[MASKED:[\w-]+)#\d+\]/g, "$1]");
}

/** Baselines know a secret by its masked line, so each rule searches only what the more exact ones have left. */
async function findSecrets(text: string, path = ""): Promise<SecretSpan[]> {
  const shapes = withoutHarmless(text, path, findShapes(text, path));
  const known = joinOverlaps([...(await findVendorTokens(text)), ...findPrivateKeys(text), ...shapes]);
  const rest = blankedOut(text, known);
  const names = tellingWordsIn(rest);
  const named = withoutHarmless(text, path, [
    ...findNamedLiterals(rest, path, names),
    ...findPasswords(rest, path, names),
  ]);
  // A doubtful one may be only a part of a random literal, which then widens it.
  const certain = joinOverlaps(named.filter((span) => span.certain));
  const random = withoutHarmless(text, path, findRandomLiterals(blankedOut(rest, certain)));
  return joinOverlaps([...known, ...named, ...random]);
}

/** The text with spaces in place of the spans, which are in order and do not overlap. */
function blankedOut(text: string, spans: SecretSpan[]): string {
  const pieces = spans.map(
    ({ start, end }, at) => text.slice(spans[at - 1]?.end ?? 0, start) + " ".repeat(end - start),
  );
  return pieces.join("") + text.slice(spans.at(-1)?.end ?? 0);
}

/** In order of place. Spans that overlap become one, named by the first certain rule in the order given. */
function joinOverlaps(spans: SecretSpan[]): SecretSpan[] {
  const ranked = spans.map((span, at) => ({ ...span, rank: span.certain ? at : spans.length + at }));
  const joined: typeof ranked = [];
  for (const span of ranked.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (!last || span.start >= last.end) {
      joined.push(span);
      continue;
    }
    const named = span.rank < last.rank ? span : last;
    joined[joined.length - 1] = { ...named, start: last.start, end: Math.max(last.end, span.end) };
  }
  return joined;
}

function countLineFeeds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) count++;
  return count;
}
