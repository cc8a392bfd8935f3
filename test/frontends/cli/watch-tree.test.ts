import { expect, test } from "bun:test";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { noiseFilter, watchTree } from "../../../src/frontends/cli/watch/tree.ts";
import { createRepository } from "../../repo/repository.ts";
import { until } from "../../support/sandbox.ts";

test("follows folders as they come, go and stop being ignored, and never enters an ignored one", async () => {
  await using box = await createRepository({
    ".gitignore": "build/\n*.o\n",
    "src/a.txt": "a\n",
    "build/x": "",
    "objects/a.o": "",
  });
  const seen = new Set();
  const errors = [];
  let changes = 0;
  const stop = await watchTree(
    { cwd: box.work, env: box.env },
    {
      platform: "linux",
      isNoise: (path) => !seen.add(path) || path.endsWith(".git"),
      onChange: () => changes++,
      onError: (error) => errors.push(error),
    },
  );
  const noticing = async (act) => {
    const before = changes;
    act();
    await until(() => changes > before);
  };
  /** Keeps writing, since a new folder is watched only a moment later. */
  const reaches = (path) => until(() => seen.has(box.write(path, String(Math.random()))), path);
  try {
    box.write("build/early", "x");
    await noticing(() => box.write("objects/new.c", "x"));
    await noticing(() => mkdirSync(join(box.work, "new/deep"), { recursive: true }));
    await reaches("new/deep/a.txt");
    rmSync(join(box.work, "src"), { recursive: true });
    await reaches("src/again.txt");
    expect(seen.has(join(box.work, "build/early"))).toBe(false);
    box.write(".gitignore", "");
    await reaches("build/late");
    expect(errors).toEqual([]);
  } finally {
    stop();
  }
});

test("build output, logs and saved runs are noise", () => {
  const isNoise = noiseFilter("/dist/app", ["/dist/app/runs", "/dist/app/out.md"], "mark");
  const noise = [
    ".git/index",
    "web/node_modules/a/b.js",
    "dist",
    "coverage/a",
    ".consilium/a",
    "a.tmp",
    "src/a.log",
    "runs/1/run.json",
    "out.md",
  ];
  const code = ["src/distance.ts", ".gitignore", ".consiliumignore", "runs.ts", "a.log.ts"];
  expect([...noise, ...code].filter((path) => isNoise(`/dist/app/${path}`))).toEqual(noise);
});

test("an editor's scratch files are noise, and sources with like names are not", () => {
  const isNoise = noiseFilter("/app", [], "mark");
  const scratch = ["a.ts~", ".a.ts.swp", ".a.ts.swo", "#a.ts#", ".#a.ts", "a.ts___jb_tmp___", ".DS_Store"];
  expect([...scratch, "a.swift", "a.swf", "~a.ts", "C#"].filter((name) => isNoise(`/app/src/${name}`))).toEqual(
    scratch,
  );
});
