import { expect, test } from "bun:test";
import fc from "fast-check";
import { readGrouping } from "../../src/decide/chair.ts";
import { withTitleWanted } from "../../src/decide/decision.ts";
import { renderRecord } from "../../src/decide/madr.ts";
import { select } from "../../src/document/simplify.ts";
import { documentOf } from "../../src/frontends/shared/reports.ts";
import { ballot } from "../support/ballots.ts";
import { fails, scriptedCouncil } from "../support/council.ts";
import { check } from "../support/property.ts";

const VOTES = { "a/m1": "Postgres", "b/m2": "PostgreSQL", "c/m3": "SQLite", "d/m4": "postgres" };
const VOTE = { mode: "decide", task: "Which database?" };
const THREE = { ...VOTE, models: ["a/m1", "b/m2", "c/m3"] };
const SAME = '{"same": [["PostgreSQL", "Postgres"]]}';
const APART = "The chair did not say which names mean the same option, so each is counted apart.";

const councilWith = (chair, config = {}) =>
  scriptedCouncil((asked) => (asked.model === "e/chair" ? chair(asked) : ballot(VOTES[asked.model])), config);
const chairPrompts = ({ asked }) => asked.filter(({ model }) => model === "e/chair").map(({ prompt }) => prompt);
const resuming = (run) => ({ mode: "decide", previous: { use: "resume", run } });

test("two names for one option count together, and every form of the result says so", async () => {
  using council = councilWith(() => SAME);
  const run = await council.run(THREE);
  expect(run.decision).toMatchObject({
    headline: "The council recommends PostgreSQL (2-1)",
    grouping: [{ option: "PostgreSQL", names: ["PostgreSQL", "Postgres"] }],
  });
  expect(run.decision.votes).toEqual({ PostgreSQL: ["a/m1", "b/m2"], SQLite: ["c/m3"] });
  const page = select(documentOf(run), "page").flatMap(({ kind, lines }) => (kind === "notices" ? lines : []));
  for (const shown of [run.text, page.join("\n"), renderRecord(run, run.decision, [])]) {
    expect(shown).toContain('Votes for "Postgres" count for "PostgreSQL"');
  }
  expect(chairPrompts(council)).toHaveLength(1);
});

test("the chair sees each name once, and no voter", async () => {
  using council = councilWith(() => SAME);
  await council.run(VOTE);
  const [prompt] = chairPrompts(council);
  expect(prompt.match(/postgres\w*|sqlite/gi).sort()).toEqual(["PostgreSQL", "Postgres", "SQLite"]);
  expect(prompt).not.toMatch(/m[1-4]\b/);
});

test("the chair is not asked about one name, nor about the user's options", async () => {
  using council = councilWith(() => SAME);
  await council.run({ ...VOTE, models: ["a/m1", "d/m4"] });
  await council.run({ ...VOTE, models: ["a/m1", "b/m2", "d/m4"], decide: { options: ["Postgres", "PostgreSQL"] } });
  expect(chairPrompts(council)).toEqual([]);
});

test.each([
  '{"same": [["MySQL", "Postgres", "PostgreSQL"]]}',
  '{"same": [["PostgreSQL", "Postgres"], ["Postgres", "SQLite"]]}',
  "The first two are the same.",
])("%s is asked for once more, and then the names stay apart", async (reply) => {
  using stubborn = councilWith(() => reply);
  const run = await stubborn.run(THREE);
  expect(run.decision).toMatchObject({ headline: "No consensus (1-1-1)", grouping: null });
  expect(run.text).toContain(APART);

  using willing = councilWith(({ nth }) => (nth === 0 ? reply : SAME));
  expect((await willing.run(THREE)).decision.verdict).toBe("PostgreSQL");
});

test("a resume gets the grouping that a failed chair did not give, and asks no voter again", async () => {
  using council = councilWith(({ nth }) => (nth === 0 ? fails("AUTH_FAILED") : SAME));
  const first = await council.run(THREE);
  expect(first).toMatchObject({ success: false, text: expect.stringContaining(APART) });
  expect((await council.run(resuming(first))).decision.verdict).toBe("PostgreSQL");
  expect(council.modelsAsked().slice(3)).toEqual(["e/chair", "e/chair"]);
});

test("past the cost limit the chair is not asked", async () => {
  using council = councilWith(() => SAME, { maxCost: 0.025 });
  const run = await council.run(withTitleWanted(THREE));
  expect([run.decision.grouping, run.decision.title, chairPrompts(council)]).toEqual([null, undefined, []]);
});

test("a grouping that is accepted holds only names that were given, each once", () => {
  const names = ["a", "b", "c", "__proto__"];
  const lists = fc.array(fc.array(fc.constantFrom(...names, "A", "z"), { maxLength: 3 }), { maxLength: 3 });
  check(
    fc.property(lists, (same) => {
      const grouped = (readGrouping(JSON.stringify({ same }), names) ?? []).flatMap((group) => group.names);
      expect(grouped.toSorted()).toEqual(names.filter((name) => grouped.includes(name)).sort());
    }),
  );
});

test.each([
  ['{"title": "Postgres as the\\nmain database."}', "Postgres as the main database"],
  ['{"title": "…"}', undefined],
  [JSON.stringify({ title: "word ".repeat(40) }), undefined],
])("the reply %s gives the title %p", async (reply, title) => {
  using council = councilWith(() => reply);
  const run = await council.run(withTitleWanted({ ...VOTE, models: ["a/m1", "d/m4"] }));
  expect(run.decision.title).toBe(title);
  expect(renderRecord(run, run.decision, [])).toContain(`\n# ${title ?? VOTE.task}\n`);
});

test("asking for the title of a stored decision leaves its count as it was", async () => {
  using council = councilWith(() => '{"title": "The database"}');
  const run = await council.run({ ...VOTE, models: ["a/m1", "d/m4"] });
  // As a release that read votes in another way may have stored it.
  run.log.at(-1).outcome.fields.decision.verdict = "Postgres 16";
  const { decision } = await council.run(withTitleWanted(resuming({ ...run, status: "running" })));
  expect(decision).toMatchObject({ verdict: "Postgres 16", title: "The database" });
});
