// Runs a script with the pinned Bun, installing the dependencies first if they are missing or stale.
// Plain JavaScript, because on a fresh machine there is only Node.
import { spawn, spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = dirname(dirname(fileURLToPath(import.meta.url)));
const modifiedAt = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

const installedAt = modifiedAt("node_modules/.package-lock.json");
// An install runs `prepare`, which comes here again.
const isStale = process.env.npm_lifecycle_event !== "prepare" && installedAt < modifiedAt("package-lock.json");

if (installedAt === 0 || isStale) {
  // npm reports on stderr here, so that `npm start -- --json` keeps a clean stdout.
  const options = { cwd: root, stdio: ["ignore", 2, 2], shell: process.platform === "win32" };
  // Under `npm install -g GIT_URL`, npm's variables would make this install global too.
  const here = ["--global=false", "--location=project"];
  // The warnings are of test tools that ask for a newer Node, and run on Bun.
  const quiet = ["--no-audit", "--no-fund", "--loglevel=error"];
  const install = spawnSync("npm", ["ci", "--include=dev", ...here, ...quiet], options);
  if (install.status !== 0) process.exit(install.status ?? 1);
}

const PATH = `${join(root, "node_modules", ".bin")}${delimiter}${process.env.PATH}`;
const bun = spawn(join(root, "node_modules", "bun", "bin", "bun.exe"), process.argv.slice(2), {
  cwd: root,
  stdio: "inherit",
  env: { ...process.env, PATH },
});
// The terminal sends Ctrl+C to the whole group, so the script has it already.
process.on("SIGINT", () => {});
process.on("SIGTERM", () => bun.kill("SIGTERM"));
bun.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
