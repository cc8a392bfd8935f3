import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readJsonc } from "../../src/config/edit-jsonc.ts";
import { probeAll } from "../../src/council/seating/probe.ts";
import { describeCouncil } from "../../src/council/seating/seats.ts";
import { applyInit, planInit, renderInit } from "../../src/setup/init/plan.ts";
import { serveJson } from "../support/catalogs.ts";
import { connect, createWorld, TIER_REFUSAL } from "../support/setup-scope.ts";

const refused = { code: "PROVIDER_REFUSED", message: TIER_REFUSAL };

async function init(world, options = {}) {
  const plan = await planInit(world.scope(), { council: "free", ...options });
  applyInit(plan);
  return plan;
}

/** The models that a run would now have: the experts', then the chair's. */
function seated(world) {
  const { experts, chair } = describeCouncil(world.scope().workspace);
  return [...experts, chair].map(({ model }) => model);
}

const json = (world, name) => readJsonc(join(world.cwd, name));

describe("probing", () => {
  test("goes down the list until there is enough, past a provider that refuses and a model that fails", async () => {
    const failures = { "opencode/zeta": refused, "openrouter/two/bee": { code: "EXIT_ERROR", message: "Broken" } };
    using world = createWorld(connect("opencode", "openrouter"), (model) => failures[model]);
    const plan = await init(world);

    expect(seated(world).map((id) => id.split("/")[2])).toEqual(["cat", "dog", "eel", "fox", "ant"]);
    expect(json(world, "consilium.config.json").fallbackModels).toEqual(
      ["seven/gnu", "eight/hen", "nine/ibis"].map((name) => `openrouter/${name}`),
    );
    expect(world.asked.filter(({ model }) => model.startsWith("opencode/"))).toHaveLength(1);
    expect(new Set(world.asked.map(({ tools }) => tools))).toEqual(new Set(["read"]));
    expect(renderInit(plan).match(/train on/g)).toHaveLength(1);
  });

  test("asks no more models than it needs, and spreads them over providers", async () => {
    using world = createWorld(connect("opencode", "openrouter"));
    await init(world);
    expect(world.asked).toHaveLength(8);
    expect(seated(world)).toEqual([
      "openrouter/one/ant",
      "opencode/eta",
      "openrouter/two/bee",
      "opencode/theta",
      "opencode/zeta",
    ]);
  });

  test("with too few, seats are shared and the causes and the next step are told", async () => {
    using world = createWorld(connect("opencode"), (model) =>
      model === "opencode/eta" ? { code: "RATE_LIMITED", message: "Slow down" } : undefined,
    );
    const { warnings } = await init(world);
    expect(new Set(seated(world))).toEqual(new Set(["opencode/zeta", "opencode/theta"]));
    expect(warnings.join()).toMatch(
      /Only 2 free models for 5 seats.*opencode\/eta \(RATE_LIMITED\): Slow down.*OPENROUTER_API_KEY.*--force/s,
    );
  });

  test("with none nothing is written, and --no-verify then avoids the provider too", async () => {
    using world = createWorld(connect("opencode"), () => refused);
    await expect(init(world)).rejects.toThrow(TIER_REFUSAL);
    await expect(init(world, { verify: false })).rejects.toThrow("No free model is available");
    expect(readdirSync(world.cwd)).toEqual([]);
    expect(world.asked).toHaveLength(1);
  });

  test("a silent model times out, a refusal covers its provider, and a regional rule does not", async () => {
    const failures = {
      "a/silent": "silent",
      "b/1": refused,
      "c/1": { ...refused, message: "Not available in your region" },
    };
    using world = createWorld([], (model) => failures[model]);
    const probes = await probeAll(world.scope(), ["a/silent", "b/1", "b/2", "c/1", "c/2"], { timeoutMs: 20 });
    expect(probes.map(({ errorCode }) => errorCode)).toEqual([
      "TIMEOUT",
      "PROVIDER_REFUSED",
      "PROVIDER_REFUSED",
      "PROVIDER_REFUSED",
      undefined,
    ]);
    expect(probes[2].error).toStartWith("Not asked");
    expect(world.asked.map(({ model }) => model)).not.toContain("b/2");
  });

  test("under localOnly no other model is asked", async () => {
    using server = serveJson({});
    using world = createWorld([...connect("openrouter"), { id: "here/m", baseUrl: `${server.url}/v1` }]);
    world.write("consilium.json", { localOnly: true });
    await expect(init(world)).rejects.toThrow("init --local");
    expect(await probeAll(world.scope(), ["openrouter/one/ant", "here/m"])).toMatchObject([
      { ok: false, error: expect.stringContaining("does not run on this machine") },
      { ok: true },
    ]);
    expect(world.asked.map(({ model }) => model)).toEqual(["here/m"]);
  });
});

describe("the files", () => {
  test("keep comments and existing models, a second init changes nothing, and --force replaces", async () => {
    using world = createWorld(connect("openrouter"));
    const mine =
      '{\r\n\t// mine\r\n\t"agent": {\r\n\t\t"arch": { "model": "openrouter/one/ant", "variant": "high" } // stays\r\n';
    world.write("opencode.jsonc", `${mine}\t}\r\n}\r\n`);
    world.write(".consiliumrc", {
      experts: [{ name: "arch" }, { name: "ux", harness: "codex" }, { name: "ba" }, { name: "sec" }],
    });
    await init(world);
    expect(seated(world)).toEqual([
      "openrouter/one/ant#high",
      "codex",
      "openrouter/three/cat",
      "openrouter/four/dog",
      "openrouter/two/bee",
    ]);
    expect(world.read("opencode.jsonc")).toStartWith(mine.replace(" } //", " }, //"));
    expect(world.read("opencode.jsonc")).not.toMatch(/[^\r]\n/);

    world.asked.length = 0;
    expect((await init(world)).changes.map(({ outcome }) => outcome)).toEqual(["unchanged", "unchanged"]);
    expect(world.asked).toEqual([]);

    await init(world, { force: true });
    expect(seated(world).map((id) => id.split("/")[2])).toEqual(["bee", "cat", "dog", "eel", "ant"]);
    expect(readdirSync(world.cwd).sort()).toEqual([".consiliumrc", "opencode.jsonc"]);
  });

  test("an agent in both sections is updated in both, and new ones follow the file's shape", async () => {
    using world = createWorld(connect("openrouter"));
    world.write("opencode.json", { agent: { arch: { model: "a/old" } }, agents: { arch: { model: "b/old" } } });
    await init(world, { force: true });
    const { agent, agents } = json(world, "opencode.json");
    expect(agent).toEqual({ arch: { model: "openrouter/two/bee" } });
    expect(agents.arch).toEqual(agent.arch);
    expect(Object.keys(agents)).toEqual(["arch", "ux", "ba", "sec", "consilium"]);
  });

  test("--native-v2 migrates an agent unless it has a field that only V1's shape holds", async () => {
    using world = createWorld(connect("openrouter"));
    const stay = {
      ux: { model: "a/b", tools: { bash: false } },
      ba: { model: "a/b", temperature: 0 },
      sec: { model: "a/b", permission: {} },
    };
    world.write("opencode.json", { agent: { arch: { model: "a/b", variant: "high", prompt: "Mine" }, ...stay } });
    const { warnings } = await init(world, { nativeV2: true });
    const { agent, agents } = json(world, "opencode.json");
    expect(agent).toEqual(stay);
    expect(agents.arch).toEqual({ model: "a/b#high", system: "Mine" });
    expect(warnings).toHaveLength(3);
  });

  test("only this folder's are written, or with --global the user's; a higher layer is pointed out", async () => {
    using world = createWorld(connect("openrouter"));
    world.write("../opencode.json", "{}");
    await init(world, { global: true });
    expect(readdirSync(world.cwd)).toEqual([]);
    expect(seated(world).at(-1)).toBe("openrouter/one/ant");

    world.write(".opencode/opencode.json", { agent: { sec: { model: "a/b" } } });
    expect((await init(world)).warnings).toEqual([expect.stringContaining("overrules the model of sec")]);
    expect(world.read("../opencode.json")).toBe("{}");

    world.write(".opencode/opencode.json", {});
    world.write(".opencode/agents/ux.md", "---\nmodel: a/b\n---\nBe kind.");
    world.write(".opencode/agents/ba.md", "Be brief.");
    expect((await init(world)).warnings).toEqual([expect.stringContaining("ux.md overrules the model of ux")]);
  });

  test.each([
    [{ model: "paid/chair" }],
    [{ harness: "claude" }],
    [{ harness: "claude", model: "opus", fallbackModels: ["paid/spare"] }],
  ])("no model of the user's own config stays in a folder's council, with the chair %j", async (chair) => {
    using world = createWorld(connect("opencode"));
    world.write("../.config/consilium/config.json", { chair, fallbackModels: ["paid/spare"] });
    await init(world, { force: true });
    const council = await world.council();
    expect(council.chair.model).toBe("opencode/zeta");
    expect(council.models.toSorted()).toEqual(["opencode/eta", "opencode/theta", "opencode/zeta"]);
  });

  test("--force replaces a seat's own fallbacks too", async () => {
    using world = createWorld(connect("opencode"));
    world.write("consilium.json", { experts: [{ name: "sec", fallbackModels: ["paid/spare"] }] });
    await init(world, { force: true });
    expect((await world.council()).experts[0].fallbacks).toEqual([]);
  });

  test("an agent that is disabled is left alone, and its seat gets a model all the same", async () => {
    using world = createWorld(connect("openrouter"));
    const arch = { disable: true, model: "paid/mine" };
    world.write("opencode.json", { agent: { arch } });
    await init(world);
    expect([seated(world)[0], json(world, "opencode.json").agent.arch]).toEqual(["openrouter/two/bee", arch]);
  });

  test("agents that lose their seats are named", async () => {
    using world = createWorld(connect("openrouter"));
    world.write("opencode.json", { agent: { dba: {}, sec: {}, ops: {} } });
    expect((await init(world)).warnings).toEqual([expect.stringContaining("leaves out dba, ops.")]);
  });

  test("--local names what it keeps that is not local", async () => {
    using world = createWorld([]);
    const experts = ["arch", "ux", "ba", "sec"].map((name) => ({ name, model: "here/m" }));
    world.write("opencode.json", { provider: { here: { options: { baseURL: `${world.catalogs.url}/v1` } } } });
    world.write("consilium.json", {
      experts: [...experts, { name: "dba" }],
      chair: { model: "far/chair" },
      fallbackModels: ["here/n", "codex"],
    });
    expect((await init(world, { council: "local" })).warnings).toEqual([
      expect.stringContaining("not local: far/chair, codex."),
      expect.stringContaining("No local model is set for dba."),
    ]);
  });

  test("the models also go to Consilium's config where OpenCode's file is not read", async () => {
    using world = createWorld(connect("openrouter"));
    world.write("other.json", {});
    world.write("consilium.json", { opencodeConfigPath: "other.json" });
    await init(world);
    expect(seated(world)).not.toContain(null);
  });

  test("one that cannot be parsed stops init before any probe or write", async () => {
    using world = createWorld(connect("openrouter"));
    world.write("opencode.json", '{\n"agent": {');
    await expect(init(world)).rejects.toThrow("opencode.json:2");
    expect([world.asked, readdirSync(world.cwd), world.read("opencode.json")]).toEqual([
      [],
      ["opencode.json"],
      '{\n"agent": {',
    ]);
  });

  test("a plan writes nothing, and shows none of the user's keys", async () => {
    using world = createWorld(connect("openrouter"));
    world.write("opencode.json", { provider: { x: { options: { apiKey: "secret" } } } });
    const { opencode } = await planInit(world.scope(), { council: "free", verify: false });
    expect(Object.keys(opencode)).toEqual(["agent"]);
    expect(Object.keys(opencode.agent)).toHaveLength(5);
    expect([world.asked, existsSync(join(world.cwd, "consilium.config.json"))]).toEqual([[], false]);
  });

  test("a starter config seats who sits today, and is not overwritten unasked", async () => {
    using world = createWorld([]);
    world.write("opencode.json", { agent: { dba: {}, ops: {} } });
    await init(world, { council: "starter" });
    expect(world.scope().workspace).toMatchObject({ warnings: [], expertsConfigured: true });
    expect(json(world, "consilium.config.json").experts).toEqual([{ name: "dba" }, { name: "ops" }]);
    world.write("consilium.config.json", "{} // mine");
    await init(world, { council: "starter" });
    expect(world.read("consilium.config.json")).toBe("{} // mine");
  });

  test("the user's own slash command stays unless forced", async () => {
    using world = createWorld([]);
    world.write("opencode.json", { commands: { consilium: { template: "Mine" } } });
    expect((await init(world, { council: undefined, command: true })).warnings).toHaveLength(1);
    expect(json(world, "opencode.json").commands.consilium.template).toBe("Mine");
    await init(world, { council: undefined, command: true, force: true });
    expect(json(world, "opencode.json").commands.consilium.template).toContain("consilium_run");
    expect(readdirSync(world.cwd)).toEqual(["opencode.json"]);
  });
});
