import { expect, test } from "bun:test";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { loadRun, logText, planText, publicRunOf } from "../../src/council/runs/format.ts";
import {
  findRun,
  listRuns,
  locateRun,
  lock,
  pruneRuns,
  removeRuns,
  runPlaces,
  runToContinue,
} from "../../src/council/runs/store.ts";
import { RunWriter } from "../../src/council/runs/writer.ts";
import { MODES, PUBLISHER } from "../../src/frontends/shared/modes.ts";
import { UsageError } from "../../src/platform/errors.ts";
import { fileNames } from "../../src/report/publish.ts";
import { diffRuns } from "../../src/report/run-diff.ts";
import { fails, scriptedCouncil, temporaryFolders } from "../support/council.ts";
import { check } from "../support/property.ts";
import { answer, failed, sampleRun } from "../support/runs.ts";

const FIXTURES = join(import.meta.dir, "fixtures");
const storeOf = (council) => runPlaces(council.workspace()).state;

function put(root, id, more = {}) {
  mkdirSync(join(root, id), { recursive: true });
  const { plan, experts, status } = sampleRun({ id, ...more });
  const answers = experts
    .filter(({ success }) => success)
    .map(({ agent, text }) => ({
      type: "reply",
      role: "expert",
      seat: agent,
      stage: "answers",
      key: "0",
      kind: "answer",
      text,
    }));
  const outcome = { text: "", success: status === "completed" };
  const end =
    status === "running" ? [] : [{ type: "end", outcome, stopped: status === "cancelled" ? status : undefined }];
  writeFileSync(join(root, id, "plan.json"), planText(plan));
  writeFileSync(
    join(root, id, "replies.jsonl"),
    logText([...answers, ...end].map((entry) => ({ ...entry, elapsed: 0 }))),
  );
  return join(root, id);
}

test("each answer is on disk before the next call, privately, and the run reads back whole", async () => {
  const storedWhenAsked = [];
  using council = scriptedCouncil(() => void storedWhenAsked.push(listRuns([storeOf(council)])[0]), {
    retry: { maxConcurrency: 1 },
  });
  const run = await council.run();
  const folder = join(storeOf(council), run.id);

  expect(storedWhenAsked).toMatchObject([0, 1, 2, 3, 4, 4].map((answered) => ({ answered, status: "running" })));
  expect(run.id).toMatch(/^\d{8}-\d{6}-[0-9a-f]{4}$/);
  expect(readdirSync(folder).sort()).toEqual([
    "brief.json",
    "experts",
    "plan.json",
    "replies.jsonl",
    "report.md",
    "run.json",
    "transcript.jsonl",
  ]);
  expect(readFileSync(join(folder, "experts/ux.md"), "utf8")).toBe("Answer from b/m2.\n");
  expect([folder, join(folder, "replies.jsonl")].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(JSON.parse(readFileSync(join(folder, "run.json"), "utf8"))).toEqual(publicRunOf(run));
  expect(loadRun(folder)).toEqual(run);
});

test("artifacts have the same layout, and with saving off nothing is written", async () => {
  using council = scriptedCouncil();
  await council.run({ overrides: { runs: { save: false } } });
  expect([readdirSync(council.env.HOME), readdirSync(council.cwd)]).toEqual([[], []]);

  const { id, metadata } = await council.run({ overrides: { artifacts: "kept" } });
  expect(metadata.artifacts).toEqual({ id, dir: join(council.cwd, "kept", id) });
  expect(readdirSync(metadata.artifacts.dir)).toEqual(readdirSync(join(storeOf(council), id)));
  expect(loadRun(metadata.artifacts.dir).metadata.artifacts).toBeUndefined();
});

test("a save that fails is reported, and costs neither the result nor the other copy", async () => {
  using council = scriptedCouncil(() => void writeFileSync(join(council.cwd, "late"), ""));
  writeFileSync(join(council.cwd, "blocked"), "");
  const run = await council.run({ overrides: { artifacts: "blocked/runs", output: { file: "late/out.md" } } });
  expect(run.success).toBe(true);
  expect(run.warnings).toEqual([run.metadata.saveError, run.metadata.artifactsError]);
  expect(run.metadata.saveError).toContain("out.md: part of the path is a file");
  expect(loadRun(join(storeOf(council), run.id)).text).toBe("Answer from e/chair.");
});

test.if(existsSync("/dev/full"))("a full disk is named, and the last good file stays", async () => {
  using council = scriptedCouncil(({ agent }) => {
    if (agent === "consilium") symlinkSync("/dev/full", join(listRuns([storeOf(council)])[0].dir, "report.md"));
  });
  const run = await council.run();
  expect(run.metadata.saveError).toContain("the disk is full");
  expect(loadRun(join(storeOf(council), run.id)).experts.every(({ success }) => success)).toBe(true);
});

test("a link in a project's run does not lead a save out of it", async () => {
  using council = scriptedCouncil();
  const folder = put(join(council.cwd, ".consilium/runs"), "cloned", { status: "failed" });
  const own = join(council.root, "own.txt");
  writeFileSync(own, "Mine");
  mkdirSync(join(folder, "experts"));
  for (const name of ["report.md", "lock", "experts/arch.md"]) symlinkSync(own, join(folder, name));
  await council.run({ previous: { use: "resume", run: loadRun(folder) } });
  expect(readFileSync(own, "utf8")).toBe("Mine");
  expect(readFileSync(join(folder, "experts/arch.md"), "utf8")).toBe("Use a token bucket.\n");
});

test("an id that is taken gets a suffix", () => {
  using council = scriptedCouncil();
  const run = sampleRun();
  for (const id of [run.id, `${run.id}-2`]) put(storeOf(council), id);
  const writer = new RunWriter(run, council.workspace(), PUBLISHER, false);
  writer.unlock();
  expect(writer.id).toBe("20260102-030405-abcd-3");
});

test("a run is found by id, prefix or a path inside the store, and nothing outside is", () => {
  using folders = temporaryFolders();
  const root = join(folders.cwd, "runs");
  const newer = put(root, "20260102-030405-0000", { createdAt: "2026-01-02T03:04:05.900Z" });
  const older = put(root, "20260102-030405-ffff", { createdAt: "2026-01-02T03:04:05.100Z" });
  const outside = put(folders.root, "outside");
  symlinkSync(outside, join(root, "link"));
  const find = (ref) => findRun([root], ref, folders.cwd);

  expect(["20260102-030405-f", "runs/20260102-030405-ffff/run.json", newer].map(find)).toEqual([older, older, newer]);
  expect(() => find("2026")).toThrow("fits 2 runs");
  for (const ref of ["..", "../outside", outside, "runs/../../outside/run.json", "runs/link"])
    expect(() => find(ref)).toThrow("outside the run store");
  for (const ref of ["link", "nope", "runs/"]) expect(() => find(ref)).toThrow("There is no run");
});

test("pruning goes by count and age, and spares a run under way and anything that is no run", () => {
  using folders = temporaryFolders();
  const ids = [
    "20250101-000000-aaaa",
    "20250102-000000-aaaa",
    "20260101-000000-aaaa",
    "20260102-000000-aaaa",
    "20260103-000000-aaaa",
    "notes",
  ];
  const [running] = ids.map((id) => put(folders.cwd, id));
  lock(running);
  const left = (rule) => {
    pruneRuns(folders.cwd, rule, Date.parse("2026-01-04"));
    return readdirSync(folders.cwd).sort();
  };
  expect(left({ keep: 99, maxAgeDays: 90 })).toEqual(ids.toSpliced(1, 1));
  expect(left({ keep: 2, maxAgeDays: 90 })).toEqual(ids.toSpliced(1, 2));
  expect(() => removeRuns([folders.cwd], [ids[4], ids[0]])).toThrow("still under way");
  expect(readdirSync(folders.cwd)).toContain(ids[4]);
});

test("runs with no answer are pruned first, but one that was just interrupted can still be finished", () => {
  using folders = temporaryFolders();
  const empty = { experts: [failed("arch", { errorCode: "CANCELLED" })], status: "cancelled" };
  const paid = ["20260101-000000-aaaa", "20260101-000001-aaaa"];
  const [stale, interrupted, ...cancelled] = ["02-000000", "03-120000", "03-130000", "03-140000", "03-150000"].map(
    (time) => `202601${time}-aaaa`,
  );
  for (const id of paid) put(folders.cwd, id);
  for (const id of cancelled) put(folders.cwd, id, empty);
  for (const id of [stale, interrupted]) put(folders.cwd, id, { ...empty, status: "running" });
  pruneRuns(folders.cwd, { keep: 3, maxAgeDays: 90 }, Date.parse("2026-01-04"));
  expect(readdirSync(folders.cwd).sort()).toEqual([...paid, interrupted, cancelled[2]]);
});

test("latest is the newest run of this repository, from any of its folders", () => {
  using council = scriptedCouncil();
  const at = (path) => ({ ...council.workspace(), cwd: join(council.cwd, path) });
  for (const folder of ["a/.git", "a/src", "a/docs", "a/vendor/.git", "b/.git", "c/.git", "plain/one"]) {
    mkdirSync(at(folder).cwd, { recursive: true });
  }
  symlinkSync(at("a").cwd, at("link").cwd);
  const [inDocs, inSrc, inVendor, inB, inPlain] = ["a/docs", "a/src", "a/vendor", "b", "plain/one"].map((path, day) =>
    put(storeOf(council), `run-${day}`, { cwd: at(path).cwd, createdAt: `2026-01-0${day + 1}` }),
  );
  const latest = (path) => locateRun(at(path), "latest");
  expect(["a", "a/docs", "link", "a/vendor", "b", "plain/one"].map(latest)).toEqual([
    ...[inSrc, inSrc, inSrc],
    ...[inVendor, inB, inPlain],
  ]);
  expect(["a/docs", "a"].map((path) => runToContinue(at(path)))).toEqual([inDocs, inSrc]);
  for (const path of ["c", "plain", "."]) expect(() => latest(path)).toThrow("This project has no stored run");

  const moved = put(at("c/.consilium/runs").cwd, "moved", { cwd: at("gone").cwd });
  put(at("c/.consilium/runs").cwd, "copied", { cwd: at("b").cwd, createdAt: "2027-01-01" });
  mkdirSync(at("c/src").cwd);
  expect(latest("c/src")).toBe(moved);
});

test("of two resumes one asks, and a run that another host holds is left alone", async () => {
  using council = scriptedCouncil(({ agent }) => (agent === "ba" ? fails("AUTH_FAILED") : undefined));
  const folder = join(storeOf(council), (await council.run()).id);
  const resume = () => council.run({ previous: { use: "resume", run: loadRun(folder) } });
  council.respond = () => undefined;
  council.asked.length = 0;

  writeFileSync(join(folder, "lock"), "4242 another-host");
  await expect(resume()).rejects.toThrow("is still under way in process 4242 on another-host");
  rmSync(join(folder, "lock"));
  const outcomes = await Promise.allSettled([resume(), resume()]);
  expect(outcomes.map(({ status }) => status)).toEqual(["fulfilled", "rejected"]);
  expect(council.modelsAsked()).toEqual(["c/m3", "e/chair"]);
});

test("a truncated or newer run gives a clear error and hides no other", () => {
  using folders = temporaryFolders();
  const [cut, newer] = ["cut", "newer", "good"].map((id) => put(folders.cwd, id, { status: "running" }));
  writeFileSync(join(cut, "plan.json"), readFileSync(join(cut, "plan.json")).subarray(0, 200));
  writeFileSync(join(newer, "plan.json"), '{"version": 4}');
  expect(() => loadRun(cut)).toThrow(/plan\.json is damaged: it is cut short/);
  expect(() => loadRun(newer)).toThrow("from a newer Consilium");
  expect(Object.fromEntries(listRuns([folders.cwd]).map(({ id, status }) => [id, status]))).toEqual({
    cut: "unreadable",
    newer: "unreadable",
    good: "interrupted",
  });
});

test("a run of 1.4.1 loads whole and can be replayed", async () => {
  using council = scriptedCouncil();
  cpSync(join(FIXTURES, "version-1"), join(council.cwd, "old"), { recursive: true });
  const run = loadRun(join(council.cwd, "old"));
  const { version, id, models, chairAgent, consensus, ...original } = JSON.parse(
    readFileSync(join(FIXTURES, "version-1/run.json"), "utf8"),
  );
  // 1.4.1 wrote a total of 0 where a cost was unknown.
  delete original.usage.cost;
  delete original.metadata.cost.spent;
  expect(publicRunOf(run)).toMatchObject(original);
  expect(run.usage.cost).toBeUndefined();
  expect(run).toMatchObject({ chair: { agent: chairAgent }, metadata: { models, consensus } });

  await council.run({ previous: { use: "replay", run } });
  expect(council.modelsAsked()).toEqual(["opencode/one", "opencode/two", "opencode/three", "opencode/three"]);
  expect(council.asked[0].prompt).toMatch(/software architect.*Спроектируй лимитер/s);
});

test("the log is only added to, and half a line at its end loses no answer before it", async () => {
  const sizes = [];
  using council = scriptedCouncil(
    ({ agent }) => {
      const file = join(listRuns([storeOf(council)])[0].dir, "replies.jsonl");
      sizes.push({ inode: statSync(file).ino, text: readFileSync(file, "utf8") });
      return agent === "consilium" ? fails("AUTH_FAILED") : undefined;
    },
    { retry: { maxConcurrency: 1 } },
  );
  const folder = join(storeOf(council), (await council.run()).id);
  for (const [at, later] of sizes.slice(1).entries()) {
    expect(later).toEqual({ inode: sizes[at].inode, text: expect.stringContaining(sizes[at].text) });
  }

  writeFileSync(join(folder, "replies.jsonl"), `${sizes.at(-1).text}{"type":"reply","te`);
  council.respond = () => undefined;
  council.asked.length = 0;
  await council.run({ previous: { use: "resume", run: loadRun(folder) } });
  expect([council.modelsAsked(), loadRun(folder).status]).toEqual([["e/chair", "e/chair"], "completed"]);
});

test("whatever replaces a field of any format, a run either renders or is refused with a usage error", () => {
  using folders = temporaryFolders();
  const current = join(put(folders.cwd, "current"), "plan.json");
  const earlier = ["version-1", "version-2"].map((name) => {
    cpSync(join(FIXTURES, name), join(folders.cwd, name), { recursive: true });
    return join(folders.cwd, name, "run.json");
  });
  for (const file of [current, ...earlier]) {
    const stored = JSON.parse(readFileSync(file, "utf8"));
    check(
      fc.property(fc.constantFrom(...Object.keys(stored)), fc.jsonValue(), (key, value) => {
        writeFileSync(file, JSON.stringify({ ...stored, [key]: value }));
        try {
          expect(PUBLISHER.output(loadRun(join(file, ".."), { modes: MODES }), "markdown")).toStartWith("# Consilium");
        } catch (error) {
          if (!(error instanceof UsageError)) throw error;
        }
      }),
      200,
    );
  }
});

test("any names become distinct, harmless file names", () => {
  check(
    fc.property(
      fc.array(fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("..", "a/b", "A", "a", "con", ""))),
      (names) => {
        const files = fileNames(names);
        expect(new Set(files.map((file) => file.toLowerCase())).size).toBe(names.length);
        for (const file of files) expect(file).not.toMatch(/^\.|[\\/:\0]|^$|^con$/i);
      },
    ),
  );
});

test("comparing runs shows each expert's changed lines", () => {
  const before = sampleRun({
    experts: [answer("arch", "Keep\nUse Redis"), answer("ux", "Same"), answer("ba", "Gone")],
  });
  const after = sampleRun({
    experts: [answer("arch", "Keep\nUse ```Postgres"), answer("ux", "Same"), answer("sec", "New")],
  });
  const diff = diffRuns(before, after);
  expect(diff).toContain(" Keep\n-Use Redis\n+Use ```Postgres\n````");
  expect(diff.match(/^## .*/gm)).toEqual([
    "## Task: same",
    "## arch: changed",
    "## ux: same",
    "## ba: removed",
    "## sec: added",
    "## Final text: same",
  ]);
});
