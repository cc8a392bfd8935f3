import { expect } from "bun:test";
import { COUNCIL, type Sandbox } from "./sandbox.ts";

/** Runs four experts and a chair through `program`, however that was installed, and checks that all five answered. */
export async function expectWholeCouncil(
  box: Sandbox,
  program: string,
  args: string[] = [],
  env = {},
  council = COUNCIL,
) {
  const run = await box.run([...args, "--json", ...council, "Design a rate limiter"], { program, env });
  expect(run).toMatchObject({ code: 0 });
  const { experts, chair } = run.json;
  const models = council.filter((arg) => arg.startsWith("mock")).flatMap((arg) => arg.split(","));
  expect([...experts, chair].map(({ model, success }) => success && model)).toEqual(models);
  return run;
}
