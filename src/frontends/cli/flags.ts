// The flags that several commands share.
import * as v from "valibot";
import { duration, LOG_LEVELS, OUTPUT_FORMATS, REPORT_FORMATS, TOOL_LEVELS } from "../../config/schema.ts";
import { ifMeantAsSeconds, ifTooManyRetries } from "../../config/validate.ts";
import { ALL_OPTIONS, type Options } from "../shared/run-options.ts";
import type { FlagSyntax, Flags } from "./command.ts";

/** The flag for an option of a run. It has the option's schema and description, unless `syntax` gives its own. */
export function flagFor<const Syntax extends FlagSyntax & { description?: string }>(
  option: keyof Options,
  syntax: Syntax,
): Syntax & { option: keyof Options; description: string } {
  const schema = ALL_OPTIONS[option].wrapped;
  const description = (v.getDescription(schema) ?? "").replace(/\.$/, "");
  return { schema, ...syntax, option, description: syntax.description ?? description };
}

/** A table of flags less those that make no sense for one command. */
export function without<Table extends Flags, Name extends keyof Table>(
  table: Table,
  ...names: Name[]
): Omit<Table, Name> {
  const kept = Object.entries(table).filter(([name]) => !names.some((each) => each === name));
  return Object.fromEntries(kept) as Omit<Table, Name>;
}

export const SWITCH = { type: "boolean" } as const;
export const COUNT = { type: "number", hint: "N" } as const;

const NAME = { type: "string", hint: "NAME" } as const;
const NAMES = { type: "list", commas: true, hint: "A,B" } as const;
const PATHS = { type: "list", hint: "PATH|GLOB" } as const;
const TIME = { type: "number", hint: "TIME", caution: ifMeantAsSeconds } as const;
/** Typed by hand, a timeout may have a unit, and one under a second is a slip. */
const TIMEOUT = { ...TIME, schema: duration(1000) } as const;

export const JSON_FLAG = { json: { type: "boolean", description: "Print JSON" } } as const satisfies Flags;

export const COMMON_FLAGS = {
  help: { type: "boolean", alias: "h", description: "Show this help" },
  version: { type: "boolean", alias: "v", description: "Show the version" },
} as const satisfies Flags;

export const CONFIG_FLAGS = {
  config: { type: "string", alias: "c", hint: "FILE", description: "Use this config, and trust it" },
  untrusted: { type: "boolean", description: "Load none of this folder's config, plugins or rules" },
} as const satisfies Flags;

export const STORE_FLAGS = {
  "artifacts-dir": { type: "string", hint: "DIR", description: "The project's folder of runs" },
} as const satisfies Flags;

export const COUNCIL_FLAGS = {
  model: flagFor("models", {
    ...NAMES,
    alias: "m",
    hint: "MODEL",
    description: "A model for the next member; repeatable",
  }),
  "chair-model": flagFor("chairModel", { type: "string", hint: "MODEL" }),
  experts: flagFor("experts", { ...NAMES, alias: "e" }),
  chair: flagFor("chair", { type: "string", hint: "AGENT" }),
  preset: flagFor("preset", NAME),
  "smart-experts": flagFor("smartExperts", SWITCH),
  variant: flagFor("variant", NAME),
  tools: flagFor("tools", { type: "enum", options: TOOL_LEVELS }),
  language: flagFor("language", NAME),
  consensus: flagFor("consensus", SWITCH),
  "no-consensus": { type: "boolean", description: "Do not, whatever the config says" },
  session: flagFor("session", { type: "string", hint: "ID" }),
  "fallback-models": flagFor("fallbackModels", NAMES),
  retries: flagFor("retries", { ...COUNT, alias: "r", caution: ifTooManyRetries }),
  "expert-timeout": flagFor("timeout", TIMEOUT),
  "chair-timeout": flagFor("chairTimeout", TIMEOUT),
  deadline: flagFor("deadline", TIME),
  quorum: flagFor("quorum", COUNT),
  "max-cost": flagFor("maxCost", { type: "number", hint: "USD" }),
  "local-only": flagFor("localOnly", SWITCH),
} as const satisfies Flags;

export const INPUT_FLAGS = {
  "task-file": { type: "string", hint: "FILE", description: "Read the task from a file, or - for stdin" },
  file: flagFor("files", { ...PATHS, description: "Attach files; repeatable. @path does the same" }),
  diff: flagFor("diff", SWITCH),
  staged: flagFor("staged", SWITCH),
  base: flagFor("base", { type: "string", hint: "REF" }),
  branch: flagFor("branch", SWITCH),
  range: flagFor("range", { type: "string", hint: "A..B" }),
  commit: flagFor("commit", { type: "string", hint: "REV" }),
  pr: flagFor("pr", COUNT),
  path: flagFor("paths", { ...PATHS, description: "Keep only these files of the change; repeatable" }),
  exclude: flagFor("exclude", { ...PATHS, description: "Leave these files of the change out; repeatable" }),
} as const satisfies Flags;

export const REPORT_FLAGS = {
  report: { type: "enum", options: REPORT_FORMATS, description: "Render a report, to stdout unless a file is named" },
  "report-file": {
    type: "string",
    hint: "FILE",
    description: "Write the report here; .html, .md or .sarif implies the format",
  },
  post: { type: "boolean", description: "Post the result to the pull request on GitHub or GitLab" },
} as const satisfies Flags;

export const OUTPUT_FLAGS = {
  format: flagFor("format", {
    type: "enum",
    alias: "f",
    options: OUTPUT_FORMATS,
    description: "The form of the result",
  }),
  json: { type: "boolean", description: "The same as --format json" },
  output: flagFor("outputFile", { type: "string", alias: "o", hint: "FILE" }),
  ...REPORT_FLAGS,
  artifacts: flagFor("artifacts", { ...SWITCH, description: "Also keep the run in .consilium/runs" }),
  "no-artifacts": { type: "boolean", description: "Do not, whatever the config says" },
  ...STORE_FLAGS,
  "no-save": { type: "boolean", description: "Write nothing to disk" },
  "dry-run": { type: "boolean", description: "Show the prompts, models and token estimates; call no model" },
  silent: { type: "boolean", alias: "s", description: "Print only the result" },
  verbose: { type: "boolean", alias: "V", description: "Print raw progress events" },
  "log-level": { type: "enum", alias: "l", options: LOG_LEVELS, description: "What goes to stderr" },
} as const satisfies Flags;

export const PREVIOUS_RUN_FLAGS = {
  continue: { type: "boolean", description: "Put the task as a follow-up to the latest run here" },
  from: { type: "string", hint: "ID", description: "Follow up this run instead" },
  resume: { type: "string", hint: "ID", description: "Finish a run, asking only those who have not answered" },
  replay: { type: "string", hint: "ID", description: "Ask a run's question again, of the same models" },
} as const satisfies Flags;

const BACKGROUND_FLAGS = {
  detach: { type: "boolean", description: "Print the run's id and go on in the background" },
} as const satisfies Flags;

/** As the help and the reference page list them. */
export const SHARED_FLAG_GROUPS: Record<string, Flags> = {
  Council: COUNCIL_FLAGS,
  Input: INPUT_FLAGS,
  Output: OUTPUT_FLAGS,
  Background: BACKGROUND_FLAGS,
  Config: CONFIG_FLAGS,
};

/** The flags of every command that runs a council. */
export const RUN_FLAGS = {
  ...COUNCIL_FLAGS,
  ...INPUT_FLAGS,
  ...OUTPUT_FLAGS,
  ...BACKGROUND_FLAGS,
  ...CONFIG_FLAGS,
} as const;

export type RunFlags = typeof RUN_FLAGS;

/** The flags of `run`, the command that needs no name. */
export const ADVISE_FLAGS = {
  ...RUN_FLAGS,
  ...PREVIOUS_RUN_FLAGS,
  "diff-runs": { type: "boolean", description: "Compare the two runs named after it" },
  "list-agents": { type: "boolean", description: "Show the council and the presets" },
} as const satisfies Flags;
