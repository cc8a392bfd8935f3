// Audits of attached files share a branch's history with the reviews of its change.

import { expect, test } from "bun:test";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { findFindings } from "../../src/frontends/shared/stored-runs.ts";
import { dismissAll, listFindings, reopenAll } from "../../src/review/branch-findings.ts";
import { fixBrief, reviewsAgain } from "../../src/review/fix.ts";
import { councilInRepository } from "../support/council-in-repository.ts";
import { AFTER, DIVISION, INJECTION, reply, ruleOnAll } from "../support/reviews.ts";

const LEAK = {
  file: "lib/log.js",
  line: 1,
  quote: "console.log(password);",
  severity: "high",
  claim: "It logs a password",
};
const WITHOUT_AVERAGE = AFTER.slice(0, AFTER.indexOf("\nexport function average"));
const SAFE = "db.query(BY_NAME, [name])";

/** The injection and the leak are on main, and the branch adds the division. Reviewers raise what is in `sees`. */
function project() {
  const council = councilInRepository(() => undefined, {
    "src/users.js": WITHOUT_AVERAGE,
    "lib/log.js": `${LEAK.quote}\n`,
  });
  let sees = [];
  council.respond = ({ prompt }) => (prompt.includes('"checks"') ? ruleOnAll(prompt, "confirm") : reply(...sees));
  council.write({ "src/users.js": AFTER });
  const review = async (request, raised) => {
    sees = raised;
    return (await council.review(request)).review;
  };
  return Object.assign(council, {
    audit: (folder: string, ...raised) => review({ context: { files: [folder] } }, raised),
    change: (...raised) => review({}, raised),
    mend: (from: string, to: string) =>
      council.write({ "src/users.js": readFileSync(join(council.cwd, "src/users.js"), "utf8").replace(from, to) }),
    open: async () => claimsOf((await listFindings(council.workspace())).findings),
  });
}

const claimsOf = (findings) => findings.map(({ claim }) => claim).sort();

test("a later audit follows the findings of an earlier one", async () => {
  using council = project();
  const first = await council.audit("src", INJECTION, DIVISION);
  expect(await council.open()).toEqual([DIVISION.claim, INJECTION.claim]);
  council.mend(INJECTION.quote, SAFE);
  const second = await council.audit("src", DIVISION);
  expect(claimsOf(second.fixed)).toEqual([INJECTION.claim]);
  const { id } = first.findings.find(({ claim }) => claim === DIVISION.claim);
  expect(second.findings).toMatchObject([{ id, status: "open" }]);
});

test("an audit's finding neither blocks a change to its file, nor is put to its reviewers, nor is fixed by them", async () => {
  using council = project();
  await council.audit("src", INJECTION);
  expect(await council.change()).toMatchObject({ verdict: "pass", findings: [], previous: undefined });
  expect(council.asked.filter(({ prompt }) => prompt.includes(INJECTION.claim))).toEqual([]);
  council.mend(INJECTION.quote, 'db.query("SELECT " + name)');
  expect((await council.change()).fixed).toEqual([]);
  expect(await council.open()).toEqual([INJECTION.claim]);
});

test("an audit fixes no finding of the change, and leaves the change's review reusable", async () => {
  using council = project();
  await council.change(DIVISION);
  expect(await council.audit("src")).toMatchObject({ verdict: "pass", findings: [], fixed: [] });
  expect((await council.change()).verdict).toBe("fail");
  expect(council.asked).toEqual([]);
  council.mend(DIVISION.quote, "total(scores) / scores.length");
  expect((await council.audit("src")).fixed).toEqual([]);
});

test.each([
  ["audit", "change"],
  ["change", "audit"],
])("a defect that both raise has one id, and goes on blocking the change (%s first)", async (...order) => {
  using council = project();
  const runs = { audit: () => council.audit("src", DIVISION), change: () => council.change(DIVISION) };
  const [{ id }] = (await runs[order[0]]()).findings;
  expect((await runs[order[1]]()).findings).toMatchObject([{ id }]);
  expect(await council.change()).toMatchObject({ verdict: "fail", findings: [{ id }] });
});

test("an audit of other files calls a finding fixed only once its file is gone", async () => {
  using council = project();
  await council.audit("lib", LEAK);
  council.write({ "lib/log.js": "console.warn(password);\n" });
  expect((await council.audit("src")).fixed).toEqual([]);
  rmSync(join(council.cwd, "lib/log.js"));
  expect(claimsOf((await council.audit("src")).fixed)).toEqual([LEAK.claim]);
});

test("an audit's findings are dismissed together or not at all, and can be disputed", async () => {
  using council = project();
  const ids = (await council.audit("src", INJECTION, DIVISION)).findings.map(({ id }) => id);
  await expect(dismissAll(council.workspace(), [...ids, "F000000"], "Known")).rejects.toThrow("F000000");
  expect(await council.open()).toHaveLength(2);
  await dismissAll(council.workspace(), ids, "Known");
  expect((await council.audit("src", INJECTION, DIVISION)).verdict).toBe("pass");
  await reopenAll(council.workspace(), ids);
  expect(await council.open()).toHaveLength(2);
  const { dispute } = await council.run({ mode: "dispute", finding: ids[0], task: "It is safe" });
  expect(dispute.ruling).toBe("upheld");
});

test("a fix is judged by the reviews that raised its findings", async () => {
  using council = project();
  const [leak] = (await council.audit("lib", LEAK)).findings;
  await council.change(DIVISION);
  const contextsFor = async (ids) =>
    reviewsAgain(await fixBrief(council.workspace(), ids)).map(({ request }) => request.context);
  expect(await contextsFor([leak.id])).toEqual([{ files: ["lib"] }]);
  expect(await contextsFor([])).toContainEqual({ change: { kind: "base", ref: "main" } });
  expect(await contextsFor([])).toHaveLength(2);
});

test("a finding that no history keeps is still shown, from its run", async () => {
  using council = project();
  const [{ id }] = (await council.audit("src", { ...DIVISION, quote: "invented()", severity: "low" })).findings;
  expect(await council.open()).toEqual([]);
  expect(await findFindings(council.workspace(), [id])).toMatchObject([{ id, onlyInRun: expect.any(String) }]);
});

test("a finding follows its file to a new name", async () => {
  using council = project();
  const [{ id }] = (await council.audit("src", INJECTION)).findings;
  council.git("mv", "src/users.js", "src/people.js");
  expect(await council.audit("src", { ...INJECTION, file: "src/people.js" })).toMatchObject({
    fixed: [],
    findings: [{ id, file: "src/people.js", status: "open" }],
  });
});

test("a secret in an audited file blocks until it is dismissed or gone, and stays out of the run", async () => {
  using council = project();
  const token = (end: string) => ["ghp", `Zq7Kd2Lm9Xw4Rt6Yb1Nc8Vh3Js5Pf0GaUeT${end}`].join("_");
  const writeKey = (value: string) => council.write({ "lib/key.js": `// The key\nconst key = "${value}";\n` });
  writeKey(token("1"));
  const first = await council.audit("lib");
  expect(first).toMatchObject({ verdict: "fail", findings: [{ file: "lib/key.js", line: 2, secret: true }] });
  expect(JSON.stringify([first, council.asked])).not.toContain(token("1"));
  expect(await council.audit("src")).toMatchObject({ verdict: "pass", fixed: [] });

  await dismissAll(council.workspace(), [first.findings[0].id], "It is a dummy");
  expect((await council.audit("lib")).verdict).toBe("pass");
  writeKey(token("2"));
  expect((await council.audit("lib")).verdict).toBe("fail");
  writeKey("");
  expect(await council.audit("lib")).toMatchObject({ verdict: "pass", fixed: [{ secret: true }] });
});

test("a secret in piped code blocks, but not one in a file that is only attached to a change", async () => {
  using council = project();
  const text = `const key = "${["ghp", "Zq7Kd2Lm9Xw4Rt6Yb1Nc8Vh3Js5Pf0GaUeT1"].join("_")}";\n`;
  const piped = await council.review({ context: { piped: text } });
  expect(piped.review).toMatchObject({ verdict: "fail", findings: [{ file: "stdin", line: 1, secret: true }] });
  council.write({ "lib/key.js": text });
  council.git("add", "src");
  const beside = await council.review({ context: { change: { kind: "staged" }, files: ["lib/key.js"] } });
  expect(beside.review).toMatchObject({ verdict: "pass", findings: [] });
});
