import { expect, test } from "bun:test";
import fc from "fast-check";
import { selectSmartExperts } from "../../src/council/seating/smart-experts.ts";
import { check } from "../support/property.ts";

const named = (...names: string[]) => names.map((name) => ({ name }));
const COUNCIL = named("arch", "ux", "ba", "sec");
const seated = (task: string, paths?: string[], experts = COUNCIL) =>
  selectSmartExperts(experts, task, paths).selected.map(({ name }) => name);

test.each([
  ["Make the login form accessible and stop XSS", ["ux", "sec"]],
  ["Which pricing suits our customers, and can the database scale?", ["arch", "ba"]],
  ["Проверь уязвимости в формах и кнопках", ["ux", "sec"]],
  ["Оцени стоимость защиты паролей", ["ba", "sec"]],
  ["Что делать с базами данных и тарифами?", ["arch", "ba"]],
  ["检查登录页面的漏洞", ["ux", "sec"]],
  ["评估定价和UI布局", ["ux", "ba"]],
  ["Rotate the secrets", ["arch", "sec"]],
  ["Cache and queue, buttons and menus, budget, passwords and tokens", ["arch", "ux", "sec"]],
])("%s seats %p", (task, names) => {
  expect(seated(task)).toEqual(names);
});

test.each([
  "What do you think?",
  "Ask the author to build a guide to the format",
  "Формат очередного центра",
  "客户端",
  "",
])("%p has no role words, so everyone stays", (task) => {
  expect(selectSmartExperts(COUNCIL, task)).toMatchObject({ selected: COUNCIL, dropped: [] });
});

test("the report gives each role's evidence, and a repeated word counts once", () => {
  expect(selectSmartExperts(COUNCIL, "Token, token and XSS", ["web/Button.tsx", "README.md"])).toEqual({
    selected: named("ux", "sec"),
    dropped: ["arch", "ba"],
    scores: { arch: 0, ux: 1, ba: 0, sec: 2 },
    reasons: { arch: [], ux: ["web/Button.tsx"], ba: [], sec: ["token", "xss"] },
  });
});

test("paths are evidence, given apart or in a diff within the task", () => {
  expect(seated("Review this", ["src/userSession.ts", "src/billing/tax.ts", "AUTHORS"])).toEqual(["ba", "sec"]);
  expect(seated("Review\n+++ b/app/main.scss\r\n+++ b/certs/dev.pem\n")).toEqual(["ux", "sec"]);
});

test("an expert of the user's own is known by its name", () => {
  const experts = named("architect", "legal", "security-reviewer", "tests");
  expect(seated("Is there a test for CSRF?", [], experts)).toEqual(["security-reviewer", "tests"]);
});

test("every expert is either seated or dropped, and at least two sit", () => {
  check(
    fc.property(fc.string({ unit: "grapheme" }), fc.array(fc.string()), (task, paths) => {
      const { selected, dropped } = selectSmartExperts(COUNCIL, `cache ${task}`, paths);
      expect([...selected.map(({ name }) => name), ...dropped].sort()).toEqual(["arch", "ba", "sec", "ux"]);
      expect(selected.length).toBeWithin(2, 4);
    }),
  );
});
