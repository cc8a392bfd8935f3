// Runs the tests that need no build and no agent CLI. Further arguments go to `bun test`.
// They are found by what they import, so a test needs no special name or folder.
import { readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ROOT } from "./root.ts";

/** Tests reach the built product and the agent CLIs through the first file, and the system's programs through the second. */
const NOT_UNIT = ["scripts/tools.ts", "test/support/programs.ts"].map((path) => join(ROOT, path));
const transpiler = new Bun.Transpiler({ loader: "ts" });

export function unitTests(folder: string): string[] {
  return [...new Bun.Glob("**/*.test.ts").scanSync({ cwd: folder, absolute: true })].filter(isUnitTest).sort();
}

function isUnitTest(test: string): boolean {
  // A Set's loop also visits what is added on the way.
  const reached = new Set([test]);
  for (const file of reached) {
    if (NOT_UNIT.includes(file)) return false;
    if (file.startsWith(join(ROOT, "src"))) continue;
    for (const { path } of transpiler.scanImports(readFileSync(file))) {
      if (path.endsWith(".ts")) reached.add(resolve(dirname(file), path));
    }
  }
  return true;
}

if (import.meta.main) {
  const args = ["test", "--parallel", "--only-failures", "--timeout=60000", ...process.argv.slice(2)];
  const tests = Bun.spawn([process.execPath, ...args, ...unitTests(join(ROOT, "test"))], {
    stdio: ["ignore", "inherit", "inherit"],
  });
  process.exit(await tests.exited);
}
