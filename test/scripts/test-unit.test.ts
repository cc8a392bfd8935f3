import { expect, test } from "bun:test";
import { join } from "node:path";
import { unitTests } from "../../scripts/test-unit.ts";
import { ROOT } from "../../scripts/tools.ts";
import { createSandbox } from "../support/sandbox.ts";

test("a unit test is one that does not import the tools, in any folder and through any helper", async () => {
  await using box = await createSandbox({ opencode: false });
  const [tools, sandbox] = ["scripts/tools.ts", "test/support/sandbox.ts"].map((path) =>
    JSON.stringify(join(ROOT, path)),
  );
  box.write("direct.test.ts", `import { toolBin } from ${tools};`);
  box.write("helper.ts", `export * from ${sandbox};`);
  box.write("unit/indirect.test.ts", 'import { createSandbox } from "../helper.ts";');
  box.write("circle.ts", 'import "./circle.ts";');
  const pure = box.write("e2e/pure.test.ts", 'import "node:fs"; import "../circle.ts";');
  const typed = box.write("typed.test.ts", `import type { Sandbox } from ${sandbox};`);
  expect(unitTests(box.work)).toEqual([pure, typed]);
});
