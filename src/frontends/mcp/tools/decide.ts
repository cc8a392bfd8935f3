import * as v from "valibot";
import { argument, COUNCIL_ARGUMENTS, TEXT, TEXTS } from "../../../app/tool-arguments.ts";
import { ASKS_MODELS, CWD, defineTool, RUN_OUTPUT, WAIT } from "../tool.ts";

export const decide = defineTool({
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
