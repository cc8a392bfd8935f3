import { expect, test } from "bun:test";
import fc from "fast-check";
import { readLookupRequest } from "../../src/council/engine/lookup-request.ts";
import { answerLookups } from "../../src/council/engine/lookups.ts";
import { previewOf } from "../../src/council/runs/preview.ts";
import { fails, scriptedCouncil } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";
import { reply, TOKEN } from "../support/reviews.ts";

const ask = (...lookups) => JSON.stringify({ lookups, notes: "Who calls it?" });
const FILES = {
  "src/api.js": `export function handle(id) {\n  const token = "${TOKEN}";\n  return findUser(id);\n}\n`,
  ".env": "findUser=1\n",
  "long.txt": "line\n".repeat(1000),
};
function changed(respond, config = {}) {
  const council = councilInRepository(respond, FILES, config);
  council.write({ "src/db.js": "export const findUser = (id) => db[id];\n" });
  return council;
}
const promptsTo = (council, model) => council.asked.filter((each) => each.model === model).map(({ prompt }) => prompt);

test("a member reads, searches and lists the snapshot, masked and recorded, and no other member sees it", async () => {
  const request = ask(
    { read: "src/api.js", from: 2, to: 3 },
    { search: "findUser" },
    { list: "src" },
    { read: ".env" },
  );
  using council = changed(({ model, nth }) => (model === "a/m1" && nth === 0 ? request : reply()));
  const run = await council.review();

  const [first, second] = promptsTo(council, "a/m1");
  expect(second).toStartWith(first);
  expect(council.asked.findLast(({ model }) => model === "a/m1").messages).toMatchObject([
    { role: "user", text: first },
    { role: "assistant", text: request },
    { role: "user", text: expect.stringContaining("return findUser") },
  ]);
  expect(second).toMatch(
    /Who calls it\?.*2\| .*\[MASKED:.*3\| {3}return findUser.*src\/api\.js:3 in export function handle.*api\.js\ndb\.js.*Refused/s,
  );
  expect(second).not.toMatch(/ghp_|findUser=1/);
  expect(promptsTo(council, "b/m2").join()).not.toContain("handle");
  expect(run).toMatchObject({ review: { verdict: "pass" }, usage: { cost: 0.03 } });
  expect(run.experts.map(({ lookups }) => lookups)).toMatchObject([
    [
      { read: "src/api.js", from: 2, to: 3 },
      { search: "findUser" },
      { list: "src" },
      { read: ".env", refused: expect.any(String) },
    ],
    [],
  ]);
  expect(run.text).toMatch(/## Looked up.*`read src\/api\.js:2-3`.*`read \.env` \(refused\)/s);
  expect(council.events.filter(({ type }) => type === "lookup")).toMatchObject([{ round: 1 }]);
});

test.each([
  ["asks for ever", ask({ read: "long.txt" }), 5, "lines 301 to 1000 are not shown"],
  ["asks for hundreds of files", ask(...Array(300).fill({ read: "long.txt" })), 5, "292 further look-ups not answered"],
  ["adds an empty list to its request", '{"findings":[],"lookups":[{"list":"."}]}', 5, "src/"],
])("a member that %s gets a bounded reply and a last call, and never a pass", async (_, request, calls, told) => {
  using council = changed(() => request);
  const run = await council.review();
  const prompts = promptsTo(council, "a/m1");
  expect([run.review.verdict, prompts.length]).toEqual(["inconclusive", calls]);
  expect(prompts[1]).toContain(told);
  expect(prompts.map((prompt) => prompt.includes("That was the last round")).indexOf(true)).toBe(calls - 2);
  expect(prompts.at(-1).length).toBeLessThan(120_000);
});

test("a member that cannot write a request is told once, and then gets the diff alone", async () => {
  using council = changed(() => '{"lookups": [["read", 40, 100]], "notes": "Some muddle"');
  const run = await council.review();
  const prompts = promptsTo(council, "a/m1");
  expect([run.review.verdict, prompts.length]).toEqual(["inconclusive", 4]);
  expect(prompts[1]).toContain("No look-up could be read");
  expect(prompts[2]).not.toContain("Some muddle");
  expect(prompts[0]).toStartWith(`${prompts[2]}\n\n# Look-ups`);
});

test("results fit a small window", async () => {
  using council = changed(() => ask({ read: "long.txt" }, { read: "long.txt", from: 300 }), { contextWindow: 4000 });
  await council.review();
  expect(Math.max(...council.asked.map(({ prompt }) => prompt.length))).toBeLessThan(4000 * 3);
});

test("rounds count toward the budget, and a resumed run does not pay for them twice", async () => {
  using council = changed(({ prompt }) =>
    prompt.includes("Results of round") ? reply() : ask({ read: "src/api.js" }),
  );
  const stopped = await council.review({ overrides: { maxCost: 0.005 } });
  expect(stopped.experts.map(({ errorCode }) => errorCode)).toEqual(["COST_LIMIT", "COST_LIMIT"]);

  const previous = { use: "resume", run: council.service.get(council.workspace(), stopped.id) };
  const resumed = await council.review({ previous, models: undefined, overrides: { maxCost: 1 } });
  expect(council.asked.map(({ prompt }) => prompt.includes("return findUser(id)"))).toEqual([true, true]);
  expect(resumed).toMatchObject({ review: { verdict: "pass" }, usage: { cost: 0.04 } });
});

test("the dry run shows the offer and the most calls, and 0 rounds or --tools none takes it away", async () => {
  using council = changed(() => fails("EXIT_ERROR"));
  const preview = async (overrides) =>
    previewOf(await council.plan({ mode: "review", task: "", models: ["a/m1", "b/m2"], overrides }));
  expect(await preview({})).toMatchObject({
    lookups: 3,
    mostCalls: 8,
    expertPrompts: [{ prompt: expect.stringContaining('"lookups"') }, {}],
  });
  for (const overrides of [{ review: { lookups: 0 } }, { tools: "none" }]) {
    expect(JSON.stringify((await preview(overrides)).expertPrompts)).not.toContain("lookups");
  }
});

test("advice reads the project through look-ups alone, so no ignored file or token is sent", async () => {
  const request = ask({ read: "src/api.js" }, { read: "local.txt" }, { search: "private" });
  using council = changed(({ nth, model }) => (model === "a/m1" && nth === 0 ? request : undefined));
  council.write({ ".gitignore": "local.txt\n", "local.txt": "private notes\n" });
  const advise = async () => (await council.run({ models: ["a/m1"], experts: ["arch"] })).experts[0];
  expect(await advise()).toMatchObject({
    text: "Answer from a/m1.",
    lookups: [{ read: "src/api.js" }, { refused: expect.any(String) }, { search: "private" }],
  });
  expect(council.asked.map(({ tools }) => tools)).toEqual(["none", "none", "none", "none"]);
  expect(promptsTo(council, "a/m1")[1]).toContain("return findUser");
  expect(promptsTo(council, "a/m1")[1]).not.toMatch(/ghp_|private notes/);
  council.respond = () => ask({ list: "." });
  expect(await advise()).toMatchObject({ success: false, errorMessage: expect.stringContaining("after 8 rounds") });
});

test.each([
  ["compare", undefined, false, "none"],
  ["compare", "read", true, "none"],
  ["decide", "read", true, "none"],
  ["advise", "none", false, "none"],
  ["advise", "agent", false, "agent"],
])("%s with --tools %p: look-ups %p, and the CLI's own tools at %s", async (mode, level, isOffered, tools) => {
  using council = scriptedCouncil();
  await council.run({ mode, overrides: { tools: level } });
  expect([council.asked[0].prompt.includes("# Look-ups"), council.asked[0].tools]).toEqual([isOffered, tools]);
});

test.each(["advise", "review"])(
  "%s reads the files as they were planned, after an edit and a checkout",
  async (mode) => {
    using council = changed(({ prompt }) =>
      prompt.includes("Results of round") ? reply() : ask({ read: "src/db.js" }, { read: "src/api.js" }),
    );
    const planned = await council.plan({ mode, models: ["a/m1"] });
    council.write({ "src/api.js": "edited();\n", "src/db.js": "edited();\n" });
    council.git("checkout", "-b", "other");
    council.commit();
    await council.service.start(planned).done;
    const results = council.asked.findLast(({ model }) => model === "a/m1").messages.at(-1).text;
    expect(results).toMatch(/db\[id\].*return findUser/s);
    expect(results).not.toContain("edited");
  },
);

test("an answer is no request, even when it quotes one", () => {
  const quoting = reply({ file: "a.js", quote: '{"lookups": [{"read": "x"}]}', claim: "Wrong", severity: "low" });
  for (const text of [reply(), quoting, '{"findings":[],"lookups":[]}', "Lookups: cache them.", "Use a map {a, b}."]) {
    expect(readLookupRequest(text)).toBeUndefined();
  }
});

test("a request is read whole in any wrapping, and any text gets a bounded reply", async () => {
  const path = fc.string({ minLength: 1, maxLength: 40 }).filter((text) => text.trim() !== "");
  const lookup = fc.oneof(
    fc.record({ read: path, from: fc.integer({ min: 1, max: 99 }) }),
    fc.record({ search: path }),
    fc.record({ list: path }),
  );
  const wrap = fc.constantFrom(
    (text) => text,
    (text) => `I need more.\n\`\`\`json\n${text}\n\`\`\``,
    (text) => `<think>{}</think>${text}`,
  );
  check(
    fc.property(fc.array(lookup, { minLength: 1 }), wrap, (lookups, wrapped) => {
      expect(readLookupRequest(wrapped(ask(...lookups))).lookups).toEqual(lookups);
    }),
  );
  const snapshot = {
    read: async () => ({ text: "x".repeat(999).concat("\n").repeat(400) }),
    search: async () => ({ refused: "No" }),
    list: async () => ({ entries: [] }),
  };
  await check(
    fc.asyncProperty(fc.string(), fc.nat(200), async (noise, cut) => {
      const text = ask({ read: "a" }, { read: "b" });
      const request = readLookupRequest(text.slice(0, cut) + noise + text.slice(cut));
      expect((await answerLookups(request?.lookups ?? [], snapshot, 1000)).results.length).toBeLessThan(3000);
    }),
    50,
  );
});
