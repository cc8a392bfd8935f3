import { expect, test } from "bun:test";
import { truncateSync } from "node:fs";
import { createRepository } from "./repository.ts";
import { GITHUB_TOKEN, numbered } from "./samples.ts";

const MB = 2 ** 20;
const of = (kind) => ({ change: { kind } });

/** It starts as text, and takes no room on the disk. */
function writeLarge(box, path, megabytes, start = numbered(2000)) {
  truncateSync(box.write(path, start), megabytes * MB);
}

test("files that are over the limit together are refused by their sizes", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  for (let at = 0; at < 20; at++) writeLarge(box, `logs/${at}.txt`, 30);
  for (const request of [{ files: ["logs"] }, of("uncommitted")])
    await expect(box.gather(request)).rejects.toThrow("20 files with 600 MB in all are over the limit of 32 MB");
});

test("a staged file over the limit is refused by its size, unless it is skipped", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  writeLarge(box, "dump.sql", 33);
  box.writeAll({ "a.txt": "b\n", "yarn.lock": GITHUB_TOKEN });
  box.git("add", "--all");
  await expect(box.gather(of("staged"))).rejects.toThrow("dump.sql has 33 MB, over the limit of 32 MB");

  box.write(".consiliumignore", "dump.sql\n");
  expect(await box.gather(of("staged"))).toMatchObject({
    paths: ["a.txt"],
    skipped: [{ file: "dump.sql", reason: "matches .consiliumignore" }, { file: "yarn.lock" }],
    secrets: [{ file: "yarn.lock" }],
    warnings: ["Too large or unreadable, so not searched for secrets: dump.sql."],
  });
});

test("binary and generated files do not count", async () => {
  await using box = await createRepository({ "a.txt": "a\n" });
  writeLarge(box, "model.dat", 500, "");
  writeLarge(box, "client.ts", 500, `// @generated\n${numbered(2000)}`);
  expect((await box.gather(of("uncommitted"))).skipped).toEqual([
    { file: "client.ts", reason: "generated" },
    { file: "model.dat", reason: "binary" },
  ]);
  expect((await box.gather({ files: ["a.txt", "model.dat"] })).paths).toEqual(["a.txt"]);
});

test("too many lines are refused, however short they are", async () => {
  await using box = await createRepository();
  const text = "\n".repeat(1_000_001);
  box.write("a.txt", text);
  for (const request of [{ piped: text }, { files: ["a.txt"] }, of("uncommitted")])
    await expect(box.gather(request)).rejects.toThrow("1,000,000 lines");
});
