import { expect, test } from "bun:test";
import fc from "fast-check";
import { optionsIn, withEarlierAnswer } from "../../src/decide/earlier-answer.ts";
import { ballot } from "../support/ballots.ts";
import { scriptedCouncil } from "../support/council.ts";
import { check } from "../support/property.ts";

const ASKED = { mode: "decide", task: "", decide: { options: [] } };

test.each([
  ["## Option A: JWT\nNo store.\n\n## Option B: Redis sessions\nRevocable.", ["JWT", "Redis sessions"]],
  ["**Option 1: JWT** needs no store.\n\n**Option 2:** Redis - revocable", ["JWT", "Redis"]],
  ["- **Option A**: JWT\n- **Option B**: Node.js sessions.", ["JWT", "Node.js sessions"]],
  ["Risks:\n- Theft\n- Cost\n\n### Alternatives\n1. **JWT** is simple\n   - small\n2. `Redis`: fast", ["JWT", "Redis"]],
  ["Top actions:\n1. Add a store\n2. Rotate keys", []],
])("the options in %j are %j", (text, options) => {
  expect(optionsIn(text)).toEqual(options);
});

test("options are never empty or doubled, whatever the text", () => {
  const pieces = fc.constantFrom(
    "Options:\n",
    "- ",
    "1. ",
    "**",
    "Option A",
    ": ",
    "\n",
    "\n\n",
    "## ",
    "JWT",
    "jwt",
    ".",
  );
  check(
    fc.property(fc.array(fc.oneof(pieces, fc.string({ maxLength: 4 })), { maxLength: 40 }), (parts) => {
      const names = optionsIn(parts.join("")).map((name) => name.toLowerCase());
      expect(names).toEqual([...new Set(names)].filter((name) => name.trim() !== ""));
    }),
  );
});

test("a plan with no options is attached, and the members are left to name them", async () => {
  using council = scriptedCouncil();
  const request = withEarlierAnswer(ASKED, await council.run());
  expect(request).toMatchObject({ task: "Design a limiter", decide: { options: [] } });
  expect(request.context.piped).toStartWith(
    "An earlier question:\n> Design a limiter\n\nAn answer to it:\n> Answer from e/chair.\n",
  );
  expect(request.warnings[0].message).toContain("lists no options");
});

test("an earlier decision gives its options and criteria but not its votes, and flags win", async () => {
  using council = scriptedCouncil(() => ballot("JWT"));
  const decide = { options: ["JWT", "Redis"], criteria: "cost" };
  const run = await council.run({ mode: "decide", decide });
  expect(withEarlierAnswer(ASKED, run)).toEqual({ mode: "decide", task: "Design a limiter", decide, warnings: [] });
  const own = { task: "Sessions", decide: { options: ["A cookie", "Redis"], criteria: "speed" } };
  expect(withEarlierAnswer({ ...ASKED, ...own }, run)).toMatchObject(own);
});

test("voters get the experts' positions under their roles, from older advice too", async () => {
  using council = scriptedCouncil(({ agent }) => `What ${agent} holds.`);
  const run = await council.run();
  const shown = (advice) => withEarlierAnswer(ASKED, { ...run, advice }).context.piped;
  expect(shown({ positions: [{ agent: "sec", text: "Limit by key." }] })).toEndWith("(sec):\n> Limit by key.");
  for (const role of ["arch", "ux", "ba", "sec"]) {
    expect(shown(undefined)).toContain(`(${role}):\n> What ${role} holds.`);
  }
  expect(shown(undefined)).not.toMatch(/m[1-4]\b/);
});

test("an expert that is named after its model gets a number", async () => {
  using council = scriptedCouncil(() => "Use a bucket.", {
    experts: [{ name: "claude", model: "a/m1", prompt: "Be brief." }],
  });
  const { piped } = withEarlierAnswer(ASKED, await council.run({ models: undefined })).context;
  expect(piped).toEndWith("(member 1):\n> Use a bucket.");
});
