// Turns a recommendation into words, each with a one-character symbol, so that a regular expression can match a
// sentence by its form: "I prefer Redis, not JWT." is `scw,nw.`, where `w` is any word that is not listed here.
import { foldText, stemOf } from "../platform/words.ts";

export interface Word {
  /** As written. A listed phrase is one word. */
  text: string;
  /** Equal for the forms of one word. */
  stem: string;
  start: number;
  end: number;
  symbol: string;
}

/** In English, Russian, Chinese, Japanese, Spanish, Portuguese, French and German. */
const PHRASES_BY_SYMBOL = {
  /** Chooses. */
  c: `recommend, recommendation, suggest, choose, chose, choice, pick, select, prefer, vote, vote for, use, using, adopt,
    keep, go with, go for, opt for, stick with, stay with, start with, switch to, move to, migrate to, answer, verdict,
    рекомендуем, рекомендация, выбрать, выбирайте, выбор, использовать, используйте, оставить, перейти на, 推荐, 推薦, 建议,
    建議, 选择, 選擇, 选, 选用, 采用, 採用, 使用, 用, usar, usa, recommande, choisis, utiliser, utilisez, empfehle, wähle`,
  /** The speaker. */
  s: "i, i'd, i'm, i'll, my, я, мой, моя, 我, je, ich",
  /** The speaker chooses, in one word. */
  S: "рекомендую, советую, предлагаю, выбираю, голосую за, я за, recomiendo, elijo, recomendo, escolho",
  /** Praises. */
  p: `best, better, wins, winner, preferable, preferred, recommended, right choice, right call, right fit, my choice,
    my pick, way to go, лучше, лучший, 更合适, 更适合, 更好, 最佳, 首选, を推奨, をお勧め, が最適, mejor, melhor, meilleur, besser`,
  /** Negates. */
  n: `not, no, never, cannot, nor, neither, none, nothing, non, without, against, avoid, avoided, avoiding, reject,
    rejected, drop, skip, stop, remove, replace, rule out, ruled out, hardly, least, worse, worst, wrong, bad, poor, weak,
    weakest, hard, painful, risky, mistake, unviable, unsuitable, disqualified, second best, next best, at best,
    не, нет, ни, нельзя, без, против, избегать, избегайте, отказаться, хуже, худший, ошибка, 不, 别, 勿, 没, 无法, 避免, 放弃,
    排除, 反对, ない, ません, nunca, sin, evitar, evita, não, sem, ne, pas, jamais, sans, éviter, nicht, kein, keine, nein, ohne`,
  /** Stands before the rival that loses. */
  r: `over, than, rather than, instead of, unlike, runner up, fallback, вместо, чем, а не, 而不是, 而非, ではなく,
    en lugar de, en vez de, em vez de, plutôt que, au lieu de, statt, anstatt, als`,
  /** Turns against what came before. */
  t: "but, however, yet, а, но, однако, 但, 但是, 而是, pero, sino, mas, mais, aber, sondern",
  /** Hence. */
  h: "so, thus, therefore, поэтому, итак, 因此, 所以",
  /** Because. */
  b: `because, since, given, due to, as it, as they, потому что, так как, поскольку, 因为, 由于, porque, ya que, parce que,
    weil, denn`,
  /** If. */
  i: "if, unless, otherwise, were it not, but for, если, иначе, 如果, 若, 否则, なら, si, wenn, falls, sonst",
  /** Either: no choice is made. */
  e: `or, either, both, vs, versus, depends, depending, maybe, perhaps, hybrid, tie, equally, abstain, undecided, unsure,
    unclear, или, либо, оба, зависит, возможно, воздержусь, воздерживаюсь, 或, 还是, 两者, 取决于, 弃权, または, o, ou, oder,
    depende, dépend`,
  /** Begins a detail. */
  d: "with, for, in, on, as, via, backed, based, с, со, для, в, на, con, para, com, avec, pour, mit, für",
  /** A verb that makes the option the subject of a remark. */
  v: "is, are, was, were, would, will, be, has, have, seems, looks, it's, это, 是, es, é, est, ist, sind, würde, son",
  /** Stands before an option's letter or number. */
  o: "option, alternative, approach, вариант, опция, 方案, 选项, 選項, 選択肢, opción, opção, variante",
  /** Filler. */
  f: `the, a, an, we, we'd, you, fit, to, it, should, do, let's, and, then, overall, here, just, plain, clearly, clear,
    strongly, definitely, still, final, think, instead, viable, бы, мы, 我们, 的, 应该, します, el, la, le, les, eu, die, das, der`,
  /** Looks like a choice, but only tells how things are. */
  w: "we use, you use, мы используем",
};

const MARKS_BY_SYMBOL = { ".": /^[.!;。]$/, ":": /^[:—–→=-]+$/, ",": /^[,、]$/ };
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}ー";
const LETTERS = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`;
// The signs in C++, C#, Node.js and 3.12 belong to the name. A hyphen is a mark only where it stands for a dash.
const WORD = `[${UNSPACED}]|${LETTERS}(?:(?:'|\\.(?=[a-z\\d]))${LETTERS})*(?:\\+\\+|#)?`;
const TOKEN = new RegExp(`(?<word>${WORD})|[?.!;。\\n:—–→=,、()]|(?<=\\s)-+(?=\\s)|--`, "gu");

const keyOf = (words: Word[]): string => foldText(words.map(({ text }) => text).join(" "));
const LONGEST_PHRASE = 4;
let symbols: Map<string, string> | undefined;

/** Markdown as the reader sees it. What is struck out or crossed off becomes a spoken "not". */
export function plainText(markdown: string): string {
  return markdown
    .normalize("NFKC")
    .replaceAll("’", "'")
    .replace(/^[ \t]*(?:```|~~~).*$/gm, "")
    .replace(/~~([^~\n]+)~~/g, "not $1;")
    .replace(/[❌✗✘🚫]/gu, " not ")
    .replace(/\[([^[\]\n]+)\]\([^()\s]*\)/g, "$1")
    .replace(/^[ \t]*(?:(?:[>+•-]|#+)[ \t]+)+/gm, "")
    .replace(/[*`]|(?<![\p{L}\d_])_+|_(?![\p{L}\d])/gu, "")
    .trim();
}

/** Single words, all with the symbol `w`, and marks. */
export function tokenize(text: string): Word[] {
  return [...text.matchAll(TOKEN)].map(({ 0: token, index, groups }) => ({
    text: token,
    stem: stemOf(foldText(token).replace(/(?<=\p{L})\.|'s$/gu, "")),
    start: index,
    end: index + token.length,
    symbol: groups?.word ? "w" : (Object.entries(MARKS_BY_SYMBOL).find(([, mark]) => mark.test(token))?.[0] ?? token),
  }));
}

export function isMark({ symbol }: Word): boolean {
  return !/\w/.test(symbol);
}

/** Tokens that make one word. */
export interface Match {
  length: number;
  symbol: string;
}

/** Words and marks with their symbols. `nameAt` may find a name, which wins unless a listed phrase is longer. */
export function wordsOf(text: string, nameAt?: (tokens: Word[], at: number) => Match | undefined): Word[] {
  const tokens = tokenize(text);
  const words: Word[] = [];
  for (let at = 0; at < tokens.length; ) {
    const [phrase, name] = [phraseAt(tokens, at), nameAt?.(tokens, at)];
    const { length, symbol } = name && name.length >= phrase.length ? name : phrase;
    const parts = tokens.slice(at, at + length);
    const [start, end] = [parts[0]?.start ?? 0, parts.at(-1)?.end ?? 0];
    words.push({ text: text.slice(start, end), stem: parts.map(({ stem }) => stem).join(" "), start, end, symbol });
    at += length;
  }
  return words;
}

function phraseAt(tokens: Word[], at: number): Match {
  symbols ??= new Map(
    Object.entries(PHRASES_BY_SYMBOL).flatMap(([symbol, phrases]) =>
      phrases.split(/,\s*/).map((phrase) => [keyOf(tokenize(phrase)), symbol] as const),
    ),
  );
  for (let length = Math.min(LONGEST_PHRASE, tokens.length - at); length > 0; length--) {
    const symbol = symbols.get(keyOf(tokens.slice(at, at + length)));
    if (symbol) return { length, symbol };
  }
  const { text, symbol } = tokens[at] as Word;
  return { length: 1, symbol: /n't$/i.test(text) ? "n" : symbol };
}
