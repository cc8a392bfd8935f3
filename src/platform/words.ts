// The words that carry a text's meaning, in English, Russian and Chinese.

const STOP_WORDS = new Set(
  `about above after again against also although always another anything because been before being below between both
  cannot could does doing done down during each either else even ever every from further have having here however into
  itself just like made make makes many maybe might more most much must need needs never only onto other others over
  rather really same shall should since some still such than that their them then there therefore these they this those
  though through thus under unless until upon used uses using very want well were what when where whether which while
  will with within without would your yours
  более больше будет будут будем была были было быть весь вместо всего всегда всем всех даже должен должна должно
  должны другие другой если есть затем здесь именно иначе каждого каждый какие какой когда которая которого которое
  которой котором которую которые который которых кроме либо лишь лучше между менее меня может можно могут надо нельзя
  него нужен нужна нужно нужны один однако около очень перед после потом потому почему поэтому просто сами своей свои
  свой себя сейчас следует стоит такая также такие таким такое такой того тогда тоже только хотя чего через чтобы этих
  этим этого этой этом этот`.split(/\s+/),
);

const CHINESE_STOP_WORDS =
  /我们|你们|他们|它们|这个|那个|这些|那些|一个|一些|可以|可能|应该|需要|因为|所以|但是|如果|而且|或者|以及|然后|已经|没有|不是|就是|还是|通过|进行|使用|对于|什么|[的了是和与也就而或把被吗呢吧很我你他它这那]/g;

const RUSSIAN_ENDING =
  /(?:иями|иям|иях|ием|ией|ями|ами|ого|его|ому|ему|ыми|ими|[аяеиу]ть|[ауя]?ют|[ауя]ет|ит|ия|ие|ии|ию|ий|ая|яя|ое|ее|ые|ый|ой|ей|ую|юю|ым|им|ых|их|ом|ем|ам|ям|ах|ях|ов|ев|ью|[аяоеыиуюьй])$/;

const SHORTEST_WORD = 4;
const SHORTEST_STEM = 3;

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

/** The text's terms by stem, in order of first use. */
export function termsOf(text: string): Map<string, Term> {
  const terms = new Map<string, Term>();
  for (const word of wordsOf(foldText(text))) {
    const stem = stemOf(word);
    const term = terms.get(stem) ?? { word, count: 0 };
    term.count++;
    terms.set(stem, term);
  }
  return terms;
}

function wordsOf(text: string): string[] {
  const spaced = text.replace(/\p{sc=Han}+/gu, " ").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const chinese = text.replace(CHINESE_STOP_WORDS, " ").match(/\p{sc=Han}{2,}/gu) ?? [];
  return [
    ...spaced.filter((word) => word.length >= SHORTEST_WORD && !STOP_WORDS.has(word)),
    ...chinese.flatMap(pairsOf),
  ];
}

// Chinese has no spaces and most of its words have two characters. Unlike Intl.Segmenter, whose dictionary lacks
// words such as 缓存, overlapping pairs find a word wherever it stands and give every runtime the same score.
function pairsOf(run: string): string[] {
  const characters = [...run];
  return characters.slice(1).map((character, index) => `${characters[index]}${character}`);
}
