import { expect, test } from "bun:test";
import { join } from "node:path";
import { withoutV1Rules } from "../../../src/harness/opencode/inline-config.ts";
import { createSandbox } from "../../support/sandbox.ts";

test("V1 loses a project's rules only where all of the project's config can be named to it again", async () => {
  await using box = await createSandbox({ opencode: false });
  box.write(".git/HEAD", "");
  const from = (folder: string, env = {}) =>
    withoutV1Rules({ cwd: join(box.work, folder), env: { ...box.env, ...env } });
  const off = { OPENCODE_DISABLE_PROJECT_CONFIG: "1" };

  // V1 does not read above the repository, so this one must not be handed to it.
  box.write("../opencode.json", {});
  expect(from("app")).toEqual(off);
  expect(from("app", { OPENCODE_CONFIG: "mine.json" })).toEqual({ ...off, OPENCODE_CONFIG: "mine.json" });

  const file = box.write("opencode.jsonc", {});
  box.write(".opencode/opencode.json", {});
  expect(from("app")).toEqual({ ...off, OPENCODE_CONFIG: file, OPENCODE_CONFIG_DIR: join(box.work, ".opencode") });

  box.write("nested/opencode.json", {});
  expect(from("nested")).toEqual({});
  expect(from("app", { OPENCODE_CONFIG: "mine.json" })).toEqual({});
  expect(from("app", { OPENCODE_CONFIG_DIR: "mine" })).toEqual({});
  expect(from("app", { OPENCODE_DISABLE_PROJECT_CONFIG: "true" })).toEqual({});
});
