import { expect, test } from "bun:test";
import { soak } from "../../scripts/soak/rounds.ts";

// This seed's first two councils sit at once on V2, and meet both kills and every quick fault. test/full has 200.
test("a short soak loses no answer, leaves no process, never hangs and damages no run", async () => {
  const tally = await soak({ count: 2, seed: 4652, limitMs: 120_000, hangMs: 120_000 });
  expect(Object.values(tally.findings).flat()).toEqual([]);
  expect(tally).toMatchObject({ councils: 2, together: 2, resumed: 1 });
  expect(tally.faults).toContainValues(["run killed", "server killed"]);
  expect(tally.answersKept).toBeGreaterThanOrEqual(7);
});
