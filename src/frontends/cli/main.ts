import { VERSION } from "../../platform/version.ts";

const args = process.argv.slice(2);

// Answered before anything else is loaded: installers and editors ask often.
if (args.length === 1 && ["--version", "-v", "version"].includes(args[0] ?? "")) {
  try {
    const line = `consilium v${VERSION}\n`;
    // process.stdout would double the time, and in the binary even node:fs adds half. console.log hides a failure.
    // biome-ignore lint/style/noRestrictedGlobals: Node and Deno take the other branch.
    if (process.versions.bun) await Bun.write(Bun.stdout, line);
    else (await import("node:fs")).writeSync(1, line);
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
