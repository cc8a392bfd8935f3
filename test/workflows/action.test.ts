import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { ROOT } from "../../scripts/tools.ts";
import { createSandbox } from "../support/sandbox.ts";

const action = readFileSync(join(ROOT, "action.yml"), "utf8");
const exampleOf = (name: string) => readFileSync(join(ROOT, "docs/examples", `${name}.yml`), "utf8");

async function faultsOf(workflow: string) {
  const actionlint = Bun.which("actionlint");
  if (!actionlint) throw new Error("actionlint is not on PATH");
  await using box = await createSandbox({ opencode: false });
  box.git("init", "-q");
  box.write("action/action.yml", action);
  box.write(".github/workflows/test.yml", workflow);
  const { code, stdout, stderr } = await box.run(["-oneline"], { program: actionlint });
  return code === 0 ? "" : `exit ${code}: ${stdout}${stderr}`;
}

test.each(["consilium-review", "consilium-review-forks"])("%s is valid, and fits the action", async (name) => {
  const example = exampleOf(name);
  // Of a local action, actionlint checks the metadata, and each use of its inputs and outputs.
  const usingLocalAction = example.replace(/OWNER\/consilium@\S+/, "./action");
  expect(await faultsOf(example)).toBe("");
  expect(await faultsOf(usingLocalAction)).toBe("");
  expect(await faultsOf(usingLocalAction.replace("models:", "modles:"))).toContain('input "modles" is not defined');
});

test("the example may upload SARIF from a private repository, and skips the runs that have no secrets", () => {
  const { permissions, jobs } = parse(exampleOf("consilium-review"));
  expect(permissions).toMatchObject({ actions: "read", "security-events": "write", "pull-requests": "write" });
  expect(jobs.review.if.split(" && ")).toEqual([
    "github.event.pull_request.head.repo.full_name == github.repository",
    "github.actor != 'dependabot[bot]'",
  ]);
});

test("the example for forks checks out only its own default branch, and runs no script", () => {
  const { steps } = parse(exampleOf("consilium-review-forks")).jobs["review-fork"];
  expect(steps.map(({ uses }) => uses?.split("@")[0])).toEqual(["actions/checkout", "OWNER/consilium"]);
  expect(steps[0].with).toEqual({ "fetch-depth": 0, "persist-credentials": false });
});

test("the action's steps are valid, and no expression is pasted into a script", async () => {
  // actionlint does not read a composite action's steps, so they are lent to a workflow with the same inputs.
  const { inputs, runs } = parse(action);
  const typed = Object.fromEntries(Object.keys(inputs).map((name) => [name, { type: "string" }]));
  const jobs = { steps: { "runs-on": "ubuntu-latest", steps: runs.steps } };
  expect(await faultsOf(stringify({ on: { workflow_call: { inputs: typed } }, jobs }))).toBe("");
  expect(runs.steps.filter(({ run }) => run.includes("${{"))).toEqual([]);
});
