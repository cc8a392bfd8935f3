import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadRun } from "../../src/council/runs/format.ts";
import { findRun, runPlaces } from "../../src/council/runs/store.ts";
import { ballot, STORES } from "../support/ballots.ts";
import { FOUR, fails, scriptedCouncil, stalls } from "../support/council.ts";

/** Builds on the run as the store has it. */
function again(council, use, { id }, more = {}) {
  const run = loadRun(findRun([runPlaces(council.workspace()).state], id, council.cwd));
  council.asked.length = 0;
  return council.run({ previous: { use, run }, ...more });
}

test("resuming asks only the missing, keeps the id and adds up the cost", async () => {
  using council = scriptedCouncil(({ agent }) => (agent === "ba" ? fails("AUTH_FAILED") : undefined));
  const first = await council.run();
  council.respond = () => "Second time.";
  const resumed = await again(council, "resume", first);
  expect(council.modelsAsked()).toEqual(["c/m3", "e/chair"]);
  expect(resumed).toMatchObject({ id: first.id, text: "Second time.", usage: { cost: 0.07 } });
  expect(resumed.experts.map(({ text, errorCode }) => errorCode ?? text)).toEqual([
    "Answer from a/m1.",
    "Answer from b/m2.",
    "Second time.",
    "Answer from d/m4.",
  ]);

  expect((await again(council, "resume", first)).text).toBe("Second time.");
  expect(council.asked).toEqual([]);
});

test("a resumed run keeps its earlier plan if the chair now fails", async () => {
  using council = scriptedCouncil(({ agent }) => (agent === "ba" ? fails("AUTH_FAILED") : undefined));
  const first = await council.run();
  council.respond = ({ agent }) => (agent === "consilium" ? fails("AUTH_FAILED") : undefined);
  const resumed = await again(council, "resume", first);
  expect(resumed).toMatchObject({ success: false, text: "Answer from e/chair." });
  expect(resumed.warnings).toEqual([expect.stringContaining("from before the run was resumed")]);
});

test("resuming keeps the cost limit until a flag raises it, and drops no answer", async () => {
  using council = scriptedCouncil();
  const first = await council.run({ overrides: { maxCost: 0.02 } });
  expect((await again(council, "resume", first)).chair.errorCode).toBe("COST_LIMIT");
  await expect(again(council, "resume", first, { experts: ["arch"] })).rejects.toThrow("would lose its answer");
  const raised = await again(council, "resume", first, { overrides: { maxCost: 1 } });
  expect([council.modelsAsked(), raised.success, raised.metadata.costExceeded]).toEqual([["e/chair"], true, undefined]);
});

test("resuming makes a second ask that was cut off, of the model that answered, and never of the host", async () => {
  const abort = new AbortController();
  using council = scriptedCouncil(
    ({ model, nth }, listener) => {
      if (model === "a/m1") return fails("MODEL_UNAVAILABLE");
      if (model === "f/1" && nth === 0) return "Hard to say.";
      setTimeout(() => abort.abort());
      return stalls(listener);
    },
    { retry: { maxConcurrency: 1 } },
  );
  const request = { mode: "decide", models: ["a/m1", "b/m2"], decide: { options: STORES }, hostAnswer: "No idea." };
  const first = await council.run({ ...request, overrides: { fallbackModels: ["f/1"] } }, abort.signal);
  expect(first.experts[1].hint).toBe(`\`consilium --resume ${first.id}\` asks only those who have not answered.`);

  council.respond = () => ballot("JWT");
  const resumed = await again(council, "resume", first);
  expect(council.modelsAsked()).toEqual(["f/1", "b/m2"]);
  expect(council.asked[0].prompt).toContain("Hard to say.");
  expect(resumed.experts[0]).toMatchObject({
    model: "f/1",
    parts: [{ text: "Hard to say.", correction: ballot("JWT") }],
  });
  expect(resumed.decision.votes.JWT).toEqual(["a/m1", "b/m2"]);
});

test("resuming a run that met its quorum waits for all the others", async () => {
  using council = scriptedCouncil(
    ({ agent }, listener) => (["ba", "sec"].includes(agent) ? stalls(listener) : undefined),
    { quorumGrace: 0 },
  );
  const first = await council.run({ overrides: { quorum: 2 } });
  expect(first.metadata.cost.unknown).toEqual(["ba", "sec"]);
  council.respond = async ({ agent }, { signal }) => {
    if (agent === "sec") await Bun.sleep(20);
    return signal.aborted ? fails("CANCELLED") : undefined;
  };
  expect((await again(council, "resume", first)).experts.map(({ success }) => success)).toEqual([
    true,
    true,
    true,
    true,
  ]);
});

test("a resume that another has overtaken is refused, and wipes out nothing", async () => {
  using council = scriptedCouncil(({ agent }) => (agent === "ba" ? fails("AUTH_FAILED") : undefined));
  const first = await council.run();
  const folder = findRun([runPlaces(council.workspace()).state], first.id, council.cwd);
  const stale = { previous: { use: "resume", run: loadRun(folder) } };
  council.respond = () => "Second time.";
  await again(council, "resume", first);
  await expect(council.run(stale)).rejects.toThrow("Another process has carried");
  expect(loadRun(folder).experts[2].text).toBe("Second time.");
});

test("a run that is kept nowhere does not offer to be resumed", async () => {
  using council = scriptedCouncil();
  const run = await council.run({ overrides: { maxCost: 0.02, runs: { save: false } } });
  expect(run.chair.hint).toBe("Raise --max-cost.");
});

test("a replay sends the same prompts as a new run, and a stored run cannot widen the tools", async () => {
  using council = scriptedCouncil();
  const first = await council.run({ overrides: { tools: "agent", consensus: true, session: "s" } });
  const prompts = council.asked.slice(0, 4).map(({ prompt }) => prompt);
  const replay = await again(council, "replay", first);
  expect(council.asked.slice(0, 4)).toMatchObject(
    prompts.map((prompt, index) => ({
      prompt: expect.stringContaining(`${prompt}\n\n# Look-ups`),
      model: FOUR[index],
      tools: "none",
    })),
  );
  expect(council.asked.map(({ session }) => session)).toEqual([
    "ses_s-arch",
    "ses_s-ux",
    "ses_s-ba",
    "ses_s-sec",
    "s",
    "s",
  ]);
  expect(replay.id).not.toBe(first.id);
  expect(replay.metadata).toMatchObject({ replayOf: first.id, consensus: { experts: 4 } });

  await again(council, "replay", first, { experts: ["sec"] });
  expect(council.modelsAsked()).toEqual(["d/m4", "e/chair", "e/chair"]);
});

test("in a follow-up each expert sees its own turns and the conclusions, and the chair the thread", async () => {
  using council = scriptedCouncil(({ agent }) => `<${agent} said ${council.turn}>`);
  council.turn = 1;
  const first = await council.run();
  council.turn = 2;
  const second = await again(council, "follow-up", first, { task: "And at scale?" });
  await again(council, "follow-up", second, { task: "And the cost?" });

  for (const { agent, prompt } of council.asked.slice(0, 4)) {
    expect(prompt.match(/<\w+ said \d>/g)).toEqual([
      `<${agent} said 1>`,
      "<consilium said 1>",
      `<${agent} said 2>`,
      "<consilium said 2>",
    ]);
    expect(prompt).toMatch(/Design a limiter.*And at scale\?.*And the cost\?/s);
  }
  expect(council.asked[4].prompt).toMatch(
    /Design a limiter.*<consilium said 1>.*And at scale\?.*<consilium said 2>.*And the cost\?/s,
  );
  expect(second.metadata.followUpOf).toBe(first.id);
});

test("a resume loads the plan: a changed config, role or attached file does not reach it", async () => {
  const config = {
    experts: [
      { name: "arch", prompt: "Role one." },
      { name: "ux", prompt: "Role two." },
    ],
  };
  using council = scriptedCouncil(({ agent }) => (agent === "ux" ? fails("AUTH_FAILED") : undefined), config);
  writeFileSync(join(council.cwd, "notes.md"), "As it was.\n");
  const first = await council.run({ models: FOUR.slice(0, 2), context: { files: ["notes.md"] } });
  const { messages } = council.asked[1];

  config.experts = [{ name: "dba", prompt: "Another role." }];
  writeFileSync(join(council.cwd, "notes.md"), "Edited since.\n");
  council.respond = () => undefined;
  const resumed = await again(council, "resume", first);
  expect(council.asked[0]).toMatchObject({ agent: "ux", model: "b/m2", messages });
  expect(resumed.log.slice(0, first.log.length)).toEqual(first.log);
});
