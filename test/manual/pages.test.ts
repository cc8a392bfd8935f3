import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, dirname, join, normalize } from "node:path";
import { generatedFiles } from "../../scripts/generate.ts";
import { ROOT } from "../../scripts/tools.ts";
import { ERROR_CODES } from "../../src/platform/errors.ts";
import { commandsOf, failingCommands, PAGES, tokensOf } from "../support/manual.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");

/** As GitHub makes them. */
const anchorsOf = (page) =>
  tokensOf(page, "heading").map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );

function linksOf(page) {
  const pictures = [...read(page).matchAll(/<img src="([^"]+)"/g)].map(([, source]) => source);
  return [...tokensOf(page, "link", "image").map(({ href }) => href), ...pictures]
    .filter((href) => !/^https?:/.test(href))
    .map((href) => {
      const [path, anchor] = decodeURI(href).split("#");
      return { href, anchor, target: path ? normalize(join(dirname(page), path)) : page };
    });
}

test.each(PAGES)("the links of %s lead somewhere", (page) => {
  const broken = linksOf(page).filter(
    ({ target, anchor }) => !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken.map(({ href }) => href)).toEqual([]);
});

test("the README leads to every page", () => {
  const linked = linksOf("README.md").map(({ target }) => target);
  expect(PAGES.slice(1).filter((page) => !linked.includes(page))).toEqual([]);
});

test.each(["docs/README.ru.md", "docs/README.zh.md"])("%s has the README's commands, figures and links", (page) => {
  const withoutTasks = (each) => commandsOf(each).map((line) => line.replace(/"[^"]*"/g, ""));
  const figures = (each) =>
    read(each)
      .match(/\b\d+\.\d+\b/g)
      ?.sort();
  const targets = (each) =>
    linksOf(each)
      .map(({ target }) => target)
      .filter((target) => !target.includes("README"));
  for (const partOf of [withoutTasks, figures, targets]) expect(partOf(page)).toEqual(partOf("README.md"));
});

test("the generated files are current; `npm run generate` rewrites them", async () => {
  for (const [path, content] of Object.entries(await generatedFiles())) expect(read(path)).toBe(content);
});

test("the page on errors has every code, and its headings are real messages", () => {
  const source = [...new Bun.Glob("src/**/*.ts").scanSync(ROOT)].map(read).join("\n");
  const messages = tokensOf("docs/errors.md", "heading").filter(({ depth }) => depth === 3);
  expect(
    messages.flatMap(({ text }) => text.slice(1, -1).split("…")).filter((piece) => !source.includes(piece)),
  ).toEqual([]);
  expect(ERROR_CODES.filter((code) => !read("docs/errors.md").includes(`\`${code}\``))).toEqual([]);
});

test("the binary accepts the flags of every command in the manual", async () => {
  await using box = await createSandbox({ opencode: false });
  const calls = new Set(PAGES.flatMap(commandsOf).map((line) => /consilium [^>)]*/.exec(line)[0]));
  const env = { PATH: dirname(BINARY) + delimiter + box.env.PATH };
  const script = [...calls].map((call) => `${call} --version`).join("\n");
  const { stdout, stderr } = await box.run(["-c", script], { program: "bash", env });
  expect([stderr, stdout.trim().split("\n").length]).toEqual(["", calls.size]);
});

test("the README's commands run", async () => {
  expect(await failingCommands("README.md", "scripted")).toEqual([]);
});
