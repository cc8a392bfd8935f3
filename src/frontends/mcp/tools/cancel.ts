import { TEXT } from "../../../app/tool-arguments.ts";
import { defineTool, RUN_OUTPUT } from "../tool.ts";

export const cancel = defineTool({
  name: "consilium_cancel",
  description: "Stop a run that is no longer needed. The answers that have arrived are kept and returned.",
  input: { run_id: TEXT },
  output: RUN_OUTPUT,
  annotations: {
    title: "Cancel a run",
    readOnlyHint: false,
    destructiveHint: false,
    idempotentHint: true,
    openWorldHint: false,
  },
  run: ({ run_id }, { session }) => session.cancel(run_id),
});
