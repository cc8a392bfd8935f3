import { expect, test } from "bun:test";
import fc from "fast-check";
import { inputLimits } from "../../../src/harness/opencode/models.ts";
import { serveJson } from "../../support/catalogs.ts";
import { check } from "../../support/property.ts";

const LISTED = 131_072;

/** The smallest window of these models, asked for at once, where OpenCode lists each with the largest that it knows. */
async function windowAt({ url }, ...names: string[]) {
  const inputLimit = inputLimits({});
  const models = names.map((name) => ({ id: `own/${name}`, baseUrl: `${url}/v1`, contextWindow: LISTED }));
  const windows = await Promise.all(models.map((model) => inputLimit(model, new AbortController().signal)));
  return Math.min(...windows);
}

test("Ollama's window is the one that it loads a model with", async () => {
  const windows = { "big:latest": 65_536, "small:4b": 8192, "huge:1t": 262_144 };
  let loaded = "big:latest";
  using ollama = serveJson({
    "/api/tags": { models: [{ name: "copy:latest", remote_host: "https://ollama.com:443" }] },
    "/api/ps": () => Response.json({ models: [{ name: loaded, context_length: windows[loaded] }] }),
    async "/api/generate"(request) {
      const { model } = await request.json();
      if (!windows[model]) return new Response("", { status: 500 });
      loaded = model;
      return Response.json({ done_reason: "load" });
    },
  });
  expect([await windowAt(ollama, "big"), await windowAt(ollama, "copy")]).toEqual([65_536, LISTED]);
  expect(ollama.asked).not.toContain("/api/generate");
  expect(await windowAt(ollama, "small:4b", "huge:1t")).toBe(8192);
  expect([await windowAt(ollama, "huge:1t"), await windowAt(ollama, "broken")]).toEqual([LISTED, 4096]);
});

test("a llama.cpp router's 0 is no window: the model's own is asked for", async () => {
  using router = serveJson({
    "/props": ({ url }) => {
      const n_ctx = new URL(url).searchParams.get("model") === "org/a&b" ? 16_384 : 0;
      return Response.json({ default_generation_settings: { n_ctx } });
    },
  });
  expect([await windowAt(router, "org/a&b"), await windowAt(router, "other")]).toEqual([16_384, LISTED]);
});

test("LM Studio's window is the loaded one", async () => {
  using studio = serveJson({ "/api/v0/models": { data: [{ id: "a", loaded_context_length: 8192 }] } });
  expect(await windowAt(studio, "a")).toBe(8192);
});

test("whatever a server answers, the window is a positive number within the listed one", async () => {
  using server = serveJson({});
  await check(
    fc.asyncProperty(fc.jsonValue(), async (n) => {
      server.answers["/props"] = { default_generation_settings: { n_ctx: n } };
      server.answers["/api/v0/models"] = { data: [{ id: "a", loaded_context_length: n }] };
      server.answers["/api/ps"] = { models: n };
      expect(await windowAt(server, "a")).toBeWithin(1, LISTED + 1);
    }),
  );
});
