import type { Prompt } from "@modelcontextprotocol/sdk/types.js";
import { paragraphs } from "../../platform/prompt.ts";

const COLLECT = 'If the status is "running", call consilium_wait with the run_id until it is not.';

/** Hosts show these as slash commands. */
export const PROMPTS: (Prompt & { text(args: Record<string, string>): string })[] = [
  {
    name: "review",
    description: "Have several models review the current change",
    arguments: [{ name: "focus", description: "What to look at hardest, or a base ref" }],
    text: ({ focus }) =>
      paragraphs(
        `Call consilium_review on this project's current change, with its path as cwd. ${COLLECT}`,
        "Report the verdict and each finding with who raised it. Inconclusive is not a pass. Change no file unless I ask.",
        focus && `My request: ${focus}`,
      ),
  },
  {
    name: "decide",
    description: "Have several models vote on a decision",
    arguments: [
      { name: "topic", description: "What is to be decided", required: true },
      { name: "options", description: "The options, if you have them" },
    ],
    text: ({ topic, options }) =>
      paragraphs(
        `Decide with the council: ${topic ?? "the question that we are discussing"}`,
        options && `Options: ${options}`,
        "First write your own answer under the headings RECOMMENDATION, TOP RISK, WHAT WOULD CHANGE YOUR MIND and " +
          `DISQUALIFIER. Then call consilium_decide with it as host_answer. ${COLLECT}`,
        "Report the verdict as counted, with the dissent, even where it goes against you.",
      ),
  },
];
