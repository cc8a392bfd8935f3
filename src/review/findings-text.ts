// A branch's findings between reviews: as a list, and after a dispute.

import type { AgentResult } from "../council/result.ts";
import {
  type Block,
  code,
  em,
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
import { plural } from "../platform/text.ts";
import { lookupList } from "../report/outline.ts";
import { findingCard, findingGrounds } from "./document.ts";
import type { Dispute, ReviewFinding } from "./finding.ts";
import { placeOf, rulingsOf, severityOf } from "./finding-facts.ts";

export interface ListedFinding extends ReviewFinding {
  id: string;
  /** It has been edited since the last review, which the next one will judge. */
  codeChanged?: true;
}

export interface FindingList {
  branch: string;
  /** The id of the last review. */
  review?: string;
  findings: ListedFinding[];
  /** How many are not listed, since they ask for nothing. */
  closed: number;
}

const CODE_CHANGED = "Its code has changed since the last review.";

export function renderFindingList({ branch, review, findings, closed }: FindingList): string {
  if (review === undefined) {
    return toMarkdown([paragraph(code(branch), " has not been reviewed. Run ", code("consilium review"), ".")]);
  }
  const count = findings.length > 0 ? plural(findings.length, "finding") : "No open finding";
  const rest = closed > 0 ? ` ${closed} more ${closed === 1 ? "is" : "are"} fixed or set aside.` : "";
  return toMarkdown([paragraph(`${count} on `, code(branch), `.${rest}`), ...findings.map(listEntry)]);
}

/** Each finding in full, as a review shows it. */
export function renderFindings(findings: ListedFinding[]): string {
  const blocksOf = (finding: ListedFinding): Block[] => {
    const card = findingCard(finding, [], true);
    return finding.codeChanged ? [card, paragraph(CODE_CHANGED)] : [card];
  };
  return toMarkdown(findings.flatMap(blocksOf));
}

function listEntry(finding: ListedFinding): Block {
  const line = statement(finding, `${severityOf(finding)}, ${stateOf(finding)}`);
  const remarks = rulingsOf(finding);
  if (finding.codeChanged) remarks.push(CODE_CHANGED);
  if (remarks.length > 0) line.push({ kind: "break" }, em(...parseSentence(remarks.join(" "))));
  return paragraph(...line);
}

function stateOf({ blocking, rejected, status }: ReviewFinding): string | undefined {
  if (blocking) return "blocking";
  return rejected ? "rejected" : status;
}

function statement(finding: ReviewFinding, state = severityOf(finding)): Inline[] {
  return [`${finding.id} `, strong(state), " ", code(placeOf(finding)), " ", ...parseSentence(finding.claim)];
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
