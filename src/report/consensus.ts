import type { Consensus } from "../council/result.ts";
import { type Block, bullets, heading, paragraph } from "../document/blocks.ts";
import { toMarkdown } from "../document/markdown.ts";

export function renderConsensus({ summary, pairs, sharedTerms, uniqueTerms }: Consensus): string {
  const unique = Object.entries(uniqueTerms).filter(([, terms]) => terms.length > 0);
  const rows = pairs.map(({ left, right, similarity }) => [[`${left} and ${right}`], [similarity.toFixed(2)]]);
  const table: Block = { kind: "table", header: [["Answers"], ["Shared wording"]], rows };
  return toMarkdown([
    heading(2, "Consensus (shared wording)"),
    paragraph(summary),
    ...(rows.length > 0 ? [table] : []),
    ...(sharedTerms.length > 0 ? [paragraph(`Used by most: ${sharedTerms.join(", ")}.`)] : []),
    ...bullets(unique.map(([agent, terms]) => [`Only ${agent}: ${terms.join(", ")}`])),
  ]);
}
