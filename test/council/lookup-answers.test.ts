// What each kind of look-up gives, as a model reads it, and what a review shows round a change.
import { expect, test } from "bun:test";
import { answerLookups } from "../../src/council/engine/lookups.ts";
import { hunkLines } from "../../src/repo/brief.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { pinRevision } from "../../src/repo/pin.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { createRepository } from "../repo/repository.ts";
import { keyBody, numbered, pem } from "../repo/samples.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { reply, TOKEN } from "../support/reviews.ts";

/** Answers look-ups in the pinned revision, without the tags round them. */
async function lookingInto(box, change?) {
  const place = { cwd: box.work, env: box.env };
  const brief = fitBrief(await box.gather({ change }), 100_000);
  const snapshot = openSnapshot(brief, place, await pinRevision(brief, place));
  return async (...lookups) => (await answerLookups(lookups, snapshot, 4000)).results.replace(/^<\/?lookup.*\n?/gm, "");
}

const steps = (count, name = "step") => Array.from({ length: count }, (_, at) => `  ${name}${at}();\n`).join("");

test("a symbol gives its definition whole and masked, and its uses as a whole word", async () => {
  await using box = await createRepository({
    "db.js": `first();\n\n// Finds one.\nfunction findUser(id) {\n  use("${TOKEN}");\n}\n`,
    "api.js": "function handle() {\n  findUser(1);\n}\n",
    "other.js": "findUsers();\n",
    "private.js": "function findUser() {}\n",
    ".consiliumignore": "private.js\n",
  });
  const lookUp = await lookingInto(box);
  expect(await lookUp({ symbol: "db.findUser()" })).toBe(`db.js:3-6, a definition
3| // Finds one.
4| function findUser(id) {
5|   use("[MASKED:github#1]");
6| }
api.js:2 in function handle() {
1| function handle() {
2|   findUser(1);
3| }
[Not searched: 1 file that the project withholds.]
`);
  expect(await lookUp({ symbol: "findUser", in: "api.*" })).toEndWith("It may be among the hits.]\n");
  expect(await lookUp({ symbol: TOKEN })).toBe(await lookUp({ symbol: "absent" }));
});

test("pages of hits follow on, also where one was cut to fit, and past the end is not 'no hits'", async () => {
  await using box = await createRepository({ "a.txt": `mark ${"x".repeat(390)}\n`.repeat(70) });
  const lookUp = await lookingInto(box);
  const lines = [];
  let skip = 0;
  for (let page = await lookUp({ search: "mark" }); ; page = await lookUp({ search: "mark", skip })) {
    lines.push(...[...page.matchAll(/^(\d+)\|/gm)].map(([, line]) => Number(line)));
    skip = Number(page.match(/"skip": (\d+)/)?.[1]);
    if (!skip) break;
    expect(skip).toBe(lines.at(-1));
  }
  expect(new Set(lines).size).toBe(70);
  expect(await lookUp({ search: "mark", skip: 70 })).toBe("[There are only 70 hits.]\n");
});

test("a long answer gets the room that the short ones after it leave", async () => {
  await using box = await createRepository({ "a.txt": numbered(300) });
  const lookUp = await lookingInto(box);
  expect(await lookUp({ read: "a.txt" }, ...Array(7).fill({ list: "." }))).toContain("300| line 300");
});

test.each(["uncommitted", "staged", "commit"])("the old version in %s changes is masked and pinned", async (kind) => {
  const body = keyBody(40);
  const key = `${pem(body).join("\n")}\n`;
  await using box = await createRepository({
    "edited.txt": `${numbered(50)}${key}`,
    "gone.txt": `kept\n${key}`,
    "old.txt": numbered(40),
    "same.txt": "same\n",
    ".env": "PIN=1234\n",
    "app.env": "PIN=5678\n",
  });
  box.git("rm", "--quiet", "gone.txt", ".env");
  box.git("mv", "old.txt", "new.txt");
  box.git("mv", "app.env", "app.txt");
  box.writeAll({ "edited.txt": `top\n${numbered(50)}`, "new.txt": `${numbered(40)}more\n`, "added.txt": "new\n" });
  box.git("add", "--all");
  if (kind === "commit") box.commit();
  const lookUp = await lookingInto(box, { kind, rev: "HEAD" });
  box.commit({ "edited.txt": "later\n", "same.txt": "later\n" });
  const before = (read) => lookUp({ read, before: true });

  expect(await before("./edited.txt")).toMatch(/^1\| line 1\n.*\n50\| line 50\n.*MASKED.*has 92 lines/s);
  expect(await before("gone.txt")).toMatch(/^1\| kept\n.*MASKED/s);
  for (const line of body) expect((await before("edited.txt")) + (await before("gone.txt"))).not.toContain(line);
  for (const path of ["old.txt", "new.txt"])
    expect(await before(path)).toEndWith("line 40\n[The file has 40 lines.]\n");
  expect(await before("same.txt")).toStartWith("1| same");
  for (const path of [".env", "app.env", "app.txt", "added.txt"]) expect(await before(path)).toStartWith("Refused");
});

test.each([
  ["a new use of a symbol", { symbol: "helper" }, { "more.js": "helper();\n" }],
  ["a new body of a symbol", { symbol: "helper" }, { "lib.js": "function helper() {\n  other();\n}\n" }],
  ["a hit on a later page", { search: "step", skip: 30 }, { "more.js": "step();\n" }],
  ["another old version", { read: "lib.js", before: true }, { "lib.js": "other();\n" }],
])("a review that looked up %s is not reused", async (_, lookup, edits) => {
  using council = councilInRepository(
    ({ prompt }) => (prompt.includes("Results of round") ? reply() : JSON.stringify({ lookups: [lookup] })),
    { "lib.js": `function helper() {\n${steps(40)}}\n` },
  );
  council.write({ "a.js": "helper();\n" });
  const review = () => council.review({ context: { change: { kind: "uncommitted" } } });
  expect((await review()).experts[0].lookups).toMatchObject([lookup]);
  await review();
  expect(council.asked).toEqual([]);

  council.write(edits);
  council.git("add", ...Object.keys(edits));
  council.git("commit", "-m", "Elsewhere");
  await review();
  expect(council.asked).toHaveLength(4);
});

test("a change comes with its whole function where that is short, and the brief keeps its own hunks", async () => {
  const short = `function short() {\n  use("${TOKEN}");\n${steps(60)}}\n`;
  const file = `${short}\nfunction next() {\n${steps(9, "next")}}\n\nfunction long() {\n${steps(200, "long")}}\n`;
  using council = councilInRepository(() => reply(), { "a.js": file });
  council.write({ "a.js": file.replace("step58()", "edited()").replace("long100()", "edited()") });
  const run = await council.review();

  const [{ prompt }] = council.asked;
  expect(prompt).toContain('@@\n 1| function short() {\n 2|   use("[MASKED:github]");');
  expect(prompt).toMatch(/@@ function long\(\) \{\n 163\| {3}long85\(\);/);
  expect(prompt).not.toContain("next5");
  const { hunks } = council.service.get(council.workspace(), run.id).plan.brief.change.files[0];
  expect([...hunkLines(hunks)][0].line).toBe(61 - 15);
});
