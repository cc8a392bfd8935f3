// The program's entry. Installers and editors ask for the version often, so that is answered before anything is loaded.

import { VERSION_LINE } from "../../platform/version.ts";

if (!(await answerVersion(process.argv.slice(2)))) await import("./run-and-exit.ts");

/** Only in the binary, where `process.stdout` would double the time. A failed write is left to the usual way to report. */
async function answerVersion(args: string[]): Promise<boolean> {
  if (!process.versions.bun || args.length !== 1 || args[0] !== "--version") return false;
  try {
    // biome-ignore lint/style/noRestrictedGlobals: other runtimes have returned above.
    await Bun.write(Bun.stdout, `${VERSION_LINE}\n`);
    return true;
  } catch {
    return false;
  }
}
