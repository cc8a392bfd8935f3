import { expect, test } from "bun:test";
import fc from "fast-check";
import { createMatcher, judgeTask, readRuling } from "../../src/eval/match.ts";
import { check } from "../support/property.ts";
import { repositoryWith, source } from "./repository.ts";

const at = (line, file = "a.js") => ({ file, line });

test("a finding is matched to the fixed line, wherever later commits have moved it", async () => {
  using repo = repositoryWith({ "a.js": source("a"), "b.js": source("b") });
  const commit = repo.commit("Break", { "a.js": source("a", { 10: "faulty();" }) });
  repo.commit("Move", { "a.js": source("top") + source("a", { 10: "faulty();" }) });
  const fix = repo.commit("Mend", { "a.js": source("top") + source("a", { 10: "mended();" }) });
  const match = await createMatcher(repo.repository, { commit, fix });
  expect(match([at(10), at(11), at(null), at(90), at(10, "b.js")])).toEqual([
    "match",
    "unsure",
    "unsure",
    "other",
    "other",
  ]);
  expect(match([{ ...at(10), severity: "info" }])).toEqual(["unsure"]);
  // Two claims about one line.
  expect(match([at(10), at(10)])).toEqual(["unsure", "unsure"]);
});

test("the place tells nothing when the fix is in a caller, or rewrites many lines", async () => {
  using repo = repositoryWith({ "a.js": source("a"), "b.js": source("b") });
  const commit = repo.commit("Break", { "a.js": source("a", { 10: "faulty();" }) });
  const inCaller = repo.commit("Mend the caller", { "b.js": source("b", { 50: "mended();" }) });
  const rewrite = repo.commit("Rewrite", { "a.js": source("anew") });
  for (const fix of [inCaller, rewrite]) {
    expect((await createMatcher(repo.repository, { commit, fix }))([at(10)])).toEqual(["unsure"]);
  }
});

test("a ruling is read amid any text, and names only findings that there are", () =>
  check(
    fc.property(fc.string(), fc.uniqueArray(fc.integer({ min: 1, max: 5 })), (reason, same) => {
      const reply = `<think>"same": [1]</think>Well: ${JSON.stringify({ reason, same })}`;
      expect(readRuling(reply, 3)).toEqual(same.some((each) => each > 3) ? undefined : same.map((each) => each - 1));
    }),
  ));

test("a judge that repeats its question has not ruled", () => {
  expect(readRuling(judgeTask("Mend", [{ ...at(1), claim: "Wrong" }]), 1)).toBeUndefined();
});
