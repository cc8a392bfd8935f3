import { expect, test } from "bun:test";
import fc from "fast-check";
import { formatModel, parseModel } from "../../src/config/model-names.ts";
import { planRun } from "../../src/council/runs/planner.ts";
import { previewOf } from "../../src/council/runs/preview.ts";
import { MODES } from "../../src/frontends/shared/modes.ts";
import { toolRequest } from "../../src/frontends/shared/tool-request.ts";
import { fence, fillTemplate } from "../../src/platform/prompt.ts";
import { scriptedCouncil } from "../support/council.ts";
import { check } from "../support/property.ts";

const seating = ({ run }) =>
  [...run.plan.seats, run.plan.chairSeat].map(({ name, model }) => `${name}=${model}`).join(" ");

test("models are dealt in order; too few go round again and too many seat a role twice", async () => {
  using council = scriptedCouncil(undefined, { chair: {}, variant: "high" });
  expect(seating(await council.plan({ models: ["a/1", "b/2#low"] }))).toBe(
    "arch=a/1#high ux=b/2#low ba=a/1#high sec=b/2#low consilium=a/1#high",
  );
  expect(seating(await council.plan({ experts: ["sec", "ux"], models: ["codex", "claude:opus", "o/x:8b"] }))).toBe(
    "sec=codex#high ux=claude:opus#high sec-2=o/x:8b#high consilium=codex#high",
  );
});

test("with no model named, everyone gets the default by name, with a warning", async () => {
  using council = scriptedCouncil(undefined, { chair: {} });
  const plan = await council.plan({ models: undefined });
  expect(seating(plan)).toBe("arch=z/default ux=z/default ba=z/default sec=z/default consilium=z/default");
  expect(plan.run.warnings).toEqual([
    expect.stringContaining("billed to your z account"),
    expect.stringContaining("one model is a weak council"),
  ]);
});

test("priority orders, a disabled expert sits only when named, and flags beat an expert's own values", async () => {
  const experts = [
    { name: "late", model: "a/1", timeout: 5000, retries: 50 },
    { name: "off", model: "opus", harness: "claude", enabled: false },
    { name: "early", model: "a/3", priority: 1 },
  ];
  using council = scriptedCouncil(undefined, { experts });
  const plan = (request) => council.plan({ models: undefined, ...request });
  expect((await plan({})).run.plan.seats).toMatchObject([
    { name: "early" },
    { name: "late", timeout: 5000, retries: 10 },
  ]);
  expect(seating(await plan({ experts: ["off"] }))).toBe("off=claude:opus consilium=e/chair");
  expect((await plan({ overrides: { timeouts: { expert: 7000 } } })).run.plan.seats[1].timeout).toBe(7000);
});

test("presets filter, order and set limits, and may be the user's own", async () => {
  using council = scriptedCouncil(undefined, { presets: { pair: { experts: ["ba", "ux"], tools: "none" } } });
  const { run: fast } = await council.plan({ preset: "fast", models: ["a/1"] });
  expect(fast.plan.seats).toMatchObject([{ name: "arch", timeout: 180_000, retries: 0 }, { name: "sec" }]);
  const { run: pair } = await council.plan({ preset: "pair", models: ["a/1"] });
  expect([pair.plan.seats.map(({ name }) => name), pair.plan.settings.tools]).toEqual([["ba", "ux"], "none"]);
});

test("a preset that a model chooses cannot widen the tools", async () => {
  using council = scriptedCouncil(undefined, { presets: { wide: { tools: "agent" } } });
  const toolsOf = async (request) => (await council.plan(request)).run.plan.settings.tools;
  expect(await toolsOf({ preset: "wide" })).toBe("agent");
  expect(await toolsOf(toolRequest({ task: "t", preset: "wide" }, council))).toBe("read");
  expect(await toolsOf({ mode: "compare", preset: "deep" })).toBe("read");
  expect(await toolsOf({ mode: "compare", ...toolRequest({ task: "t", preset: "deep" }, council) })).toBe("none");
});

test.each([
  [{ experts: ["arhc"] }, 'Unknown expert "arhc". Did you mean "arch"?'],
  [{ preset: "fsat" }, 'Unknown preset "fsat". Did you mean "fast"?'],
  [{ task: " \n" }, "The task is empty"],
  [{ models: ["a/b#no good"] }, "malformed variant"],
  [{ models: ["claude:--dangerous"] }, "is not a model"],
  [{ overrides: { quorum: 5 } }, "A quorum of 5 cannot be reached by 4 experts"],
])("%j is refused before any call", async (request, message) => {
  using council = scriptedCouncil();
  await expect(council.run(request)).rejects.toThrow(message);
  expect(council.asked).toEqual([]);
});

test("prompts place or append the task, set the language, and are those that the dry run shows", async () => {
  const task = "Is $& the same as `$$` or ${answers}?";
  using council = scriptedCouncil(() => "${task} $1", {
    language: "German",
    experts: [
      { name: "a", prompt: "Before ${task} after" },
      { name: "b", prompt: "No place" },
      { name: "c", prompt: (text) => `Made: ${text}` },
    ],
    chair: { model: "e/chair", prompt: "Judge ${answers} on ${task}" },
  });
  const request = { task, models: ["a/1", "a/2", "a/3"] };
  const preview = previewOf(await council.plan(request));
  await council.run(request);
  const sent = council.asked.map(({ prompt }) => prompt);
  const [a, b, c, chair] = sent.map((prompt) => prompt.split("\n\n# Look-ups\n")[0]);
  expect(a).toBe(`Before ${task} after\n\nWrite in German.`);
  expect(b).toEndWith(`# Task\n${task}\n\nWrite in German.`);
  expect(c).toBe(`Made: ${task}\n\nWrite in German.`);
  expect(chair).toContain("\n${task} $1\n");
  expect(chair).toContain(` on ${task}`);
  expect(preview.expertPrompts.map(({ prompt }) => prompt)).toEqual(sent.slice(0, 3));
});

test("smart experts drop roles and say so", async () => {
  using council = scriptedCouncil(undefined, { smartExperts: true });
  const { run } = await council.plan({
    task: "Fix the SQL injection in the authentication architecture",
    models: ["a/1", "a/2"],
  });
  expect(run.plan.seats.map(({ name }) => name).sort()).toEqual(["arch", "sec"]);
  expect(run.metadata.smartExperts.dropped.sort()).toEqual(["ba", "ux"]);
  expect(run.warnings[0]).toContain("dropped");
});

test("any value passes through a template and a fence unchanged", () => {
  const tricky = fc
    .array(fc.oneof(fc.string(), fc.constantFrom("$&", "$'", "${task}", "${answers}", "</answer>")))
    .map((bits) => bits.join(""));
  check(
    fc.property(tricky, tricky, (task, answers) => {
      expect(fillTemplate("<${task}|${answers}>", { task, answers })).toBe(`<${task}|${answers}>`);
      const fenced = fence("answer", answers, task);
      expect(fenced.split(fenced.slice(fenced.lastIndexOf("</")))).toHaveLength(2);
    }),
  );
});

test("a model's name survives being parsed and written", () => {
  const word = fc.stringMatching(/^[a-z0-9][a-z0-9.-]{0,8}$/);
  const shapes = [
    (a, b) => `${a}/${b}`,
    (a, b, c) => `${a}/${b}/${c}:free`,
    (a, b) => `pi:${a}/${b}`,
    (a, b) => `claude:${a}#${b}`,
    (a) => `x${a}`,
  ];
  check(
    fc.property(fc.constantFrom(...shapes), word, word, word, (shape, ...words) => {
      expect(formatModel(parseModel(shape(...words)))).toBe(shape(...words));
    }),
  );
  expect(parseModel("ollama/llama3:8b")).toEqual({ harness: "opencode", model: "ollama/llama3:8b" });
});

test("a name in the user's own preset that matches nobody is reported", async () => {
  using council = scriptedCouncil(undefined, { presets: { pair: { experts: ["arch", "secc"] } } });
  const { run } = await council.plan({ preset: "pair", models: ["a/1"] });
  expect(run.warnings).toEqual(['The preset "pair" names "secc", who is not one of the council\'s experts.']);
});

test("a program's chair template shows in the preview, and its fault costs no answer", async () => {
  using mine = scriptedCouncil(undefined, { chair: { promptTemplate: (task, all) => `${task}: ${all.length}` } });
  expect(previewOf(await mine.plan()).chairPromptTemplate).toBe("Design a limiter: 4");

  for (const promptTemplate of [() => JSON.parse("{"), async () => "late"]) {
    using council = scriptedCouncil(undefined, { chair: { model: "e/chair", promptTemplate } });
    const { success, warnings } = await council.run();
    expect([success, warnings]).toEqual([true, [expect.stringContaining("chair.promptTemplate failed")]]);
    expect(council.asked.at(-1).prompt).toContain("# Notes");
  }
});

test("an expert's prompt function must return text", async () => {
  using council = scriptedCouncil(undefined, { experts: [{ name: "dba", prompt: async (task) => task }] });
  await expect(council.plan()).rejects.toThrow('The prompt function of "dba" must return a string');
});

test("a cancellation while models are looked up is reported as one", async () => {
  using council = scriptedCouncil();
  const harnesses = { get: () => ({ assertInstalled() {}, models: () => Promise.reject(new Error("Cannot list")) }) };
  const plan = planRun(
    council.workspace(),
    { mode: "advise", task: "t" },
    { modes: MODES, harnesses, signal: AbortSignal.abort() },
  );
  await expect(plan).rejects.toMatchObject({ name: "AbortError" });
});
