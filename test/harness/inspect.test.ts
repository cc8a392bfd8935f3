import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { toolBin } from "../../scripts/tools.ts";
import { readyClis, waysToStart } from "../../src/council/seating/machine.ts";
import { openWorkspace } from "../../src/council/workspace.ts";
import { createService } from "../../src/frontends/shared/modes.ts";
import { copilot } from "../../src/harness/clis/copilot.ts";
import { gemini } from "../../src/harness/clis/gemini.ts";
import { ACP_AGENTS, ADAPTERS, createHarnesses } from "../../src/harness/index.ts";
import { inspectHarnesses, installedHarnesses } from "../../src/harness/inspect.ts";
import { harness as doctorLine } from "../../src/setup/doctor/program-checks.ts";
import { ACP_CLIS, CLIS, connectClis, installClis } from "../support/clis.ts";
import { createSandbox } from "../support/sandbox.ts";
import { settingsOf } from "./seat.ts";

const ALL_CLIS = [...CLIS, ...ACP_CLIS];
const config = { harnesses: { mine: { command: ["cat"] }, gone: { command: ["no-such-program"] } } };

test("each CLI shows the version that its adapter is made for, its level, and how to log in", async () => {
  await using sandbox = await createSandbox();
  installClis(sandbox, ALL_CLIS);
  const settings = settingsOf(sandbox, { config });

  const statuses = await inspectHarnesses(settings);

  expect(statuses.slice(0, 7).map(({ version }) => version)).toEqual(
    [...ADAPTERS, ...ACP_AGENTS].map(({ version }) => version),
  );
  expect(statuses.map(({ name, path, login, tools, fix }) => [name, Boolean(path), login, tools, fix])).toEqual([
    ["codex", true, "logged-out", "none", "codex login"],
    ["gemini", true, "logged-out", "none", expect.stringContaining("API key")],
    ["pi", true, "logged-out", "none", "pi auth login <provider>"],
    // It can borrow the login of `gh`.
    Bun.which("gh")
      ? expect.arrayContaining(["copilot", true])
      : ["copilot", true, "logged-out", "none", "copilot login"],
    ["claude", true, "logged-out", "none", "claude auth login"],
    ["qwen", true, "logged-out", "none", "qwen, then /auth"],
    ["kimi", true, "logged-out", "none", "kimi login"],
    ["mine", true, "unknown", "agent", undefined],
    ["gone", false, "unknown", "agent", undefined],
  ]);
  expect(installedHarnesses(settings)).toEqual(["opencode", ...ALL_CLIS, "mine"]);
});

test("a login is seen without asking a model", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  connectClis(sandbox, ALL_CLIS);
  const statuses = await inspectHarnesses(settingsOf(sandbox));
  // Codex has a provider of the user's own here, which needs no login.
  expect(statuses.map(({ login }) => login)).toEqual(["unknown", ...Array(6).fill("logged-in")]);
  expect(readyClis(statuses)).toEqual(expect.arrayContaining(ALL_CLIS));
  expect(sandbox.server.requests).toEqual([]);
});

test.each([
  ["logged-out", undefined, {}],
  ["logged-out", "oauth-personal", {}],
  ["logged-out", "oauth-personal", { GEMINI_API_KEY: "dummy" }],
  ["logged-out", undefined, { GOOGLE_GENAI_USE_GCA: "true" }],
  ["unknown", "oauth-personal", { GOOGLE_CLOUD_PROJECT: "licensed" }],
  ["logged-in", "gemini-api-key", { GEMINI_API_KEY: "dummy" }],
])("gemini with a stored Google login is %s under the method %p and %j", async (state, selectedType, env) => {
  await using sandbox = await createSandbox({ opencode: false });
  sandbox.write(join(sandbox.home, ".gemini/oauth_creds.json"), {});
  sandbox.write(join(sandbox.home, ".gemini/settings.json"), { security: { auth: { selectedType } } });
  expect(gemini.loginState({ env: { HOME: sandbox.home, ...env } })).toBe(state);
});

test("a classic token is no login for copilot", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  sandbox.write(join(sandbox.home, ".copilot/config.json"), {});
  const stateWith = (GH_TOKEN) => copilot.loginState({ env: { HOME: sandbox.home, GH_TOKEN } });
  expect(["ghp_dummy", "github_pat_dummy"].map(stateWith)).toEqual(["unknown", "logged-in"]);
});

test("doctor and a run say whether claude bills a key or the subscription", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  connectClis(sandbox, ["claude"]);
  const login = { accessToken: "dummy", expiresAt: Date.now() + 1e9, scopes: ["user:inference"] };
  sandbox.write(join(sandbox.home, ".claude/.credentials.json"), {
    claudeAiOauth: { ...login, subscriptionType: "max" },
  });
  const settings = settingsOf(sandbox);
  async function told() {
    const status = (await inspectHarnesses(settings)).find(({ name }) => name === "claude");
    const request = { mode: "compare", task: "t", models: ["claude"] };
    const { warnings } = (await createService().plan(openWorkspace({ ...settings, config: {} }), request)).run;
    return [doctorLine(status, { harnesses: ["claude"], models: [] }).message, ...warnings];
  }

  expect(await told()).toEqual([
    expect.stringContaining("billed to ANTHROPIC_API_KEY"),
    expect.stringContaining("claude bills the account behind ANTHROPIC_API_KEY"),
  ]);
  delete sandbox.env.ANTHROPIC_API_KEY;
  expect(await told()).toEqual([expect.stringContaining("billed to your max subscription")]);
});

test("a CLI that cannot start on this Node is a problem, and a missing one has its install line", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  sandbox.env.PATH = [toolBin("node18"), toolBin("pi")].join(delimiter);
  const statuses = await inspectHarnesses(settingsOf(sandbox));
  expect(statuses.find(({ name }) => name === "pi").problem).toContain("pi exited with code 1");
  expect(statuses.find(({ name }) => name === "codex").fix).toBe("npm install -g @openai/codex");
});

test.each([
  ["claud", {}, 'Unknown harness "claud". Did you mean "claude"?'],
  ["constructor", config, "one of opencode, codex, gemini, pi, copilot, claude, qwen, kimi, mine, gone."],
  ["codex", { harnesses: { codex: { command: ["cat"] } } }, "has the name of a built-in harness"],
])("%s is no harness", async (name, config, words) => {
  await using sandbox = await createSandbox({ opencode: false });
  expect(() => createHarnesses(settingsOf(sandbox, { config })).get(name)).toThrow(words);
});

test("under --untrusted, an unknown harness says whose config counts", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  const harnesses = createHarnesses({ ...settingsOf(sandbox), untrusted: true });
  expect(() => harnesses.get("mine")).toThrow("With --untrusted, only your own config can add one.");
});

test("with no CLI ready, a custom command that is installed is offered", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  const advice = waysToStart(await inspectHarnesses(settingsOf(sandbox, { config })));
  expect(advice).toContain("seat your own command with -m mine");
});

test("a CLI's start is remembered until its package changes, and a failed one never", async () => {
  await using sandbox = await createSandbox({ opencode: false });
  const folder = join(sandbox.home, "node_modules", gemini.package);
  const program = sandbox.write(join(folder, "gemini"), `#!/bin/sh\ncat "${sandbox.work}/version"\n`);
  chmodSync(program, 0o755);
  sandbox.env.PATH = [folder, sandbox.env.PATH].join(delimiter);
  const status = async () => (await inspectHarnesses(settingsOf(sandbox))).find(({ name }) => name === "gemini");

  expect((await status()).problem).toContain("No such file");
  sandbox.write("version", "1.0.0");
  expect(await status()).toMatchObject({ version: "1.0.0" });
  sandbox.write("version", "2.0.0");
  expect(await status()).toMatchObject({ version: "1.0.0" });
  sandbox.write(join(folder, "package.json"), { version: "2.0.0" });
  expect(await status()).toMatchObject({ version: "2.0.0" });
});
