// Writes the type declarations of the package's public modules.
import { readFileSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { writeAtomically } from "../../src/platform/files.ts";
import { ROOT } from "../tools.ts";
import { scratchFolder } from "./scratch.ts";

const RELATIVE_IMPORT = /((?:from |import\(?\s?)")(\.[^"]+)\.ts"/g;

/** `sources` are paths from the root. Only what their types refer to is kept, laid out as under src/. */
export async function emitDeclarations(sources: string[], folder: string): Promise<void> {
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
