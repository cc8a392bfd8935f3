// Weak models copy the prompt into their answer, where a line of it would read as a vote or a risk.
import { hasHeadings } from "./ballots.ts";

/** A shorter line may open an instruction by chance. */
const SHORTEST_OPENING = 10;
/** So many words in a row come from the instructions, whatever the model has spliced them to. */
const TELLING_WORDS = 8;
/** Its id differs with the text that it encloses. */
const FENCE_TAG = /^<\/?\w+-[\da-f]{16}\b/;

/**
 * Blanks the lines of an answer that are copied from `prompt`, except the scaffold's headings. A member may well
 * copy one line of the options or the context, so only a line of the `instructions` is an echo on its own.
 */
export function echoRemover(prompt: string, instructions: string): (answer: string) => string {
  const asked = prompt.split("\n").map(bare).filter(Boolean);
  const neighbours = new Set(asked.map((line, at) => `${line}\n${asked[at + 1]}`));
  const told = instructions.split("\n").map(bare);
  const phrases = told.flatMap(phrasesIn);
  const isInstruction = (line: string): boolean =>
    (line.length >= SHORTEST_OPENING && told.some((each) => each.startsWith(line))) ||
    phrases.some((phrase) => line.includes(phrase));

  return (answer) => {
    const lines = answer.split("\n");
    const written = lines.flatMap((line, at) => (bare(line) ? [{ at, text: bare(line) }] : []));
    written.forEach(({ at, text }, index) => {
      const pairs = [`${written[index - 1]?.text}\n${text}`, `${text}\n${written[index + 1]?.text}`];
      const isEcho = pairs.some((pair) => neighbours.has(pair)) || isInstruction(text) || FENCE_TAG.test(text);
      if (isEcho && !hasHeadings(text)) lines[at] = "";
    });
    return lines.join("\n");
  };
}

/** Without the marks and the case that a model changes as it copies. */
function bare(line: string): string {
  return line
    .replace(/[#*`]/g, "")
    .replace(/^[\s>-]+/, "")
    .trim()
    .toLowerCase();
}

function phrasesIn(line: string): string[] {
  const words = line.split(" ");
  return words.slice(TELLING_WORDS - 1).map((_, at) => words.slice(at, at + TELLING_WORDS).join(" "));
}
