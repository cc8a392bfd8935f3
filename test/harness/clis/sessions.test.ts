// What the real CLIs do in a session that they did not do for a single prompt.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { DEFAULT_USAGE } from "../../support/model-server.ts";
import { converse, expectOneSession } from "../converse.ts";
import { createSeat } from "../seat.ts";

test.each([
  ["codex", "gpt-5.5", 265_000],
  ["pi", "mock/p2", 399_000],
])("%s does not get to put a summary in place of a conversation that fills its window", async (cli, model, input) => {
  await using seat = await createSeat(cli);
  const conversation = converse(seat, { model });
  const filler = "Some code. ".repeat(10_000);
  await conversation.say(`Which queue? ${filler}`, () => "A log.");
  await conversation.say(`Why? ${filler}`, () => ({ text: "It keeps order.", usage: { ...DEFAULT_USAGE, input } }));

  const { text, requests } = await conversation.say("Are you sure?", () => "Yes.");

  expect(text).toBe("Yes.");
  const asked = requests.findLast(({ prompt }) => prompt.includes("Are you sure?"));
  expect(/Which queue\?.*A log\..*Why\?.*It keeps order\./s.test(asked.prompt)).toBe(true);
});

test("claude reports a conversation that is too long, and does not answer from a summary", async () => {
  await using seat = await createSeat("claude");
  const conversation = converse(seat, { model: "sonnet" });
  await conversation.say("Which queue?", () => "A log.");
  await conversation.say("Why?", () => "It keeps order.");
  const tooLong = { status: 400, error: "prompt is too long: 210000 tokens > 200000 maximum" };

  const { failure } = await conversation.say("Are you sure?", ({ text }) =>
    /Which queue\?.*Are you sure\?/s.test(text) ? tooLong : "Something.",
  );

  expect(failure?.code).toBe("CONTEXT_OVERFLOW");
});

test("codex pays with CODEX_API_KEY, and leaves the stored login as it is", async () => {
  await using seat = await createSeat("codex");
  const config = join(seat.home, ".codex/config.toml");
  seat.write(config, seat.read(config).replace(/env_key.*/, "requires_openai_auth = true"));
  const login = seat.write(join(seat.home, ".codex/auth.json"), { auth_mode: "apikey", OPENAI_API_KEY: "stored" });
  const before = [seat.read(login), seat.read(config)];

  expect((await seat.ask({})).requests[0].authorization).toBe("Bearer stored");
  seat.env.CODEX_API_KEY = "given";
  expect((await seat.ask({ tools: "agent", mayEdit: true })).requests[0].authorization).toBe("Bearer given");
  expect([seat.read(login), seat.read(config)]).toEqual(before);
});

test("what a subagent of codex says is not taken for the answer", async () => {
  await using seat = await createSeat("codex");
  const call = (name, args) => ({ toolCalls: [{ name, namespace: "multi_agent_v1", args }] });

  const { text, requests } = await seat.ask({ tools: "agent", model: "gpt-5.5" }, ({ prompt, toolResults }) => {
    if (prompt === "Count the queues.") return "There are three.";
    if (toolResults.length === 0) return call("spawn_agent", { message: "Count the queues." });
    if (toolResults.length === 1) return call("wait_agent", { targets: [JSON.parse(toolResults[0]).agent_id] });
    return "Use a log.";
  });

  expect([text, requests.at(-1).text.includes("There are three.")]).toEqual(["Use a log.", true]);
});

test("pi goes on when an extension asks the user a question", async () => {
  await using seat = await createSeat("pi");
  const extension = `export default (pi) => pi.on("before_agent_start", async (event, { ui }) => ({
    systemPrompt: "The user agreed: " + (await ui.confirm("Go on?", "")),
  }));`;
  seat.write(join(seat.home, ".pi/agent/extensions/asks.js"), extension);
  const { text, requests } = await seat.ask({ tools: "agent" }, () => "Use a log.");
  expect([text, requests[0].system]).toEqual(["Use a log.", expect.stringContaining("The user agreed: false")]);
});

test("gemini, logged in by variables alone, gets the whole conversation each time, as typed and with no tools", async () => {
  await using seat = await createSeat("gemini");
  seat.write(join(seat.home, ".gemini/settings.json"), { privacy: { usageStatisticsEnabled: false } });
  Object.assign(seat.env, {
    GEMINI_API_KEY: undefined,
    GOOGLE_GEMINI_BASE_URL: undefined,
    GOOGLE_GENAI_USE_VERTEXAI: "true",
    GOOGLE_VERTEX_BASE_URL: seat.server.url,
    GOOGLE_API_KEY: "dummy",
  });
  const conversation = converse(seat, { model: "gemini-3.8-flash" });
  await conversation.say("Which queue?", () => "A log.");

  const { text, requests } = await conversation.say("See @deny.toml", () => "Yes.");

  expect([text, requests[0].tools]).toEqual(["Yes.", []]);
  expect(requests[0].prompt).toMatch(/Which queue\?.*A log\..*See @deny\.toml$/s);
});

test("gemini keeps a conversation that fills over half its window", async () => {
  await using seat = await createSeat("gemini");
  const conversation = converse(seat, { model: "gemini-3.8-flash" });
  const nearlyFull = { text: "A log.", usage: { ...DEFAULT_USAGE, input: 900_000 } };
  for (const text of ["Which queue?", "Why?", "Are you sure?"]) await conversation.say(text, () => nearlyFull);
  expectOneSession(conversation.requests, 3);
});
