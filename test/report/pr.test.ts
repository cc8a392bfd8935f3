import { expect, test } from "bun:test";
import fc from "fast-check";
import { micromark } from "micromark";
import { gfm, gfmHtml } from "micromark-extension-gfm";
import { toMarkdown } from "../../src/document/markdown.ts";
import { parseMarkdown } from "../../src/document/parse.ts";
import { renderInlineComment } from "../../src/forge/inline-comment.ts";
import { renderPrMarkdown, renderReport } from "../../src/frontends/shared/reports.ts";
import { check } from "../support/property.ts";
import { answer } from "../support/runs.ts";
import { outsideText } from "./outside-text.ts";
import { ADVICE, DECISION, filledWith, finding, LATER_REVIEW, REVIEW } from "./samples.ts";

const MARKER = "<!-- consilium:report -->";
const LIMIT = 65_536;

// Another parser than the one that the reports use, and with its own guards off.
const rendered = (markdown: string) =>
  micromark(markdown, {
    allowDangerousHtml: true,
    allowDangerousProtocol: true,
    extensions: [gfm()],
    htmlExtensions: [gfmHtml()],
  });
const count = (text: string, pattern: RegExp) => text.match(pattern)?.length ?? 0;

function expectInert(markdown: string, { blocks = 0, markers = 0 } = {}) {
  const page = rendered(markdown);
  expect([count(page, /<details/g), count(page, /<\/details/g), count(page, /<\/summary/g)]).toEqual([
    blocks,
    blocks,
    blocks,
  ]);
  expect([count(page, /<!--/g), count(markdown, /<!-- consilium:/g)]).toEqual([markers, markers]);
  expect(page).not.toMatch(/<(img|script|br>|\/style|\/title)|language-suggestion|href="(?!https?:|mailto:)/);
  expect(page.replace(/<code.*?<\/code>|<[^>]*>/gs, " ")).not.toMatch(/@\w|(?<!&)#\d/);
  expect(markdown).not.toMatch(/(?![\n\t])[\p{Cc}\p{Cs}\u202e]/u);
  return page;
}

test("the comment has the verdict first, a block for each expert and the marker last", () => {
  const comment = renderPrMarkdown(REVIEW);
  expect(comment).toStartWith("## ❌ Consilium: Blocked\n");
  expect(comment).toEndWith(`\n\n${MARKER}`);
  expect([...comment.matchAll(/<summary>(\w+) · /g)].map(([, name]) => name)).toEqual(["arch", "sec", "ux", "ba"]);
  expect(comment).not.toContain("Shortened");
  expect(renderReport(REVIEW, "markdown")).toBe(comment);
});

test("ordinary Markdown renders as it did before it was made safe", () => {
  const text = [
    ...ADVICE.experts.map((expert) => expert.text.replace("## ", "# ")),
    "snake_case, 2 * 3, a < b && c > d, C:\\temp, AT&amp;T, *one* ~~two~~ ``a`b``",
    "3. three\n\n   ````md\n   ```\n   ````\n4. four\n\n   - [x] nested",
    "| a | b |\n|---|---|\n| `x \\| y` | |",
  ].join("\n\n");
  const squeezed = (markdown: string) => rendered(markdown).replace(/\s+/g, " ");
  expect(squeezed(toMarkdown(parseMarkdown(text)))).toBe(squeezed(text));
});

test("what is not allowed stays readable", () => {
  const page = rendered(
    toMarkdown(parseMarkdown("Vec<T> takes ~5ms/~9ms [here](src/a.ts) ![graph](https://a.example/g.png)")),
  );
  expect(page).toBe(
    '<p>Vec&lt;T&gt; takes ~5ms/~9ms here (<code>src/a.ts</code>) <a href="https://a.example/g.png">Image: graph</a></p>',
  );
});

test("no Markdown can close a block, forge the marker, load an image or mention anyone", () => {
  check(
    fc.property(outsideText, (text) => {
      const page = expectInert(`<details>\n<summary>a</summary>\n\n${toMarkdown(parseMarkdown(text))}\n\n</details>`, {
        blocks: 1,
      });
      expect(page).toEndWith("\n</details>");
    }),
    600,
  );
});

test("nor can text in any other field, and tables keep their cells", () => {
  check(
    fc.property(outsideText, (text) => {
      const review = filledWith(LATER_REVIEW, text);
      expectInert(renderPrMarkdown(review), { blocks: 6, markers: 1 });
      expectInert(renderInlineComment(review.review.findings[1], review.experts), { markers: 1 });
      const decision = filledWith(DECISION, text);
      expectInert(renderReport(decision, "linear"));
      for (const ballot of decision.decision.ballots) ballot.disqualifier = "last";
      expect(count(expectInert(renderPrMarkdown(decision), { blocks: 5, markers: 2 }), /<td>last<\/td>\n<\/tr>/g)).toBe(
        3,
      );
    }),
    20,
  );
});

test("answers are shortened first, the longest most, and the comment says so", () => {
  const long = `\`\`\`\n${"😀 a long line of code\n".repeat(6000)}`;
  const comment = renderPrMarkdown({
    ...REVIEW,
    experts: [answer("arch", long), answer("sec", "Short and whole."), answer("ux", long)],
  });
  expect(comment.length).toBeWithin(LIMIT * 0.97, LIMIT + 1);
  expect(count(comment, /characters left out to fit/g)).toBe(2);
  for (const kept of [
    "Short and whole.",
    "Math.floor",
    "package-lock.json",
    "`consilium report 20260102-030405-abcd`",
  ]) {
    expect(comment).toContain(kept);
  }
  expectInert(comment, { blocks: 5, markers: 1 });
});

test("code goes before findings do, and the last findings before the first", () => {
  const withFindings = (length: number) => {
    const findings = Array.from({ length }, (_, index) => finding({ claim: `Claim ${index}.` }));
    return renderPrMarkdown({ ...REVIEW, review: { ...REVIEW.review, findings } });
  };
  const some = withFindings(300);
  expect(count(some, /Claim \d+/g)).toBe(300);
  expect(count(some, /SELECT/g)).toBeWithin(1, 300);
  const many = withFindings(700);
  expect(many.length).toBeLessThanOrEqual(LIMIT);
  expect(many).toContain(`${700 - count(many, /Claim \d+/g)} findings left out to fit.`);
  expect(many).toContain("Claim 0.");
  expect(many).toContain("ba did not answer");
});

test.each([
  ["a review with pages in every field", filledWith(LATER_REVIEW, "<word> ".repeat(10_000))],
  ["a decision with pages in every field", filledWith(DECISION, "<word> ".repeat(10_000))],
  [
    "thousands of warnings",
    { ...ADVICE, warnings: Array.from({ length: 3000 }, (_, index) => `Warning ${index} of a great many`) },
  ],
])("%s fits", (_name, result) => {
  const comment = renderPrMarkdown(result);
  expect(comment.length).toBeLessThanOrEqual(LIMIT);
  const topic = result.mode === "review" ? "" : `<!-- consilium:topic ${result.mode} -->\n\n`;
  expect(comment).toEndWith(`has all of it.\n\n${topic}${MARKER}`);
});
