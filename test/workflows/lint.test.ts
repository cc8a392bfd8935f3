import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { ROOT } from "../../scripts/tools.ts";
import { requireProgram } from "../support/programs.ts";

const check = (program, ...args) => spawnSync(requireProgram(program), args, { cwd: ROOT, encoding: "utf8" });

test("actionlint passes the workflows, and shellcheck their scripts", () => {
  expect(check("actionlint", "-shellcheck", requireProgram("shellcheck"))).toMatchObject({ status: 0, stdout: "" });
});

const SCRIPTS = [...new Bun.Glob("scripts/**/*.sh").scanSync(ROOT), ".ci/run"];

test.each(SCRIPTS)("shellcheck passes %s", (script) => {
  expect(check("shellcheck", script)).toMatchObject({ status: 0, stdout: "" });
});
