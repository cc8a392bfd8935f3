// What is installed and logged in, for doctor and init. Nothing here asks a model.

import { ConsiliumError, messageOf } from "../platform/errors.ts";
import { findProgram } from "../platform/find-program.ts";
import { failureOfExit } from "./classify.ts";
import type { CliInfo, LoginState } from "./clis/adapter.ts";
import { billedVariable, cliAt, installLine } from "./clis/installed.ts";
import type { HarnessSettings, HarnessTools } from "./harness.ts";
import { ACP_AGENTS, ADAPTERS, createHarnesses, HARNESS_NAMES } from "./index.ts";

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
  return [...new Set([...HARNESS_NAMES, ...Object.keys(settings.config.harnesses ?? {})])].filter((name) => {
    try {
      harnesses.get(name).assertInstalled();
      return true;
    } catch (error) {
      if (error instanceof ConsiliumError) return false;
      throw error;
    }
  });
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

  const cli = cliAt(info, path, settings, signal);
  try {
    const [asked, login, payer] = await Promise.all([
      cli.query(["--version"]),
      info.loginState(cli),
      billedVariable(info, settings) ?? info.payer?.(cli),
    ]);
    if (asked.code !== 0) {
      return { ...known, path, problem: failureOfExit(name, asked).message, fix: installLine(info) };
    }
    const version = /\d+\.\d+\.\d+(-[\w.]*\w)?/.exec(asked.stdout)?.[0];
    const fix = login === "logged-out" ? info.login : undefined;
    return { ...known, path, version, login, payer, fix };
  } catch (error) {
    return { ...known, path, problem: messageOf(error) };
  }
}
