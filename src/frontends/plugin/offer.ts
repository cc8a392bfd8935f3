// What the plugin adds to OpenCode, in words that both versions share.
import type { LockedLevel, Reach } from "../../harness/opencode/levels.ts";
import { inputSchema } from "./input-schema.ts" with { type: "macro" };

export const TOOL = {
  description:
    "Ask a council of several AI models at once, each on its own, and get one plan with their agreements and " +
    "differences. For design choices, risky changes and second opinions. It takes minutes and several model calls.",
  input: inputSchema(),
};

export const COMMAND = {
  name: "consilium",
  description: "Put a question to a council of models",
  prompt: (question: string): string =>
    "Call the consilium_run tool once with the question below as its task. Add what the experts must know from our " +
    "conversation, which they cannot see. Then give me the council's plan and any dissent. If there is no question " +
    `below, ask me for one.\n\n${question}`,
};

/** A rule that asks would open a dialog in front of the user, so hooks guard the reads instead. */
export const REACH: Reach = { gated: false };

export const hostAgent = (level: LockedLevel): string => `consilium-${level}`;
