import { expect, test } from "bun:test";
import { structuredPatch } from "diff";
import fc from "fast-check";
import { hunkLines } from "../../src/repo/brief.ts";
import { definitionsOf, functionAround } from "../../src/repo/code-shape.ts";
import { applyHunks } from "../../src/repo/snapshot-source.ts";
import { reframe } from "../../src/repo/whole-functions.ts";
import { check } from "../support/property.ts";

const DEFINITIONS = {
  C: "/* Loads. */\nstatic int load(int a,\n                int b)\n{\n#ifdef X\n  x();\n#endif\nout:\n  return 1;\n}",
  "C, with the type above": "static int\nload(int a)\n{\n  return 1;\n}",
  "a macro": "#define load(x) \\\n  do { x; } while(0)",
  "a struct": "struct load {\n  int a;\n};",
  "a typedef": "typedef enum {\n  ONE\n} load;",
  Go: "// load loads.\nfunc (s *Store) load(\n\ta int,\n) error {\n\tq := `\nSELECT 1\n`\n\treturn nil\n}",
  Python: '    @cached\n    def load(\n        self,\n    ):\n        """Text\nat the margin\n"""\n\n        return 1',
  Rust: "    #[inline]\n    pub(crate) fn load<T>(a: T)\n    where\n        T: Copy,\n    {\n        go();\n    }",
  "a method": "  async load(a: string): Promise<void> {\n    go();\n  }",
  "an arrow": "export const load = (a) => {\n  go();\n};",
  "a constant": "load = {\n    'a': 1,\n}",
  fish: "function load --description 'Loads'\n    if true\n        go\n    end\nend",
};

test.each(Object.entries(DEFINITIONS))("the definition in %s is found whole", (_, definition) => {
  const indent = definition.match(/^ */)[0];
  const lines = ["other();", "", ...definition.split("\n"), "", `${indent}def next():`, `${indent}  load(1)`];
  const found = definitionsOf("load", lines).map(({ first, last }) => lines.slice(first, last + 1).join("\n"));
  expect(found).toEqual([definition]);
});

test("a use is no definition", () => {
  const uses = ["load(1);", "  struct load *a;", "  if (load(a)) {", "import load", "int loader(void)", "// def load"];
  expect(definitionsOf("load", uses)).toEqual([]);
});

test("a line belongs to its method and not to the class, and a comment to what follows it", () => {
  const lines = "class A:\n  def one():\n    a()\n\n  # Two.\n  def two():\n    b()\nrun()".split("\n");
  expect([2, 4, 6, 7].map((line) => functionAround(lines, line))).toEqual([
    { first: 1, last: 2 },
    { first: 4, last: 6 },
    { first: 4, last: 6 },
    undefined,
  ]);
});

test("hunks that follow the functions hold the same change, and undoing them gives the old version", () => {
  const line = fc.constantFrom("def f():", "int g(void)", "{", "}", "  a();", "    b();", "", "# c", "x = `", "end");
  const text = fc.array(line, { minLength: 1, maxLength: 80, size: "max" });
  const edit = fc.tuple(fc.nat(80), fc.nat(3), fc.array(line, { maxLength: 3 }));
  const whole = (lines) => lines.map((each) => `${each}\n`).join("");
  const changed = (hunks) => [...hunkLines(hunks)].filter(({ kind }) => kind !== "context");
  check(
    fc.property(text, fc.array(edit, { maxLength: 4 }), (before, edits) => {
      const after = [...before];
      for (const [at, count, added] of edits) after.splice(at, count, ...added);
      const { hunks } = structuredPatch("", "", whole(before), whole(after), "", "", { context: 2 });
      const shown = reframe(hunks, after);
      expect(changed(shown)).toEqual(changed(hunks));
      expect(applyHunks(whole(after), { hunks: shown }, "before")).toBe(whole(before));
    }),
  );
});
