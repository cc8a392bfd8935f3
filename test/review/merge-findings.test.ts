import { expect, test } from "bun:test";
import fc from "fast-check";
import { mergeFindings } from "../../src/council/merge-claims.ts";
import { check } from "../support/property.ts";

const at = (agent, claim, line = 10, file = "users.js") => ({ agent, claim, file, line });
const agentsOf = (...findings) => mergeFindings(findings).map(({ agents }) => agents.join());

test.each([
  ["SQL injection through name", "The name parameter is concatenated to the query, which allows SQL injection"],
  ["XSS", "xss!"],
  ["`maxAge` is compared in seconds, not milliseconds", "Comparing max_age mixes up milliseconds with seconds"],
  ["Параметр name подставляется в запрос без экранирования", "В запросе не экранируется параметр name"],
  ["用户输入直接拼接到查询中,导致注入漏洞", "查询拼接了用户输入,存在注入风险"],
  ["Die Datei wird bei einem Fehler nicht geschlossen", "Nach Fehlern wird die geöffnete Datei nie geschlossen"],
])("one bug in two wordings is one: %p", (a, b) => {
  expect(agentsOf(at("a", a), at("b", b, 11))).toEqual(["a,b"]);
  expect(agentsOf({ agent: "a", claim: a }, { agent: "b", claim: b })).toEqual(["a,b"]);
});

test.each([
  ["SQL injection: the user id is concatenated into the query", "The query for the user is not awaited"],
  ["Division by zero when items is empty", "items may be null"],
  ["Запрос уязвим для SQL-инъекции", "Результат запроса не проверяется на null"],
  ["查询存在注入漏洞", "查询结果没有等待"],
])("two bugs on one line stay two: %p", (a, b) => {
  expect(agentsOf(at("a", a), at("b", b))).toEqual(["a", "b"]);
});

test("naming the same code is not agreement", () => {
  const quote = "const total = cart.items.reduce(addPrice)";
  const a = { ...at("a", "cart.items.reduce throws on an empty list"), quote };
  const b = { ...at("b", "The total from cart.items ignores tax"), quote };
  expect(agentsOf(a, b)).toEqual(["a", "b"]);
});

test("the same words about another place are another finding", () => {
  const claim = "The input is concatenated into the query";
  expect(agentsOf(at("a", claim), at("b", claim, 10, "orders.js"))).toEqual(["a", "b"]);
  expect(agentsOf(at("a", claim), at("b", claim, 90))).toEqual(["a", "b"]);
  expect(agentsOf(at("a", claim), at("a", claim, 12), at("b", claim, 12), at("c", claim))).toEqual(["a,c", "a,b"]);
  expect(agentsOf(at("a", claim), { agent: "b", claim }, at("c", claim, 10, "orders.js"))).toEqual(["a,b", "c"]);
  expect(agentsOf(at("a", claim, 10, "src/a.js"), at("b", claim, 10, ".\\src\\a.js"))).toEqual(["a,b"]);
});

test("an expert that repeats itself has one vote, and the fullest claim leads", () => {
  const full = at("b", "SQL injection through name");
  const [group, ...others] = mergeFindings([at("a", "SQL injection"), at("a", "SQL injection"), full]);
  expect([group.claim, group.agents, others]).toEqual([full.claim, ["a", "b"], []]);
  expect(group.findings[0]).toBe(full);
});

test("thousands of findings merge as a few do", () => {
  const word = (number) =>
    [...number.toString(26)].map((digit) => "bcdfghjklmnpqrstvwxzaeiouy"[Number.parseInt(digit, 26)]).join("");
  const claimOf = (bug) => [0, 1, 2, 3].map((at) => `q${word(bug * 4 + at + 700)}q`).join(" ");
  const distinct = ["a", "b"].flatMap((agent) =>
    Array.from({ length: 2000 }, (_, bug) => ({ agent, claim: claimOf(bug) })),
  );
  expect(agentsOf(...distinct)).toEqual(Array(2000).fill("a,b"));
  expect(agentsOf(...Array.from({ length: 4000 }, (_, nth) => at("ab"[nth % 2], "SQL injection")))).toEqual(["a,b"]);
});

test("each finding is in exactly one group, as the same object, and no group spans files", () => {
  const words = fc.array(fc.oneof(fc.constantFrom("null", "leak", "userId", "гонка", "注入"), fc.string()));
  const finding = fc.record(
    {
      agent: fc.constantFrom("a", "b", "c"),
      claim: words.map((all) => all.join(" ")),
      file: fc.constantFrom("x", "y"),
      line: fc.nat(20),
    },
    { requiredKeys: ["agent", "claim"] },
  );
  check(
    fc.property(fc.array(finding), (findings) => {
      const groups = mergeFindings(findings);
      const places = groups.flatMap((group) => group.findings.map((member) => findings.indexOf(member)));
      expect(places.sort((a, b) => a - b)).toEqual([...findings.keys()]);
      for (const group of groups) {
        expect(group.claim).toBe(group.findings[0].claim);
        expect(new Set(group.findings.flatMap(({ file }) => file ?? [])).size).toBeLessThan(2);
      }
    }),
  );
});
