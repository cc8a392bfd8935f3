// Prepares a document for a writer: picks the blocks of one format, and turns rich blocks into basic ones.
import type { BasicBlock, Block, Card, Format, Inline, ListItem } from "./blocks.ts";
import { code, em, heading, paragraph, strong } from "./blocks.ts";
import { parseMarkdown, parseSentence } from "./parse.ts";

/** The document as one format has it, with no `only` block left. */
export function select(blocks: Block[], format: Format): Block[] {
  return blocks.flatMap((block): Block[] => {
    if (block.kind === "only") return block.formats.includes(format) ? select(block.blocks, format) : [];
    if ("blocks" in block) return [{ ...block, blocks: select(block.blocks, format) }];
    return [block];
  });
}

/** The blocks as running text has them. What lists and quotes hold is simplified when they are written. */
export function simplify(blocks: Block[]): BasicBlock[] {
  return blocks.flatMap((block): BasicBlock[] => {
    switch (block.kind) {
      case "verdict":
      case "figure":
        return [];
      case "only":
        return simplify(select([block], "text"));
      case "part":
        return simplify([heading(2, block.title), ...block.blocks]);
      case "card":
        return simplify([cardOpening(block), ...block.blocks]);
      case "fold":
        return simplify(block.blocks);
      case "notices":
        return simplify(block.lines.map((line) => paragraph(line)));
      case "markdown":
        return parseMarkdown(block.text, block.level);
      default:
        return [block];
    }
  });
}

/** "**High, blocking** `a.ts:3` (F99d66a, new) The claim.", and under it the support and the remarks. */
function cardOpening({ badge, alert, status, isAside, place, id, title, support, remarks }: Card): Block {
  const standing = alert ? `${badge}, ${alert.toLowerCase()}` : badge;
  // The remarks say why a card is set aside.
  const label = status && !isAside ? `${id}, ${status.toLowerCase()}` : id;
  const opening: Inline[] = [strong(standing), " ", code(place), id ? ` (${label}) ` : " "];
  const small = [...parseSentence(`${support.text}.`), ...remarks.flatMap((remark) => [" ", ...remark])];
  return paragraph(...opening, ...title, { kind: "break" }, em(...small));
}

/** The blocks as the items of one list. A list among them gives its own items. */
export function asItems(blocks: Block[]): ListItem[] {
  return blocks.flatMap((block) => (block.kind === "list" ? block.items : [{ blocks: [block] }]));
}
