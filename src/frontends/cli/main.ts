import { writeSync } from "node:fs";
import { VERSION } from "../../platform/version.ts";

const args = process.argv.slice(2);

// Answered before anything else is loaded: installers and editors ask often.
if (args.length === 1 && ["--version", "-v", "version"].includes(args[0] ?? "")) {
  try {
    // process.stdout would load the stream modules, which doubles the time.
    writeSync(1, `consilium v${VERSION}\n`);
  } catch {
    // The usual way waits for a full pipe, and reports any other fault.
    await (await import("./dispatch.ts")).main(args);
  }
} else if (args.length === 1 && args[0] === "mcp") {
  // A host starts its servers with every conversation.
  const { serveMcp } = await import("./serve-mcp.ts");
  await serveMcp();
} else {
  const { main } = await import("./dispatch.ts");
  await main(args);
}
