// What the plugin's hooks, which load when OpenCode starts, share with its tool, which loads at first use.

import type { Conversations } from "../../harness/opencode/conversations.ts";

/** The sessions of the councils that are running. The hooks ask it about each request to a model. */
export interface Members {
  /** The name of the agent that members run as. */
  agent: string;
  councils: Set<Conversations>;
  has(session: string): boolean;
}

export function createMembers(): Members {
  const councils = new Set<Conversations>();
  const has = (session: string): boolean => [...councils].some((council) => council.isAnswering(session));
  return { agent: "consilium-none", councils, has };
}
