import { expect, test } from "bun:test";
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../src/platform/errors.ts";
import { SKIP_REASONS } from "../../src/repo/skip.ts";
import { createRepository } from "./repository.ts";
import { edits, GITHUB_TOKEN, keyBody, numbered, pem } from "./samples.ts";

const of = (kind, more = {}) => ({ change: { kind, ...more } });
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

test("each source takes its own changes, from a subfolder too, and leaves the index alone", async () => {
  await using box = await createRepository({ "staged.txt": "a\n", "sub/edited.txt": "a\n", ".gitignore": "*.log\n" });
  box.git("switch", "--quiet", "--create", "topic");
  const sha = box.commit({ "committed.txt": "c\n" });
  box.git("switch", "--quiet", "main");
  box.commit({ "theirs.txt": "t\n" });
  box.git("switch", "--quiet", "topic");
  box.write("staged.txt", "b\n");
  box.git("add", "staged.txt");
  box.writeAll({
    "sub/edited.txt": "b\n",
    "new.txt": "n\n",
    "debug.log": "x\n",
    ".consilium/runs/1/run.json": "{}",
    "out.md": "x",
  });
  const index = readFileSync(join(box.work, ".git/index"));
  const options = { cwd: join(box.work, "sub"), ownOutput: [join(box.work, "out.md")] };
  const paths = async (request) => (await box.gather(request, options)).paths;

  expect(await paths(of("staged"))).toEqual(["staged.txt"]);
  expect(await paths(of("unstaged"))).toEqual(["new.txt", "sub/edited.txt"]);
  expect(await paths(of("uncommitted"))).toEqual(["new.txt", "staged.txt", "sub/edited.txt"]);
  expect(await paths(of("base", { ref: "main" }))).toEqual([
    "committed.txt",
    "new.txt",
    "staged.txt",
    "sub/edited.txt",
  ]);
  expect(await paths(of("commit", { rev: sha }))).toEqual(["committed.txt"]);
  expect(await paths(of("commit", { rev: "HEAD~" }))).toEqual([".gitignore", "staged.txt", "sub/edited.txt"]);
  expect(readFileSync(join(box.work, ".git/index"))).toEqual(index);
});

const SETTINGS = [
  [],
  ["diff.noprefix=true", "color.ui=always", "core.quotePath=false"],
  ["diff.mnemonicPrefix=true", "diff.suppressBlankEmpty=true", "diff.context=0"],
];

test.each(SETTINGS.map((settings) => [settings]))(
  "reads awkward files from git and from a pipe, with %j",
  async (settings) => {
    const names = ["a b/b c.txt", "b/файл 名.txt", 'tab\tand "quote".txt', "-dash.txt"];
    const all = (text) => Object.fromEntries(names.map((name) => [name, text]));
    await using box = await createRepository({
      ...all("\nold\n"),
      "from é.txt": numbered(9),
      "gone.txt": "bye",
      "dos.txt": "\uFEFFa\r\nb\r\n",
      "run me.sh": "x\n",
    });
    for (const setting of settings) box.git("config", ...setting.split("="));
    box.git("mv", "from é.txt", "to é.txt");
    box.git("rm", "--quiet", "gone.txt");
    chmodSync(join(box.work, "run me.sh"), 0o755);
    box.writeAll({
      ...all("\nnew\n"),
      "dos.txt": "\uFEFFc\r\nb\r\n",
      "empty file": "",
      "data.bin": new Uint8Array([0, 1, 2, 255]),
    });
    box.git("add", "--all");
    const piped = `${box.git("diff", "--cached", "--binary")}\n`;
    box.git("config", "diff.external", "false");
    box.git("config", "diff.renames", "false");

    for (const gathered of [
      await box.gather(of("staged"), { env: { ...box.env, GIT_DIFF_OPTS: "-u0" } }),
      await box.gather({ piped }),
    ]) {
      expect(edits(gathered)).toEqual({
        ...all(["modified", "-2 old", "+2 new"]),
        "to é.txt": ["renamed"],
        "gone.txt": ["deleted", "-1 bye"],
        "dos.txt": ["modified", "-1 a", "+1 c"],
        "run me.sh": ["modified"],
        "empty file": ["added"],
        "data.bin": ["added"],
      });
      expect(gathered.change.files).toContainEqual(
        expect.objectContaining({ path: "to é.txt", oldPath: "from é.txt" }),
      );
      expect(gathered.change.files).toContainEqual(
        expect.objectContaining({ path: "run me.sh", notes: ["now executable"] }),
      );
      expect(gathered).toMatchObject({
        piped: undefined,
        warnings: [],
        skipped: [{ file: "data.bin", reason: "binary" }],
      });
    }
  },
);

test("reads as text what git calls binary, and never follows a link", async () => {
  await using box = await createRepository({
    "wide.ps1": utf16("a\r\nb\r\n"),
    "zero.js": numbered(40),
    "kept.txt": "a\nb\n",
    "ends.txt": "a\r\n",
  });
  box.writeAll({
    "wide.ps1": utf16("a\r\nc\r\n"),
    "zero.js": `${numbered(40)}//\0\n`,
    "new.ps1": utf16("n\r\n"),
    "kept.txt": "a\nc\n",
    "ends.txt": "a\n",
  });
  box.git("rm", "--quiet", "--cached", "kept.txt");
  const outside = box.write(join(box.home, "private.txt"), "private\n");
  symlinkSync(outside, join(box.work, "link"));
  const gathered = await box.gather(of("uncommitted"));
  expect(edits(gathered)).toEqual({
    "wide.ps1": ["modified", "-2 b", "+2 c"],
    "zero.js": ["modified", "+41 //\0"],
    "new.ps1": ["added", "+1 n"],
    "kept.txt": ["modified", "-2 b", "+2 c"],
    "ends.txt": ["modified", "-1 a", "+1 a"],
    link: ["added", `+1 ${outside}`],
  });
  expect(gathered.change.files[0].notes).toEqual(["line ends change from CRLF to LF"]);
});

test("lists what it skips, and keeps none of its text", async () => {
  await using box = await createRepository({
    ".consiliumignore": utf16("private/\r\n*.snap\r\n!kept.snap\r\n"),
    ".gitattributes": "api.ts linguist-generated\n",
    "old.go": "a\n",
  });
  const skipped = {
    "api.ts": "marked as generated or binary in .gitattributes",
    "app.min.js": "generated",
    "logo.png": "binary",
    "private/plan.md": "matches .consiliumignore",
    "web/package-lock.json": "lockfile",
  };
  for (const path of Object.keys(skipped)) box.write(path, "UNSENT\n");
  box.writeAll({ "app.min.js": "UNSENT;".repeat(100), "logo.png": "UNSENT\0\0\0\0\0\0" });
  const mark = "// Code generated by stringer. DO NOT EDIT.\n";
  box.write("new.go", `${mark}UNSENT\n`);
  for (const name of ["module", "nested"]) {
    box.git("init", "--quiet", name);
    box.git("-C", name, "commit", "--quiet", "--allow-empty", "-m", "A step");
  }
  box.git("add", "module");
  const gathered = await box.gather(of("uncommitted"));
  expect(Object.fromEntries(gathered.skipped.map(({ file, reason }) => [file, reason]))).toEqual({
    ...skipped,
    "new.go": "generated",
    module: SKIP_REASONS.innerWork,
    nested: SKIP_REASONS.innerWork,
  });
  expect(JSON.stringify(gathered)).not.toContain("UNSENT");
  expect(gathered.isEmpty).toBe(true);

  box.writeAll({ "kept.snap": "a\n", "old.go": `${mark}a\n` });
  expect((await box.gather(of("uncommitted"))).paths).toEqual(["kept.snap", "old.go"]);
});

test("works before the first commit, in a linked worktree, and on the index that a hook names", async () => {
  await using box = await createRepository();
  expect((await box.gather(of("uncommitted"))).isEmpty).toBe(true);
  box.writeAll({ "a.txt": "a\n", "b.txt": "b\n" });
  box.git("add", "a.txt");
  box.git("add", "--intent-to-add", "b.txt");
  expect(edits(await box.gather(of("staged")))).toEqual({ "a.txt": ["added", "+1 a"] });
  expect((await box.gather(of("uncommitted"))).paths).toEqual(["a.txt", "b.txt"]);

  box.commit();
  const linked = join(box.root, "linked");
  box.git("worktree", "add", "--quiet", linked);
  box.write(join(linked, "a.txt"), "linked\n");
  expect(edits(await box.gather(of("uncommitted"), { cwd: linked }))).toEqual({
    "a.txt": ["modified", "-1 a", "+1 linked"],
  });

  box.write("b.txt", "partial\n");
  box.git("add", "b.txt");
  copyFileSync(join(box.work, ".git/index"), join(box.work, ".git/next-index"));
  box.git("reset", "--quiet");
  expect((await box.gather(of("staged"), { env: { ...box.env, GIT_INDEX_FILE: ".git/next-index" } })).paths).toEqual([
    "b.txt",
  ]);
  expect((await box.gather(of("staged"))).isEmpty).toBe(true);
});

test("shows a conflict, and reads a merge against its first parent", async () => {
  await using box = await createRepository({ "a.txt": "base\n" });
  box.git("switch", "--quiet", "--create", "other");
  box.commit({ "a.txt": "theirs\n" });
  box.git("switch", "--quiet", "main");
  box.commit({ "a.txt": "ours\n" });
  expect(() => box.git("merge", "other")).toThrow();
  const marked = { "a.txt": ["modified", "+1 <<<<<<< HEAD", "+3 =======", "+4 theirs", "+5 >>>>>>> other"] };
  expect(edits(await box.gather(of("uncommitted")))).toEqual(marked);
  expect(edits(await box.gather(of("unstaged")))).toEqual(marked);
  await expect(box.gather(of("staged"))).rejects.toThrow("a.txt has an unresolved conflict");

  box.commit({ "a.txt": "both\n" });
  const resolved = { "a.txt": ["modified", "-1 ours", "+1 both"] };
  expect(edits(await box.gather(of("commit", { rev: "HEAD" })))).toEqual(resolved);
  const shown = await box.gather({ piped: box.git("show") });
  expect(edits(shown)).toEqual(resolved);
  expect(shown.piped).toContain("A step");
});

test("masks all lines of a hunk, and reports only the secrets that are added", async () => {
  const body = keyBody(50);
  const key = (lines) => `${pem(lines).join("\n")}\n`;
  const code = (middle) =>
    `export function start(token = "${GITHUB_TOKEN}") {\n${numbered(30, " step")}${middle}\n old("${GITHUB_TOKEN}")\n`;
  await using box = await createRepository({
    "key.pem": key(body),
    "a.ts": code(` gone("${GITHUB_TOKEN}")`),
    ".env": `NAME=private(value\n${numbered(20, "#")}`,
  });
  box.writeAll({
    "key.pem": key(body.toSpliced(25, 1)),
    "a.ts": code(` safe()\n added("${GITHUB_TOKEN}")`),
    "new.pem": key(body),
    ".env": `NAME=private(value\n${numbered(20, "#")}DB_PASSWORD=correcthorse\n`,
  });
  const gathered = await box.gather(of("uncommitted"));
  for (const secret of [GITHUB_TOKEN, ...body, "correcthorse", "private(", "NAME"])
    expect(JSON.stringify(gathered)).not.toContain(secret.slice(0, 20));
  expect(gathered.secrets).toMatchObject([
    { file: ".env", line: 22, rule: "env-value" },
    { file: "a.ts", line: 33, rule: "github" },
    { file: "new.pem", line: 2, rule: "private-key" },
  ]);
  expect(gathered.change.files[1].hunks[0]).toMatchObject({ heading: "export function start", newStart: 17 });
});

test("finds git in its usual place, and never takes one from the repository", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  box.write("a.txt", "b\n");
  box.git("add", "a.txt");
  chmodSync(box.write("git", "#!/bin/sh\nexit 1\n"), 0o755);
  expect((await box.gather(of("staged"), { env: { PATH: "." } })).paths).toEqual(["a.txt"]);
});

test("names the cause and the fix when there is no change to read", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  box.commit({ "a.txt": "b\n" });
  box.git("branch", "release");
  const shallow = join(box.root, "shallow");
  box.git("clone", "--quiet", "--depth=1", "--no-single-branch", `file://${box.work}`, shallow);
  const empty = join(box.root, "empty");
  mkdirSync(empty);
  const cases = [
    [of("staged"), { cwd: empty }, "is not in a git repository"],
    [of("base", { ref: "nope" }), {}, 'Git knows no commit "nope"'],
    [of("base", { ref: "--output=x" }), {}, "Git knows no commit"],
    [of("base", { ref: "release" }), { cwd: shallow }, 'Did you mean "origin/release"?'],
    [of("commit", { rev: "HEAD~..HEAD" }), {}, "not a range"],
    [of("commit", { rev: "HEAD:a.txt" }), {}, "Git knows no commit"],
    [of("commit", { rev: "HEAD" }), { cwd: shallow }, "git fetch --unshallow"],
  ];
  for (const [request, options, message] of cases) {
    const error = await box.gather(request, options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(message);
  }
  rmSync(empty, { recursive: true });
  await expect(box.gather(of("staged"), { cwd: empty })).rejects.toThrow("does not exist");
});
