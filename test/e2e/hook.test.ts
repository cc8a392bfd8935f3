import { expect, test } from "bun:test";
import { GITHUB_TOKEN } from "../repo/samples.ts";
import { AFTER, BEFORE, INJECTION, reply } from "../support/reviews.ts";
import { createScriptedRepository } from "../support/scripted.ts";

const CONFIG = {
  experts: [
    { name: "arch", model: "mock:m1" },
    { name: "sec", model: "mock:m2" },
  ],
  chair: { model: "mock:chair" },
  retry: { expertRetries: 0 },
};

async function hooked(script, config = CONFIG, opencode = false) {
  const box = await createScriptedRepository(
    { "consilium.json": config, "src/users.js": BEFORE, "other.js": "one\n" },
    { script, opencode },
  );
  expect(await box.run(["hooks", "install"])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Installed the hook"),
  });
  return Object.assign(box, {
    tryCommit: (...args) => box.run(["commit", "-m", "A step", ...args], { program: "git" }),
  });
}

test("blocks on a finding, asks nobody twice, and commits exactly what was meant", async () => {
  await using box = await hooked(({ prompt }) => (prompt.includes("average") ? reply(INJECTION) : reply()));
  box.writeAll({ "src/users.js": AFTER, "other.js": "NOT MEANT\n", "untracked.js": "NOT MEANT\n" });

  // Given a path, git builds the commit in an index of its own.
  const first = await box.tryCommit("src/users.js");
  expect(first.code).toBe(1);
  for (const words of ["src/users.js:2", "SQL injection", "git commit --no-verify"])
    expect(first.stderr).toContain(words);
  expect(box.server.requests.map(({ text }) => text.includes("NOT MEANT"))).toEqual([false, false]);

  box.git("add", "src/users.js");
  expect(await box.tryCommit()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no expert was asked.*SQL injection/s),
  });
  expect((await box.run(["baseline", "accept"])).code).toBe(0);
  box.git("add", ".consilium-baseline.json");
  expect((await box.tryCommit()).code).toBe(0);
  expect((await box.tryCommit("--allow-empty")).code).toBe(0);
  expect(box.server.requests).toHaveLength(2);

  expect((await box.tryCommit("--all")).code).toBe(0);
  expect(box.server.requests).toHaveLength(4);
  expect(box.git("show", "--name-only", "--format=")).toBe("other.js");
  expect(box.git("status", "--porcelain")).toBe("?? untracked.js");
  expect(box.processes()).toEqual([]);
});

test("blocks on a failed run, and then asks only who is missing", async () => {
  await using box = await hooked(({ model }) => (model === "m2" ? { status: 401, error: "Bad key" } : reply()));
  box.write("src/users.js", AFTER);
  expect(await box.tryCommit("--all")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Bad key.*did not finish.*--no-verify/s),
  });

  box.server.script = () => reply();
  expect((await box.tryCommit("--all")).code).toBe(0);
  expect(["m1", "m2"].map((model) => box.server.requestsTo(model).length)).toEqual([1, 2]);
});

test("names the files that no model read, whether or not there are others", async () => {
  await using box = await hooked(() => reply());
  for (const files of [{ "one.png": "\x89PNG\0" }, { "two.png": "\x89PNG\0\0", "other.js": "two\n" }]) {
    box.writeAll(files);
    box.git("add", "--all");
    expect(await box.tryCommit()).toMatchObject({ code: 0, stderr: expect.stringMatching(/\w\.png`?: binary/) });
  }
});

test("--fail-open lets a commit through when the review cannot run", async () => {
  await using box = await hooked(() => reply());
  box.write("consilium.json", "{ broken");
  expect((await box.tryCommit("--all")).code).toBe(1);
  await box.run(["hooks", "install", "--fail-open"]);
  expect(await box.tryCommit("--all")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("--fail-open lets the commit through"),
  });
});

test("the hook can be removed, and needs a repository", async () => {
  await using box = await hooked(() => reply());
  expect((await box.run(["hooks", "uninstall"])).stdout).toContain("Removed the hook");
  expect(await box.run(["hooks", "instal"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "install"?'),
  });
  expect((await box.run(["hooks", "install"], { cwd: box.home })).code).toBe(2);
});

test("OpenCode V1, which takes snapshots through git, leaves the commit as it was meant", async () => {
  const onOpencode = JSON.parse(JSON.stringify(CONFIG).replaceAll("mock:", "mock/"));
  await using box = await hooked(() => reply(), onOpencode, "v1");
  box.writeAll({ "src/users.js": AFTER, "untracked.js": "NOT MEANT\n" });
  expect((await box.tryCommit("--all")).code).toBe(0);
  expect(box.server.requests).toHaveLength(2);
  expect(box.git("show", "--name-only", "--format=")).toBe("src/users.js");
  expect(box.git("status", "--porcelain")).toBe("?? untracked.js");
});

test("a secret in the only changed file blocks, though that file is skipped, until it is accepted", async () => {
  await using box = await hooked(() => reply());
  box.write("client.js", `// @generated\nuse("${GITHUB_TOKEN}")\n`);
  box.git("add", "client.js");
  const review = await box.run(["review", "--staged", "--fail-on", "high", "--json"]);
  expect([review.code, review.json.review.verdict]).toEqual([3, "fail"]);
  expect(await box.tryCommit()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/client\.js:2.*adds a secret/s),
  });
  expect((await box.run(["baseline", "accept"])).code).toBe(0);
  expect((await box.tryCommit()).code).toBe(0);
  expect(box.server.requests).toEqual([]);
});

async function hookedAtPush(script, ...flags) {
  const box = await createScriptedRepository({ "consilium.json": CONFIG, "src/users.js": BEFORE }, { script });
  box.git("init", "--quiet", "--bare", `${box.root}/remote.git`);
  box.git("remote", "add", "origin", `${box.root}/remote.git`);
  box.git("push", "--quiet", "origin", "HEAD:refs/heads/main");
  expect((await box.run(["hooks", "install", "--push", ...flags])).stdout).toContain("Each push is now reviewed");
  box.git("checkout", "--quiet", "-b", "topic");
  box.commit({ "src/users.js": AFTER });
  return Object.assign(box, { tryPush: (...args) => box.run(["push", "origin", ...args], { program: "git" }) });
}

test("a push is blocked by what the branch's review found, until the fix is committed", async () => {
  await using box = await hookedAtPush(({ prompt }) => (prompt.includes("FIXED") ? reply() : reply(INJECTION)));
  expect((await box.run(["review", "--branch"])).code).toBe(3);
  const paid = box.server.requests.length;
  box.write("src/users.js", `${BEFORE}// FIXED\n`);
  const blocked = await box.tryPush("topic");
  expect(blocked.code).toBe(1);
  expect(blocked.stdout + blocked.stderr).toMatch(/SQL injection.*The push is blocked.*git push --no-verify/s);

  box.git("stash");
  box.git("checkout", "--quiet", "--detach", "origin/main");
  expect((await box.tryPush("topic")).code).toBe(1);
  expect(box.server.requests).toHaveLength(paid);
  expect(box.git("ls-remote", "origin", "topic")).toBe("");

  box.git("checkout", "--quiet", "topic");
  box.git("stash", "pop");
  const fixed = box.commit();
  expect((await box.tryPush("topic")).code).toBe(0);
  expect(box.git("ls-remote", "origin", "topic")).toStartWith(fixed);
  expect(await box.tryPush(":topic")).toMatchObject({ code: 0, stderr: expect.stringContaining("Nothing to review") });
  expect(box.processes()).toEqual([]);
});

test("an outage blocks a push, and the next one asks only who is missing", async () => {
  await using box = await hookedAtPush(({ model }) => (model === "m2" ? { status: 401, error: "Bad key" } : reply()));
  expect(await box.tryPush("topic")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/did not finish.*git push --no-verify/s),
  });
  box.server.script = () => reply();
  expect((await box.tryPush("topic")).code).toBe(0);
  expect(["m1", "m2"].map((model) => box.server.requestsTo(model).length)).toEqual([1, 2]);
});

test("--fail-open lets a push through an outage, but not past another ref's finding", async () => {
  const script = ({ prompt }) => (prompt.includes("OUTAGE") ? { status: 401, error: "Bad key" } : reply(INJECTION));
  await using box = await hookedAtPush(script, "--fail-open");
  box.git("checkout", "--quiet", "-b", "other", "origin/main");
  box.commit({ "other.js": "OUTAGE\n" });
  expect((await box.tryPush("other", "topic")).code).toBe(1);
  expect(await box.tryPush("other")).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("lets the push through"),
  });
});

test("run by hand it takes the current branch, and its advice works from any branch", async () => {
  await using box = await hookedAtPush(() => reply(INJECTION));
  expect(await box.run(["hooks", "run", "--push"], { stdin: "nonsense\n" })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is not a line that git gives"),
  });
  expect((await box.run(["hooks", "run", "--push"])).code).toBe(3);

  box.git("checkout", "--quiet", "-b", "other", "origin/main");
  const { stderr } = await box.tryPush("topic");
  const [, id] = stderr.match(/baseline accept (\S+)/);
  expect(await box.run(["baseline", "accept", id])).toMatchObject({ code: 0 });
  expect((await box.tryPush("topic")).code).toBe(0);
});
