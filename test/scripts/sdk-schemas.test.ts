import { expect, test } from "bun:test";
import { join } from "node:path";
import { dropUnusedSdkSchemas, markSchemasPure } from "../../scripts/packaging/sdk-schemas.ts";
import { ROOT } from "../../scripts/tools.ts";

test("only top-level schemas are marked, however they are laid out", () => {
  const source = "export const ASchema=f(`;\nx`),b=g();function h(){const CSchema=i()}";
  expect(markSchemasPure(source)).toEqual({
    contents: "export const ASchema=/* @__PURE__ */ (() => (f(`;\nx`)))(),b=g();function h(){const CSchema=i()}",
    count: 1,
  });
});

test("a build in which the SDK's schemas are not found fails", async () => {
  const build = async () =>
    Bun.build({ entrypoints: [join(ROOT, "src/platform/version.ts")], plugins: [dropUnusedSdkSchemas] });
  await expect(build()).rejects.toThrow("Found 0 schemas");
});
