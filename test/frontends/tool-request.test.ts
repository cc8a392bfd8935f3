import { expect, test } from "bun:test";
import { DEFAULT_CONFIG } from "../../src/config/defaults.ts";
import { RUN_FLAGS } from "../../src/frontends/cli/flags.ts";
import { parseArguments } from "../../src/frontends/cli/parse.ts";
import { councilOf } from "../../src/frontends/cli/request.ts";
import { requestOf } from "../../src/frontends/library/options.ts";
import { parseToolArguments, RUN_ARGUMENTS, toolRequest } from "../../src/frontends/shared/tool-request.ts";

const WORKSPACE = { cwd: "/project", configPath: "/project/ci/council.json" };

test("blank text is not given, and Gemini CLI's own argument is no fault", () => {
  expect(parseToolArguments(RUN_ARGUMENTS, { task: " q ", chair: " ", wait_for_previous: true })).toEqual({
    task: " q ",
  });
  expect(() => parseToolArguments(RUN_ARGUMENTS, { task: " \n" })).toThrow('"task" is required.');
});

test.each([
  ["consilium.config.json", "cannot write to consilium.config.json"],
  ["app/.ConsiliumRC", "cannot write to .consiliumrc"],
  ["ci/council.json", "cannot write to /project/ci/council.json"],
  [".mcp.json", "cannot write to .mcp.json"],
  [".cursor/mcp.json", "cannot write to mcp.json"],
  ["app/.claude/settings.json", "cannot write to .claude/settings.json"],
  [".codex/config.toml", "cannot write to .codex/config.toml"],
  [".codex/hooks.json", "cannot write to .codex/hooks.json"],
  [".husky/pre-commit", "cannot write to .husky"],
  ["~/plan.md", "must stay inside"],
])("output_file %s is refused", (output_file, words) => {
  expect(() => toolRequest({ output_file }, WORKSPACE)).toThrow(words);
});

test.each([".claude/plans/cache.md", ".github/plan.md", "ci/plan.json", "~plan.md"])(
  "output_file %s is taken",
  (file) => {
    expect(toolRequest({ output_file: file }, WORKSPACE).overrides.output.file).toBe(`/project/${file}`);
  },
);

test("a quoted boolean names no folder", () => {
  const read = (artifacts) => toolRequest({ artifacts }, WORKSPACE).overrides.artifacts;
  expect(["true", "false", true, false, undefined, "runs"].map(read)).toEqual([
    true,
    false,
    true,
    false,
    undefined,
    "/project/runs",
  ]);
});

test("a model is no chair, though an agent in a folder is", () => {
  const workspace = { ...WORKSPACE, agents: [{ name: "team/lead" }] };
  expect(() => toolRequest({ chair: "openai/gpt-5" }, workspace)).toThrow('no agent "openai/gpt-5"');
  expect(toolRequest({ chair: "team/lead" }, workspace).overrides.chair.agent).toBe("team/lead");
});

test("an option that is no tool argument cannot be set by a model, even past the parser", () => {
  const { overrides, confined } = toolRequest({ tools: "agent", localOnly: false, outputFile: "/etc/x" }, WORKSPACE);
  expect([overrides.tools, overrides.localOnly, overrides.output.file]).toEqual([undefined, undefined, undefined]);
  expect(confined).toBe(true);
});

test("flags, tool arguments and library options ask for the same council", () => {
  const line = "-m a/b -e sec --expert-timeout 5s --max-cost 2 --fallback-models c/d --smart-experts".split(" ");
  const same = { models: ["a/b"], experts: ["sec"] };
  const args = { ...same, timeout_ms: 5000, max_cost: 2, fallback_models: ["c/d"], smart_experts: true };
  const options = { ...same, timeout: 5000, maxCost: 2, fallbackModels: ["c/d"], smartExperts: true };
  const expected = {
    ...same,
    overrides: { timeouts: { expert: 5000 }, maxCost: 2, fallbackModels: ["c/d"], smartExperts: true },
  };
  expect(councilOf({ ...parseArguments(line, RUN_FLAGS), cwd: "/project", env: {} })).toMatchObject(expected);
  expect(toolRequest(args, WORKSPACE)).toMatchObject(expected);
  expect(requestOf("advise", "task", options, DEFAULT_CONFIG)).toMatchObject(expected);
});
