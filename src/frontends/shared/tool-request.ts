// The arguments with which a model calls the council, through MCP or the plugin. None can widen `tools` or name a program.

import { relative, resolve, sep } from "node:path";
import * as v from "valibot";
import { formatKeyPath } from "../../config/jsonc.ts";
import { CONFIG_NAMES, LOCAL_CONFIG_NAME } from "../../config/load.ts";
import { LONGEST_WAIT, OUTPUT_FORMATS } from "../../config/schema.ts";
import { explainIssue, pathOf } from "../../config/validate.ts";
import type { RunRequest } from "../../council/request.ts";
import type { Workspace } from "../../council/workspace.ts";
import { didYouMean, UsageError } from "../../platform/errors.ts";
import { isInside } from "../../platform/folders.ts";

export function argument<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.optional(v.pipe(schema, v.description(description)));
}

export const TEXT = v.pipe(v.string(), v.nonEmpty());
export const TEXTS = v.array(TEXT);

/** Those of every mode. */
export const COUNCIL_ARGUMENTS = {
  models: argument(TEXTS, "Models to ask, as provider/model or harness:model. By default the user's council."),
  files: argument(TEXTS, "Paths or globs in the workspace to attach."),
  timeout_ms: argument(
    v.pipe(v.number(), v.minValue(1), v.maxValue(LONGEST_WAIT)),
    "Time for one attempt of an expert.",
  ),
  max_cost: argument(v.pipe(v.number(), v.minValue(0)), "US dollars; no call starts past it."),
  fallback_models: argument(TEXTS, "Models to move to when one fails."),
};

/** Those of the modes in which experts have roles. */
export const ROLE_ARGUMENTS = {
  experts: argument(TEXTS, "Seat only these, such as arch, ux, ba, sec."),
  preset: argument(TEXT, "fast, deep, security, review, free, or one of the user's."),
  smart_experts: argument(v.boolean(), "Seat only the roles that the task calls for."),
};

/** The plugin's. */
export const RUN_ARGUMENTS = {
  task: v.pipe(TEXT, v.description("The whole question. The experts see nothing of your conversation.")),
  ...ROLE_ARGUMENTS,
  ...COUNCIL_ARGUMENTS,
  chair: argument(TEXT, "The chair's OpenCode agent, not a model."),
  consensus: argument(v.boolean(), "Measure the wording that the answers share."),
  session: argument(TEXT, "Keep and continue OpenCode sessions under this name."),
  artifacts: argument(v.union([v.boolean(), TEXT]), "Also keep the run in the workspace, or in this folder of it."),
};

/** What the MCP tool takes besides. */
export const FILE_ARGUMENTS = {
  output_file: argument(TEXT, "Also write the result to this file in the workspace."),
  format: argument(v.picklist(OUTPUT_FORMATS), "The format of that file."),
};

// From the arguments that a model gave to a request.

export type ToolArguments = Partial<
  v.InferOutput<v.ObjectSchema<typeof RUN_ARGUMENTS & typeof FILE_ARGUMENTS, undefined>>
>;

/** Gemini CLI 0.72 adds this to every tool's schema for its own scheduling, and sends it on with the call. */
const HOSTS_ARGUMENT = "wait_for_previous";

/** Throws a UsageError that a model can act on. A null or blank text counts as not given, as many models mean it. */
export function parseToolArguments<Entries extends v.ObjectEntries>(
  entries: Entries,
  input: unknown,
): v.InferOutput<v.ObjectSchema<Entries, undefined>> {
  const given = Object.entries(input ?? {}).filter(
    ([name, value]) => name !== HOSTS_ARGUMENT && value !== null && !(typeof value === "string" && value.trim() === ""),
  );
  const known = Object.keys(entries);
  const parsed = v.safeParse(v.object(entries), Object.fromEntries(given), { abortPipeEarly: true });
  const faults = [
    ...given
      .filter(([name]) => !known.includes(name))
      .map(([name]) => `There is no argument "${name}".${didYouMean(name, known)}`),
    ...(parsed.issues ?? []).map((issue) => `"${formatKeyPath(pathOf(issue))}" ${explainIssue(issue)}.`),
  ];
  if (!parsed.success || faults.length > 0) throw new UsageError(faults.join("\n"));
  return parsed.output;
}

/** Git, Consilium and the hosts run what these name, so a model's text must not land in them. */
const NAME_PROGRAMS = [
  ".git",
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
  ".gemini/settings.json",
];

/** The workspace, which no path may leave. */
type Bounds = Pick<Workspace, "cwd"> & Partial<Pick<Workspace, "configPath" | "agents">>;

function writablePath(name: string, path: string, { cwd, configPath }: Bounds): string {
  const target = resolve(cwd, path);
  // No shell expands the ~ here, so it would become a folder of that name.
  if (/^~(?:[\\/]|$)/.test(path) || !isInside(cwd, target)) {
    throw new UsageError(`"${name}" must stay inside the workspace ${cwd}, and ${path} leads out of it.`);
  }
  const way = `/${relative(cwd, target).toLowerCase().replaceAll(sep, "/")}/`;
  const guarded = [...NAME_PROGRAMS, ...(configPath ? [configPath] : [])].find(
    (each) => way.includes(`/${each}/`) || isInside(resolve(cwd, each), target),
  );
  if (guarded) throw new UsageError(`"${name}" cannot write to ${guarded}. Choose another path than ${path}.`);
  return target;
}

export function toolRequest(args: ToolArguments, workspace: Bounds): Omit<RunRequest, "mode"> {
  const inside = (name: string, path: string): string => writablePath(name, path, workspace);
  const { chair, output_file: file } = args;
  // Any name makes a chair, so a model's name would be taken and the usual model asked.
  if (chair && /[/:]/.test(chair) && !workspace.agents?.some(({ name }) => name === chair)) {
    throw new UsageError(
      `"chair" names an agent, and there is no agent "${chair}". Its model is "chair.model" in the config.`,
    );
  }
  // Some models quote every value of an argument that may be text, and mean no folder named "false".
  const artifacts = args.artifacts === "true" || (args.artifacts !== "false" && args.artifacts);
  if (artifacts === true) inside("artifacts", ".consilium/runs");
  return {
    task: args.task ?? "",
    context: { files: args.files },
    confined: true,
    preset: args.preset,
    experts: args.experts?.length ? args.experts : undefined,
    models: args.models?.length ? args.models : undefined,
    overrides: {
      chair: { agent: chair },
      timeouts: { expert: args.timeout_ms },
      consensus: args.consensus,
      smartExperts: args.smart_experts,
      maxCost: args.max_cost,
      fallbackModels: args.fallback_models,
      session: args.session,
      artifacts: typeof artifacts === "string" ? inside("artifacts", artifacts) : artifacts,
      output: { file: file && inside("output_file", file), format: args.format },
    },
  };
}
