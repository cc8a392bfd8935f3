// Finding a CLI, and asking it about itself.

import { stripVTControlCharacters } from "node:util";
import * as v from "valibot";
import { ConsiliumError, type Failure } from "../../platform/errors.ts";
import { findProgram } from "../../platform/find-program.ts";
import { parseJson } from "../../platform/outside-json.ts";
import type { Exit } from "../../platform/process.ts";
import { within } from "../../platform/time-limit.ts";
import { startAgentProcess } from "../agent-process.ts";
import { failureOfExit } from "../classify.ts";
import type { HarnessSettings } from "../harness.ts";
import type { Adapter, Cli } from "./adapter.ts";
import { scratchFolder } from "./scratch.ts";

const QUERY_LIMIT_MS = 30_000;
const REJECTED_OPTION = /^.*\b(unknown|unexpected|unrecogni[sz]ed) (option|argument|flag|feature|config).*$/im;

export function installLine(adapter: Adapter, version?: string): string {
  const line = `npm install -g ${adapter.package}${version ? `@${version}` : ""}`;
  return adapter.hasInstallScript ? `${line} --allow-scripts=${adapter.package}` : line;
}

/** The variable whose account pays, in preference to a subscription. */
export function billedVariable({ billingVariables }: Adapter, { env }: HarnessSettings): string | undefined {
  return billingVariables?.find((name) => env[name] && !/^(0|false)$/i.test(env[name]));
}

export function programOf(adapter: Adapter, settings: HarnessSettings): string {
  const program = findProgram(adapter.name, settings);
  if (program) return program;
  throw new ConsiliumError(`${adapter.name} is not installed, or not on PATH. Install it: ${installLine(adapter)}`);
}

export function cliAt(adapter: Adapter, program: string, { env }: HarnessSettings, signal?: AbortSignal): Cli {
  async function query(args: string[]): Promise<Exit & { stdout: string }> {
    let stdout = "";
    const child = startAgentProcess({
      program,
      args,
      cwd: scratchFolder(env, "query"),
      env,
      extraEnv: { ...adapter.env?.(env), ...adapter.queryEnv },
      signal,
      onOutput(text) {
        stdout += text;
      },
    });
    const exit = (await within(QUERY_LIMIT_MS, child.exited)) ?? (await child.stop());
    return { ...exit, stdout };
  }

  return {
    env,
    query,
    async queryJson(args, schema) {
      const exit = await query(args);
      const answer = v.safeParse(schema, parseJson(exit.stdout));
      if (answer.success) return answer.output;
      const cause =
        exit.code === 0
          ? `Its answer has an unknown form. ${knownToWork(adapter)}`
          : explainExit(adapter, exit).message;
      throw new ConsiliumError(
        `${adapter.name} is not run, since "${adapter.name} ${args.join(" ")}" failed. ${cause}`,
      );
    },
  };
}

/** For a CLI that exits without its last word. */
export function explainExit(adapter: Adapter, exit: Exit): Failure {
  const stderr = stripVTControlCharacters(exit.stderr);
  const rejection = exit.code ? REJECTED_OPTION.exec(stderr)?.[0] : undefined;
  if (rejection === undefined) return failureOfExit(adapter.name, { ...exit, stderr });
  return {
    code: "SPAWN_ERROR",
    message: `This version of ${adapter.name} rejects a setting, and is not run without it (${rejection.trim()}). ${knownToWork(adapter)}`,
  };
}

function knownToWork(adapter: Adapter): string {
  return `Install a version that is known to work: ${installLine(adapter, adapter.version)}`;
}
