// The command line that starts this installation of Consilium, for hooks, MCP hosts and detached runs.
import { realpathSync } from "node:fs";
import { findProgram } from "../platform/find-program.ts";
import type { Env } from "../platform/folders.ts";
import { VERSION } from "../platform/version.ts";

/** How the running program was started. */
interface Launch {
  env: Env;
  execPath: string;
  /** `process.argv[1]`. */
  script: string;
  platform: NodeJS.Platform;
}

/** Where npx, bunx, `pnpm dlx` and `yarn dlx` unpack a package for one use. */
const THROWAWAY_FOLDER = /[\\/](?:_npx|bunx-[^\\/]+|dlx|dlx-\d+)[\\/]/;

/** fnm makes a folder of links for each shell, and removes it later. */
const TEMPORARY_LINKS = "fnm_multishells";

/** The file system inside a compiled Bun program, on Unix and on Windows. */
const INSIDE_BINARY = /^(?:\/\$bunfs|[A-Z]:[\\/]~BUN)[\\/]/;

/**
 * The program and arguments that start this installation later, from a hook or an MCP host.
 * Paths are absolute, since those may have a bare PATH. A cache can be emptied, so a copy there is named by its version.
 */
export function selfCommand(
  launch: Launch = {
    env: process.env,
    execPath: process.execPath,
    script: process.argv[1] ?? "",
    platform: process.platform,
  },
): string[] {
  const { env, execPath, script } = launch;
  const isBinary = INSIDE_BINARY.test(script);
  const entry = env.CONSILIUM_WRAPPER || (isBinary ? undefined : script);
  if (entry === undefined) return [linkTo(execPath, launch)];
  if (THROWAWAY_FOLDER.test(entry)) return ["npx", "--yes", `lv24-opencode-consilium@${VERSION}`];
  const runtime = isBinary ? findRuntime(launch) : linkTo(execPath, launch);
  if (runtime === undefined) return [execPath];
  return runScript(runtime, entry);
}

/** The program and arguments that start this very copy again, now. */
export function currentCommand(): [string, ...string[]] {
  const script = process.argv[1] ?? "";
  return INSIDE_BINARY.test(script) ? [process.execPath] : runScript(process.execPath, script);
}

/** For a host that starts a command with no shell. On Windows npx is a batch file, which only cmd can start. */
export function startable(command: string[], platform: NodeJS.Platform): string[] {
  return command[0] === "npx" && platform === "win32" ? ["cmd", "/c", ...command] : command;
}

function runScript(runtime: string, script: string): [string, ...string[]] {
  return /[\\/]deno(?:\.exe)?$/.test(runtime) ? [runtime, "run", "--allow-all", script] : [runtime, script];
}

/** Package managers keep a program in a folder named after its version. The link on PATH outlives an upgrade. */
function linkTo(program: string, launch: Launch): string {
  const name = program.split(/[\\/]/).at(-1) ?? program;
  const link = findProgram(name, { ...launch, cwd: "/" });
  if (!link || link.includes(TEMPORARY_LINKS)) return program;
  return realpathSync(link) === program ? link : program;
}

/** What can run the npm wrapper, which has handed over to the binary. */
function findRuntime(launch: Launch): string | undefined {
  const search = { ...launch, cwd: "/" };
  const found = findProgram("node", search) ?? findProgram("bun", search);
  return found?.includes(TEMPORARY_LINKS) ? realpathSync(found) : found;
}
