import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createRepository } from "../repo/repository.ts";
import { silence } from "../support/model-server.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply } from "../support/reviews.ts";
import { BINARY, until } from "../support/sandbox.ts";
import { createScriptedRepository, SCRIPTED_PAIR } from "../support/scripted.ts";

const WATCH = ["watch", "--debounce", "20", ...SCRIPTED_PAIR];

/** Long enough, on an idle machine, for a review that must not start to show itself. */
const aWhile = () => Bun.sleep(500);

const commandOf = (pid) => spawnSync("ps", ["-ww", "-o", "command=", "-p", String(pid)], { encoding: "utf8" }).stdout;

test("reviews each new change on one OpenCode server, cancels a stale run, and tells what is new and fixed", async () => {
  const script = ({ prompt }) =>
    prompt.includes("SLOW") ? silence() : reply(prompt.includes("// safe") ? DIVISION : INJECTION);
  await using box = await createRepository(
    { "src/users.js": BEFORE, ".gitignore": "cache/\n" },
    { script, opencode: "v2" },
  );
  const { requests } = box.server;
  const { child, output, done } = box.start([
    ...WATCH.map((word) => word.replaceAll("mock:", "mock/")),
    "--artifacts-dir",
    "runs",
    "-o",
    "out.md",
    "--report-file",
    "out.html",
  ]);
  const waiting = (times) => until(() => output.stderr.split("Waiting for changes.").length > times, `review ${times}`);
  await waiting(1);
  expect([output.stdout.includes("Nothing to review"), requests.length]).toEqual([true, 0]);

  box.write("src/users.js", AFTER);
  await waiting(2);
  expect(output.stdout).toMatch(/# Blocked\n.*src\/users.js:2.*SQL injection/s);
  const servers = () => box.processes().filter((pid) => commandOf(pid).includes(" serve"));
  const started = servers();
  expect(started).not.toEqual([]);

  box.writeAll({ "src/users.js": AFTER, "cache/a.js": "x", "dist/a.js": "x", "debug.log": "x" });
  await aWhile();
  expect(requests).toHaveLength(2);

  box.write("src/users.js", `${AFTER}// SLOW\n`);
  await until(() => requests.length === 4);
  box.write("src/users.js", AFTER);
  await waiting(3);
  box.write("src/users.js", AFTER.replace(INJECTION.quote, "db.find(name) // safe"));
  await waiting(4);
  await until(() => requests.every(({ closed }) => closed));
  expect(output.stdout.split("# Blocked").at(-1)).toMatch(
    /^: 1 fixed, 0 still open, 1 new.*NaN.*Fixed \(1\).*SQL injection/s,
  );
  expect(output.stderr).toContain("cancelled");
  expect(box.read("out.html")).toContain("NaN");
  expect(requests).toHaveLength(6);
  expect(requests.at(-1).prompt).not.toMatch(/out\.(md|html)|runs\/|debug\.log|dist\//);
  expect(servers()).toEqual(started);

  child.kill("SIGINT");
  expect((await done).code).toBe(0);
  await until(() => box.processes().length === 0);
});

test("output that is redirected or copied into the repository starts no review", async () => {
  await using box = await createScriptedRepository({ "src/users.js": BEFORE }, { script: () => reply() });
  box.write("src/users.js", AFTER);
  box.start(["-c", '"$0" "$@" 2> errors.txt | tee copy.txt', BINARY, ...WATCH, "--json"], { program: "sh" });
  const results = () => (existsSync(join(box.work, "copy.txt")) ? box.read("copy.txt").split("\n").slice(0, -1) : []);
  await until(() => results().length === 1);
  await aWhile();
  expect(box.server.requests).toHaveLength(2);

  box.write("new/file.js", "fresh\n");
  await until(() => results().length === 2);
  expect(JSON.parse(results()[1])).toMatchObject({
    review: { coverage: { reviewed: ["new/file.js", "src/users.js"] } },
    watch: { new: [], fixed: [] },
  });
});

test("with --staged it follows the index, and outside a repository it stops at once", async () => {
  await using box = await createScriptedRepository({ "a.js": "a\n" }, { script: () => reply() });
  expect(await box.run(WATCH, { cwd: box.home })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not in a git repository"),
  });
  const { output } = box.start([...WATCH, "--staged"]);
  await until(() => output.stdout.includes("Nothing to review"));
  box.writeAll({ "unstaged.js": "x\n", "a.js": "b\n" });
  box.git("add", "a.js");
  await until(() => output.stdout.includes("1 file reviewed (staged changes)"));
});

test("a file that cannot be read starts no review, and is named", async () => {
  await using box = await createScriptedRepository({ "src/users.js": BEFORE }, { script: () => reply() });
  box.write("src/users.js", AFTER);
  const { child, output, done } = box.start(WATCH);
  await until(() => output.stderr.includes("Waiting for changes."), "the first review");
  box.write("logo.png", "\0".repeat(200));
  await until(() => output.stderr.includes("Not reviewed: logo.png"), "the warning");
  child.kill("SIGINT");
  await done;
  expect(box.server.requests).toHaveLength(2);
});
