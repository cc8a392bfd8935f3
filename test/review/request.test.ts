import { expect, test } from "bun:test";
import { join } from "node:path";
import { BASELINE_FILE } from "../../src/config/load.ts";
import { FOUR } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";

const plan = async (council, request, more = {}) => {
  const asked = { mode: "review", task: "", models: FOUR, ...request };
  return (await council.service.plan({ ...council.workspace(), ...more }, asked)).run.plan;
};

test("flags beat the config, and the uncommitted changes stand in for no input", async () => {
  using council = councilInRepository(undefined, { "a.js": "run();\n" }, { review: { failOn: "low", minAgree: 3 } });
  council.write({ "b.js": "walk();\n" });
  const overrides = { review: { failOn: undefined, minAgree: 2 } };
  expect(await plan(council, { context: { files: [] }, overrides })).toMatchObject({
    brief: { change: { files: [{ path: "b.js" }] } },
    input: { severity: "low", minAgree: 2, accepted: [] },
  });
  for (const context of [{ piped: "" }, { files: ["a.js"] }]) {
    expect((await plan(council, { context })).brief.change).toBeUndefined();
  }
});

test("an untrusted change cannot accept its own findings", async () => {
  const baseline = (fingerprint) => ({
    [BASELINE_FILE]: JSON.stringify({ version: 1, findings: { [fingerprint]: { file: "src/a.js" } } }),
  });
  using council = councilInRepository(undefined, { "src/a.js": "run();\n", ...baseline("of-main") });
  council.write(baseline("of-the-change"));
  council.commit();

  const accepted = async (untrusted, change) =>
    (await plan(council, { context: { change } }, { cwd: join(council.cwd, "src"), untrusted })).input.accepted;
  expect(await accepted(false, { kind: "base", ref: "main" })).toEqual(["of-the-change"]);
  expect(await accepted(true, { kind: "base", ref: "main" })).toEqual(["of-main"]);
  expect(await accepted(true, { kind: "commit", rev: "HEAD" })).toEqual([]);
});

test("a huge change is refused before it is masked, unless its files were reviewed before", async () => {
  using council = councilInRepository(() => '{"findings":[]}', {}, { maxCalls: 4 });
  council.write({ "big.js": `${"a + 1; ".repeat(600)}\n`.repeat(1050) });
  await expect(council.review()).rejects.toThrow(/needs some \d\d calls or more .* and the limit is 4/);
  await council.review({ overrides: { maxCalls: 100 } });
  expect((await council.review()).review).toMatchObject({ verdict: "pass" });
  expect(council.asked).toEqual([]);
});

test("reading stops once a change is sure to be refused, and the error says how far it got", async () => {
  using council = councilInRepository(undefined, {}, { maxCalls: 4 });
  const threeMegabytes = `${"a + 1; ".repeat(600)}\n`.repeat(750);
  council.write(Object.fromEntries(["a", "b", "c", "d", "e"].map((name) => [`${name}.js`, threeMegabytes])));
  await expect(council.review()).rejects.toThrow(/needs some \d+ calls or more for the first 3 files of 5 \(/);
});

test("open seats are filled anew for each review that asks an expert, and not for one that asks nobody", async () => {
  using council = councilInRepository(() => '{"findings":[]}');
  let listings = 0;
  let model = "z/first";
  council.harness.models = async () => {
    listings++;
    return { models: [], default: model };
  };
  const review = () => council.review({ models: undefined });
  council.write({ "a.js": "run();\n" });
  await review();

  listings = 0;
  expect((await review()).review).toMatchObject({ verdict: "pass" });
  expect([listings, council.asked]).toEqual([0, []]);

  model = "z/second";
  council.write({ "b.js": "walk();\n" });
  await review();
  expect(new Set(council.modelsAsked())).toEqual(new Set(["z/second"]));
  expect(council.asked[0].prompt).toContain("run();");
});
