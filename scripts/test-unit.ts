// Runs the tests that are quick, and need no build and no agent CLI. Further arguments go to `bun test`.
// They are found by what they import, so a test needs no special name or folder.
import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { ROOT } from "./root.ts";

const NOT_UNIT = [
  "scripts/tools.ts", // The built product and the agent CLIs
  "test/support/programs.ts", // The system's programs
  "test/eval/repository.ts", // An eval is many reviews, each in a checkout of its own
].map((path) => join(ROOT, path));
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
  // Each run notes its times, and the next starts the slowest files first.
  const timings = join(ROOT, "node_modules/.cache/unit-test-timings.json");
  mkdirSync(dirname(timings), { recursive: true });
  const order = [`--timings=${timings}`, "--update-timings"];
  const args = ["test", "--parallel", ...order, "--only-failures", "--timeout=60000", ...process.argv.slice(2)];
  const tests = Bun.spawn([process.execPath, ...args, ...unitTests(join(ROOT, "test"))], {
    stdio: ["ignore", "inherit", "inherit"],
  });
  process.exit(await tests.exited);
}
