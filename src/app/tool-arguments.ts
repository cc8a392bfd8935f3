// The arguments with which a model calls the council, through MCP or the plugin. None can widen `tools` or name a program.
import * as v from "valibot";
import { LONGEST_WAIT, OUTPUT_FORMATS } from "../config/schema.ts";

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
