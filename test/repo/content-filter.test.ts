import { expect, test } from "bun:test";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fitBrief } from "../../src/repo/fit.ts";
import { createRepository, reviewedText } from "./repository.ts";
import { edits, GITHUB_TOKEN, noise } from "./samples.ts";

const of = (kind, more = {}) => ({ change: { kind, ...more } });
const reasons = ({ skipped }) => Object.fromEntries(skipped.map(({ file, reason }) => [file, reason]));
const ENCRYPTED = "stored encrypted";

test.each([
  ["filter=git-crypt diff=git-crypt", "git-crypt"],
  ["filter=crypt diff=crypt merge=crypt", "crypt"],
  ["diff=sopsdiffer", "unused"],
  ["filter=ours", "ours"],
])("a file with %s is never sent, in whatever way it is asked for", async (attributes, driver) => {
  await using box = await createRepository({ ".gitattributes": `vault/** ${attributes}\n` });
  for (const step of ["clean", "smudge"]) box.git("config", `filter.${driver}.${step}`, "tr a-zA-Z n-za-mN-ZA-M");
  box.commit({ "vault/old.txt": "PLAIN one\n", "vault/AGENTS.md": "PLAIN rules\n", "a.js": "a\n" });
  box.writeAll({ "vault/old.txt": `PLAIN ${GITHUB_TOKEN}\n`, "vault/new.txt": "PLAIN new\n", "a.js": "b\n" });
  symlinkSync("vault/old.txt", join(box.work, "link.txt"));
  const both = { "vault/new.txt": ENCRYPTED, "vault/old.txt": ENCRYPTED };
  const expectSkipped = async (request, skipped) => {
    const gathered = await box.gather(request);
    expect([reasons(gathered), gathered.secrets]).toEqual([expect.objectContaining(skipped), []]);
    expect(JSON.stringify(gathered)).not.toMatch(/PLAIN|CYNVA/);
    return gathered;
  };

  const brief = fitBrief(await expectSkipped(of("uncommitted"), both), 10_000);
  for (const path of ["vault/old.txt", "vault/AGENTS.md"]) expect(await reviewedText(box, brief, path)).toBeUndefined();
  await expectSkipped({ files: ["a.js", "vault", "link.txt"] }, { ...both, "link.txt": ENCRYPTED });
  box.git("add", "--all");
  await expectSkipped(of("staged"), both);
  await expectSkipped({ piped: box.git("diff", "--cached") }, both);
  await expectSkipped(of("commit", { rev: box.commit() }), both);
});

test("a harmless filter hides nothing, and neither does a stranger's claim that a file is encrypted", async () => {
  await using box = await createRepository({ ".gitattributes": "*.txt filter=tidy\n", "a.txt": "a\n" });
  box.git("config", "filter.tidy.clean", "cat");
  box.git("switch", "--quiet", "--create", "topic");
  box.commit({ "a.txt": "b\n", "sub/.gitattributes": "*.js filter=git-crypt\n", "sub/evil.js": "evil()\n" });
  const { paths } = await box.gather(of("base", { ref: "main" }), { untrusted: true });
  expect(paths).toEqual(["a.txt", "sub/.gitattributes", "sub/evil.js"]);
});

test("a file that is skipped for review is still searched for secrets", async () => {
  await using box = await createRepository({
    ".consiliumignore": "private/\n",
    ".gitattributes": "api.ts linguist-generated\nraw.txt -diff\n",
    "gen.ts": "// @generated\n",
  });
  const paths = ["api.ts", "app.min.js", "gen.ts", "private/a.txt", "raw.txt", "yarn.lock"];
  for (const path of paths) box.write(path, `// @generated\nuse("${GITHUB_TOKEN}") // UNSENT\n`);
  const untracked = await box.gather(of("uncommitted"));
  box.git("add", "--all");
  const piped = box.git("diff", "--cached", "--text");
  for (const gathered of [untracked, await box.gather(of("staged")), await box.gather({ piped })]) {
    expect(gathered.secrets).toMatchObject(paths.map((file) => ({ file, line: 2, rule: "github" })));
    expect(gathered.isEmpty).toBe(true);
    expect(JSON.stringify(gathered)).not.toMatch(/UNSENT|ghp_/);
  }
});

test("a stand-in for data kept elsewhere is listed as skipped, unless code comes with it", async () => {
  const lfs = (digit) => `version https://git-lfs.github.com/spec/v1\noid sha256:${digit.repeat(64)}\nsize 12\n`;
  const key = `SHA256E-s12--${"a".repeat(64)}.csv`;
  await using box = await createRepository({ "model.onnx": lfs("a") });
  box.writeAll({
    "model.onnx": lfs("b"),
    "unlocked.csv": `/annex/objects/${key}\n`,
    "data.csv.dvc": `outs:\n- md5: ${"c".repeat(32)}\n  size: 12\n  path: data.csv\n`,
    "run.sh": `${lfs("d")}rm -rf build\n`,
  });
  symlinkSync(`.git/annex/objects/Xk/9f/${key}/${key}`, join(box.work, "locked.csv"));
  box.git("add", "--all");
  box.git("update-index", "--add", "--cacheinfo", `160000,${"e".repeat(40)},lib`);
  for (const request of [of("staged"), { piped: box.git("diff", "--cached") }]) {
    const gathered = await box.gather(request);
    expect(gathered.paths).toEqual(["run.sh"]);
    expect(reasons(gathered)).toEqual({
      "model.onnx": "stand-in for data kept in Git LFS",
      "unlocked.csv": "stand-in for data kept in git-annex",
      "locked.csv": "stand-in for data kept in git-annex",
      "data.csv.dvc": "stand-in for data kept in DVC",
      lib: "submodule",
    });
  }
});

test("attachments of which none can be sent are refused by name", async () => {
  await using box = await createRepository({
    "a.dat": new Uint8Array([0, 1, 2]),
    ".consiliumignore": "b.txt\n",
    "b.txt": "b",
  });
  await expect(box.gather({ files: ["a.dat", "b.txt"] })).rejects.toThrow(
    "No attached file can be sent: a.dat (binary), b.txt (matches .consiliumignore).",
  );
});

test("a rules file that links to an ignored file is not sent", async () => {
  await using box = await createRepository({
    ".consiliumignore": "private/\n",
    "private/plan.md": "UNSENT",
    "a.js": "a",
  });
  symlinkSync("private/plan.md", join(box.work, "AGENTS.md"));
  expect((await box.gather({ files: ["a.js"] })).rules).toEqual([]);
});

test("where a file becomes a link or the reverse, what it becomes is read", async () => {
  await using box = await createRepository({ "text.js": "old()\n", "blob.dat": new Uint8Array([0, 1, 2]) });
  const relink = (path, target) => {
    rmSync(join(box.work, path), { force: true });
    symlinkSync(target, join(box.work, path));
  };
  relink("was-link.js", ".git/annex/objects/Xk/9f/key/key");
  box.commit();
  rmSync(join(box.work, "was-link.js"));
  box.write("was-link.js", `use("${GITHUB_TOKEN}")\n`);
  for (const path of ["text.js", "blob.dat"]) relink(path, "elsewhere");
  box.git("add", "--all");
  for (const request of [of("staged"), of("uncommitted")]) {
    const gathered = await box.gather(request);
    expect(gathered).toMatchObject({
      paths: ["blob.dat", "text.js", "was-link.js"],
      skipped: [],
      secrets: [{ file: "was-link.js", line: 1 }],
    });
    const brief = fitBrief(gathered, 10_000);
    expect(brief.parts[0].text).toMatch(/-1\| old\(\).*a symbolic link.*\+1\| elsewhere.*\+1\| use/s);
    expect(await reviewedText(box, brief, "text.js")).toBe("elsewhere");
  }
});

const notebook = (code, plot, indent = 1) => {
  const outputs = [{ data: { "image/png": noise(2000, plot), "text/plain": [`OUTPUT ${plot}\n`] } }];
  const cells = [{ cell_type: "code", outputs, source: ["import os\n", code] }];
  return `${JSON.stringify({ cells, metadata: {}, nbformat: 4 }, null, indent)}\n`;
};

test.each([1, 2, 0])("of a notebook indented by %d, only the cells' source is sent", async (indent) => {
  await using box = await createRepository({ "a.ipynb": notebook('plot("a")', "one", indent) });
  box.writeAll({ "a.ipynb": notebook('plot("b")', "two", indent), "new.ipynb": notebook('plot("b")', "two", indent) });
  const requests = [
    of("uncommitted"),
    { files: ["a.ipynb"] },
    { piped: box.git("diff") },
    { piped: notebook('plot("b")', "two") },
  ];
  for (const request of requests) {
    const brief = fitBrief(await box.gather(request), 10_000);
    expect(brief.parts[0].text).toContain('plot("b")');
    const sent = brief.parts[0].text + (await reviewedText(box, brief, "a.ipynb"));
    expect(sent).not.toMatch(new RegExp(`OUTPUT|base64|${noise(20, "one")}|${noise(20, "two")}`));
  }
});

test("a notebook's lines keep their numbers, and its outputs are searched for secrets", async () => {
  await using box = await createRepository({ "a.ipynb": notebook("a()", "one"), "b.ipynb": notebook("b()", "one") });
  box.writeAll({ "a.ipynb": notebook("c()", "two"), "b.ipynb": notebook("b()", GITHUB_TOKEN) });
  const gathered = await box.gather(of("uncommitted"));
  expect(edits(gathered)["a.ipynb"]).toEqual(["modified", "-17 a()", "+17 c()"]);
  expect(reasons(gathered)).toEqual({ "b.ipynb": "notebook with no change to its cells' source" });
  expect(gathered.secrets).toMatchObject([{ file: "b.ipynb", line: 10, rule: "github" }]);
});
