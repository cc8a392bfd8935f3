// A review's conclusion, as the Markdown that the terminal, the MCP server and a saved run all show.

import { withoutVariant } from "../config/model-names.ts";
import type { Run } from "../council/plan.ts";
import type { AgentResult } from "../council/result.ts";
import { type Block, bullets, paragraph, section } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";
import { parseSentence } from "../document/parse.ts";
import { plural } from "../platform/quantities.ts";
import {
  consulted,
  findingFix,
  findingGrounds,
  findingLine,
  findingQuote,
  fixedFindings,
  skippedFiles,
} from "../report/sections.ts";
import type { Review, ReviewFinding } from "./finding.ts";
import { fromFamilies, reviewHeadline, stands } from "./finding-facts.ts";

const FINDING_GROUPS: [string, (finding: ReviewFinding) => boolean | undefined][] = [
  ["Blocking", ({ blocking }) => blocking],
  ["Not blocking", (finding) => stands(finding) && !finding.blocking],
  ["Dismissed", ({ status }) => status === "dismissed"],
  ["Accepted in the baseline", ({ accepted, status }) => accepted && status !== "dismissed"],
  ["Rejected by the check", ({ rejected }) => rejected],
  ["Unverified", ({ grounded }) => !grounded],
];

/** `prose` holds the answers that could not be read as findings. */
export function renderReview(
  run: Pick<Run, "brief" | "experts">,
  review: Review,
  prose: { agent: string; text: string }[],
): string {
  const { reason, findings, fixed = [], coverage } = review;
  const groups = FINDING_GROUPS.flatMap(([title, holds]) => {
    const inGroup = findings.filter(holds);
    const blocks = inGroup.flatMap((finding) => findingBlocks(finding, run.experts));
    return section(2, `${title} (${inGroup.length})`, blocks);
  });
  const unread = prose.flatMap(({ agent, text }) =>
    section(2, `Answer of ${agent}, which could not be read as findings`, [{ kind: "code", text }]),
  );
  return toMarkdown([
    { kind: "heading", level: 1, content: [reviewHeadline(review)] },
    paragraph(reason, " ", scopeOf(run, review)),
    ...bullets(repeatedModels(run.experts).map((notice) => [notice])),
    ...groups,
    ...section(2, `Fixed (${fixed.length})`, fixedFindings(fixed)),
    ...unread,
    ...section(2, "Looked up", consulted(run.experts)),
    ...section(2, `Not reviewed (${coverage.skipped.length})`, skippedFiles(coverage.skipped)),
  ]);
}

function findingBlocks(finding: ReviewFinding, experts: AgentResult[]): Block[] {
  const opinions = (finding.opinions ?? [])
    .filter(({ claim }) => claim !== finding.claim)
    .map(({ agent, claim }) => [`${agent}: `, ...parseSentence(claim)]);
  return [
    findingLine(finding, experts),
    ...findingQuote(finding),
    ...findingGrounds(finding),
    ...findingFix(finding),
    ...bullets(opinions),
  ];
}

function scopeOf({ brief, experts }: Pick<Run, "brief" | "experts">, { coverage }: Review): string {
  const answered = experts.filter(({ success }) => success);
  const reused = coverage.reused?.length ? `, ${coverage.reused.length} of them unchanged since the last review` : "";
  const files = `${plural(coverage.reviewed.length, "file")} reviewed${brief.change ? ` (${brief.change.label})` : ""}${reused}`;
  if (experts.length === 0) return `${files}; no expert was asked.`;
  return `${files}; ${answered.length} of ${plural(experts.length, "expert")} answered${fromFamilies(answered)}.`;
}

function repeatedModels(experts: AgentResult[]): string[] {
  const seats = new Map<string, string[]>();
  for (const { agent, model, success } of experts) {
    if (success && model) seats.set(withoutVariant(model), [...(seats.get(withoutVariant(model)) ?? []), agent]);
  }
  return [...seats]
    .filter(([, agents]) => agents.length > 1)
    .map(
      ([model, agents]) => `${agents.join(", ")} are the same model (${model}), so their agreement is not independent.`,
    );
}
