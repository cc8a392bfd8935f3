// Reads, verifies and merges made-up replies, and prints what that alone took. Arguments: the case and its size.

import { mergeFindings } from "../../src/council/merge-claims.ts";
import { collectFindings } from "../../src/review/collect-findings.ts";
import { readFindings } from "../../src/review/read-findings.ts";
import { printCostOf } from "./measure.ts";

const WORDS = "leak race null index overflow lock retry cache buffer token query handle close await bound".split(" ");
const code = (line: number): string => `const value${line} = compute(items[${line}]);`;
const times = <Item>(length: number, make: (at: number) => Item): Item[] => Array.from({ length }, (_, at) => make(at));

function finding(at: number, file = "a.js") {
  const claim = `The ${WORDS[at % 15]} of value${at} causes a ${WORDS[(at * 7) % 15]} when ${WORDS[(at * 4) % 13]} fails`;
  return { file, line: at + 1, quote: code(at), severity: "high", claim };
}

/** Four experts send these replies, one for each part. */
function review(replies: string[], lines: number): () => Promise<unknown> {
  const files = replies.map((_, at) => ({
    path: at === 0 ? "a.js" : `a${at}.js`,
    status: "added" as const,
    hunks: [{ oldStart: 1, newStart: 1, lines: times(lines, (line) => `+${code(line)}`) }],
  }));
  const parts = files.map(({ path }) => ({ text: "", files: [path] }));
  const brief = { parts, skipped: [], change: { label: "", revision: { kind: "patch" as const }, files } };
  return () => {
    const answers = ["a", "b", "c", "d"].flatMap((agent) =>
      replies.map((text, index) => ({ agent, index, text, ...readFindings(text) })),
    );
    return collectFindings(brief, answers, {}, { read: async () => ({ refused: "There is no such file." }) });
  };
}

const json = (findings: object[]): string => JSON.stringify({ findings });
const merge = (findings: { claim: string }[]) => () =>
  mergeFindings(findings.map((each, at) => ({ ...each, agent: `${at % 4}` })));

const CASES: Record<string, (size: number) => () => unknown> = {
  distinct: (size) => merge(times(size, (at) => finding(at >> 2))),
  repeated: (size) => merge(times(size, () => finding(1))),
  reply: (size) => review([json(times(size, finding))], size),
  parts: (size) =>
    review(
      times(size / 100, (part) => json(times(25, (at) => finding(at, part === 0 ? "a.js" : `a${part}.js`)))),
      100,
    ),
  prose: (size) => review([`${"I could not say [ {if} ".repeat(size * 10)}{"findings":[]}`], 1),
};

const [name = "", size] = process.argv.slice(2);
await CASES[name](100)();
await printCostOf(CASES[name](Number(size)));
