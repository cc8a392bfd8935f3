// `npm start -- "task"`: runs a council on the user's OpenCode, or else on a pinned one.
import { delimiter } from "node:path";
import { findProgram } from "../src/platform/find-program.ts";
import { launch } from "./launch.ts";
import { installTools, type Tool, toolBin } from "./tools.ts";

// npm moves to the package's folder, but the question is about the folder it was asked in.
const cwd = process.env.INIT_CWD ?? process.cwd();
const missing: Tool[] = findProgram("opencode", { cwd, env: process.env }) ? [] : ["opencode-v2", "ripgrep"];
await installTools(missing);
if (missing.length > 0)
  console.error(`Using the pinned OpenCode. To connect a provider: ${toolBin("opencode-v2")}/opencode auth login`);

const PATH = [process.env.PATH, ...missing.map(toolBin)].join(delimiter);
process.exit(await launch(process.argv.slice(2), { cwd, env: { ...process.env, PATH } }));
