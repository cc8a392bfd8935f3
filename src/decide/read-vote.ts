// Reads which option a recommendation chooses. Only the forms of sentence that are listed here count. Any other gives
// no vote, and the member is asked once more for the name alone. vote-words.ts and option-mentions.ts explain the symbols.

import { foldText } from "../platform/words.ts";
import { symbolsFor } from "./option-mentions.ts";
import { plainText } from "./vote-words.ts";

/**
 * - `firm`: a vote. Two that differ leave none.
 * - `soft`: a vote, unless a firm one came before it.
 * - `title`: as `soft` in the first sentence; later, the head of a remark.
 * - `listed`: no vote, but it casts doubt on one for another option.
 */
type Weight = "firm" | "soft" | "title" | "listed";

/** "I would go with", "The best option is:", but not "Many teams use" or "I don't think I would pick". */
const CHOOSING = "(?:^|[,th])(?:(?:[^,ne]*s)?[fvo]*[cp]|[^,ne]*S)[cpsfvo:]*";
/** Nothing, or a harmless remark: ", although it costs more". */
const END = "[fo]*(?:,Y?[wf][^,neY]*)?$";
const DETAIL = "d[^,vneY]*$";

const FORMS = (
  [
    ["firm", `${CHOOSING}[Xx]${END}`], // I recommend Redis
    ["firm", `(?:^|h|n[^t]*t|^b[^,]*,)[fo]*[Xx]${END}`], // Redis | So Redis | Not JWT but Redis | Given that, Redis
    ["soft", `${CHOOSING}X${DETAIL}`], // Use Redis for the web app
    ["soft", `(?:^|[,th])[fo]*[Xx][vfo]*p[cfo]*(?:$|${DETAIL})`], // Redis is the better choice
    ["title", `^[fo]*(?:X${DETAIL}|[Xx]:(?![^w]*n[^w]*$|.*Y))`], // Redis with a TTL | Redis: one DEL
    ["listed", `(?:^|${CHOOSING})[Xx](?:[,:]?[ef]?|d[^,nr]*)Y`], // JWT or Redis | Option A: Redis
    ["listed", "^[^nr]*:[Xx]$|,w+:[Xx]$"], // No, wait: Redis
  ] as const
).map(([weight, form]) => ({ weight, form: new RegExp(form) }));

/** What takes a vote back from beyond its sentence: "JWT. No.", "JWT. But it is wrong." and "JWT: hard to revoke. Redis fits." */
const RETRACTED = /[Xx]\.(?:t[fv]*)?n[nfp]*(?:\.|$)|^[Xx]:[^.\n]*n.*[.\n][Yy]/s;

/** In symbols, without the grounds. The limit keeps the matching of a long text quick. */
const LONGEST_SENTENCE = 60;

/** The option that is chosen, or nothing where that is not beyond doubt. */
export function readVote(recommendation: string, options: string[]): string | undefined {
  const text = plainText(recommendation);
  const [firstLine = "", ...rest] = text.split("\n");
  // A name copied exactly counts whatever it is made of, even signs alone or the words that would negate another.
  const copied = options.filter((option) => foldText(plainText(option)) === foldText(firstLine.trim()));
  const readings = options.map((option, place) => {
    const symbols =
      copied.length === 1
        ? `${option === copied[0] ? "X" : "Y"}\n${symbolsFor(place, options, rest.join("\n"))}`
        : symbolsFor(place, options, text);
    return { option, symbols, weights: weighSentences(symbols) };
  });

  const [chosen, rival] = readings.filter(({ option, weights }) => {
    const others = readings.filter((other) => other.option !== option).map((other) => other.weights);
    const at = weights.findIndex((weight, at) => weight && weight !== "listed" && (weight !== "title" || at === 0));
    const yields = (weight: Weight | undefined, place: number): boolean =>
      !weight || (weights.includes("firm") && place > at && (weight === "soft" || weight === "title"));
    return at >= 0 && others.every((other) => other.every(yields));
  });
  if (!chosen || rival || RETRACTED.test(chosen.symbols)) return undefined;
  // "It depends. Use JWT for small apps."
  return !chosen.weights.includes("firm") && /^[^,.:\n]*e/.test(chosen.symbols) ? undefined : chosen.option;
}

function weighSentences(symbols: string): (Weight | undefined)[] {
  const sentences = symbols.replace(/:\n+/g, ":").match(/[^.?\n]+[.?\n]?/g) ?? [];
  return sentences.map((sentence, at) => {
    const choice = sentence
      .replace(/[.\n]$/, "")
      .replaceAll(",t,", "") // I would not, however, use
      .replace(/(?<=[Xx][^b]*?),?b(?!.*,[vn])[^?]*$/, "") // , because it is simple
      .replace(/,?f?(?:rf?[Yyw]|nf?[Yy])$/, ""); // over JWT
    if (/[i?]/.test(choice) || choice.length > LONGEST_SENTENCE) return undefined;
    // A name alone under a line without a full stop may be an item of any list, such as "Rejected".
    if (/^[Xx]$/.test(choice) && sentences[at - 1]?.endsWith("\n")) return "listed";
    return FORMS.find(({ form }) => form.test(choice))?.weight;
  });
}
