// From flags to what the engine takes.

import { resolve } from "node:path";
import type { ConfigLayer } from "../../config/schema.ts";
import type { RunRequest } from "../../council/request.ts";
import type { ModeName } from "../../council/result.ts";
import type { Workspace } from "../../council/workspace.ts";
import { openForChange } from "../../forge/with-pull-request.ts";
import { UsageError } from "../../platform/errors.ts";
import { changeNamedBy } from "../../repo/change-source.ts";
import type { FlagValues, Invocation } from "./command.ts";
import type { RunFlags } from "./flags.ts";
import type { StdinUse } from "./input.ts";
import { readInput } from "./input.ts";
import { log } from "./output.ts";

type Given = Pick<Invocation<RunFlags>, "flags" | "cwd" | "env" | "warnings">;

/** Opens the workspace that a command's flags name, sets the log level, and prints the config's warnings. */
export async function workspaceOf({ flags, cwd, env, warnings = [] }: Given): Promise<Workspace> {
  const { config: configFile, untrusted } = flags;
  const overrides = { artifacts: flags["artifacts-dir"] && resolve(cwd, flags["artifacts-dir"]) };
  const workspace = await openForChange(
    { cwd, env, configFile, untrusted, overrides },
    untrusted ? changeNamedBy(flags) : undefined,
  );
  log.setLevel(flags.silent ? "silent" : (flags["log-level"] ?? workspace.config.output.logLevel));
  for (const warning of [...warnings, ...workspace.warnings]) log.warn(warning);
  return workspace;
}

/** Piped text is the task, unless it is a diff or `stdin` says that it is material. */
export async function requestOf(
  mode: ModeName,
  invocation: Invocation<RunFlags>,
  stdin: StdinUse = "task",
): Promise<RunRequest> {
  const council = councilOf(invocation);
  return { mode, ...council, ...(await readInput(invocation, stdin)) };
}

export function councilOf(given: Given): Pick<RunRequest, "preset" | "experts" | "models" | "overrides"> {
  const { preset, experts, model: models } = given.flags;
  return { preset, experts, models, overrides: overridesOf(given) };
}

export function formatOf({
  format,
  json,
}: Pick<FlagValues<RunFlags>, "format" | "json">): FlagValues<RunFlags>["format"] {
  if (json && format && format !== "json") throw new UsageError(`--json and --format ${format} disagree. Keep one.`);
  return json ? "json" : format;
}

function overridesOf({ flags, cwd }: Given): ConfigLayer {
  const either = (name: "consensus" | "artifacts"): boolean | undefined => {
    if (flags[name] && flags[`no-${name}`]) throw new UsageError(`--${name} and --no-${name} disagree. Keep one.`);
    return flags[`no-${name}`] ? false : flags[name];
  };
  const noSave = flags["no-save"];
  const overruled = (["output", "artifacts", "artifacts-dir"] as const).filter((name) => noSave && flags[name]);
  for (const name of overruled) log.warn(`--no-save writes nothing, so --${name} has no effect.`);
  const artifacts = either("artifacts");
  return {
    chair: { agent: flags.chair, model: flags["chair-model"] },
    timeouts: { expert: flags["expert-timeout"], chair: flags["chair-timeout"] },
    retry: { expertRetries: flags.retries, chairRetries: flags.retries },
    variant: flags.variant,
    tools: flags.tools,
    language: flags.language,
    consensus: either("consensus"),
    smartExperts: flags["smart-experts"],
    session: flags.session,
    fallbackModels: flags["fallback-models"],
    deadline: flags.deadline,
    quorum: flags.quorum,
    maxCost: flags["max-cost"],
    localOnly: flags["local-only"],
    output: {
      file: noSave ? false : flags.output && resolve(cwd, flags.output),
      format: formatOf(flags) ?? (flags.output?.toLowerCase().endsWith(".json") ? "json" : undefined),
      logLevel: flags.silent ? "silent" : flags["log-level"],
    },
    reportFile: flags["report-file"] && resolve(cwd, flags["report-file"]),
    artifacts: noSave ? false : artifacts,
    runs: { save: noSave && false },
  };
}
