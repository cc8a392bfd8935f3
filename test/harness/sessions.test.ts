// Which session a message goes to, and when a session ends.
import { expect, test } from "bun:test";
import { trackAttempts } from "../../src/harness/attempts.ts";
import { flatten, fromModel, fromUser } from "../../src/harness/conversation.ts";
import { fails, scriptedCouncil } from "../support/council.ts";

const OPENING = [fromUser("Which queue?")];
const NEXT = [...OPENING, fromModel("A log."), fromUser("Why?")];

/** A harness whose sessions record what they are told. `respond` may give another reply than "A log.". */
function recordingHarness(respond = (_text: string): object | undefined => undefined) {
  const sessions = [];
  const replyTo = (text) => respond(text) ?? { text: "A log." };
  const attempts = trackAttempts(
    async ({ agent, prompt }) => {
      const session = { agent, heard: [prompt], isDead: false, closings: 0 };
      sessions.push(session);
      const live = {
        async send(text) {
          if (session.isDead) return undefined;
          session.heard.push(text);
          return replyTo(text);
        },
        close: async () => void session.closings++,
      };
      return { ...replyTo(prompt), live };
    },
    () => ({ tools: "none" }),
  );
  const over = new AbortController();
  const listener = { signal: new AbortController().signal, onText() {}, onUsage() {} };
  return {
    attempts,
    sessions,
    over,
    ask: (messages, more = {}) =>
      attempts.ask({ agent: "arch", messages, tools: "none", keepUntil: over.signal, ...more }, listener),
    heard: () => sessions.map(({ heard }) => heard),
    closings: () => sessions.map(({ closings }) => closings),
  };
}

test("one more message goes to the same session, which ends with its conversation", async () => {
  const harness = recordingHarness();
  await harness.ask(OPENING);
  expect(await harness.ask(NEXT)).toEqual({ text: "A log." });
  expect([harness.heard(), harness.closings()]).toEqual([[["Which queue?", "Why?"]], [0]]);
  harness.over.abort();
  expect(harness.closings()).toEqual([1]);
  await harness.attempts.close();
  expect(harness.closings()).toEqual([1]);
});

test.each([
  ["another seat", NEXT, { agent: "sec" }],
  ["another model", NEXT, { model: "other" }],
  ["another variant", NEXT, { variant: "high" }],
  ["a reply that was clipped", NEXT.with(1, fromModel("A l…")), {}],
  ["two more messages", [...NEXT, fromUser("And?")], {}],
])("%s gets a new session with the whole conversation", async (_, messages, more) => {
  const harness = recordingHarness();
  await harness.ask(OPENING);
  await harness.ask(messages, more);
  expect(harness.heard()).toEqual([["Which queue?"], [flatten(messages)]]);
  await harness.attempts.close();
  expect(harness.closings()).toEqual([1, 1]);
});

test("a session that died while it waited costs no failure, and its successor goes on live", async () => {
  const harness = recordingHarness();
  await harness.ask(OPENING);
  harness.sessions[0].isDead = true;
  expect(await harness.ask(NEXT)).toEqual({ text: "A log." });
  await harness.ask([...NEXT, fromModel("A log."), fromUser("Sure?")]);
  expect(harness.heard()).toEqual([["Which queue?"], [flatten(NEXT), "Sure?"]]);
  expect(harness.closings()).toEqual([1, 0]);
});

test("a failed turn ends its session, so the retry starts from the stored messages", async () => {
  const harness = recordingHarness((text) => (text === "Why?" ? fails("RATE_LIMITED") : undefined));
  await harness.ask(OPENING);
  expect([(await harness.ask(NEXT)).failure?.code, harness.closings()]).toEqual(["RATE_LIMITED", [1]]);
  await harness.ask(NEXT);
  expect(harness.heard()[1]).toEqual([flatten(NEXT)]);
});

test("a session that nobody will go on with has ended by the time of its reply", async () => {
  const harness = recordingHarness();
  await harness.ask(OPENING, { keepUntil: undefined });
  await harness.ask(OPENING, { keepUntil: AbortSignal.abort() });
  expect(harness.closings()).toEqual([1, 1]);
});

test("in advice each member has one session, and only the chair's outlasts its first answer", async () => {
  const lookUp = { text: JSON.stringify({ lookups: [{ list: "." }] }) };
  let openAtRevision: string[];
  const harness = recordingHarness((text) => {
    if (text.includes("Design a limiter") && !text.includes("# Results")) return lookUp;
    openAtRevision = harness.sessions.filter(({ closings }) => closings === 0).map(({ agent }) => agent);
    return undefined;
  });
  using council = scriptedCouncil();
  council.harness.ask = harness.attempts.ask;

  const { plan } = await council.run();

  const turns = Object.fromEntries(harness.sessions.map(({ agent, heard }) => [agent, heard.length]));
  expect(turns).toEqual({ arch: 2, sec: 2, ux: 2, ba: 2, [plan.chairSeat.name]: 3 });
  expect([openAtRevision, harness.closings()]).toEqual([[plan.chairSeat.name], [1, 1, 1, 1, 1]]);
});

test.each([
  [200_000, "in the same session", 1],
  [16_000, "clipped, in a new session", 2],
])("with a window of %d tokens, a long answer gets its second ask %s", async (contextWindow, _, sessions) => {
  const harness = recordingHarness(() => ({ text: "I would rather not say. ".repeat(4000) }));
  using council = scriptedCouncil(undefined, { contextWindow });
  council.harness.ask = harness.attempts.ask;

  const { plan } = await council.run({ mode: "decide", task: "Which queue?", options: ["Kafka", "Redis"] });

  const own = harness.sessions.filter(({ agent }) => agent === plan.seats[0].name);
  expect([own.length, own.flatMap(({ heard }) => heard).length]).toEqual([sessions, 2]);
});
