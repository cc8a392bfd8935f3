import { expect, test } from "bun:test";
import { scriptedCouncil } from "../support/council.ts";

async function complete(more) {
  using council = scriptedCouncil();
  const { run } = await council.plan({ mode: "decide", task: "Store", ...more });
  return { input: run.plan.input, notices: run.warnings };
}

test("options become single lines, and a secret in the criteria is masked like one in the task", async () => {
  const secret = `ghp_${"aB3dE6gH9".repeat(4)}`;
  const { input, notices } = await complete({
    decide: { options: [" JWT ", "Redis\nsessions"], criteria: `Works with ${secret}` },
  });
  expect(input).toEqual({
    options: ["JWT", "Redis sessions"],
    criteria: expect.stringMatching(/^Works with \[MASKED:[^\]]+\]$/),
  });
  expect(notices).toEqual([expect.stringContaining("sent masked")]);
});

test("a host is told before the vote that its answer will not count", async () => {
  const decide = { options: ["JWT", "Redis"] };
  expect((await complete({ decide, hostAnswer: "RECOMMENDATION: Redis" })).notices).toEqual([]);
  expect((await complete({ decide, hostAnswer: "RECOMMENDATION: Either" })).notices).toEqual([
    expect.stringContaining("abstains"),
  ]);
});
