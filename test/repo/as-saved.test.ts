// Input as Windows and other editors save it.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { ignoreMatcher } from "../../src/repo/skip.ts";
import { check } from "../support/property.ts";
import { createRepository } from "./repository.ts";
import { edits } from "./samples.ts";

test.each([
  "privé\\plan.md",
  "privé\\",
  "\\privé\\*.md",
  ".\\privé",
  "./privé/",
  "  privé/",
  "privé/\t",
  "privé/  # not for models",
  "privé/".normalize("NFD"),
  "# caf\uFFFD\nprivé/",
])("the ignore line %j keeps its file back, and no other", async (line) => {
  const paths = ["privé/plan.md", "privé/plan.md".normalize("NFD"), "src/plan.md"];
  expect(paths.map(await ignoreMatcher(line))).toEqual([true, true, false]);
});

test("git's own escapes and exceptions keep their meaning", async () => {
  const isIgnored = await ignoreMatcher("\\#a\n\\!b\n\\[id\\].ts\nTrack #1\ndocs/*\n!docs\\kept.md");
  const ignored = ["#a", "!b", "[id].ts", "Track #1", "docs/a.md"];
  expect([...ignored, "Track", "i.ts", "docs/kept.md"].filter(isIgnored)).toEqual(ignored);
});

test("a comment never changes what is ignored", () =>
  check(
    fc.asyncProperty(fc.string(), async (comment) => {
      expect(["a.md", "b.md"].map(await ignoreMatcher(`a.md # ${comment}\n  #${comment}`))).toEqual([true, false]);
    }),
  ));

test("an ignore line that cannot be decoded stops the run, and other files warn", async () => {
  await using box = await createRepository({ "a.cs": "one\n" });
  const legacy = (text) => Buffer.from(text, "latin1");
  const change = { kind: "uncommitted" };
  box.writeAll({ "a.cs": legacy("café\n"), "b.cs": legacy("café\n"), "c.cs": "café\n", "AGENTS.md": legacy("é") });
  expect((await box.gather({ change })).warnings).toEqual([expect.stringContaining("of AGENTS.md, a.cs, b.cs. If")]);
  expect((await box.gather({ files: ["*.cs"] })).warnings).toEqual([expect.stringContaining("a.cs, b.cs, AGENTS.md.")]);

  for (const line of [legacy("privé/\r\n"), Buffer.from("private/\r\n", "utf16le")]) {
    box.write(".consiliumignore", Buffer.concat([Buffer.from("*.snap\n"), line]));
    await expect(box.gather({ change })).rejects.toThrow(".consiliumignore:2 is not UTF-8");
  }
});

test("a piped diff is known, and its ignored files kept back, whatever its line ends and separators", async () => {
  await using box = await createRepository({ ".consiliumignore": "private/\n" });
  const diff = ["src/a.js", "private/b.js"]
    .map((path) => `--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n-old\n+new\n`)
    .join("");
  const saved = [...["\r", "\r\n", "\r\r\n"].map((end) => diff.replaceAll("\n", end)), diff.replaceAll("/", "\\")];
  for (const piped of [...saved, diff.replaceAll(".js\n", ".js  \n")]) {
    expect(edits(await box.gather({ piped }))).toEqual({
      "src/a.js": ["modified", "-1 old", "+1 new"],
      "private/b.js": ["modified"],
    });
  }
});
