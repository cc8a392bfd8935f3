import { FILE_ARGUMENTS, RUN_ARGUMENTS } from "../../../app/tool-arguments.ts";
import { ASKS_MODELS, CWD, defineTool, FOLLOW_UP, RUN_OUTPUT, WAIT } from "../tool.ts";

export const run = defineTool({
  name: "consilium_run",
  description:
    "Get a second opinion on a design, plan or hard bug: several independent models advise from different roles, " +
    "and a chair makes one plan. Takes minutes and may cost money, so use it for questions that matter.",
  input: { ...RUN_ARGUMENTS, ...FILE_ARGUMENTS, ...FOLLOW_UP, ...CWD, ...WAIT },
  output: RUN_OUTPUT,
  // output_file replaces a file of that name.
  annotations: { title: "Ask the council", ...ASKS_MODELS, destructiveHint: true },
  run: (args, call) => call.session.council(args, call, (asked) => ({ mode: "advise", ...asked })),
});
