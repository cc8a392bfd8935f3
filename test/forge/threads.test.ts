import { describe, expect, test } from "bun:test";
import { tmpdir } from "node:os";
import fc from "fast-check";
import MarkdownIt from "markdown-it";
import { findPullRequest } from "../../src/forge/index.ts";
import { markIn, renderInlineComment, renderSuggestion } from "../../src/forge/inline-comment.ts";
import { stateIn } from "../../src/forge/state.ts";
import { emptyHistory } from "../../src/review/history.ts";
import { finding, REVIEW } from "../report/samples.ts";
import { startGitHub } from "../support/github-server.ts";
import { startGitLab } from "../support/gitlab-server.ts";
import { check } from "../support/property.ts";
import { postResult } from "./post-result.ts";

const LINES = [" one();", "+two();", "+three();", " four();"];
const patchAt = (line: number, lines = LINES) => ({ "a.js": `@@ -${line},2 +${line},4 @@\n${lines.join("\n")}` });
const brief = {
  change: { files: [{ path: "a.js", hunks: [{ oldStart: 1, newStart: 1, lines: [...LINES, " five();"] }] }] },
};
const bug = (more = {}) => finding({ id: "F000001", status: "new", file: "a.js", line: 2, quote: "two();", ...more });
const replacing = (from: number, to: number, ...lines: string[]) => bug({ replacement: { from, to, lines } });

async function post(server, findings, fixed = []) {
  const news: string[] = [];
  const pull = await findPullRequest(7, { cwd: tmpdir(), env: server.env, pause: async () => {} });
  await postResult({ ...REVIEW, plan: { brief }, review: { ...REVIEW.review, findings, fixed } }, pull, (line) =>
    news.push(line),
  );
  return news.slice(1);
}

/** The first and last line that a thread's suggestion replaces, and its code. */
function suggestionIn({ body, position, line = position.new_line, start_line = line }) {
  const block = new MarkdownIt().parse(body, {}).find(({ info }) => info.startsWith("suggestion"));
  const above = position ? Number(/^suggestion:-(\d+)\+0$/.exec(block?.info)?.[1]) : 0;
  return block && [start_line - above, line, block.content];
}

describe.each([
  ["GitHub", startGitHub],
  ["GitLab", startGitLab],
])("on %s", (name, start) => {
  test.each([
    ["one line", replacing(2, 2, "2();"), patchAt(1), [2, 2, "2();\n"]],
    ["several, with a fence", replacing(2, 4, "```", "x"), patchAt(1), [2, 4, "```\nx\n"]],
    ["a deletion", replacing(2, 3), patchAt(1), [2, 3, ""]],
    ["lines that the base has moved", replacing(2, 3, "x"), patchAt(11), [12, 13, "x\n"]],
    ["lines that leave the diff", replacing(2, 5, "x"), patchAt(1), undefined],
    ["lines pushed otherwise", replacing(2, 3, "x"), patchAt(1, LINES.with(2, "+other();")), undefined],
    ["a masked secret", replacing(2, 2, "key = [MASKED:generic]"), patchAt(1), undefined],
    ["a hidden character", replacing(2, 2, "a\u202eb"), patchAt(1), undefined],
    ["a quick action", replacing(2, 2, "/merge"), patchAt(1), name === "GitHub" ? [2, 2, "/merge\n"] : undefined],
  ])("the suggestion for %s", async (_case, raised, patches, expected) => {
    using server = start({ patches });
    await post(server, [raised]);
    expect(server.threads().map(suggestionIn)).toEqual([expected]);
  });

  test("among runs of commits that are not pushed, an older one does not replace a later one", async () => {
    using server = start();
    const pull = await findPullRequest(7, { cwd: tmpdir(), env: server.env, pause: async () => {} });
    const postRun = async (id: string, head: string) => {
      const ofPush = { change: { files: [], revision: { kind: "commit", sha: head.repeat(40) } } };
      const news: string[] = [];
      const run = { ...REVIEW, id, plan: { brief: ofPush }, history: { ...emptyHistory(), run: id } };
      await postResult(run, pull, (line) => news.push(line));
      return [news[0].split(" ")[0], stateIn(server.summaries()[0].body).history.run];
    };
    expect(await postRun("20260102-100000-0000", "b")).toEqual(["Posted", "20260102-100000-0000"]);
    expect(await postRun("20260101-100000-ffff", "d")).toEqual(["Nothing", "20260102-100000-0000"]);
    expect(await postRun("20260102-090000-0000", "b")).toEqual(["Updated", "20260102-090000-0000"]);
    expect(await postRun("20260103-100000-0000", "c")).toEqual(["Updated", "20260103-100000-0000"]);
  });

  test("a thread follows its finding's id, is resolved once, and a finding that comes back gets a new one", async () => {
    using server = start({ patches: patchAt(1) });
    const other = bug({ id: "F000002", claim: "Another fault on that line." });
    expect(await post(server, [bug()])).toEqual(["Added 1 inline comment."]);
    expect(await post(server, [other, bug()])).toEqual(["Added 1 inline comment."]);
    expect(await post(server, [other, bug({ fingerprint: "edited", line: 4, quote: "four();" })])).toEqual([]);
    expect(await post(server, [other], [bug({ status: "fixed" })])).toEqual(["Resolved 1 thread."]);
    expect(server.threads().map(({ resolved }) => resolved)).toEqual([true, undefined]);
    expect(server.threads()[0].body).toContain("**Fixed.**");
    expect(await post(server, [other], [bug({ status: "fixed" })])).toEqual([]);
    expect(await post(server, [other, bug()])).toEqual(["Added 1 inline comment."]);
  });
});

test("on GitHub, a thread on a later page is resolved, and a token that may not resolve still marks it", async () => {
  for (const mayResolve of [true, false]) {
    using github = startGitHub({ patches: patchAt(1), bot: true, mayResolve });
    for (let id = 1; id < 120; id++) github.inline.push({ id, user: null, body: "Hm" });
    await post(github, [bug()]);
    const [news] = await post(github, [], [bug({ status: "fixed" })]);
    expect(news).toMatch(mayResolve ? /^Resolved 1 thread/ : /^Marked 1 thread .*"contents: write"/);
    expect(github.threads().map(({ resolved = false, body }) => [resolved, markIn(body).closed])).toEqual([
      [mayResolve, "fixed"],
    ]);
  }
});

test("a suggestion holds exactly its lines, or is left out", () => {
  const line = fc.oneof(fc.string(), fc.constantFrom("```", "  `````", "~~~", "\r", "<!-- consilium:finding x -->"));
  check(
    fc.property(fc.array(line, { maxLength: 6 }), (lines) => {
      const suggestion = renderSuggestion(lines, "suggestion");
      const body = renderInlineComment(bug(), REVIEW.experts, suggestion);
      expect(suggestionIn({ body, line: 1 })?.[2]).toBe(suggestion && lines.map((each) => `${each}\n`).join(""));
      expect(markIn(body)).toMatchObject({ id: "F000001", closed: undefined });
    }),
  );
});
