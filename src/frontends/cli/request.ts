// From flags to what the engine takes.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { ConfigLayer } from "../../config/schema.ts";
import type { PreviousRun } from "../../council/request.ts";
import type { ModeName } from "../../council/result.ts";
import { FILES } from "../../council/runs/format.ts";
import { locateRun, runToContinue } from "../../council/runs/store.ts";
import type { Workspace } from "../../council/workspace.ts";
import { openForChange } from "../../forge/index.ts";
import { UsageError } from "../../platform/errors.ts";
import { clip, oneLine } from "../../platform/text.ts";
import { changeNamedBy } from "../../repo/change-source.ts";
import { openRun } from "../shared/modes.ts";
import type { ConsiliumRequest } from "../shared/result.ts";
import { type Options, questionOf } from "../shared/run-options.ts";
import { loadIdleRun, runToFollowUp } from "../shared/stored-runs.ts";
import type { Flags, FlagValues, Invocation } from "./command.ts";
import { type PREVIOUS_RUN_FLAGS, RUN_FLAGS, type RunFlags } from "./flags.ts";
import { readInput, type StdinUse } from "./input.ts";
import { log } from "./output.ts";

type Given = Pick<Invocation<RunFlags>, "flags" | "cwd" | "env" | "warnings">;

/** Opens the workspace that a command's flags name, sets the log level, and prints the config's warnings. */
export async function workspaceOf({ flags, cwd, env, warnings = [] }: Given): Promise<Workspace> {
  const { config: configFile, untrusted } = flags;
  const overrides = { artifacts: flags["artifacts-dir"] && resolve(cwd, flags["artifacts-dir"]) };
  const change = untrusted ? changeNamedBy(flags) : undefined;
  const workspace = await openForChange({ cwd, env, configFile, untrusted, overrides }, change);
  log.setLevel(flags.silent ? "silent" : (flags["log-level"] ?? workspace.config.output.logLevel));
  for (const warning of [...warnings, ...workspace.warnings]) log.warn(warning);
  return workspace;
}

/** `own` are the options that only this command has. Piped text is the task, unless it is a diff or `stdin` says otherwise. */
export async function requestOf(
  mode: ModeName,
  invocation: Invocation<RunFlags>,
  own: Options = {},
  stdin: StdinUse = "task",
): Promise<ConsiliumRequest> {
  const options = { ...optionsOf(invocation), ...own };
  const { task, files, patch } = await readInput(invocation, stdin);
  const question = questionOf(task, { ...options, files, patch });
  return { ...question, mode, overrides: withOutputFlags(question.overrides, invocation) };
}

/** The part of a request that says who is asked and how, for a command that takes no task. */
export function councilOf(given: Given): Pick<ConsiliumRequest, "preset" | "experts" | "models" | "overrides"> {
  const { preset, experts, models, overrides } = questionOf("", optionsOf(given));
  return { preset, experts, models, overrides: withOutputFlags(overrides, given) };
}

/** The options of a run that the flags of `table` set. */
export function optionsSetBy<Table extends Flags>(table: Table, flags: FlagValues<Table>): Options {
  const options: Record<string, unknown> = {};
  for (const [name, { option }] of Object.entries(table)) {
    if (option) options[option] = flags[name];
  }
  return options;
}

function optionsOf({ flags, cwd }: Given): Options {
  const isJsonFile = flags.output?.toLowerCase().endsWith(".json");
  return {
    ...optionsSetBy(RUN_FLAGS, flags),
    consensus: onOrOff(flags, "consensus"),
    artifacts: onOrOff(flags, "artifacts"),
    outputFile: flags.output && resolve(cwd, flags.output),
    format: formatOf(flags) ?? (isJsonFile ? "json" : undefined),
  };
}

/** Reads a flag together with its `--no-` twin. */
function onOrOff(flags: Given["flags"], name: "consensus" | "artifacts"): boolean | undefined {
  const isOff = flags[`no-${name}`];
  if (isOff && flags[name]) throw new UsageError(`--${name} and --no-${name} disagree. Keep one.`);
  return isOff ? false : flags[name];
}

/** Adds the settings that only the command line has: the log level, the report's file, and --no-save. */
function withOutputFlags(overrides: ConfigLayer | undefined, { flags, cwd }: Given): ConfigLayer {
  const logLevel = flags.silent ? "silent" : flags["log-level"];
  const reportFile = flags["report-file"] && resolve(cwd, flags["report-file"]);
  const layer: ConfigLayer = { ...overrides, reportFile, output: { ...overrides?.output, logLevel } };
  if (!flags["no-save"]) return layer;

  for (const name of ["output", "artifacts", "artifacts-dir"] as const) {
    if (flags[name]) log.warn(`--no-save writes nothing, so --${name} has no effect.`);
  }
  return { ...layer, output: { ...layer.output, file: false }, artifacts: false, runs: { save: false } };
}

export function formatOf({ format, json }: Given["flags"]): Given["flags"]["format"] {
  if (json && format && format !== "json") throw new UsageError(`--json and --format ${format} disagree. Keep one.`);
  return json ? "json" : format;
}

const DOING = { resume: "Resuming", replay: "Replaying", "follow-up": "Following up" };

/** Adds the stored run that --resume, --replay, --continue or --from names, if one does. */
export function withPreviousRun(
  { flags, cwd }: Invocation<RunFlags & typeof PREVIOUS_RUN_FLAGS>,
  here: Workspace,
  asked: ConsiliumRequest,
): ConsiliumRequest {
  const named = previousRunNamedBy(flags);
  if (!named) return asked;
  const { use, ref } = named;
  const { change, files = [], piped } = asked.context ?? {};
  const hasInput = asked.task || change || files.length > 0 || piped !== undefined;
  if (use !== "follow-up" && hasInput) {
    throw new UsageError(
      `--${use} takes the task and its context from the stored run. To add a question, use --continue.`,
    );
  }

  const folder = ref === undefined ? runToContinue(here) : locateRun(here, ref, cwd);
  // A replay needs only the question, but the others build on the answers.
  const stored = use === "replay" ? openRun(folder, here) : loadIdleRun(folder, here);
  const run = use === "follow-up" ? runToFollowUp(stored, here) : stored;
  // `latest` may be another run than the user thinks, such as a hook's review.
  log.info(`${DOING[use]} run ${run.id}: ${clip(oneLine(run.task), 60) || run.mode}`);
  if (!existsSync(join(folder, FILES.brief))) {
    log.warn(`Run ${run.id} has no ${FILES.brief}, so any diff or file that it had is not sent again.`);
  }
  return { ...asked, previous: { use, run, stay: flags.config !== undefined } };
}

/** --continue gives no `ref`. */
function previousRunNamedBy(
  flags: FlagValues<typeof PREVIOUS_RUN_FLAGS>,
): { use: PreviousRun["use"]; ref?: string } | undefined {
  const named: { use: PreviousRun["use"]; ref?: string }[] = [];
  if (flags.resume !== undefined) named.push({ use: "resume", ref: flags.resume });
  if (flags.replay !== undefined) named.push({ use: "replay", ref: flags.replay });
  if (flags.from !== undefined || flags.continue) named.push({ use: "follow-up", ref: flags.from });
  if (named.length > 1) throw new UsageError("Use only one of --resume, --replay and --continue.");
  return named[0];
}
