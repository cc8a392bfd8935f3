// A branch's findings between reviews: as a list, and after a dispute.

import type { AgentResult } from "../council/result.ts";
import {
  type Block,
  code,
  heading,
  type Inline,
  only,
  paragraph,
  part,
  REPORTS,
  RUNNING_TEXT,
  strong,
} from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { parseSentence } from "../document/parse.ts";
import { fitText } from "../document/terminal.ts";
import { paragraphs } from "../platform/prompt.ts";
import { oneLine, plural } from "../platform/text.ts";
import { lookupList } from "../report/outline.ts";
import { findingCard, findingGrounds } from "./document.ts";
import type { Dispute, ReviewFinding } from "./finding.ts";
import { placeOf, severityLabel } from "./finding-facts.ts";
import { findingsInBrief } from "./screen.ts";

export interface ListedFinding extends ReviewFinding {
  id: string;
  /** It has been edited since the last review, which the next one will judge. */
  codeChanged?: true;
  /** The stored review that it was read from, where the branch does not remember it. */
  onlyInRun?: string;
}

export interface FindingList {
  branch: string;
  /** The id of the last review. */
  review?: string;
  findings: ListedFinding[];
  /** How many are not listed, since they ask for nothing. */
  closed: number;
}

/** The findings in brief, and last a line that counts them. */
export function renderFindingList(list: FindingList, width = Number.POSITIVE_INFINITY): string {
  const { review, findings, closed } = list;
  const branch = oneLine(list.branch);
  if (review === undefined) return `${branch} has not been reviewed. Run \`consilium review\`.`;
  const count = findings.length > 0 ? plural(findings.length, "finding") : "No open finding";
  const rest = closed > 0 ? ` ${closed} more ${closed === 1 ? "is" : "are"} fixed or set aside.` : "";
  const entries = findingsInBrief(findings, { width, givesReasons: true, marksAudits: true });
  return paragraphs(entries, fitText(`${count} on ${branch}.${rest}`, width));
}

/** Each finding in full, as a report shows it. */
export function renderFindings(findings: ListedFinding[]): string {
  const blocksOf = (finding: ListedFinding): Block[] => {
    const blocks: Block[] = [findingCard(finding, [], true)];
    if (finding.codeChanged) blocks.push(paragraph("Its code has changed since the last review."));
    if (finding.onlyInRun)
      blocks.push(paragraph(`It is from run ${finding.onlyInRun}, and this branch does not remember it.`));
    return blocks;
  };
  return toMarkdown(findings.flatMap(blocksOf));
}

function statement(finding: ReviewFinding): Inline[] {
  const { id, claim } = finding;
  return [`${id} `, strong(severityLabel(finding)), " ", code(placeOf(finding)), " ", ...parseSentence(claim)];
}

const RULINGS = { upheld: "Upheld", withdrawn: "Withdrawn", undecided: "Undecided" };

/** What the document needs of a dispute's result. Its one expert is the checker. */
export interface DisputedResult {
  experts: AgentResult[];
  dispute: Dispute;
}

export function disputeDocument({ experts, dispute }: DisputedResult): Block[] {
  const { ruling, finding } = dispute;
  const isDecided = ruling !== "undecided";
  const reason = isDecided ? finding.chairReason : dispute.reason;
  const checker = experts[0]?.model ?? "The checker";
  const grounds = isDecided
    ? findingGrounds({ evidence: finding.evidence })
    : [paragraph("The checker gave no ruling with evidence, so the finding is as it was.")];
  const mustRead = isDecided ? [] : experts.map(({ agent }) => agent);
  return [
    { kind: "verdict", tone: isDecided ? "plain" : "unsure", headline: "A disputed finding", mustRead },
    only(RUNNING_TEXT, [heading(1, RULINGS[ruling])]),
    only(REPORTS, [heading(3, RULINGS[ruling])]),
    paragraph(...statement(finding)),
    ...(reason ? [paragraph(strong(`${checker}:`), " ", ...parseSentence(reason))] : []),
    ...grounds,
    ...part({ id: "lookups", title: "Looked up", role: "details", unit: "member" }, lookupList(experts)),
  ];
}
