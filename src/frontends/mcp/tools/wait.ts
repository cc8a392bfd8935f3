import * as v from "valibot";
import { argument, COUNCIL_ARGUMENTS, TEXT } from "../../../app/tool-arguments.ts";
import { ASKS_MODELS, CWD, defineTool, RUN_OUTPUT, WAIT } from "../tool.ts";

export const wait = defineTool({
  name: "consilium_wait",
  description:
    'Collect a run whose status was "running". Call it again while it still is. A run that a restart cut short is resumed.',
  input: {
    run_id: TEXT,
    resume: argument(v.boolean(), "Ask again those members who failed or were cancelled."),
    max_cost: COUNCIL_ARGUMENTS.max_cost,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Wait for a run", ...ASKS_MODELS },
  run: (args, call) => call.session.wait(args, call),
});
