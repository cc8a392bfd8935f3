// Hands a brief to one coding agent. It is the only mode whose member is meant to edit files.

import * as v from "valibot";
import { ConclusionSchema } from "../council/log.ts";
import type { Mode } from "../council/mode.ts";

export const fix: Mode = {
  name: "fix",
  input: v.undefined(),
  outcome: ConclusionSchema,
  // Only the user's own command raises this to `agent`, so a stored run that came with a repository edits nothing.
  tools: "none",
  hasChair: false,
  isSolo: true,
  mayEdit: true,
  followUp: "compare",
  whyNotAgain: "A fix cannot be resumed or replayed, since the files have changed. Run `consilium findings fix` again.",
  async plan(request, planner) {
    const material = await planner.read(request, { example: "consilium findings fix --with claude" });
    const seating = await planner.seat(material, { hasRoles: false });
    return { ...seating, material, input: undefined };
  },
  prompts: ({ task }) => [task],
  async run(council) {
    const [agent] = await council.askExperts();
    return { text: agent?.text ?? "", success: agent?.success === true };
  },
};
