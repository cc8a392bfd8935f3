import { once } from "node:events";
import { AFTER, BEFORE, DIVISION, reply, ruleOnAll } from "../../test/support/reviews.ts";
import { COUNCIL, createSandbox, OPENCODE_VERSIONS } from "../../test/support/sandbox.ts";
import { baselineCouncil } from "./baseline.ts";
import { type Figure, inTurns, median, timed } from "./measure.ts";

export default async function watch(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const version of OPENCODE_VERSIONS) {
    // The chair checks the finding in the first council. The second remembers that, so it asks only the experts.
    const script = ({ model, prompt }) =>
      model === "chair" ? ruleOnAll(prompt, "confirm") : model === "m1" ? reply(DIVISION) : reply();
    await using sandbox = await createSandbox({ opencode: version, script });
    sandbox.write("src/users.js", BEFORE);
    sandbox.git("init", "--quiet");
    sandbox.git("add", "--all");
    sandbox.git("commit", "--quiet", "-m", "Start");

    /** From saving a file to the printed result of the second council, in a watch of its own. */
    const secondCouncil = async (): Promise<number> => {
      sandbox.write("src/users.js", AFTER);
      const { child, output, done } = sandbox.start(["watch", "--json", "--debounce", "0", ...COUNCIL]);
      const ended = done.then(() => "ended");
      const results = async (count: number): Promise<void> => {
        while (output.stdout.split("\n").length <= count) {
          if ((await Promise.race([once(child.stdout, "data"), ended])) === "ended") throw new Error(output.stderr);
        }
      };
      await results(1);
      const before = sandbox.server.requests.length;
      const ms = await timed(() => {
        sandbox.write("src/users.js", `${AFTER}// An edit.\n`);
        return results(2);
      });
      if (sandbox.server.requests.length - before !== 4) throw new Error("The council did not ask each expert once.");
      child.kill("SIGINT");
      await done;
      return ms;
    };
    const samples = await inTurns({
      watch: secondCouncil,
      baseline: () => timed(() => baselineCouncil(sandbox, version)),
    });
    figures.push({
      what: `${version.toUpperCase()}: a second council in watch mode, without the debounce, against the baseline`,
      measured: median(samples.watch),
      against: median(samples.baseline),
      unit: "ms",
      atMost: 0.1,
    });
  }
  return figures;
}
