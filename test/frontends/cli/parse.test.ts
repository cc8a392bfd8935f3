import { expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { COMMANDS, loadCommand } from "../../../src/frontends/cli/commands/index.ts";
import { COMMON_FLAGS, RUN_FLAGS } from "../../../src/frontends/cli/flags.ts";
import { parseArguments } from "../../../src/frontends/cli/parse.ts";
import { UsageError } from "../../../src/platform/errors.ts";
import { check } from "../../support/property.ts";

const parse = (...args) => parseArguments(args, RUN_FLAGS);

test("flags mix with words, lists add up, and numbers are numbers", () => {
  expect(
    parse("-m", "a/b", "design", "--model=c/d,e/f", "-sr0", "it", "--max-cost", ".5", "--file", "a,b", "--", "--json"),
  ).toEqual({
    flags: { model: ["a/b", "c/d", "e/f"], silent: true, retries: 0, "max-cost": 0.5, file: ["a,b"] },
    words: ["design", "it", "--json"],
    literalFrom: 2,
    warnings: [],
  });
});

test("a quoted sentence that starts with a dash is text", () => {
  expect(parse("-v is broken, why?", "--language", "- a list").words).toEqual(["-v is broken, why?"]);
  expect(parse("--language=Swiss German").flags).toEqual({ language: "Swiss German" });
});

test("~ is the home folder in a path, and a long dash in prose is text", () => {
  const env = { HOME: "/home/me", USERPROFILE: "/home/me" };
  expect(
    parseArguments(["--output=~/a.md", "--session=~/s", "—", "—why", "--", "—json"], RUN_FLAGS, env),
  ).toMatchObject({
    flags: { output: join("/home/me", "a.md"), session: "~/s" },
    words: ["—", "—why", "—json"],
  });
});

test.each([
  [["--consensu"], "Unknown flag --consensu. Did you mean --consensus?"],
  [["—dry-run"], "Type two hyphens: --dry-run"],
  [["–model=a/b"], "Type two hyphens: --model"],
  [["--expert-timeout", "60"], "must be at least 1000, not 60. It counts milliseconds."],
  [["--constructor"], "Unknown flag"],
  [["--output", "--json"], "--output needs a value"],
  [["-e", ","], "-e needs a value"],
  [["--json=yes"], "takes no value"],
  [["--retries", "-1"], "must be at least 0"],
  [["--retries", "1.5"], "must be a whole number"],
  [["--deadline", "5x"], 'must be a time such as 90s or 10m, or a number of milliseconds, not "5x"'],
  [["--chair-timeout", "0.5s"], "must be at least 1000, not 500."],
  [["--deadline", "999h"], "must be at most"],
  [["--quorum", "5s"], 'must be a number, not "5s"'],
  [["--deadline", "9999999999"], "must be at most"],
  [["--variant", "a b"], "--variant must be a name"],
  [["-f", "xml"], 'must be "text" or "markdown" or "json"'],
  [["-o", "a", "-o", "b"], "given twice"],
])("%j is refused", (args, message) => {
  expect(() => parse(...args)).toThrow(message);
});

test.each([
  ["--deadline", "600", 600, ["--deadline counts milliseconds, so 600 is 0.6 s. For seconds, write 600s."]],
  ["--expert-timeout", "1800", 1800, [expect.stringContaining("write 1800s")]],
  ["--deadline", "600ms", 600, []],
  ["--deadline", "60000", 60_000, []],
  ["--deadline", "10m", 600_000, []],
  ["--expert-timeout", "1.1s", 1100, []],
  ["--chair-timeout", "1h", 3_600_000, []],
  ["-r", "10", 10, []],
  ["-r", "11", 11, ["-r is capped at 10, so 11 counts as 10."]],
])("%s %s is read as %d", (name, text, value, expected) => {
  const { flags, warnings } = parse(name, text);
  expect([Object.values(flags), warnings]).toEqual([[value], expected]);
});

test("any number of seconds or minutes is read as that many", () => {
  check(
    fc.property(fc.integer({ min: 1, max: 30_000 }), (amount) => {
      const read = (unit) => parse("--deadline", `${amount}${unit}`).flags.deadline;
      expect(["", "ms", "s", "m"].map(read)).toEqual([amount, amount, amount * 1000, amount * 60_000]);
    }),
  );
});

test("any arguments parse or give a usage error, and after -- all are words", () => {
  const names = Object.keys(RUN_FLAGS).map((name) => `--${name}`);
  const args = fc.array(fc.oneof(fc.string(), fc.constantFrom("-", "-m", "-sV", "1", ...names)));
  check(
    fc.property(args, (given) => {
      expect(parse("--", ...given).words).toEqual(given);
      try {
        parse(...given);
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
      }
    }),
    500,
  );
});

test.each(Object.keys(COMMANDS))("%s has examples, and each one's flags exist", async (name) => {
  const { examples, flags } = await loadCommand(name);
  expect(examples.length).toBeGreaterThan(0);
  const used = examples.flatMap(
    (example) => example.slice(example.indexOf("consilium")).match(/(?<= --)[a-z-]+/g) ?? [],
  );
  expect(used.filter((flag) => !(flag in { ...flags, ...COMMON_FLAGS }))).toEqual([]);
});
