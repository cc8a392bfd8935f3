import { expect, test } from "bun:test";
import { renderStats, statsOf } from "../../src/report/stats.ts";
import { dismissFinding, historyFiles, readHistory, updateHistory } from "../../src/review/history.ts";
import { fails, scriptedCouncil } from "../support/council.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { reply, ruleOnAll } from "../support/reviews.ts";
import { answer, sampleRun, seat } from "../support/runs.ts";

test("spend follows each call, and a cost that was not reported stays unknown", async () => {
  const replies = { "b/m2": { text: "No price." }, "c/m3": fails("AUTH_FAILED"), "d/m4": fails("AUTH_FAILED") };
  using council = scriptedCouncil(({ model }) => replies[model], {
    experts: [{ name: "arch" }, { name: "ux" }, { name: "ba" }, { name: "sec", fallbackModels: ["f/spare"] }],
  });
  const [first, second] = [await council.run(), await council.run({ experts: ["arch"], models: ["b/m2"] })];
  for (const [run, startedAt] of [
    [first, Date.UTC(2026, 0, 1, 23, 59)],
    [second, Date.UTC(2026, 0, 2)],
  ]) {
    for (const attempt of [...run.experts, run.chair].flatMap(({ attempts }) => attempts))
      attempt.startedAt = startedAt;
  }
  const stats = statsOf(
    [
      { run: first, project: "/shop" },
      { run: second, project: "/blog" },
    ],
    [],
  );

  expect(stats.spend).toMatchObject({
    tokens: 60,
    cacheShare: null,
    cost: 0.06,
    calls: 8,
    unknownCalls: 2,
    byDay: [
      { day: "2026-01-02", cost: 0.02, calls: 3, unknownCalls: 1 },
      { day: "2026-01-01", cost: 0.04, calls: 5, unknownCalls: 1 },
    ],
    byProject: [
      { project: "/shop", cost: 0.04, calls: 5, unknownCalls: 1 },
      { project: "/blog", cost: 0.02, calls: 3, unknownCalls: 1 },
    ],
    byModel: [
      { model: "e/chair", cost: 0.04, calls: 4, unknownCalls: 0 },
      { model: "a/m1", cost: 0.01, calls: 1, unknownCalls: 0 },
      { model: "f/spare", cost: 0.01, calls: 1, unknownCalls: 0 },
      { model: "b/m2", cost: null, calls: 2, unknownCalls: 2 },
    ],
  });
  expect(stats.seats.map(({ agent, model, failures, runs }) => `${agent} ${model} ${failures}/${runs}`)).toEqual([
    "arch a/m1 0/1",
    "ux b/m2 0/1",
    "ba c/m3 1/1",
    "sec d/m4 0/1",
    "arch b/m2 0/1",
    "consilium e/chair 0/2",
  ]);
  expect(renderStats(stats)).toMatch(
    /0\.0600 plus 2 calls of unknown cost.*\| b\/m2 +\| 2 \| unknown \| unknown \| cost unknown/s,
  );
});

test("a finding counts once, as it stands now, for each seat that raised it", () => {
  const finding = (id, agents, more = {}) => ({ id, fingerprint: id, agents, status: "open", ...more });
  const review = (id, duration, findings, fixed = []) => {
    const run = sampleRun({ experts: [answer("arch", "", { duration }), answer("sec", "")] });
    const plan = { seats: [seat("arch"), seat("sec")], chairSeat: seat("consilium") };
    return { project: "/shop", run: { ...run, plan, id, createdAt: `2026-01-0${id}`, review: { findings, fixed } } };
  };
  const [both, own, refuted, reopened] = [
    finding("F1", ["arch", "sec"]),
    finding("F2", ["arch"]),
    finding("F3", ["sec"], { rejected: true }),
    finding("F4", ["sec"], { status: "dismissed" }),
  ];
  const runs = [
    review("2", 9000, [own, reopened], [{ ...both, status: "fixed" }]),
    review("1", 1000, [both, own, refuted]),
    review("3", 2000, [own]),
  ];
  const history = [
    { id: "F2", run: "2", status: "dismissed" },
    { id: "F4", run: "2", status: "open" },
    { id: "F3", run: "of another project", status: "dismissed" },
  ];
  expect(statsOf(runs, history).seats.slice(0, 2)).toMatchObject([
    { agent: "arch", medianTime: 2000, findings: { raised: 2, alone: 1, fixed: 1, dismissed: 1, refuted: 0 } },
    { agent: "sec", findings: { raised: 3, alone: 2, fixed: 1, dismissed: 0, refuted: 1 } },
  ]);
});

test("real reviews give the counts of fixed, dismissed and refuted findings", async () => {
  const raised = (name, severity) => ({ file: `${name}.js`, quote: `${name}();`, severity, claim: `Wrong ${name}` });
  using council = councilInRepository(({ prompt, model }) => {
    const verdict = prompt.includes("Wrong c") ? "reject" : "confirm";
    if (prompt.includes('"checks"')) return ruleOnAll(prompt, verdict, "Guarded.", { file: "c.js", quote: "guard();" });
    const isFirst = model === "a/m1" && !prompt.includes("mended");
    return isFirst ? reply(raised("a", "low"), raised("b", "low"), raised("c", "high")) : reply();
  });
  council.write({ "a.js": "a();\n", "b.js": "b();\n", "c.js": "guard();\nc();\n" });
  const first = await council.review();
  council.write({ "a.js": "mended(1, 2);\n" });
  const second = await council.review();
  const [file] = historyFiles(council.env);
  const { id } = first.review.findings.find((finding) => finding.file === "b.js");
  updateHistory(file, (history) => dismissFinding(history, id, "On purpose"));

  const runs = [first, second].map((run) => ({ run, project: council.cwd }));
  expect(statsOf(runs, readHistory(file).findings).seats[0]).toMatchObject({
    model: "a/m1",
    findings: { raised: 3, alone: 3, fixed: 1, dismissed: 1, refuted: 1 },
  });
});
