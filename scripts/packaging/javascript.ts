// Builds the npm package's JavaScript, for Node 18.20+ and Deno, and the type declarations of its public modules.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { writeAtomically } from "../../src/platform/files.ts";
import { ROOT } from "../tools.ts";
import { LICENCES_FILE, packageLicences } from "./licences.ts";
import { scratchFolder } from "./scratch.ts";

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

const RELATIVE_IMPORT = /((?:from |import\(?\s?)")(\.[^"]+)\.ts"/g;

/** `sources` are paths from the root. Only what their types refer to is kept, laid out as under src/. */
async function emitDeclarations(sources: string[], folder: string): Promise<void> {
  using scratch = scratchFolder();
  const project = {
    extends: join(ROOT, "tsconfig.json"),
    compilerOptions: {
      noEmit: false,
      // Checking is the linter's job, and would double the time.
      noCheck: true,
      declaration: true,
      emitDeclarationOnly: true,
      rootDir: ROOT,
      outDir: scratch.path,
      types: [join(ROOT, "node_modules", "bun-types")],
    },
    include: sources.map((source) => join(ROOT, source)),
  };
  writeFileSync(join(scratch.path, "tsconfig.json"), JSON.stringify(project));
  await Bun.$`${process.execPath} ${join(ROOT, "node_modules/typescript/bin/tsc")} --project ${scratch.path}`;

  const reached = new Set(sources);
  for (const source of reached) {
    const name = source.replace(/\.ts$/, ".d.ts");
    const text = readFileSync(join(scratch.path, name), "utf8");
    for (const [, , path] of text.matchAll(RELATIVE_IMPORT)) reached.add(posix.join(source, "..", `${path}.ts`));
    // No public signature takes a platform, and naming that type would make consumers install @types/node.
    const portable = text.replace(RELATIVE_IMPORT, '$1$2.js"').replaceAll("NodeJS.Platform", "string");
    writeAtomically(join(folder, posix.relative("src", name)), portable);
  }
}
