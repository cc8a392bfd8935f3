import { expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { UsageError } from "../../src/platform/errors.ts";
import { branchScope, isClean, readAtBase, unmergedBranch } from "../../src/repo/branch.ts";
import { changeNamedBy } from "../../src/repo/change-source.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { check } from "../support/property.ts";
import { createRepository, reviewedText } from "./repository.ts";
import { GITHUB_TOKEN } from "./samples.ts";

const named = (options, more = {}) => ({ change: changeNamedBy(options), ...more });
const UNCOMMITTED = { change: { kind: "uncommitted" } };
const reasons = ({ skipped }) => Object.fromEntries(skipped.map(({ file, reason }) => [file, reason]));

test("--branch finds the nearest trunk, a tracked branch, or the base that was named", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  const place = { cwd: box.work, env: box.env };
  const read = async (env = {}) => {
    const { change, paths } = await box.gather(named({ branch: true }), { env: { ...box.env, ...env } });
    return [change.label.replace("changes since ", ""), ...paths];
  };
  await expect(read()).rejects.toThrow("Name it with --base");
  box.git("remote", "add", "origin", box.work);
  box.git("fetch", "--quiet", "origin");
  box.commit({ "unpushed.txt": "x\n" });
  expect([await read(), await unmergedBranch(place)]).toEqual([["origin/main", "unpushed.txt"], undefined]);

  box.git("switch", "--quiet", "--create", "develop");
  const develop = box.commit({ "develop.txt": "x\n" });
  box.git("switch", "--quiet", "--create", "topic");
  box.commit({ "topic.txt": "x\n" });
  box.git("fetch", "--quiet", "origin");
  box.git("branch", "--quiet", "--set-upstream-to", "origin/topic");
  expect(await read()).toEqual(["origin/develop", "topic.txt"]);
  expect((await readAtBase({ kind: "branch" }, place)).sha).toBe(develop);
  expect(await read({ GITHUB_BASE_REF: "main" })).toEqual(["origin/main", "develop.txt", "topic.txt"]);

  box.git("switch", "--quiet", "--create", "stacked", "--track", "topic");
  box.commit({ "stacked.txt": "x\n" });
  box.write(".consilium/runs/1/run.json", "{}");
  expect([await unmergedBranch(place), await isClean(place)]).toMatchObject([{ ref: "topic", ahead: 1 }, true]);
  box.write("new.txt", "x\n");
  expect([await read(), await isClean(place)]).toEqual([["topic", "new.txt", "stacked.txt"], false]);
});

test("a range is read as git diff reads it", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  box.git("switch", "--quiet", "--create", "topic");
  box.commit({ "topic.txt": "x\n" });
  box.git("switch", "--quiet", "main");
  const main = box.commit({ "main.txt": "other\n" });
  box.write("dirty.txt", "x\n");
  const read = (range) => box.gather(named({ range }));
  const forked = await read("main...topic");
  expect(forked).toMatchObject({ paths: ["topic.txt"], warnings: [], intent: { length: 1 } });
  expect(await reviewedText(box, fitBrief(forked, 9000), "topic.txt")).toBe("x\n");
  expect(await read("..topic")).toMatchObject({
    paths: ["main.txt", "topic.txt"],
    warnings: [expect.stringContaining("use HEAD...topic")],
  });
  expect((await read("HEAD~1..")).paths).toEqual(["main.txt"]);
  expect((await readAtBase(changeNamedBy({ range: "main..topic" }), { cwd: box.work, env: box.env })).sha).toBe(main);
  await expect(read("--output=x..main")).rejects.toThrow("Git knows no commit");
  expect(() => changeNamedBy({ range: "a..b", branch: true })).toThrow("branch and range name different changes");
});

test("any text is a range that can be written back, or is refused in words", () => {
  const texts = fc.array(fc.constantFrom(".", "..", "a", "v1.2", "HEAD", "~", " ")).map((pieces) => pieces.join(""));
  check(
    fc.property(texts, (range) => {
      const isRange = range.match(/\.{2,3}/g)?.length === 1 && !/^\.{2,3}$/.test(range);
      if (!isRange) return expect(() => changeNamedBy({ range })).toThrow(UsageError);
      const { from, to, sinceFork } = changeNamedBy({ range });
      expect(`${from}${sinceFork ? "..." : ".."}${to}`).toContain(range);
    }),
  );
});

test("--path and --exclude count from the current folder, and what they leave out is listed", async () => {
  await using box = await createRepository({ "src/old.js": "moved\n", "docs/a.md": "old\n" });
  box.git("mv", "src/old.js", "moved.js");
  const files = ["src/a.js", "src/deep/a.test.js", "src/[id]/b.js", "a.test.js"];
  box.writeAll({ ...Object.fromEntries(files.map((path) => [path, `${path}\n`])), "docs/a.md": `${GITHUB_TOKEN}\n` });
  box.git("add", "--all");
  const read = (more, cwd = "") => box.gather(named({ staged: true }, more), { cwd: join(box.work, cwd) });

  const narrowed = await read({ paths: ["src/"], exclude: ["*.test.js"] });
  expect(narrowed).toMatchObject({ paths: ["moved.js", "src/[id]/b.js", "src/a.js"], secrets: [], warnings: [] });
  expect(Object.keys(reasons(narrowed))).toEqual(["a.test.js", "docs/a.md", "src/deep/a.test.js"]);
  expect(await reviewedText(box, fitBrief(narrowed, 9000), "docs/a.md")).toBe("[MASKED:github#1]\n");
  expect((await read({ paths: ["*.test.js", "[id]"] }, "src")).paths).toEqual(["src/[id]/b.js", "src/deep/a.test.js"]);
  expect((await read({ paths: [".."], exclude: [".", "../*.js"] }, "src")).paths).toEqual(["docs/a.md"]);
  expect((await box.gather({ piped: box.git("diff", "--cached"), paths: ["docs"] })).paths).toEqual(["docs/a.md"]);
  await expect(read({ paths: ["scr"] })).rejects.toThrow("There is no scr");
  await expect(read({ exclude: [".."] })).rejects.toThrow("outside the repository");
});

test("vendored folders are skipped and listed, unless they are asked for or the change is untrusted", async () => {
  await using box = await createRepository({
    ".gitattributes": "ext/** linguist-vendored\nshop/** -linguist-vendored\n",
    "vendor/modules.txt": "",
    "shop/vendor/modules.txt": "",
    "lib/third_party/README.chromium": "",
  });
  const all = ["ext/a.js", "lib/third_party/a.js", "shop/vendor/a.js", "vendor.js", "vendor/a.js"];
  box.writeAll(Object.fromEntries(all.map((path) => [path, `use("${GITHUB_TOKEN}");\n`])));
  const gathered = await box.gather(UNCOMMITTED);
  expect(reasons(gathered)).toEqual({ [all[0]]: "vendored", [all[1]]: "vendored", [all[4]]: "vendored" });
  expect(gathered.secrets).toHaveLength(5);
  expect((await box.gather(UNCOMMITTED, { untrusted: true })).paths).toEqual(all);
  expect((await box.gather({ ...UNCOMMITTED, paths: ["vendor", "lib"] })).paths).toEqual(["vendor/a.js"]);
  expect((await box.gather({ files: ["vendor"] })).paths).toContain("vendor/a.js");
});

test("tells the branch and its head: before the first commit, on a branch, and on none", async () => {
  await using box = await createRepository();
  const scope = () => branchScope({ cwd: box.work, env: box.env });
  expect(await scope()).toEqual({ root: box.work, scope: "main" });
  const head = box.commit({ HEAD: "A file that git could take for the ref.\n" });
  expect(await scope()).toEqual({ root: box.work, scope: "main", head });
  box.git("switch", "--quiet", "--detach");
  expect(await scope()).toEqual({ root: box.work, scope: "HEAD", head });
});
