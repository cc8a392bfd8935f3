// What the review loop sends to models, through the real engine on a real repository.
import { councilInRepository } from "../../test/support/council-in-repository.ts";
import { reply, ruleOnAll } from "../../test/support/reviews.ts";
import type { Figure } from "./measure.ts";

const FILES = 20;
const ROUNDS = 5;
const DEFECT = "runUnchecked(input);";

function source(file: number, length: number, hasDefect: boolean): string {
  const lines = Array.from({ length }, (_, line) => `  const value${line} = total(items[${file}], ${line});`);
  return [
    "export function run(items, input) {",
    ...lines,
    hasDefect ? `  ${DEFECT}` : "  run(quote(input));",
    "}\n",
  ].join("\n");
}

/** Raises the defects that it is shown and, as it is asked to, those raised before whose code has not changed. */
function reviewer({ prompt }: { prompt: string }): string {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  const diffs = [...prompt.matchAll(/<diff-\w+ name="(.*?)">(.*?)<\/diff/gs)];
  const shown = diffs.filter(([, , diff]) => diff.includes(DEFECT)).map(([, file]) => file);
  const earlier = (prompt.match(/^\{"id":.*/gm) ?? []).map((row) => JSON.parse(row));
  const standing = earlier.filter(({ codeChanged }) => !codeChanged).map(({ file }) => file);
  const files = [...new Set([...shown, ...standing])];
  return reply(...files.map((file) => ({ file, quote: DEFECT, severity: "high", claim: "Input reaches the shell" })));
}

/** The bytes of each round. The first review finds four defects, and each later round follows the fix of one. */
async function loop(fresh: boolean, lines: number): Promise<number[]> {
  using council = councilInRepository(reviewer);
  const bytes: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const files = Array.from({ length: FILES }, (_, at) => [
      `file${at}.js`,
      source(at, lines, at >= round && at < ROUNDS - 1),
    ]);
    council.write(Object.fromEntries(files));
    const { review } = await council.review({ fresh });
    if (review?.findings.length !== ROUNDS - 1 - round)
      throw new Error(`Round ${round + 1} lost count of the defects.`);
    bytes.push(council.asked.reduce((sum, { prompt }) => sum + Buffer.byteLength(prompt), 0) / 1000);
  }
  return bytes;
}

export default async function reviewLoop(): Promise<Figure[]> {
  const remembered = await loop(false, 40);
  const fresh = await loop(true, 40);
  const longer = await loop(false, 100);
  const sum = (rounds: number[]): number => rounds.reduce((total, each) => total + each);
  return [
    {
      what: "Bytes sent after a fix in one file of 20, of 100 lines each, against the first review",
      measured: longer[1],
      against: longer[0],
      unit: "kB",
      atMost: 0.15,
    },
    {
      what: "The same with files of 40 lines, where the instructions are most of what is sent",
      measured: remembered[1],
      against: remembered[0],
      unit: "kB",
      atMost: 0.2,
    },
    {
      what: "Bytes sent in a loop of five reviews, against five fresh ones",
      measured: sum(remembered),
      against: sum(fresh),
      unit: "kB",
      atMost: 0.4,
    },
  ];
}
