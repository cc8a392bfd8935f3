// The tools that start, collect and stop a run.
import * as v from "valibot";
import { SEVERITIES } from "../../config/schema.ts";
import { changeNamedBy } from "../../repo/change-source.ts";
import {
  argument,
  COUNCIL_ARGUMENTS,
  FILE_ARGUMENTS,
  ROLE_ARGUMENTS,
  RUN_ARGUMENTS,
  TEXT,
  TEXTS,
} from "../shared/tool-request.ts";
import { ASKS_MODELS, CWD, defineTool, FOLLOW_UP, RUN_OUTPUT, WAIT } from "./tool.ts";

const run = defineTool({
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

const count = v.pipe(v.number(), v.integer(), v.minValue(1));

const review = defineTool({
  name: "consilium_review",
  description:
    "Have several models review a code change before it is committed or merged. Findings are checked against the " +
    "code and counted; the verdict is pass, fail or inconclusive. By default it reads all uncommitted changes.",
  input: {
    task: argument(TEXT, "What to look at hardest."),
    staged: argument(v.boolean(), "Review the staged changes."),
    base: argument(TEXT, "Review the changes since the merge base with this ref."),
    branch: argument(v.boolean(), "Review this branch since it left its base."),
    range: argument(TEXT, "Review A..B or A...B."),
    commit: argument(TEXT, "Review one commit."),
    pr: argument(count, "Review this pull request."),
    diff: argument(TEXT, "Review this unified diff."),
    paths: argument(TEXTS, "Review only these paths or globs."),
    exclude: argument(TEXTS, "Leave these out."),
    fail_on: argument(v.picklist(SEVERITIES), "The least severity that fails; high by default."),
    min_agree: argument(count, "Experts who must raise a finding for it to fail."),
    fresh: argument(v.boolean(), "Review everything again, not only what changed since the last review."),
    ...ROLE_ARGUMENTS,
    ...COUNCIL_ARGUMENTS,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Review a change", ...ASKS_MODELS },
  run: (args, call) =>
    call.session.council(args, call, (asked) => {
      const { staged, base, branch, range, commit, pr, paths, exclude, diff: piped } = args;
      const change = changeNamedBy({ staged, base, branch, range, commit, pr });
      const readsNothing = !change && piped === undefined && !args.files?.length;
      const context = {
        ...asked.context,
        change: readsNothing ? ({ kind: "uncommitted" } as const) : change,
        piped,
        paths,
        exclude,
      };
      const overrides = { ...asked.overrides, review: { failOn: args.fail_on, minAgree: args.min_agree } };
      return { ...asked, mode: "review", fresh: args.fresh, context, overrides };
    }),
});

const decide = defineTool({
  name: "consilium_decide",
  description:
    "Put a choice between options to a vote of several independent models. Returns the counted verdict, " +
    "the risks and the dissent. Give your own answer as host_answer to take part.",
  input: {
    task: v.pipe(TEXT, v.description("What is to be decided, with the facts that matter.")),
    options: argument(TEXTS, "Two or more. Without them, members name their own."),
    criteria: argument(TEXT, "What the options are judged by."),
    host_answer: argument(
      TEXT,
      "Your own answer, under the headings RECOMMENDATION (one option), TOP RISK, WHAT WOULD CHANGE YOUR MIND, DISQUALIFIER.",
    ),
    ...COUNCIL_ARGUMENTS,
    ...CWD,
    ...WAIT,
  },
  output: RUN_OUTPUT,
  annotations: { title: "Decide by vote", ...ASKS_MODELS },
  run: (args, call) =>
    call.session.council(args, call, (asked) => ({
      mode: "decide",
      ...asked,
      decide: { options: args.options ?? [], criteria: args.criteria },
      hostAnswer: args.host_answer,
    })),
});

const compare = defineTool({
  name: "consilium_compare",
  description:
    "Give one prompt to several models and get each answer as it is, with time and cost. No roles and no chair.",
  input: { task: RUN_ARGUMENTS.task, ...COUNCIL_ARGUMENTS, ...FOLLOW_UP, ...CWD, ...WAIT },
  output: RUN_OUTPUT,
  annotations: { title: "Compare models", ...ASKS_MODELS },
  run: (args, call) => call.session.council(args, call, (asked) => ({ mode: "compare", ...asked })),
});

const wait = defineTool({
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

const cancel = defineTool({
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

export const COUNCIL_TOOLS = [run, review, decide, compare, wait, cancel];
