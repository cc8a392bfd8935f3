import { expect, test } from "bun:test";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { BASELINE_FILE } from "../../src/config/load.ts";
import { UsageError } from "../../src/platform/errors.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { gatherContext } from "../../src/repo/gather.ts";
import { openSnapshot } from "../../src/repo/snapshot.ts";
import { acceptFindings, baselinePath, parseBaseline, pruneBaseline, readBaseline } from "../../src/review/baseline.ts";
import { collectFindings } from "../../src/review/collect-findings.ts";
import { withBaseline } from "../../src/review/identity.ts";
import { publicFinding } from "../../src/review/standing.ts";
import { check } from "../support/property.ts";
import { AFTER, DIVISION, INJECTION, TOKEN } from "../support/reviews.ts";
import { createSandbox } from "../support/sandbox.ts";

async function reviewed() {
  const box = await createSandbox({ opencode: false });
  box.git("init");
  box.write("src/users.js", AFTER);
  box.write("fixture.js", `const token = "${TOKEN}";\n`);
  const brief = fitBrief(
    await gatherContext({ change: { kind: "uncommitted" } }, { cwd: box.work, env: box.env }),
    9000,
  );
  const second = { ...INJECTION, severity: "low", claim: "Every column is returned" };
  const stated = [INJECTION, second, DIVISION, { ...DIVISION, file: "ghost.js" }];
  const answers = [{ agent: "arch", index: 0, text: "", findings: stated }];
  const snapshot = openSnapshot(brief, { cwd: box.work, env: box.env });
  const raised = withBaseline(await collectFindings(brief, answers, {}, snapshot), { accepted: [] });
  const findings = raised.map((finding) => publicFinding(finding, { severity: "high" }));
  return Object.assign(box, { findings, path: baselinePath(join(box.work, "src")) });
}

test("accepts what stands, once, at the top of the repository, and keeps comments", async () => {
  await using box = await reviewed();
  await expect(acceptFindings(box.path, box.findings, { places: ["ghost.js"] })).rejects.toThrow(
    /no finding to accept at ghost\.js/,
  );
  expect(existsSync(box.path)).toBe(false);
  expect(await acceptFindings(box.path, box.findings, { places: ["src/users.js:6"] })).toMatchObject([
    { claim: DIVISION.claim },
  ]);
  box.write(BASELINE_FILE, `\uFEFF// Agreed\r\n${box.read(BASELINE_FILE).replaceAll("\n", "\r\n")}`);
  expect(await acceptFindings(box.path, box.findings)).toHaveLength(3);
  expect(await acceptFindings(box.path, box.findings)).toEqual([]);
  expect(Object.keys(readBaseline(box.path))).toHaveLength(4);
  expect(box.read(BASELINE_FILE)).toContain("// Agreed\r\n");
  expect(box.read(BASELINE_FILE)).not.toContain(TOKEN);
});

test("masks the reason, since the file is committed", async () => {
  await using box = await reviewed();
  await acceptFindings(box.path, box.findings, { reason: `key ${TOKEN}` });
  expect(box.read(BASELINE_FILE)).toContain('"key [MASKED:');
  expect(box.read(BASELINE_FILE)).not.toContain(TOKEN);
});

test("takes a place as a report prints it or as a shell completes it", async () => {
  await using box = await reviewed();
  for (const place of [
    "src/users.js:6",
    "users.js:6",
    "./users.js:6",
    "..\\src\\users.js:6",
    `${box.work}/src/users.js:6`,
  ]) {
    expect(await acceptFindings(box.path, box.findings, { places: [place], cwd: join(box.work, "src") })).toMatchObject(
      [{ line: 6 }],
    );
    rmSync(box.path);
  }
});

test("prunes only what is gone from the code and from the last review", async () => {
  await using box = await reviewed();
  const prune = (recent = []) => pruneBaseline(box.path, recent, box.env);
  await acceptFindings(box.path, box.findings);
  box.write("src/users.js", `// moved\r\n${AFTER.replaceAll("\n", "\r\n")}`);
  expect(await prune()).toEqual({ removed: 0, kept: 4 });
  box.write("src/users.js", AFTER.replace("scores.length", "(scores.length || 1)"));
  rmSync(join(box.work, "fixture.js"));
  expect(await prune(box.findings)).toEqual({ removed: 0, kept: 4 });
  expect(await prune()).toEqual({ removed: 2, kept: 2 });
  expect(box.read(BASELINE_FILE)).toContain(INJECTION.claim);
  expect(box.read(BASELINE_FILE)).not.toContain(DIVISION.claim);
});

test.each([".gitignore", ".consiliumignore"])("keeps an accepted secret in a file that %s lists", async (list) => {
  await using box = await reviewed();
  await acceptFindings(box.path, box.findings, { places: ["fixture.js"] });
  box.write(list, "fixture.js\n");
  expect(await pruneBaseline(box.path, [], box.env)).toEqual({ removed: 0, kept: 1 });
  box.write("fixture.js", "const token = read();\n");
  expect(await pruneBaseline(box.path, [], box.env)).toEqual({ removed: 1, kept: 0 });
});

test.each([
  ['{"version": 2, "entries": []}', "b.json has version 2, from a newer Consilium"],
  ['{"findings": {}}', 'b.json:1: "version" is required'],
  ['{"version": 1,\n"findings": {"ab": 3}}', 'b.json:2: "findings.ab" must be an object'],
  ['{"version": 1,\n<<<<<<< HEAD\n}', "b.json:2:"],
])("refuses %p", (text, message) => {
  expect(() => parseBaseline(text, "b.json")).toThrow(message);
});

test("an entry keeps its meaning as far as it recorded one", () => {
  const findings = {
    a: { file: "x" },
    b: { file: "x", severity: "High", claim: "Leaks" },
    c: { file: "x", severity: "wontfix", claim: 3 },
  };
  expect(parseBaseline(JSON.stringify({ version: 1, findings }), "b.json")).toEqual({
    a: { file: "x" },
    b: { file: "x", severity: "high", claim: "Leaks" },
    c: { file: "x" },
  });
});

test("any document is a baseline or a usage error", () => {
  const document = fc.oneof(
    fc.json(),
    fc.jsonValue().map((findings) => JSON.stringify({ version: 1, findings })),
  );
  check(
    fc.property(document, (text) => {
      let entries = [];
      try {
        entries = Object.values(parseBaseline(text, "b.json"));
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
      }
      for (const { file } of entries) expect(file).toBeString();
    }),
  );
});

test("a merge conflict in the baseline is named as one", () => {
  expect(() => parseBaseline('{\n<<<<<<< HEAD\n"a": 1\n=======\n>>>>>>> topic\n}', "b.json")).toThrow(
    "b.json:2: a merge conflict",
  );
});
