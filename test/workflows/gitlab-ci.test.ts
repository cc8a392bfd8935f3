import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { ROOT } from "../../scripts/tools.ts";
import { requireProgram } from "../support/programs.ts";
import { createSandbox } from "../support/sandbox.ts";

const example = readFileSync(join(ROOT, "docs/examples/gitlab-ci.yml"), "utf8");

function validate(input: string) {
  const args = ["--builtin-schema=vendor.gitlab-ci", "--default-filetype=yaml", "-"];
  return spawnSync(requireProgram("check-jsonschema"), args, { input, encoding: "utf8" });
}

test("the example fits GitLab's CI schema", () => {
  expect(validate(example)).toMatchObject({ status: 0, stderr: "" });
  expect(validate(example.replace("codequality:", "quality:")).stdout).toContain("'quality' was unexpected");
});

/** Whether the first rule that matches lets it run. The example's conditions use only `==`, `&&` and `||`. */
function allows(rules: { if?: string; when?: string }[], variables: Record<string, string>): boolean {
  const read = (word: string) => (word.startsWith("$") ? variables[word.slice(1)] : JSON.parse(word));
  const holds = (term: string) => {
    const [left, right] = term.split(" == ");
    return right === undefined ? Boolean(read(left)) : read(left) === read(right);
  };
  const matches = (condition: string) => condition.split(" || ").some((each) => each.split(" && ").every(holds));
  const rule = rules.find((each) => each.if === undefined || matches(each.if));
  return rule !== undefined && rule.when !== "never";
}

const OPEN = { CI_OPEN_MERGE_REQUESTS: "acme/shop!7" };

test.each([
  ["a merge request", { ...OPEN, CI_PIPELINE_SOURCE: "merge_request_event" }, ["consilium"]],
  ["a push to its branch", { ...OPEN, CI_COMMIT_BRANCH: "fix" }, "no pipeline"],
  ["a push to a branch that has none", { CI_COMMIT_BRANCH: "fix" }, []],
  ["a push to the default branch", { ...OPEN, CI_COMMIT_BRANCH: "main" }, ["consilium-target-report"]],
  ["a protected branch", { CI_COMMIT_BRANCH: "2.x", CI_COMMIT_REF_PROTECTED: "true" }, ["consilium-target-report"]],
  ["a protected tag", { CI_COMMIT_REF_PROTECTED: "true" }, []],
  ["a schedule", { ...OPEN, CI_PIPELINE_SOURCE: "schedule", CI_COMMIT_BRANCH: "fix" }, []],
])("the example's jobs for %s", (_name, given, expected) => {
  const { workflow, ...jobs } = parse(example);
  const variables = { CI_PIPELINE_SOURCE: "push", CI_DEFAULT_BRANCH: "main", ...given };
  const started = Object.keys(jobs).filter((name) => allows(jobs[name].rules, variables));
  expect(allows(workflow.rules, variables) ? started : "no pipeline").toEqual(expected);
});

test("the target branch gets an empty Code Quality report", async () => {
  await using box = await createSandbox({ opencode: false });
  const { script, artifacts } = parse(example)["consilium-target-report"];
  await box.run(["-ec", script.join("\n")], { program: "bash" });
  expect(JSON.parse(box.read(artifacts.reports.codequality))).toEqual([]);
});
