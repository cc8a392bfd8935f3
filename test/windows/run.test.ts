// consilium.exe from start to end, with members that it starts through a .cmd shim.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { connect } from "../support/mcp.ts";
import { silence } from "../support/model-server.ts";
import { until } from "../support/sandbox.ts";
import { SCRIPTED_PAIR } from "../support/scripted.ts";
import { createWindowsSandbox } from "./sandbox.ts";

const answer = ({ model }) => `Answer from ${model}.`;
const silentSecond = (request) => (request.model === "m2" ? silence() : answer(request));

/** The connection is held by the shim's child, so it closes only if the whole tree was ended. */
const secondHasGone = (box) => until(() => box.server.requestsTo("m2")[0].closed, "the shim's child to end");

test("advice reaches each member whole, and is stored", async () => {
  await using box = await createWindowsSandbox();
  const task = 'Очередь или "журнал" для 100% of %PATH% & 队列?';

  const { code, json } = await box.run([task, ...SCRIPTED_PAIR, "--json"]);

  expect([code, json.text]).toEqual([0, "Answer from chair."]);
  expect(json.experts.map(({ text }) => text)).toEqual(["Answer from m1.", "Answer from m2."]);
  for (const { prompt } of box.server.requests) expect(prompt).toContain(task);
  expect((await box.run(["runs", "--json"])).json).toMatchObject([{ id: json.id, task, status: "completed" }]);
});

test.each(["Program Files", "Анна Ли", "R&D (x86)"])(
  "a shim starts from the folder %j, with its arguments whole",
  async (folder) => {
    await using box = await createWindowsSandbox();
    const shim = box.writeShim(join(box.home, folder, "my agent.cmd"));
    box.configure({ harnesses: { mock: { command: [shim, box.server.url, "the ${model}"] } } });

    const { code, json } = await box.run(["Which queue?", ...SCRIPTED_PAIR, "--json"]);

    expect([code, json.text]).toEqual([0, "Answer from the chair."]);
  },
);

test("a time-out ends the member's whole tree, and the others' answers stand", async () => {
  await using box = await createWindowsSandbox({}, { script: silentSecond });
  box.configure({ timeouts: { expert: "10s" }, retry: { expertRetries: 0 } });

  const { json } = await box.run(["Which queue?", ...SCRIPTED_PAIR, "--json"]);

  expect(json.experts).toMatchObject([{ text: "Answer from m1." }, { success: false, errorCode: "TIMEOUT" }]);
  await secondHasGone(box);
});

test("a detached run outlives its command, is cancelled from another, and is resumed", async () => {
  await using box = await createWindowsSandbox({}, { script: silentSecond });
  const detached = await box.run(["-", ...SCRIPTED_PAIR, "--detach"], { stdin: "Which queue?\r\n" });
  const id = detached.stdout.trim();
  expect(detached).toMatchObject({ code: 0, stderr: `To get the result: consilium runs wait ${id}\n` });
  await until(() => box.server.requestsTo("m2").length > 0);
  await until(async () => (await box.run(["runs", "--json"])).json[0].answered === 1);

  const cancelled = await box.run(["runs", "cancel", id, "--json"]);
  expect([cancelled.code, cancelled.json]).toEqual([0, { id, status: "cancelled", cancelled: true }]);
  await secondHasGone(box);

  box.server.script = answer;
  expect((await box.run(["--resume", id, "--detach"])).code).toBe(0);
  const { code, json } = await box.run(["runs", "wait", id, "--json"]);
  expect([code, json.text, box.server.requestsTo("m1").length]).toEqual([0, "Answer from chair.", 1]);
});

test("an MCP client gets an answer about its root, and cancels a run", async () => {
  await using box = await createWindowsSandbox({ "notes.txt": "A log is enough.\r\n" });
  const experts = [
    { name: "arch", model: "mock:m1" },
    { name: "sec", model: "mock:m2" },
  ];
  box.configure({ experts, chair: { model: "mock:chair" } });
  await using host = await connect(box, { roots: [box.work], cwd: box.home });

  const advice = await host.call("consilium_run", { task: "Which queue?", files: ["notes.txt"] });
  expect(advice.text).toContain("Answer from chair.");
  expect(box.server.requestsTo("m1")[0].prompt).toContain("A log is enough.");

  box.server.requests.length = 0;
  box.server.script = silentSecond;
  const stop = new AbortController();
  const call = host.call("consilium_run", { task: "Which store?" }, { signal: stop.signal }).catch(() => "cancelled");
  await until(() => box.server.requestsTo("m2").length > 0);
  stop.abort();
  expect(await call).toBe("cancelled");
  await secondHasGone(box);
  expect(host.errors).toEqual([]);
});
