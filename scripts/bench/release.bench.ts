// A council must cost a user no more time and no more tokens than it did in the previous release.
import { createRepository } from "../../test/repo/repository.ts";
import { CLIS, connectClis } from "../../test/support/clis.ts";
import { AFTER, BEFORE, reply } from "../../test/support/reviews.ts";
import { BINARY, COUNCIL } from "../../test/support/sandbox.ts";
import { TASK } from "./baseline.ts";
import { type Cost, costOf, type Figure, inTurns, median, succeeding } from "./measure.ts";
import { previousBinary } from "./previous.ts";

/** Medians of equal programs differ by up to a tenth. Bytes do not vary. */
const TIME_TOLERANCE = 1.1;

const CASES = [
  { name: "Advice on V1", opencode: "v1", args: [...COUNCIL, TASK], calls: 5 },
  { name: "Advice on V2", opencode: "v2", args: [...COUNCIL, TASK], calls: 5 },
  { name: "A clean review on V2", opencode: "v2", args: ["review", "--fresh", ...COUNCIL], calls: 4 },
  { name: "Five other CLIs", opencode: false, args: ["compare", "-m", CLIS.join(","), TASK], calls: 5 },
] as const;

export default async function release(): Promise<Figure[]> {
  const previous = await previousBinary();
  const figures: Figure[] = [];
  for (const { name, opencode, args, calls } of CASES) {
    await using sandbox = await createRepository({ "src/users.js": BEFORE }, { opencode, script: () => reply() });
    if (!opencode) connectClis(sandbox);
    sandbox.write("src/users.js", AFTER);

    const contender = (program: string) => async (): Promise<Cost> => {
      sandbox.server.requests.length = 0;
      // An older program may not open what a newer one stored.
      const cost = await costOf(sandbox, () => succeeding(sandbox.run([...args, "--no-save"], { program })));
      const { length } = sandbox.server.requests;
      if (length < calls) throw new Error(`${program} did not ask every member.`);
      return cost;
    };
    const samples = await inTurns({ current: contender(BINARY), previous: contender(previous) });
    const medians = (key: keyof Cost) => ({
      measured: median(samples.current.map((cost) => cost[key])),
      against: median(samples.previous.map((cost) => cost[key])),
    });
    figures.push(
      {
        what: `${name}: wall time, against the previous release`,
        ...medians("wallMs"),
        unit: "ms",
        atMost: TIME_TOLERANCE,
      },
      { what: `${name}: bytes sent, against the previous release`, ...medians("sentKb"), unit: "kB", atMost: 1 },
    );
  }
  return figures;
}
