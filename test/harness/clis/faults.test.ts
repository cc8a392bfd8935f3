import { describe, expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { toolBin } from "../../../scripts/tools.ts";
import { gemini } from "../../../src/harness/clis/gemini.ts";
import { serveJson } from "../../support/catalogs.ts";
import { until } from "../../support/sandbox.ts";
import { createSeat } from "../seat.ts";

describe("a stream that is cut once, and then an answer that reaches the output limit", () => {
  const turns = [{ text: "Use a qu", end: "cut" }, { text: "Use a ", end: "length" }, "log."];

  test.each(["claude", "copilot"])("give the second answer, joined with the rest that %s asks for", async (cli) => {
    await using seat = await createSeat(cli);
    const reply = await seat.ask({}, ({ nth }) => turns[nth]);
    expect([reply.text, reply.truncated, reply.failure]).toEqual(["Use a log.", undefined, undefined]);
    // Anthropic reports the input as a stream begins, so the one that was cut counts too.
    expect(reply.usage.inputTokens).toBe(cli === "claude" ? 2700 : 1800);
  });

  test.each(["codex", "pi"])("give %s's second answer, marked as truncated", async (cli) => {
    await using seat = await createSeat(cli);
    const reply = await seat.ask({}, ({ nth }) => turns[nth]);
    expect([reply.text, reply.truncated, reply.failure]).toEqual(["Use a ", true, undefined]);
  });
});

test("gemini is stopped at its first retry as the user's agent too", async () => {
  await using seat = await createSeat("gemini");
  seat.env.GEMINI_CLI_TRUST_WORKSPACE = "true";
  seat.write("notes.txt", "PRIVATE-TEXT");
  const reply = await seat.ask({ tools: "agent", prompt: "See @notes.txt" }, () => ({ status: 429 }));
  expect([reply.failure?.code, reply.requests.length]).toEqual(["RATE_LIMITED", 1]);
  expect(reply.requests[0].text).not.toContain("PRIVATE-TEXT");
});

test.each(["claude", "pi"])("%s names the model that really answered", async (cli) => {
  await using seat = await createSeat(cli);
  const reply = await seat.ask({}, () => ({ text: "Use a log.", model: "understudy" }));
  expect(reply.model).toEndWith("understudy");
});

test("a price that claude made up is no cost", async () => {
  await using seat = await createSeat("claude");
  const { usage } = await seat.ask({ model: "a-model-behind-a-gateway" });
  expect([usage.inputTokens, usage.cost]).toEqual([900, undefined]);
});

test("a model that the CLI or its provider lacks is MODEL_UNAVAILABLE", async () => {
  await using pi = await createSeat("pi");
  expect((await pi.ask({ model: "nosuch" })).failure?.code).toBe("MODEL_UNAVAILABLE");
  await using codex = await createSeat("codex");
  expect((await codex.ask({}, () => ({ status: 404 }))).failure?.code).toBe("MODEL_UNAVAILABLE");
});

test("copilot's own check of a prompt's size is CONTEXT_OVERFLOW", async () => {
  await using seat = await createSeat("copilot");
  const { failure, requests } = await seat.ask({ model: "gpt-4.1", prompt: "Очередь 队列 🧵 ".repeat(12_000) });
  expect([failure?.code, requests]).toEqual(["CONTEXT_OVERFLOW", []]);
});

test("codex repeats a request that meets a server error once", async () => {
  await using seat = await createSeat("codex");
  const { failure, requests } = await seat.ask({}, () => ({ status: 500 }));
  expect([failure, requests.length]).toEqual([{ code: "EXIT_ERROR", message: expect.stringContaining("500") }, 2]);
  expect((await seat.ask({}, ({ nth }) => (nth === 0 ? { status: 503 } : "Use a log."))).text).toBe("Use a log.");
});

test("codex repeats a request whose connection is dropped once", async () => {
  await using seat = await createSeat("codex");
  let posts = 0;
  using dropping = Bun.listen({
    hostname: "127.0.0.1",
    port: 0,
    socket: {
      data(socket, data) {
        if (data.toString().startsWith("POST ")) posts++;
        socket.terminate();
      },
    },
  });
  const config = join(seat.home, ".codex/config.toml");
  seat.write(config, seat.read(config).replace(seat.server.url, `http://127.0.0.1:${dropping.port}`));
  expect([(await seat.ask({})).failure?.code, posts]).toEqual(["EXIT_ERROR", 2]);
});

test("parallel codex seats spend a refresh token once", async () => {
  await using seat = await createSeat("codex");
  const jwt = (claims) => `e30.${Buffer.from(JSON.stringify(claims)).toString("base64url")}.x`;
  const spent = [];
  using issuer = serveJson({
    async "/token"(request) {
      spent.push((await request.json()).refresh_token);
      // Long enough for the other seats to start.
      await Bun.sleep(300);
      return Response.json({ access_token: jwt({ exp: Math.ceil(Date.now() / 1000) + 86_400 }), refresh_token: "new" });
    },
  });
  seat.env.CODEX_REFRESH_TOKEN_URL_OVERRIDE = `${issuer.url}/token`;
  const config = join(seat.home, ".codex/config.toml");
  const withLogin = seat.read(config).replace(/env_key.*/, "requires_openai_auth = true");
  seat.write(config, `chatgpt_base_url = "${issuer.url}"\n${withLogin}`);
  const tokens = { id_token: jwt({}), access_token: jwt({ exp: 1 }), refresh_token: "old", account_id: "mine" };
  seat.write(join(seat.home, ".codex/auth.json"), {
    auth_mode: "chatgpt",
    tokens,
    last_refresh: "2026-01-01T00:00:00Z",
  });

  const replies = await Promise.all(["none", "none", "agent"].map((tools) => seat.ask({ tools }, () => "Use a log.")));
  expect([replies.map(({ text }) => text), spent]).toEqual([Array(3).fill("Use a log."), ["old"]]);
});

test("gemini fails on a Google login that has run out, and does not turn to a browser", async () => {
  await using seat = await createSeat("gemini");
  Object.assign(seat.env, { DISPLAY: ":99", BROWSER: "true" });
  seat.write(join(seat.home, ".gemini/settings.json"), { security: { auth: { selectedType: "oauth-personal" } } });
  expect((await seat.ask({})).failure).toEqual({
    code: "AUTH_FAILED",
    message: expect.stringContaining("non-interactive"),
  });
});

test("gemini's error reports go to the call's own folder, by the variables of any system", async () => {
  await using seat = await createSeat("gemini");
  const { env } = gemini.invoke({ env: seat.env, tools: "none", prompt: "", temp: "own" });
  expect(env).toMatchObject({ TMPDIR: "own", TEMP: "own", TMP: "own" });
});

test("no login is AUTH_FAILED", async () => {
  await using seat = await createSeat("claude");
  delete seat.env.ANTHROPIC_API_KEY;
  const { failure } = await seat.ask({});
  expect(failure).toEqual({ code: "AUTH_FAILED", message: expect.stringContaining("Not logged in") });
});

test.each([
  ["claude", { variant: "extreme" }, 'claude has no variant "extreme". It has low, medium, high, xhigh, max.'],
  ["gemini", { variant: "low", tools: "agent" }, "no variant with --tools agent"],
  ["gemini", { prompt: "x".repeat(9 * 1024 * 1024) }, "8 MB"],
])("%s is not started for what it would ignore (%#)", async (cli, question, words) => {
  await using seat = await createSeat(cli);
  const { failure, requests } = await seat.ask(question);
  expect([failure?.message, requests]).toEqual([expect.stringContaining(words), []]);
});

test.each([
  ["pi", "mock/p2", 400_000],
  ["pi", undefined, 400_000],
  ["copilot", "gpt-4.1", 64_000],
  ["claude", "sonnet[1m]", 1_000_000],
  ["codex", "a-local-model", undefined],
])("the context window of %s with %s is %p", async (cli, model, tokens) => {
  await using seat = await createSeat(cli);
  expect(await seat.harness.contextWindow(model, new AbortController().signal)).toBe(tokens);
});

describe("another build of a CLI", () => {
  function replace(seat, cli, script) {
    chmodSync(seat.write(join(seat.root, "bin", cli), `#!/bin/sh\n${script}\n`), 0o755);
    seat.env.PATH = [join(seat.root, "bin"), seat.env.PATH].join(delimiter);
  }

  test.each(["codex", "gemini", "pi", "copilot", "claude"])("%s that rejects an option asks nothing", async (cli) => {
    await using seat = await createSeat(cli);
    replace(seat, cli, `exec "${join(toolBin(cli), cli)}" "$@" --since-removed`);
    const { failure, requests } = await seat.ask({});
    expect(requests).toEqual([]);
    expect(failure).toEqual({
      code: "SPAWN_ERROR",
      message: expect.stringMatching(/since-removed.*npm install -g @\S+@\d/s),
    });
  });

  test("that answers and never exits is ended, and the answer used", async () => {
    await using seat = await createSeat("claude");
    replace(seat, "claude", `trap '' TERM\n"${join(toolBin("claude"), "claude")}" "$@"\nsleep 600`);
    expect((await seat.ask({}, () => "Use a log.")).text).toBe("Use a log.");
    await until(() => seat.processes().length === 0);
  });

  test("that dies in mid-answer fails, with the text so far", async () => {
    await using seat = await createSeat("gemini");
    replace(seat, "gemini", `echo noise; echo '{"type":"message","role":"assistant","content":"Use a"}'; kill -9 $$`);
    expect(await seat.ask({})).toMatchObject({ text: "Use a", failure: { message: "gemini was ended by SIGKILL." } });
  });
});
