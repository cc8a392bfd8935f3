import { expect, test } from "bun:test";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/sandbox.ts";
import { createScriptedSandbox, SCRIPTED_PAIR } from "../support/scripted.ts";

test("a detached run is cancelled from another shell, resumed detached, and waited for with its report", async () => {
  await using box = await createScriptedSandbox({
    script: ({ model }) => (model === "m2" ? { end: "stall" } : `<${model}>`),
  });
  const detached = await box.run(["-", ...SCRIPTED_PAIR, "--detach"], { stdin: "Design a limiter" });
  const id = detached.stdout.trim();
  expect(detached).toMatchObject({ code: 0, stderr: `To get the result: consilium runs wait ${id}\n` });
  const listed = async () => (await box.run(["runs", "--json"])).json;
  expect(await listed()).toMatchObject([{ id, status: "running", task: "Design a limiter", project: box.work }]);

  const waiting = box.start(["runs", "wait", id]);
  await until(async () => (await listed())[0].answered === 1);
  const cancelled = await box.run(["runs", "cancel", id, "--json"], { cwd: box.home });
  expect([cancelled.code, cancelled.json]).toEqual([0, { id, status: "cancelled", cancelled: true }]);
  expect(await waiting.done).toMatchObject({ code: 1, stdout: expect.stringContaining("<m1>") });

  box.server.script = ({ model }) => `<${model}>`;
  const resumed = await box.run(["--resume", id, "--detach", "--json", "--report-file", "plan.md"]);
  expect(resumed.json).toEqual({ id, status: "running" });
  const { code, json } = await box.run(["runs", "wait", id, "--json"]);
  expect([code, json.text, box.server.requestsTo("m1").length]).toEqual([0, "<chair>", 1]);
  expect(box.read("plan.md")).toContain("chair");
  expect((await box.run(["runs", "cancel", id])).stdout).toBe(`Run ${id} had already ended: completed.\n`);
  await until(() => box.processes().length === 0);
});

test("runs wait ends with the review's own code, also where no model was needed", async () => {
  await using box = await createScriptedSandbox();
  box.git("init");
  box.git("commit", "--allow-empty", "-m", "Start");
  const review = async () => {
    const { stdout } = await box.run(["review", ...SCRIPTED_PAIR, "--fail-on", "high", "--detach"]);
    return box.run(["runs", "wait", stdout.trim(), "--json"]);
  };
  const empty = await review();
  expect([empty.code, empty.json.review.reason]).toEqual([0, "Nothing to review."]);

  box.write("pay.js", "charge(user, -1);\n");
  const finding = { file: "pay.js", line: 1, severity: "high", claim: "It pays the user.", quote: "charge(user, -1);" };
  box.server.script = () => JSON.stringify({ findings: [finding] });
  const failed = await review();
  expect([failed.code, failed.json.review.verdict]).toEqual([3, "fail"]);
});

test.each([
  [["--no-save"], "--detach needs the run to be stored"],
  [["-e", "arch,secc"], 'Unknown expert "secc"'],
])("--detach with %j is refused in the foreground, and stores nothing", async (args, message) => {
  await using box = await createScriptedSandbox();
  const refused = await box.run(["Design a limiter", "--detach", ...args]);
  expect(refused).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  expect(existsSync(join(box.home, ".local/state/consilium/runs"))).toBe(false);
});

test("the table has this project's runs, and --all and the JSON have every project's", async () => {
  await using box = await createScriptedSandbox();
  const other = join(box.root, "shop");
  mkdirSync(other);
  const ask = (task, cwd) => box.run(["compare", task, "-m", "mock:m1,mock:m2", "--deadline", "1"], { cwd });
  await Promise.all([ask("Asked here", box.work), ask("Asked there", other)]);

  const here = await box.run(["runs"]);
  expect(here.stdout).toMatch(/^\S+ .*Asked here\n$/);
  expect(here.stderr).toContain("--all also lists 1 run of other projects.");
  expect((await box.run(["runs", "--all"])).stdout).toMatch(/ shop +Asked there\n/);
  expect((await box.run(["runs", "--json"])).json.map(({ project }) => project).sort()).toEqual([other, box.work]);
});
