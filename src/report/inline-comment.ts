// A finding as a comment on its line of a pull request.
import type { AgentResult } from "../domain/result.ts";
import type { ReviewFinding } from "../domain/review.ts";
import { clip } from "./markup/characters.ts";
import { toMarkdown } from "./markup/markdown.ts";
import { findingFix, findingLine } from "./sections.ts";

// Short enough that all of them, escaped, stay under the limit of a comment.
const FIELD_LENGTH = 2000;

/** The last line of the comment, by which a later run knows that the finding has been posted. */
export function findingMarker({ fingerprint }: ReviewFinding): string {
  return `<!-- consilium:finding ${fingerprint.replace(/[^\w:.]/g, "_")} -->`;
}

export function findingMarkerIn(comment: string): string | undefined {
  return /<!-- consilium:finding \S+ -->$/.exec(comment.trimEnd())?.[0];
}

export function renderInlineComment(finding: ReviewFinding, experts: AgentResult[]): string {
  const { claim, fix, chairReason } = finding;
  const short = {
    ...finding,
    claim: clip(claim, FIELD_LENGTH),
    fix: fix && clip(fix, FIELD_LENGTH),
    chairReason: chairReason && clip(chairReason, FIELD_LENGTH),
  };
  return `${toMarkdown([findingLine(short, experts), ...findingFix(short)])}\n\n${findingMarker(finding)}`;
}
