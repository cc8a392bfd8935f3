// Finding a CLI, and asking it about itself.

import { stripVTControlCharacters } from "node:util";
import * as v from "valibot";
import { ConsiliumError, type Failure } from "../../platform/errors.ts";
import { findProgram } from "../../platform/find-program.ts";
import { parseJson } from "../../platform/outside-json.ts";
import type { Exit } from "../../platform/process.ts";
import { within } from "../../platform/time-limit.ts";
import { scratchFolder, startAgentProcess } from "../agent-process.ts";
import { failureOfExit } from "../classify.ts";
import type { HarnessSettings } from "../harness.ts";
import type { Cli, CliInfo } from "./adapter.ts";

const QUERY_LIMIT_MS = 30_000;
const REJECTED_OPTION = /^.*\b(unknown|unexpected|unrecogni[sz]ed) (option|argument|flag|feature|config).*$/im;

export function installLine(info: CliInfo, version?: string): string {
  const line = `npm install -g ${info.package}${version ? `@${version}` : ""}`;
  return info.hasInstallScript ? `${line} --allow-scripts=${info.package}` : line;
}

/** The variable whose account pays, in preference to a subscription. */
export function billedVariable({ billingVariables }: CliInfo, { env }: HarnessSettings): string | undefined {
  return billingVariables?.find((name) => env[name] && !/^(0|false)$/i.test(env[name]));
}

export function programOf(info: CliInfo, settings: HarnessSettings): string {
  const program = findProgram(info.name, settings);
  if (program) return program;
  throw new ConsiliumError(`${info.name} is not installed, or not on PATH. Install it: ${installLine(info)}`);
}

export function cliAt(info: CliInfo, program: string, { env }: HarnessSettings, signal?: AbortSignal): Cli {
  async function query(args: string[]): Promise<Exit & { stdout: string }> {
    let stdout = "";
    const child = startAgentProcess({
      program,
      args,
      cwd: scratchFolder(env, "query"),
      env,
      extraEnv: { ...info.env?.(env), ...info.queryEnv },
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
        exit.code === 0 ? `Its answer has an unknown form. ${knownToWork(info)}` : explainExit(info, exit).message;
      throw new ConsiliumError(`${info.name} is not run, since "${info.name} ${args.join(" ")}" failed. ${cause}`);
    },
  };
}

/** For a CLI that exits before it has sent its final event. */
export function explainExit(info: CliInfo, exit: Exit): Failure {
  const stderr = stripVTControlCharacters(exit.stderr);
  const rejection = exit.code ? REJECTED_OPTION.exec(stderr)?.[0] : undefined;
  if (rejection === undefined) return failureOfExit(info.name, { ...exit, stderr });
  return {
    code: "SPAWN_ERROR",
    message: `This version of ${info.name} rejects a setting, and is not run without it (${rejection.trim()}). ${knownToWork(info)}`,
  };
}

export function knownToWork(info: CliInfo): string {
  return `Install a version that is known to work: ${installLine(info, info.version)}`;
}
