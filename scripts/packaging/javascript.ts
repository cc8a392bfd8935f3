// Bundles the npm package's JavaScript, for Node 18.20+ and Deno.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../tools.ts";
import { emitDeclarations } from "./declarations.ts";
import { LICENCES_FILE, packageLicences } from "./licences.ts";

const MODULES = { index: "src/index.ts", mcp: "src/frontends/mcp/index.ts", plugin: "src/frontends/plugin/index.ts" };
const PROGRAMS = {
  cli: "src/frontends/cli/main.ts",
  wrapper: "src/wrapper/main.ts",
  "wrapper-mcp": "src/wrapper/mcp.ts",
};

export async function buildJavaScript(folder: string): Promise<void> {
  // Chunks are named by their content, so those of an earlier build would pile up and be packed.
  const stale = existsSync(folder) ? [...new Bun.Glob("*.js").scanSync(folder)] : [];
  for (const name of [...stale, "types"]) rmSync(join(folder, name), { recursive: true, force: true });

  // Bun names an output after its source, and ours are nearly all index.ts or main.ts, so each gets a stand-in.
  const standIns = Object.fromEntries([
    ...Object.entries(MODULES).map(([name, source]) => [join(ROOT, `${name}.js`), reExport(source)]),
    ...Object.entries(PROGRAMS).map(([name, source]) => [join(ROOT, `${name}.js`), launch(source)]),
  ]);
  const { metafile } = await Bun.build({
    entrypoints: Object.keys(standIns),
    files: standIns,
    root: ROOT,
    outdir: folder,
    // One flat folder: the wrapper finds its neighbours by import.meta.url, whichever chunk it lands in.
    naming: { entry: "[name].js", chunk: "chunk-[hash].js" },
    target: "node",
    splitting: true,
    minify: true,
    metafile: true,
  });
  writeFileSync(join(folder, LICENCES_FILE), packageLicences(Object.keys(metafile.inputs)));
  await emitDeclarations(Object.values(MODULES), join(folder, "types"));
}

function reExport(source: string): string {
  // Bun.Transpiler's scan would try to run the file's macros, and cannot resolve them.
  const hasDefault = /^export default /m.test(readFileSync(join(ROOT, source), "utf8"));
  const names = hasDefault ? ["*", "{ default }"] : ["*"];
  return names.map((name) => `export ${name} from "./${source}";`).join("\n");
}

function launch(source: string): string {
  return `#!/usr/bin/env node\nimport "./${source}";`;
}
