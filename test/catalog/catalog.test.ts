import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadCatalog } from "../../src/catalog/catalog.ts";
import { proxyFor } from "../../src/platform/http.ts";
import { provider, routed, serveCatalogs, serveJson, temporaryHome } from "../support/catalogs.ts";

function setUp() {
  const home = temporaryHome();
  const server = serveCatalogs({ p: provider("KEY", ["one"]) }, { data: [routed("a/two")] });
  const cache = join(home.env.HOME, "cache.json");
  const env = { ...home.env, ...server.env, CONSILIUM_MODELS_CACHE: cache };
  const load = async (options = {}) => {
    const catalog = await loadCatalog({ env, ...options });
    return {
      ...catalog,
      ids: catalog.offers.filter(({ source }) => source !== "builtin").map(({ modelID }) => modelID),
    };
  };
  const dispose = () => [home, server].map((each) => each[Symbol.dispose]());
  return { server, cache, env, load, [Symbol.dispose]: dispose };
}

test("both sources are asked at once, then served from the cache until it is old", async () => {
  using world = setUp();
  const second = Promise.withResolvers();
  const { "/models.dev": modelsDev, "/openrouter": openrouter } = world.server.answers;
  world.server.answers["/models.dev"] = () => second.promise.then(() => Response.json(modelsDev));
  world.server.answers["/openrouter"] = () => second.resolve() ?? Response.json(openrouter);

  const first = await world.load();
  expect(first).toMatchObject({ ids: ["one", "a/two"], fromCache: false, warnings: [] });
  expect(await world.load()).toMatchObject({ ids: first.ids, fromCache: true, fetchedAt: first.fetchedAt });
  expect(world.server.asked).toHaveLength(2);
  expect((await world.load({ cacheTtlMs: 0 })).fromCache).toBe(false);
  await world.load({ cacheTtlMs: 0, offline: true });
  expect(world.server.asked).toHaveLength(4);
});

test.each([
  ["HTTP 503", () => new Response("down", { status: 503 })],
  ["the answer is not JSON", () => new Response("<html>Sign in to the network</html>")],
  ["the answer lists no providers", () => Response.json({})],
])("after %s the good cache is used and kept, and its age is told", async (cause, answer) => {
  using world = setUp();
  await world.load();
  const stored = JSON.parse(readFileSync(world.cache, "utf8"));
  stored.sources["models.dev"].fetchedAt -= 30 * 3_600_000;
  writeFileSync(world.cache, JSON.stringify(stored));
  world.server.answers["/models.dev"] = answer;
  world.server.answers["/openrouter"] = { data: [routed("a/three")] };

  const catalog = await world.load({ forceRefresh: true });
  expect(catalog.ids).toEqual(["one", "a/three"]);
  expect(catalog.warnings).toEqual([expect.stringMatching(`^Cannot load models.dev: ${cause}; .* is 30 h`)]);
  expect(JSON.parse(readFileSync(world.cache, "utf8")).sources["models.dev"]).toEqual(stored.sources["models.dev"]);
});

test("an answer that stalls after its headers times out, and the curated list stands in", async () => {
  using world = setUp();
  const stall = () => new Response(new ReadableStream({ start: (stream) => stream.enqueue("{") }));
  Object.assign(world.server.answers, { "/models.dev": stall, "/openrouter": stall });
  const catalog = await world.load({ timeoutMs: 100 });
  expect(catalog.sources[0]).toMatchObject({ ok: false, error: "no answer within 0.1 s; it has no cache" });
  expect(catalog.sources[2].count).toBe(catalog.offers.length);
  expect(catalog.offers.length).toBeGreaterThan(10);
});

test("a damaged cache is replaced, a newer one is left alone, and an unwritable one only warns", async () => {
  using world = setUp();
  writeFileSync(world.cache, '{"version": 2, "sour');
  expect(await world.load()).toMatchObject({ ids: ["one", "a/two"], warnings: [] });
  expect((await world.load()).fromCache).toBe(true);

  writeFileSync(world.cache, '{"version": 3}');
  expect((await world.load()).warnings).toEqual([expect.stringContaining("from a newer Consilium")]);
  expect(readFileSync(world.cache, "utf8")).toBe('{"version": 3}');

  world.env.CONSILIUM_MODELS_CACHE = join(world.cache, "below-a-file.json");
  expect(await world.load()).toMatchObject({
    ids: ["one", "a/two"],
    warnings: [expect.stringContaining("Cannot write")],
  });
});

test("a download goes through the proxy, except to loopback", async () => {
  using world = setUp();
  using proxy = serveJson({ "/api.json": { p: provider("KEY", ["proxied"]) } });
  Object.assign(world.env, { HTTP_PROXY: proxy.url, CONSILIUM_MODELS_DEV_URL: "http://catalog.invalid/api.json" });
  expect((await world.load()).ids).toEqual(["proxied", "a/two"]);
});

test.each([
  [{ HTTPS_PROXY: "proxy:8080", HTTP_PROXY: "http://plain" }, "http://proxy:8080"],
  [{ HTTP_PROXY: "http://plain" }, undefined],
  [{ all_proxy: "http://all", NO_PROXY: "ample.test" }, "http://all"],
  [{ https_proxy: "http://p", no_proxy: "other, .Example.test:443" }, undefined],
  [{ https_proxy: "http://p", NO_PROXY: "*" }, undefined],
])("with %j the proxy is %p", (env, expected) => {
  expect(proxyFor("https://api.example.test/models", env)).toBe(expected);
});
