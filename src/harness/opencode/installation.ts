// Which OpenCode the user has. The two versions take different flags, and V1 needs a second to print its number.

import { readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { ConsiliumError } from "../../platform/errors.ts";
import { writeAtomically } from "../../platform/files.ts";
import { findProgram } from "../../platform/find-program.ts";
import { userFolder } from "../../platform/folders.ts";
import { parseJson } from "../../platform/outside-json.ts";
import { digest } from "../../platform/text.ts";
import { startAgentProcess } from "../agent-process.ts";
import { failureOfExit } from "../classify.ts";
import type { HarnessSettings } from "../harness.ts";
import type { Version } from "./api.ts";

/** OpenCode gets its binary from an install script, which npm 12 runs only when it is allowed. */
export const INSTALL_OPENCODE = "npm install -g @opencode/cli --allow-scripts=@opencode/cli";

const PackageSchema = v.object({ name: v.pipe(v.string(), v.regex(/^@?opencode[-/]/)), version: v.string() });
const RememberedSchema = v.object({ version: v.literal(1), stamp: v.string(), opencode: v.picklist([1, 2]) });

export function findOpencode({ config, env, cwd }: HarnessSettings): string {
  const program = findProgram(config.opencodePath, { env, cwd });
  if (program) return program;
  const what = config.opencodePath === "opencode" ? "OpenCode" : `OpenCode (opencodePath: ${config.opencodePath})`;
  throw new ConsiliumError(`${what} was not found. Install it with: ${INSTALL_OPENCODE}`);
}

/** Tries the program's npm package, then the version cached for this file, then `--version`. */
export async function versionOf(program: string, settings: HarnessSettings, signal: AbortSignal): Promise<Version> {
  const real = realpathSync(program);
  const packaged = v.safeParse(PackageSchema, readJson(join(dirname(real), "..", "package.json")));
  if (packaged.success) return majorOf(packaged.output.version);

  const stamp = stampOf(program);
  const file = memoryFile(program, settings);
  const remembered = v.safeParse(RememberedSchema, readJson(file));
  if (remembered.success && remembered.output.stamp === stamp) return remembered.output.opencode;

  const lines: string[] = [];
  const { env } = settings;
  const onLine = (line: string): number => lines.push(line);
  const exit = await startAgentProcess({ program, args: ["--version"], cwd: dirname(real), env, signal, onLine })
    .exited;
  const printed = /\d+\.\d+\.\d+\S*/.exec(lines.join("\n"))?.[0];
  if (!printed) {
    const reason = exit.code === 0 ? "It printed none." : failureOfExit("It", exit).message;
    throw new ConsiliumError(`Cannot tell the version of ${program}. ${reason}`);
  }
  // V1 prints the bare number. A preview of V2 may be numbered 0.0.0.
  const opencode = lines.some((line) => line.startsWith("opencode v")) ? 2 : majorOf(printed);
  try {
    writeAtomically(file, JSON.stringify({ version: 1, stamp, opencode }));
  } catch {
    // Without a cache it only has to be asked again.
  }
  return opencode;
}

/** A version manager's shim stays the same while the program behind it changes. */
export function forgetVersion(program: string, settings: HarnessSettings): void {
  try {
    rmSync(memoryFile(program, settings));
  } catch {
    // Nothing was cached.
  }
}

/** Changes when the file does. */
export function stampOf(path: string): string {
  try {
    const { size, mtimeMs } = statSync(path);
    return `${size}:${mtimeMs}`;
  } catch {
    return "";
  }
}

function memoryFile(program: string, { env }: HarnessSettings): string {
  const name = digest(program, 16);
  return join(userFolder("cache", env), "opencode-versions", `${name}.json`);
}

const majorOf = (version: string): Version => (Number.parseInt(version, 10) >= 2 ? 2 : 1);

function readJson(path: string): unknown {
  try {
    return parseJson(readFileSync(path, "utf8"));
  } catch {
    return undefined;
  }
}
