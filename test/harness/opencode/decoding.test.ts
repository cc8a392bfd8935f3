// What needs no process: reading OpenCode's events, and the names and config that it is given.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { DEFAULT_CONFIG } from "../../../src/config/defaults.ts";
import { Answer } from "../../../src/harness/answer.ts";
import { connect } from "../../../src/harness/opencode/http.ts";
import { keptSession } from "../../../src/harness/opencode/kept-sessions.ts";
import { configFingerprint } from "../../../src/harness/opencode/launch.ts";
import { decodeRunLine } from "../../../src/harness/opencode/run.ts";
import { keepWarm } from "../../../src/harness/opencode/server.ts";
import { OpencodeTurn } from "../../../src/harness/opencode/turn.ts";
import { createV1Api, createV1Decoder } from "../../../src/harness/opencode/v1.ts";
import { decodeV2 } from "../../../src/harness/opencode/v2.ts";
import { serveJson } from "../../support/catalogs.ts";
import { check } from "../../support/property.ts";
import { createSandbox, type Sandbox, until } from "../../support/sandbox.ts";

const settingsOf = (box: Sandbox) => ({ config: DEFAULT_CONFIG, cwd: box.work, env: box.env, untrusted: false });
const v1 = (type: string, properties: object) => ({ type, properties: { sessionID: "s", ...properties } });
const listener = { signal: new AbortController().signal, onText() {}, onUsage() {} };
const newTurn = (tools = "none") => new OpencodeTurn(new Answer(listener), tools);

test("an error or a usage of any shape still ends the step, and never gives an impossible amount", () => {
  const odd = (keys: string[], value = fc.jsonValue()) =>
    fc.oneof(fc.jsonValue(), fc.dictionary(fc.constantFrom(...keys), value));
  const error = odd(["name", "data", "type", "message", "status"], odd(["message", "statusCode", "responseHeaders"]));
  check(
    fc.property(error, fc.jsonValue(), odd(["input", "output", "cache"]), (error, cost, tokens) => {
      const failures = [
        createV1Decoder()(v1("session.error", { error })),
        decodeV2({ type: "session.execution.failed", data: { sessionID: "s", error } }),
        decodeRunLine(JSON.stringify({ type: "error", error })),
      ];
      for (const { event } of failures) expect(newTurn().take(event).failure.message).not.toBe("");
      const { event } = decodeV2({ type: "session.step.ended", data: { sessionID: "s", cost, tokens } });
      expect(event.type).toBe("step-ended");
      for (const amount of Object.values(event.usage ?? {})) expect(amount ?? 0).toBeGreaterThanOrEqual(0);
    }),
  );
});

test("what is not an event is passed over", () => {
  check(
    fc.property(fc.jsonValue(), fc.string(), (value, line) => {
      expect([createV1Decoder()(value), decodeV2(value), decodeRunLine(line)]).toEqual([
        undefined,
        undefined,
        undefined,
      ]);
    }),
  );
});

test("V1's reasoning is not part of the answer", () => {
  const decode = createV1Decoder();
  decode(v1("message.part.updated", { part: { id: "r", type: "reasoning", time: { start: 1 } } }));
  expect(decode(v1("message.part.delta", { partID: "r", delta: "Hmm" }))).toBeUndefined();
  expect(decode(v1("message.part.delta", { partID: "t", delta: "Yes" })).event).toEqual({ type: "text", text: "Yes" });
});

test("V1's model is known even if its message is never seen unfinished", () => {
  const decode = createV1Decoder();
  const answer = newTurn();
  const info = { providerID: "p", modelID: "m", time: { completed: 2 }, finish: "stop" };
  const replies = [
    v1("message.updated", { info }),
    v1("message.part.delta", { partID: "t", delta: "Yes" }),
    v1("message.part.updated", { part: { id: "f", type: "step-finish", reason: "stop" } }),
    v1("message.updated", { info }),
    v1("session.idle", {}),
  ].map((raw) => answer.take(decode(raw).event));
  expect(replies.at(-1)).toEqual({ text: "Yes", model: "p/m" });
});

test("an answer given before a tool call is kept, and one that was interrupted is no answer", () => {
  const long = "A real answer. ".repeat(30);
  const answer = newTurn("agent");
  answer.take({ type: "text", text: long });
  answer.take({ type: "step-ended", finish: "tool-calls" });
  answer.take({ type: "text", text: "And so" });
  expect(answer.take({ type: "idle" })).toMatchObject({ text: `${long}\n\nAnd so`, failure: { code: "EXIT_ERROR" } });
});

test("different session names give different ids, all safe in a header and a command line", async () => {
  await using box = await createSandbox({ opencode: false });
  const idOf = (name: string) => keptSession(name, "chair", 2, settingsOf(box)).id;
  const name = fc.string({ unit: "grapheme", minLength: 1, maxLength: 150 });
  check(
    fc.property(name, name, (one, other) => {
      expect(idOf(one)).toMatch(/^ses_[\w.-]{1,110}$/);
      expect(idOf(one) === idOf(other)).toBe(one === other);
    }),
  );
});

test("V1's mapping is kept for each folder, and one that is damaged or newer is an error", async () => {
  await using box = await createSandbox({ opencode: false });
  const find = (cwd = box.work) => keptSession("plan", "chair", 1, { ...settingsOf(box), cwd });
  find().remember("ses_real");
  expect([find().id, find(box.home).id]).toEqual(["ses_real", undefined]);
  const folder = join(box.home, ".local/state/consilium/opencode-sessions");
  const file = join(folder, readdirSync(folder)[0]);
  box.write(file, { version: 2 });
  expect(find).toThrow("newer Consilium");
  box.write(file, '{"vers');
  expect(find).toThrow(`${file} is damaged`);
});

test("a V1 session whose own rules would unlock our agent is refused", async () => {
  const reconfigure = (action: string) =>
    createV1Api(async () => ({ permission: [{ permission: "bash", pattern: "*", action }] })).reconfigure("ses_x");
  expect(await reconfigure("deny")).toBeUndefined();
  await expect(reconfigure("allow")).rejects.toThrow("grants permissions");
});

test("the fingerprint follows config, agents and plugins, but not the $schema that V1 adds", async () => {
  await using box = await createSandbox({ opencode: false });
  const after = (path: string, content: string | object) =>
    box.write(path, content) && configFingerprint(settingsOf(box));
  const first = after("opencode.json", { model: "a/b" });
  expect(after("opencode.json", { $schema: "x", model: "a/b" })).toBe(first);
  const later = [
    after("opencode.json", { model: "a/c" }),
    after(".opencode/agents/team/x.md", "Role"),
    after(".opencode/plugins/x.js", "1"),
    after(join(box.home, ".local/share/opencode/auth.json"), {}),
  ];
  expect(new Set([first, ...later]).size).toBe(5);
});

test.each([
  [2200, { status: undefined }],
  [5000, { status: 429, retryAfterMs: 5000 }],
])("V1's wait of %p ms means the same when its event is read three seconds late", (wait, error) => {
  const sent = Date.now() - 3000;
  const id = `evt_${(sent % 2 ** 36).toString(16).padStart(9, "0")}001abc`;
  const raw = v1("session.status", { status: { message: "Failed", next: sent + wait } });
  expect(createV1Decoder()({ id, ...raw }).event.error).toEqual({ message: "Failed", ...error });
});

test("an event stream that closes early is not taken for a missing one", async () => {
  const answerAs = (type: string) => () => new Response("", { headers: { "content-type": type } });
  using server = serveJson({ "/closed": answerAs("text/event-stream"), "/page": answerAs("text/html") });
  const client = connect(server.url, "test");
  const ignore = () => {};
  const errorOf = (path: string) =>
    client.listen(path, ignore, ignore).catch(({ status, message }) => [status, message]);
  expect(await errorOf("/closed")).toEqual([undefined, expect.stringContaining("closed its event stream")]);
  expect(await errorOf("/page")).toEqual([404, "/page is not an event stream."]);
  client.close();
});

test.each([
  ["V1", { name: "APIError", data: { message: "Incorrect API key provided", statusCode: 401 } }],
  ["V2", { type: "provider.auth", message: "Incorrect API key provided", status: 401 }],
])("an error line of %s's `run` is a failure in the provider's words", (_, error) => {
  const { event } = decodeRunLine(JSON.stringify({ type: "error", error }));
  expect(newTurn().take(event).failure).toEqual({ code: "AUTH_FAILED", message: "Incorrect API key provided" });
});

test("a server whose config has changed finishes its questions, while a new one takes the next", async () => {
  let config = "old";
  const stopped = [];
  async function start() {
    const name = config;
    return {
      name,
      alive: () => true,
      conversations: { close: async () => {} },
      stop: async () => stopped.push(name),
    };
  }
  const warm = keepWarm(start, () => config);
  const held = Promise.withResolvers();
  const slow = warm.use(({ name }) => held.promise.then(() => name));

  config = "new";
  expect([await warm.use(async ({ name }) => name), stopped]).toEqual(["new", []]);
  held.resolve();
  expect(await slow).toBe("old");
  await until(() => stopped.length > 0);
  await warm.close();
  expect(stopped).toEqual(["old", "new"]);
});
