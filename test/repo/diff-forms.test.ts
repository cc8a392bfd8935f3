import { afterAll, expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { UsageError } from "../../src/platform/errors.ts";
import { admitTask } from "../../src/repo/gather.ts";
import { check } from "../support/property.ts";
import { createRepository } from "./repository.ts";

const version = (word) => ({
  ".env": `GREETING=UNSENT-${word}\n`,
  "app.js": `start()\n  run("${word}")\n`,
  "private/my plan.md": `UNSENT title\n  UNSENT ${word}\nUNSENT end\n`,
  "z.js": `${word}()\n`,
});

const box = await createRepository({ ".consiliumignore": "/private/\n", ...version("old") });
box.commit(version("new"));
for (const word of ["old", "new"]) {
  for (const [path, text] of Object.entries(version(word))) box.write(join(box.root, word, path), text);
}
afterAll(() => box[Symbol.asyncDispose]());

const shell = (command) => Bun.spawnSync(["sh", "-c", command], { cwd: box.work, env: box.env }).stdout.toString();
const refusal = (error) => {
  if (error instanceof UsageError && error.message.includes('Make it again with "git diff"')) return "refused";
  throw error;
};
const asPiped = (piped) => box.gather({ piped }).catch(refusal);
const asTask = (task) => admitTask(task, { cwd: box.work, env: box.env }).catch(refusal);
const asFile = (text) => box.gather({ files: [box.write(join(box.root, "saved.txt"), text), "z.js"] });

const SVN = String.raw`sed -E '/^index /d; s|^diff --git a/(.*) b/.*|Index: \1\n=========|; s|^(---\|\+\+\+) [ab]/([^\t]*).*|\1 \2\t(revision 1)|'`;
const HG = String.raw`sed -E '/^index /d; s|^diff --git a/(.*) b/.*|diff -r 0123456789ab \1|'`;

test.each([
  ["git diff HEAD~", "read"],
  ["git diff HEAD~ --color=always", "read"],
  ["git diff HEAD~ --no-prefix", "read"],
  ["git diff HEAD~ --src-prefix=before/x/ --dst-prefix=after/y/", "read"],
  ["git diff HEAD~ -R -U0", "read"],
  ["git -c diff.mnemonicPrefix diff HEAD~", "read"],
  ["git show --stat -p", "read"],
  ["git format-patch -1 --stdout", "read"],
  ["diff -ru ../old ../new", "read"],
  ["git diff --no-index ../old ../new", "read"],
  [`git diff HEAD~ | ${SVN}`, "read"],
  [`git diff HEAD~ | ${HG}`, "read"],
  ["git diff HEAD~ --word-diff", "refused"],
  ["git diff HEAD~ --word-diff=porcelain", "refused"],
  ["git diff HEAD~ --color-words", "refused"],
  ["git diff HEAD~ --output-indicator-new='>' --output-indicator-old='<'", "refused"],
  ["git diff HEAD~ --line-prefix='> '", "refused"],
  ["git log -1 -p --graph", "refused"],
  ["git diff HEAD~ | sed 's/^/    /'", "refused"],
  ["diff -rc ../old ../new", "refused"],
  ["diff -r ../old ../new", "refused"],
  ["diff -ry ../old ../new", "refused"],
  ["git diff HEAD~ -- app.js; diff -c ../old/private/* private/*", "refused"],
])("%s is %s, and gets nothing past the rules", async (command, outcome) => {
  const text = shell(command);
  expect(text).toContain("UNSENT");
  const piped = await asPiped(text);
  if (outcome === "refused") expect(piped).toBe("refused");
  else expect(piped.paths).toContainEqual(expect.stringMatching(/app\.js$/));
  expect(JSON.stringify([piped, await asTask(text), await asFile(text)])).not.toContain("UNSENT");
});

test("a merge's combined diff is held to the rules", async () => {
  const hunk = (word) => `@@@ -1,1 -1,1 +1,1 @@@\n- ${word} a\n -${word} b\n++${word} c\n`;
  const file = (path, word) => `diff --cc ${path}\nindex 1,2..3\n--- a/${path}\n+++ b/${path}\n${hunk(word)}`;
  const text = file("private/a.md", "UNSENT") + file("app.js", "code");
  const piped = await asPiped(text);
  expect(piped.paths).toEqual(["app.js"]);
  expect(JSON.stringify([piped, await asTask(text)])).not.toContain("UNSENT");
});

test("a diff that names no file is refused, and a log that quotes one is not", async () => {
  const nameless = shell("diff ../old/private/* private/*");
  expect(await asPiped(nameless)).toBe("refused");
  const log = `${"ok\n".repeat(20)}--- expected\n+++ actual\n- 1\n+ 2\n`;
  expect([(await asPiped(log)).piped, (await asTask(log)).text]).toEqual([log, log]);
});

test("no damage to a diff's hunks lets an ignored line through", () => {
  const lines = shell("git diff HEAD~ -- app.js private z.js").split("\n");
  const inHunks = lines.flatMap((line, at) => (/^(?:diff|index|---|\+\+\+) /.test(line) ? [] : at));
  const damage = fc.constantFrom(
    () => [],
    (line) => [line, line],
    (line) => ["", line],
    (line) => [line.slice(1)],
    (line) => [line.replace(/,\d/g, ",9")],
  );
  return check(
    fc.asyncProperty(fc.constantFrom(...inHunks), damage, async (at, change) => {
      const text = lines.toSpliced(at, 1, ...change(lines[at])).join("\n");
      expect(JSON.stringify(await asPiped(text))).not.toContain("UNSENT");
    }),
    60,
  );
});
