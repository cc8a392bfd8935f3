import { expect, test } from "bun:test";
import fc from "fast-check";
import { linkFiles } from "../../src/review/links.ts";
import { check } from "../support/property.ts";

const file = (path: string, text: string) => ({
  path,
  status: "modified" as const,
  hunks: [{ oldStart: 1, newStart: 1, lines: text.split("\n").map((line) => `+${line}`) }],
});
const digestOfUser = (other: string, user: string) => linkFiles([file("a", other), file("b", user)]).of("b").digest;

test.each([
  ["export const helper = (id) => OLD;", "helper(1);"],
  ["exports.helper = OLD;", "util.helper(1);"],
  ["def helper(id):\n    return OLD", "from util import helper"],
  ["func (s *Store) Helper(id int) error {\n\treturn OLD\n}", "store.Helper(1)"],
  ["static int helper(int id)\n{\n  return OLD;\n}", "  x = helper(1);"],
  ["#define LIMIT OLD", "char name[LIMIT];"],
  ["impl Store {\n    pub fn helper(&self) {\n        OLD\n    }\n}", "store.helper();"],
  ["  public int helper(int id) {\n    return OLD;\n  }", "store.helper(1);"],
  ["server:\n  timeout: OLD", "wait(config.timeout);"],
  ['emit("user.OLD");', 'on("user.OLD", greet);'],
  ["function helper(done) {\n  done(OLD);\n}", "  helper(function () {"],
  ["  helper(OLD);", "function helper(id) {"],
])("an edit to %j reaches %j", (other, user) => {
  expect(digestOfUser(other.replace("OLD", "NEW"), user)).not.toBe(digestOfUser(other, user));
});

test.each([
  ["function helper() {\n  return 1;\n}\nfunction other() {\n  return OLD;\n}", "helper();"],
  ["function run(input) {\n  OLD(input);\n}", "function run(input) {\n  OLD(input);\n}"],
])("an edit to %j does not reach %j", (other, user) => {
  expect(digestOfUser(other.replace("OLD", "NEW"), user)).toBe(digestOfUser(other, user));
});

test("links do not depend on line numbers, whatever the text", () => {
  const code = fc.string({ unit: fc.constantFrom("def ", "aa", "bb", "(", ")", " ", "\n", "=", "{", ":", '"', ".") });
  check(fc.property(code, code, (other, user) => digestOfUser(`\n${other}`, user) === digestOfUser(other, user)));
});
