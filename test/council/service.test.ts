import { expect, test } from "bun:test";
import { compare } from "../../src/advise/compare.ts";
import { listRuns, runRoots } from "../../src/council/runs/store.ts";
import { createService, MODES } from "../../src/frontends/shared/modes.ts";
import { fromUser } from "../../src/harness/conversation.ts";
import { ConsiliumError } from "../../src/platform/errors.ts";
import { FOUR, fails, scriptedCouncil, stalls } from "../support/council.ts";

const resume = (council, { id }, more = {}) => {
  council.asked.length = 0;
  const workspace = council.workspace();
  return council.service.resume(workspace, { run: council.service.get(workspace, id) }, more).done;
};

test("a new mode gets retries, the store and resume, for a seat that is asked several times", async () => {
  MODES.push({
    ...compare,
    name: "toy",
    async run({ plan, ask, askExperts }) {
      const [first] = await askExperts();
      const short = await ask(plan.seats[0], "shorten", [fromUser(`Shorten: ${first.text}`)]);
      const shorter = await ask(plan.seats[0], "shorten", [fromUser(`Shorten: ${short.text}`)]);
      return { text: shorter.text, success: shorter.success };
    },
  });
  using _ = { [Symbol.dispose]: () => MODES.pop() };
  using council = scriptedCouncil(({ nth }) => ["Very long.", fails("EXIT_ERROR"), "Long.", fails("AUTH_FAILED")][nth]);
  const first = await council.run({ mode: "toy", models: ["a/1"] });
  expect(first).toMatchObject({ status: "failed", experts: [{ text: "Very long.", success: true }] });

  council.respond = () => "Short.";
  expect(await resume(council, first)).toMatchObject({ status: "completed", text: "Short.", usage: { cost: 0.03 } });
  expect(council.asked.map(({ prompt }) => prompt)).toEqual(["Shorten: Long."]);
});

test("a run whose id is given out while it is planned is in the store, and another process finishes it", async () => {
  using council = scriptedCouncil();
  const models = async (_, signal) => {
    if (!signal.aborted) await stalls({ signal });
    signal.throwIfAborted();
  };
  const dying = createService({
    createHarnesses: () => ({ get: () => ({ ...council.harness, models }), close() {} }),
  });
  const request = { mode: "advise", task: "Design a limiter", models: FOUR, context: { piped: "Notes" } };
  const job = dying.start({ workspace: council.workspace(), request });
  await job.ensureStored();
  expect(listRuns(runRoots(council.workspace()))).toMatchObject([{ id: job.id, status: "running" }]);
  await dying.close();

  expect(await resume(council, job)).toMatchObject({ id: job.id, status: "completed", text: "Answer from e/chair." });
  expect(council.asked[0].prompt).toContain("Notes");
});

test.each([
  [true, [{ status: "failed" }]],
  [false, []],
])("with alwaysStore %p, a run that is refused after its id was given out leaves %j", async (alwaysStore, stored) => {
  using council = scriptedCouncil();
  const { promise: verdict, reject: refuse } = Promise.withResolvers();
  verdict.catch(() => {});
  const request = { mode: "advise", task: "Design a limiter", models: FOUR };
  const job = council.service.start(
    { workspace: council.workspace(), request },
    { alwaysStore, onPlanned: () => verdict },
  );
  await job.ensureStored();
  refuse(new ConsiliumError("No token."));
  await expect(job.done).rejects.toThrow("No token.");
  expect(listRuns(runRoots(council.workspace()))).toMatchObject(stored);
  expect(council.asked).toEqual([]);
});

test("a resume and a follow-up of an untrusted run stay untrusted", async () => {
  using council = scriptedCouncil(({ agent }) => (agent === "ba" ? fails("AUTH_FAILED") : undefined));
  const request = { mode: "advise", task: "Design a limiter", models: FOUR };
  const run = await council.service.start({ workspace: { ...council.workspace(), untrusted: true }, request }).done;
  for (const use of ["resume", "follow-up", "replay"]) {
    const {
      run: { plan },
      workspace,
    } = await council.plan({ previous: { use, run, stay: true } });
    expect([plan.settings.untrusted, workspace.untrusted]).toEqual([true, true]);
  }
});

test("the consensus appendix appears once, however often the run is resumed", async () => {
  using council = scriptedCouncil(({ agent }) => (agent === "consilium" ? fails("AUTH_FAILED") : undefined));
  const first = await council.run({ overrides: { consensus: true } });
  expect((await resume(council, first)).text).toBe(first.text);
  council.respond = () => "The plan.";
  expect((await resume(council, first)).text).toBe(`The plan.\n\n---\n\n${first.text}`);
});

test("a run whose input alone would pass --max-cost is refused before any call", async () => {
  using council = scriptedCouncil();
  const request = (maxCost) => ({ task: "word ".repeat(800), models: ["dear/model"], overrides: { maxCost } });
  await expect(council.run(request(0.01))).rejects.toThrow(/input alone would cost about \$0\.0[89].*limit is \$0\.01/);
  expect(council.asked).toEqual([]);
  expect((await council.run(request(1))).success).toBe(true);
});

test("a task larger than the window is refused, with both sizes", async () => {
  using council = scriptedCouncil();
  for (const mode of ["advise", "compare", "decide"]) {
    const run = council.run({ mode, task: "word ".repeat(4000), models: ["small/chair", "a/1"] });
    await expect(run).rejects.toThrow(/takes about 5,\d+ tokens.* is 4,000 tokens/);
  }
  expect(council.asked).toEqual([]);
});

test("a short 429 with no delay loses no expert", async () => {
  using council = scriptedCouncil(({ nth }) => (nth < 3 ? fails("RATE_LIMITED") : undefined));
  expect((await council.run()).experts.map(({ success }) => success)).toEqual([true, true, true, true]);
});

test("a seat whose CLI is not installed starts on its fallback", async () => {
  using council = scriptedCouncil();
  const missing = {
    ...council.harness,
    assertInstalled: () => {
      throw new ConsiliumError("Codex is not installed.");
    },
  };
  const service = createService({
    createHarnesses: () => ({ get: (name) => (name === "codex" ? missing : council.harness) }),
  });
  const run = (overrides) =>
    service.start({
      workspace: council.workspace(),
      request: { mode: "compare", task: "t", models: ["codex", "a/1"], overrides },
    }).done;
  await expect(run({})).rejects.toThrow("Codex is not installed.");
  expect(await run({ fallbackModels: ["f/1"] })).toMatchObject({
    experts: [{ model: "f/1", success: true }, { model: "a/1" }],
    warningDetails: [{ code: "fallback", message: "codex moved from codex to f/1. Codex is not installed." }],
  });
});
