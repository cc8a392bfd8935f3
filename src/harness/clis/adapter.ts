// The interface that describes one CLI: how to start it and how to read its output. The runner does the rest.

import * as v from "valibot";
import type { Failure } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import type { Exit } from "../../platform/process.ts";
import type { ProviderError } from "../classify.ts";
import type { FlatQuestion, HarnessSettings } from "../harness.ts";
import type { Usage } from "../usage.ts";

/** How a CLI is installed, how its login is checked, and what it can be asked. */
export interface CliInfo {
  /** The name of the harness and of its program. */
  name: string;
  /** The npm package, and the version that the tests use. */
  package: string;
  version: string;
  /** It gets its binary from an install script, which npm 12 runs only when it is allowed. */
  hasInstallScript?: boolean;
  /** The command that logs in. */
  login: string;
  /** Asks no model. */
  loginState(cli: Cli): LoginState | Promise<LoginState>;
  /** Variables that make it bill an API account even where a subscription is logged in. The first that is set wins. */
  billingVariables?: string[];
  /** Who pays where none of those is set. Asks no model. */
  payer?(cli: Cli): Promise<string | undefined>;
  /** Changes to the variables that it inherits. A command that asks no model has no `question`. */
  env?(env: Env, question?: FlatQuestion): Env;
  /** Set for commands that ask no model. */
  queryEnv?: Env;
  /** For a CLI that would ignore an unknown one. */
  variants?: string[];
  /** Refuses a question that the CLI would accept and then silently get wrong. */
  refuse?(question: FlatQuestion): Failure | undefined;
}

/** A CLI that takes its messages on stdin and prints JSON lines. */
export interface Adapter extends CliInfo {
  reportsCost: boolean;
  /** It can run the user's agent in a folder without loading that folder's config. */
  ignoresFolderConfig: boolean;
  invoke(call: Call): Invocation | Promise<Invocation>;
  /** One parsed line of stdout. */
  decode(line: unknown): CliEvent[];
  /** For a CLI that announces its retries on stderr alone. */
  decodeStderr?(line: string): CliEvent[];
  /** For a CLI whose events leave out some of what it knows about an error. */
  evidenceIn?(stderr: string): Evidence;
  /** In tokens, where it is known. */
  contextWindow(model: string | undefined, cli: Cli): number | undefined | Promise<number | undefined>;
  /** The model that it uses when none is named. */
  defaultModel?(cli: Cli): Promise<string | undefined>;
}

/** What is learnt about an error apart from the event that reports it. */
export type Evidence = Omit<ProviderError, "message">;

/** "unknown": only a real call would tell. */
export type LoginState = "logged-in" | "logged-out" | "unknown";

/** The installed program. */
export interface Cli {
  env: Env;
  /** Runs a command that asks no model, away from the workspace. */
  query(args: string[]): Promise<Exit & { stdout: string }>;
  /** The same for an answer that the call cannot do without. Throws a ConsiliumError if there is none. */
  queryJson<Schema extends v.GenericSchema>(args: string[], schema: Schema): Promise<v.InferOutput<Schema>>;
}

export interface Call extends Cli, FlatQuestion {
  settings: HarnessSettings;
  signal: AbortSignal;
  /** An empty folder that is removed when the session ends. */
  temp: string;
}

export interface Invocation {
  args: string[];
  /** By default the workspace. */
  cwd?: string;
  env?: Env;
  /** By default the prompt. */
  input?: string;
  /** For a CLI that takes one message after another, as JSON lines. Any other gets its input as plain text. */
  dialog?: OpenDialog;
  /** For a CLI that writes its usage to a file as it exits. Undefined until it has. */
  usageAtExit?(): Usage | undefined;
  /** Removes the session of a CLI that cannot be told to keep none. */
  forget?(): void;
}

export type OpenDialog = (write: (message: object) => void) => Dialog;

/** Our side of a session. */
export interface Dialog {
  /** Starts a turn. It rejects if the CLI answers in an unknown form. */
  say(text: string): void | Promise<void>;
  /** Sees each parsed line of stdout, for a CLI that waits for replies. */
  hear?(line: unknown): void;
  /** The line is about some other conversation, and is not decoded. */
  ignores?(line: unknown): boolean;
}

export type CliEvent =
  | { type: "delta"; text: string }
  /** A finished message, whether or not it was streamed before. */
  | { type: "message"; text: string }
  /** The text so far led up to a tool call. */
  | { type: "step" }
  /** If more text follows, the text so far led up to a tool call. */
  | { type: "request-done" }
  /** Adds to the usage so far. */
  | { type: "usage"; usage: Usage }
  /** The usage of all the session's turns together. */
  | { type: "session-usage"; usage: Usage }
  /** The CLI begins to replace the conversation with a summary. */
  | { type: "compacting" }
  | { type: "model"; model: string }
  | { type: "truncated" }
  /** A request failed, and the CLI may try again by itself. */
  | { type: "request-failed"; error: ProviderError }
  /** Belongs to the error that follows. */
  | { type: "evidence"; evidence: Evidence }
  | { type: "end"; error?: ProviderError };

/** Replaces the CLI's instructions for editing code, which cost tokens and push a model towards tools. */
export const SYSTEM_PROMPT = "Give your whole answer in one reply. You have no tools, and nobody can answer questions.";

/** Why the CLI must not be asked this, if there is a reason. */
export function checkQuestion({ name, variants, refuse }: CliInfo, question: FlatQuestion): Failure | undefined {
  const { variant } = question;
  if (variant === undefined || variants === undefined || variants.includes(variant)) return refuse?.(question);
  return { code: "MODEL_UNAVAILABLE", message: `${name} has no variant "${variant}". It has ${variants.join(", ")}.` };
}

/** Several CLIs run a prompt that starts with `/`, `!` or `$` as a command, and ask no model. */
export function asPlainText(prompt: string): string {
  return /^\s*[/!$]/.test(prompt) ? `# Task\n${prompt}` : prompt;
}

type Decoder = Adapter["decode"];

/** What a line of this shape means. */
export function on<Entries extends v.ObjectEntries>(
  entries: Entries,
  meaning: (line: v.InferOutput<v.ObjectSchema<Entries, undefined>>) => CliEvent | CliEvent[],
): Decoder {
  const schema = v.object(entries);
  return (line) => {
    const parsed = v.safeParse(schema, line, { abortEarly: true });
    return parsed.success ? [meaning(parsed.output)].flat() : [];
  };
}

/** Applies every rule that matches a line, in order. A field that changes shape then breaks only its own rule. */
export function decoder(...rules: Decoder[]): Decoder {
  return (line) => rules.flatMap((rule) => rule(line));
}

export function flag(name: string, value: string | undefined): string[] {
  return value === undefined ? [] : [name, value];
}

/** A total without a part that is counted apart. */
export function less(total: number | undefined, ...parts: (number | undefined)[]): number | undefined {
  if (total === undefined) return undefined;
  const apart = parts.reduce((sum: number, part) => sum + (part ?? 0), 0);
  return Math.max(0, total - apart);
}
