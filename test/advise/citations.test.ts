import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { markCitations } from "../../src/advise/citations.ts";
import { scriptedCouncil } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";

const FILES = {
  "src/db.ts": "one\ntwo\nthree\n",
  ".env": "A=1\n",
  ".consiliumignore": "private/\n",
  "private/a.ts": "x\n",
};

test("a citation that is not in the project is marked for the chair and in the plan, and nothing else is", async () => {
  const sound = [
    "src/db.ts:3, `./src/db.ts:1-9`, db.ts:2:14 and private/a.ts:80",
    "example.com:443, https://x.y/z.js:1, localhost:80, 10.0.0.1:22, v1.2:3 and pasted/trace.py:7",
    "```\nat made/up.ts:5\n```",
  ].join("\n");
  const answer = `${sound}\nSee \`src/ghost.ts:1\`, src/db.ts:4 and db.ts:40-50.`;
  const marked = `${sound}\nSee \`src/ghost.ts:1\` (no such file), src/db.ts:4 (no such line) and db.ts:40-50 (no such line).`;
  using council = councilInRepository(
    ({ model }) => (model === "e/chair" ? `${marked} Also gone.py:2` : answer),
    FILES,
  );
  const run = await council.run({ task: "Why does pasted/trace.py:7 fail?", experts: ["arch"], models: ["a/m1"] });
  expect(council.asked.at(-1).prompt.replace(/\n\[a2\] /, "")).toContain(marked);
  expect([run.experts[0].text, run.text]).toEqual([answer, `${marked} Also gone.py:2 (no such file)`]);
  expect(run.warningDetails).toContainEqual({
    code: "citation",
    message: "arch cites what is not in the project: src/ghost.ts:1, src/db.ts:4, db.ts:40.",
  });
});

test("in a folder that is no repository too, unless the members could not see it", async () => {
  using council = scriptedCouncil(() => "db.ts:1 and ghost.ts:1");
  council.env.PATH = process.env.PATH;
  mkdirSync(join(council.cwd, "src/data"), { recursive: true });
  writeFileSync(join(council.cwd, "src/data/db.ts"), "one\n");
  expect((await council.run()).text).toBe("db.ts:1 and ghost.ts:1 (no such file)");
  expect((await council.run({ overrides: { tools: "none" } })).text).toBe("db.ts:1 and ghost.ts:1");
});

test("marking only adds marks", async () => {
  const empty = { read: async () => ({ refused: "", isMissing: true }), find: async () => [] };
  const piece = fc.constantFrom("a/b.ts", "c.js", ":", "1", "-", "`", "```", "\n", " ", ".", "/", "x");
  await check(
    fc.asyncProperty(fc.array(piece, { maxLength: 40 }), async (pieces) => {
      const { text } = await markCitations(pieces.join(""), "", empty);
      expect(text.replaceAll(" (no such file)", "")).toBe(pieces.join(""));
    }),
  );
});

test("a file is known by its whole name, however a framework spells it", async () => {
  const names = ["+page.svelte", "users.$id.tsx", "app/(shop)/[id]/page.tsx", "app/[...all].ts", "док/файл.py"];
  const snapshot = {
    read: async (path) => (names.includes(path) ? { text: "1\n2\n" } : { refused: "No", isMissing: true }),
    find: async () => [],
  };
  const text = `See ${names.map((name) => `${name}:2`).join(", ")} (and users.$id.tsx:2).`;
  expect(await markCitations(text, "", snapshot)).toEqual({ text, missing: [] });
  expect((await markCitations("See +page.svelte:9.", "", snapshot)).missing).toEqual(["+page.svelte:9"]);
});

test("a path is found in prose that has no spaces", async () => {
  const read = async (path) => (path === "src/a.ts" ? { text: "1\n" } : { refused: "No", isMissing: true });
  const { missing } = await markCitations("问题在src/a.ts:1中。問題はsrc/a.ts:9。", "", { read, find: async () => [] });
  expect(missing).toEqual(["問題はsrc/a.ts:9"]);
});
