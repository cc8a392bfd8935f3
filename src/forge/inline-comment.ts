// A finding as a comment on its line of a pull request.
import type { AgentResult } from "../council/result.ts";
import { fenceFor, toMarkdown } from "../document/markdown.ts";
import { clip, visible } from "../platform/text.ts";
import { bareCard, findingFix, findingGrounds } from "../review/document.ts";
import type { ReviewFinding } from "../review/finding.ts";

// Short enough that all of them, escaped, stay under the limit of a comment.
const FIELD_LENGTH = 1500;
const SUGGESTION_LENGTH = 8000;

const OPENING = /^<!-- consilium:closed (\w+) -->\s*(?:\*\*.*\*\*\s*)?/;
const ENDING = /<!-- consilium:finding (\S+)(?: (\w+))? -->$/;

const CLOSINGS = { fixed: "Fixed.", dismissed: "Dismissed.", withdrawn: "Withdrawn: a check refuted it." };

export type Closing = keyof typeof CLOSINGS;

/** What a later run reads from a comment. Releases before ids wrote only the fingerprint. */
export interface FindingMark {
  fingerprint: string;
  id?: string;
  closed?: string;
}

export function markOf({ fingerprint, id }: Pick<ReviewFinding, "fingerprint" | "id">): FindingMark {
  return { fingerprint: fingerprint.replace(/[^\w:.]/g, "_"), id: id?.replace(/\W/g, "_") };
}

export function markIn(comment: string): FindingMark | undefined {
  const [, fingerprint, id] = ENDING.exec(comment.trimEnd()) ?? [];
  return fingerprint ? { fingerprint, id, closed: OPENING.exec(comment)?.[1] } : undefined;
}

/** `suggestion` is from `renderSuggestion`. */
export function renderInlineComment(finding: ReviewFinding, experts: AgentResult[], suggestion?: string): string {
  const clipped = (_key: string, value: unknown) => (typeof value === "string" ? clip(value, FIELD_LENGTH) : value);
  const short: ReviewFinding = JSON.parse(JSON.stringify(finding, clipped));
  const { fingerprint, id } = markOf(finding);
  return [
    toMarkdown([bareCard(short, experts), ...findingGrounds(short), ...findingFix(short)]),
    suggestion,
    `<!-- consilium:finding ${fingerprint}${id ? ` ${id}` : ""} -->`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** One click commits these lines, so they cannot be escaped or cut. Where they would need to be, there is no block. */
export function renderSuggestion(lines: string[], language: string): string | undefined {
  const code = lines.map((line) => `${line}\n`).join("");
  const needsEscaping = visible(code) !== code || /\[MASKED:|<!-- consilium:/.test(code);
  if (needsEscaping || code.length > SUGGESTION_LENGTH) return undefined;
  const fence = fenceFor(code);
  // GitHub's parser counts no further, so a line of the code could close a longer fence.
  return fence.length > 255 ? undefined : `${fence}${language}\n${code}${fence}`;
}

export function renderClosedComment(comment: string, closing: Closing): string {
  return `<!-- consilium:closed ${closing} -->\n\n**${CLOSINGS[closing]}**\n\n${comment}`;
}

export function renderReopenedComment(comment: string): string {
  return comment.replace(OPENING, "");
}
