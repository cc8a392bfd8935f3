// The arguments with which a model calls the council, through MCP or the plugin. None can widen `tools` or name a program.

import { relative, resolve, sep } from "node:path";
import * as v from "valibot";
import { CONFIG_NAMES, LOCAL_CONFIG_NAME } from "../../config/load.ts";
import { describeIssue } from "../../config/validate.ts";
import type { Workspace } from "../../council/workspace.ts";
import { didYouMean, UsageError } from "../../platform/errors.ts";
import { isInside, startsAtHome } from "../../platform/folders.ts";
import { ALL_OPTIONS, type Options, option, type Question, questionOf, TEXT, type ValuesOf } from "./run-options.ts";

/** Every option that a model may set, by the name of its argument. An option that is not here cannot be reached. */
const OPTION_OF_ARGUMENT = {
  models: "models",
  experts: "experts",
  chair: "chair",
  preset: "preset",
  smart_experts: "smartExperts",
  consensus: "consensus",
  session: "session",
  fallback_models: "fallbackModels",
  timeout_ms: "timeout",
  max_cost: "maxCost",
  files: "files",
  staged: "staged",
  base: "base",
  branch: "branch",
  range: "range",
  commit: "commit",
  pr: "pr",
  paths: "paths",
  exclude: "exclude",
  output_file: "outputFile",
  format: "format",
  artifacts: "artifacts",
  diff: "patch",
  fail_on: "failOn",
  min_agree: "minAgree",
  fresh: "fresh",
  options: "options",
  criteria: "criteria",
  host_answer: "hostAnswer",
} as const satisfies Record<string, keyof Options>;

type ArgumentName = keyof typeof OPTION_OF_ARGUMENT;
type ArgumentSchemas = { [Name in ArgumentName]: (typeof ALL_OPTIONS)[(typeof OPTION_OF_ARGUMENT)[Name]] };

export type ToolArguments = ValuesOf<ArgumentSchemas> & { task?: string };

/** The schemas of the named arguments, for a tool's input. */
export function toolArguments<Name extends ArgumentName>(...names: Name[]): Pick<ArgumentSchemas, Name> {
  const entries = names.map((name) => [name, ALL_OPTIONS[OPTION_OF_ARGUMENT[name]]]);
  return Object.fromEntries(entries);
}

/** The arguments of every mode. */
export const COUNCIL_ARGUMENTS = toolArguments("models", "files", "timeout_ms", "max_cost", "fallback_models");

/** The arguments of the modes in which experts have roles. */
export const ROLE_ARGUMENTS = toolArguments("experts", "preset", "smart_experts");

/** A result is brief, to spare the calling model's context. */
export const DETAIL = { detail: option(v.boolean(), "Return every answer and finding whole. That is long.") };

/** The arguments of a request for advice. */
export const RUN_ARGUMENTS = {
  task: v.pipe(TEXT, v.description("The whole question. The experts see nothing of your conversation.")),
  ...ROLE_ARGUMENTS,
  ...COUNCIL_ARGUMENTS,
  ...toolArguments("chair", "consensus", "session", "artifacts"),
  ...DETAIL,
};

/** Gemini CLI 0.72 adds this to every tool's schema for its own scheduling, and sends it on with the call. */
const HOSTS_ARGUMENT = "wait_for_previous";

/** Throws a UsageError that a model can act on. A null or blank text counts as not given, as many models mean it. */
export function parseToolArguments<Entries extends v.ObjectEntries>(
  entries: Entries,
  input: unknown,
): ValuesOf<Entries> {
  const given = Object.entries(input ?? {}).filter(([name, value]) => name !== HOSTS_ARGUMENT && !isBlank(value));
  const known = Object.keys(entries);
  const parsed = v.safeParse(v.object(entries), Object.fromEntries(given), { abortPipeEarly: true });
  const unknown = given.map(([name]) => name).filter((name) => !known.includes(name));
  const faults = [
    ...unknown.map((name) => `There is no argument "${name}".${didYouMean(name, known)}`),
    ...(parsed.issues ?? []).map(describeIssue),
  ];
  if (!parsed.success || faults.length > 0) throw new UsageError(faults.join("\n"));
  return parsed.output;
}

function isBlank(value: unknown): boolean {
  return value === null || (typeof value === "string" && value.trim() === "");
}

/** Git, Consilium and the hosts run what these name, so a model's text must not land in them. */
const FILES_THAT_NAME_PROGRAMS = [
  ".git",
  ".husky",
  ...CONFIG_NAMES,
  LOCAL_CONFIG_NAME,
  ".opencode",
  "opencode.json",
  "opencode.jsonc",
  ".mcp.json",
  "mcp.json",
  ".claude/settings.json",
  ".claude/settings.local.json",
  ".codex/config.toml",
  ".codex/hooks.json",
  ".gemini/settings.json",
];

/** The workspace, which no path may leave. */
type Bounds = Pick<Workspace, "cwd"> & Partial<Pick<Workspace, "configPath" | "agents">>;

function writablePath(name: string, path: string, { cwd, configPath }: Bounds): string {
  const target = resolve(cwd, path);
  // No shell expands the ~ here, so it would become a folder of that name.
  if (startsAtHome(path) || !isInside(cwd, target)) {
    throw new UsageError(`"${name}" must stay inside the workspace ${cwd}, and ${path} leads out of it.`);
  }
  const fromWorkspace = `/${relative(cwd, target).toLowerCase().replaceAll(sep, "/")}/`;
  const guarded = configPath ? [...FILES_THAT_NAME_PROGRAMS, configPath] : FILES_THAT_NAME_PROGRAMS;
  const hit = guarded.find((file) => fromWorkspace.includes(`/${file}/`) || isInside(resolve(cwd, file), target));
  if (hit) throw new UsageError(`"${name}" cannot write to ${hit}. Choose another path than ${path}.`);
  return target;
}

export function toolRequest(args: ToolArguments, workspace: Bounds): Question {
  const entries = Object.entries(OPTION_OF_ARGUMENT).map(([name, option]) => [option, args[name as ArgumentName]]);
  const options: Options = Object.fromEntries(entries);
  assertChairIsAgent(options.chair, workspace);
  const artifacts = confineArtifacts(options.artifacts, workspace);
  const outputFile = options.outputFile && writablePath("output_file", options.outputFile, workspace);
  return { ...questionOf(args.task ?? "", { ...options, artifacts, outputFile }), confined: true };
}

/** Any name makes a chair, so a model's name would be accepted and the usual model asked. */
function assertChairIsAgent(chair: string | undefined, { agents = [] }: Bounds): void {
  const looksLikeModel = chair !== undefined && /[/:]/.test(chair);
  if (!looksLikeModel || agents.some(({ name }) => name === chair)) return;
  throw new UsageError(
    `"chair" names an agent, and there is no agent "${chair}". Its model is "chair.model" in the config.`,
  );
}

/** Some models quote every value of an argument that may be text, and mean no folder named "false". */
function confineArtifacts(artifacts: Options["artifacts"], workspace: Bounds): Options["artifacts"] {
  if (artifacts === undefined) return undefined;
  if (artifacts === false || artifacts === "false") return false;
  if (artifacts !== true && artifacts !== "true") return writablePath("artifacts", artifacts, workspace);
  // The usual folder may be a link that leads out of the workspace.
  writablePath("artifacts", ".consilium/runs", workspace);
  return true;
}
