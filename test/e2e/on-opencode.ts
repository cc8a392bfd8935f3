// Checks that hold on both versions of OpenCode. This folder runs them on V2, and test/full on V1, which takes twice the CPU.
import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { serveCatalogs, serveJson } from "../support/catalogs.ts";
import { storedSessions } from "../support/opencode.ts";
import { serveOpencode } from "../support/opencode-server.ts";
import { COST_OF_A_CALL, COUNCIL, createSandbox, until } from "../support/sandbox.ts";
import { CATALOG, FREE_MODELS } from "../support/setup-scope.ts";

export const KEY = "sk-or-not-to-be-shown";

/** A provider of OpenCode's own, pointed at the model server. */
export function redirected(box, name) {
  const models = FREE_MODELS[name].map((id) => [id, { cost: { input: 0, output: 0 } }]);
  return { options: { baseURL: `${box.server.url}/v1` }, models: Object.fromEntries(models) };
}

export async function expectCouncilOfFour(opencode: "v1" | "v2") {
  await using box = await createSandbox({ opencode });
  box.server.script = async ({ model }) => {
    await until(() => box.server.requests.length >= 5);
    return `Answer from ${model}.`;
  };
  box.write("secret.txt", "never inlined");
  const task = "/plan $& $$ `ls` @secret.txt {env:HOME} {file:secret.txt} лимитер";
  const { code, json } = await box.run([...COUNCIL, "--variant", "high", "--json", task], {
    stdin: null,
    env: { PWD: box.home },
  });

  expect(code).toBe(0);
  expect(json).toMatchObject({
    success: true,
    text: "Answer from chair.",
    experts: ["arch", "ux", "ba", "sec"].map((agent, index) => ({
      agent,
      success: true,
      model: `mock/m${index + 1}#high`,
      attempt: 0,
    })),
    chair: { agent: "consilium", model: "mock/chair#high" },
    usage: { inputTokens: 5400, outputTokens: 900, reasoningTokens: 300, cacheReadTokens: 600, cacheWriteTokens: 0 },
  });
  expect(json.metadata.cost.spent).toBeCloseTo(6 * COST_OF_A_CALL);
  expect(box.server.requests).toHaveLength(6);
  for (const [at, { text, body }] of box.server.requests.entries()) {
    expect(text).toContain(task);
    expect(text).not.toContain("never inlined");
    expect([body.reasoning_effort, text.includes("Answer from")]).toEqual(["high", at === 5]);
  }
  await until(() => box.processes().length === 0);
  expect(readdirSync(box.work)).toEqual(["secret.txt"]);
  expect(await storedSessions(box, opencode)).toEqual([]);
}

export async function expectInitFreeLoads(opencode: "v1" | "v2") {
  await using box = await createSandbox({ opencode });
  using catalogs = serveCatalogs(CATALOG);
  Object.assign(box.env, catalogs.env, { OPENROUTER_API_KEY: KEY });
  box.write(join(box.home, ".config/opencode/opencode.json"), {
    provider: { openrouter: redirected(box, "openrouter") },
    disabled_providers: ["opencode"],
  });
  box.write("opencode.json", '{\n  // Mine\n  "username": "me",\n}\n');
  const init = await box.run([
    "init",
    "--free",
    "--no-verify",
    "--command",
    ...(opencode === "v2" ? ["--native-v2"] : []),
  ]);
  expect(init).toMatchObject({ code: 0, stdout: expect.stringContaining("openrouter/one/ant") });
  expect(box.read("opencode.json")).toContain('  // Mine\n  "username": "me",\n');

  const get = await serveOpencode(box, opencode);
  // OpenCode 2.2.5 answers /agent with a 503 if it takes over 5 s to load. This request waits as long as it takes.
  if (opencode === "v2") await get("/integration");
  const sec = (await get("/agent")).find(({ id, name }) => (id ?? name) === "sec");
  expect(Object.values(sec.model)).toContain("five/eel");
  expect((await get("/command")).map(({ name }) => name)).toContain("consilium");
}

export async function expectInitLocalRuns(opencode: "v1" | "v2") {
  await using box = await createSandbox({ opencode });
  const loaded = [];
  using ollama = serveJson({
    "/v1/models": {
      data: ["qwen3:8b", "nomic-embed-text:latest", "gpt-oss:120b-cloud", "copy:latest", "gemma3:4b"].map((id) => ({
        id,
      })),
    },
    "/api/tags": { models: [{ name: "copy:latest", remote_host: "https://ollama.com:443" }] },
    "/api/ps": () => Response.json({ models: loaded.slice(-1) }),
    async "/v1/chat/completions"(request) {
      const body = await request.text();
      const { model } = JSON.parse(body);
      loaded.push({ name: model, context_length: model === "qwen3:8b" ? 65_536 : 4096 });
      return fetch(`${box.server.url}/v1/chat/completions`, { method: "POST", body, proxy: false });
    },
  });
  using empty = serveJson({});
  const { host, port } = new URL(empty.url);
  Object.assign(box.env, { OLLAMA_HOST: new URL(ollama.url).host, LMSTUDIO_HOST: host, LLAMA_ARG_PORT: port });

  const init = await box.run(["init", "--local", ...(opencode === "v2" ? ["--native-v2"] : [])]);
  expect(init).toMatchObject({ code: 0, stderr: expect.stringContaining("window of ollama/gemma3:4b (4096).") });
  const { provider, providers = provider } = JSON.parse(box.read("opencode.json"));
  expect(Object.keys(providers.ollama.models)).toEqual(["qwen3:8b", "gemma3:4b"]);
  expect(providers.ollama.models["qwen3:8b"].limit.context).toBe(65_536);

  const run = await box.run(["--local-only", "--json", "Design a rate limiter"]);
  expect(run.json).toMatchObject({ success: true, chair: { text: "Answer from qwen3:8b." } });
}
