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
