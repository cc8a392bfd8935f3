import { expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { tmpdir } from "node:os";
import fc from "fast-check";
import { estimateTokens } from "../../src/platform/prompt.ts";
import { admitChange } from "../../src/repo/admit-change.ts";
import { ContentFilter } from "../../src/repo/content-filter.ts";
import { fitBrief } from "../../src/repo/fit.ts";
import { changeSection, shownSize, splitSection } from "../../src/repo/sections.ts";
import { check } from "../support/property.ts";
import { createRepository } from "./repository.ts";
import { numbered } from "./samples.ts";

const NOTHING = { isEmpty: false, paths: [], attached: [], rules: [], skipped: [], secrets: [], warnings: [] };

test("a part shows numbered lines, the code around them, the rules and what is not shown", async () => {
  await using box = await createRepository({ "AGENTS.md": "No globals.", "a.ts": numbered(60) });
  box.writeAll({ "a.ts": numbered(60).replace("line 30", "</diff>"), "yarn.lock": "x\n" });
  const { parts } = fitBrief(await box.gather({ change: { kind: "uncommitted" } }), 10_000);
  expect(parts.map(({ files }) => files)).toEqual([["a.ts"]]);
  const [{ text }] = parts;
  expect(text).toMatch(/<(rules-\w{16}) name="AGENTS.md">\nNo globals.\n<\/\1>/);
  expect(text).toMatch(/<(diff-\w{16}) name="a.ts">\n\(modified\)\n@@\n 15\| line 15\n.* 45\| line 45\n<\/\1>$/s);
  expect(text).toContain(" 29| line 29\n-30| line 30\n+30| </diff>\n 31| line 31");
  expect(text).toContain('"yarn.lock" added, not shown: lockfile');
});

test("a change of 350 files is split, with each file whole in one part", async () => {
  await using box = await createRepository();
  const paths = Array.from({ length: 350 }, (_, at) => `f${1000 + at}.ts`);
  for (const path of paths) box.write(path, numbered(10, path));
  box.git("add", "--all");
  const { parts } = fitBrief(await box.gather({ change: { kind: "staged" } }), 8000);
  expect(parts.flatMap(({ files }) => files)).toEqual(paths);
  expect(parts[1].text).toContain(`This is part 2 of ${parts.length}.`);
  for (const { text } of parts.slice(0, -1)) expect(estimateTokens(text)).toBeWithin(7500, 8001);
});

const line = fc
  .tuple(fc.constantFrom("a", "é", "語", "😀", " "), fc.oneof(fc.nat(40), fc.nat(2500)))
  .map(([letter, count]) => letter.repeat(count));

test("every part fits, and together they hold every line once", () =>
  check(
    fc.property(
      fc.array(fc.array(line, { minLength: 1 }), { minLength: 1, maxLength: 5 }),
      line,
      fc.integer({ min: 600, max: 4000 }),
      (contents, rules, room) => {
        const files = contents.map((lines, at) => ({
          path: `f${at}`,
          status: "added",
          hunks: [{ oldStart: 1, newStart: 1, lines: lines.map((text) => `+${text}`) }],
        }));
        const { parts } = fitBrief(
          { ...NOTHING, change: { files }, rules: [{ path: "AGENTS.md", text: rules }] },
          room,
        );
        const shown = contents.map(() => []);
        for (const { text } of parts) {
          expect(estimateTokens(text)).toBeLessThanOrEqual(room);
          for (const [, file, body] of text.matchAll(/<diff-\w+ name="f(\d)">([^<]*)</g)) {
            for (const [, number, piece] of body.matchAll(/^\+(\d+)\| (.*)$/gm))
              shown[file][number - 1] = (shown[file][number - 1] ?? "") + piece;
          }
        }
        expect(shown).toEqual(contents);
      },
    ),
  ));

test("says so when the rules are cut, and refuses a window with no room", () => {
  const gathered = { ...NOTHING, piped: "text", rules: [{ path: "AGENTS.md", text: numbered(1000) }] };
  expect(fitBrief(gathered, 1000).warnings).toEqual([
    "The repository's rules were cut to a quarter of the context window: AGENTS.md.",
  ]);
  expect(fitBrief(gathered, Number.POSITIVE_INFINITY).parts[0].text).toContain("line 1000");
  for (const room of [50, -50]) expect(() => fitBrief(gathered, room)).toThrow("leaves no room");
  expect(fitBrief({ ...NOTHING, isEmpty: true }, 0).parts).toEqual([]);
});

test("the least size of a diff allows for the data that masking takes out", async () => {
  const data = Array.from({ length: 50 }, (_, at) => `+"${createHash("sha512").update(`${at}`).digest("base64")}",`);
  const file = { path: "data.js", status: "added", hunks: [{ oldStart: 1, newStart: 1, lines: data }] };
  const filter = new ContentFilter({ root: tmpdir(), cwd: tmpdir(), env: {}, isIgnored: () => false });
  const { files } = await admitChange(filter, [file]);
  const [shown] = splitSection(changeSection(files[0]), 1e6);
  expect(shownSize(file).least).toBeLessThan(shown.length);
  expect(shownSize(file).likely).toBeGreaterThan(2 * shown.length);
});
