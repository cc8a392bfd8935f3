import { expect, test } from "bun:test";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { ballot } from "../support/ballots.ts";
import { createSandbox, until } from "../support/sandbox.ts";
import { createScriptedSandbox, SCRIPTED_COUNCIL } from "../support/scripted.ts";

const FIXTURES = join(import.meta.dir, "../council/fixtures");
const STALL = { end: "stall" };
const storeOf = (box) => join(box.home, ".local/state/consilium/runs");

/** The requests that a run of the binary makes, with its outcome. */
async function watched(box, args) {
  const before = box.server.requests.length;
  const outcome = await box.run(args);
  const requests = box.server.requests.slice(before);
  return Object.assign(outcome, { requests, models: requests.map(({ model }) => model).sort() });
}

/** A run in which the chair and two of four experts have answered, and the others never will. */
async function halfDone() {
  const box = await createScriptedSandbox({
    script: ({ model }) => (["m3", "m4"].includes(model) ? STALL : `<${model} 1>`),
  });
  const started = box.start(["Design a limiter", ...SCRIPTED_COUNCIL]);
  await until(
    () => started.output.stderr.match(/answered (alone )?in/g)?.length === 3 && box.server.requests.length === 5,
  );
  const [, id] = /consilium --resume (\S+)/.exec(started.output.stderr);
  const kill = () => {
    started.child.kill("SIGKILL");
    return started.done;
  };
  return Object.assign(box, { id, kill });
}

/** A finished run. Each answer names its model, and says how often that model has been asked. */
async function finished() {
  const box = await createScriptedSandbox({ script: ({ model, nth }) => `<${model} ${nth + 1}>` });
  const { json } = await box.run(["Design a limiter", ...SCRIPTED_COUNCIL, "--json"]);
  return Object.assign(box, { id: json.id });
}

test("a run that is under way cannot be resumed, followed up or removed", async () => {
  await using box = await halfDone();
  const { id } = box;
  for (const args of [
    ["--resume", id],
    ["--continue", "More?"],
    ["runs", "rm", id],
  ]) {
    expect(await box.run(args)).toMatchObject({ code: 2, stderr: expect.stringContaining("is still under way") });
  }
});

test("a killed run is shown with its answers, and the next commands say how to finish it", async () => {
  await using box = await halfDone();
  const { id } = box;
  await box.kill();

  const advice = `Run ${id} was interrupted with 2 of 4 answers. To finish it: consilium --resume ${id}`;
  const listed = await box.run(["runs", "list", "--json"]);
  expect(listed.json).toMatchObject([{ id, status: "interrupted", answered: 2, experts: 4, cwd: box.work }]);
  const shown = await box.run(["runs", "show"]);
  expect([listed.stderr, shown.stderr]).toEqual([`${advice}\n`, `${advice}\n`]);
  expect(shown.stdout).toContain("<m2 1>");

  const next = await box.run(["Something else", ...SCRIPTED_COUNCIL, "--deadline", "1", "--json"]);
  const hint = "warning: --deadline counts milliseconds, so 1 is 0.001 s. For seconds, write 1s.";
  expect(next.stderr).toStartWith(`${hint}\n${advice}`);
});

test("resuming a killed run asks only those who had not answered", async () => {
  await using box = await halfDone();
  const { id } = box;
  await box.kill();
  box.server.script = ({ model }) => `<${model} 1>`;
  const resumed = await watched(box, ["--resume", id.slice(0, 12), "--json"]);
  expect([resumed.code, resumed.json.id, resumed.models]).toEqual([0, id, ["chair", "m3", "m4"]]);
  expect(resumed.requests[2].prompt.match(/<m\d 1>/g).sort()).toEqual(["<m1 1>", "<m2 1>", "<m3 1>", "<m4 1>"]);
  await until(() => box.processes().length === 0);
});

test("a follow-up shows each expert its own answer and the final one, and an earlier run can be branched from", async () => {
  await using box = await finished();
  const { id } = box;
  const followed = await watched(box, ["--continue", "And at scale?", "--json"]);
  expect(followed.stderr).toStartWith(`Following up run ${id}: Design a limiter\n`);
  for (const { model, text } of followed.requests.filter(({ model }) => model !== "chair")) {
    expect(text.match(/<\w+ \d>/g)).toEqual([`<${model} 1>`, "<chair 2>"]);
    expect(text).toMatch(/Design a limiter.*And at scale\?/s);
  }
  expect(followed.requests[5].prompt).toMatch(/Design a limiter.*<chair 2>.*And at scale\?.*<m1 2>/s);
  const branch = await box.run(["--from", id, "And the cost?", "--dry-run"]);
  expect(branch.stdout).toContain("<m1 1>");
  expect(branch.stdout).not.toContain("And at scale?");
  expect((await box.run(["runs", "show", followed.json.id, "--json"])).json).toMatchObject({
    text: "<chair 4>",
    metadata: { followUpOf: id },
  });
});

test("a replay sends the same prompts, and is compared with its original", async () => {
  await using box = await finished();
  const { id } = box;
  const replayed = await watched(box, ["--replay", id, "--json"]);
  expect(replayed.requests.find(({ model }) => model === "m1").prompt).toBe(box.server.requestsTo("m1")[0].prompt);
  expect(replayed.json.metadata.replayOf).toBe(id);
  expect((await box.run(["--diff-runs", id, "latest"])).stdout).toMatch(/## arch: changed.*\n-<m1 1>\n\+<m1 2>\n/s);
});

test("runs rm removes every copy of the named runs, or nothing if one is unknown", async () => {
  await using box = await finished();
  const { id } = box;
  const kept = await box.run(["--replay", id, "--json"]);
  const replayed = await box.run(["--replay", id, "--artifacts", "--json"]);
  const copies = [storeOf(box), join(box.work, ".consilium/runs")].map((root) => join(root, replayed.json.id));
  for (const copy of copies) {
    expect(readdirSync(copy).sort()).toEqual([
      "brief.json",
      "experts",
      "plan.json",
      "replies.jsonl",
      "report.md",
      "run.json",
      "transcript.jsonl",
    ]);
  }

  expect((await box.run(["runs", "rm", id, "nope"])).code).toBe(2);
  expect((await box.run(["runs", "rm", id, "latest", "--json"])).json).toEqual({ removed: [id, replayed.json.id] });
  expect([readdirSync(storeOf(box)), copies.filter(existsSync)]).toEqual([[kept.json.id], []]);
});

test("Ctrl+C during a second ask says how to resume, and resuming asks just that", async () => {
  await using box = await createScriptedSandbox({
    script: ({ model, nth }) => (model === "m2" ? (["Hard to say.", STALL][nth] ?? ballot("JWT")) : ballot("JWT")),
  });
  const run = box.start(["decide", "Session storage", "--option", "JWT", "--option", "Redis", "-m", "mock:m1,mock:m2"]);
  await until(() => box.server.requestsTo("m2").length === 2 && run.output.stderr.includes("answered in"));
  run.child.kill("SIGINT");
  const { code, stderr } = await run.done;
  const [, id] = /who have not answered: consilium --resume (\S+)\n$/.exec(stderr);
  expect(code).toBe(1);

  const resumed = await watched(box, ["--resume", id, "--json"]);
  expect([resumed.code, resumed.models, resumed.json.decision.votes.JWT]).toEqual([0, ["m2"], ["mock:m1", "mock:m2"]]);
});

const LONE_EXPERT = ["Design a limiter", "-e", "arch", "-m", "mock:m1", "--chair-model", "mock:chair"];

test("--no-save writes nothing", async () => {
  await using box = await createScriptedSandbox();
  const unsaved = await box.run([...LONE_EXPERT, "--no-save", "--artifacts"]);
  expect(unsaved.stdout).toMatch(/^Answer from chair\.\n.*\*\*This is no council/s);
  expect(unsaved.stderr).not.toContain("--resume");
  expect([readdirSync(box.work), existsSync(join(box.home, ".local/state/consilium"))]).toEqual([[], false]);
});

test("a store that cannot be written costs no result", async () => {
  await using box = await createScriptedSandbox();
  box.write(storeOf(box), "A file in the way");
  const blocked = await box.run(LONE_EXPERT);
  expect([blocked.code, blocked.stdout]).toEqual([0, expect.stringContaining("Answer from chair.")]);
  expect(blocked.stderr).toContain("part of the path is a file");
});

test("a run of 1.4.1 opens beside a damaged and a newer one, and no path leaves the store", async () => {
  await using box = await createSandbox({ opencode: false });
  const old = "20260301-101500-1a2b";
  for (const folder of [`.consilium/runs/${old}`, "outside"]) {
    cpSync(join(FIXTURES, "version-1"), join(box.work, folder), { recursive: true });
  }
  box.write(".consilium/runs/cut/run.json", box.read("outside/run.json").slice(0, 200));
  box.write(".consilium/runs/newer/run.json", { version: 99 });

  const { code, json } = await box.run(["runs", "--json"]);
  expect([code, ...json.map(({ status }) => status)]).toEqual([0, "completed", "unreadable", "unreadable"]);
  expect((await box.run(["runs", "show", "latest"])).stdout).toContain("Итог: token bucket.");
  const stats = await box.run(["runs", "stats", "--json"]);
  expect(stats.stderr.match(/Not counted/g)).toHaveLength(2);
  expect(stats.json).toMatchObject({
    runs: 1,
    spend: { byProject: [{ project: box.work, cost: 0, calls: 2, unknownCalls: 1 }] },
    seats: [{ agent: "arch", medianTime: 4100 }, { agent: "sec", failures: 1 }, { role: "chair" }],
  });
  expect((await box.run(["--continue", "Why?", "--dry-run"])).stdout).toMatch(/Спроектируй лимитер.*Token bucket\./s);

  const refusals = [
    [["runs", "show", "cut"], /is damaged: it is cut short.*`consilium runs rm cut`/],
    [["--resume", "newer"], /format version 99, from a newer Consilium/],
    [["--diff-runs", old, "cut"], /is damaged/],
    [["--replay", "./outside"], /outside the run store/],
    [["runs", "rm", ".consilium/runs/../../outside"], /outside the run store/],
  ];
  for (const [args, message] of refusals) {
    expect(await box.run(args)).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  }
  expect((await box.run(["runs", "rm", "cut", "newer"])).stdout).toBe("Removed cut\nRemoved newer\n");
  expect(readdirSync(join(box.work, ".consilium/runs"))).toEqual([old]);
});
