// What is reviewed of a push, from the lines that real git gives its hook.
import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { UsageError } from "../../src/platform/errors.ts";
import { hunkLines } from "../../src/repo/brief.ts";
import { changesToPush, parsePushedRefs } from "../../src/repo/push.ts";
import { check } from "../support/property.ts";
import { createRepository } from "./repository.ts";
import { GITHUB_TOKEN } from "./samples.ts";

/** A repository with an empty remote. `push` gives the added lines of each change, by its label. */
async function withRemote() {
  const box = await createRepository({ "a.txt": "first\n" });
  box.git("branch", "-M", "main");
  const remote = join(box.root, "remote.git");
  box.git("init", "--quiet", "--bare", "--initial-branch=main", remote);
  box.git("remote", "add", "origin", remote);
  chmodSync(box.write(".git/hooks/pre-push", "#!/bin/sh\ncat > .git/pushed\nexit 1\n"), 0o755);
  async function gatherPush(...args) {
    expect(() => box.git("push", "--quiet", ...args)).toThrow();
    const changes = await changesToPush(parsePushedRefs(box.read(".git/pushed")), { cwd: box.work, env: box.env });
    const gathered = await Promise.all(changes.map((change) => box.gather({ change })));
    box.git("push", "--quiet", "--no-verify", ...args);
    return gathered;
  }
  const added = ({ files }) =>
    files.flatMap(({ hunks }) => [...hunkLines(hunks)].flatMap(({ kind, text }) => (kind === "added" ? text : [])));
  async function push(...args) {
    const gathered = await gatherPush(...args);
    return Object.fromEntries(gathered.map(({ change }) => [change.label.replace("the push to ", ""), added(change)]));
  }
  return Object.assign(box, { remote, push, gatherPush });
}

test("a first push, a later one, a new branch, a forced one, a rewind and a deletion", async () => {
  await using box = await withRemote();
  box.writeAll({ "a.txt": "first\ndirty\n", "untracked.txt": "dirty\n" });
  expect(await box.push("origin", "main")).toEqual({ main: ["first"] });
  box.git("stash", "--include-untracked");
  box.commit({ "b.txt": "second\n" });
  box.commit({ "c.txt": "third\n" });
  expect(await box.push("origin", "main")).toEqual({ main: ["second", "third"] });

  box.git("checkout", "-b", "topic");
  expect(await box.push("origin", "topic")).toEqual({});
  box.commit({ "d.txt": "draft\n" });
  expect(await box.push("origin", "HEAD:other")).toEqual({ other: ["draft"] });
  box.git("reset", "--hard", "main");
  box.commit({ "d.txt": "final\n" });
  expect(await box.push("origin", "+HEAD:other")).toEqual({ other: ["final"] });
  expect(await box.push("origin", "+HEAD@{0}~2:refs/heads/other")).toEqual({});
  expect(await box.push("origin", ":other")).toEqual({});
});

test("several refs share no commit, whatever is checked out, and only tags of other commits count", async () => {
  await using box = await withRemote();
  await box.push("origin", "main");
  box.git("checkout", "-b", "lower");
  box.commit({ "b.txt": "one\n" });
  box.git("tag", "-a", "-m", "Inside", "v1");
  box.commit({ "c.txt": "two\n" });
  box.git("checkout", "-b", "above");
  box.commit({ "d.txt": "three\n" });
  box.git("checkout", "--detach", "main");
  box.commit({ "e.txt": "tagged\n" });
  box.git("tag", "-a", "-m", "Alone", "v2");
  box.git("tag", "blob", "HEAD:a.txt");
  box.git("notes", "add", "-m", "A note");
  box.git("checkout", "main");
  expect(await box.push("origin", "--tags", "above", "lower", "refs/notes/commits")).toEqual({
    lower: ["one", "two"],
    above: ["three"],
    v2: ["tagged"],
  });
});

test.each([1, 2])("a merge of %d branches leaves others' commits out, and keeps the author's own", async (count) => {
  await using box = await withRemote();
  await box.push("origin", "main");
  const theirs = ["one", "two"].slice(0, count);
  for (const name of [...theirs, "topic"]) {
    box.git("checkout", "-b", name, "main");
    box.commit({ [`${name}.txt`]: `${name}\n` });
    await box.push("origin", name);
  }
  box.commit({ "b.txt": "before the merge\n" });
  box.git("merge", "--no-commit", ...theirs);
  box.commit({ "c.txt": "in the merge\n" });
  expect(await box.push("origin", "topic")).toEqual({ topic: ["before the merge", "in the merge"] });
});

test("a push to an address, over a commit that this clone lacks, and with a secret that was taken out", async () => {
  await using box = await withRemote();
  box.git("remote", "remove", "origin");
  await box.push(box.remote, "main");
  box.commit({ "b.js": `use("${GITHUB_TOKEN}");\n` });
  box.commit({ "b.js": "use(token);\n" });
  const [{ paths, secrets }] = await box.gatherPush(box.remote, "main");
  expect([paths, secrets]).toMatchObject([["b.js"], [{ file: "b.js" }]]);

  const theirs = box.git("-C", box.remote, "commit-tree", "-p", "main", "-m", "Theirs", "main^{tree}");
  box.git("-C", box.remote, "update-ref", "refs/heads/main", theirs);
  expect(await box.push(box.remote, "+main")).toEqual({ main: ["first", "use(token);"] });
});

test("any local spelling is read, and other input is refused", () => {
  const [local, remote] = ["a".repeat(40), "0".repeat(40)];
  check(
    fc.property(fc.string({ minLength: 1 }), (typed) => {
      const line = `${typed} ${local} refs/heads/x ${remote}\n`;
      expect(parsePushedRefs(line)).toEqual([{ name: "refs/heads/x", local, remote }]);
      expect(() => parsePushedRefs(`${line}x${typed}`)).toThrow(UsageError);
    }),
  );
});
