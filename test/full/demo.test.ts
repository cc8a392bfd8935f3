import { expect, test } from "bun:test";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";

test("the demo holds a whole run and says that it is scripted", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  const { code, stdout, stderr } = await box.run([join(ROOT, "scripts/demo.ts")], {
    program: process.execPath,
    env: { CONSILIUM_BINARY: BINARY },
  });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/log-only mode for a week\.\n.*4 of 4 answered/s)]);
  expect(stderr).toStartWith("SCRIPTED DEMO");
});
