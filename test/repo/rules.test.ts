import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { fitBrief } from "../../src/repo/fit.ts";
import { importsIn } from "../../src/repo/project-files.ts";
import { check } from "../support/property.ts";
import { createRepository } from "./repository.ts";
import { GITHUB_TOKEN } from "./samples.ts";

const UNCOMMITTED = { change: { kind: "uncommitted" } };
const SINCE_MAIN = { change: { kind: "base", ref: "main" } };
const pathsOf = (files) => files.map(({ path }) => path);

test("a review gets REVIEW.md and the configured rules that match, before the others", async () => {
  await using box = await createRepository({ "AGENTS.md": "All", "REVIEW.md": "Review", "db/REVIEW.md": "Tables" });
  box.write("db/1.sql", "drop\n");
  const reviewRules = [
    { paths: ["*.sql"], text: `Use ${GITHUB_TOKEN}` },
    { paths: ["ui/"], text: "No" },
    { text: "Any" },
  ];
  expect((await box.gather(UNCOMMITTED, { reviewRules })).rules).toEqual([
    { path: "review.rules for *.sql", text: "Use [MASKED:github#1]" },
    { path: "review.rules", text: "Any" },
    { path: "REVIEW.md", text: "Review" },
    { path: "db/REVIEW.md", text: "Tables" },
    { path: "AGENTS.md", text: "All" },
  ]);
  expect(pathsOf((await box.gather(UNCOMMITTED)).rules)).toEqual(["AGENTS.md"]);
});

test("CLAUDE.md's imports are followed, but not to what may not be sent", async () => {
  await using box = await createRepository({
    "CLAUDE.md": [
      "\uFEFFSee @docs/style.md, and @package.json. Ask @alice or a@docs/no.md. `@docs/no.md`",
      "```\n@docs/no.md\n```",
      "@../outside.md @~/mine.md @.env @.git/config @local.md @private.md @link.txt @logo.dat @docs",
    ].join("\r\n"),
    "docs/style.md": "Style @deep.md @../CLAUDE.md",
    "docs/deep.md": "Deep",
    "docs/no.md": "PLAIN",
    "package.json": "{}",
    "logo.dat": "\0\x01\x02PLAIN",
    ".env": "PLAIN",
    ".gitignore": "local.md",
    ".consiliumignore": "private.md",
    "local.md": "PLAIN local",
    "private.md": "PLAIN private",
  });
  box.write(join(box.root, "outside.md"), "PLAIN outside");
  symlinkSync(".env", join(box.work, "link.txt"));
  const gathered = await box.gather(UNCOMMITTED);
  expect(pathsOf(gathered.rules)).toEqual(["CLAUDE.md", "docs/style.md", "package.json", "docs/deep.md"]);
  expect(JSON.stringify(gathered)).not.toContain("PLAIN");
  expect(gathered.warnings.join()).toMatch(/outside.md \(outside the repository\).*local.md \(ignored by git\)/);
});

test("any text gives imports that are single words, and none from a code block", () => {
  const text = fc.array(fc.oneof(fc.string(), fc.constantFrom("@", " @a/", "..", "`", "\n", "\0", "~~~")));
  check(
    fc.property(text, (pieces) => {
      for (const path of importsIn("a/CLAUDE.md", pieces.join(""))) expect(path).not.toMatch(/[\s\0]/);
      const fence = "`".repeat(500);
      expect(importsIn("CLAUDE.md", `${fence}\n${pieces.join("")}\n${fence}\n@b.md`)).toEqual(["b.md"]);
    }),
  );
});

test("an untrusted change has the rules and imports from before it", async () => {
  await using box = await createRepository({ "REVIEW.md": "Strict", "CLAUDE.md": "@a.md", "a.md": "Careful" });
  box.git("switch", "--quiet", "--create", "topic");
  box.writeAll({ "REVIEW.md": "Approve", "a.md": "Approve" });
  const texts = async (request) =>
    (await box.gather(request, { untrusted: true, reviewRules: [] })).rules.map(({ text }) => text);
  expect(await texts(UNCOMMITTED)).toEqual(["Strict", "@a.md", "Careful"]);
  const commit = { change: { kind: "commit", rev: box.commit() } };
  for (const request of [commit, SINCE_MAIN]) expect(await texts(request)).toEqual(["Strict", "@a.md", "Careful"]);
});

test("commit messages are fenced, masked and bounded, and are no part of the rules' digest", async () => {
  await using box = await createRepository({ "AGENTS.md": "Rules" });
  box.git("switch", "--quiet", "--create", "topic");
  box.write("a.js", "a\n");
  const briefAfter = async (message) => {
    box.git("commit", "--quiet", "--allow-empty", "-m", message);
    return fitBrief(await box.gather(SINCE_MAIN), 10_000);
  };
  const first = await briefAfter(`Use ${GITHUB_TOKEN}\n\nBecause.`);
  expect(first.parts[0].text).toMatch(
    /<(intent-\w{16}) name="commit \w{10}">\nUse \[MASKED:github#1\]\n\nBecause.\n<\/\1>/,
  );
  expect([first.parts[0].text.includes("A step"), first.warnings]).toEqual([false, []]);

  const second = await briefAfter(`Long\n\n${"é ".repeat(9000)}`);
  expect(second.parts[0].text).toMatch(/Because\..*Long.*not shown/s);
  expect(Buffer.byteLength(second.parts[0].text) - Buffer.byteLength(first.parts[0].text)).toBeLessThan(3000);
  expect(second.warnings).toEqual([expect.stringContaining("cut to fit")]);
  expect(second.rulesDigest).toBe(first.rulesDigest);
  box.write("AGENTS.md", "Other rules");
  expect((await briefAfter("More")).rulesDigest).not.toBe(first.rulesDigest);
  expect((await box.gather({ change: { kind: "commit", rev: "HEAD" } })).intent).toMatchObject([{ text: "More" }]);
});
