// What a seat with three rounds of look-ups costs and takes, beside the previous release.
import { createRepository } from "../../test/repo/repository.ts";
import { connectClis } from "../../test/support/clis.ts";
import type { ModelRequest } from "../../test/support/model-server.ts";
import { reply } from "../../test/support/reviews.ts";
import { BINARY } from "../../test/support/sandbox.ts";
import { billOf } from "../../test/support/wire/cache.ts";
import { type Figure, inTurns, median, succeeding, timed } from "./measure.ts";
import { previousBinary } from "./previous.ts";

const LOOKUP_ROUNDS = 3;
/** A review seats no fewer. Both look up the same, so the ratios are those of one seat. */
const EXPERTS = 2;

/** `isTimed` marks the CLIs that have a target for their wall time. */
const SEATS = [
  { name: "Claude Code", model: "claude", isTimed: true },
  { name: "Codex", model: "codex", isTimed: true },
  { name: "Pi", model: "pi", isTimed: true },
  { name: "Gemini CLI", model: "gemini" },
  { name: "OpenCode V1", model: "mock/m1", opencode: "v1" },
  { name: "OpenCode V2", model: "mock/m1", opencode: "v2" },
] as const;

function source(name: string, lines: number): string {
  return Array.from({ length: lines }, (_, line) => `export const ${name}${line} = total(items, ${line});\n`).join("");
}

/** The change adds 400 lines, and each round reads a file of 100. */
const CHANGED = { path: "src/orders.js", text: source("order", 400) };
const helperPath = (round: number): string => `src/helper${round}.js`;
const HELPERS = Array.from({ length: LOOKUP_ROUNDS }, (_, round) => [helperPath(round), source(`step${round}_`, 100)]);

/** The rounds whose file a request holds to its last line. */
const roundsIn = (text: string): number => HELPERS.filter((_, round) => text.includes(`step${round}_99`)).length;

function reviewer({ text }: ModelRequest): string {
  const round = roundsIn(text);
  return round < LOOKUP_ROUNDS ? JSON.stringify({ lookups: [{ read: helperPath(round) }] }) : reply();
}

export default async function bill(): Promise<Figure[]> {
  const previous = await previousBinary();
  const figures: Figure[] = [];
  for (const { name, model, isTimed, opencode = false } of SEATS) {
    await using sandbox = await createRepository(Object.fromEntries(HELPERS), { opencode, script: reviewer });
    if (!opencode) connectClis(sandbox, [model]);
    sandbox.write(CHANGED.path, CHANGED.text);
    const { requests } = sandbox.server;

    const contender = (program: string) => async () => {
      requests.length = 0;
      const args = ["review", "--fresh", "--no-save", "-m", model];
      const wallMs = await timed(() => succeeding(sandbox.run(args, { program })));
      const finished = requests.filter(({ text }) => roundsIn(text) === LOOKUP_ROUNDS);
      if (finished.length !== EXPERTS || requests.length !== EXPERTS * (LOOKUP_ROUNDS + 1)) {
        throw new Error(`${program} did not take ${name} through ${LOOKUP_ROUNDS} rounds of look-ups.`);
      }
      return { wallMs, billKb: billOf(requests) / 1000 };
    };
    const samples = await inTurns({ current: contender(BINARY), previous: contender(previous) });
    const medians = (key: "wallMs" | "billKb") => ({
      measured: median(samples.current.map((sample) => sample[key])),
      against: median(samples.previous.map((sample) => sample[key])),
    });
    const what = (figure: string): string => `Three look-up rounds on ${name}: ${figure}, against the previous release`;
    figures.push({ what: what("input as it is billed"), ...medians("billKb"), unit: "kB", atMost: 0.5 });
    if (isTimed) figures.push({ what: what("wall time"), ...medians("wallMs"), unit: "ms", atMost: 0.6 });
  }
  return figures;
}
