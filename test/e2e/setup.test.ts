import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { serveCatalogs } from "../support/catalogs.ts";
import { connectClis, installClis } from "../support/clis.ts";
import { changeGlobalConfig } from "../support/opencode.ts";
import { BINARY, createSandbox, until } from "../support/sandbox.ts";
import { CATALOG, FREE_MODELS, TIER_REFUSAL } from "../support/setup-scope.ts";
import { expectInitFreeLoads, expectInitLocalRuns, KEY, redirected } from "./on-opencode.ts";

const freeTierRefuses = ({ model }) =>
  FREE_MODELS.opencode.includes(model) ? { status: 403, error: TIER_REFUSAL } : `From ${model}.`;

test("the first hour: the free tier refuses, and another provider makes a council", async () => {
  await using box = await createSandbox({ opencode: "v2", script: freeTierRefuses });
  using catalogs = serveCatalogs(CATALOG);
  Object.assign(box.env, catalogs.env);
  box.write(join(box.home, ".config/opencode/opencode.json"), { provider: { opencode: redirected(box, "opencode") } });

  const refused = await box.run(["init", "--free"]);
  expect(refused.stderr).toMatch(
    new RegExp(`${TIER_REFUSAL}.*opencode auth login.*OPENROUTER_API_KEY.*init --free`, "s"),
  );
  expect([refused.code, box.server.requests.length, readdirSync(box.work)]).toEqual([1, 1, []]);
  expect(box.server.requests[0].tools).toEqual([]);

  box.env.OPENROUTER_API_KEY = KEY;
  changeGlobalConfig(box, ({ provider }) => Object.assign(provider, { openrouter: redirected(box, "openrouter") }));
  const init = await box.run(["init", "--free"]);
  expect(init).toMatchObject({ code: 0, stdout: expect.stringContaining("openrouter/one/ant") });

  const run = await box.run(["--json", "Design a rate limiter"]);
  const answers = [...run.json.experts, run.json.chair].map(({ text }) => text);
  expect(answers).toEqual(["two/bee", "three/cat", "four/dog", "five/eel", "one/ant"].map((id) => `From ${id}.`));
  expect(box.server.requestsTo("zeta")).toHaveLength(1);
  await until(() => box.processes().length === 0);
});

test("init --free adds agents and a command that OpenCode loads, and keeps the user's comments", () =>
  expectInitFreeLoads("v2"));

test("init --local adds the provider with the window that the server really gives", () => expectInitLocalRuns("v2"));

test("with the preset free a run picks free models, survives the refusal, and models remembers it", async () => {
  await using box = await createSandbox({ opencode: "v2", script: freeTierRefuses });
  using catalogs = serveCatalogs(CATALOG);
  Object.assign(box.env, catalogs.env, { OPENROUTER_API_KEY: KEY });
  const provider = { opencode: redirected(box, "opencode"), openrouter: redirected(box, "openrouter") };
  box.write(join(box.home, ".config/opencode/opencode.json"), { provider });

  const run = await box.run(["--json", "--preset", "free", "Design a rate limiter"]);
  expect(run.stderr).toContain("this run uses free ones: openrouter/one/ant, opencode/eta,");
  const answered = [...run.json.experts, run.json.chair].filter(({ success }) => success).map(({ model }) => model);
  expect([new Set(answered).size, readdirSync(box.work)]).toEqual([5, []]);

  const { stdout } = await box.run(["models", "--verify", "--explain"]);
  expect(stdout).toMatch(
    /^openrouter\/one\/ant +0\.\d+ +500k +yes +ok, .* 1 of 1 answered.*\n +context 0\.254, tools 0\.200/m,
  );
  expect(stdout).toMatch(/^nvidia\/kite .* no \(NVIDIA_API_KEY\)$/m);
  expect(stdout).toMatch(/^opencode\/zeta .* failed +0 of 1 answered, sidelined: its provider refused$/m);
  expect(catalogs.asked).toHaveLength(2);
});

test("doctor gives each finding with its fix, calls no model unasked, and shows no key", async () => {
  await using box = await createSandbox({
    opencode: "v2",
    script: ({ model }) => (model === "m2" ? { status: 404, error: "Model not found" } : "OK"),
  });
  box.env.OPENROUTER_API_KEY = KEY;
  const clean = await box.run(["doctor"]);
  expect(clean.stdout).toMatch(/^✓ \[opencode-cli\] OpenCode 2\.\d+\.\d+ \(V2\).*0 failed: PASS\n$/ms);
  expect([clean.code, box.server.requests, clean.stdout.includes(KEY)]).toEqual([0, [], false]);

  const experts = ["mock/m1", "mock/m2", "mock/gone", "nvidia/kite"].map((model, index) => ({
    name: `e${index}`,
    model,
  }));
  box.write("consilium.json", { experts, timeouts: { expert: "1s" }, consensos: true, standalone: false });
  box.write("opencode.json", { agents: { x: { permission: {} } } });
  const { code, json } = await box.run(["doctor", "--json", "--verify"]);
  const findings = json.checks.filter(({ status }) => status !== "ok");
  expect(findings.map(({ status, id }) => `${status} ${id}`)).toEqual([
    "warn config-file",
    "warn timeouts",
    "warn opencode-v2-compat",
    "warn standalone",
    "fail models-known",
    "fail provider-logins",
    ...Array(3).fill("fail models-answer"),
  ]);
  expect(findings.slice(4, 6).map(({ hint }) => hint)).toEqual([
    expect.stringContaining("init --free --force"),
    expect.stringContaining("NVIDIA_API_KEY"),
  ]);
  expect([code, json.verdict]).toEqual([1, "FAIL"]);
});

describe("without OpenCode", () => {
  test("doctor shows the council that a run would seat, and init saves it", async () => {
    await using box = await createSandbox({ opencode: false });
    connectClis(box, ["codex"]);
    installClis(box, ["claude"]);
    const doctor = await box.run(["doctor"]);
    expect(doctor.stdout).toStartWith("Ready. Next: run `consilium review`");
    expect(doctor.stdout).toMatch(/^! \[experts-config\] Every expert is codex/m);
    expect(doctor.stdout).toMatch(/^✓ \[harnesses\] codex \d+\.\d+\.\d+ at .*, its own tools are turned off$/m);
    expect(doctor.stdout).toMatch(/^! \[harnesses\] claude .*not logged in/m);
    expect(doctor.stdout).toMatch(/^- \[harnesses\] gemini is not installed/m);
    expect(doctor.stdout).not.toMatch(/^✓.*(not installed|OpenCode)/m);

    const init = await box.run(["init"]);
    expect(init).toMatchObject({ code: 0, stderr: expect.stringContaining("Left out claude: it is logged out") });
    expect(JSON.parse(box.read("consilium.config.json"))).toMatchObject({ models: ["codex"], missingSeats: "replace" });
    const { experts, chair } = (await box.run(["--list-agents", "--json"])).json;
    expect([...experts, chair].map(({ model }) => model)).toEqual(Array(5).fill("codex"));
    expect([doctor.code, box.server.requests, existsSync(join(box.work, "opencode.json"))]).toEqual([0, [], false]);
  });

  test("models judges by variables, and doctor goes on past a broken config", async () => {
    await using box = await createSandbox({ opencode: false });
    using catalogs = serveCatalogs(CATALOG);
    const env = { ...catalogs.env, NVIDIA_API_KEY: KEY };
    const { json } = await box.run(["models", "--available", "--json"], { env });
    expect(json.models.map(({ id }) => id)).toEqual(["opencode/zeta", "opencode/eta", "opencode/theta", "nvidia/kite"]);
    const dry = await box.run(["init", "--free", "--no-verify", "--dry-run"], { env });
    expect([dry.json.opencode.agent.consilium.model, readdirSync(box.work)]).toEqual(["opencode/zeta", []]);

    box.write("consilium.json", '{\n"retry": 3}');
    const doctor = await box.run(["doctor"]);
    expect(doctor.stdout).toMatch(
      /^Not ready\. \S*consilium\.json:2.*✗ \[opencode-cli\].*npm install.*✗ \[config-file\] \S*consilium\.json:2.*\[auto-approve\]/s,
    );
    expect(doctor.code).toBe(1);
  });
});

test("in a terminal, plain init asks", async () => {
  await using box = await createSandbox({ opencode: "v2" });
  let screen = "";
  await using terminal = new Bun.Terminal({
    cols: 100,
    rows: 30,
    data: (_, bytes) => {
      screen += Buffer.from(bytes);
    },
  });
  const child = Bun.spawn([BINARY, "init"], { cwd: box.work, env: { ...box.env, TERM: "xterm" }, terminal });
  for (const [question, key] of [
    ["starter config", "\x1b[A"],
    ["", "\r"],
    ["every folder", "\x1b[B"],
    ["", "\r"],
  ]) {
    await until(() => screen.includes(question), `the question with "${question}"`);
    terminal.write(key);
  }
  expect(await child.exited).toBe(0);
  expect(JSON.parse(box.read(join(box.home, ".config/consilium/config.json"))).experts).toHaveLength(4);
  expect(readdirSync(box.work)).toEqual([]);
});
