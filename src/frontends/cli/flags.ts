// The flags that several commands share.
import * as v from "valibot";
import { ConfigSchema, LOG_LEVELS, OUTPUT_FORMATS, TOOL_LEVELS } from "../../config/schema.ts";
import { ifMeantAsSeconds, ifTooManyRetries } from "../../config/validate.ts";
import type { Flags } from "./command.ts";
import { REPORT_FLAGS } from "./deliver-report.ts";

const keys = ConfigSchema.entries;
const timeout = v.unwrap(keys.timeouts).entries.expert;
const retries = v.unwrap(keys.retry).entries.expertRetries;

const TIME_LIMIT = { type: "number", hint: "TIME", caution: ifMeantAsSeconds } as const;

export const POSITIVE = v.pipe(v.number(), v.integer(), v.minValue(1));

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
  model: {
    type: "list",
    commas: true,
    alias: "m",
    hint: "MODEL",
    description: "A model for the next member; repeatable",
  },
  "chair-model": { type: "string", hint: "MODEL", description: "The chair's model" },
  experts: { type: "list", commas: true, alias: "e", hint: "A,B", description: "Seat only these experts" },
  chair: { type: "string", hint: "AGENT", description: "The chair's OpenCode agent" },
  preset: { type: "string", hint: "NAME", description: "fast, deep, security, review, free, or your own" },
  "smart-experts": { type: "boolean", description: "Seat only the roles that the task calls for" },
  variant: {
    type: "string",
    hint: "NAME",
    schema: keys.variant,
    description: "Reasoning effort, for models without their own",
  },
  tools: { type: "enum", options: TOOL_LEVELS, description: "What members may do" },
  language: { type: "string", hint: "NAME", description: "The language of the answers" },
  consensus: { type: "boolean", description: "Measure the wording that the answers share" },
  "no-consensus": { type: "boolean", description: "Do not, whatever the config says" },
  session: { type: "string", hint: "ID", description: "Keep and continue OpenCode sessions under this name" },
  "fallback-models": { type: "list", commas: true, hint: "A,B", description: "Models to move to when one fails" },
  retries: {
    type: "number",
    alias: "r",
    hint: "N",
    schema: retries,
    caution: ifTooManyRetries,
    description: "Further attempts on one model; 10 at most",
  },
  "expert-timeout": { ...TIME_LIMIT, schema: timeout, description: "Time for one attempt of an expert" },
  "chair-timeout": { ...TIME_LIMIT, schema: timeout, description: "Time for one attempt of the chair" },
  deadline: {
    ...TIME_LIMIT,
    schema: keys.deadline,
    description: "Time for all the experts together, as in 90s or 10m",
  },
  quorum: { type: "number", hint: "N", schema: keys.quorum, description: "Go on once this many have answered" },
  "max-cost": { type: "number", hint: "USD", schema: keys.maxCost, description: "Start no call once past this cost" },
  "local-only": { type: "boolean", description: "Refuse any model that is not local" },
} as const satisfies Flags;

export const INPUT_FLAGS = {
  "task-file": { type: "string", hint: "FILE", description: "Read the task from a file, or - for stdin" },
  file: { type: "list", hint: "PATH|GLOB", description: "Attach files; repeatable. @path does the same" },
  diff: { type: "boolean", description: "Attach the unstaged changes and untracked files" },
  staged: { type: "boolean", description: "Attach the staged changes" },
  base: { type: "string", hint: "REF", description: "Attach the changes since the merge base with REF" },
  branch: { type: "boolean", description: "Attach the changes since this branch left its base" },
  range: { type: "string", hint: "A..B", description: "Attach the changes from A to B; A...B starts where B left A" },
  commit: { type: "string", hint: "REV", description: "Attach one commit" },
  pr: { type: "number", hint: "N", schema: POSITIVE, description: "Attach a pull request or merge request" },
  path: { type: "list", hint: "PATH|GLOB", description: "Keep only these files of the change; repeatable" },
  exclude: { type: "list", hint: "PATH|GLOB", description: "Leave these files of the change out; repeatable" },
} as const satisfies Flags;

export const OUTPUT_FLAGS = {
  format: { type: "enum", alias: "f", options: OUTPUT_FORMATS, description: "The form of the result" },
  json: { type: "boolean", description: "The same as --format json" },
  output: { type: "string", alias: "o", hint: "FILE", description: "Also write the result to a file" },
  ...REPORT_FLAGS,
  artifacts: { type: "boolean", description: "Also keep the run in .consilium/runs" },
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

/** Those of every command that runs a council. */
export const RUN_FLAGS = {
  ...COUNCIL_FLAGS,
  ...INPUT_FLAGS,
  ...OUTPUT_FLAGS,
  ...BACKGROUND_FLAGS,
  ...CONFIG_FLAGS,
} as const;

export type RunFlags = typeof RUN_FLAGS;

/** Those of `run`, the command that needs no name. */
export const ADVISE_FLAGS = {
  ...RUN_FLAGS,
  ...PREVIOUS_RUN_FLAGS,
  "diff-runs": { type: "boolean", description: "Compare the two runs named after it" },
  "list-agents": { type: "boolean", description: "Show the council and the presets" },
  apply: { type: "boolean", hidden: true, description: "Accepted for 1.4.1, which ignored it too" },
} as const satisfies Flags;
