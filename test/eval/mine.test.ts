import { expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { parseCases, resolveCases } from "../../src/eval/cases.ts";
import { causesNamedIn, mineCases } from "../../src/eval/mine.ts";
import { UsageError } from "../../src/platform/errors.ts";
import { check } from "../support/property.ts";
import { repositoryWith, source } from "./repository.ts";

test.each([
  ['Fixes: 1a2b3c4d ("cache: add expiry")', "named"],
  ["Regression from\n1a2b3c4d, in 8.1", "named"],
  ["Fix a crash introduced in commit 1a2b3c4d", "named"],
  ["Bugfix for https://example.com/o/r/commit/1a2b3c4d", "named"],
  ['Revert "Add expiry"\n\nThis reverts commit 1a2b3c4d.', "revert"],
  ['Reapply "Add expiry"\n\nThis reverts commit 1a2b3c4d.', undefined],
  ["Use the option introduced in 1a2b3c4d", undefined],
  ["Fix the build\n\n(cherry picked from commit 1a2b3c4d)", undefined],
  ["Fixes #12345678", undefined],
])("the cause in %j is: %s", (message, source) => {
  expect(causesNamedIn(message)).toEqual(source ? [{ hash: "1a2b3c4d", source }] : []);
});

test("a named cause is found amid any text, and nothing is made up", () =>
  check(
    fc.property(fc.string(), fc.string(), fc.stringMatching(/^[0-9a-f]{7,40}$/), (before, after, hash) => {
      const message = `Mend ${before}\n\nFixes: ${hash}\n${after}`;
      const named = causesNamedIn(message).map((cause) => cause.hash);
      expect(named).toContain(hash);
      for (const each of named) expect(message).toContain(each);
    }),
  ));

test("named causes and reverts come before blame, and unfit commits are left out", async () => {
  using repo = repositoryWith({ "a.js": source("a"), "b.js": source("b"), "c.js": source("c"), "d.js": source("d") });
  const named = repo.regression("a");
  const reverted = repo.commit("Speed up b", { "b.js": source("b", { 5: "fast();" }) });
  repo.git("revert", "--no-edit", reverted);
  const revert = repo.git("rev-parse", "HEAD");
  const blamed = repo.commit("Speed up c", { "c.js": source("c", { 5: "fast();" }) });
  const blaming = repo.commit("Fix a crash in c", { "c.js": source("c", { 5: "safe();" }) });

  repo.commit(`Fixes: ${blamed}`, { "README.md": "Only the docs.\n" });
  repo.commit(`Fixes: ${blamed}`, { "c.js": source("c", { 5: "    safe();" }) });
  repo.commit("Fix a typo", { "c.js": source("c", { 5: "save();" }) });
  const huge = repo.commit("Import e", { "e.js": source("e").repeat(20) });
  repo.commit(`Fixes: ${huge}`, { "e.js": source("e", { 1: "mended();" }) + source("e").repeat(19) });
  repo.commit("Fix a crash as old as the project", { "d.js": source("d", { 5: "safe();" }) });

  const { cases } = await mineCases(repo.repository);
  expect(cases).toEqual([
    { ...named, source: "named", subject: "Mend a" },
    { commit: reverted, fix: revert, source: "revert", subject: 'Revert "Speed up b"' },
    { commit: blamed, fix: blaming, source: "blame", subject: "Fix a crash in c" },
  ]);
  expect((await mineCases(repo.repository, 1)).cases).toEqual(cases.slice(0, 1));

  repo.git("config", "blame.ignoreRevsFile", ".git-blame-ignore-revs");
  expect((await mineCases(repo.repository)).cases).toEqual(cases);
});

test("a second fix of one commit comes after the other defects", async () => {
  using repo = repositoryWith({ "a.js": source("a"), "b.js": source("b") });
  const [other, first] = [repo.regression("a"), repo.regression("b")];
  const second = repo.commit(`Fixes: ${first.commit}`, { "b.js": source("b", { 10: "mendedBetter();" }) });
  expect((await mineCases(repo.repository)).cases.map(({ fix }) => fix)).toEqual([second, other.fix, first.fix]);
});

test("a history without cases, and a shallow clone, say what to do", async () => {
  using repo = repositoryWith({ "a.js": source("a") });
  await expect(mineCases(repo.repository)).rejects.toThrow(/No fix .* 1 commit\..*--cases FILE/);
  repo.regression("a");
  const cwd = join(repo.root, "shallow");
  repo.git("clone", "--depth=2", `file://${repo.cwd}`, cwd);
  await expect(mineCases({ ...repo.repository, cwd })).rejects.toThrow(/shallow.*git fetch --unshallow/);
});

test("a case file may be edited by hand, and a slip in it is named", async () => {
  using repo = repositoryWith({ "a.js": source("a") });
  const known = repo.regression("a");
  const read = async (text) => resolveCases(repo.repository, parseCases(text, "cases.json"));
  const file = (...cases) => JSON.stringify({ cases });
  const short = { commit: "HEAD~1", fix: "HEAD" };
  expect(await read(`{\r\n// Ours\r\n"cases": [${JSON.stringify(short)},]}`)).toEqual([known]);
  for (const [text, message] of [
    ['{"version": 2, "cases": []}', /newer Consilium/],
    [file(), /no cases/],
    [file({ commit: "HEAD" }), /cases\.json:1.*cases\[0\]\.fix/],
    [file({ ...short, fix: "--all" }), /Case 1 names "--all", which is no commit/],
    [file(short, known), /Case 2 repeats/],
    [file({ ...short, commit: "HEAD" }), /its own fix/],
    [file({ commit: "HEAD", fix: "HEAD~1" }), /Case 1 has a fix that is older/],
  ]) {
    await expect(read(text)).rejects.toThrow(message);
  }
});

test("any other text is refused as bad input", () =>
  check(
    fc.property(
      fc.oneof(
        fc.string(),
        fc.json(),
        fc.json().map((cases) => `{"cases": [${cases}]}`),
      ),
      (text) => {
        expect(() => parseCases(text, "cases.json")).toThrow(UsageError);
      },
    ),
  ));
