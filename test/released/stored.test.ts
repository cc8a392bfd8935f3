// What users stored with a release opens whole, and a run that it left half done can be finished.
import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, DISCOUNT, LOOKED_UP, ROUNDING } from "./model.ts";
import {
  COMMANDS,
  createProject,
  DISMISSAL,
  FIXTURES,
  FOLLOW_UP,
  FORGES,
  type Project,
  restoreProject,
  runsOf,
} from "./project.ts";

const RELEASES = readdirSync(FIXTURES);
/** The first release had no look-ups, histories, markers or evals. */
const WITH_REVIEW_LOOP = RELEASES.filter((release) => release !== "acd03b3");

/** The result as docs/formats.md gives it, and the status. */
const PUBLIC_FIELDS = [
  ...["success", "text", "id", "createdAt", "mode", "task", "experts", "chair", "totalTime", "parallelTime", "usage"],
  ...["warnings", "warningDetails", "metadata", "review", "decision", "dispute", "status"],
];

const pick = (object, keys: string[]) =>
  Object.fromEntries(keys.filter((key) => object[key] !== undefined).map((key) => [key, object[key]]));
const promptsTo = (project: Project, member: string) =>
  project.calls().flatMap(({ name, prompt }) => (name === member ? [prompt] : []));
const asked = (project: Project) =>
  project
    .calls()
    .map(({ name }) => name)
    .sort();
const textsOf = ({ experts }) => experts.map(({ text }) => text);
const standingOf = (findings) => findings.map((each) => pick(each, ["id", "claim", "status", "dismissReason"]));
const findingOf = (findings, { claim }) => findings.find((each) => each.claim === claim);

/** What a run concluded, without the sentences that Consilium wrote round it. */
function conclusionOf({ id, mode, success, experts, chair, review, decision, dispute }) {
  return {
    id,
    mode,
    success,
    answers: [...experts, chair].map(({ text }) => text),
    verdict: review?.verdict ?? decision?.verdict ?? dispute?.ruling,
    findings: review?.findings.map((each) => pick(each, ["claim", "agents", "blocking", "fingerprint", "rejected"])),
    votes: decision?.votes,
  };
}

/** Expects the review of the whole change: the first finding confirmed by the check, and the last one refuted. */
function expectWholeReview({ json, code }) {
  expect([code, json.success]).toEqual([3, true]);
  expect([ADMIN, DISCOUNT, ROUNDING].map((each) => findingOf(json.review.findings, each))).toMatchObject([
    { blocking: true, confirmed: true },
    { blocking: true, agents: ["arch", "ux"] },
    { blocking: false, rejected: true },
  ]);
}

function priceScript(project) {
  project.write(`${project.home}/.config/consilium/config.json`, { prices: { script: { input: 1, output: 1 } } });
}

describe.each(RELEASES)("stored by %s", (release) => {
  const runs = runsOf(release);
  const finished = runs.filter((name) => !name.startsWith("killed") && name !== "failed-expert");

  test.each(runs)("the run %s shows all that the release showed", async (name) => {
    await using project = await restoreProject(release, name);
    const released = project.recorded(`printed/${name}.json`);
    const shown = await project.run(["runs", "show", released.id, "--json"]);
    // These releases printed 0 for a cost that was unknown.
    if (released.metadata.cost?.spent === 0 && released.metadata.cost.unknown) {
      delete released.metadata.cost.spent;
      delete released.usage?.cost;
    }
    expect(shown.json).toMatchObject(pick(released, PUBLIC_FIELDS));
    const report = await project.run(["report", released.id, "--report", "html"]);
    expect([report.code, report.stdout]).toEqual([0, expect.stringContaining(released.experts[0].agent)]);
  });

  test("the runs are listed", async () => {
    await using project = await restoreProject(release, ...runs);
    expect((await project.run(["runs", "--json"])).json).toMatchObject(project.recorded("printed/runs.json"));
  });

  test.each(finished)("resuming the finished run %s gives its result, and asks nobody", async (name) => {
    await using project = await restoreProject(release, name);
    const { json } = await project.run(["--resume", project.idOf(name), "--json"]);
    expect(conclusionOf(json)).toEqual(conclusionOf(project.recorded(`printed/${name}.json`)));
    expect(asked(project)).toEqual([]);
  });

  test("killed advice is finished by those who had not answered", async () => {
    await using project = await restoreProject(release, "killed-advise");
    const id = project.idOf("killed-advise");
    // Its --max-cost now binds every seat, so they need a price.
    expect(await project.run(["--resume", id])).toMatchObject({ code: 2, stderr: expect.stringContaining('"prices"') });
    priceScript(project);
    const { json } = await project.run(["--resume", id, "--json"]);
    const whole = project.recorded("printed/advise.json");
    expect(json).toMatchObject({ id, success: true, text: whole.text });
    expect(textsOf(json)).toEqual(textsOf(whole));
    expect(asked(project)).toEqual(["chair", "chair", "sec", "ux"]);
    for (const member of ["sec", "ux"]) expect(promptsTo(project, member)[0]).toContain(LOOKED_UP["notes.md"]);
  });

  test("a killed review is finished from the part at which each expert stopped", async () => {
    await using project = await restoreProject(release, "killed-review");
    expectWholeReview(await project.run(["--resume", project.idOf("killed-review"), "--json"]));
    expect(asked(project)).not.toContain("arch");
    const toUx = promptsTo(project, "ux").join("\n");
    expect([toUx.includes(DISCOUNT.quote), toUx.includes(ADMIN.quote)]).toEqual([false, true]);
  });

  test("a blocked review exits 3 though it was begun without --fail-on", async () => {
    await using project = await restoreProject(release, "killed-review");
    const id = project.idOf("killed-review");
    const file = join(project.runFolder(id), "run.json");
    const stored = JSON.parse(readFileSync(file, "utf8"));
    stored.settings.review.gate = false;
    writeFileSync(file, JSON.stringify(stored));
    expectWholeReview(await project.run(["--resume", id, "--json"]));
  });

  test("resuming asks a failed expert again, and no other", async () => {
    await using project = await restoreProject(release, "failed-expert");
    const { json } = await project.run(["--resume", project.idOf("failed-expert"), "--json"]);
    expect(textsOf(json)).toEqual(textsOf(project.recorded("printed/failed-expert.json")));
    expect([...new Set(asked(project))].filter((name) => name !== "chair")).toEqual(["broken"]);
  });

  test("a run can be followed up", async () => {
    await using project = await restoreProject(release, "advise");
    priceScript(project);
    const { json } = await project.run(["--from", project.idOf("advise"), FOLLOW_UP, "--json"]);
    expect(textsOf(json)).toEqual(textsOf(project.recorded("printed/follow-up.json")));
    expect(promptsTo(project, "ux")[0]).toContain("Use a token bucket, says ux.");
  });

  test("a stored review keeps the fingerprints by which code scanning knows its findings", async () => {
    await using project = await restoreProject(release, "review");
    const { json } = await project.run(["report", project.idOf("review"), "--report", "sarif"]);
    const identities = (sarif) =>
      sarif.runs[0].results.map((each) => pick(each, ["ruleId", "partialFingerprints", "locations"]));
    expect(identities(json)).toMatchObject(identities(project.recorded("printed/review.sarif")));
  });

  test("the baseline still accepts its findings", async () => {
    await using project = await restoreProject(release);
    const review = () => project.run([...COMMANDS.review, "--staged"]);
    expect((await review()).code).toBe(3);
    project.restore("baseline.json", ".consilium-baseline.json");
    expect((await review()).code).toBe(0);
  });

  test("the trust file still lets the config run its command", async () => {
    await using trusted = await restoreProject(release);
    await using untrusted = await createProject();
    for (const project of [trusted, untrusted]) await project.run(COMMANDS.compare);
    expect([asked(trusted), asked(untrusted)]).toEqual([["arch", "ux"], []]);
  });

  test("a decision record is listed, and the next one is numbered after it", async () => {
    await using project = await restoreProject(release);
    project.restoreFolder("decisions", "docs/decisions");
    const list = async (...args: string[]) => (await project.run(["decisions", ...args, "--json"])).json;
    expect(await list("--tag", "auth")).toMatchObject(project.recorded("printed/decisions.json"));
    await project.run([...COMMANDS.decide, "--record"]);
    expect((await list()).map(({ number }) => number).sort()).toEqual([1, 2]);
  });
});

describe.each(WITH_REVIEW_LOOP)("the review loop of %s", (release) => {
  test("a review that was killed between look-ups goes on from the round that was answered", async () => {
    await using project = await restoreProject(release, "killed-between-lookups");
    // The release filled each part to the recorded window with its own, shorter instructions, so a second round has no room.
    project.write("consilium.config.json", {
      ...JSON.parse(project.read("consilium.config.json")),
      contextWindow: 8192,
    });
    const resumed = await project.run(["--resume", project.idOf("killed-between-lookups"), "--json"]);
    expectWholeReview(resumed);
    expect([...new Set(asked(project))]).toEqual(["arch", "chair"]);
    const onCart = promptsTo(project, "arch").filter((prompt) => prompt.includes(DISCOUNT.quote));
    const filesShown = onCart.map((prompt) =>
      Object.keys(LOOKED_UP).filter((file) => prompt.includes(LOOKED_UP[file])),
    );
    expect(filesShown).toEqual([["notes.md"], ["notes.md", "host.md"]]);
    expect(resumed.json.experts[0].lookups).toMatchObject([{ read: "notes.md" }, { read: "host.md" }]);
  });

  test("a review that was killed before its check asks only the checker", async () => {
    await using project = await restoreProject(release, "killed-before-check");
    expectWholeReview(await project.run(["--resume", project.idOf("killed-before-check"), "--json"]));
    // The project's window is so small that each of the two findings takes a call.
    expect(asked(project)).toEqual(["chair", "chair"]);
  });

  test("a history lists its fixed, dismissed and rejected findings", async () => {
    await using project = await restoreProject(release);
    project.restore("history.json", project.historyFile);
    project.mendDiscount();
    const { findings } = project.recorded("printed/findings.json");
    expect((await project.run(["findings", "--all", "--json"])).json).toMatchObject({ findings });
    expect([DISCOUNT, ADMIN, ROUNDING].map((each) => findingOf(findings, each))).toMatchObject([
      { status: "fixed" },
      { status: "dismissed" },
      { rejected: true },
    ]);
  });

  test("the next review keeps a history's ids and dismissals", async () => {
    await using project = await restoreProject(release);
    project.restore("history.json", project.historyFile);
    project.mendDiscount();
    const { code, json } = await project.run([...COMMANDS.review, "--fresh", "--json"]);
    const { findings } = project.recorded("printed/findings.json");
    expect([code, json.review.previous]).toEqual([0, project.idOf("re-review")]);
    expect([ADMIN, ROUNDING].map((each) => findingOf(json.review.findings, each))).toMatchObject([
      { id: findingOf(findings, ADMIN).id, status: "dismissed", dismissReason: DISMISSAL },
      { id: findingOf(findings, ROUNDING).id, rejected: true },
    ]);
  });

  test.each(FORGES)("the marker of a summary on %s is recalled, and nothing is posted twice", async (name) => {
    await using project = await restoreProject(release);
    using forge = project.openPullRequest(name);
    const { summary, threads, findings } = project.recorded(`${name}.json`);
    if (name === "github") {
      forge.comments.push({ id: 1, user: forge.me, body: summary, html_url: "https://github.example/1" });
      forge.inline.push(...threads);
    } else {
      forge.say("consilium", summary);
      forge.discussions.push(
        ...threads.map((note) => ({ id: `a${note.id}`, notes: [{ ...note, id: note.id - 900 }] })),
      );
    }
    const { code, stdout, stderr } = await project.run(COMMANDS.post, { env: forge.env });
    expect(code, stderr).toBe(3);
    const json = JSON.parse(stdout);
    expect(findingOf(json.review.findings, ADMIN)).toMatchObject({ status: "dismissed", dismissReason: DISMISSAL });
    // The files of an older history are reviewed again, so the finding that one expert invents comes up too.
    const grounded = json.review.findings.filter((finding) => finding.grounded);
    expect(standingOf(grounded)).toEqual(standingOf(findings));
    expect([forge.summaries().length, forge.threads().length]).toEqual([1, threads.length]);
  });

  test("an eval reads its case file and reuses every stored answer", async () => {
    await using project = await restoreProject(release);
    project.commitRegression();
    project.restore("cases.json", "cases.json");
    project.restoreFolder("evals", project.evalsFolder);
    const { json } = await project.run(COMMANDS.eval);
    const scoresOf = ({ cases, members, council }) => ({
      cases: cases.map((each) => pick(each, ["commit", "fix", "foundBy"])),
      members: members.map((each) => pick(each, ["agent", "model", "found", "otherFindings"])),
      council: pick(council, ["found", "blocked"]),
    });
    expect(scoresOf(json)).toEqual(scoresOf(project.recorded("printed/eval.json")));
    expect([json.cases[0].foundBy, asked(project)]).toEqual([["arch", "ux"], []]);
  });
});
