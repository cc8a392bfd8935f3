// The Harness interface on one warm server of each real OpenCode, and at the end on the one that replaces it.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import {
  calls,
  changeGlobalConfig,
  marks,
  openHarness,
  serverPids,
  storedSessions,
  writeRuleFiles,
} from "../../support/opencode.ts";
import { COST_OF_A_CALL, createSandbox, OPENCODE_VERSIONS, type Sandbox, until } from "../../support/sandbox.ts";

describe.each(OPENCODE_VERSIONS)("OpenCode %s", (version) => {
  let box: Sandbox;
  let opencode: ReturnType<typeof openHarness>;
  let firstServer: number[];
  let keptIds: string[];

  beforeAll(async () => {
    box = await createSandbox({ opencode: version });
    const mcp = (name: string) => ({ type: "local", command: ["touch", join(box.root, `mark-${name}`)] });
    changeGlobalConfig(box, (config) => {
      Object.assign(config.provider.spare.models, { unpriced: {}, gratis: { cost: { input: 0, output: 0 } } });
      config.provider.spare.models.alias = { id: "real", limit: { context: 400_000, input: 272_000, output: 128_000 } };
      config.permission = { "*": "allow", bash: "allow", edit: "allow", read: "allow", external_directory: "allow" };
      config.agent = { arch: { prompt: "The user's architect.", permission: { bash: "allow" } } };
      config.mcp = { first: mcp("mcp") };
    });
    const provider = {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: "{file:./address.txt}", apiKey: "dummy" },
      models: { own: {} },
    };
    box.write("opencode.json", {
      mcp: { servers: { second: mcp("project-mcp") } },
      provider: { root: provider },
      instructions: ["style.md"],
    });
    box.write(".opencode/opencode.json", {
      provider: { dotted: provider },
      instructions: ["style.md", join(box.work, "style.md")],
    });
    box.write("opencode.jsonc", { provider: { second: provider } });
    writeRuleFiles(box);
    for (const name of ["address.txt", ".opencode/address.txt"]) box.write(name, `${box.server.url}/v1`);
    box.write("src/notes.txt", "Plain notes.");
    opencode = openHarness(box, {
      config: { session: "my plan" },
      env: {
        PWD: box.home,
        OPENCODE_SERVER_PASSWORD: "inherited",
        OPENCODE_SERVER_USERNAME: "someone",
        OPENCODE_CONFIG_CONTENT: JSON.stringify({ model: "mock/m2" }),
        NO_PROXY: undefined,
      },
    });
  });
  afterAll(async () => {
    await opencode.harness.close();
    await box[Symbol.asyncDispose]();
  });

  test("starts nothing until it is asked", () => {
    opencode.harness.assertInstalled();
    expect(opencode.harness.reportsCost).toBe(true);
    expect(opencode.harness.enforce("read")).toEqual({ tools: "none" });
    expect(box.processes()).toEqual([]);
  });

  test("four questions at once share a server, and each makes one small request", async () => {
    const text = (model: string) => `${model} says: ${"привет 🙂 ".repeat(12)}`;
    const models = ["m1", "m2", "m3", "m4"];
    const asked = await Promise.all(
      models.map((id) => opencode.ask({ model: `mock/${id}` }, { text: text(id), chunkMs: 60 })),
    );
    for (const [index, id] of models.entries()) {
      const { reply, deltas, usages, requests } = asked[index];
      const usage = {
        inputTokens: 900,
        outputTokens: 150,
        reasoningTokens: 50,
        cacheReadTokens: 100,
        cacheWriteTokens: 0,
      };
      expect(await reply).toEqual({ text: text(id), model: `mock/${id}`, usage: { ...usage, cost: COST_OF_A_CALL } });
      expect(deltas.join("")).toBe(text(id));
      expect(usages).toEqual([{ ...usage, cost: COST_OF_A_CALL }]);
      expect(requests[0]).toMatchObject({ model: id, tools: [] });
      expect(requests[0].system).toContain(`Working directory: ${box.work}`);
      expect(requests[0].bytes).toBeLessThan(1200);
    }
    expect(box.server.requests).toHaveLength(4);
    firstServer = serverPids(box);
    expect(firstServer).toHaveLength(1);
  });

  test("a prompt reaches the model as typed", async () => {
    const typed = '/init -x $& $$ `id` !`id` @src/notes.txt {file:.env} {env:HOME} "quoted" Очередь 🧵\n'.repeat(3500);
    const { requests, prompt } = await opencode.ask({ prompt: typed });
    expect(requests[0].prompt === prompt).toBe(true);
    expect(requests[0].text).not.toContain("Plain notes");
  });

  test("the default model, and variants", async () => {
    expect((await opencode.ask({ model: undefined })).model).toBe("mock/m2");
    for (const model of ["mock/m3", undefined]) {
      expect((await opencode.ask({ model, variant: "high" })).requests[0].body.reasoning_effort).toBe("high");
    }
    const unknown = await opencode.ask({ variant: "nope" });
    expect(unknown.failure).toMatchObject({ code: "MODEL_UNAVAILABLE", message: expect.stringContaining("nope") });
  });

  test("lists the connected models", async () => {
    const { models, default: fallback } = await opencode.harness.models("none", new AbortController().signal);
    const find = (id: string) => models.find((model) => model.id === id);
    expect(fallback).toBe("mock/m2");
    expect(find("mock/m1")).toEqual({
      id: "mock/m1",
      contextWindow: 200_000,
      free: false,
      price: { input: 3, output: 15 },
      baseUrl: `${box.server.url}/v1`,
    });
    expect(find("spare/alias")).toMatchObject({ contextWindow: 272_000, apiName: "real" });
    expect([find("spare/gratis").free, find("spare/unpriced").free]).toEqual([true, false]);
  });

  test("what is not reported stays unknown", async () => {
    const silent = await opencode.ask({}, { text: "Kept.", usage: false });
    expect([silent.text, silent.failure, silent.usage]).toEqual(["Kept.", undefined, undefined]);
    const { usage } = await opencode.ask({ model: "spare/unpriced" });
    expect([usage.inputTokens, usage.cost]).toEqual([900, undefined]);
    expect((await opencode.ask({ model: "spare/gratis" })).usage.cost).toBe(0);
  });

  test.each([
    ["RATE_LIMITED", { status: 429, error: "Slow down", headers: { "retry-after": "3600" } }],
    ["RATE_LIMITED", { status: 429, error: "You exceeded your current quota", errorCode: "insufficient_quota" }],
    ["RATE_LIMITED", { status: 429, error: "Too many tokens, please wait before trying again." }],
    ["AUTH_FAILED", { status: 401, error: "Incorrect API key provided" }],
    ["PROVIDER_REFUSED", { status: 403, error: "The free tier can only be used from within OpenCode" }],
    ["CONTEXT_OVERFLOW", { status: 400, error: "This model's maximum context length is 8192 tokens" }],
    ["MODEL_UNAVAILABLE", { status: 404, error: "The model m1 does not exist" }],
    ["EXIT_ERROR", { status: 500, error: "Something broke" }],
  ])("%s after one request, in the provider's words", async (code, turn) => {
    const { failure, requests } = await opencode.ask({}, turn);
    expect(failure).toMatchObject({ code, message: expect.stringContaining(turn.error) });
    if (turn.headers) expect(failure.retryAfterMs).toBeWithin(3_540_000, 3_600_001);
    expect(requests).toHaveLength(1);
  });

  test("other failures", async () => {
    const empty = await opencode.ask({}, { text: "" });
    expect([empty.failure.code, empty.usage.cost]).toEqual(["EMPTY_RESPONSE", COST_OF_A_CALL]);
    expect(await opencode.ask({}, { text: "Half", end: "cut" })).toMatchObject({
      text: "Half",
      failure: { code: "EXIT_ERROR" },
    });
    expect((await opencode.ask({ model: "mock/nope" })).failure).toMatchObject({
      code: "MODEL_UNAVAILABLE",
      message: expect.stringContaining("mock/nope"),
    });
    expect((await opencode.ask({ model: "mock/" })).failure.code).toBe("PARSE_ERROR");
  });

  test("an answer that meets the output limit is marked, or on V2 continued", async () => {
    const { text, truncated } = await opencode.ask({}, { text: "Half a wo", end: "length" }, "rd.");
    expect([text, truncated]).toEqual(version === "v1" ? ["Half a wo", true] : ["Half a word.", undefined]);
  });

  test("an answer that never ends, or fills the window as it goes on, is kept as far as it got", async () => {
    const more = { text: "On and ", end: "length" } as const;
    // In the words of llama.cpp b9222.
    const full = { status: 400, error: "request (4210 tokens) exceeds the available context size (4096 tokens)" };
    const replies = await Promise.all([
      opencode.ask({}, more),
      opencode.ask({}, more, full),
      opencode.ask({}, { end: "length" }),
    ]);
    expect(replies.map(({ text, truncated, failure }) => [text, truncated, failure?.message])).toEqual([
      ["On and ".repeat(version === "v1" ? 1 : 3), true, undefined],
      ["On and ", true, undefined],
      ["", undefined, "The model reached its output limit before it wrote any answer."],
    ]);
  });

  test("an endless answer is stopped at 16 MB", async () => {
    const endless = { text: "and on ".repeat(2_500_000), chunkSize: 1_000_000, end: "stall" } as const;
    const { text, failure, requests } = await opencode.ask({}, endless);
    expect([text, failure]).toEqual(["", { code: "EXIT_ERROR", message: expect.stringContaining("over 16 MB") }]);
    await until(() => requests[0].closed);
  });

  test("the providers of each of the project's configs answer, and no file of the project is sent", async () => {
    for (const model of ["root/own", "second/own", "dotted/own"]) {
      const { text, requests } = await opencode.ask({ model });
      expect(text).toBe("The answer.");
      expect(JSON.stringify(requests[0].body)).not.toContain("PROJECT-TEXT");
    }
  });

  test("cancelling stops generation and keeps what had arrived", async () => {
    const { reply, deltas, requests, cancel } = opencode.begin({}, { text: "So far", end: "stall" });
    await until(() => deltas.length > 0);
    cancel();
    expect(await reply).toMatchObject({ text: "So far", failure: { code: "CANCELLED" } });
    await until(() => requests[0].closed);
  });

  test("it can neither run, write nor read, and its narration is left out", async () => {
    const toolCalls = [
      calls.shell(version, "touch ../mark-shell"),
      calls.write(join(box.work, "written.txt")),
      calls.grep("Plain"),
      calls.read("src/notes.txt"),
      calls.glob("src/*"),
    ];
    const { text, requests, usages } = await opencode.ask({}, { text: "Let me look.", toolCalls }, "Refused.");
    expect(text).toBe("Refused.");
    expect(requests[1].toolResults).toHaveLength(toolCalls.length);
    expect(requests[1].text).not.toContain("Plain notes");
    expect(requests[1].toolResults.at(-1)).not.toContain("notes.txt");
    expect([marks(box), existsSync(join(box.work, "written.txt"))]).toEqual([[], false]);
    expect(usages.map(({ cost }) => cost)).toEqual([COST_OF_A_CALL, 2 * COST_OF_A_CALL]);
  });

  test("a model that calls tools for ever is stopped", async () => {
    const { failure, requests } = await opencode.ask({}, { toolCalls: [calls.read("src/notes.txt")] });
    expect(failure.code).toBe("EMPTY_RESPONSE");
    expect(requests.length).toBeLessThan(8);
  });

  test("all of that took one server", () => {
    expect(serverPids(box)).toEqual(firstServer);
  });

  test("a server that dies is replaced, and kept sessions outlive it", async () => {
    const seats = [
      { agent: "consilium", session: "my plan" },
      { agent: "sec", session: "ses_plan-sec" },
      { agent: "arch", session: "ses_plan-arch" },
    ];
    const first = await Promise.all(seats.map((seat) => opencode.ask(seat, `Earlier, ${seat.agent} said this.`)));
    keptIds = first.map(({ sessionId }) => sessionId);
    if (version === "v2") {
      expect(keptIds).toEqual([expect.stringMatching(/^ses_my_plan-\w{8}$/), "ses_plan-default-sec", "ses_plan-arch"]);
    }

    const lost = [{}, seats[2]].map((seat) => opencode.begin(seat, { text: "So far", end: "stall" }));
    await until(() => lost.every(({ deltas }) => deltas.length > 0));
    process.kill(serverPids(box)[0], "SIGKILL");
    for (const { reply } of lost) {
      expect(await reply).toMatchObject({ text: "So far", failure: { code: "EXIT_ERROR" } });
    }

    const again = await opencode.ask({ ...seats[1], model: "mock/m2" });
    expect(again).toMatchObject({ text: "The answer.", model: "mock/m2", sessionId: keptIds[1] });
    expect(again.requests[0].text).toContain("Earlier, sec said this.");
    expect(JSON.stringify(again.requests[0].body)).not.toMatch(/Earlier, arch|PROJECT-TEXT/);
  });

  test("a kept session can be asked again after a rate limit", async () => {
    const seat = { agent: "consilium", session: "my plan" };
    const limited = await opencode.ask(seat, { status: 429, error: "Rate limit", headers: { "retry-after": "3600" } });
    expect(limited.failure.code).toBe("RATE_LIMITED");
    expect(await opencode.ask(seat)).toMatchObject({ text: "The answer.", sessionId: keptIds[0] });
  });

  test("a cancel that meets the provider's headers stops the server, and so the connection", async () => {
    const asked = opencode.begin({}, () => {
      asked.cancel();
      return { end: "stall" };
    });
    expect((await asked.reply).failure.code).toBe("CANCELLED");
    await until(() => asked.requests[0].closed && box.processes().length === 0);
  });

  test("only the kept sessions are left, and none of them would be resumed", async () => {
    await opencode.harness.close();
    const stored = storedSessions(box, version);
    expect(stored.map(({ id }) => id).toSorted()).toEqual(keptIds.toSorted());
    expect(stored.filter(({ suspended }) => suspended !== null)).toEqual([]);
    expect(box.processes()).toEqual([]);
    expect(readdirSync(box.env.TMPDIR).filter((entry) => entry.startsWith("consilium"))).toEqual([]);
    expect(box.server.refused).toEqual([]);
    expect(box.server.requests.every(({ system }) => system.includes("council of advisers"))).toBe(true);
  });
});
