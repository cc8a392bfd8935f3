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
  expect(request.context.piped).toBe(
    "An earlier question:\n> Design a limiter\n\nAn answer to it:\n> Answer from e/chair.",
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
