// The words of the review prompt that weak models send back as findings, and how to know them again.
import { WHAT_TO_LOOK_FOR } from "./lenses.ts";

export const WHAT_TO_REPORT = `# What to report
Report defects: wrong results, crashes, security holes, lost data, races, leaks, broken callers, and breaches of the \
repository's rules. In a diff, keep to those that the change brings in. Report every serious one that you see, \
wherever you were told to look hardest. For each, find the input or state that triggers it; if there is none, it is no \
defect. Leave out matters of taste, praise, masked secrets (they are reported separately) and guesses about code that you \
have not seen. Sound code has no findings, and saying so is a good answer.

Severity:
- critical: it can be exploited, or destroys data, in ordinary use
- high: it breaks something that worked, even for a few users, inputs or platforms; or new code fails in ordinary use
- medium: new code fails in an uncommon case, and nothing that worked is broken
- low: a minor flaw that changes no result
- info: worth knowing, with nothing to mend`;

/** The form that the prompt shows. Weak models repeat it before they answer. */
export const SAMPLE_FINDING = {
  file: "path/as/shown",
  line: 12,
  quote: "that line of code, copied exactly",
  severity: "high",
  claim: "what goes wrong, and when",
  trigger: "the input or state that brings it out",
  fix: "the smallest change that mends it",
  replacement: "optional: code to put in place of the quoted lines",
};

export const SAMPLE_REFUSAL = { findings: [], unable: "why you could not" };

const { file, quote, claim, trigger, fix, replacement } = SAMPLE_FINDING;
export const PLACEHOLDERS = [file, quote, claim, trigger, fix, replacement, SAMPLE_REFUSAL.unable];

/** Fewer words, such as "lost data", may be the model's own. */
const FEWEST_COPIED = 5;

export function isPlaceholder(text = ""): boolean {
  return PLACEHOLDERS.includes(text.trim().toLowerCase().replace(/\.$/, ""));
}

/** The sample's path, or one that a small model makes up after it. */
export function isSamplePath(file: string): boolean {
  return /^\/?path\/(?:as|to|of)\//i.test(file);
}

/** The sample's claim, or a stretch of the instructions with at most one word before it. */
export function isCopiedClaim(claim = ""): boolean {
  const words = wordList(claim).slice(1);
  return (
    isPlaceholder(claim) ||
    (words.length >= FEWEST_COPIED &&
      wordList(WHAT_TO_LOOK_FOR + WHAT_TO_REPORT)
        .join(" ")
        .includes(words.join(" ")))
  );
}

function wordList(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
}
