// The words of a claim, reduced so that two ways of saying one thing share as many as possible.
import { foldText, stemOf } from "../../domain/terms.ts";

/** Function words. In other languages they lose weight only by being repeated. */
const STOP_WORDS = new Set(
  `a an the and or but nor so if then than that this these those it its is are was were be been being am has have had
  having do does did doing can could may might must shall should will would to of in on at by for from with into onto
  as about over under up out which who whose what when where while why how there here they them their we you your
  also just any some such each both either other very more most not no s t e g
  и в во на с со к по о об от до из за у для при не ни но а или что это как если то же бы ли он она оно они его ее их
  может быть будет есть так там здесь который которая которое которые`.split(/\s+/),
);

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}ー]+/gu;
const WORD = /[\p{L}\p{M}\p{N}_]+/gu;
const NAME_BREAK = /_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;

/** Cutting words short stands in for a stemmer in any language that inflects at the end. */
const STEM_LENGTH = 5;

function stem(word: string): string {
  const bare = stemOf(word).replace(/(?:(?<=([bgmnprt]))\1)?(?:ing|ed)$|e$/, "");
  return (bare.length < 3 ? word : bare).slice(0, STEM_LENGTH);
}

export interface ClaimTerms {
  /** Each with its worth. A name such as `maxAge` counts whole and by its words; unspaced scripts by letter pairs. */
  words: Map<string, number>;
  /** Neighbouring words, such as "SQL injection". */
  phrases: Set<string>;
}

export function claimTerms(claim: string): ClaimTerms {
  const words = new Map<string, number>();
  const phrases = new Set<string>();
  const text = claim.normalize("NFKC");
  for (const [run] of text.matchAll(UNSPACED)) {
    for (let at = 0; at < Math.max(1, run.length - 1); at++) words.set(run.slice(at, at + 2), 1);
  }
  let previous: string | undefined;
  for (const [name] of text.replace(UNSPACED, " ").matchAll(WORD)) {
    const pieces = name.split(NAME_BREAK).filter(Boolean).map(foldText);
    const stems = pieces.filter((piece) => !STOP_WORDS.has(piece)).map(stem);
    for (const each of stems) words.set(each, 1);
    if (pieces.length > 1) words.set(pieces.join("_"), 0.5);
    const plain = pieces.length === 1 ? stems[0] : undefined;
    if (previous && plain) phrases.add(`${previous} ${plain}`);
    previous = plain;
  }
  return { words, phrases };
}
