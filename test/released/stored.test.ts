// What users stored with the release opens whole, and a run that it left half done can be finished.
import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, DISCOUNT } from "./model.ts";
import { COMMANDS, createProject, FOLLOW_UP, idOf, type Project, RECORDING, restoreProject } from "./project.ts";

const RUNS = readdirSync(join(RECORDING, "runs"));
const FINISHED = RUNS.filter((name) => !name.startsWith("killed") && name !== "failed-expert");

const asked = (project: Project) =>
  project
    .calls()
    .map(({ name }) => name)
    .sort();
const textsOf = ({ experts }) => experts.map(({ text }) => text);

test.each(RUNS)("the run %s shows all that the release showed", async (name) => {
  await using project = await restoreProject(name);
  const shown = await project.run(["runs", "show", idOf(name), "--json"]);
  const { version, ...released } = project.recorded(`printed/${name}/runs-show.json`);
  expect(shown.json).toMatchObject(released);
  const report = await project.run(["report", idOf(name), "--report", "html"]);
  expect([report.code, report.stdout]).toEqual([0, expect.stringContaining(released.experts[0].agent)]);
});

test("the runs are listed", async () => {
  await using project = await restoreProject(...RUNS);
  expect((await project.run(["runs", "--json"])).json).toMatchObject(project.recorded("printed/runs.json"));
});

test.each(FINISHED)("resuming the finished run %s gives its result, and asks nobody", async (name) => {
  await using project = await restoreProject(name);
  const { json } = await project.run(["--resume", idOf(name), "--json"]);
  const { id, mode, success, text, experts, review, decision } = project.recorded(`printed/${name}/result.json`);
  expect(json).toMatchObject(JSON.parse(JSON.stringify({ id, mode, success, text, experts, review, decision })));
  expect(asked(project)).toEqual([]);
});

test("a killed run is finished by those who had not answered", async () => {
  await using project = await restoreProject("killed-advise");
  const { json } = await project.run(["--resume", idOf("killed-advise"), "--json"]);
  const whole = project.recorded("printed/advise/result.json");
  expect(json).toMatchObject({ id: idOf("killed-advise"), success: true, text: whole.text });
  expect(textsOf(json)).toEqual(textsOf(whole));
  expect(asked(project)).toEqual(["chair", "sec", "ux"]);
  for (const { prompt } of project.calls().filter(({ name }) => name !== "chair")) {
    expect(prompt).toContain("900 requests a second");
  }
});

test("a killed review is finished from the part at which each expert stopped", async () => {
  await using project = await restoreProject("killed-review");
  const { json, code } = await project.run(["--resume", idOf("killed-review"), "--json"]);
  expect([code, json.success]).toEqual([3, true]);
  expect(json.review.findings.map(({ claim }) => claim)).toEqual(expect.arrayContaining([ADMIN.claim, DISCOUNT.claim]));
  expect(asked(project)).not.toContain("arch");
  const partsOfUx = project.calls().filter(({ name }) => name === "ux");
  expect(partsOfUx.map(({ prompt }) => [prompt.includes(DISCOUNT.quote), prompt.includes(ADMIN.quote)])).toEqual([
    [false, true],
  ]);
});

test("resuming asks a failed expert again, and no other", async () => {
  await using project = await restoreProject("failed-expert");
  const { json } = await project.run(["--resume", idOf("failed-expert"), "--json"]);
  expect(textsOf(json)).toEqual(textsOf(project.recorded("printed/failed-expert/result.json")));
  expect([...new Set(asked(project))].filter((name) => name !== "chair")).toEqual(["broken"]);
});

test("a run can be followed up", async () => {
  await using project = await restoreProject("advise");
  const { json } = await project.run(["--from", idOf("advise"), FOLLOW_UP, "--json"]);
  expect(textsOf(json)).toEqual(textsOf(project.recorded("printed/follow-up/result.json")));
  expect(project.calls().find(({ name }) => name === "ux").prompt).toContain("Use a token bucket, says ux.");
});

test("a stored review keeps the fingerprints by which code scanning knows its findings", async () => {
  await using project = await restoreProject("review");
  const { json } = await project.run(["report", idOf("review"), "--report", "sarif"]);
  const identities = (sarif) =>
    sarif.runs[0].results.map(({ ruleId, partialFingerprints, locations }) => ({
      ruleId,
      partialFingerprints,
      locations,
    }));
  expect(identities(json)).toMatchObject(identities(project.recorded("printed/review/report.sarif")));
});

test("the baseline still accepts its findings", async () => {
  await using project = await restoreProject();
  const review = () => project.run([...COMMANDS.review, "--staged"]);
  expect((await review()).code).toBe(3);
  project.restore("baseline.json", ".consilium-baseline.json");
  expect((await review()).code).toBe(0);
});

test("the trust file still lets the config run its command", async () => {
  await using trusted = await restoreProject();
  await using untrusted = await createProject();
  for (const project of [trusted, untrusted]) await project.run(COMMANDS.compare);
  expect([asked(trusted), asked(untrusted)]).toEqual([["arch", "ux"], []]);
});

test("a decision record is listed, and the next one is numbered after it", async () => {
  await using project = await restoreProject();
  project.restore("decisions/0001-session-storage.md", "docs/decisions/0001-session-storage.md");
  const list = async (...args: string[]) => (await project.run(["decisions", ...args, "--json"])).json;
  expect(await list("--tag", "auth")).toMatchObject(project.recorded("printed/decisions.json"));
  await project.run([...COMMANDS.decide, "--record"]);
  expect((await list()).map(({ number }) => number).sort()).toEqual([1, 2]);
});
