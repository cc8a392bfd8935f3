import { expect, test } from "bun:test";
import fc from "fast-check";
import { toJira } from "../../src/document/jira.ts";
import { parseMarkdown } from "../../src/document/parse.ts";
import { renderReport } from "../../src/frontends/shared/reports.ts";
import { check } from "../support/property.ts";
import { outsideText } from "./outside-text.ts";
import { ADVICE, DECISION, filledWith, REVIEW } from "./samples.ts";

function sectionsOf(result) {
  const parts = renderReport(result, "linear").split(/^## (.*)\n/m);
  const body = (name: string) => parts[parts.indexOf(name) + 1].trim();
  return { title: parts[0].trim(), context: body("Context"), actions: body("Actions"), risks: body("Risks") };
}

test("advice becomes a title, its context and a checklist", () => {
  expect(sectionsOf(ADVICE)).toMatchObject({
    title: "# Design a rate limiter for the public API",
    context: expect.stringMatching(/^### Summary\n\nKeep .*single point of failure.*About three days.$/s),
    actions:
      "- [ ] Add the bucket as one Lua script.\n- [ ] Answer 429 with `Retry-After`.\n- [ ] Fail closed on **login** only.",
  });
  expect(renderReport(ADVICE, "jira")).toContain(
    "h2. Actions\n\n* ☐ Add the bucket as one Lua script.\n* ☐ Answer 429 with {{Retry-After}}.\n* ☐ Fail closed on *login* only.\n",
  );
});

test("the checklist is the answer's last numbered list, whatever its headings say", () => {
  const text = "## Actions\n1. не действие\n## Hatua\n1. a\n2. b\n## Next steps\n- c";
  expect(sectionsOf({ ...ADVICE, text })).toMatchObject({
    actions: "- [ ] a\n- [ ] b",
    context: expect.stringMatching(/не действие.*c$/s),
  });
});

test("a review's actions are the findings that stand, and a decision's end with the verdict", () => {
  const review = sectionsOf(REVIEW);
  expect(review.actions.match(/^- \[ \] \*\*\w+/gm)).toEqual(["- [ ] **Critical", "- [ ] **High", "- [ ] **Medium"]);
  expect(review.risks).toContain("The cache is never emptied");
  expect(sectionsOf(DECISION).actions).toEndWith("- [ ] Go ahead with Sessions");
  expect(sectionsOf({ ...DECISION, decision: { ...DECISION.decision, verdict: null } }).actions).toContain(
    "Choose between JWT, Sessions",
  );
});

test("Markdown becomes wiki markup", () => {
  const text =
    "h1. no [~admin] !a.png! C:\\x f(x) *[~a]*\n\n1. a\n   - [b](https://a.example/x|y)\n\n|h|\n|-|\n|a\\|b|\n\n```\n{NoFormat}\n```";
  expect(toJira(parseMarkdown(text)).replaceAll("\u200b", "·").split("\n\n")).toEqual([
    "h1·. no \\[\\~admin\\] \\!a.png\\! C:\\·x f(·x) \\[\\~a\\]",
    "# a\n#* [b|https://a.example/x%7Cy]",
    "|| h ||\n| a│b |",
    "{noformat}\n{·NoFormat}\n{noformat}",
  ]);
});

test("no text starts a Jira macro, image or mention", () => {
  check(
    fc.property(fc.constantFrom(ADVICE, REVIEW, DECISION), outsideText, (sample, text) => {
      const live = renderReport(filledWith(sample, text), "jira")
        .replace(/\{noformat\}.*?\{noformat\}/gs, "")
        .replace(/\\./g, "")
        .replace(/\[[^[\]|]*\|https?:[^[\]|]*\]|\{\{[^{}]*\}\}|^\{quote\}$/gm, "");
      expect(live).not.toMatch(/[{}[\]!]/);
    }),
  );
});
