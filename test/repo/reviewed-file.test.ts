import { expect, test } from "bun:test";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { BriefSchema } from "../../src/domain/brief.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { readReviewedFile } from "../../src/repo/reviewed-file.ts";
import { createRepository } from "./repository.ts";
import { GITHUB_TOKEN, numbered } from "./samples.ts";

/** Reads through a brief that was stored and loaded again. */
async function readerOf(box, request) {
  const brief = v.parse(BriefSchema, JSON.parse(JSON.stringify(fitBrief(await box.gather(request), 10_000))));
  return (path) => readReviewedFile(brief, path, box.env);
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
    "use [MASKED:github]\n",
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
  expect(await piped("a.txt")).toBe(`${"\n".repeat(39)}line 40\nnew\n`);
  expect(await disk("a.txt")).toBe(`${numbered(40)}new\n`);
  box.write("a.txt", "rewritten\n");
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
