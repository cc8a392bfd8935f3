import { expect, test } from "bun:test";
import { join } from "node:path";
import { ROOT } from "../../../scripts/tools.ts";
import { provider, serveCatalogs } from "../../support/catalogs.ts";
import { createSandbox } from "../../support/sandbox.ts";

const CHECKS = `node-version opencode-cli config-file experts-config chair-config timeouts models-format opencode-config
opencode-v2-compat output-file models-cache concurrency features standalone auto-approve`.split(/\s/);

test("the setup functions give the shapes of 1.4.1, and the program ends by itself", async () => {
  await using box = await createSandbox({
    script: ({ model }) => (model === "m2" ? { status: 404, error: "No such model" } : "OK"),
  });
  using catalogs = serveCatalogs({
    opencode: provider("OPENCODE_API_KEY", ["zeta"]),
    zai: provider("ZHIPU_API_KEY", ["eta"]),
  });
  box.write("opencode.json", { provider: { opencode: { models: { zeta: { cost: { input: 0, output: 0 } } } } } });
  box.write(".opencode/opencode.jsonc", Buffer.from("\uFEFF{}", "utf16le"));
  const program = box.write(
    "program.ts",
    `import { fetchFreeModels, runDoctor, verifyModels } from ${JSON.stringify(join(ROOT, "src/frontends/library/setup.ts"))};
    const config = { autoApprove: true, output: { file: "program.ts/out.md" }, experts: [{ name: "a", model: "cladue" }] };
    console.log(JSON.stringify({
      list: await fetchFreeModels(),
      verified: await verifyModels(["mock/m1", { id: "mock/m2" }, "nonsense"], { prompt: "Are you there?" }),
      checks: await runDoctor(config, { configPath: "mine.json", checkModels: false }),
    }));`,
  );
  const { list, verified, checks } = (await box.run([program], { program: process.execPath, env: catalogs.env })).json;

  expect(Object.keys(list)).toEqual(["models", "sources", "fromCache", "fetchedAt"]);
  expect(list.models).toEqual([
    {
      ...{ id: "opencode/zeta", providerID: "opencode", modelID: "zeta", name: "zeta", source: "models.dev" },
      ...{ context: 1_000_000, outputLimit: 8192, reasoning: false, toolCall: true, structuredOutput: false },
      ...{ score: 0.657067, available: true, env: ["OPENCODE_API_KEY"] },
    },
  ]);
  expect(verified).toEqual([
    { model: "mock/m1", ok: true, ms: expect.any(Number) },
    { model: "mock/m2", ok: false, ms: expect.any(Number), error: expect.stringContaining("No such model") },
    { model: "nonsense", ok: false, ms: 0, error: expect.stringContaining("Unknown harness") },
  ]);
  expect(box.server.requests.map(({ prompt }) => prompt)).toEqual(["Are you there?", "Are you there?"]);

  expect(checks.slice(0, CHECKS.length).map(({ id }) => id)).toEqual(CHECKS);
  const failed = checks.filter(({ status }) => status === "fail").map(({ id }) => id);
  expect(failed).toEqual(["models-format", "opencode-config", "output-file"]);
  expect(checks).toContainEqual({ id: "config-file", status: "ok", message: "mine.json" });
  expect(checks).toContainEqual(expect.objectContaining({ id: "auto-approve", status: "warn" }));
});
