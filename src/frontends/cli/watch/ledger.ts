// What is new and what is fixed, from one review to the next.

import type { ReviewFinding } from "../../../domain/review.ts";
import { mergeFindings } from "../../../modes/review/merge-findings.ts";
import { placeOf, severityOf, stands } from "../../../report/finding-facts.ts";
import { bullets, code, paragraph, section, strong } from "../../../report/markup/document.ts";
import { toMarkdown } from "../../../report/markup/markdown.ts";
import { parseSentence } from "../../../report/markup/parse.ts";

/** A finding, with a stamp of its file's content when it was last raised. */
export interface OpenFinding {
  finding: ReviewFinding;
  stamp: string;
}

export interface News {
  new: ReviewFinding[];
  fixed: ReviewFinding[];
}

/**
 * Models vary, so silence alone fixes nothing: a finding is fixed when it is not raised again and its file has
 * changed. Until then it stays open, and is not new if it comes back. An incomplete review fixes nothing.
 */
export function updateLedger(
  open: OpenFinding[],
  review: { findings: ReviewFinding[]; isComplete: boolean },
  stampOf: (file: string) => string,
): { open: OpenFinding[]; news: News } {
  const raised = review.findings.filter(({ grounded }) => grounded);
  const known = knownFindings(
    open.map(({ finding }) => finding),
    raised,
  );
  const silent = open.filter(({ finding }) => !known.has(finding));
  const isFixed = ({ finding, stamp }: OpenFinding): boolean => review.isComplete && stampOf(finding.file) !== stamp;
  const standing = raised.filter(stands);
  return {
    open: [
      ...standing.map((finding) => ({ finding, stamp: stampOf(finding.file) })),
      ...silent.filter((each) => !isFixed(each)),
    ],
    news: {
      new: standing.filter((finding) => !known.has(finding)),
      fixed: silent.filter(isFixed).map(({ finding }) => finding),
    },
  };
}

/** Those that both lists have: about the same code, or in the same words about the same file. */
function knownFindings(before: ReviewFinding[], after: ReviewFinding[]): Set<ReviewFinding> {
  const inBoth = (finding: ReviewFinding): boolean =>
    [before, after].every((list) => list.some(({ fingerprint }) => fingerprint === finding.fingerprint));
  // Without line numbers, since lines move. Secrets all have the same words.
  const worded = (agent: string, list: ReviewFinding[]) =>
    list
      .filter((finding) => !inBoth(finding) && !finding.secret)
      .map((finding) => ({ agent, claim: finding.claim, file: finding.file, finding }));
  const reworded = mergeFindings([...worded("before", before), ...worded("after", after)])
    .filter(({ agents, findings }) => agents.length === 2 && new Set(findings.map(({ file }) => file)).size === 1)
    .flatMap(({ findings }) => findings.map(({ finding }) => finding));
  return new Set([...[...before, ...after].filter(inBoth), ...reworded]);
}

export function renderNews(news: News): string {
  const list = (title: string, findings: ReviewFinding[]) =>
    section(
      2,
      `${title} since the last review (${findings.length})`,
      bullets(
        findings.map((finding) => [
          strong(severityOf(finding)),
          " ",
          code(placeOf(finding)),
          " ",
          ...parseSentence(finding.claim),
        ]),
      ),
    );
  const blocks = [...list("New", news.new), ...list("Fixed", news.fixed)];
  return toMarkdown(blocks.length > 0 ? blocks : [paragraph("Nothing is new or fixed since the last review.")]);
}
