// Runs every scripts/bench/*.bench.ts, or those named, and prints each ratio beside its target.
import { cpus } from "node:os";
import { join } from "node:path";
import type { Figure } from "./bench/measure.ts";
import { installTools, TEST_TOOLS } from "./tools.ts";

const folder = join(import.meta.dir, "bench");
const all = [...new Bun.Glob("*.bench.ts").scanSync(folder)].map((file) => file.replace(".bench.ts", "")).sort();
const names = process.argv.length > 2 ? process.argv.slice(2) : all;
const unknown = names.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". Choose from: ${all.join(", ")}.`);
  process.exit(2);
}

await installTools(TEST_TOOLS);
await Bun.$`${process.execPath} ${join(import.meta.dir, "build.ts")} --binary`;

console.log(`${cpus().length} × ${cpus()[0]?.model}, ${process.platform} ${process.arch}, Bun ${Bun.version}\n`);
console.log("| Figure | Measured | Against | Ratio | Target | |\n|---|---|---|---|---|---|");
const amount = (value: number, unit: string): string => `${Number(value.toPrecision(3))} ${unit}`;
let missed = 0;
for (const name of names) {
  const { default: run } = await import(join(folder, `${name}.bench.ts`));
  for (const { what, measured, against, unit, atMost } of (await run()) as Figure[]) {
    const ratio = measured / against;
    const met = ratio <= atMost;
    if (!met) missed++;
    const cells = [
      what,
      amount(measured, unit),
      amount(against, unit),
      ratio.toFixed(2),
      atMost,
      met ? "met" : "MISSED",
    ];
    console.log(`| ${cells.join(" | ")} |`);
  }
}
process.exit(missed > 0 ? 1 : 0);
