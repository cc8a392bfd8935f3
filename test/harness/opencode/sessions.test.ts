// Conversations of several messages on each real OpenCode.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fromUser } from "../../../src/harness/conversation.ts";
import { createOpencode } from "../../../src/harness/opencode/index.ts";
import { calls, changeGlobalConfig, marks, serverPids, storedSessions } from "../../support/opencode.ts";
import { COST_OF_A_CALL, killAll, OPENCODE_VERSIONS, until } from "../../support/sandbox.ts";
import { cacheKeyOf } from "../../support/wire/cache.ts";
import { converse, expectOneSession } from "../converse.ts";
import { createSeat, settingsOf } from "../seat.ts";

const timesIn = (text: string, words: string): number => text.split(words).length - 1;

describe.each(OPENCODE_VERSIONS)("OpenCode %s", (version) => {
  let seat: Awaited<ReturnType<typeof createSeat>>;

  beforeAll(async () => {
    seat = await createSeat("opencode", { opencode: version });
    changeGlobalConfig(seat, (config) => {
      config.permission = { "*": "allow" };
      // OpenAI's format is the one with a cache key.
      const options = { baseURL: `${seat.server.url}/v1`, apiKey: "dummy" };
      config.provider.openai = {
        npm: "@ai-sdk/openai",
        options,
        models: { "gpt-5.5": { cost: { input: 1, output: 1 } } },
      };
    });
    seat.write("notes.txt", "PRIVATE-TEXT");
  });
  afterAll(() => seat[Symbol.asyncDispose]());

  test("later messages go to one session, which stays locked and is removed at the end", async () => {
    const talk = converse(seat, { model: "mock/m1" });
    // More turns than the agent has steps, which must count for each turn alone.
    for (const turn of [1, 2, 3, 4, 5]) {
      const reply = await talk.say(`Question ${turn}`, () => `Answer ${turn}`);
      expect(reply).toMatchObject({ text: `Answer ${turn}`, usage: { cost: COST_OF_A_CALL } });
    }
    const toolCalls = [calls.shell(version, "touch ../mark-shell"), calls.write("made.txt"), calls.read("notes.txt")];
    const last = await talk.say("Try", ({ nth }) => (nth === 0 ? { toolCalls } : "I cannot."));

    expect([last.text, last.requests[1].toolResults.length]).toEqual(["I cannot.", 3]);
    // After a tool call V2 adds an empty list of tools, so the last request is left out.
    expectOneSession(talk.requests.slice(0, -1), 6);
    expect(talk.requests.flatMap(({ tools }) => tools)).toEqual([]);
    expect([marks(seat), existsSync(join(seat.work, "made.txt"))]).toEqual([[], false]);
    expect(last.requests[1].text).not.toContain("PRIVATE-TEXT");
    expect(storedSessions(seat, version)).toHaveLength(1);
    talk.end();
    await until(() => storedSessions(seat, version).length === 0);
  });

  test("a session keeps its cache key, and after its server has died a new one gets the messages", async () => {
    const talk = converse(seat, { model: "openai/gpt-5.5" });
    await talk.say("Which queue?", () => "A list.");
    await talk.say("And then?", () => "Shard it.");
    expectOneSession(talk.requests, 2);
    expect(cacheKeyOf(talk.requests[0])).toBeString();

    killAll(serverPids(seat));
    await until(() => serverPids(seat).length === 0);
    const third = await talk.say("Are you sure?", () => "Yes.");
    expect([third.text, third.requests.length]).toEqual(["Yes.", 1]);
    expect(third.requests[0].prompt).toMatch(/Which queue\?.*A list\..*Shard it\..*Are you sure\?/s);
    talk.end();
    await until(() => storedSessions(seat, version).length === 0);
  });

  test("a kept session gets no earlier message twice: after a failure, nor in a later process by `run`", async () => {
    const question = { model: "mock/m1", session: "plan" };
    const talk = converse(seat, question);
    await talk.say("Which queue?", () => "A list.");
    await talk.say("And then?", () => "Shard it.");
    expectOneSession(talk.requests, 2);
    expect((await talk.say("How?", () => ({ status: 401, error: "No key" }))).failure.code).toBe("AUTH_FAILED");
    expect((await talk.say("How?", () => "By key.")).requests[0].prompt).toBe("How?");

    const later = createOpencode(settingsOf(seat, { config: { opencodeArgs: ["--print-logs"] } }));
    const messages = [...talk.messages, fromUser("Are you sure?")];
    const listener = { signal: new AbortController().signal, onText() {}, onUsage() {} };
    const reply = await later.ask({ ...question, agent: "arch", tools: "none", messages }, listener);
    await later.close();
    expect(reply.failure).toBeUndefined();
    const { text } = seat.server.requests.at(-1);
    const said = ["Which queue?", "A list.", "And then?", "Shard it.", "Are you sure?"];
    expect(said.map((words) => timesIn(text, words))).toEqual([1, 1, 1, 1, 1]);
  });

  test("closing removes a session that still waits, and leaves no process", async () => {
    await converse(seat, { model: "mock/m1" }).say("Which queue?", () => "A list.");
    await seat.harness.close();
    expect([storedSessions(seat, version).length, seat.processes()]).toEqual([1, []]);
  });
});
