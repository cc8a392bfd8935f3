// The npm package's command: runs this machine's binary if there is one to be had, else the bundled JavaScript.
import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { messageOf, systemCode } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import { releaseBinary } from "./cache.ts";
import { type Release, targetFor } from "./release.ts";
import { runBinary } from "./run-binary.ts";

const besideThis = (name: string): URL => new URL(name, import.meta.url);

function packedRelease(): Release {
  const file = besideThis("release.json");
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : { sha256: {} };
}

/** Asks this very process, since musl and glibc can both be installed. */
function runsOnMusl(): boolean {
  try {
    return readFileSync("/proc/self/maps", "latin1").includes("/ld-musl-");
  } catch {
    return false;
  }
}

/** An MCP host gives a server some ten seconds to start, and the git hook holds up a commit. */
function callerCannotWait([command, action]: string[]): boolean {
  return command === "mcp" || (command === "hooks" && action === "run");
}

async function runJavaScript(): Promise<void> {
  await import(besideThis("cli.js").href);
}

async function runNamedBinary(binary: string, args: string[], env: Env): Promise<void> {
  try {
    await runBinary(binary, args, env);
  } catch (error) {
    reportNotStarted(binary, error, "Set CONSILIUM_BINARY to the path of a Consilium binary, or unset it.");
    process.exitCode = 2;
  }
}

async function runRelease(args: string[], env: Env): Promise<void> {
  const binary = await releaseBinary({
    release: packedRelease(),
    target: targetFor(process.platform, process.arch, runsOnMusl()),
    mayDownload: !callerCannotWait(args) && !env.CONSILIUM_NO_DOWNLOAD,
    env,
    stderr: process.stderr,
  });
  if (!binary) return runJavaScript();
  try {
    await runBinary(binary, args, env);
  } catch (error) {
    reportNotStarted(binary, error, "Delete it to download it again. Running the bundled JavaScript instead.");
    await runJavaScript();
  }
}

function reportNotStarted(binary: string, error: unknown, advice: string): void {
  process.stderr.write(`Cannot start ${binary} (${systemCode(error) ?? messageOf(error)}). ${advice}\n`);
}

// Hooks and MCP registrations record this path, which outlives an upgrade, and not that of a cached binary.
process.env.CONSILIUM_WRAPPER = fileURLToPath(besideThis("wrapper.js"));

const args = process.argv.slice(2);
// CONSILIUM_BINARY is not passed on: if it names this wrapper, each would start the next for ever.
const { CONSILIUM_BINARY: namedBinary, ...env } = process.env;

if (namedBinary) await runNamedBinary(namedBinary, args, env);
else await runRelease(args, env);
