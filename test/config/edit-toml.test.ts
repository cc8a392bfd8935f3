import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { parse } from "smol-toml";
import { editToml, planTomlChange } from "../../src/config/edit-toml.ts";
import { temporaryHome } from "../support/catalogs.ts";
import { check } from "../support/property.ts";

const TABLE = ["servers", "ours"];

test("replaces, adds and removes keys, and keeps every line outside the table", () => {
  const before = `# Mine
model = 'm' # Pinned

[servers.ours]
command = "old"
args = [
  "nested",
]
enabled = false

# The key
[servers.ours.env]
command = "stays"
`;
  expect(editToml(before, TABLE, { command: "C:\\new", args: ["mcp"], enabled: undefined, wait: 60 })).toBe(
    before
      .replace('"old"', '"C:\\\\new"')
      .replace('[\n  "nested",\n]', '[ "mcp" ]')
      .replace("enabled = false", "wait = 60"),
  );
});

test("reads a file as Windows saves it, and refuses a form that it cannot edit", () => {
  using home = temporaryHome();
  const path = join(home.env.HOME, "config.toml");
  for (const encoding of ["utf8", "utf16le"]) {
    writeFileSync(path, Buffer.from("\uFEFFa = 1\r\n# é", encoding));
    expect(planTomlChange(path, TABLE, { b: 2 }).text).toBe("a = 1\r\n# é\r\n\r\n[servers.ours]\r\nb = 2\r\n");
  }
  for (const text of [
    "servers = { other = { b = 1 } }",
    "[servers]\nours = { b = 1 }",
    "servers.ours.b = 1",
    "[servers.ours]\nb = 1 # Pinned",
    "[servers.ours]\n# Why\nb = 1",
    'notes = """\n[servers.ours]\nb = 1\n[x]\n"""',
    "servers = 1",
  ]) {
    writeFileSync(path, text);
    expect(() => planTomlChange(path, TABLE, { b: 2 })).toThrow("Set this there by hand:\nb = 2");
  }
  writeFileSync(path, Buffer.from("# \xcc\xee\xe9", "latin1"));
  expect(() => planTomlChange(path, TABLE, { b: 2 })).toThrow("Save it as UTF-8");
});

test("any text can be set among any tables, with the comments kept, and setting it again changes nothing", () => {
  const tables = fc.shuffledSubarray([
    "# one\n[servers.ours]\ncommand = 'x'\nbig = 9007199254740993",
    "[servers.ours.env] # two\nA = '''\n[x]\n# not a comment'''",
    "# three\n[servers.other]\ncommand = 'y'\nat = 2026-01-01T00:00:00Z",
    "[[hooks]]\nrun = [\n  'a', # four\n]",
  ]);
  check(
    fc.property(tables, fc.string({ unit: "grapheme" }), fc.constantFrom("\n", "\r\n"), (parts, command, newline) => {
      const before = parts.join("\n").replaceAll("\n", newline);
      const after = editToml(before, TABLE, { command });
      expect(parse(after, { integersAsBigInt: "asNeeded" }).servers.ours.command).toBe(command);
      for (const comment of before.match(/# \w+/g) ?? []) expect(after).toContain(comment);
      expect(editToml(after, TABLE, { command })).toBe(after);
    }),
    100,
  );
});
