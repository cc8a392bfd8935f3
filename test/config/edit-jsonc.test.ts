import { afterAll, describe, expect, test } from "bun:test";
import { existsSync, lstatSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { planJsoncChange, readJsonc, saveChange } from "../../src/config/edit-jsonc.ts";
import { parseJsonc } from "../../src/config/jsonc.ts";
import { editJsonc } from "../../src/config/jsonc-text.ts";
import { check } from "../support/property.ts";

describe("editJsonc", () => {
  test("appends after a trailing comment, in the file's indentation and line ends", () => {
    const text = '{\r\n\t"theme":   "dark" // mine\r\n}';
    expect(editJsonc(text, [{ path: ["agent", "arch"], value: { model: "a/b" } }])).toBe(
      '{\r\n\t"theme":   "dark", // mine\r\n\t"agent": {\r\n\t\t"arch": {\r\n\t\t\t"model": "a/b"\r\n\t\t}\r\n\t}\r\n}',
    );
  });

  test.each([
    ["nothing", "", '{\n  "b": 2\n}\n'],
    ["comments alone", "// note", '// note\n{\n  "b": 2\n}\n'],
    ["one line", '{ "a": 1 }', '{ "a": 1, "b": 2 }'],
    ["a trailing comma", '{\n    "a": 1,\n}', '{\n    "a": 1,\n    "b": 2,\n}'],
    ["a repeated key", '{"b": 0, "b": 1}', '{"b": 0, "b": 2}'],
    ["the same value", '{"b": 2.0}', '{"b": 2.0}'],
    ["an unquoted placeholder", '{"a": {env:N}}', '{"a": {env:N}, "b": 2}'],
  ])("sets a key in a file with %s", (_, text, expected) => {
    expect(editJsonc(text, [{ path: ["b"], value: 2 }])).toBe(expected);
  });

  test("removes a key and keeps the comments around it", () => {
    const text = '{\n  "a": 1, // on a\n  // on b\n  "b": 2\n}';
    expect(editJsonc(text, [{ path: ["b"], value: undefined }])).toBe('{\n  "a": 1 // on a\n  // on b\n}');
  });

  test.each([
    "",
    '{"in": {}}',
    '{"in": { "a": 1, "b": 2, "a": 3 }}',
    '{\r\n\t"in": {\r\n\t\t"a": 1, // first\r\n\t\t"k": 0,\r\n\t\t"b": 2,\r\n\t}\r\n}',
    '{\n  "in": {\n    "k": 0,\n    "a": 1,\n    /* last */ "b": 2 // end\n  }\n}',
  ])("adds and drops many keys as it does one at a time, in %j", (text) => {
    const add = { x: { deep: [1] }, y: "two" };
    const added = Object.entries(add).map(([key, value]) => ({ path: ["in", key], value }));
    expect(editJsonc(text, [{ path: ["in"], add }])).toBe(editJsonc(text, added));
    const dropped = ["b", "a"].map((key) => ({ path: ["in", key], value: undefined }));
    expect(editJsonc(text, [{ path: ["in"], drop: ["a", "b"] }])).toBe(editJsonc(text, dropped));
  });

  test("moves a value with its comments, and renames in place", () => {
    const text = '{\n  "agent": {\n    "x": {\n      "prompt": "p", // why\n      "mode": "all"\n    }\n  }\n}';
    const edits = [
      { from: ["agent", "x"], path: ["agents", "x"] },
      { from: ["agents", "x", "prompt"], path: ["agents", "x", "system"] },
      { path: ["agent"], value: undefined },
    ];
    expect(editJsonc(text, edits)).toBe(text.replace('"agent"', '"agents"').replace('"prompt"', '"system"'));
  });

  test("any layout gives the right value, keeps every comment, and a second edit changes nothing", () => {
    const gaps = fc.infiniteStream(fc.constantFrom("", " ", "\n  ", "\r\n\t", " /* , } */ ", ' // "c",\n'));
    const key = fc.constantFrom("a", "b", "c", 'é"');
    const documents = fc.dictionary(key, fc.dictionary(key, fc.oneof(fc.integer(), fc.array(fc.string()))));
    const values = fc.option(fc.oneof(fc.string(), fc.array(fc.nat())), { nil: undefined });
    check(
      fc.property(documents, gaps, fc.boolean(), key, key, values, (document, gap, trailing, outer, inner, value) => {
        const space = () => gap.next().value;
        const write = (object, depth) => {
          const members = Object.entries(object).map(
            ([name, each]) =>
              `${space()}${JSON.stringify(name)}:${depth ? JSON.stringify(each) : write(each, 1)}${space()}`,
          );
          return `{${members.join(",")}${trailing && members.length ? "," : ""}${space()}}`;
        };
        const text = write(document, 0);
        const edits = [{ path: [outer, inner], value }];
        const edited = editJsonc(text, edits);
        const untouched = value === undefined && !document[outer];
        const expected = untouched ? document : { ...document, [outer]: { ...document[outer], [inner]: value } };
        expect(parseJsonc(edited, "file").value).toEqual(expected);
        const comments = (source) => source.match(/\/\* , \} \*\/|\/\/ "c",/g);
        expect(comments(edited)).toEqual(comments(text));
        expect(editJsonc(edited, edits)).toBe(edited);
      }),
      500,
    );
  });
});

describe("files", () => {
  const folder = mkdtempSync(join(tmpdir(), "consilium-jsonc-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const edit = (name, content?) => {
    const path = join(folder, name);
    if (content !== undefined) writeFileSync(path, content);
    const change = planJsoncChange(path, [{ path: ["b", "c"], value: "é" }]);
    saveChange(change);
    return { outcome: change.outcome, bytes: readFileSync(path) };
  };

  test("are created, then left alone", () => {
    expect([edit("new/a.json").outcome, edit("new/a.json").outcome]).toEqual(["created", "unchanged"]);
    expect(readJsonc(join(folder, "new/a.json"))).toEqual({ b: { c: "é" } });
  });

  test("keep a byte order mark and comments in a code page, and UTF-16 becomes UTF-8", () => {
    expect(edit("bom.json", '\uFEFF{"a": 1}').bytes.toString()).toBe('\uFEFF{"a": 1, "b": {"c":"é"}}');
    expect(edit("wide.json", Buffer.from('\uFEFF{"a": 1}', "utf16le")).bytes.toString()).toBe(
      '{"a": 1, "b": {"c":"é"}}',
    );
    const comment = Buffer.from("/* \xcc\xee\xe9 */", "latin1");
    const { bytes } = edit("1251.json", Buffer.concat([comment, Buffer.from('{"a": 1}')]));
    expect(bytes).toEqual(Buffer.concat([comment, Buffer.from('{"a": 1, "b": {"c":"é"}}')]));
  });

  test("are reached through a symlink, even one whose target is missing", () => {
    symlinkSync("target.json", join(folder, "link.json"));
    edit("link.json");
    expect(lstatSync(join(folder, "link.json")).isSymbolicLink()).toBe(true);
    expect(existsSync(join(folder, "target.json"))).toBe(true);
  });

  test.each([
    ['{\n"a": 1\n"b": 2}', /bad\.json:3: .*comma/],
    ['{"b": []}', /bad\.json: "b" has no place for "c"/],
  ])("that make no sense stay as they are: %j", (content, message) => {
    expect(() => edit("bad.json", content)).toThrow(message);
    expect(readFileSync(join(folder, "bad.json"), "utf8")).toBe(content);
  });
});
