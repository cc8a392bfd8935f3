// What is installed and logged in, for doctor and init. Nothing here asks a model.

import { realpathSync } from "node:fs";
import { join, sep } from "node:path";
import * as v from "valibot";
import { cached, stampOf } from "../platform/cached.ts";
import { ConsiliumError, messageOf } from "../platform/errors.ts";
import { findProgram } from "../platform/find-program.ts";
import { readJson } from "../platform/outside-json.ts";
import { failureOfExit } from "./classify.ts";
import type { Cli, CliInfo, LoginState } from "./clis/adapter.ts";
import { billedVariable, cliAt, installLine } from "./clis/installed.ts";
import type { Harnesses, HarnessSettings, HarnessTools } from "./harness.ts";
import { ACP_AGENTS, ADAPTERS, createHarnesses, harnessNames } from "./index.ts";

export interface HarnessStatus {
  name: string;
  /** From `harnesses` in the config. It is looked for but not run, so its version and login stay unknown. */
  custom: boolean;
  /** Set only for a custom command. */
  protocol?: "text" | "acp";
  /** Absent if it is not installed. */
  path?: string;
  version?: string;
  /** Why it does not start, if it is installed and does not. */
  problem?: string;
  login: LoginState;
  /** Who pays, where that is known: a variable's name, or a subscription. */
  payer?: string;
  /** The lowest level that it is proven to keep to. `agent` means that nothing is enforced. */
  tools: HarnessTools;
  /** The command that installs it or logs in, where one is needed. */
  fix?: string;
}

/** The names of the harnesses that are installed, OpenCode and custom commands included. Starts no process. */
export function installedHarnesses(settings: HarnessSettings): string[] {
  const harnesses = createHarnesses(settings);
  return harnessNames(settings).filter((name) => !whyMissing(harnesses, name));
}

/** The error, with its fix, if a harness is not installed or may not run here. Starts no process. */
export function whyMissing(harnesses: Harnesses, name: string): ConsiliumError | undefined {
  try {
    harnesses.get(name).assertInstalled();
    return undefined;
  } catch (error) {
    if (error instanceof ConsiliumError) return error;
    throw error;
  }
}

/** Every harness but OpenCode, installed or not. */
export async function inspectHarnesses(settings: HarnessSettings, signal?: AbortSignal): Promise<HarnessStatus[]> {
  const commands = settings.config.harnesses ?? {};
  const clis = [...ADAPTERS, ...ACP_AGENTS.filter(({ name }) => !commands[name])];
  const builtIn = await Promise.all(clis.map((info) => inspect(info, settings, signal)));
  const custom = Object.entries(commands).map(([name, { command, protocol }]): HarnessStatus => {
    const path = findProgram(command[0] ?? "", settings);
    return { name, custom: true, ...(path ? { path } : {}), protocol, login: "unknown", tools: "agent" };
  });
  return [...builtIn, ...custom];
}

async function inspect(info: CliInfo, settings: HarnessSettings, signal?: AbortSignal): Promise<HarnessStatus> {
  const { name } = info;
  const known = { name, custom: false, login: "unknown", tools: "none" } as const;
  const path = findProgram(name, settings);
  if (!path) return { ...known, fix: installLine(info) };

  const cli = askingOnce(cliAt(info, path, settings, signal));
  try {
    const [asked, login, payer] = await Promise.all([
      askVersion(info, path, cli, settings),
      info.loginState(cli),
      billedVariable(info, settings) ?? info.payer?.(cli),
    ]);
    const { version, problem } = asked;
    if (problem !== undefined) return { ...known, path, problem, fix: installLine(info) };
    const fix = login === "logged-out" ? info.login : undefined;
    return { ...known, path, version, login, payer, fix };
  } catch (error) {
    return { ...known, path, problem: messageOf(error) };
  }
}

/** One answer may tell both the login and who pays. */
function askingOnce(cli: Cli): Cli {
  const answers = new Map<string, ReturnType<Cli["query"]>>();
  const query: Cli["query"] = (args) => {
    const answer = answers.get(args.join(" ")) ?? cli.query(args);
    answers.set(args.join(" "), answer);
    return answer;
  };
  return { ...cli, query };
}

/** A system library, say, could change without a sign in the files that a start is remembered by. */
const START_KEPT_MS = 24 * 60 * 60 * 1000;

/**
 * Gemini takes two seconds to print its version, so a start that worked is remembered. That holds only for a program
 * inside its own npm package: a version manager's shim stays the same while the program behind it changes.
 */
async function askVersion(
  info: CliInfo,
  path: string,
  cli: Cli,
  settings: HarnessSettings,
): Promise<Pick<HarnessStatus, "version" | "problem">> {
  const real = realpathSync(path);
  const folder = `${sep}${join("node_modules", info.package)}${sep}`;
  const manifest = join(real.slice(0, real.lastIndexOf(folder)), folder, "package.json");
  const node = findProgram("node", settings) ?? "";
  const restsOn = [real, stampOf(real), readJson(manifest), node, stampOf(node), settings.env.NODE_OPTIONS];
  const entry = { kind: "cli-versions", key: path, restsOn, schema: v.string(), maxAgeMs: START_KEPT_MS };
  const memory = real.includes(folder) ? cached(settings.env, entry) : undefined;
  const remembered = memory?.read();
  if (remembered) return { version: remembered };

  const asked = await cli.query(["--version"]);
  if (asked.code !== 0) return { problem: failureOfExit(info.name, asked).message };
  const version = /\d+\.\d+\.\d+(-[\w.]*\w)?/.exec(asked.stdout)?.[0];
  if (version) memory?.write(version);
  return { version };
}
