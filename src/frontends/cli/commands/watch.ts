import { ConfigSchema } from "../../../config/schema.ts";
import { UsageError } from "../../../platform/errors.ts";
import { defineCommand } from "../command.ts";
import { REPORT_FLAGS } from "../deliver-report.ts";
import { CONFIG_FLAGS, COUNCIL_FLAGS, INPUT_FLAGS, OUTPUT_FLAGS } from "../flags.ts";
import { requestOf, workspaceOf } from "../request.ts";
import { withService } from "../run-council.ts";
import { watchAndReview } from "../watch/loop.ts";

// A commit, a range or a pull request does not change as files are saved.
const { commit, range, pr, ...CHANGING_INPUT } = INPUT_FLAGS;
const { "dry-run": dryRun, ...OUTPUT } = OUTPUT_FLAGS;

export const command = defineCommand({
  words: "[task] [@file]",
  flags: {
    debounce: {
      type: "number",
      hint: "TIME",
      schema: ConfigSchema.entries.debounceMs,
      description: "Quiet time before a review starts",
    },
    ...COUNCIL_FLAGS,
    ...CHANGING_INPUT,
    ...OUTPUT,
    "report-file": REPORT_FLAGS["report-file"],
    ...CONFIG_FLAGS,
  },
  examples: [
    "consilium watch",
    'consilium watch --debounce 5s --preset fast "Look for races"',
    "consilium watch --base main",
  ],
  async run(invocation) {
    const { flags, words } = invocation;
    if (words.includes("-"))
      throw new UsageError("Piped text does not change, so it cannot be watched. Use `consilium review -`.");
    const workspace = await workspaceOf(invocation);
    const asked = await requestOf("review", invocation);
    await withService(workspace, flags, (command) =>
      watchAndReview(command, asked, flags.debounce ?? workspace.config.debounceMs),
    );
    return 0;
  },
});
