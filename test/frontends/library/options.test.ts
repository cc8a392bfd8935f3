import { expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { resolvePrevious } from "../../../src/council/runs/previous-run.ts";
import { runPlaces } from "../../../src/council/runs/store.ts";
import { requestOf } from "../../../src/frontends/library/options.ts";
import { applyPreset, Consilium, DEFAULT_CONFIG } from "../../../src/index.ts";
import { scriptedCouncil } from "../../support/council.ts";

test.each([
  [{ timeout: Number.POSITIVE_INFINITY }, 'The option "timeout" must be at most 2147483647'],
  [{ maxCost: Number.NaN }, 'The option "maxCost" must be a number, not NaN'],
  [{ experts: "arch" }, 'The option "experts" must be a list'],
  [{ fallbackModels: "a/b" }, 'The option "fallbackModels" must be a list'],
  [{ tools: "all" }, 'must be "none" or "read" or "agent"'],
  [{ failOn: "High" }, 'The option "failOn" must be'],
])("the options %j are refused", (options, message) => {
  expect(() => requestOf("review", "task", options, DEFAULT_CONFIG)).toThrow(message);
});

test("an unknown option is a warning, a null is not given, and a task must be text", () => {
  const { warnings, ...asked } = requestOf("advise", "task", { max_cost: 1, session: null }, DEFAULT_CONFIG);
  expect(warnings.map(({ message }) => message)).toEqual([
    'The option "max_cost" is not known and has no effect. Did you mean "maxCost"?',
  ]);
  expect(asked.overrides.session).toBeUndefined();
  expect(() => requestOf("advise", undefined, {}, DEFAULT_CONFIG)).toThrow("The task must be a string");
});

test("null hooks are not given, and the other hooks are still called", async () => {
  const errors = [];
  const consilium = new Consilium({ hooks: { onError: ({ message }) => errors.push(message) } });
  await expect(consilium.run("task", { hooks: null, tools: "all" })).rejects.toThrow('The option "tools"');
  expect(errors).toEqual([expect.stringContaining('The option "tools"')]);
});

test("an option of another mode is a warning, and has no effect", () => {
  const { warnings, hostAnswer } = requestOf("advise", "task", { hostAnswer: "Mine" }, DEFAULT_CONFIG);
  expect(warnings.map(({ message }) => message)).toEqual(['The option "hostAnswer" is not known and has no effect.']);
  expect(hostAnswer).toBeUndefined();
});

test("editing a config that was handed out leaves the defaults as they are", () => {
  const before = structuredClone(DEFAULT_CONFIG);
  const config = applyPreset(DEFAULT_CONFIG, "free");
  config.timeouts.expert = 7000;
  config.experts[0].model = "a/b";
  config.experts.pop();
  expect(DEFAULT_CONFIG).toEqual(before);
});

test("only a prompt may be a function", () => {
  expect(() => new Consilium({ experts: [{ name: "a", model: () => "a/b" }] })).toThrow(
    '"experts[0].model" must be text',
  );
});

test("a stored run goes on in its folder and stays untrusted; one from the project cannot name a folder", async () => {
  using council = scriptedCouncil();
  const run = await council.run();
  run.plan.settings.untrusted = true;
  const elsewhere = { ...council.workspace(), cwd: council.root };
  const workspaceOf = () => resolvePrevious(elsewhere, { previous: { use: "resume", run } }).workspace;
  expect(workspaceOf()).toMatchObject({ cwd: council.cwd, untrusted: true });
  rmSync(runPlaces(elsewhere).state, { recursive: true });
  expect(workspaceOf()).toMatchObject({ cwd: council.root, untrusted: true });
});
