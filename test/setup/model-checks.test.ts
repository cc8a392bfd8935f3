import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { askOpencode } from "../../src/council/seating/connected.ts";
import { findFreeModels, listFreeModels } from "../../src/council/seating/free-models.ts";
import { createHarnesses } from "../../src/harness/index.ts";
import { readOpencodeLayers } from "../../src/harness/opencode/user-config.ts";
import { diagnose } from "../../src/setup/doctor/diagnose.ts";
import { modelsAnswer, modelsKnown, providerLogins } from "../../src/setup/doctor/model-checks.ts";
import { renderModels } from "../../src/setup/models-text.ts";
import { connect, createWorld } from "../support/setup-scope.ts";

async function findings(world) {
  const scope = world.scope();
  const [council, found] = [await world.council(), await findFreeModels(scope)];
  return [...modelsKnown(council, found, readOpencodeLayers(scope.workspace)), ...providerLogins(council, found)]
    .filter(({ status }) => status !== "ok")
    .map(({ status, message }) => `${status}: ${message}`);
}

test.each([
  ["no provider", [], [expect.stringContaining("fail: OpenCode has no provider")]],
  ["OpenCode's free tier", connect("opencode"), [expect.stringContaining("warn: Only OpenCode's own free tier")]],
  ["a key for OpenCode's provider", [...connect("opencode"), { id: "opencode/dear", free: false }], []],
])("doctor with %s", async (_, models, expected) => {
  using world = createWorld(models);
  expect(await findings(world)).toEqual(expected);
});

test("doctor checks OpenCode's default model where a seat gets it", async () => {
  using world = createWorld(connect("openrouter"));
  world.write("opencode.json", { model: "openrouter/one/ants" });
  expect(await findings(world)).toEqual([expect.stringMatching(/^warn: .*one\/ants.*Did you mean.*one\/ant\b/)]);
  world.write("opencode.json", { model: "openrouter/one/ant" });
  expect(await findings(world)).toEqual([]);
});

test("doctor --verify asks no model of an OpenCode that is missing", async () => {
  using world = createWorld(connect("openrouter"));
  expect([await modelsAnswer(world.scope(), await world.council(), false), world.asked]).toEqual([[], []]);
});

test("doctor says nothing of an OpenCode that is neither installed nor seated", async () => {
  using world = createWorld([]);
  world.write("../.config/consilium/config.json", { harnesses: { mine: { command: [process.execPath] } } });
  world.write("opencode.json", { agent: { x: {} }, agents: { x: {} } });
  async function aboutOpencode(models) {
    world.write("consilium.json", { models });
    const { workspace } = world.scope();
    const checks = await diagnose({ workspace, harnesses: createHarnesses(workspace) });
    return checks
      .filter(({ id, message }) => /opencode/i.test(id + message))
      .map(({ id, status }) => `${status} ${id}`);
  }
  expect(await aboutOpencode(["mine"])).toEqual([]);
  expect(await aboutOpencode(["mine", "zai/glm"])).toContain("fail opencode-cli");
});

test("doctor --verify asks the models that a run would pick, and not their fallbacks", async () => {
  using world = createWorld(connect("openrouter"));
  world.write("consilium.json", { experts: [{ name: "a" }, { name: "b" }] });
  await modelsAnswer(world.scope(), await world.council(), true);
  const asked = world.asked.map(({ model }) => model);
  expect(asked.toSorted()).toEqual((await world.council()).picked.toSorted());
  expect(asked).toEqual(["paid/default"]);
});

test("a config in UTF-16 is named as the reason why OpenCode does not start", async () => {
  using world = createWorld([]);
  writeFileSync(join(world.cwd, "opencode.json"), "\uFEFF{}", "utf16le");
  const scope = world.scope();
  scope.harnesses.get("opencode").models = () => Promise.reject(new Error("OpenCode's config cannot be parsed."));
  expect((await askOpencode(scope)).error).toEndWith("opencode.json, which is UTF-16. Save it as UTF-8.");
});

test("models names a provider's variable only where the provider is not connected", async () => {
  using world = createWorld(connect("openrouter").slice(0, 1));
  const text = renderModels(await listFreeModels(world.scope()));
  expect(text).toMatch(/two\/bee .* no \(not in OpenCode\)$/m);
  expect(text).toMatch(/nvidia\/kite .* no \(NVIDIA_API_KEY\)$/m);
});
