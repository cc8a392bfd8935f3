// Renders one made-up answer as HTML, a comment, a ticket and terminal text, and prints what that alone took. Arguments: its shape and its length.

import { renderTerminal } from "../../src/document/terminal.ts";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { answer, sampleRun } from "../../test/support/runs.ts";
import { printCostOf } from "./measure.ts";

const fill = (piece: string, length: number): string => piece.repeat(length / piece.length);
const nested = (open: string, close: string) => (length: number) =>
  `${fill(open, length / 2)}x${fill(close, length / 2)}`;

export const SHAPES: Record<string, (length: number) => string> = {
  prose: (length) => fill("## Plan\n\nUse **one** `bucket` for each [key](https://a.example).\n\n- a\n- b\n\n", length),
  "nested lists": (length) => `${fill("- ", length)}x`,
  "nested quotes and lists": (length) => `${fill("> 1. ", length)}x`,
  "nested emphasis": nested("*a **a ", " a** a*"),
  "nested links and images": nested("![a [", "](u)](u) "),
  "unclosed marks": (length) => fill("*a _b [c `` <d ~~e <!-- ", length),
  "one table": (length) => `${fill("a|", length / 4)}\n${fill("-|", length / 4)}\n${fill("a\n", length / 2)}`,
  "long table heading": (length) => `${fill("a ", length / 2)}|b\n-|-\n${fill("a|b\n", length / 2)}`,
  "one word": (length) => fill("a", length),
  spaces: (length) => `a${fill(" ", length)}b`,
};

function render(text: string): void {
  const run = sampleRun({ text, experts: [answer("arch", text)] });
  for (const format of ["html", "pr", "jira"] as const) renderReport(run, format);
  renderTerminal(text, 80);
}

if (import.meta.main) {
  const [shape = "", length] = process.argv.slice(2);
  render(SHAPES[shape](1000));
  const text = SHAPES[shape](Number(length));
  await printCostOf(() => render(text));
}
