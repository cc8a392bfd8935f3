import { expect, test } from "bun:test";
import { digestValues } from "../../src/secrets/value-digest.ts";
import { noise } from "../repo/samples.ts";
import { councilInRepository } from "../support/council-in-repository.ts";

const [OLD, NEW, OTHER] = ["old", "new", "other"].map((seed) => noise(32, seed));
const lookUp = (path) => JSON.stringify({ lookups: [{ read: path }] });
const sentBy = (council) => council.asked.map(({ prompt }) => prompt).join("\n");

test("equal values have equal tags in the task, the change and the look-ups", async () => {
  const files = { "a.js": `pin("${OLD}");\n`, "b.js": `other("${OTHER}");\nexpect("${NEW}");\n` };
  using council = councilInRepository(({ nth }) => (nth === 0 ? lookUp("b.js") : undefined), files);
  council.write({ "a.js": `pin("${NEW}");\n` });
  await council.run({ task: `Why not ${OLD}?`, context: { change: { kind: "uncommitted" } } });
  const sent = sentBy(council).replaceAll("MASKED:random", "");
  for (const shown of ["Why not [#1]?", '-1| pin("[#1]")', '+1| pin("[#2]")', 'other("[#3]")', 'expect("[#2]")']) {
    expect(sent).toContain(shown);
  }
  for (const value of [OLD, NEW, OTHER]) expect(sent).not.toContain(value);
});

test.each(["[MASKED:random#1]", "[MASKED:random#7]", "[MASKED:random]"])("a quote with %s verifies", async (tag) => {
  const finding = { file: "a.js", line: 1, severity: "high", claim: "Runs input", quote: `eval(input, "${tag}");` };
  using council = councilInRepository(() => JSON.stringify({ findings: [finding] }));
  council.write({ "a.js": `eval(input, "${NEW}");\n` });
  council.commit();
  expect((await council.review()).review.findings).toMatchObject([{ file: "a.js", line: 1 }]);
});

test.each([
  ['run(input, { password: "green teapot" });', 'run(input, { password: "[MASKED:credential#1]" });'],
  [`run(input, [${Buffer.from(NEW, "base64").join(", ")}]);`, "run(input, [[MASKED:random#1]]);"],
])("a finding on %s verifies by its masked quote", async (line, quote) => {
  const finding = { file: "a.js", line: 1, severity: "high", claim: "Runs input", quote };
  using council = councilInRepository(() => JSON.stringify({ findings: [finding] }));
  council.write({ "a.js": `${line}\n` });
  council.commit();
  expect((await council.review()).review.findings).toMatchObject([{ file: "a.js", line: 1 }]);
  expect(sentBy(council)).toContain(quote);
});

test.each([
  ["attached", "svc/attached.txt", ["replay", "follow-up"]],
  ["a rules file", "AGENTS.md", ["replay", "follow-up"]],
  ["looked up", "svc/read.txt", ["follow-up"]],
])("a run is not built on once a file that was %s is ignored", async (_, path, uses) => {
  const files = { "svc/attached.txt": "a\n", "svc/read.txt": "b\n", "AGENTS.md": "Rules\n" };
  using council = councilInRepository(({ nth }) => (nth === 0 ? lookUp("./svc/read.txt") : undefined), files);
  const first = await council.run({ context: { files: ["svc/attached.txt"] } });
  const second = await council.run({ previous: { use: "follow-up", run: first } });
  council.write({ [path.replace(/[^/]+$/, ".consiliumignore")]: path.replace(/.*\//, "") });
  const unfinished = { ...first, status: "failed" };
  const attempts = [...uses.map((use) => ({ use, run: first })), { use: "follow-up", run: second }];
  for (const previous of [...attempts, { use: "resume", run: unfinished }]) {
    await expect(council.plan({ previous })).rejects.toThrow(`holds text of ${path}, which may not be sent`);
  }
});

test("the look-ups of a replay refuse a file that has been ignored since", async () => {
  using council = councilInRepository(({ nth }) => (nth === 0 ? lookUp("plan.txt") : undefined), {
    "plan.txt": "PLAIN\n",
  });
  const run = await council.run();
  expect(sentBy(council)).toContain("PLAIN");
  council.write({ ".consiliumignore": "plan.txt\n" });
  council.asked.length = 0;
  await council.run({ previous: { use: "replay", run } });
  expect(sentBy(council)).toContain("matches .consiliumignore");
  expect(sentBy(council)).not.toContain("PLAIN");
});

test("a digest tells values and files apart, also past the first hundred", async () => {
  const first = Array.from({ length: 100 }, (_, at) => ({ file: `${at % 2}.js`, value: `${at >> 1}` }));
  const digests = await digestValues([...first, { file: "a.js", value: OLD }, { file: "a.js", value: NEW }]);
  expect(new Set(digests).size).toBe(101);
  expect(digests[100]).toBe(digests[101]);
  expect(await digestValues([first[3]])).toEqual([digests[3]]);
});
