// Compiles the command line into one executable.
import { join } from "node:path";
import { ROOT } from "../tools.ts";
import { dropUnusedSdkSchemas } from "./sdk-schemas.ts";

interface CrossCompile {
  target: Bun.Build.CompileTarget;
  /** That target's own Bun. Without it, Bun would download one. */
  executablePath: string;
}

/** Gives the source files that went in. */
export async function compileBinary(outfile: string, cross?: CrossCompile): Promise<string[]> {
  const { metafile } = await Bun.build({
    entrypoints: [join(ROOT, "src/frontends/cli/main.ts")],
    // With bytecode and a chunk a command, starting up parses nothing and loads only what the command needs.
    bytecode: true,
    format: "esm",
    splitting: true,
    minify: true,
    metafile: true,
    plugins: [dropUnusedSdkSchemas],
    compile: {
      outfile,
      // Leaves out Bun's own command line, which is almost half of the file. BUN_BE_BUN goes with it.
      trim: true,
      // A command is over before most compiled code would pay for itself. Hot loops are still compiled, only later.
      jitPolicy: 32,
      // Bun 1.5 otherwise runs the preload in the working folder's bunfig.toml, and loads its .env.
      autoloadBunfig: false,
      autoloadDotenv: false,
      ...cross,
    },
  });
  return Object.keys(metafile.inputs);
}
