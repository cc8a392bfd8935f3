import { expect, test } from "bun:test";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import {
  dismissFinding,
  emptyHistory,
  historyFile,
  readHistory,
  reopenFinding,
  updateHistory,
} from "../../src/review/history.ts";
import { historyAfter } from "../../src/review/input.ts";
import { fails } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";
import { reply, ruleOnAll } from "../support/reviews.ts";

const source = (name, line = "safe();", top = "") => `${top}// ${name}\nopen("${name}");\n${line}\nclose("${name}");\n`;
const bug = (name) => `runUnchecked("${name}" + input);`;
const isCheck = (prompt) => prompt.includes('"checks"');

/** Raises every planted line that the diff adds, and confirms whatever it is asked to check. */
const reviewer =
  (more = {}) =>
  ({ prompt }) => {
    if (isCheck(prompt)) return ruleOnAll(prompt, "confirm");
    const findings = [...prompt.matchAll(/<diff-\w+ name="(.*?)">(.*?)<\/diff/gs)].flatMap(([, file, diff]) =>
      [...diff.matchAll(/^\+(\d+)\| (runUnchecked.*)/gm)].map(([, line, quote]) => ({
        file,
        line,
        quote,
        severity: "high",
        claim: "Command injection: input reaches the shell",
        ...more,
      })),
    );
    return reply(...findings);
  };
const silent = ({ prompt }) => (isCheck(prompt) ? "No idea." : reply());

/** A branch with a defect in a.js and one in b.js, reviewed once. */
async function reviewedOnce() {
  const council = councilInRepository(reviewer(), { "lib.js": "export const shell = 1;\n" });
  council.write({ "a.js": source("a", bug("a")), "b.js": source("b", bug("b")), "c.js": source("c") });
  const first = await council.review();
  const file = historyFile(council.cwd, "feature", council.env);
  return Object.assign(council, { first, file, ids: first.review.findings.map(({ id }) => id) });
}
const statuses = ({ review }) =>
  [...review.findings, ...review.fixed].map(({ file, status }) => `${file} ${status}`).sort();
const filesSent = ({ asked }) => [
  ...new Set(
    asked
      .filter(({ prompt }) => !prompt.includes('"checks"'))
      .flatMap(({ prompt }) => prompt.match(/(?<=<diff-\w+ name=")[^"]+/g) ?? []),
  ),
];

test("an unchanged change costs no call, also once it is committed, amended and rebased", async () => {
  using council = await reviewedOnce();
  expect(statuses(council.first)).toEqual(["a.js new", "b.js new"]);
  const rebase = () => {
    council.git("checkout", "main");
    council.write({ "other.js": "other();\n" });
    council.commit();
    council.git("rebase", "main", "feature");
  };
  let previous = council.first.id;
  for (const step of [() => {}, council.commit, () => council.commit("--amend"), rebase]) {
    step();
    const run = await council.review();
    expect(council.asked).toEqual([]);
    expect(run).toMatchObject({
      success: true,
      review: {
        verdict: "fail",
        previous,
        findings: council.ids.map((id) => ({ id, status: "open", blocking: true })),
      },
    });
    previous = run.id;
  }
});

test("after a fix only that file is sent, with every open finding, and the headline says what changed", async () => {
  using council = await reviewedOnce();
  council.write({ "a.js": source("a"), "c.js": source("c", bug("c")) });
  const run = await council.review();
  expect(filesSent(council)).toEqual(["a.js", "c.js"]);
  expect(council.ids.map((id) => council.asked[0].prompt.includes(id))).toEqual([true, true]);
  expect(statuses(run)).toEqual(["a.js fixed", "b.js open", "c.js new"]);
  expect(run.text).toStartWith("# Blocked: 1 fixed, 1 still open, 1 new\n");

  council.write({ "a.js": source("a", bug("a")), "c.js": source("c") });
  council.respond = silent;
  const blocking = (await council.review()).review.findings.map(({ id, blocking }) => blocking && id);
  expect(blocking.sort()).toEqual([...council.ids].sort());
});

test("taking the whole change back fixes its findings with no call", async () => {
  using council = await reviewedOnce();
  council.git("clean", "--force");
  expect((await council.review()).text).toStartWith("# Review passed: 2 fixed, 0 still open, 0 new");
  expect([council.asked, (await council.review()).text]).toEqual([[], expect.stringContaining("Nothing to review")]);
});

test.each([
  ["with its file", source("a", "x / 0;"), "open"],
  ["into other code, by chance", source("other", "x / 0;"), "new"],
])("a short line that moves %s has the right status", async (_, moved, status) => {
  const division = (file) => () =>
    reply({ file, line: 3, quote: "x / 0;", severity: "medium", claim: "It divides by 0" });
  using council = councilInRepository(division("a.js"), { "README.md": "A project\n" });
  council.write({ "a.js": source("a", "x / 0;") });
  await council.review();
  rmSync(join(council.cwd, "a.js"));
  council.write({ "b.js": moved });
  council.respond = division("b.js");
  expect((await council.review()).review.findings).toMatchObject([{ file: "b.js", status }]);
});

test("an id survives moved lines, new wording, a renamed file and --fresh", async () => {
  using council = await reviewedOnce();
  rmSync(join(council.cwd, "a.js"));
  council.write({ "renamed.js": source("a", bug("a"), "// Moved\n\n") });
  council.respond = reviewer({ claim: "Unescaped input is run" });
  const run = await council.review({ fresh: true });
  expect(filesSent(council)).toEqual(["b.js", "c.js", "renamed.js"]);
  expect(run.review).toMatchObject({
    fixed: [],
    findings: [{ id: council.ids[1] }, { id: council.ids[0], file: "renamed.js", line: 5, status: "open" }],
  });
});

test("of two equal lines, the one that was mended is the one that is fixed", async () => {
  using council = councilInRepository(reviewer());
  const twice = (first) => source("a", first) + source("b", bug("a"), "\n".repeat(30));
  council.write({ "a.js": twice(bug("a")) });
  const [one, two] = (await council.review()).review.findings;
  council.write({ "a.js": twice("safe();") });
  expect((await council.review()).review).toMatchObject({
    fixed: [{ id: one.id }],
    findings: [{ id: two.id, status: "open" }],
  });
});

test("silence does not close a finding whose line is unchanged; a check with evidence does, while that evidence lasts", async () => {
  using council = await reviewedOnce();
  const guarded = source("a", bug("a"), "assertSafe(input);\n");
  council.write({ "a.js": guarded, "b.js": source("b") });
  council.respond = silent;
  expect(await council.review()).toMatchObject({
    review: { verdict: "fail", findings: [{ id: council.ids[0], line: 4 }] },
  });

  const evidence = { file: "a.js", quote: "assertSafe(input);" };
  council.respond = ({ prompt }) =>
    isCheck(prompt) ? ruleOnAll(prompt, "reject", "It is guarded.", evidence) : reply();
  expect((await council.review({ fresh: true })).review).toMatchObject({
    verdict: "pass",
    fixed: [{ id: council.ids[0], evidence }],
  });
  expect((await council.review()).review).toMatchObject({ verdict: "pass", findings: [] });

  council.write({ "a.js": source("a", bug("a")) });
  council.respond = silent;
  expect((await council.review()).review.verdict).toBe("fail");
});

test("a dismissed finding stays so in other words and on another line, but a different or graver one is raised", async () => {
  using council = await reviewedOnce();
  council.write({ "b.js": source("b") });
  updateHistory(council.file, (history) => dismissFinding(history, council.ids[0].toLowerCase(), "The input is ours."));
  const after = async (more, top) => {
    council.write({ "a.js": source("a", bug("a"), top) });
    council.respond = reviewer(more);
    const { verdict, findings } = (await council.review()).review;
    return [verdict, ...findings.map(({ id, status }) => (id === council.ids[0] ? status : `another ${status}`))];
  };
  expect(await after({ claim: "Unescaped input is run" }, "\n")).toEqual(["pass", "dismissed"]);
  expect(council.asked[0].prompt).toContain("The input is ours.");
  expect(await after({ claim: "The promise is never awaited" }, "\n\n")).toEqual(["fail", "another new", "dismissed"]);
  expect(await after({ severity: "critical" }, "\n\n\n")).toEqual(["fail", "another new", "another open", "dismissed"]);
  updateHistory(council.file, (history) => reopenFinding(history, council.ids[0]));
  expect(await after({}, "\n\n\n")).toContain("open");
});

test("a dismissal made while a review runs is kept", async () => {
  using council = await reviewedOnce();
  council.respond = (question) => {
    updateHistory(council.file, (history) => dismissFinding(history, council.ids[0], "Ours."));
    return reviewer()(question);
  };
  await council.review({ fresh: true });
  expect(readHistory(council.file).findings.map(({ status }) => status)).toEqual(["dismissed", "open"]);
});

test("a file is sent again when one that was looked up for it changes, or the council, focus or rules do", async () => {
  using council = councilInRepository(
    ({ prompt }) => (prompt.includes("Results of") ? reply() : '{"lookups":[{"read":"lib.js"}]}'),
    { "lib.js": "one();\n" },
  );
  council.write({ "a.js": source("a") });
  const sends = (request) => council.review(request).then(() => filesSent(council).includes("a.js"));
  expect([await sends(), await sends()]).toEqual([true, false]);
  council.write({ "lib.js": "two();\n" });
  expect([await sends(), await sends(), await sends({ overrides: { review: { failOn: "low" } } })]).toEqual([
    true,
    false,
    false,
  ]);
  expect([await sends({ task: "Locks" }), await sends({ models: ["a/m1", "c/m3"] }), await sends()]).toEqual([
    true,
    true,
    true,
  ]);
  council.write({ "REVIEW.md": "No globals.\n" });
  expect([await sends(), await sends(), await sends({ overrides: { runs: { save: false } } })]).toEqual([
    true,
    false,
    true,
  ]);
});

test("branches and worktrees do not mix, and a caller may keep the history itself", async () => {
  using council = await reviewedOnce();
  council.git("checkout", "-b", "other");
  expect(statuses(await council.review())).toEqual(["a.js new", "b.js new"]);
  expect(historyFile(join(council.root, "worktree"), "feature", council.env)).not.toBe(council.file);

  const history = historyAfter(await council.review({ history: emptyHistory() }));
  expect(statuses(await council.review({ history: JSON.parse(JSON.stringify(history)) }))).toEqual([
    "a.js open",
    "b.js open",
  ]);
  expect(council.asked).toEqual([]);
});

test.each(["", "{", '{"version":1}', '{"version":9}'])(
  "the history %p gives a warning and a full review, and is kept",
  async (text) => {
    using council = await reviewedOnce();
    writeFileSync(council.file, text);
    expect(await council.review()).toMatchObject({
      review: { verdict: "fail" },
      warningDetails: [{ code: "history" }],
    });
    expect([filesSent(council).length, readdirSync(dirname(council.file)).length]).toEqual([3, 2]);
  },
);

test("over any edits, reverts, dismissals and failed runs, a defect that is there and not dismissed blocks", async () => {
  const name = fc.constantFrom("a", "b");
  const step = fc.record({
    name,
    edit: fc.constantFrom("plant", "plant", "mend", "move", "delete", "commit", "dismiss", "none"),
    // A forgetful council raises only what it is not told of, and cannot check.
    council: fc.constantFrom("sharp", "sharp", "forgetful", "down", "half down"),
  });
  let blocked = 0;
  await check(
    fc.asyncProperty(fc.array(step, { minLength: 4, maxLength: 7 }), async (steps) => {
      using council = councilInRepository(reviewer());
      const files = { a: { planted: false, top: "" }, b: { planted: false, top: "" } };
      const file = historyFile(council.cwd, "feature", council.env);
      for (const { name, edit, council: mood } of steps) {
        const own = files[name];
        const known = readHistory(file).findings.find((each) => each.file === `${name}.js` && each.status !== "fixed");
        if (edit === "commit") council.commit();
        if (edit === "dismiss" && known)
          own.dismissed = Boolean(updateHistory(file, (history) => dismissFinding(history, known.id, "Ours.")));
        if (["plant", "mend", "delete"].includes(edit)) own.planted = edit === "plant";
        if (edit === "move") own.top += "\n";
        if (edit === "delete") rmSync(join(council.cwd, `${name}.js`), { force: true });
        else council.write({ [`${name}.js`]: source(name, own.planted ? bug(name) : undefined, own.top) });

        council.respond = (question) => {
          if (mood === "down" || (mood === "half down" && question.model === "a/m1")) return fails("AUTH_FAILED");
          if (mood !== "forgetful") return reviewer()(question);
          const untold = ({ quote }) => !question.prompt.includes(`"wasAt":${JSON.stringify(quote)}`);
          return isCheck(question.prompt) ? "Hm." : reply(...JSON.parse(reviewer()(question)).findings.filter(untold));
        };
        const { verdict } = (await council.review()).review;
        const hasDefect = Object.values(files).some(({ planted, dismissed }) => planted && !dismissed);
        if (mood.includes("down")) expect(hasDefect && verdict === "pass").toBe(false);
        else expect(verdict).toBe(hasDefect ? "fail" : "pass");
        blocked += Number(verdict === "fail");
      }
    }),
    15,
  );
  expect(blocked).toBeGreaterThan(10);
}, 120_000);

test("an edited line that keeps its defect keeps its id, and only a conclusive review calls one fixed", async () => {
  using council = await reviewedOnce();
  council.write({ "a.js": source("a", bug("edited")) });
  expect(statuses(await council.review())).toEqual(["a.js open", "b.js open"]);
  council.write({ "a.js": source("a") });
  council.respond = () => fails("EXIT_ERROR");
  expect(statuses(await council.review())).toEqual(["a.js open", "b.js open"]);
  council.respond = reviewer();
  expect((await council.review()).review.fixed).toMatchObject([{ id: council.ids[0] }]);
});

test("the same words about another file are another finding", async () => {
  using council = await reviewedOnce();
  council.write({ "c.js": source("c", bug("a")) });
  expect(statuses(await council.review())).toEqual(["a.js open", "b.js open", "c.js new"]);
});

test("a revision that never held a finding's code does not fix it", async () => {
  using council = councilInRepository(reviewer(), { "a.js": source("a") });
  council.write({ "a.js": source("a", "staged();") });
  council.git("add", "a.js");
  council.write({ "a.js": source("a", `staged();\n${bug("a")}`) });
  const [{ id }] = (await council.review()).review.findings;
  for (const change of [{ kind: "staged" }, { kind: "commit", rev: "HEAD" }]) {
    expect((await council.review({ context: { change } })).review).toMatchObject({ verdict: "pass", fixed: [] });
    expect(council.asked.some(({ prompt }) => prompt.includes(id))).toBe(false);
    council.git("commit", "--allow-empty", "-m", "Staged");
  }
  expect(readHistory(historyFile(council.cwd, "feature", council.env)).findings).toMatchObject([{ id, status: "new" }]);
});

test("a dismissal does not cover another kind of defect in nearly the same words, and shows the words that it covers", async () => {
  const claim = (end) => reviewer({ claim: `The input is not validated before runUnchecked, so ${end}` });
  using council = councilInRepository(claim("a missing one throws"));
  council.write({ "a.js": source("a", bug("a")) });
  const [{ id }] = (await council.review()).review.findings;
  updateHistory(historyFile(council.cwd, "feature", council.env), (history) =>
    dismissFinding(history, id, "Never missing"),
  );
  council.respond = claim("an absent one throws");
  expect(await council.review({ fresh: true })).toMatchObject({
    text: expect.stringContaining("an absent one"),
    review: { verdict: "pass" },
  });
  council.respond = claim("a crafted one injects SQL");
  expect((await council.review({ fresh: true })).review.verdict).toBe("fail");
});

test("a file is sent again when a search that was made for it hits another file", async () => {
  const searches = ({ prompt }) =>
    prompt.includes("Results of round") ? reply() : '{"lookups":[{"search":"findUser("}]}';
  using council = councilInRepository(searches);
  council.write({ "a.js": source("a") });
  council.commit();
  await council.review();
  await council.review();
  expect(council.asked).toEqual([]);
  council.git("checkout", "main");
  council.write({ "caller.js": "findUser(1);\n" });
  council.commit();
  council.git("rebase", "main", "feature");
  await council.review();
  expect(filesSent(council)).toEqual(["a.js"]);
});

test("a review of another branch's tip is remembered for that branch", async () => {
  using council = await reviewedOnce();
  council.commit();
  council.git("checkout", "main");
  const run = await council.review({
    context: { change: { kind: "range", from: "main", to: "feature", sinceFork: true } },
  });
  expect([council.asked, statuses(run)]).toEqual([[], ["a.js open", "b.js open"]]);
});

test.each([
  [{}, []],
  [{ "a.js": source("a", bug("a")) }, [expect.stringContaining("changed since this run began")]],
])("a resumed review says whether the files have changed since it was planned (%#)", async (edits, warnings) => {
  using council = councilInRepository(() => fails("AUTH_FAILED"), { "README.md": "A project\n" });
  council.write({ "a.js": source("a") });
  const first = await council.review();
  council.write(edits);
  council.respond = reviewer();
  const previous = { use: "resume", run: council.service.get(council.workspace(), first.id) };
  const resumed = await council.review({ previous, models: undefined });
  expect([resumed.review.verdict, resumed.warnings]).toEqual(["pass", warnings]);
});
