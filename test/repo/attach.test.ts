import { expect, test } from "bun:test";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createRepository } from "./repository.ts";
import { GITHUB_TOKEN } from "./samples.ts";

test("attaches paths, folders and globs once each, with the rules above them", async () => {
  await using box = await createRepository({
    ".gitignore": "built.ts\n",
    ".consiliumignore": "private.ts\n",
    "AGENTS.md": `Root rules ${GITHUB_TOKEN}`,
    "other/AGENTS.md": "Other rules",
    "src/CLAUDE.md": "Source rules",
    "src/[id].ts": Buffer.from("\uFEFFone\r\ntwo\r\n", "utf16le"),
    "src/deep/b.ts": `use(${GITHUB_TOKEN})`,
    "src/deep/c.dat": new Uint8Array([0, 1, 2]),
    "src/built.ts": "x",
    "src/private.ts": "x",
    "src/node_modules/x.ts": "x",
    "yarn.lock": "locked",
  });
  symlinkSync("AGENTS.md", join(box.work, "CLAUDE.md"));
  symlinkSync("../.git/config", join(box.work, "src/AGENTS.md"));
  const gathered = await box.gather(
    { files: ["[id].ts", "**/*.ts", "deep", "../yarn.lock"] },
    { cwd: join(box.work, "src") },
  );
  expect(gathered).toMatchObject({
    attached: [
      { path: "src/[id].ts", text: "one\ntwo\n" },
      { path: "src/deep/b.ts", text: "use([MASKED:github#1])" },
      { path: "yarn.lock", text: "locked" },
    ],
    rules: [
      { path: "AGENTS.md", text: "Root rules [MASKED:github#1]" },
      { path: "src/CLAUDE.md", text: "Source rules" },
    ],
    warnings: [
      "Not attached: src/private.ts (matches .consiliumignore), src/deep/c.dat (binary).",
      "Masked 1 possible secret in src/deep/b.ts.",
    ],
  });
});

test("a submodule does not let ignored files be attached, be they its own or the project's", async () => {
  await using library = await createRepository({ ".gitignore": "local.py\n", "a.py": "a" });
  await using box = await createRepository({ ".gitignore": "private/\n", "main.py": "m", "private/notes.py": "p" });
  box.git("-c", "protocol.file.allow=always", "submodule", "add", library.work, "lib");
  box.write("lib/local.py", "l");
  const { attached } = await box.gather({ files: ["**/*.py"] });
  expect(attached.map(({ path }) => path).sort()).toEqual(["lib/a.py", "main.py"]);
});

test("refuses what it cannot or may not attach", async () => {
  await using box = await createRepository({ ".gitignore": "*.log\n", "a.log": "x" });
  symlinkSync(join(box.home, ".gitconfig"), join(box.work, "link"));
  const attach = (pattern) => box.gather({ files: [pattern] }, { confined: true });
  await expect(attach("nope.ts")).rejects.toThrow("there is no such file");
  await expect(attach("*.rs")).rejects.toThrow("it matches no file");
  await expect(attach("*.log")).rejects.toThrow("git ignores every file");
  for (const pattern of ["link", "../home/.gitconfig", "../home/.git*"])
    await expect(attach(pattern)).rejects.toThrow("outside the workspace");
  expect((await attach("a.log")).paths).toEqual(["a.log"]);
});

test("piped text and named files need no git that works", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  chmodSync(box.write(`${box.home}/git`, "#!/bin/sh\nexit 127\n"), 0o755);
  const gathered = await box.gather(
    { piped: `log \x1b[31m${GITHUB_TOKEN}\x1b[0m\r\n@@ -1 is no diff`, files: ["a.txt"] },
    { env: { PATH: box.home } },
  );
  expect(gathered).toMatchObject({
    piped: "log [MASKED:github#1]\n@@ -1 is no diff",
    change: undefined,
    paths: ["a.txt"],
  });
  expect((await box.gather({ piped: " \n" })).isEmpty).toBe(true);
});
