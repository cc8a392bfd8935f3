// The built binary as an MCP server, with the SDK's client and real OpenCode. One warm server carries all of it.
import { afterAll, beforeAll, beforeEach, expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { ballot, STORES } from "../support/ballots.ts";
import { provider, serveCatalogs } from "../support/catalogs.ts";
import { connect, gate } from "../support/mcp.ts";
import { calls } from "../support/opencode.ts";
import { AFTER, BEFORE, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";
import { createSandbox, until } from "../support/sandbox.ts";

const CONFIG = {
  experts: [
    { name: "arch", model: "mock/m1" },
    { name: "sec", model: "mock/m2" },
  ],
  chair: { model: "mock/chair" },
  retry: { expertRetries: 0, chairRetries: 0 },
  mcp: { waitMs: 0, maxRuns: 2 },
};
const answer = ({ model }) => `Answer from ${model}.`;

let box: Awaited<ReturnType<typeof createSandbox>>;
let host: Awaited<ReturnType<typeof connect>>;
let catalogs: ReturnType<typeof serveCatalogs>;

beforeAll(async () => {
  box = await createSandbox({ opencode: "v2" });
  catalogs = serveCatalogs({ mock: provider("MOCK_KEY", ["m1", "m2", "m3", "m4", "m5"]) });
  box.write("consilium.config.json", CONFIG);
  box.write("src/users.js", BEFORE);
  box.git("init");
  box.git("add", ".");
  box.git("commit", "-m", "Start");
  host = await connect(box, { roots: [box.work], cwd: "/", env: { ...catalogs.env, MOCK_KEY: "dummy" } });
});

beforeEach(() => {
  box.server.script = answer;
  box.server.requests.length = 0;
});

afterAll(async () => {
  await host.client.close();
  catalogs[Symbol.dispose]();
  await box[Symbol.asyncDispose]();
  expect(host.errors).toEqual([]);
});

const asked = (words: string) => box.server.requests.filter(({ prompt }) => prompt.includes(words));

test("lists its tools with the arguments of 1.4.1, and its prompts", async () => {
  const argumentsOf = Object.fromEntries(
    host.tools.map(({ name, inputSchema }) => [name.replace("consilium_", ""), Object.keys(inputSchema.properties)]),
  );
  expect(Object.keys(argumentsOf).join(" ")).toBe(
    "run review decide compare wait cancel findings findings_ask findings_dismiss runs list_agents free_models doctor init_free",
  );
  const earlier = "task experts chair timeout_ms format preset output_file consensus smart_experts max_cost";
  expect(argumentsOf.run).toEqual(
    expect.arrayContaining([...earlier.split(" "), "fallback_models", "session", "artifacts"]),
  );
  expect(host.tools[0].inputSchema.required).toEqual(["task"]);
  expect(host.tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name)).toEqual([
    "consilium_findings",
    "consilium_runs",
    "consilium_list_agents",
    "consilium_free_models",
    "consilium_doctor",
  ]);
  expect(host.tools.map(({ outputSchema }) => outputSchema.type)).toEqual(Array(14).fill("object"));

  expect((await host.client.listPrompts()).prompts.map(({ name }) => name)).toEqual(["review", "decide"]);
  const { messages } = await host.client.getPrompt({ name: "decide", arguments: { topic: "Queue or cron? $&" } });
  expect(messages[0].content.text).toMatch(/Queue or cron\? \$&[\s\S]*consilium_decide/);
  const unknown = await host.client.callTool({ name: "consilium_nope" }).catch((error) => error);
  expect(unknown.code).toBe(-32602);
});

test("answers a call of 1.4.1 in its layout, with rising progress, and follows it up", async () => {
  const updates = [];
  const args = { task: "Design a cache", experts: ["arch", "sec"], timeout_ms: 100_000, consensus: true, chair: "" };
  const { isError, text, data } = await host.call(
    "consilium_run",
    { ...args, preset: null, output_file: "out/plan.json", format: "json", artifacts: true, detail: true },
    { onprogress: (update) => updates.push(update) },
  );
  expect(isError).toBeUndefined();
  expect(text).toMatch(
    /^Answer from chair\.[\s\S]*### arch \(mock\/m1\)\n\nAnswer from m1\.[\s\S]*### sec \(mock\/m2\)/,
  );
  const [, figures, tail] = /```json\n(.*)\n```\n\n([\s\S]*)$/.exec(text);
  expect(Object.keys(JSON.parse(figures)).join(" ")).toBe(
    "run_id success totalTime parallelTime usage cost consensus experts",
  );
  const [savedFile, dir] = [join(box.work, "out/plan.json"), join(box.work, ".consilium/runs", data.run_id)];
  expect(tail).toBe(`**Saved to:** ${savedFile}\n\n**Artifacts:** ${dir}`);
  expect(JSON.parse(box.read(savedFile)).id).toBe(data.run_id);
  expect(data).toMatchObject({ status: "completed", savedFile, experts: [{ text: "Answer from m1." }, {}] });

  const values = updates.map(({ progress }) => progress);
  expect(values).toEqual([...new Set(values)].sort((a, b) => a - b));
  const ends = updates.filter(({ message }) => /^(arch|sec): answered/.test(message));
  const steps = new Set(ends.map(({ progress, total }) => `${Math.floor(progress)} of ${total}`));
  expect([...steps]).toEqual(["1 of 3", "2 of 3"]);

  const compared = await host.call("consilium_compare", { task: "And eviction?", run_id: data.run_id });
  expect(compared).toMatchObject({ isError: true, text: expect.stringContaining("Follow it up with consilium_run") });
  const next = await host.call("consilium_run", { task: "And eviction?", run_id: data.run_id });
  expect(next.data.run_id).not.toBe(data.run_id);
  const [{ prompt }] = asked("And eviction?").filter(({ model }) => model === "m2");
  expect(prompt).toMatch(/Design a cache[\s\S]*Answer from m2\./);
  expect(prompt).not.toContain("Answer from m1.");
});

test("returns a run id when the wait is over, and consilium_wait collects the run", async () => {
  const held = gate();
  box.server.script = (request) => (request.model === "m2" ? held.opened.then(() => answer(request)) : answer(request));
  const { data, text, isError } = await host.call("consilium_run", { task: "Slow one", wait_ms: 1 });
  const { run_id } = data;
  expect([isError, data.status]).toEqual([undefined, "running"]);
  expect(text).toContain(`consilium_wait with run_id "${run_id}"`);
  expect(JSON.parse(/```json\n(.*)\n```$/.exec(text)[1])).toMatchObject({ run_id, status: "running", success: false });

  const state = async () => (await host.call("consilium_wait", { run_id, wait_ms: 50 })).text;
  await until(async () => (await state()).includes("- arch: answered\n- sec: working"));
  expect((await host.call("consilium_run", { task: "More", run_id })).text).toContain("has not ended");

  const collected = host.call("consilium_wait", { run_id });
  held.open();
  expect((await collected).data).toMatchObject({ run_id, status: "completed", text: "Answer from chair." });
  expect((await host.call("consilium_wait", { run_id })).data.status).toBe("completed");
  expect(box.server.requests.map(({ model }) => model).sort()).toEqual(["chair", "chair", "m1", "m2"]);
});

test("cancelling a call or a run stops its experts, and keeps the answers for a resume", async () => {
  box.server.script = (request) => (request.model === "m2" ? { text: "Half", end: "stall" } : answer(request));
  const abort = new AbortController();
  const messages = [];
  const options = { signal: abort.signal, onprogress: ({ message }) => messages.push(message) };
  const call = host.call("consilium_run", { task: "First" }, options).catch(() => "aborted");
  await until(
    () => messages.some((message) => message.startsWith("arch: answered")) && box.server.requestsTo("m2").length === 1,
  );
  abort.abort();
  expect(await call).toBe("aborted");
  await until(() => box.server.requestsTo("m2")[0].closed);
  // The id is told only once the run is stored.
  expect(messages[0]).toBe("Preparing the run");
  const run_id = /^Run (\S+):/.exec(messages[1])[1];
  const stopped = await host.call("consilium_wait", { run_id });
  expect(stopped.data).toMatchObject({ status: "cancelled", experts: [{ success: true }, { errorCode: "CANCELLED" }] });

  const second = (await host.call("consilium_run", { task: "Second", wait_ms: 1 })).data.run_id;
  await until(() => box.server.requestsTo("m2").length === 2);
  const cancelled = await host.call("consilium_cancel", { run_id: second });
  expect([cancelled.isError, cancelled.data.status]).toEqual([undefined, "cancelled"]);
  await until(() => box.server.requestsTo("m2")[1].closed);
  expect(asked("# Notes")).toEqual([]);

  box.server.script = answer;
  const resumed = await Promise.all([1, 2].map(() => host.call("consilium_wait", { run_id, resume: true })));
  expect(resumed.map(({ data }) => `${data.run_id} ${data.status}`)).toEqual(Array(2).fill(`${run_id} completed`));
  expect(
    asked("First")
      .map(({ model }) => model)
      .filter((model) => model !== "chair")
      .sort(),
  ).toEqual(["m1", "m2", "m2"]);
  expect(asked("# Notes")).toHaveLength(1);
});

test("`runs cancel` stops a run from a shell, and the server goes on", async () => {
  box.server.script = (request) => (request.prompt.includes("Stuck") ? { end: "stall" } : answer(request));
  const { run_id } = (await host.call("consilium_run", { task: "Stuck", wait_ms: 1 })).data;
  await until(() => asked("Stuck").length === 3);
  expect(await box.run(["runs", "cancel", run_id])).toMatchObject({ code: 0, stdout: `Cancelled ${run_id}\n` });
  expect((await host.call("consilium_wait", { run_id })).data.status).toBe("cancelled");

  const next = (await host.call("consilium_run", { task: "Next", wait_ms: 1 })).data.run_id;
  const { code, json } = await box.run(["runs", "wait", next, "--json"]);
  expect([code, json.text]).toEqual([0, "Answer from chair."]);
});

test("runs go side by side up to the cap, and the next waits its turn", async () => {
  const held = gate();
  box.server.script = (request) => held.opened.then(() => answer(request));
  const start = async (task) => (await host.call("consilium_run", { task, wait_ms: 1 })).data.run_id;
  const ids = [await start("Task one"), await start("Task two")];
  await until(() => box.server.requests.length === 6);
  ids.push(await start("Task three"), await start("Task four"));
  const state = async (run_id) => (await host.call("consilium_wait", { run_id, wait_ms: 50 })).text;
  for (const id of ids.slice(2)) await until(async () => (await state(id)).includes("waiting its turn"));
  expect((await host.call("consilium_cancel", { run_id: ids[3] })).data.status).toBe("cancelled");
  expect(box.server.requests).toHaveLength(6);

  held.open();
  const results = await Promise.all(ids.map((run_id) => host.call("consilium_wait", { run_id })));
  expect(results.map(({ data }) => data.status)).toEqual(["completed", "completed", "completed", "cancelled"]);
  expect(asked("Task four")).toEqual([]);
});

test("reviews the workspace's change, counts the caller's vote, and compares", async () => {
  box.write("src/users.js", AFTER);
  box.server.script = ({ model, prompt }) =>
    model === "chair" ? ruleOnAll(prompt, "confirm", "Yes.") : reply(INJECTION);
  const review = await host.call("consilium_review", { fail_on: "high" });
  expect(review.isError).toBeUndefined();
  const [{ id }] = review.data.review.findings;
  expect(review.data.review.verdict).toBe("fail");
  expect(review.text).toContain(INJECTION.claim);
  expect(review.data.text).toContain(INJECTION.claim);
  expect(JSON.stringify(review)).not.toContain(INJECTION.fix);
  expect((await host.call("consilium_findings", { ids: [id] })).text).toContain(INJECTION.fix);
  const whole = await host.call("consilium_wait", { run_id: review.data.run_id, detail: true });
  expect(whole.data.review).toMatchObject({
    verdict: "fail",
    findings: [{ file: "src/users.js", line: 2, grounded: true, agents: ["arch", "sec"] }],
  });
  expect((await host.call("consilium_review", { staged: true })).data.experts).toEqual([]);

  box.server.script = ({ model }) => ballot(model === "m1" ? "JWT" : "Redis sessions");
  const host_answer = ballot("Redis sessions", "The caller's own fear.");
  const decided = await host.call("consilium_decide", { task: "Sessions?", options: STORES, host_answer });
  expect(decided.data.decision.verdict).toBe("Redis sessions");
  expect(decided.data.experts).toHaveLength(3);
  const told = box.server.requests.filter(({ text }) => text.includes("own fear"));
  expect(told.filter(({ model }) => model !== "chair")).toEqual([]);

  box.server.script = answer;
  const compared = await host.call("consilium_compare", { task: "Say hi", models: ["mock/m3", "mock/m4"] });
  expect(compared.data.text).toMatch(/Answer from m3\.[\s\S]*Answer from m4\./);
});

test("a member in OpenCode's shared service cannot start a council", async () => {
  const _meta = { "ai.opencode/sessionID": `ses_consilium${"0a".repeat(10)}` };
  const result = await host.client.callTool({ name: "consilium_run", arguments: { task: "Again" }, _meta });
  expect(result).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("cannot start another") }] });
});

test("a failed run is an error that still holds the answers", async () => {
  box.server.script = (request) =>
    request.model === "chair" ? { status: 400, error: "Out of order" } : answer(request);
  const { isError, text, data } = await host.call("consilium_run", { task: "Anything" });
  expect([isError, data.status]).toEqual([true, "failed"]);
  for (const each of [text, data.text]) expect(each).toMatch(/Out of order[\s\S]*Answer from m1\./);
});

test("a run that met its cost limit says how to go on, and a higher limit asks only the chair", async () => {
  // The limit is far above the prompts' cost, and far below that of one long answer.
  const usage = { input: 1000, cached: 0, output: 10_000, reasoning: 0 };
  box.server.script = (request) => ({ text: answer(request), usage });
  const { text, data } = await host.call("consilium_run", { task: "Cheap", experts: ["arch", "sec"], max_cost: 0.05 });
  expect(text).toContain(
    `## Warnings\n\n- To ask only those who have not answered, call consilium_wait with run_id "${data.run_id}"`,
  );
  const resumed = await host.call("consilium_wait", { run_id: data.run_id, resume: true, max_cost: 1 });
  expect(resumed.data).toMatchObject({ status: "completed", text: "Answer from chair.", warnings: [] });
  expect(
    asked("Cheap")
      .map(({ model }) => model)
      .filter((model) => model !== "chair")
      .sort(),
  ).toEqual(["m1", "m2"]);
  expect(box.server.requestsTo("chair")).toHaveLength(2);
});

test("experts read the workspace through look-ups and cannot write, whatever the preset", async () => {
  box.server.script = ({ model, nth }) => {
    if (model === "m1" && nth === 0) return JSON.stringify({ lookups: [{ read: "src/users.js" }] });
    return model === "m2" && nth === 0 ? { toolCalls: [calls.write(join(box.work, "made"))] } : "Done.";
  };
  await host.call("consilium_run", { task: "Look around", preset: "deep" });
  expect(box.server.requestsTo("m1").at(-1).text).toContain("findUser");
  expect(box.server.requests.flatMap(({ tools }) => tools)).toEqual([]);
  expect(existsSync(join(box.work, "made"))).toBe(false);
});

test("refuses bad arguments, and paths that leave the workspace, before any model is asked", async () => {
  const outside = join(box.root, "outside");
  box.write(join(outside, "notes.txt"), "private");
  symlinkSync(outside, join(box.work, "link"));
  symlinkSync(join(outside, "notes.txt"), join(box.work, "notes.txt"));
  mkdirSync(join(box.work, "nested"));
  symlinkSync(outside, join(box.work, "nested/.consilium"));
  const cases = [
    [{ task: undefined }, '"task" is required'],
    [{ experts: "arch,sec" }, '"experts" must be a list'],
    [{ experts: ["arhc"] }, 'Did you mean "arch"'],
    [{ timeout_ms: 0 }, '"timeout_ms" must be at least 1'],
    [{ max_cost: -1 }, '"max_cost" must be at least 0'],
    [{ preset: "quick" }, "quick"],
    [{ tools: "agent" }, 'no argument "tools"'],
    [{ models: ["/bin/sh:x"] }, "/bin/sh"],
    [{ output_file: "../plan.md" }, "must stay inside"],
    [{ output_file: "link/plan.md" }, "must stay inside"],
    [{ output_file: "notes.txt" }, "must stay inside"],
    [{ output_file: ".git/hooks/pre-commit" }, "cannot write to .git"],
    [{ output_file: "src/.opencode/plugins/plan.js" }, "cannot write to .opencode"],
    [{ artifacts: "link/runs" }, "must stay inside"],
    [{ artifacts: true, cwd: "nested" }, "must stay inside"],
    [{ files: ["link/notes.txt"] }, "link/notes.txt"],
    [{ files: ["notes.txt"] }, "notes.txt"],
    [{ cwd: outside }, "inside the client's roots"],
    [{ cwd: "link" }, "inside the client's roots"],
    [{ cwd: "missing" }, "must be a project's folder"],
    [{ run_id: "2026" }, 'no run "2026"'],
    [{ run_id: "2" }, 'no run "2"'],
    [{ run_id: "../runs" }, 'no run "../runs"'],
  ];
  for (const [args, words] of cases) {
    const { isError, text } = await host.call("consilium_run", { task: "Anything", ...args });
    expect({ args, isError, text }).toEqual({ args, isError: true, text: expect.stringContaining(words) });
  }
  expect(box.server.requests).toEqual([]);
  expect(readdirSync(outside)).toEqual(["notes.txt"]);
});

test("shows the council, the checks and the free models, and sets up only when told to apply", async () => {
  const agents = await host.call("consilium_list_agents");
  expect(agents.data).toMatchObject({
    chair: { model: "mock/chair" },
    configPath: join(box.work, "consilium.config.json"),
  });
  expect(agents.text).toMatch(/arch.*mock\/m1[\s\S]*security/);
  expect((await host.call("consilium_doctor")).text).toMatch(/\[opencode-cli\].*2\./);
  const free = await host.call("consilium_free_models", { limit: 50, refresh: true });
  expect(free.data.models.map(({ id }) => id)).toContain("opencode/big-pickle");
  expect((await host.call("consilium_free_models", { limit: 2 })).data.models).toHaveLength(2);
  expect((await host.call("consilium_free_models", { limit: 51 })).isError).toBe(true);

  const proposal = await host.call("consilium_init_free", { force: true });
  expect(Object.keys(JSON.parse(proposal.text))).toEqual([
    "opencodeConfig",
    "consiliumConfig",
    "verification",
    "warnings",
  ]);
  expect(JSON.parse(box.read("consilium.config.json"))).toEqual(CONFIG);
  const applied = await host.call("consilium_init_free", { force: true, apply: true });
  expect(applied.data.consiliumConfig).not.toEqual(CONFIG);
  expect(JSON.parse(box.read("consilium.config.json"))).toEqual(applied.data.consiliumConfig);
  expect(box.server.requests).toEqual([]);
});
