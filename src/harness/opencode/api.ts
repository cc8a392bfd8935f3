// What a conversation needs from OpenCode, whichever version it is and however it is reached.
// The plugin loads this file when OpenCode starts, so it imports only types.

import type { ProviderError } from "../classify.ts";
import type { HarnessModel } from "../harness.ts";
import type { Usage } from "../usage.ts";

export type Version = 1 | 2;

/** The last rule that matches a call decides. */
export interface Rule {
  action: string;
  resource: string;
  effect: "allow" | "deny" | "ask";
}

const deny = (action: string): Rule => ({ action, resource: "*", effect: "deny" });

export const DENY_ALL_TOOLS: Rule[] = [deny("*")];

/** Tools that wait for a person. `opencode run` denies them too. */
export const DENY_INTERACTIVE_TOOLS: Rule[] = ["question", "plan_enter", "plan_exit"].map(deny);

/** The agent that answers below the `agent` level, in V1's shape, which V2 reads too. */
export const LOCKED_AGENT = {
  mode: "primary",
  hidden: true,
  // Short, since every request carries it. The role travels with the question.
  prompt:
    "You are one member of a council of advisers. Do as the message asks and answer in one reply. You have no tools.",
  // Model calls for one question. An answer that passes the output limit needs more than one.
  steps: 4,
  permission: { "*": "deny" },
};

export interface ModelChoice {
  providerID: string;
  id: string;
  variant?: string;
}

/** Who answers in a session. Without `agent` or `model`, OpenCode's default does. */
export interface SessionSetup {
  title: string;
  agent?: string;
  model?: ModelChoice;
  /** Applied over the agent's own. */
  rules: Rule[];
  /** The parent session, under which OpenCode lists this one. */
  parent?: string;
}

export type SessionEvent =
  | { type: "step-started"; model?: string }
  /** Names the model of a step that has already ended. */
  | { type: "answered-by"; model: string }
  | { type: "text"; text: string }
  | { type: "step-ended"; finish: string; usage?: Usage }
  /** The provider failed. OpenCode may mean to try again. */
  | { type: "failed"; error: ProviderError; usage?: Usage }
  /** A rule of the user's says to ask before a tool call. */
  | { type: "permission"; id: string }
  /** A form that only a person could fill in. */
  | { type: "form"; id: string }
  | { type: "child"; id: string }
  | { type: "idle" };

export interface RoutedEvent {
  session: string;
  event: SessionEvent;
}

export interface ModelList {
  models: (HarnessModel & { variants: string[] })[];
  default?: string;
}

export interface SessionApi {
  readonly version: Version;
  /** Gives the session's id. Only V2 takes one. */
  create(setup: SessionSetup, id?: string): Promise<string>;
  /** The folder that a session works in, or undefined if there is no such session. */
  folderOf(session: string): Promise<string | undefined>;
  /** Hands an existing session to this agent and model. */
  reconfigure(session: string, setup: SessionSetup): Promise<void>;
  /** Once this has settled, `interrupt` is sure to find whatever is still running. */
  prompt(session: string, setup: SessionSetup, text: string): Promise<void>;
  interrupt(session: string): Promise<void>;
  remove(session: string): Promise<void>;
  /** A refusal with a reason lets the model go on; one without would end its turn. */
  permit?(session: string, request: string, refusal?: string): Promise<void>;
  dismissForm?(session: string, form: string): Promise<void>;
  agents(): Promise<string[]>;
  models(): Promise<ModelList>;
}
