// Runs test/windows against consilium.exe: natively on Windows, and under Wine on Linux.
// Further arguments go to `bun test`.
import { join } from "node:path";
import { compileBinary } from "./packaging/binary.ts";
import { installTools, ROOT, WINDOWS_TOOLS } from "./tools.ts";
import { prepareWine, underWine } from "./wine/wine.ts";

const args = process.argv.slice(2);
const paths = args.some((arg) => arg.includes("test/")) ? [] : ["./test/windows"];
const testArgs = ["test", "--timeout=180000", ...args, ...paths];

/** Gives the command that runs the tests. */
async function prepare(): Promise<string[]> {
  if (process.platform !== "win32") {
    await prepareWine(WINDOWS_TOOLS);
    return underWine(["bun", ...testArgs]);
  }
  await Promise.all([compileBinary(join(ROOT, "dist", "consilium.exe")), installTools(WINDOWS_TOOLS)]);
  return [process.execPath, ...testArgs];
}

const tests = Bun.spawn(await prepare(), { cwd: ROOT, stdio: ["ignore", "inherit", "inherit"] });
process.exit(await tests.exited);
