import { COUNCIL_ARGUMENTS, RUN_ARGUMENTS } from "../../../app/tool-arguments.ts";
import { ASKS_MODELS, CWD, defineTool, FOLLOW_UP, RUN_OUTPUT, WAIT } from "../tool.ts";

export const compare = defineTool({
  name: "consilium_compare",
  description:
    "Give one prompt to several models and get each answer as it is, with time and cost. No roles and no chair.",
  input: { task: RUN_ARGUMENTS.task, ...COUNCIL_ARGUMENTS, ...FOLLOW_UP, ...CWD, ...WAIT },
  output: RUN_OUTPUT,
  annotations: { title: "Compare models", ...ASKS_MODELS },
  run: (args, call) => call.session.council(args, call, (asked) => ({ mode: "compare", ...asked })),
});
