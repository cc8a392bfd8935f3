import { join } from "node:path";
import { type Figure, inTurns, median } from "./measure.ts";
import { SHAPES } from "./reports-once.ts";

export default async function reports(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const shape of Object.keys(SHAPES)) {
    const once = (length: number) => (): Promise<{ ms: number; mb: number }> =>
      Bun.$`${process.execPath} ${join(import.meta.dir, "reports-once.ts")} ${shape} ${length}`.json();
    // Both are too long for a pull request's comment, so both pay for the search for what fits.
    const { small, large } = await inTurns({ small: once(70_000), large: once(700_000) }, 3);
    for (const [key, quantity, unit] of [
      ["ms", "time", "ms"],
      ["mb", "added memory", "MB"],
    ] as const) {
      const [measured, against] = [large, small].map((costs) => median(costs.map((cost) => cost[key])));
      const what = `Reports of a 700 kB answer (${shape}), against 70 kB: ${quantity}`;
      figures.push({ what, measured, against, unit, atMost: 15 });
    }
  }
  return figures;
}
