// A look-up finds what is there, or says what it left out, and serves a file only under a name that is listed.
import { expect, test } from "bun:test";
import { linkSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { answerLookups } from "../../src/council/engine/lookups.ts";
import { pinRevision } from "../../src/repo/pin.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { createRepository } from "./repository.ts";

const BRIEF = { parts: [], skipped: [] };

async function snapshotsOf(box) {
  const place = { cwd: box.work, env: box.env };
  return { live: openSnapshot(BRIEF, place), pinned: openSnapshot(BRIEF, place, await pinRevision(BRIEF, place)) };
}

const answer = async (snapshot, lookup) => (await answerLookups([lookup], snapshot, 5000)).results;
const filesWith = async (snapshot, within) =>
  (await snapshot.search("mark", { within, most: 9 })).hits.map(({ file }) => file);

test("a search takes a glob, refuses a missing folder, and names a submodule", async () => {
  await using box = await createRepository({ "src/a.ts": "mark\n", "src/[id]/b.ts": "mark\n", "c.js": "mark\n" });
  box.git("clone", "--quiet", box.work, "lib");
  box.git("add", "lib");
  const { change } = await box.gather({ change: { kind: "staged" } });
  const staged = openSnapshot({ ...BRIEF, change }, { cwd: box.work, env: box.env });
  box.commit();
  for (const snapshot of [staged, ...Object.values(await snapshotsOf(box))]) {
    for (const glob of ["*.ts", "src/**/*.ts"])
      expect(await filesWith(snapshot, glob)).toEqual(["src/[id]/b.ts", "src/a.ts"]);
    expect(await filesWith(snapshot, "src/[id]")).toEqual(["src/[id]/b.ts"]);
    expect(await answer(snapshot, { search: "mark", in: "scr" })).toContain("has no such file or folder");
    expect(await answer(snapshot, { search: "absent", in: "src" })).not.toContain("Not searched");
    for (const within of [undefined, "lib", "lib/src"])
      expect(await answer(snapshot, { search: "absent", in: within })).toContain("Not searched: lib (another repo");
  }
});

test("in a sparse checkout, files that are not on disk are searched or named", async () => {
  await using box = await createRepository({ "near/a.js": "a\n", "far/b.js": "mark\n" });
  box.git("sparse-checkout", "set", "near");
  const { live, pinned } = await snapshotsOf(box);
  expect(await filesWith(pinned)).toEqual(["far/b.js"]);
  expect(await answer(live, { search: "mark" })).toContain("far/b.js (outside the sparse checkout)");
});

test("a file that changed since the plan, with no copy, is named whether or not it holds the text", async () => {
  await using box = await createRepository({ "a.js": "a\n" });
  box.writeAll({ "large.txt": `mark\n${"filler\n".repeat(300_000)}`, ".env": "A=1\n" });
  const { pinned } = await snapshotsOf(box);
  box.write("large.txt", "other\n");
  expect((await pinned.search("mark", { most: 9 })).unsearched.toSorted()).toEqual([
    ".env (withheld)",
    "large.txt (changed after the run began, and no copy was kept)",
  ]);

  rmSync(join(box.work, ".git"), { recursive: true });
  const plain = (await snapshotsOf(box)).pinned;
  box.write("a.js", "b\n");
  expect(await answer(plain, { search: "mark" })).toMatch(/a\.js \(changed after.*\.\* \(hidden\)/);
});

test("a name that opens on disk, and that git does not list, is not served", async () => {
  await using box = await createRepository({ ".gitignore": ".env\n", "a.js": "a\n" });
  const secrets = box.write(".env", "PIN=1234\n");
  const snapshots = Object.values(await snapshotsOf(box));
  for (const snapshot of snapshots) expect(await snapshot.read("a.js")).toEqual({ text: "a\n" });
  // Links made after the listing stand in for the other names that NTFS gives a file.
  for (const name of ["ENV~1", ".env::$DATA"]) {
    linkSync(secrets, join(box.work, name));
    for (const snapshot of snapshots) expect(await snapshot.read(name)).toMatchObject({ isMissing: true });
  }
});

test("other spellings of a listed name are served, under the rules for that name", async () => {
  await using box = await createRepository({
    "src/login.ts": "mark\n",
    "caf\u00e9/a.ts": "a\n",
    "Private/a.ts": "x\n",
    ".consiliumignore": "Private/\n",
  });
  // This name exists by itself on a disk that ignores case.
  mkdirSync(join(box.work, ".GIT"), { recursive: true });
  for (const snapshot of Object.values(await snapshotsOf(box))) {
    expect(await snapshot.read("SRC/LOGIN.TS")).toEqual({ text: "mark\n" });
    expect(await snapshot.read("cafe\u0301/a.ts")).toEqual({ text: "a\n" });
    expect(await snapshot.list("Src")).toEqual({ entries: ["login.ts"] });
    expect(await filesWith(snapshot, "SRC")).toEqual(["src/login.ts"]);
    expect(await snapshot.read("private/A.ts")).toEqual({ refused: expect.stringContaining("withheld") });
  }
});

test.each([3, 150, 600])("searches that are made together each get their own hits, beside %d others", async (count) => {
  const common = Object.fromEntries(Array.from({ length: count }, (_, at) => [`common/${at}.txt`, "often\n"]));
  await using box = await createRepository({ ...common, "a*.txt": "mark\n", "z.txt": "marked\n" });
  const { pinned } = await snapshotsOf(box);
  const found = await Promise.all(
    ["often", "mark", "marked", "absent"].map((text) => pinned.search(text, { most: 2 })),
  );
  expect(found.map(({ hits }) => hits.map(({ file }) => file))).toEqual([
    ["common/0.txt", "common/1.txt"],
    ["a*.txt", "z.txt"],
    ["z.txt"],
    [],
  ]);
});
