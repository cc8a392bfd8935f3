// Whether a finding is one that was seen before. The baseline and the review history both ask this.
import { isSameClaim } from "./merge-findings.ts";

/** The usual words for kinds of defect. Two claims about one statement that name the same kind mean the same defect. */
const KINDS = [
  /inject|unescaped|unsaniti|not (?:escap|saniti|parameteri)|xss|(?:concatenat|interpolat)\w*\b.{0,60}\b(?:sql|query|statement|command|shell)/i,
  /\b(?:null|nil|undefined|none)\b.{0,60}(?:deref|crash|throw|access|panic|read)|(?:deref|crash|throw|access|panic|read).{0,60}\b(?:null|nil|undefined|none)\b/i,
  /divi\w+ by zero|zero.?division|\bnan\b/i,
  /off.by.one|out.of.(?:bounds|range)|past the end|one (?:too many|too few)|buffer over/i,
  /\brace\b|toctou|not (?:thread.safe|atomic)|unsynchroni|without (?:a |the )?(?:lock|mutex)/i,
  /(?:memory|handle|descriptor|connection|resource) leak|(?:never|not) (?:closed|freed|released)/i,
  /(?:never|not|missing|without) (?:an )?await|unawaited|floating promise/i,
  /traversal|\.\.\/|escapes? the (?:root|folder|directory)/i,
  /unauthori|unauthenticat|(?:no|missing|without|skips?|bypass\w*) (?:an? |the )?(?:auth|permission|access)/i,
  /infinite loop|loops? for ?ever|never (?:ends|terminates)/i,
];

/** For two claims about the same statement. */
export function isSameDefect(a: { claim: string; quote?: string }, b: { claim: string; quote?: string }): boolean {
  return isSameClaim(a, b) || KINDS.some((kind) => kind.test(a.claim) && kind.test(b.claim));
}
