// Finds where a text names the options: in full, by a word of the name, or by letter or number.
import { foldText } from "../platform/words.ts";
import { isMark, type Match, plainText, tokenize, type Word, wordsOf } from "./vote-words.ts";

const LETTERS = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
const ORDINALS = [/^(first|первый)$/, /^(second|второй)$/, /^(third|третий)$/, /^(fourth|четвертый)$/];
const SHORTEST_ABBREVIATION = 5;

/** A letter for each option, or none where one could be taken for a name, as with "C" or "Plan B". */
export function optionLetters(options: string[]): string[] {
  const letters = LETTERS.slice(0, options.length);
  const clash = options.some((option) =>
    tokenize(option).some(({ text }) => letters.includes(text[0] ?? "") && /^.\W*$/.test(text)),
  );
  return clash || letters.length < options.length ? [] : letters;
}

/**
 * The text's symbols, with `X` where it names the option at `place` and `Y` where it names another.
 * `x` and `y` are a common word of a name, which may mean something else, as in "cookie sessions".
 */
export function symbolsFor(place: number, options: string[], text: string): string {
  const [spellings, parts, labels] = [options.map(spellingsOf), options.map(partsOf), labelsOf(options)];
  const own = parts[place] ?? [];
  // "Redis, in cluster mode" is not a plain "Redis" where "Redis Cluster" is on the list too.
  const additions = parts
    .filter((other) => own.length > 0 && own.every((part) => other.includes(part)))
    .flatMap((other) => other.filter((part) => !own.includes(part)));

  function nameAt(tokens: Word[], at: number): Match | undefined {
    const standsHere = (stems: string[]): boolean => stems.every((stem, offset) => tokens[at + offset]?.stem === stem);
    const lengths = spellings.map((each) => each.find(standsHere)?.length ?? 0);
    const length = Math.max(...lengths);
    const isOwn = lengths.every((each, option) => (each === length) === (option === place));
    return length > 0 ? { length, symbol: isOwn ? "X" : "Y" } : undefined;
  }

  function symbolOf(word: Word, at: number, words: Word[]): string {
    if (/[XY]/.test(word.symbol)) return word.symbol;
    const label = labelAt(words, at, labels);
    if (label !== undefined) return label === place ? "A" : "B";
    if (word.symbol !== "w") return word.symbol;
    const owners = parts.flatMap((each, option) => (each.some((part) => abbreviates(word.stem, part)) ? [option] : []));
    if (additions.some((part) => word.stem.startsWith(part))) return "Y";
    if (owners.length !== 1 || (word.stem.length < 2 && !/\p{sc=Han}/u.test(word.stem))) return "w";
    const symbol = owners[0] === place ? "x" : "y";
    const isProperName = /^\p{Lu}/u.test(word.text) && !isMark(words[at - 1] ?? { ...word, symbol: "." });
    return isProperName ? symbol.toUpperCase() : symbol;
  }

  return (
    wordsOf(text, nameAt)
      .map(symbolOf)
      .join("")
      // An aside is dropped, unless it is a name, or begins with a condition or a refusal.
      .replace(/\((?![ien]|o?[ABXYxy]+\))[^()\n]*\)|[()]/g, "")
      // "B. Redis" and "sessions in Redis" are one mention each.
      .replace(/o?A(?:[.:]?[Xx]+)?|[Xx](?:d?[Xx]|o?A)+/g, "X")
      .replace(/o?B|[Yy](?:d?[Yy])+/g, "Y")
  );
}

/** The name's stems, with its own marks and without them. */
function spellingsOf(option: string): string[][] {
  const tokens = tokenize(plainText(option).replace(/[.!?;。]+$/, ""));
  return [tokens, tokens.filter((token) => !isMark(token))].map((each) => each.map(({ stem }) => stem));
}

/** The stems that carry a name's meaning. None where one could mean the opposite, as "cache" in "No cache". */
function partsOf(option: string): string[] {
  const words = wordsOf(option);
  if (words.some(({ symbol, stem }) => /[nr]/.test(symbol) || stem === "from")) return [];
  return words.filter(({ symbol }) => symbol === "w").map(({ stem }) => stem);
}

/** "Postgres" for "PostgreSQL". */
function abbreviates(word: string, whole: string): boolean {
  return word === whole || (word.length >= SHORTEST_ABBREVIATION && /^\p{L}+$/u.test(whole) && whole.startsWith(word));
}

/** Each option's letters and number. Numbers are left out where a name has one of them. */
function labelsOf(options: string[]): string[][] {
  const numbers = options.map((_, place) => String(place + 1));
  const clash = options.some((option) => tokenize(option).some(({ text }) => numbers.includes(text)));
  const letters = optionLetters(options);
  // Cyrillic В is the third letter but looks like B, so only the two before it are read.
  const lists = [letters, [..."АБ"].slice(0, letters.length), clash ? [] : numbers];
  return options.map((_, place) => lists.flatMap((list) => list[place] ?? []));
}

/** The place of the option that the word names by letter, number or ordinal. */
function labelAt(words: Word[], at: number, labels: string[][]): number | undefined {
  const { text } = words[at] as Word;
  const next = words
    .slice(at + 1, at + 3)
    .map(({ symbol }) => symbol)
    .join("");
  const followsOption = words[at - 1]?.symbol === "o";
  const place = next.startsWith("o")
    ? ORDINALS.findIndex((ordinal) => ordinal.test(foldText(text)))
    : labels.findIndex((each) => each.includes(followsOption ? text.toUpperCase() : text));
  if (place < 0 || place >= labels.length) return undefined;
  if (followsOption || next.startsWith("o")) return place;
  // "1." also begins a list, and "A" is also an article.
  if (/\d/.test(text))
    return words.slice(0, at).every(isMark) && at < 2 && !/^[.)]?[a-z]/.test(next) ? place : undefined;
  return place > 0 || !/^[a-zXY]/.test(next) ? place : undefined;
}
