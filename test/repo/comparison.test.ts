import { expect, test } from "bun:test";
import { fitBrief } from "../../src/repo/fit.ts";
import { createRepository, reviewedText } from "./repository.ts";
import { edits, GITHUB_TOKEN, numbered } from "./samples.ts";

const STAGED = { change: { kind: "staged" } };

function branch(box, name, files) {
  box.git("switch", "--quiet", "--create", name, "main");
  return box.commit(files);
}

test("of a merge, only what its author resolved or added is staged for review", async () => {
  const middle = numbered(40);
  await using box = await createRepository({ "a.txt": `base\n${middle}`, "b.txt": "b\n" });
  branch(box, "other", { "a.txt": `theirs\n${middle}their end\n`, "theirs.txt": `${GITHUB_TOKEN}\n` });
  branch(box, "topic", { "a.txt": `ours\n${middle}` });
  expect(() => box.git("merge", "other")).toThrow();
  box.writeAll({ "a.txt": `both\n${middle}their end\n`, "b.txt": "extra\n" });
  box.git("add", "--all");

  const gathered = await box.gather(STAGED);
  expect([gathered.paths, gathered.secrets]).toEqual([["a.txt", "b.txt"], []]);
  expect(edits(gathered)["a.txt"].filter((edit) => edit[0] === "+")).toEqual(["+1 both"]);
  expect(await reviewedText(box, fitBrief(gathered, 10_000), "theirs.txt")).toMatch(/^\[MASKED:github#\d\]\n$/);
});

test.each([[["one"]], [["one", "two"]]])("a merge of %j with no conflict leaves nothing to review", async (names) => {
  await using box = await createRepository({ "a.txt": "a\n" });
  for (const name of [...names, "topic"]) branch(box, name, { [`${name}.txt`]: "x\n" });
  box.git("merge", "--quiet", "--no-commit", ...names);
  expect((await box.gather(STAGED)).isEmpty).toBe(true);
  box.write("a.txt", "b\n");
  box.git("add", "a.txt");
  expect((await box.gather(STAGED)).paths).toEqual(["a.txt"]);
});

test("warns of a base that lags behind its remote, if that adds commits to the change", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  box.git("update-ref", "refs/remotes/origin/main", branch(box, "other", { "theirs.txt": "t\n" }));
  branch(box, "topic", { "mine.txt": "m\n" });
  const warnings = async (ref) => (await box.gather({ change: { kind: "base", ref } })).warnings;
  expect(await warnings("main")).toEqual([]);
  box.git("rebase", "--quiet", "origin/main");
  expect(await warnings("main")).toEqual([
    "main is behind origin/main, so the change includes 1 commit that origin/main already has. Use --base origin/main.",
  ]);
  expect(await warnings("origin/main")).toEqual([]);
});
