// What a conversation needs from OpenCode, whichever version it is and however it is reached.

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

export interface PermissionRequest {
  id: string;
  /** The tool call that it is for. */
  call?: string;
  action: string;
  /** The files or the folder that the call would open: absolute, or relative to the session's folder. */
  paths: string[];
}

export type SessionEvent =
  | { type: "step-started"; model?: string }
  /** Names the model of a step that has already ended. */
  | { type: "answered-by"; model: string }
  | { type: "text"; text: string }
  | { type: "step-ended"; finish: string; usage?: Usage }
  /** The provider failed. OpenCode may mean to try again. */
  | { type: "failed"; error: ProviderError; usage?: Usage }
  | { type: "call-started" | "call-ended"; call: string }
  | { type: "permission"; request: PermissionRequest }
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
