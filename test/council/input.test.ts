import { expect, test } from "bun:test";
import { mistakenFocus } from "../../src/review/defaults.ts";
import { createRepository } from "../repo/repository.ts";
import { scriptedCouncil } from "../support/council.ts";

const review = (more = {}) => ({
  mode: "review",
  task: "",
  context: { piped: "--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-old\n+new\n" },
  overrides: { review: more },
});

test("a review with no focus is named after its change", async () => {
  using council = scriptedCouncil();
  expect((await council.plan(review())).run.task).toBe("Review the piped diff for bugs and security problems.");
  expect((await council.plan({ ...review(), task: "Locks" })).run.task).toBe("Locks");
});

test("more agreement than there are experts is refused before any is asked", async () => {
  using council = scriptedCouncil();
  expect((await council.plan(review({ minAgree: 4 }))).run.plan.seats).toHaveLength(4);
  expect((await council.plan(review({ minAgree: 5 }))).run.plan.seats).toHaveLength(5);
  await expect(council.plan({ ...review({ minAgree: 5 }), preset: "free" })).rejects.toThrow(
    "5 experts must agree, but the council has 4",
  );
});

test("a focus that names a path, a commit or a pull request is pointed to its flag", async () => {
  await using box = await createRepository({ "src/a.js": "run();\n" });
  const warn = (focus) => mistakenFocus(focus, { cwd: box.work, env: box.env });
  expect(await warn("src/a.js")).toEndWith("--file src/a.js");
  expect(await warn("HEAD")).toEndWith("--base HEAD; for that commit, --commit HEAD");
  expect(await warn("main...HEAD")).toEndWith("--range main...HEAD");
  for (const pull of ["12", "#12", "https://github.com/a/b/pull/12/files"])
    expect(await warn(pull)).toEndWith("--pr 12");
  for (const focus of ["locking", "mind src/a.js", "sha256", "-x"]) expect(await warn(focus)).toBeUndefined();
});
