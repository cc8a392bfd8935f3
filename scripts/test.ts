// Installs the real CLIs, builds, and runs one suite, or with `ci` all but `full` and `windows`.
// Further arguments go to `bun test`.
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { packTarball } from "./packaging/tarball.ts";
import { installTools, ROOT, TEST_TOOLS } from "./tools.ts";

/** These need more than Node, npm and git, or take long, so each runs only when it is named. */
const ON_REQUEST = ["browser", "workflows", "shells", "full", "windows"];

const args = process.argv.slice(2);
const suite = [...ON_REQUEST, "ci"].includes(args[0] ?? "") ? args.shift() : undefined;
const allBut = (names: string[]) => readdirSync(join(ROOT, "test")).filter((name) => !names.includes(name));
const folders = suite === "ci" ? allBut(["full", "windows"]) : suite ? [suite] : allBut(ON_REQUEST);
const named = args.some((arg) => arg.includes("test/"));
const paths = named ? [] : folders.filter((name) => name !== "support").map((name) => `./test/${name}`);

/** Gives the tarball. It is packed once here, since each test file runs in a process of its own. */
async function buildAndPack(): Promise<string> {
  await Bun.$`${process.execPath} scripts/build.ts`;
  return packTarball(join(ROOT, "dist"));
}

const [CONSILIUM_TEST_TARBALL] = await Promise.all([buildAndPack(), installTools(TEST_TOOLS)]);
// One worker more than there are cores, since a test spends part of its time waiting for a process or a retry.
const workers = availableParallelism() + 1;
const timeout = suite === "full" ? 3_600_000 : 180_000;
const tests = Bun.spawn(
  [process.execPath, "test", `--parallel=${workers}`, `--timeout=${timeout}`, ...args, ...paths],
  {
    env: { ...process.env, CONSILIUM_TEST_TARBALL },
    stdio: ["ignore", "inherit", "inherit"],
  },
);
process.exit(await tests.exited);
