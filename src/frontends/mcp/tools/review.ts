import * as v from "valibot";
import { argument, COUNCIL_ARGUMENTS, ROLE_ARGUMENTS, TEXT } from "../../../app/tool-arguments.ts";
import { changeNamedBy } from "../../../domain/change-source.ts";
import { SEVERITIES } from "../../../domain/review.ts";
import { ASKS_MODELS, CWD, defineTool, RUN_OUTPUT, WAIT } from "../tool.ts";

const count = v.pipe(v.number(), v.integer(), v.minValue(1));

export const review = defineTool({
  name: "consilium_review",
  description:
    "Have several models review a code change before it is committed or merged. Findings are checked against the " +
    "code and counted; the verdict is pass, fail or inconclusive. By default it reads all uncommitted changes.",
  input: {
    task: argument(TEXT, "What to look at hardest."),
    staged: argument(v.boolean(), "Review the staged changes."),
    base: argument(TEXT, "Review the changes since the merge base with this ref."),
    commit: argument(TEXT, "Review one commit."),
    pr: argument(count, "Review this pull request."),
    diff: argument(TEXT, "Review this unified diff."),
    fail_on: argument(v.picklist(SEVERITIES), "The least severity that fails; high by default."),
    min_agree: argument(count, "Experts who must raise a finding for it to fail."),
    ...ROLE_ARGUMENTS,
    ...COUNCIL_ARGUMENTS,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Review a change", ...ASKS_MODELS },
  run: (args, call) =>
    call.session.council(args, call, (asked) => {
      const { staged, base, commit, pr, diff: piped } = args;
      const change = changeNamedBy({ staged, base, commit, pr });
      const readsNothing = !change && piped === undefined && !args.files?.length;
      const context = { ...asked.context, change: readsNothing ? ({ kind: "uncommitted" } as const) : change, piped };
      const overrides = { ...asked.overrides, review: { failOn: args.fail_on, minAgree: args.min_agree } };
      return { ...asked, mode: "review", context, overrides };
    }),
});
