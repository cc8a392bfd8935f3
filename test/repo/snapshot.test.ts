import { expect, test } from "bun:test";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { BriefSchema } from "../../src/repo/brief.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { createRepository, reviewedText } from "./repository.ts";
import { GITHUB_TOKEN, keyBody, numbered, pem } from "./samples.ts";

/** Reads through a brief that was stored and loaded again. */
async function readerOf(box, request) {
  const brief = v.parse(BriefSchema, JSON.parse(JSON.stringify(fitBrief(await box.gather(request), 10_000))));
  return (path) => reviewedText(box, brief, path);
}

test("reads the revision under review, whatever happens to the index afterwards", async () => {
  await using box = await createRepository({
    "a.txt": "committed\n",
    "other.txt": `use ${GITHUB_TOKEN}\r\n`,
    "old.txt": numbered(3),
    "gone.txt": "x\n",
  });
  box.write("a.txt", "staged\n");
  box.git("add", "a.txt");
  box.git("mv", "old.txt", "moved.txt");
  box.git("rm", "--quiet", "gone.txt");
  box.writeAll({ "a.txt": "on disk\n", "other.txt": "edited\n" });
  const commit = await readerOf(box, { change: { kind: "commit", rev: "HEAD" } });
  const staged = await readerOf(box, { change: { kind: "staged" } });
  const disk = await readerOf(box, { change: { kind: "uncommitted" } });
  box.git("reset", "--quiet");

  expect(await Promise.all([commit, staged, disk].map((read) => read("a.txt")))).toEqual([
    "committed\n",
    "staged\n",
    "on disk\n",
  ]);
  expect(await Promise.all(["other.txt", "moved.txt", "old.txt", "gone.txt", "none.txt"].map(staged))).toEqual([
    "use [MASKED:github#1]\n",
    numbered(3),
    undefined,
    undefined,
    undefined,
  ]);
});

test("falls back on the hunks for a piped diff, an edited file and a repository that is gone", async () => {
  await using box = await createRepository({ "a.txt": numbered(40) });
  box.write("a.txt", `${numbered(40)}new\n`);
  const piped = await readerOf(box, { piped: box.git("diff", "-U1") });
  const disk = await readerOf(box, { change: { kind: "uncommitted" } });
  expect(await piped("a.txt")).toBe(`${numbered(40)}new\n`);
  expect(await disk("a.txt")).toBe(`${numbered(40)}new\n`);
  box.write("a.txt", "rewritten\n");
  expect(await piped("a.txt")).toBe(`${"\n".repeat(39)}line 40\nnew\n`);
  expect((await disk("a.txt")).split("\n")[40]).toBe("new");
  rmSync(box.work, { recursive: true });
  expect((await disk("a.txt")).split("\n")[40]).toBe("new");
});

test("a cited path reaches nothing that is ignored or outside", async () => {
  await using box = await createRepository({
    ".gitignore": "local.txt\n",
    ".consiliumignore": "private/\n",
    "private/a.txt": "x\n",
    "dir/a.txt": "a\n",
  });
  symlinkSync(box.home, join(box.work, "home"));
  symlinkSync(".git", join(box.work, "inner"));
  symlinkSync("private", join(box.work, "alias"));
  box.write("local.txt", "x\n");
  const notes = box.write(join(box.root, "notes.txt"), "attached\n");
  const read = await readerOf(box, { change: { kind: "uncommitted" }, files: [notes] });
  const paths = [
    "local.txt",
    "private/a.txt",
    "alias/a.txt",
    ".git/config",
    "inner/config",
    "home/.gitconfig",
    "../home/.gitconfig",
    join(box.home, ".gitconfig"),
    "dir",
    "",
    "a\0b",
  ];
  for (const path of paths) expect([path, await read(path)]).toEqual([path, undefined]);
  expect([await read("dir/a.txt"), await read(notes)]).toEqual(["a\n", "attached\n"]);
});

const placeOf = (box) => ({ cwd: box.work, env: box.env });
const briefOf = async (box, request, options) => fitBrief(await box.gather(request, options), 10_000);
const snapshotOf = async (box, request) => openSnapshot(await briefOf(box, request), placeOf(box));
const placesOf = async (snapshot, text, within) =>
  (await snapshot.search(text, { within, most: 50 })).hits.map(({ file, line }) => `${file}:${line}`);
const REFUSED = { refused: expect.any(String) };

test("searches and lists each revision as it was", async () => {
  await using box = await createRepository({ "src/a.js": "mark\n", "src/old.js": "x\nmark\n", "gone.js": "mark\n" });
  box.git("mv", "src/old.js", "moved.js");
  box.git("rm", "--quiet", "gone.js");
  box.write("lib/staged.js", "mark\n");
  box.git("add", "lib");
  box.writeAll({ "src/a.js": "\n\nmark\n", "src/new.js": "mark\n" });
  const kinds = [{ kind: "commit", rev: "HEAD" }, { kind: "staged" }, { kind: "uncommitted" }];
  const [commit, staged, disk] = await Promise.all(kinds.map((change) => snapshotOf(box, { change })));
  box.git("reset", "--quiet");

  expect(await placesOf(commit, "mark")).toEqual(["gone.js:1", "src/a.js:1", "src/old.js:2"]);
  expect(await placesOf(staged, "mark")).toEqual(["lib/staged.js:1", "moved.js:2", "src/a.js:1"]);
  expect(await placesOf(staged, "mark", "src/")).toEqual(["src/a.js:1"]);
  expect(await placesOf(disk, "mark")).toEqual(["lib/staged.js:1", "moved.js:2", "src/a.js:3", "src/new.js:1"]);
  expect(await commit.list(".")).toEqual({ entries: ["gone.js", "src/"] });
  expect(await staged.list("")).toEqual({ entries: ["lib/", "moved.js", "src/"] });
  expect(await disk.list("./src/")).toEqual({ entries: ["a.js", "new.js"] });
  expect(await disk.search("mark", { most: 3 })).toMatchObject({ hits: { length: 3 }, more: true });
  expect(await disk.search("mark", { most: 4 })).toMatchObject({ hits: { length: 4 }, more: false });
});

test("a hook's temporary index is read after it is gone", async () => {
  await using box = await createRepository({ "a.js": "old\n" });
  const env = { ...box.env, GIT_INDEX_FILE: join(box.root, "index") };
  box.write("a.js", "committing\n");
  Bun.spawnSync(["git", "add", "a.js"], { cwd: box.work, env });
  const brief = await briefOf(box, { change: { kind: "staged" } }, { env });
  rmSync(env.GIT_INDEX_FILE);
  box.write("a.js", "later\n");
  expect(await placesOf(openSnapshot(brief, placeOf(box)), "committing")).toEqual(["a.js:1"]);
});

test.each([{ kind: "uncommitted" }, { kind: "staged" }, { kind: "commit", rev: "HEAD" }, undefined])(
  "a search of %j tells nothing that is secret, and takes every name as text",
  async (change) => {
    const body = keyBody(4);
    await using box = await createRepository({
      ".consiliumignore": "private/\n",
      ".gitignore": "local.txt\n",
      "private/a.txt": "mark\n",
      ".env": "mark=1\n",
      "local.txt": "mark\n",
      "key.js": `${pem(body).join("\n")}\nuse("${GITHUB_TOKEN}"); // mark\n`,
      "-e/a*.js": "--cached\n",
    });
    symlinkSync(box.write(join(box.root, "outside.txt"), "mark\n"), join(box.work, "link"));
    box.commit({ "other.txt": "x\n" });
    box.commit({ "other.txt": "y\n" });
    const snapshot = await snapshotOf(box, { change });

    expect((await snapshot.search("mark", { most: 1 })).hits).toEqual([
      { file: "key.js", line: 7, text: expect.stringMatching(/^use\("\[MASKED:github#\d\]"\); \/\/ mark$/) },
    ]);
    for (const text of [body[1].slice(5, 15), GITHUB_TOKEN.slice(0, 8), '("g'])
      expect(await snapshot.search(text, { most: 0 })).toEqual({
        hits: [],
        more: false,
        unsearched: ["1 file that the project withholds", ".env (withheld)"],
      });
    expect(await placesOf(snapshot, "--cached", "-e")).toEqual(["-e/a*.js:1"]);
    expect(await placesOf(snapshot, "mark", "*")).toEqual(["key.js:7"]);
    for (const within of [":(glob)**", ":!x", "--cached"])
      expect(await snapshot.search("mark", { within, most: 1 })).toMatchObject(REFUSED);
    for (const path of [".env", "local.txt", "private/a.txt", "link", ".git/HEAD", "../outside.txt", "x".repeat(9000)])
      expect(await snapshot.read(path)).toMatchObject(REFUSED);
    for (const folder of ["private", ".git", "..", "key.js", "a\0"])
      expect(await snapshot.list(folder)).toMatchObject(REFUSED);
    for (const text of ["", "a\nb", "a\0"]) expect(await snapshot.search(text, { most: 1 })).toMatchObject(REFUSED);
  },
);

test("a hit names the function or method around it", async () => {
  await using box = await createRepository({
    "a.c": "static int load(void)\n{\n  if (x) {\nout:\n    mark();\n  }\n}\nmark();\n",
    "b.ts": "class A {\n  async run(a: string): Promise<void> {\n    for (;;) {\n      mark();\n",
    "c.py": "class A:\n  def one(self):\n    pass\n  def two(\n    self,\n  ):\n    mark()\n",
  });
  const { hits } = await (await snapshotOf(box, {})).search("mark(", { most: 9 });
  expect(hits.map(({ enclosing }) => enclosing)).toEqual([
    "static int load(void)",
    undefined,
    "async run(a: string): Promise<void> {",
    "def two(",
  ]);
});

test("a piped diff has the working tree if it is applied there or would apply, else only its hunks", async () => {
  await using box = await createRepository({ "a.txt": numbered(9), "b.txt": "mark\n" });
  const edited = numbered(9).replace("line 2", "mark\nmore").replace("line 8\n", "");
  box.write("a.txt", edited);
  const brief = await briefOf(box, { piped: box.git("diff", "-U1") });
  const seen = async () => {
    const snapshot = openSnapshot(brief, placeOf(box));
    const isWhole = (await snapshot.read("a.txt")).text === edited;
    return [isWhole, await placesOf(snapshot, "mark")];
  };
  expect(await seen()).toEqual([true, ["a.txt:2", "b.txt:1"]]);
  box.git("checkout", "--quiet", ".");
  expect(await seen()).toEqual([true, ["a.txt:2", "b.txt:1"]]);
  box.write("a.txt", "other code\n");
  expect(await seen()).toEqual([false, ["a.txt:2"]]);
});

test("a folder outside any repository is read with its ignore files", async () => {
  await using box = await createRepository();
  rmSync(join(box.work, ".git"), { recursive: true });
  box.writeAll({ ".gitignore": "out/\n", "out/a.js": "mark\n", "src/a.js": "mark\n" });
  symlinkSync(box.home, join(box.work, "src/home"));
  const snapshot = await snapshotOf(box, {});
  expect(await placesOf(snapshot, "mark")).toEqual(["src/a.js:1"]);
  expect(await snapshot.list("")).toEqual({ entries: ["src/"] });
  expect([await snapshot.read("out/a.js"), await snapshot.list("src/home")]).toEqual([REFUSED, REFUSED]);
});

test("an ignored file stays closed when git cannot tell that it is ignored", async () => {
  await using box = await createRepository({ ".gitignore": "local.txt\n" });
  box.writeAll({ "local.txt": "x\n", "a.txt": "a\n" });
  const snapshot = await snapshotOf(box, { change: { kind: "uncommitted" } });
  rmSync(join(box.work, ".git"), { recursive: true });
  expect([await snapshot.read("local.txt"), await snapshot.read("a.txt")]).toEqual([REFUSED, { text: "a\n" }]);
});
