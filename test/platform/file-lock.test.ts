import { expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { lockHolder, tryLock, withFileLock } from "../../src/platform/file-lock.ts";
import { temporaryFolders } from "../support/council.ts";
import { until } from "../support/sandbox.ts";

const source = (path) => JSON.stringify(join(import.meta.dir, "../../src", path));
const MODULE = source("platform/file-lock.ts");

test("processes that find one abandoned lock at the same moment take it in turns", async () => {
  using folders = temporaryFolders();
  writeFileSync(join(folders.cwd, "count"), "0");
  // Each turn ends as if its process had died, so that every next turn is a takeover.
  const dead = `${Bun.spawnSync(["true"]).pid} ${hostname()}`;
  const script = `
    import { readFileSync, renameSync, writeFileSync } from "node:fs";
    import { tryLock } from ${MODULE};
    for (let turn = 0; turn < 100; turn++) {
      while (!tryLock("lock"));
      writeFileSync("count", String(Number(readFileSync("count", "utf8")) + 1));
      writeFileSync("dead", "${dead} " + process.pid + "-" + turn);
      renameSync("dead", "lock");
    }`;
  const children = [1, 2, 3, 4].map(() => Bun.spawn([process.execPath, "-e", script], { cwd: folders.cwd }));
  expect(await Promise.all(children.map(({ exited }) => exited))).toEqual([0, 0, 0, 0]);
  expect(readFileSync(join(folders.cwd, "count"), "utf8")).toBe("400");
});

test.if(process.platform === "linux")("a killed holder frees it, even before its parent has collected it", async () => {
  using folders = temporaryFolders();
  const path = join(folders.cwd, "lock");
  const script = `import { tryLock } from ${MODULE}; tryLock("lock"); await Bun.sleep(60_000);`;
  await using _parent = Bun.spawn(["sh", "-c", '"$0" -e "$1" & exec sleep 60', process.execPath, script], {
    cwd: folders.cwd,
  });
  await until(() => lockHolder(path)?.startsWith("process"));
  expect(tryLock(path)).toBeUndefined();

  const pid = Number.parseInt(readFileSync(path, "utf8"), 10);
  process.kill(pid, "SIGKILL");
  await until(() => readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z "));
  tryLock(path).release();
  expect(readdirSync(folders.cwd)).toEqual([]);
});

test.each([
  ["7 another-host", 100, "process 7 on another-host"],
  ["7 another-host", 130, undefined],
  [`${process.pid} ${hostname()}`, 9000, `process ${process.pid}`],
  ["", 1, "another process"],
  ["", 130, undefined],
  ["not a lock", 1, undefined],
])("%j, untouched for %d s, is held by %p", (content, seconds, holder) => {
  using folders = temporaryFolders();
  const path = join(folders.cwd, "lock");
  writeFileSync(path, content);
  utimesSync(path, 0, Date.now() / 1000 - seconds);
  expect(lockHolder(path)).toBe(holder);
  const lock = tryLock(path);
  expect(lock === undefined).toBe(holder !== undefined);
  lock?.release();
});

test("a holder keeps its lock fresh, and releases none but its own", async () => {
  using folders = temporaryFolders();
  const path = join(folders.cwd, "lock");
  const lock = tryLock(path, 5);
  utimesSync(path, 0, 0);
  await until(() => statSync(path).mtimeMs > 0);
  writeFileSync(path, "7 another-host");
  lock.release();
  expect(lockHolder(path)).toBe("process 7 on another-host");
});

test("an update names a holder that stays, and releases the lock after a failure", () => {
  using folders = temporaryFolders();
  const file = join(folders.cwd, "new/file");
  const nested = () => withFileLock(file, () => withFileLock(file, () => "ran", 20));
  expect(nested).toThrow(`file.lock is held by process ${process.pid}`);
  expect([existsSync(`${file}.lock`), withFileLock(file, () => "ran")]).toEqual([false, "ran"]);
});

test("processes that update the track record, the trust file and a review history at once lose nothing", async () => {
  using folders = temporaryFolders();
  const env = { XDG_STATE_HOME: folders.cwd, XDG_CACHE_HOME: folders.cwd };
  const script = (name) => `
    import { recordAttempts } from ${source("catalog/track-record.ts")};
    import { recordTrust } from ${source("config/trust.ts")};
    import { updateHistory } from ${source("review/history.ts")};
    const env = ${JSON.stringify(env)};
    const ids = Array.from({ length: 25 }, (_, turn) => "${name}/" + (100 + turn));
    console.log("ready");
    await Bun.stdin.text();
    for (const id of ids) recordAttempts([{ model: id, startedAt: Date.now(), duration: 1 }], env);
    for (const id of ids) recordTrust(process.cwd() + "/" + id.replace("/", "-"), { tools: "read" }, env);
    const add = (path) => (history) => ({ ...history, lookedUp: [...history.lookedUp, { path, digest: "" }] });
    for (const id of ids) updateHistory("consilium/history.json", add(id));`;
  const children = ["a", "b", "c", "d"].map((name) =>
    Bun.spawn([process.execPath, "-e", script(name)], { cwd: folders.cwd, stdin: "pipe" }),
  );
  await Promise.all(children.map(({ stdout }) => stdout.getReader().read()));
  for (const { stdin } of children) stdin.end();
  expect(await Promise.all(children.map(({ exited }) => exited))).toEqual([0, 0, 0, 0]);
  const read = (name) => readFileSync(join(folders.cwd, "consilium", name), "utf8");
  expect([
    Object.keys(JSON.parse(read("track-record.json")).models).length,
    Object.keys(JSON.parse(read("trust.json")).configs).length,
    JSON.parse(read("history.json")).lookedUp.length,
  ]).toEqual([100, 100, 100]);
});
