import { expect, test } from "bun:test";
import { connect } from "../support/mcp.ts";
import { createScriptedSandbox } from "../support/scripted.ts";

const ONE_MODEL = ["Design a rate limiter", "-e", "arch,sec", "--chair-model", "mock:chair", "-m"];

test("a notice about the set-up is said once, and again when it names another model", async () => {
  await using box = await createScriptedSandbox();
  const run = (...args: string[]) => box.run([...ONE_MODEL, ...args]);

  expect((await run("mock:m1", "--silent")).stderr).toBe("");
  const first = await run("mock:m1");
  expect(first.stderr).toContain("Every expert is mock:m1");
  expect(first.stderr).toContain("mock is a custom command");
  expect(first.stdout).not.toMatch(/weak council|custom command/);

  const second = await run("mock:m1", "--json");
  expect(second.stderr).not.toMatch(/weak council|custom command/);
  expect(second.json.warningDetails.map(({ code }) => code)).toEqual(["harness", "weak-council"]);
  expect((await run("mock:m1", "--dry-run")).stderr).toContain("Every expert is mock:m1");

  const other = await run("mock:m2");
  expect(other.stderr).toContain("Every expert is mock:m2");
  expect(other.stderr).not.toContain("custom command");
});

test("an agent is told once too, whatever the terminal was told", async () => {
  await using box = await createScriptedSandbox();
  await box.run([...ONE_MODEL, "mock:m1"]);
  await using host = await connect(box, { roots: [box.work] });
  const args = { task: "Design a rate limiter", models: ["mock:m1"], wait_ms: 0 };
  const first = await host.call("consilium_run", args);
  expect([first.data.text, first.data.warnings.at(-1)]).toEqual([
    "Answer from m1.",
    expect.stringContaining("weak council"),
  ]);
  expect((await host.call("consilium_run", args)).data.warnings).toEqual([]);
});
