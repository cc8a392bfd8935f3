import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { requireProgram } from "../support/programs.ts";

function validate(input: string) {
  const args = ["--builtin-schema=vendor.gitlab-ci", "--default-filetype=yaml", "-"];
  return spawnSync(requireProgram("check-jsonschema"), args, { input, encoding: "utf8" });
}

test("the example fits GitLab's CI schema", () => {
  const example = readFileSync(join(ROOT, "docs/examples/gitlab-ci.yml"), "utf8");
  expect(validate(example)).toMatchObject({ status: 0, stderr: "" });
  expect(validate(example.replace("codequality:", "quality:")).stdout).toContain("'quality' was unexpected");
});
