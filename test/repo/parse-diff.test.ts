import { expect, test } from "bun:test";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { hunkLines } from "../../src/repo/brief.ts";
import { parseDiff } from "../../src/repo/parse-diff.ts";
import { check } from "../support/property.ts";
import { edits, numbered } from "./samples.ts";

const AWKWARD = [
  "",
  " ",
  "-- a/x",
  "++ b/x",
  "@@ -1 +1 @@",
  "diff --git a/x b/x",
  "\\ No newline",
  "a\rb",
  "\u2028",
  "x",
  "y",
];
const versions = fc.array(fc.constantFrom(...AWKWARD), { maxLength: 25 });

test("every line gets the number that it has in its version, whatever it looks like", () =>
  check(
    fc.property(versions, versions, fc.nat(3), fc.constantFrom("\n", "\r\n"), (before, after, context, end) => {
      const text = (lines) => lines.map((line) => `${line}\n`).join("");
      fc.pre(text(before) !== text(after));
      const patch = createTwoFilesPatch("a/f", "b/f", text(before), text(after), "", "", { context });
      const { files, warnings } = parseDiff(patch.replaceAll("\n", end));
      expect([files.map(({ path }) => path), warnings]).toEqual([["f"], []]);
      const lines = [...hunkLines(files[0].hunks)];
      for (const { kind, line, text } of lines) expect(text).toBe((kind === "removed" ? before : after)[line - 1]);
      const count = (kind) => lines.filter((line) => line.kind === kind).length;
      expect(count("added") - count("removed")).toBe(after.length - before.length);
    }),
  ));

test("in a damaged diff, a line of code is in a hunk or handed back", () => {
  const pieces = [
    "diff --git a/x b/x",
    "--- a/x",
    "+++ b/x",
    "@@ -1,2 +1,2 @@",
    "@@ -0,0 +1 @@",
    "index 1..2",
    "",
    "+KEEP",
    "-KEEP",
    " KEEP",
    "KEEP",
  ];
  check(
    fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 30, size: "max" }), (lines) => {
      expect(JSON.stringify(parseDiff(lines.join("\n"))).split("KEEP").length).toBe(lines.join().split("KEEP").length);
    }),
    1000,
  );
});

test("reads the output of diff -u, and warns of a hunk that was cut short", () => {
  const { files, rest, warnings } = parseDiff(
    "Look:\n--- old/my file.c\t2024-01-01\n+++ new/my file.c\t2024-01-02\n@@ -4,3 +4,3 @@\n-a\n+b\n",
  );
  expect(edits({ change: { files } })).toEqual({ "my file.c": ["modified", "-4 a", "+4 b"] });
  expect([rest, warnings]).toEqual(["Look:", ["The diff of my file.c ends in the middle of a hunk."]]);
});

test("only lines within three of a change count as in the diff", () => {
  const patch = createTwoFilesPatch("f", "f", numbered(20), numbered(20).replace("line 10", "ten"), "", "", {
    context: 8,
  });
  const inDiff = [...hunkLines(parseDiff(patch).files[0].hunks)].filter((line) => line.inDiff);
  expect(inDiff.map(({ line }) => line)).toEqual([7, 8, 9, 10, 10, 11, 12, 13]);
});
