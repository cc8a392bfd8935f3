import { join } from "node:path";
import { createSandbox } from "../../test/support/sandbox.ts";
import { type Figure, inTurns, median, succeeding } from "./measure.ts";

const source = (seed: number): string =>
  Array.from({ length: 60 }, (_, line) => `const value${line} = total(items[${seed}], ${line});\n`).join("");

const REQUESTS = {
  staged: () => ({ change: { kind: "staged" } }),
  untracked: () => ({ change: { kind: "unstaged" } }),
  attached: () => ({ files: ["staged"] }),
  piped: (diff: string) => ({ piped: diff }),
};

export default async function input(): Promise<Figure[]> {
  await using sandbox = await createSandbox({ opencode: false });
  for (const count of [300, 3000]) {
    for (let at = 0; at < count; at++) {
      // One file in ten is skipped, and so searched for secrets apart.
      const name = `part${Math.floor(at / 20)}/file${at}${at % 10 ? "" : ".min"}.js`;
      for (const folder of ["staged", "untracked"]) sandbox.write(`${count}/${folder}/${name}`, source(at));
    }
    sandbox.git("init", "--quiet", `${count}`);
    sandbox.git("-C", `${count}`, "add", "staged");
    sandbox.git("-C", `${count}`, "diff", "--cached", `--output=${join(sandbox.root, `${count}.diff`)}`);
  }

  const figures: Figure[] = [];
  for (const [name, requestFor] of Object.entries(REQUESTS)) {
    const once = (count: number) => async (): Promise<{ ms: number; mb: number }> => {
      const diff = await Bun.file(join(sandbox.root, `${count}.diff`)).text();
      const request = sandbox.write(join(sandbox.root, "request.json"), JSON.stringify(requestFor(diff)));
      const options = { program: process.execPath, cwd: join(sandbox.work, `${count}`) };
      const { json } = await succeeding(sandbox.run([join(import.meta.dir, "prepare-once.ts"), request], options));
      if (json.length < 0.9 * count * source(0).length) throw new Error(`Not all of the ${name} files were read.`);
      return json;
    };
    const { small, large } = await inTurns({ small: once(300), large: once(3000) });
    for (const key of ["ms", "mb"] as const) {
      const [measured, against] = [large, small].map((costs) => median(costs.map((cost) => cost[key])));
      const [quantity, unit] = key === "ms" ? ["time", "ms"] : ["added memory", "MB"];
      figures.push({
        what: `Reading 3,000 ${name} files, against 300: ${quantity}`,
        measured,
        against,
        unit,
        atMost: 15,
      });
    }
  }
  return figures;
}
