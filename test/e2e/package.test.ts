import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { publint } from "publint";
import { name } from "../../package.json" with { type: "json" };
import { ROOT } from "../../scripts/tools.ts";
import { packedPackage } from "../support/package.ts";

test("publint has nothing to say", async () => {
  const tarball = await Bun.file((await packedPackage()).tarball).arrayBuffer();
  expect((await publint({ pack: { tarball }, level: "suggestion" })).messages).toEqual([]);
});

test("the package is small, runs no script and holds no path of the machine that built it", async () => {
  const { tarball, folder } = await packedPackage();
  expect(statSync(tarball).size).toBeLessThan(1_500_000);
  const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  expect(manifest.scripts).toBeUndefined();
  expect(Object.keys(manifest.dependencies)).toEqual(["valibot"]);
  const files = [...new Bun.Glob("**").scanSync({ cwd: folder, absolute: true })];
  expect(files.filter((file) => readFileSync(file, "utf8").includes(join(ROOT, "node_modules")))).toEqual([]);
});

test("it carries the licences of bundled code, and of nothing else", async () => {
  const licences = readFileSync(join((await packedPackage()).folder, "dist", "THIRD-PARTY-LICENSES.txt"), "utf8");
  const packages = [...licences.matchAll(/^(\S+) [\d.]+ \(.+\)\n=/gm)].map(([, name]) => name);
  expect(packages).toEqual(expect.arrayContaining(["@modelcontextprotocol/sdk", "citty", "valibot"]));
  expect(packages).not.toContain("fast-check");
  expect(licences).toContain("Permission is hereby granted");
});

test("OpenCode loads at most 30 KB of the plugin before its first use", async () => {
  const dist = join((await packedPackage()).folder, "dist");
  const loaded = new Set([join(dist, "plugin.js")]);
  for (const file of loaded) {
    for (const { kind, path } of new Bun.Transpiler({ loader: "js" }).scanImports(readFileSync(file))) {
      if (kind === "import-statement" && path.startsWith(".")) loaded.add(join(dist, path));
    }
  }
  expect([...loaded].reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThanOrEqual(30_000);
});

test("the types of every entry resolve in a project that has only the package", async () => {
  const { project } = await packedPackage();
  const source = `
    import { type ConsiliumResult, runConsilium } from "${name}";
    export * as mcp from "${name}/mcp";
    export { default as plugin } from "${name}/plugin";
    export { default as server } from "${name}/server";
    const result: ConsiliumResult = await runConsilium("A task", { experts: [{ name: "arch" }] });
    export const wrongResult: number = result.chair.text;
    runConsilium("A task", { maxCost: "much" });
  `;
  writeFileSync(join(project, "consumer.ts"), source);
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--target", "es2022", "--pretty", "false"];
  const tsc = join(ROOT, "node_modules", ".bin", "tsc");
  const { stdout } = spawnSync(tsc, [...flags, "consumer.ts"], { cwd: project, encoding: "utf8" });
  // The last two lines are wrong on purpose: types that had decayed to `any` would let them through.
  expect(stdout.match(/^\S+\(\d+/gm), stdout).toEqual(["consumer.ts(7", "consumer.ts(8"]);
});
