// Where no options are given, each member names its own.
import { isMark, plainText, type Word, wordsOf } from "./vote-words.ts";

/** In the symbols of vote-words.ts: perhaps words that choose, a name of ten words at most, and what may follow it. */
const CHOICE =
  /^((?:n[^.,ie]*[.,])?[sfvo]*[cpS][cpsfvo:]*)?(f?w[wfdoc]{0,9})(?:$|[.:]|,?b|(?:,?r|,[nd]|v?f*p(?!w))[^.ien?]*(?:\.|$))/;

/** Options that are worded as a refusal. "Not JWT" is none: it leaves the choice open. */
const DECLINING =
  /^(?:no|нет|do nothing|(?:do not|don't)(?! use| know| choose| pick)(?: (?!(?:if|unless|or|because) )[\p{L}\d-]+){1,8})(?=$|[.,:;!]| because)/iu;

/** "The following database" points to a name and is none. */
const POINTER = /\b(?:following|above|below|aforementioned)\b/i;

/** Spellings of one thing that no rule relates. */
const SAME_AS = new Map([
  ["postgresql", "postgre"],
  ["mongodb", "mongo"],
  ["golang", "go"],
  ["k8s", "kubernete"],
  ["nodej", "node"],
  ["js", "javascript"],
  ["ts", "typescript"],
]);

/** The name of what the recommendation's first line chooses, or nothing if that line is no plain choice. */
export function readOwnOption(recommendation: string): string | undefined {
  const line = plainText(recommendation)
    .replace(/^\d+[.)]\s+/, "")
    .replace(/:\s*\n\s*/, ": ")
    .split("\n", 1)
    .join("")
    .replace(/\s?\([^()]*\)/g, "");
  const declined = DECLINING.exec(line);
  if (declined) return declined[0];
  const words = wordsOf(line);
  const [, before = "", symbols] = CHOICE.exec(words.map(({ symbol }) => symbol).join("")) ?? [];
  const name = symbols && line.slice(words[before.length]?.start, words[before.length + symbols.length - 1]?.end);
  return name && !POINTER.test(name) ? name : undefined;
}

/**
 * Gives each name the spelling of its group. Names are equal when they differ only in case, punctuation, word forms,
 * articles, or words that the topic supplies: for "Session storage", "Redis" is "Redis sessions".
 */
export function groupOwnOptions(names: string[], topic: string): Map<string, string> {
  const topicWords = new Set(stemsOf(topic, ({ symbol }) => symbol !== "n"));
  const groups = new Map<string, string>();
  const keyOf = (name: string): string => {
    const words = stemsOf(name);
    const own = words.filter((word) => !topicWords.has(word));
    const fuller = names
      .map((other) => stemsOf(other))
      .filter((other) => other.filter((word) => !topicWords.has(word)).join("") === own.join(""));
    // "Managed MySQL" and "Managed Postgres" stay apart though the topic names both databases.
    const added = new Set(
      fuller.map((other) => other.filter((word) => topicWords.has(word)).join(" ")).filter(Boolean),
    );
    return (own.length > 0 && added.size <= 1 ? own : words).join("") || name;
  };
  return new Map(
    names.map((name) => {
      const key = keyOf(name);
      groups.set(key, groups.get(key) ?? name);
      return [name, groups.get(key) ?? name];
    }),
  );
}

function stemsOf(text: string, counts: (word: Word) => boolean = () => true): string[] {
  return wordsOf(text)
    .filter((word) => !isMark(word) && counts(word) && !/^(the|an?|based|backed)$/i.test(word.text))
    .map(({ stem }) => SAME_AS.get(stem) ?? stem);
}
