// The interface through which the council asks any agent CLI.

import type { Price } from "../catalog/price.ts";
import type { Config, ToolLevel } from "../config/schema.ts";
import type { Failure } from "../platform/errors.ts";
import type { Env } from "../platform/folders.ts";
import type { Message } from "./conversation.ts";
import type { Usage } from "./usage.ts";

/** Where and how harnesses start. */
export interface HarnessSettings {
  config: Config;
  /** Absolute. */
  cwd: string;
  env: Env;
  /** Load none of the folder's own config, plugins or rules. */
  untrusted: boolean;
}

/** A CLI has all the tools of the user's own agent, or none. Below `agent`, the council's look-ups read the project. */
export type HarnessTools = "none" | "agent";

export interface Question {
  /** The seat's name. At the `agent` level it also names the user's agent to run, if there is one. */
  agent: string;
  /** Everything the model is to read. The last one is ours. */
  messages: Message[];
  model?: string;
  variant?: string;
  tools: HarnessTools;
  /** At the `agent` level: edits in the workspace are approved. All else is up to the user's own settings. */
  mayEdit?: boolean;
  /** A session to continue or begin, and to keep. Without it nothing is kept. */
  session?: string;
  /** Another message may follow until this aborts. The CLI's session stays alive for so long, if it has one. */
  keepUntil?: AbortSignal;
}

/** A question as a new session gets it: one prompt, at a level that its harness can enforce. */
export interface FlatQuestion extends Question {
  /** The messages as one text. */
  prompt: string;
}

/** The level that a harness really runs at, and what the user should know about that. */
export interface EnforcedTools {
  tools: HarnessTools;
  warning?: string;
}

export interface Listener {
  /** Aborting stops generation; `ask` then resolves with CANCELLED and whatever had arrived. */
  signal: AbortSignal;
  onText(delta: string): void;
  /** The attempt's usage so far, each time that it grows. */
  onUsage(usage: Usage): void;
}

export interface Reply {
  /** With a failure, whatever text had arrived. */
  text: string;
  failure?: Failure;
  usage?: Usage;
  /** The model that answered, as the harness names it. */
  model?: string;
  /** The model stopped at its output limit. */
  truncated?: boolean;
  sessionId?: string;
  exitCode?: number | null;
}

export interface HarnessModel {
  /** As `Question.model` takes it. */
  id: string;
  contextWindow?: number;
  /** Input and output both cost 0. A model with no price is not free. */
  free?: boolean;
  price?: Price;
  /** Where its provider is reached, if the harness tells. */
  baseUrl?: string;
  /** Its name there, if `id` is an alias. */
  apiName?: string;
}

export const nameAtProvider = ({ id, apiName }: HarnessModel): string => apiName ?? id.slice(id.indexOf("/") + 1);

/** An agent CLI. It makes one attempt a question: retries, fallbacks and timeouts are the council's. */
export interface Harness {
  readonly reportsCost: boolean;
  /** Set where the user may take it that a subscription pays, and it does not. */
  readonly billingWarning?: string;
  /** Throws a ConsiliumError that names the fix if the CLI is missing or may not run here. Starts no process. */
  assertInstalled(): void;
  enforce(wanted: ToolLevel): EnforcedTools;
  /** Never rejects. */
  ask(question: Question, listener: Listener): Promise<Reply>;
  /** The models of the providers that are connected, and the one used when none is named. */
  models?(tools: ToolLevel, signal: AbortSignal): Promise<{ models: HarnessModel[]; default?: string }>;
  /** The tokens that one of `models` really takes, which its server may have to be asked for. Never rejects. */
  inputLimit?(model: HarnessModel, signal: AbortSignal): Promise<number | undefined>;
  /** In tokens, for a harness that knows this without having `models`. */
  contextWindow?(model: string | undefined, signal: AbortSignal): Promise<number | undefined>;
  /** The model that it uses when none is named, for a harness that knows this without having `models`. */
  defaultModel?(signal: AbortSignal): Promise<string | undefined>;
  /** Ends every process and removes every session that was not to be kept. */
  close(): Promise<void>;
}

/** The harnesses of one workspace, started at first use and kept warm until closed. */
export interface Harnesses {
  /** Throws a UsageError for an unknown name. */
  get(name: string): Harness;
  close(): Promise<void>;
}

/** Set for every harness process, so that a council started by an expert can be refused. */
export const INSIDE_EXPERT = "CONSILIUM_EXPERT";

/** For a harness that loads a folder's config whenever it has tools. */
export function toolsIfTrusted(name: string, wanted: ToolLevel, untrusted: boolean): EnforcedTools {
  if (wanted !== "agent") return { tools: "none" };
  if (!untrusted) return { tools: "agent" };
  const warning = `${name} cannot work in an untrusted folder without loading its config, so it runs without tools of its own.`;
  return { tools: "none", warning };
}
