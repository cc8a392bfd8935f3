import { expect, test } from "bun:test";
import { renderRecord } from "../../src/decide/madr.ts";
import { strong } from "../../src/document/blocks.ts";
import { parseSentence } from "../../src/document/parse.ts";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { renderOutcome } from "../../src/report/markdown.ts";
import { ballot, decided } from "../support/ballots.ts";
import { answer, failed, sampleRun } from "../support/runs.ts";

test("bold words in a claim are bold, and stars in code stay", () => {
  expect(parseSentence("**JWT**, as (**no state**)")).toEqual([strong("JWT"), ", as (", strong("no state"), ")"]);
  for (const text of ["f(**kwargs) or **args", "2**8 and 2**9", "**/*.ts or src/**", "**a or src/**", "__init__"]) {
    expect(parseSentence(text)).toEqual([text]);
  }
});

test("a failure reads the same in the terminal and in a report", () => {
  const sec = { ...failed("sec"), errorCode: "TIMEOUT", errorMessage: "Too\nslow", hint: "Wait longer." };
  const run = sampleRun({ experts: [answer("arch", "Yes."), sec] });
  for (const text of [renderOutcome(run), ...["html", "pr", "jira"].map((format) => renderReport(run, format))]) {
    expect(text).toContain("TIMEOUT: Too slow. Wait longer.");
  }
});

test("the page does not name a member's model where that is its name", () => {
  const page = (agent) => renderReport(sampleRun({ experts: [answer(agent, "Yes.", { model: "a/b" })] }), "html");
  expect(page("arch").match(/class="place">a\/b/g)).toHaveLength(2);
  expect(page("a/b")).not.toMatch(/class="place">a\/b/);
});

test("a decision record says which models voted", async () => {
  const run = await decided([
    answer("arch", ballot("JWT"), { model: "a/b" }),
    answer("c/d", ballot("JWT"), { model: "c/d" }),
  ]);
  expect(renderRecord(run, run.decision, [])).toMatch(/consulted:\W+arch \(a\/b\)\W+c\/d\W+tags/);
});
