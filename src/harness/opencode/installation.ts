// Which OpenCode the user has. The two versions take different flags, and V1 needs a second to print its number.

import { realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { type Cached, cached, stampOf } from "../../platform/cached.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { findProgram } from "../../platform/find-program.ts";
import { readJson } from "../../platform/outside-json.ts";
import { startAgentProcess } from "../agent-process.ts";
import { failureOfExit } from "../classify.ts";
import type { HarnessSettings } from "../harness.ts";
import type { Version } from "./api.ts";

/** OpenCode gets its binary from an install script, which npm 12 runs only when it is allowed. */
export const INSTALL_OPENCODE = "npm install -g @opencode/cli --allow-scripts=@opencode/cli";

const PackageSchema = v.object({ name: v.pipe(v.string(), v.regex(/^@?opencode[-/]/)), version: v.string() });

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

  const memory = versionMemory(program, settings);
  const remembered = memory.read();
  if (remembered) return remembered;

  const lines: string[] = [];
  const { env } = settings;
  const onLine = (line: string): number => lines.push(line);
  const child = startAgentProcess({ program, args: ["--version"], cwd: dirname(real), env, signal, onLine });
  const exit = await child.exited;
  const printed = /\d+\.\d+\.\d+\S*/.exec(lines.join("\n"))?.[0];
  if (!printed) {
    const reason = exit.code === 0 ? "It printed none." : failureOfExit("It", exit).message;
    throw new ConsiliumError(`Cannot tell the version of ${program}. ${reason}`);
  }
  // V1 prints the bare number. A preview of V2 may be numbered 0.0.0.
  const opencode = lines.some((line) => line.startsWith("opencode v")) ? 2 : majorOf(printed);
  memory.write(opencode);
  return opencode;
}

/** A version manager's shim stays the same while the program behind it changes. */
export function forgetVersion(program: string, settings: HarnessSettings): void {
  versionMemory(program, settings).forget();
}

function versionMemory(program: string, { env }: HarnessSettings): Cached<Version> {
  return cached(env, {
    kind: "opencode-versions",
    key: program,
    restsOn: stampOf(program),
    schema: v.picklist([1, 2]),
  });
}

const majorOf = (version: string): Version => (Number.parseInt(version, 10) >= 2 ? 2 : 1);
