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

test("a host's answer that asks for look-ups is refused while that is free", async () => {
  const hostAnswer = '{"lookups": [{"read": "src/auth.ts"}]}';
  await expect(complete({ hostAnswer })).rejects.toThrow("Read those files yourself");
});

test("voters have look-ups unless the tools are off, and the host never has", async () => {
  using council = scriptedCouncil();
  const roundsWith = async (overrides) => {
    const request = { mode: "decide", models: ["a/m1"], hostAnswer: "RECOMMENDATION: Redis", overrides };
    return (await council.plan(request)).run.plan.seats.map(({ lookups }) => lookups);
  };
  expect(await roundsWith({})).toEqual([3, undefined]);
  expect(await roundsWith({ tools: "none" })).toEqual([undefined, undefined]);
});
