import { expect, test } from "bun:test";
import fc from "fast-check";
import { findQuote } from "../../src/review/find-quote.ts";
import { lineFingerprint } from "../../src/review/fingerprint.ts";
import { createGrounder } from "../../src/review/ground.ts";
import { check } from "../support/property.ts";
import { AFTER, INJECTION, sampleBrief } from "../support/reviews.ts";

const FILES = { "src/users.js": AFTER, "users.js": "const old = 1;\n", "lib/text.js": 'rows.join("\\n");\nx\n' };

async function place(more, brief = sampleBrief()) {
  const ground = createGrounder(brief, {
    read: async (path) => (FILES[path] ? { text: FILES[path] } : { refused: "No" }),
  });
  const { file, match, unverified } = await ground({ ...INJECTION, ...more });
  return match ? `${file}:${match.anchor.line} ${match.anchor.kind}` : unverified;
}

const view = (texts) => texts.map((text, at) => ({ kind: "context", text, line: at + 1, inDiff: false }));

test.each([
  ["a wrong line", { line: 77 }],
  ["no line", { line: null }],
  ["other spacing", { quote: `return db.query( "SELECT * FROM users\n  WHERE name = '"+name` }],
  ["the number and sign", { quote: "+2|   return db.query(" }],
  ["backticks", { quote: "`return db.query(`" }],
  ["a fence", { quote: "```js\nreturn db.query(\n```" }],
  ["an ellipsis", { quote: `db.query("SELECT ... + name + "'")` }],
  ["several lines", { line: 2, quote: "findUser(db, name) {\r\n  return db.query(" }],
  [
    "both sides of the diff",
    { quote: `-  return db.query("SELECT * FROM users WHERE name = ?", [name]);\n+  return db.query("S` },
  ],
  ["a wrong folder, case and extension", { file: "lib/Users.ts" }],
  ["git's prefix", { file: "b/src/users.js" }],
  ["a Windows path", { file: ".\\src\\users.js" }],
  ["a path from a subfolder", { file: "users.js" }],
])("finds the line despite %s", async (_, more) => {
  expect(await place(more)).toBe("src/users.js:2 added");
});

test("takes an absolute path, and the name before a rename", async () => {
  const brief = sampleBrief();
  brief.change.root = "/repo";
  brief.change.files[0].oldPath = "src/people.js";
  expect(await place({ file: "/repo/src/users.js" }, brief)).toBe("src/users.js:2 added");
  expect(await place({ file: "src/people.js" }, brief)).toBe("src/users.js:2 added");
});

test("finds removed lines, unchanged files, and a backslash that the JSON lost", async () => {
  expect(await place({ quote: "assertName(name)", line: 9 })).toBe("src/users.js:2 removed");
  expect(await place({ file: "users.js", quote: "const old" })).toBe("users.js:1 context");
  expect(await place({ file: "lib/text.js", quote: 'join("\n")' })).toBe("lib/text.js:1 context");
});

test.each([
  [{ quote: "db.execute(sql)" }, "The quote is not in the file."],
  [{ quote: "scores.length ... db.query" }, "The quote is not in the file."],
  [{ quote: "e" }, "The quote is not in the file."],
  [{ quote: "..." }, "The quote is not in the file."],
  [{ quote: " " }, "No code is quoted."],
  [{ file: "src/admin.js" }, "There is no such file in the reviewed revision."],
  [{ file: "ers.js" }, "There is no such file in the reviewed revision."],
  [{ file: "" }, "No file is named."],
])("does not ground %p", async (more, why) => {
  expect(await place(more)).toBe(why);
});

test.each([
  ['"clean": "rm -rf \\"$OUT\\"/*"', 'rm -rf "$OUT"/*'],
  ['"pattern": "^\\\\d+\\u002f$"', "^\\d+/$"],
  ['"run": "cd out\\nrm -rf *"', "cd out\nrm -rf *"],
  ['<if test="a &lt; b &amp;&amp; c == &#39;x&#39;">', "a < b && c == 'x'"],
  ["run: 'echo ''$TITLE'' | sh'", "echo '$TITLE' | sh"],
  ["\trm -rf $$OUT/*", "rm -rf $OUT/*"],
  ['get("/q?s=a%20or%201%3D1")', "a or 1=1"],
  ['rm -rf "$OUT"/*', 'rm -rf \\"$OUT\\"/*'],
])("finds in %p its decoded form", (line, quote) => {
  expect(findQuote([view(["first", line])], quote, null).anchor.line).toBe(2);
  expect(findQuote([view(["first", line])], `${quote} now`, null)).toBeUndefined();
});

test("searches every block of a path", async () => {
  const block = (status, lines) => ({ path: "link", status, hunks: [{ oldStart: 1, newStart: 1, lines }] });
  const brief = sampleBrief();
  brief.change.files = [
    block("deleted", ["-checkAccess()"]),
    block("added", ["+/etc/passwd"]),
    block("modified", ["+later()"]),
  ];
  const places = ["checkAccess()", "/etc/passwd", "later()"].map((quote) => place({ file: "link", quote }, brief));
  expect(await Promise.all(places)).toEqual(["link:1 removed", "link:1 added", "link:1 added"]);
});

test("piped code is a file, but the message beside a diff is not", async () => {
  expect(await place({ file: "input" }, { parts: [], skipped: [], piped: AFTER })).toBe("stdin:2 context");
  expect(await place({ file: "input" }, sampleBrief({ piped: AFTER }))).toStartWith("There is no such file");
});

test("a very short quote must be the whole of the stated line", async () => {
  expect(await place({ file: "lib/text.js", quote: "x", line: 2 })).toBe("lib/text.js:2 context");
  expect(await place({ file: "lib/text.js", quote: "x", line: 1 })).toBe("The quote is not in the file.");
});

test("of equal lines the stated one wins, then a changed one", () => {
  const lines = view(Array.from({ length: 60 }, (_, at) => (at % 20 === 0 ? "close(file)" : "")));
  lines[40].kind = "added";
  expect([2, 21, 10, null].map((line) => findQuote([lines], "close(file)", line).anchor.line)).toEqual([1, 21, 41, 41]);
});

test("a fingerprint survives a move and new indentation, but not another file, an edit or a copy", () => {
  const print = (texts, line, file = "a.js") => lineFingerprint(file, findQuote([view(texts)], "eval(", line));
  const original = print(["eval(x)"], 1);
  expect(print(["// new", "", "\teval( x )"], 3)).toBe(original);
  const others = [print(["eval(x)"], 1, "b.js"), print(["eval(y)"], 1), print(["eval(x)", "eval(x)"], 2)];
  expect(new Set([original, ...others]).size).toBe(4);
  // Baselines hold this value.
  expect(original).toBe("511cc1513f8b2e0b");
});

test("any line of a file is found where it stands", () => {
  const text = fc.string({ unit: "grapheme" }).map((each) => `code${each}`);
  check(
    fc.property(fc.array(text, { minLength: 1 }), fc.nat(), (texts, pick) => {
      const at = pick % texts.length;
      expect(findQuote([view(texts)], texts[at], at + 1).anchor.line).toBe(at + 1);
      expect(findQuote([view(texts)], `${texts.join("")}more`, at + 1)).toBeUndefined();
    }),
  );
});
