// What one private OpenCode server saves, against a process for each member.
import { COUNCIL, createSandbox, OPENCODE_VERSIONS } from "../../test/support/sandbox.ts";
import { baselineCouncil, TASK } from "./baseline.ts";
import { type Cost, costOf, type Figure, inTurns, median, succeeding } from "./measure.ts";

export default async function council(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const version of OPENCODE_VERSIONS) {
    await using sandbox = await createSandbox({ opencode: version });
    const cost = (calls: number, work: () => Promise<unknown>) => async (): Promise<Cost> => {
      const before = sandbox.server.requests.length;
      const result = await costOf(sandbox, work);
      if (sandbox.server.requests.length - before < calls) throw new Error("A contender did not ask every model.");
      return result;
    };
    // The binary goes first: the baseline's processes collide on a fresh data folder.
    const samples = await inTurns({
      binary: cost(5, () => succeeding(sandbox.run([...COUNCIL, TASK]))),
      baseline: cost(5, () => baselineCouncil(sandbox, version)),
    });

    const row = (what: string, key: keyof Cost, unit: string, atMost: number): void => {
      const [measured, against] = [samples.binary, samples.baseline].map((costs) =>
        median(costs.map((each) => each[key])),
      );
      figures.push({ what: `${version.toUpperCase()}: ${what}`, measured, against, unit, atMost });
    };
    row("wall time, against the baseline", "wallMs", "ms", 0.33);
    row("CPU time", "cpuMs", "ms", 0.33);
    row("peak memory", "peakMb", "MB", 0.45);
    row("bytes sent", "sentKb", "kB", 0.25);
  }
  return figures;
}
