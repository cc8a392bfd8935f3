import { expect, test } from "bun:test";
import { join } from "node:path";
import { overlayEnv } from "../../../src/harness/opencode/inline-config.ts";
import { inlineLayer } from "../../../src/harness/opencode/user-config.ts";
import { createSandbox } from "../../support/sandbox.ts";

test.each(["}", ", }", "\r\n}", " // from the shell\n}", " /* from the shell */ }"])(
  "an unquoted placeholder is read before %p",
  (rest) => {
    const [{ value }] = inlineLayer({ OPENCODE_CONFIG_CONTENT: `{ "snapshot": {env:SNAPSHOT}${rest}` });
    expect(value).toEqual({ snapshot: "{env:SNAPSHOT}" });
  },
);

const overlayOf = (place, version = 1) => overlayEnv({ place, version, locked: true, slowProviders: [] });

test("the overlay keeps the user's inline config and timeouts", async () => {
  await using box = await createSandbox({ opencode: false });
  const own = { plugins: ["mine"], provider: { slow: { options: { apiKey: "{env:KEY}", headerTimeout: 5 } } } };
  const env = { HOME: box.home, OPENCODE_CONFIG_CONTENT: JSON.stringify(own), NO_PROXY: "intranet" };
  const { OPENCODE_CONFIG_CONTENT: text, no_proxy } = overlayOf({ cwd: box.work, env }, 2);
  const config = JSON.parse(text);
  expect(config.plugins[0]).toBe("mine");
  expect(config.provider.slow.options).toEqual({ apiKey: "{env:KEY}", headerTimeout: 5, chunkTimeout: 2 ** 31 - 1 });
  expect(no_proxy).toBe("intranet,127.0.0.1,localhost");
});

test("V1 ignores the project's config, and is given only what that says of models", async () => {
  await using box = await createSandbox({ opencode: false });
  box.write(".git/HEAD", "");
  // V1 does not read above the repository.
  box.write("../opencode.json", { disabled_providers: ["above"] });
  box.write("opencode.json", {
    model: "a/root",
    instructions: ["style.md"],
    enabled_providers: ["a", "b"],
    plugin: ["npm-login"],
  });
  box.write("app/opencode.json", { model: "a/app", enabled_providers: ["a"], plugin: [["./login.js", { on: true }]] });
  const ownPlugin = box.write(".opencode/plugins/own.ts", "");
  const place = { cwd: join(box.work, "app"), env: box.env };

  const env = overlayOf(place);

  const config = JSON.parse(env.OPENCODE_CONFIG_CONTENT);
  expect(env.OPENCODE_DISABLE_PROJECT_CONFIG).toBe("1");
  expect([config.model, config.enabled_providers]).toEqual(["a/app", ["a"]]);
  expect([config.instructions, config.disabled_providers]).toEqual([undefined, undefined]);
  expect(config.plugin).toEqual([
    "npm-login",
    [`file://${box.work}/app/login.js`, { on: true }],
    `file://${ownPlugin}`,
  ]);
  for (const ignoring of [{ untrusted: true }, { env: { ...box.env, OPENCODE_DISABLE_PROJECT_CONFIG: "true" } }]) {
    expect(JSON.parse(overlayOf({ ...place, ...ignoring }).OPENCODE_CONFIG_CONTENT).model).toBeUndefined();
  }
});

test("placeholders in the project's config keep their meaning for V1", async () => {
  await using box = await createSandbox({ opencode: false });
  box.write(".opencode/opencode.json", '{"provider":{"a":{"options":{"apiKey":"{file:./key}","timeout":{env:WAIT}}}}}');
  const { OPENCODE_CONFIG_CONTENT: text } = overlayOf({ cwd: box.work, env: box.env });
  expect(text).toContain(`"apiKey":"{file:${box.work}/.opencode/key}","timeout":{env:WAIT}`);
});

test("a variable may name the folder of a file's placeholder", async () => {
  await using box = await createSandbox({ opencode: false });
  box.write("opencode.json", { provider: { a: { options: { apiKey: "{file:{env:HOME}/key}" } } } });
  expect(overlayOf({ cwd: box.work, env: box.env }).OPENCODE_CONFIG_CONTENT).toContain(`"{file:${box.home}/key}"`);
});

test("the user's config that OpenCode ranks above the project's stays above it", async () => {
  await using box = await createSandbox({ opencode: false });
  const at = (name) => ({ model: `m/${name}`, provider: { m: { options: { baseURL: `http://127.0.0.1/${name}` } } } });
  box.write("opencode.json", at("project"));
  box.write(join(box.home, ".opencode/opencode.json"), at("mine"));
  expect(JSON.parse(overlayOf({ cwd: box.work, env: box.env }).OPENCODE_CONFIG_CONTENT)).toMatchObject(at("mine"));
});

test("a project's config that cannot be parsed is named and not quoted", async () => {
  await using box = await createSandbox({ opencode: false });
  const file = box.write("opencode.json", '{"provider":{"x":{"options":{"apiKey":"hidden-value"}}} "agent":{}}');
  const overlay = () => overlayOf({ cwd: box.work, env: box.env });
  expect(overlay).toThrow(file);
  expect(overlay).not.toThrow("hidden-value");
});
