// `--report lines` in real Vim's quickfix list, and against the manual's problem matcher for VS Code.

import { expect, test } from "bun:test";
import { join } from "node:path";
import { tokensOf } from "../support/manual.ts";
import { AFTER, BEFORE, DIVISION, INJECTION, reply } from "../support/reviews.ts";
import { BINARY } from "../support/sandbox.ts";
import { createScriptedRepository } from "../support/scripted.ts";

const FINDINGS = [
  { ...INJECTION, claim: "SQL injection.\nother.js:9:1: error: a second line" },
  { ...DIVISION, file: "my lib/math.js", severity: "low", claim: 'It prints "NaN" for length 0: see f(3): no' },
];

async function project() {
  const box = await createScriptedRepository({ "src/users.js": BEFORE }, { script: () => reply(...FINDINGS) });
  box.write("consilium.config.json", { chair: { model: "mock:chair" } });
  box.write("src/users.js", AFTER);
  box.write("my lib/math.js", AFTER);
  box.write("logo.png", Buffer.alloc(200));
  return box;
}

const MODELS = ["-m", "mock:a/gpt-5,mock:b/claude-opus"];
const REVIEW = ["review", ...MODELS, "--report", "lines"];

test.each([".", "src"])("Vim, with its default settings, jumps to each finding from the folder %s", async (folder) => {
  await using box = await project();
  const listFile = join(box.root, "list.json");
  const entry = "{_, e -> [fnamemodify(bufname(e.bufnr), ':p'), e.lnum, trim(e.text)]}";
  for (const command of [REVIEW, ["findings", "--report", "lines"]]) {
    const script = box.write(
      join(box.root, "script.vim"),
      `let &makeprg = '${BINARY} ${command.join(" ")}'
       silent make
       let entries = map(filter(getqflist(), 'v:val.valid'), ${entry})
       call writefile([json_encode({'entries': entries, 'cursor': getline('.')})], '${listFile}')
       qall!`,
    );
    await box.run(["-u", "NONE", "-N", "-i", "NONE", "-es", "-S", script], {
      program: "vim",
      cwd: join(box.work, folder),
    });
    const { entries, cursor } = JSON.parse(box.read(listFile));
    expect(entries).toEqual([
      [join(box.work, "src/users.js"), 2, expect.stringMatching(/^error: SQL injection\. other.* \[F\w{6}\]$/)],
      [join(box.work, "my lib/math.js"), 6, expect.stringMatching(/^warning: It prints "NaN"/)],
    ]);
    expect(cursor).toContain(INJECTION.quote);
  }
});

test("the manual's task for VS Code takes each finding, and nothing else", async () => {
  const block = tokensOf("docs/review.md", "code").find(({ text }) => text.includes("problemMatcher"));
  const [{ command, problemMatcher }] = JSON.parse(block.text).tasks;
  const { regexp, ...groups } = problemMatcher.pattern;

  await using box = await project();
  const { stdout, stderr } = await box.run([...command.split(" ").slice(1), ...MODELS]);
  const matches = `${stdout}${stderr}`.split("\n").map((line) => new RegExp(regexp).exec(line));
  const problems = matches
    .filter((match) => match !== null)
    .map((match) => Object.fromEntries(Object.entries(groups).map(([field, group]) => [field, match[group]])));

  const [injection, division] = [/^SQL injection/, /^It prints "NaN"/].map((claim) => expect.stringMatching(claim));
  const code = expect.stringMatching(/^F[0-9a-f]{6}$/);
  expect(problems).toEqual([
    { file: "src/users.js", line: "2", column: "1", severity: "error", message: injection, code },
    { file: "my lib/math.js", line: "6", column: "1", severity: "warning", message: division, code },
  ]);
  expect(stdout).toContain("consilium: note: Not reviewed: logo.png");
});
