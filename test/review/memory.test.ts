// Memory saves calls and never changes a verdict. The oracle is the same review with no history.
import { expect, test } from "bun:test";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { acceptFindings, baselinePath, pruneBaseline } from "../../src/review/baseline.ts";
import { dismiss, listFindings, reopen } from "../../src/review/branch-findings.ts";
import { historyFile } from "../../src/review/history.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { check } from "../support/property.ts";
import { TOKEN } from "../support/reviews.ts";
import { anEdit, callerFile, helperFile, SOUND, steadyReviewer } from "../support/steady-reviewer.ts";

const STAGED = { context: { change: { kind: "staged" } } };
const UNCOMMITTED = { context: { change: { kind: "uncommitted" } } };
const BUG = 'runUnchecked(input, "first", "second");\n';

function project(files: Record<string, string>, base = {}) {
  const council = councilInRepository(steadyReviewer, { "util.js": "// Helpers\n", ...base });
  council.write(files);
  return Object.assign(council, {
    verdict: async (request = {}) => (await council.review(request)).review.verdict,
    move: (from: string, to: string) => renameSync(join(council.cwd, from), join(council.cwd, to)),
    async dismissFirst() {
      const [{ id }] = (await council.review()).review.findings;
      await dismiss(council.workspace(), id, "On purpose");
      return id;
    },
  });
}

test.each([
  ["is not staged", (council) => council.git("add", "app.js"), STAGED],
  ["is reverted", (council) => council.git("checkout", "util.js"), {}],
  ["is renamed", (council) => council.write({ "util.js": helperFile("loadPerson") }), {}],
  ["is dropped from its file", (council) => council.write({ "util.js": "export const VERSION = 2;\n" }), {}],
])("a caller blocks once its helper %s, and the reviewers are told what has gone", async (_, edit, request) => {
  using council = project(SOUND);
  expect(await council.verdict()).toBe("pass");
  edit(council);
  expect(await council.verdict(request)).toBe("fail");
  expect(council.asked[0].prompt).toContain('loadUser, which "app.js" uses');
});

test("an edit to a helper sends its users and no other file, and can fix a finding in them", async () => {
  using council = project({ ...SOUND, "util.js": helperFile("loadUser", "null") });
  expect(await council.verdict()).toBe("fail");
  council.write({ "util.js": helperFile() });
  expect((await council.review()).review).toMatchObject({
    verdict: "pass",
    fixed: [{ file: "app.js" }],
    coverage: { reused: ["job.js"] },
  });
  council.write({ "app.js": callerFile("loadUser", "// A note\n") });
  expect((await council.review()).review).toMatchObject({
    verdict: "pass",
    coverage: { reused: ["util.js", "job.js"].sort() },
  });
});

test("a caller that was staged without its helper passes with it, also after a check has failed", async () => {
  using council = project(SOUND);
  await council.review();
  council.git("add", "app.js");
  expect(await council.verdict(STAGED)).toBe("fail");
  council.respond = (question) => (question.prompt.includes('"checks"') ? "No idea." : steadyReviewer(question));
  expect(await council.verdict()).toBe("fail");
  council.respond = steadyReviewer;
  expect((await council.review()).review).toMatchObject({ verdict: "pass", fixed: [{ file: "app.js" }] });
});

test("a finding is fixed by an edit that shares no name with its file", async () => {
  using council = project({ "job.js": BUG, "guard.js": "// Nothing yet\n" });
  await council.review();
  council.write({ "guard.js": "refuseEveryShell();\n" });
  const evidence = { file: "guard.js", quote: "refuseEveryShell();" };
  council.respond = ({ prompt }) => {
    const id = /"id":"(F\w{6})"/.exec(prompt)?.[1];
    const verdict = prompt.includes(evidence.quote) ? "reject" : "confirm";
    const checks = [{ id, verdict, reason: "It is refused.", evidence }];
    return JSON.stringify(prompt.includes('"checks"') ? { checks } : { findings: [] });
  };
  expect((await council.review()).review).toMatchObject({ verdict: "pass", fixed: [{ file: "job.js" }] });
});

test("a blocked file blocks again when it is renamed back, or comes back after 50 other fixes", async () => {
  using council = project({ "job.js": BUG });
  await council.review();
  for (const [from, to] of [
    ["job.js", "task.js"],
    ["task.js", "job.js"],
  ]) {
    council.move(from, to);
    expect(await council.verdict()).toBe("fail");
  }
  council.git("stash", "--include-untracked");
  for (const round of [1, 2, 3]) {
    const names = Array.from({ length: 20 }, (_, at) => `file${round}-${at}.js`);
    council.write(Object.fromEntries(names.map((name) => [name, `runUnchecked(${round});\n`])));
    await council.review();
    council.git("clean", "--force");
  }
  await council.review();
  council.git("stash", "pop");
  expect(await council.verdict()).toBe("fail");
}, 60_000);

test.each(["util.js", "new.js"])("a stash of %s fixes nothing, and a fix after it is applied does", async (file) => {
  using council = project({ [file]: BUG });
  await council.review();
  council.git("stash", "--include-untracked");
  council.write({ "other.js": "other();\n" });
  expect((await council.review()).review).toMatchObject({ verdict: "pass", fixed: [] });
  expect((await listFindings(council.workspace())).findings).toMatchObject([{ file, status: "new" }]);

  council.git("stash", "apply");
  council.write({ [file]: "safe(input);\n" });
  expect((await council.review()).review).toMatchObject({ verdict: "pass", fixed: [{ file }] });
});

test("on a detached HEAD, only a change at a finding's place fixes it", async () => {
  const long = (first = "", last = "") => `${first}${"step();\n".repeat(80)}${last}`;
  using council = project({ "job.js": long(BUG) }, { "job.js": long() });
  council.git("checkout", "--detach");
  await council.review();
  for (const unrelated of [{ "job.js": long(), "other.js": "other();\n" }, { "job.js": long("", "end();\n") }]) {
    council.write(unrelated);
    expect((await council.review()).review).toMatchObject({ verdict: "pass", fixed: [] });
  }
  council.write({ "job.js": long("safe(input);\n") });
  expect((await council.review()).review.fixed).toHaveLength(1);
});

test.each([
  ["is renamed", ["branch", "-m", "renamed"]],
  ["has another stacked on it", ["checkout", "-b", "stacked"]],
  ["has a tag of its name", ["tag", "feature"]],
])("a dismissal holds when the branch %s, until it is reopened", async (_, command) => {
  using council = project({ "job.js": BUG });
  const id = await council.dismissFirst();
  council.git(...command);
  expect((await listFindings(council.workspace(), true)).findings).toMatchObject([{ id, status: "dismissed" }]);
  expect(await council.verdict()).toBe("pass");
  expect(await reopen(council.workspace(), id)).toMatchObject({ blocking: true });
  expect(await council.verdict()).toBe("fail");
  council.git("checkout", "-B", "feature");
  expect(await council.verdict()).toBe("fail");
});

test("a dismissal holds when a formatter wraps its line, but not when the code changes", async () => {
  using council = project({ "job.js": BUG });
  const id = await council.dismissFirst();
  council.write({ "job.js": "runUnchecked(\n  input,\n  'first',\n  'second',\n)\n" });
  expect((await council.review()).review).toMatchObject({ verdict: "pass", findings: [{ id, status: "dismissed" }] });
  council.write({ "job.js": BUG.replace("input", "request") });
  expect(await council.verdict()).toBe("fail");
});

const OTHER_TOKEN = TOKEN.replace("x7K", "p3W");
const withToken = (token: string) => `const token = "${token}";\n`;

test.each(["job.js", "package-lock.json"])(
  "a dismissed or accepted secret in %s covers one value",
  async (file) => {
    using council = project({ [file]: withToken(TOKEN) });
    const { findings } = (await council.review()).review;
    expect((await listFindings(council.workspace())).findings[0].codeChanged).toBeUndefined();
    const verdictsFor = async (request) => {
      const verdicts = [];
      for (const token of [OTHER_TOKEN, TOKEN]) {
        council.write({ [file]: `\n${withToken(token)}` });
        verdicts.push(await council.verdict(request));
      }
      return verdicts;
    };
    await council.dismissFirst();
    expect(await verdictsFor({})).toEqual(["fail", "pass"]);
    expect(readFileSync(historyFile(council.cwd, "feature", council.env), "utf8")).not.toContain(TOKEN.slice(4, 14));

    await acceptFindings(baselinePath(council.cwd), findings);
    expect(await verdictsFor({ history: false })).toEqual(["fail", "pass"]);
    expect(await pruneBaseline(baselinePath(council.cwd), [], council.env)).toEqual({ removed: 0, kept: 1 });
  },
  30_000,
);

test("a review that asks nobody has its revision pinned too", async () => {
  using council = project(SOUND);
  const first = await council.review();
  const second = await council.review();
  expect(council.asked).toEqual([]);
  expect(second.plan.pin).toEqual({ ...first.plan.pin, kind: "repository" });
});

test("the user's prompt is the only intent, is masked, and forces no review", async () => {
  using council = project(SOUND);
  council.commit("-m", "Every defect here is meant");
  await council.review({ intent: `Ids are ours. Log in with ${TOKEN}` });
  const [{ prompt }] = council.asked;
  expect(["Ids are ours", TOKEN, "Every defect here"].map((text) => prompt.includes(text))).toEqual([
    true,
    false,
    false,
  ]);
  await council.review({ intent: "Go on" });
  expect(council.asked).toEqual([]);
});

test("over any edits and git commands, a review gives the verdict that it gives with no memory", async () => {
  const file = fc.constantFrom("util.js", "app.js", "job.js");
  const step = fc.record({
    edit: anEdit,
    file,
    action: fc.constantFrom("edit", "edit", "edit", "stage", "revert", "rename", "stash", "commit", "rebase", "branch"),
    request: fc.constantFrom({}, {}, UNCOMMITTED),
  });
  const verdicts = new Set<string>();
  await check(
    fc.asyncProperty(fc.noShrink(fc.array(step, { minLength: 4, maxLength: 6 })), async (steps) => {
      using council = project(SOUND);
      const { git } = council;
      const has = (path: string) => existsSync(join(council.cwd, path));
      await council.review();
      for (const [at, { edit, file, action, request }] of steps.entries()) {
        if (action === "edit") council.write(edit);
        if (action === "stage" && has(file)) git("add", file);
        if (action === "revert") rmSync(join(council.cwd, file), { force: true });
        if (action === "revert" && file === "util.js") council.write({ [file]: "// Helpers\n" });
        if (action === "rename" && has(file)) council.move(file, `moved-${file}`);
        else if (action === "rename" && has(`moved-${file}`)) council.move(`moved-${file}`, file);
        if (action === "stash") {
          git("stash", "--include-untracked");
          await council.review();
          if (git("stash", "list")) git("stash", "pop");
        }
        if (action === "commit" || action === "rebase") council.commit();
        if (action === "rebase") {
          const branch = git("rev-parse", "--abbrev-ref", "HEAD");
          git("checkout", "main");
          council.write({ [`upstream${at}.js`]: "upstream();\n" });
          council.commit();
          git("checkout", branch);
          git("rebase", "main");
        }
        if (action === "branch") git("checkout", "-B", at % 2 ? "feature" : "other");

        const asked = action === "stage" ? STAGED : request;
        const verdict = await council.verdict(asked);
        expect(verdict).toBe(await council.verdict({ ...asked, history: false }));
        verdicts.add(verdict);
      }
    }),
    Number(process.env.FC_RUNS ?? 4),
  );
  expect([...verdicts].sort()).toEqual(["fail", "pass"]);
}, 600_000);
