import { SEVERITIES } from "../../../domain/review.ts";
import { defineCommand } from "../command.ts";
import { POSITIVE, RUN_FLAGS } from "../flags.ts";
import { requestOf, workspaceOf } from "../request.ts";
import { exitCodeOf, runCouncil } from "../run-council.ts";

export const command = defineCommand({
  words: "[focus] [@file] [-]",
  flags: {
    "fail-on": { type: "enum", options: SEVERITIES, description: "Exit 3 on a blocking finding this severe or worse" },
    "min-agree": {
      type: "number",
      hint: "N",
      schema: POSITIVE,
      description: "Experts who must raise a finding for it to block",
    },
    ...RUN_FLAGS,
  },
  examples: [
    "consilium review",
    "consilium review --base main --fail-on high",
    'consilium review --staged "Look hardest at the locking"',
    "git diff HEAD~3 | consilium review -",
  ],
  async run(invocation) {
    const { flags } = invocation;
    const workspace = await workspaceOf(invocation);
    const asked = await requestOf("review", invocation, "material");
    const review = { failOn: flags["fail-on"], minAgree: flags["min-agree"] };
    return exitCodeOf(await runCouncil(workspace, flags, { ...asked, overrides: { ...asked.overrides, review } }));
  },
});
