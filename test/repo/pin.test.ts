import { expect, test } from "bun:test";
import { readFileSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { PinSchema } from "../../src/repo/brief.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { pinRevision } from "../../src/repo/pin.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { createRepository } from "./repository.ts";
import { GITHUB_TOKEN, numbered } from "./samples.ts";

/** `open` gives a fresh snapshot through a pin that was stored and loaded again, as a resume does. */
async function plan(box, request = {}, cwd = box.work) {
  const place = { cwd, env: box.env };
  const brief = fitBrief(await box.gather(request, place), 10_000);
  const made = await pinRevision(brief, place);
  const pin = made && v.parse(PinSchema, JSON.parse(JSON.stringify(made)));
  return { pin, open: () => openSnapshot(brief, place, pin) };
}

const placesOf = async (snapshot, text) =>
  (await snapshot.search(text, { most: 50 })).hits.map(({ file, line }) => `${file}:${line}`);
const refusedFor = (cause) => ({ refused: expect.stringContaining(cause) });

test.each([undefined, { kind: "uncommitted" }, { kind: "unstaged" }, { kind: "base", ref: "other" }])(
  "a run on %j reads, searches and lists the tree of its plan",
  async (change) => {
    await using box = await createRepository({ "edited.js": numbered(40), "gone.js": "mark\n" });
    box.git("branch", "other");
    box.commit({ "src/clean.js": "mark\n" });
    box.write("staged.js", "mark\n");
    box.git("add", "staged.js");
    box.writeAll({ "edited.js": `${numbered(40)}mark\n`, 'src/"new é".js': "\nmark\n" });
    rmSync(join(box.work, "gone.js"));
    const { open } = await plan(box, { change });
    const expectPinned = async () => {
      const snapshot = open();
      expect(await snapshot.read("edited.js")).toEqual({ text: `${numbered(40)}mark\n` });
      expect(await snapshot.read("gone.js")).toMatchObject({ isMissing: true });
      expect(await snapshot.read("later.js")).toMatchObject({ isMissing: true });
      expect(await snapshot.list("")).toEqual({ entries: ["edited.js", "src/", "staged.js"] });
      expect(await placesOf(snapshot, "mark")).toEqual([
        "edited.js:41",
        'src/"new é".js:2',
        "src/clean.js:1",
        "staged.js:1",
      ]);
    };

    box.writeAll({ "edited.js": "mark\n", "later.js": "mark\n", "gone.js": "mark\n" });
    rmSync(join(box.work, "src"), { recursive: true });
    await expectPinned();
    box.git("stash", "--quiet", "--include-untracked");
    box.git("checkout", "--quiet", "other");
    await expectPinned();
  },
);

test("pinning leaves the index and refs alone, and copies nothing that is private or huge", async () => {
  await using box = await createRepository({ ".consiliumignore": "private/\n", "dropped.txt": "tracked\n" });
  box.git("rm", "--quiet", "--cached", "dropped.txt");
  const uncopied = { "local.txt": "1\n", "dropped.txt": "2\n", "private/a.txt": "3\n", ".env": "A=4\n" };
  box.writeAll({ ...uncopied, ".gitignore": "local.txt\ndropped.txt\n", "a.js": `use("${GITHUB_TOKEN}");\n` });
  truncateSync(box.write("huge.bin", ""), 2 ** 31);
  symlinkSync(box.write(join(box.root, "outside.txt"), "5\n"), join(box.work, "link"));
  const state = () => [readFileSync(join(box.work, ".git/index")), box.git("for-each-ref")];
  const before = state();
  const { pin, open } = await plan(box);

  expect(state()).toEqual(before);
  expect(JSON.stringify(pin)).not.toContain(GITHUB_TOKEN);
  const copies = box.git("fsck", "--unreachable").match(/\w{40}/g);
  expect(copies.sort()).toEqual(box.git("hash-object", ".gitignore", "a.js").split("\n").sort());
  rmSync(join(box.work, ".consiliumignore"));
  rmSync(join(box.work, ".gitignore"));
  const snapshot = open();
  expect(await snapshot.read("a.js")).toEqual({ text: 'use("[MASKED:github#1]");\n' });
  for (const path of [...Object.keys(uncopied), "link"]) expect(await snapshot.read(path)).toHaveProperty("refused");
});

test("a file too large to copy is read until it changes", async () => {
  await using box = await createRepository({ "a.js": "x\n" });
  const text = `mark\n${`${"word ".repeat(200)}\n`.repeat(2100)}`;
  box.write("large.txt", text);
  const { open } = await plan(box);
  expect(await placesOf(open(), "mark")).toEqual(["large.txt:1"]);
  box.write("large.txt", "mark\n");
  expect(await open().read("large.txt")).toEqual(refusedFor("changed after the run began"));
  expect(await open().list("")).toEqual({ entries: ["a.js", "large.txt"] });
});

test("content that git has pruned is refused with that cause", async () => {
  await using box = await createRepository({ "a.js": "one\n", "b.js": "b\n" });
  box.write("a.js", "two\n");
  const { open } = await plan(box, { change: { kind: "uncommitted" } });
  box.git("prune");
  const gone = refusedFor("git gc");
  expect([await open().read("a.js"), await open().search("two", { most: 1 })]).toEqual([gone, gone]);
  expect(await open().read("b.js")).toEqual({ text: "b\n" });
  box.git("commit", "--quiet", "--amend", "-m", "Another");
  box.git("reflog", "expire", "--expire=now", "--all");
  box.git("prune");
  expect([await open().read("b.js"), await open().list("")]).toEqual([gone, gone]);
});

test("a question in a subfolder of a repository with no commit reads the whole project", async () => {
  await using box = await createRepository();
  box.writeAll({ "top.js": "mark\n", "src/a.js": "mark\n", ".gitignore": "out/\n", "out/a.js": "mark\n" });
  const { open } = await plan(box, {}, join(box.work, "src"));
  box.commit({ "top.js": "later\n" });
  expect(await placesOf(open(), "mark")).toEqual(["src/a.js:1", "top.js:1"]);
  expect(await open().list("")).toEqual({ entries: [".gitignore", "src/", "top.js"] });
});

test("a plain folder hides its dotfiles, and refuses a file that changed after the plan", async () => {
  await using box = await createRepository();
  rmSync(join(box.work, ".git"), { recursive: true });
  box.writeAll({ "a.js": "mark\n", "b.js": "mark\n", ".history": "mark\n", "src/.config/a": "mark\n" });
  const { open } = await plan(box);
  box.write("b.js", "mark again\n");
  expect(await placesOf(open(), "mark")).toEqual(["a.js:1"]);
  expect(await open().read("b.js")).toEqual(refusedFor("changed after the run began"));
  expect(await open().read(".history")).toHaveProperty("refused");
});

test("the home folder, and any folder above it, is not read as a project", async () => {
  await using box = await createRepository();
  box.write(join(box.home, "notes.txt"), "mark\n");
  for (const cwd of [box.home, box.root]) {
    const snapshot = (await plan(box, {}, cwd)).open();
    const answers = [snapshot.read("notes.txt"), snapshot.list(""), snapshot.search("mark", { most: 1 })];
    expect(await Promise.all(answers)).toEqual(Array(3).fill(refusedFor("home folder")));
    expect(await snapshot.find("notes.txt")).toEqual([]);
  }
});

test("where git cannot store a copy, a file is read from the disk until it changes", async () => {
  await using box = await createRepository();
  box.write("a.js", "one\n");
  // A file stands where the copy's folder would go. Unlike a read-only folder, that also stops root.
  box.write(`.git/objects/${box.git("hash-object", "a.js").slice(0, 2)}`, "");
  const { open } = await plan(box);
  expect(await open().read("a.js")).toEqual({ text: "one\n" });
  box.write("a.js", "another\n");
  expect(await open().read("a.js")).toEqual(refusedFor("changed after the run began"));
});

test("a file that was edited between the diff and the pin reads as the diff shows it", async () => {
  await using box = await createRepository({ "a.js": "one\n" });
  const place = { cwd: box.work, env: box.env };
  box.write("a.js", "two\n");
  const brief = fitBrief(await box.gather({ change: { kind: "uncommitted" } }), 10_000);
  box.write("a.js", "three\n");
  const snapshot = openSnapshot(brief, place, await pinRevision(brief, place));
  expect(await snapshot.read("a.js")).toEqual({ text: "two\n" });
});
