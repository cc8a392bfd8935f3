// Review after review of one pull request, with the real engine and git, and no run store between the jobs.
import { describe, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import fc from "fast-check";
import { findPullRequest } from "../../src/forge/index.ts";
import { markIn } from "../../src/forge/inline-comment.ts";
import { historyToPost, withPostedHistory } from "../../src/forge/posted-history.ts";
import { parseCommand } from "../../src/forge/recall.ts";
import { stateIn, stateMarker } from "../../src/forge/state.ts";
import { documentOf } from "../../src/frontends/shared/reports.ts";
import { renderComment } from "../../src/report/pr.ts";
import { emptyHistory } from "../../src/review/history.ts";
import { filledWith, finding, REVIEW } from "../report/samples.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { startGitHub } from "../support/github-server.ts";
import { startGitLab } from "../support/gitlab-server.ts";
import { check } from "../support/property.ts";
import { ruleOnAll } from "../support/reviews.ts";
import { anEdit, SOUND, steadyReviewer } from "../support/steady-reviewer.ts";
import { postResult } from "./post-result.ts";

const renderSummary = (result, state) => renderComment(result, documentOf(result), {}, state);

const BUGS = {
  "run.js": { quote: "eval(request.body);", claim: "The body is run as code." },
  "pay.js": { quote: "refund(order, -amount);", claim: "A negative refund charges the customer." },
  "log.js": { quote: "print(user.password);", claim: "Passwords are written to the log." },
};
const buggy = (...files: string[]) => Object.fromEntries(files.map((file) => [file, `${BUGS[file].quote}\n`]));

function raiseBugsShown({ prompt }) {
  if (prompt.includes('"checks"')) return ruleOnAll(prompt, "confirm");
  const shown = Object.entries(BUGS).filter(([, { quote }]) => prompt.includes(`+1| ${quote}`));
  return JSON.stringify({ findings: shown.map(([file, bug]) => ({ ...bug, file, line: 1, severity: "high" })) });
}

function openPullRequest(start, env = { CI: "true" }) {
  const council = councilInRepository(raiseBugsShown, { "README.md": "Shop\n" });
  const server = start();
  Object.assign(council.env, server.env, env);
  return Object.assign(server, {
    council,
    push(files, ...args: string[]) {
      council.write(files);
      council.commit(...args);
      server.commits = council.git("rev-list", "--reverse", "main..").split("\n");
      for (const file of council.git("diff", "--name-only", "main", "HEAD").split("\n"))
        server.patches[file] = council
          .git("diff", "main", "HEAD", "--", file)
          .replace(/^.*?^@@ .*?$/ms, "@@ -0,0 +1,1 @@");
    },
    /** What `review --post` does. `sent` are the files that went to a model. */
    async review() {
      const asked = { mode: "review", task: "", context: { change: { kind: "base", ref: "main" } } };
      const run = await council.review(await withPostedHistory(asked, council.workspace(), undefined));
      const pull = await findPullRequest(7, { ...council.workspace(), pause: async () => {} });
      await postResult({ ...run, history: historyToPost(run, council.env) }, pull, () => {});
      const sent = Object.keys(server.patches).filter((file) =>
        council.asked.some(
          ({ prompt }) => !prompt.includes('"checks"') && new RegExp(`<diff-\\w+ name="${file}"`).test(prompt),
        ),
      );
      const [{ body }, ...others] = server.summaries();
      expect(others).toEqual([]);
      const warnings = run.warningDetails.filter(({ code }) => code === "history").map(({ message }) => message);
      return { ...run.review, sent, warnings, headline: /Consilium: (.*)/.exec(body)[1] };
    },
    threadOn: (file: string) => server.threads().find(({ body }) => body.includes(BUGS[file].claim)),
    [Symbol.dispose]: ((stop) => () => [stop(), council[Symbol.dispose]()])(server[Symbol.dispose]),
  });
}

describe.each([
  ["GitHub", () => startGitHub({ bot: true }), { GITHUB_REF: "refs/pull/7/merge" }],
  ["GitLab", startGitLab, { CI_MERGE_REQUEST_IID: "7" }],
])("on %s", (_name, start, job) => {
  const inCi = () => openPullRequest(start, { ...job, CI: "true" });

  test("each push is reviewed from the last, until the pull request is clean", async () => {
    using pull = inCi();
    pull.push({ ...buggy("run.js", "pay.js"), "fine.js": "fine();\n" });
    expect(await pull.review()).toMatchObject({ headline: "Blocked", sent: ["fine.js", "pay.js", "run.js"] });

    pull.push({ "run.js": "parse(request.body);\n", ...buggy("log.js") });
    expect(await pull.review()).toMatchObject({
      headline: "Blocked: 1 fixed, 1 still open, 1 new",
      sent: ["run.js", "log.js"],
      warnings: [],
    });
    expect(Object.keys(BUGS).map((file) => pull.threadOn(file).resolved)).toEqual([true, undefined, undefined]);

    pull.say("contributor", "/consilium dismiss Trust me", pull.threadOn("pay.js"));
    pull.say("stranger", "/consilium dismiss And me", pull.threadOn("pay.js"));
    pull.say("maintainer", "/consilium dismiss", pull.threadOn("pay.js"));
    pull.say("maintainer", "/consilium dismiss F000000 A slip of the hand");
    expect(await pull.review()).toMatchObject({
      verdict: "fail",
      sent: [],
      warnings: [
        'A command from maintainer is ignored. Write it as "/consilium dismiss REASON".',
        "Commands need write access, so those from contributor, stranger are ignored.",
        "A command names F000000, which is no finding of this pull request.",
      ],
    });

    pull.say("developer", "/consilium dismiss Amounts are signed\r\n\r\n> Quoted mail", pull.threadOn("pay.js"));
    pull.say("maintainer", `/consilium dismiss ${markIn(pull.threadOn("log.js").body).id} It is a hash`);
    const dismissed = await pull.review();
    expect(dismissed).toMatchObject({ verdict: "pass", sent: [] });
    expect(dismissed.findings.map(({ dismissReason }) => dismissReason).sort()).toEqual([
      "Amounts are signed",
      "It is a hash",
    ]);
    expect(pull.threads().map(({ resolved }) => resolved)).toEqual([true, true, true]);

    pull.say("maintainer", "/consilium reopen", pull.threadOn("pay.js"));
    expect(await pull.review()).toMatchObject({ headline: "Blocked: 0 fixed, 1 still open, 0 new" });
    expect(Object.keys(BUGS).map((file) => pull.threadOn(file).resolved)).toEqual([true, false, true]);
    expect([pull.threads().length, pull.threadOn("pay.js").body]).toEqual([3, expect.stringMatching(/^\*\*High/)]);
  });

  test("over any pushes, a review from the marker gives the verdict that it gives with no memory", async () => {
    const push = fc.record({ edit: anEdit, how: fc.constantFrom("push", "push", "push", "revert", "amend") });
    const dropsHelper = [{ edit: { "util.js": "export const VERSION = 2;\n" }, how: "push" }];
    await check(
      fc.asyncProperty(fc.array(push, { minLength: 3, maxLength: 4 }), async (pushes) => {
        using pull = inCi();
        const { council } = pull;
        council.respond = steadyReviewer;
        pull.push(SOUND);
        await pull.review();
        expect(JSON.stringify(stateIn(pull.summaries()[0].body))).not.toContain("loadUser");
        for (const { edit, how } of [...dropsHelper, ...pushes]) {
          if (how === "revert") council.git("rm", "--ignore-unmatch", ...Object.keys(edit));
          pull.push(how === "revert" ? {} : edit, ...(how === "amend" ? ["--amend"] : []));
          const { verdict } = await pull.review();
          expect(verdict).toBe((await council.review({ history: false })).review.verdict);
        }
      }),
      Number(process.env.FC_RUNS ?? 2),
    );
  }, 600_000);

  test("after a force-push, or without a state of our own, everything is reviewed and nothing is posted twice", async () => {
    using pull = inCi();
    const everything = ["pay.js", "run.js"];
    pull.push(buggy("run.js", "pay.js"));
    await pull.review();
    pull.say("maintainer", "/consilium dismiss Amounts are signed", pull.threadOn("pay.js"));
    pull.push({}, "--amend", "-m", "Reworded");
    expect(await pull.review()).toMatchObject({
      headline: "Blocked: 0 fixed, 1 still open, 0 new",
      sent: everything,
      warnings: [expect.stringContaining("is no longer in the pull request")],
    });

    const [summary] = pull.summaries();
    const { commit, history } = stateIn(summary.body);
    pull.say("maintainer", renderSummary(REVIEW, stateMarker({ commit, history: { ...history, findings: [] } })));
    expect(await pull.review()).toMatchObject({ verdict: "fail", sent: [] });

    summary.body = summary.body.replace(/(consilium:state .{30})..../, "$1");
    expect(await pull.review()).toMatchObject({
      verdict: "fail",
      sent: everything,
      warnings: [expect.stringContaining("is damaged")],
    });
    expect(pull.threads()).toHaveLength(2);
  });
});

test("on the user's machine the branch's history stays in use, and only what the review shows is posted", async () => {
  using pull = openPullRequest(startGitHub, { GITHUB_REF: "refs/pull/7/merge" });
  const { council } = pull;
  pull.push(buggy("run.js"));
  council.write(buggy("log.js"));
  await council.review({ context: { change: { kind: "uncommitted" } } });
  council.git("stash", "--include-untracked");
  await council.review();
  expect(await pull.review()).toMatchObject({ verdict: "fail", sent: [] });
  const state = stateIn(pull.summaries()[0].body);
  expect(state.history.files.map(({ path }) => path)).toEqual(["run.js"]);
  expect(JSON.stringify(state)).not.toContain("log.js");

  pull.say("maintainer", "/consilium dismiss It runs in a sandbox", pull.threadOn("run.js"));
  expect((await pull.review()).verdict).toBe("pass");
  expect((await council.review()).review.verdict).toBe("pass");

  council.env.XDG_STATE_HOME = join(council.root, "another-machine");
  expect(await pull.review()).toMatchObject({ verdict: "pass", sent: [] });

  const carried = stateIn(pull.summaries()[0].body);
  await postResult(REVIEW, await findPullRequest(7, { ...council.workspace(), pause: async () => {} }), () => {});
  expect(stateIn(pull.summaries()[0].body)).toEqual(carried);
});

test("a history that is too long loses its files first and its dismissals last, and the comment fits", () => {
  const noise = () => randomBytes(60).toString("hex");
  const many = (length: number, make) => Array.from({ length }, make);
  const posted = (files: number, open: number, dismissed: number) => {
    const withStatus = (status) => () => finding({ id: "F000001", status, claim: noise() });
    const history = {
      ...emptyHistory(),
      files: many(files, () => ({ path: noise(), digest: "d", readers: 2, lookedUp: [] })),
      findings: [...many(open, withStatus("open")), ...many(dismissed, withStatus("dismissed"))],
    };
    const long = { ...REVIEW, experts: filledWith(REVIEW, "word ".repeat(3000)).experts };
    const comment = renderSummary(long, stateMarker({ commit: "a".repeat(40), history }));
    expect(comment.length).toBeLessThanOrEqual(65_536);
    const state = stateIn(comment);
    return [state.history.files.length, state.history.findings.length, state.isCut];
  };
  expect(posted(200, 2, 1)).toEqual([200, 3, undefined]);
  expect(posted(500, 2, 1)).toEqual([0, 3, true]);
  expect(posted(1, 500, 1)).toEqual([0, 1, true]);
  expect(posted(1, 1, 500)).toEqual([0, 0, true]);
});

test("a state counts only in its own place, in a comment that is a summary from start to end", () => {
  const marker = stateMarker({ commit: "a".repeat(40), history: emptyHistory() });
  const summary = renderSummary(REVIEW, marker);
  expect(stateIn(summary.replaceAll("\n", "\r\n"))).toMatchObject({ history: emptyHistory() });
  expect(stateIn(`Another workflow quotes the description:\n\n${summary}`)).toBeUndefined();
  expect(stateIn(renderSummary(filledWith(REVIEW, summary.slice(-300)), undefined))).toBeUndefined();
  check(
    fc.property(fc.base64String(), (packed) => {
      expect(stateIn(renderSummary(REVIEW, `<!-- consilium:state ${packed} -->`))).toBe("unreadable");
    }),
    20,
  );
});

test.each([
  ["/consilium dismiss Not reachable", { verb: "dismiss", reason: "Not reachable" }],
  [" /Consilium Dismiss: `f3FA9C1` two\r\nlines\r\n\r\nmore", { verb: "dismiss", id: "F3fa9c1", reason: "two lines" }],
  ["/consilium dismiss\n\nOn its own line", { verb: "dismiss", reason: "On its own line" }],
  ["/consilium dismiss Facades hide it", { verb: "dismiss", reason: "Facades hide it" }],
  ["/consilium reopen F3fa9c1", { verb: "reopen", id: "F3fa9c1", reason: "" }],
  ["/consilium dismissed it", undefined],
  ["> /consilium dismiss Quoted", undefined],
])("the comment %j", (body, command) => {
  expect(parseCommand(body)).toEqual(command);
});

test("no comment is a command unless it begins as one", () => {
  check(
    fc.property(fc.string(), fc.string(), (before, after) => {
      const command = parseCommand(`${before}\n/consilium dismiss ${after}`);
      expect(command?.verb).toBe(before.trim() ? undefined : "dismiss");
    }),
  );
});
