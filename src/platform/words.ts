// Splits text into words, and reduces their forms to one. Stop words and endings are English, Russian and Chinese.

/** Words that only hold a sentence together. */
const FUNCTION_WORDS = new Set(
  `a an the and or but nor so if then than that this these those it its is are was were be been being am has have had
  having do does did doing can could may might must shall should will would to of in on at by for from with into onto
  as about over under up out which who whose what when where while why how there here they them their we you your
  also just any some such each both either other very more most not no s t e g
  и в во на с со к по о об от до из за у для при не ни но а или что это как если то же бы ли он она оно они его ее их
  может быть будет есть так там здесь который которая которое которые`.split(/\s+/),
);

/** Words that say nothing of a text's topic, though in a claim about code ("never closed") they carry the point. */
const COMMON_WORDS = new Set(
  `above after again against although always another anything because before below between cannot done down during
  else even ever every further however itself like made make makes many maybe much need needs never only others
  rather really same since still therefore though through thus unless until upon used uses using want well whether
  within without yours
  более больше будут будем была были было весь вместо всего всегда всем всех даже должен должна должно должны
  другие другой затем именно иначе каждого каждый какие какой когда которого которой котором которую которых
  кроме либо лишь лучше между менее меня можно могут надо нельзя него нужен нужна нужно нужны один однако около
  очень перед после потом потому почему поэтому просто сами своей свои свой себя сейчас следует стоит такая
  также такие таким такое такой того тогда тоже только хотя чего через чтобы этих этим этого этой этом этот`.split(
    /\s+/,
  ),
);

const CHINESE_STOP_WORDS =
  /我们|你们|他们|它们|这个|那个|这些|那些|一个|一些|可以|可能|应该|需要|因为|所以|但是|如果|而且|或者|以及|然后|已经|没有|不是|就是|还是|通过|进行|使用|对于|什么|[的了是和与也就而或把被吗呢吧很我你他它这那]/g;

const RUSSIAN_ENDING =
  /(?:иями|иям|иях|ием|ией|ями|ами|ого|его|ому|ему|ыми|ими|[аяеиу]ть|[ауя]?ют|[ауя]ет|ит|ия|ие|ии|ию|ий|ая|яя|ое|ее|ые|ый|ой|ей|ую|юю|ым|им|ых|их|ом|ем|ам|ям|ах|ях|ов|ев|ью|[аяоеыиуюьй])$/;

/** Scripts that are written without spaces, or that join particles to their words. */
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Hangul}ー";
const RUN = new RegExp(`(?<unspaced>[${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}_])+`, "gu");
const NAME_BREAK = /_+|(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;

const SHORTEST_WORD = 4;
const SHORTEST_STEM = 3;

export interface Word {
  /** As the text wrote it. */
  text: string;
  /** Folded. A name such as `maxAge` or `max_age` has several. */
  parts: string[];
  /** Whether it is two neighbouring characters of an unspaced script. */
  isPair: boolean;
}

export interface Term {
  /** As the text first wrote it, in lower case. */
  word: string;
  count: number;
}

/** Lower case, with full-width letters and "ё" written the plain way. */
export function foldText(text: string): string {
  return text.normalize("NFKC").toLowerCase().replaceAll("ё", "е");
}

/** What the forms of a folded word have in common: "tokens" and "token", "сессиями" and "сессия". */
export function stemOf(word: string): string {
  const stem = /[а-я]$/.test(word)
    ? word.replace(RUSSIAN_ENDING, "")
    : word.replace(/ies$/, "y").replace(/(?<=ss|x|sh)es$|(?<![siu])s$/, "");
  return stem.length >= SHORTEST_STEM ? stem : word;
}

export function isFunctionWord(folded: string): boolean {
  return FUNCTION_WORDS.has(folded);
}

export function wordsOf(text: string): Word[] {
  const runs = text.normalize("NFKC").replace(CHINESE_STOP_WORDS, " ").matchAll(RUN);
  return [...runs].flatMap(({ 0: run, groups }): Word[] => {
    if (groups?.unspaced) return pairsOf(run).map((pair) => ({ text: pair, parts: [pair], isPair: true }));
    const parts = run.split(NAME_BREAK).filter(Boolean).map(foldText);
    return [{ text: run, parts, isPair: false }];
  });
}

// Chinese has no spaces and most of its words have two characters. Unlike Intl.Segmenter, whose dictionary lacks
// words such as 缓存, overlapping pairs find a word wherever it stands and give every runtime the same score.
function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => `${characters[index]}${character}`);
}

/** The words that tell the text's topic, by stem, in order of first use. */
export function termsOf(text: string): Map<string, Term> {
  const terms = new Map<string, Term>();
  for (const { text: written, isPair } of wordsOf(text)) {
    const word = foldText(written);
    const isShort = !isPair && word.length < SHORTEST_WORD;
    if (isShort || FUNCTION_WORDS.has(word) || COMMON_WORDS.has(word)) continue;
    const stem = stemOf(word);
    const term = terms.get(stem) ?? { word, count: 0 };
    term.count++;
    terms.set(stem, term);
  }
  return terms;
}
