import { describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { configFor } from "../../src/council/request.ts";
import { listFreeModels } from "../../src/council/seating/free-models.ts";
import { rootOf } from "../../src/council/seating/local-models.ts";
import { probeAll } from "../../src/council/seating/probe.ts";
import { seatCouncil } from "../../src/council/seating/seating.ts";
import { listed, serveJson } from "../support/catalogs.ts";
import { check } from "../support/property.ts";
import { CATALOG, connect, createWorld, TIER_REFUSAL } from "../support/setup-scope.ts";

async function prepare(world, request = {}) {
  const { workspace, harnesses } = world.scope();
  const config = configFor(workspace.config, request);
  const scope = { workspace, config, harnesses, tools: "none", signal: new AbortController().signal };
  const needs = { task: "A task", paths: [], hasRoles: true, hasChair: true };
  const seated = await seatCouncil({ mode: "advise", task: "A task", ...request }, needs, scope);
  return { ...seated, models: [...seated.seats, seated.chairSeat].map(({ model }) => model) };
}

const FREE = { cost: { input: 0, output: 0 } };
const ALL_DEFAULT = Array(5).fill("paid/default");

const BY_PRESET = { preset: "free" };

describe("a run with no model named", () => {
  test("sends nothing to a free model or fallback unasked, and fetches no catalog", async () => {
    using world = createWorld([...connect("opencode", "openrouter"), { id: "paid/default" }]);
    const { models, seats } = await prepare(world);
    expect([models, seats.flatMap(({ fallbacks }) => fallbacks), world.catalogs.asked]).toEqual([ALL_DEFAULT, [], []]);
  });

  test("with the preset free picks connected free models, says which, and asks and writes nothing", async () => {
    using world = createWorld([...connect("opencode", "openrouter"), { id: "paid/default" }]);
    const { models, seats, warnings } = await prepare(world, { ...BY_PRESET, overrides: { runs: { save: false } } });
    expect(models).toEqual([
      "openrouter/one/ant",
      "opencode/eta",
      "openrouter/two/bee",
      "opencode/theta",
      "opencode/zeta",
    ]);
    expect(seats[0].fallbacks).toContain("openrouter/three/cat");
    expect(seats[0].fallbacks).not.toContain("paid/default");
    for (const model of models) expect(warnings[0].message).toContain(model);
    expect([world.asked, readdirSync(world.cwd), existsSync(join(world.env.HOME, ".cache"))]).toEqual([[], [], false]);
  });

  test("leaves out what OpenCode prices, and what only OpenCode calls free", async () => {
    using world = createWorld([
      { id: "opencode/zeta", free: false },
      { id: "other/unpriced", free: true },
    ]);
    await expect(prepare(world, BY_PRESET)).rejects.toThrow("no free model");
  });

  test("keeps away from a provider that has refused", async () => {
    using world = createWorld(connect("opencode", "openrouter"), () => ({
      code: "PROVIDER_REFUSED",
      message: TIER_REFUSAL,
    }));
    await probeAll(world.scope(), ["opencode/zeta"]);
    const { models, seats } = await prepare(world, BY_PRESET);
    expect([...models, ...seats[0].fallbacks].filter((model) => !model.startsWith("openrouter/"))).toEqual([]);
  });

  test("uses the default that the user has set in OpenCode, without the network", async () => {
    using world = createWorld(connect("opencode"));
    world.write("opencode.json", { model: "paid/default" });
    expect([(await prepare(world)).models, world.catalogs.asked]).toEqual([ALL_DEFAULT, []]);
  });

  test("does not wait for a catalog that hangs", async () => {
    using world = createWorld([{ id: "own/gratis", free: true }]);
    world.write("opencode.json", { provider: { own: { models: { gratis: FREE } } } });
    world.catalogs.answers["/models.dev"] = () => new Promise(() => {});
    expect(new Set((await prepare(world, BY_PRESET)).models)).toEqual(new Set(["own/gratis"]));
  });
});

describe("local models", () => {
  test("count only where their server answers and has them", async () => {
    using up = serveJson({ "/v1/models": { data: [{ id: "served" }, { id: "mine:latest" }] } });
    const down = serveJson({});
    down[Symbol.dispose]();
    using world = createWorld([
      ...["studio/served", "studio/absent", "own/mine"].map((id) => ({ id, baseUrl: `${up.url}/v1` })),
      { id: "off/served", baseUrl: `${down.url}/v1` },
    ]);
    const local = { api: `${down.url}/v1`, models: { served: listed(), absent: listed() } };
    world.catalogs.answers["/models.dev"] = { ...CATALOG, studio: local, off: local, unconnected: local };
    world.write("opencode.json", { providers: { own: { models: { mine: { cost: [FREE.cost] } } } } });
    const { models } = await listFreeModels(world.scope());
    expect(models.filter(({ providerID }) => !(providerID in CATALOG)).map(({ id }) => id)).toEqual([
      "studio/served",
      "own/mine",
    ]);
  });

  test("--local-only picks only them, and refuses any other seat or fallback", async () => {
    using server = serveJson({});
    const here = ["ollama/small", "ollama/big:120b-cloud"].map((id) => ({
      id,
      baseUrl: `${server.url}/v1`,
      contextWindow: 4096,
    }));
    const lookalike = { id: "far/away", baseUrl: "http://127.0.0.1.example.test/v1" };
    using world = createWorld([...connect("opencode"), ...here, lookalike]);
    world.write("opencode.json", { provider: { ollama: { models: { small: FREE, "big:120b-cloud": FREE } } } });
    const localOnly = (request, overrides = {}) =>
      prepare(world, { ...request, overrides: { localOnly: true, ...overrides } });

    const { models, chairSeat } = await localOnly({});
    expect(new Set([...models, ...chairSeat.fallbacks])).toEqual(new Set(["ollama/small"]));
    expect(world.catalogs.asked).toEqual([]);
    for (const other of ["far/away", "ollama/big:120b-cloud", "opencode/zeta", "ollama/unknown", "claude:opus"]) {
      const named = { models: ["ollama/small#high"] };
      await expect(localOnly({ models: ["ollama/small", other] })).rejects.toThrow(`\n  ${other} `);
      await expect(localOnly(named, { fallbackModels: [other] })).rejects.toThrow(other);
      await expect(localOnly(named, { chair: { model: other } })).rejects.toThrow(other);
    }
  });

  test("--local-only refuses what Ollama passes on under any name, and a server that does not say", async () => {
    const remote_host = "https://ollama.com:443";
    using server = serveJson({
      "/api/tags": { models: [{ name: "small:latest" }, { name: "copy:latest", remote_host }] },
    });
    const baseUrl = `${server.url}/v1`;
    const names = ["copy", "Copy:latest", "small"];
    using world = createWorld([
      ...names.map((name) => ({ id: `ollama/${name}`, baseUrl })),
      { id: "ollama/alias", apiName: "copy", baseUrl },
    ]);
    world.write("opencode.json", { provider: { ollama: { models: { copy: FREE, small: FREE } } } });
    const localOnly = (...models) => prepare(world, { models, overrides: { localOnly: true } });

    expect(new Set((await localOnly()).models)).toEqual(new Set(["ollama/small"]));
    for (const model of ["ollama/copy", "ollama/Copy:latest", "ollama/alias"]) {
      await expect(localOnly(model)).rejects.toThrow(`${model} runs in the cloud`);
    }
    server.answers["/api/tags"] = () => new Response("", { status: 500 });
    await expect(localOnly("ollama/small")).rejects.toThrow("could not be checked with its server: HTTP 500");
  });

  test("a server's address is read as people write it", () => {
    const written = ["box", ":9", "0.0.0.0:9", "[::1]", "https://box/v1/", " http://box:9/ollama "];
    expect(written.map((address) => rootOf(address, 7))).toEqual([
      "http://box:7",
      "http://127.0.0.1:9",
      "http://127.0.0.1:9",
      "http://[::1]:7",
      "https://box",
      "http://box:9/ollama",
    ]);
    expect(rootOf("box/ollama", 7)).toBe("http://box:7/ollama");
    check(
      fc.property(
        fc.domain(),
        fc.integer({ min: 81, max: 65_535 }),
        fc.constantFrom("", "http://"),
        fc.constantFrom("", "/", "/v1"),
        (host, port, scheme, path) => {
          expect(rootOf(`${scheme}${host}:${port}${path}`, 7)).toBe(`http://${host}:${port}`);
        },
      ),
    );
  });
});
