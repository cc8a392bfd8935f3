import { join } from "node:path";
import { type Figure, inTurns, median } from "./measure.ts";

const CASES = {
  distinct: "Merging 20,000 findings, against 2,000",
  repeated: "Merging one finding 20,000 times, against 2,000",
  reply: "Four replies of 20,000 findings, against 2,000",
  parts: "Findings on 200 parts, against 20",
  prose: "Four replies of 4.6 MB of prose, against 0.46",
};

export default async function findings(): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const [name, what] of Object.entries(CASES)) {
    const once = (size: number) => (): Promise<{ ms: number; mb: number }> =>
      Bun.$`${process.execPath} ${join(import.meta.dir, "findings-once.ts")} ${name} ${size}`.json();
    const { small, large } = await inTurns({ small: once(2000), large: once(20_000) });
    for (const key of ["ms", "mb"] as const) {
      const [measured, against] = [large, small].map((costs) => median(costs.map((cost) => cost[key])));
      const [quantity, unit] = key === "ms" ? ["time", "ms"] : ["added memory", "MB"];
      figures.push({ what: `${what}: ${quantity}`, measured, against, unit, atMost: 15 });
    }
  }
  return figures;
}
