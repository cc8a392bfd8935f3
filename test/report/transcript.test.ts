import { expect, test } from "bun:test";
import { transcriptOf } from "../../src/report/publish.ts";
import { answer, failed, sampleRun } from "../support/runs.ts";

const entriesOf = (run) =>
  transcriptOf(run)
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

test("an entry for each answer, unedited, then the synthesis", () => {
  const attempts = [{ model: "codex", startedAt: Date.parse("2026-01-03T00:00:00Z"), duration: 500 }];
  const run = sampleRun({ experts: [answer("a", ' "One"\n二 '), failed("b"), answer("c", "Three", { attempts })] });
  const common = { session_id: run.id, round: 1, persona_type: "council", entry_type: "council_response" };
  const resumedAt = "2026-01-03T00:00:00.500Z";
  expect(entriesOf(run)).toEqual([
    { ...common, persona_name: "a", raw_text: ' "One"\n二 ', timestamp: "2026-01-02T03:04:06.200Z" },
    { ...common, persona_name: "c", raw_text: "Three", timestamp: resumedAt },
    { ...common, persona_name: "Council", raw_text: run.text, timestamp: resumedAt, entry_type: "synthesis" },
  ]);
});

test("a run without a conclusion has its answers alone", () => {
  expect(entriesOf(sampleRun({ text: "" })).map((entry) => entry.persona_name)).toEqual(["arch", "sec"]);
});
