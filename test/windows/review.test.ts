// Reviews on a disk that ignores case, of files with Windows line ends.
import { expect, test } from "bun:test";
import { AFTER, BEFORE, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";
import { createWindowsSandbox, UNDER_WINE } from "./sandbox.ts";

const FILE = "src/users.js";
const crlf = (text: string) => text.replaceAll("\n", "\r\n");

function findsInjection({ prompt }) {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  return prompt.includes("average") ? reply(INJECTION) : reply();
}

async function withInjection(files = {}) {
  const box = await createWindowsSandbox({ [FILE]: crlf(BEFORE), ...files }, { script: findsInjection });
  box.configure({
    experts: ["m1", "m2"].map((name) => ({ name, model: `mock:${name}` })),
    chair: { model: "mock:chair" },
  });
  box.write(FILE, crlf(AFTER));
  return box;
}

test("look-ups take any spelling of a listed file, and no other name of an ignored one", async () => {
  await using box = await withInjection({ "src/db.js": "export const POOL = 7;\r\n", ".gitignore": ".env\r\n" });
  box.write(".env", "DOOR=sesame\r\n");
  const names = ["SRC\\DB.JS", ".env::$DATA", "ENV~1", ".ENV", ".env."];
  const lookups = [...names.map((read) => ({ read })), { search: "assertName", in: "Src" }];
  box.server.script = (request) =>
    request.model === "m1" && request.nth === 0 ? JSON.stringify({ lookups }) : findsInjection(request);

  const { code, json } = await box.run(["review", "--json"]);

  expect([code, json.review.findings]).toMatchObject([3, [{ file: FILE, line: 2 }]]);
  expect(box.server.requestsTo("m1")[1].prompt).toContain("export const POOL = 7;");
  for (const { text } of box.server.requests) expect(text).not.toContain("sesame");
});

test("a review is remembered under any spelling of the folder, until its finding is fixed", async () => {
  await using box = await withInjection();
  const first = await box.run(["review", "--json"]);
  const [{ id }] = first.json.review.findings;
  const calls = box.server.requests.length;

  const cwd = box.work.toLowerCase();
  expect((await box.run(["review"], { cwd })).code).toBe(3);
  expect(box.server.requests).toHaveLength(calls);
  expect((await box.run(["findings", "--json"], { cwd })).json.findings).toMatchObject([{ id }]);
  for (const path of [".", "SRC", "src\\users.js"]) {
    expect([path, (await box.run(["review", "--path", path], { cwd })).code]).toEqual([path, 3]);
  }

  box.write(FILE, crlf(BEFORE.replace("assertName", "assertValidName")));
  expect((await box.run(["review"])).code).toBe(0);
  expect((await box.run(["findings", "--json"])).json.findings).toEqual([]);
});

test("a fix that edits nothing says so, and does not pass", async () => {
  await using box = await withInjection();
  expect((await box.run(["review"])).code).toBe(3);
  const fix = await box.run(["findings", "fix", "--with", "mock:fixer"]);
  expect(fix).toMatchObject({ code: 3, stderr: expect.stringContaining("changed no file") });
});

test("the commit hook names the program as git's shell reads it, and its command blocks", async () => {
  await using box = await withInjection();
  box.git("add", "--all");
  expect((await box.run(["hooks", "install"])).code).toBe(0);
  const hook = box.read(".git/hooks/pre-commit");
  expect(hook).toMatch(/[A-Z]:\/[^\\\n]+\/consilium\.exe'? hooks run/);
  expect(hook).not.toContain("\r");

  const { code, stdout, stderr } = await box.run(["hooks", "run"]);
  expect([code, stdout + stderr]).toEqual([3, expect.stringContaining("SQL injection")]);
});

// The git that is built for Wine has no shell to run a hook with.
test.skipIf(UNDER_WINE)("git refuses a commit that the hook blocks", async () => {
  await using box = await withInjection();
  expect((await box.run(["hooks", "install"])).code).toBe(0);
  const commit = await box.run(["commit", "--all", "--message", "Change"], { program: "git" });
  expect(commit).toMatchObject({ code: 1, stderr: expect.stringContaining("SQL injection") });
});
