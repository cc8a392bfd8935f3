import { expect, test } from "bun:test";
import { REPORT_FORMATS } from "../../src/config/schema.ts";
import { resultOf } from "../../src/council/plan.ts";
import { answerOf } from "../../src/frontends/mcp/answers.ts";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { renderOutcome } from "../../src/report/markdown.ts";
import { reviewInBrief } from "../../src/review/screen.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { reply } from "../support/reviews.ts";

test.each([
  ["beside code", { "a.js": "run();\n" }],
  ["alone", {}],
])("a file that is left unread %s is named in every form of the result", async (_, code) => {
  using council = councilInRepository(() => reply());
  council.write({ ...code, "logo.png": Buffer.alloc(200) });
  const run = await council.review();
  const forms = {
    pipe: renderOutcome(run),
    json: JSON.stringify(resultOf(run).review.coverage.skipped),
    screen: reviewInBrief(run, 80),
    mcp: answerOf(run).text,
    mcpInBrief: answerOf(run).brief.data.text,
    ...Object.fromEntries(REPORT_FORMATS.map((format) => [format, renderReport(run, format)])),
  };
  expect(Object.keys(forms).filter((name) => !forms[name].includes("logo.png"))).toEqual([]);
});
