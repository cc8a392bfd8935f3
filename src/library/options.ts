// What a program passes, and the request that it stands for.

import type { Config, ConfigLayer } from "../config/schema.ts";
import type { Workspace } from "../config/workspace.ts";
import { type ChangeOptions, changeNamedBy } from "../core/change-source.ts";
import type { Severity } from "../core/review.ts";
import { warningsOf } from "../core/warning.ts";
import type { RunRequest } from "../engine/request.ts";
import { checkOptions, checkTask } from "./check-options.ts";
import type { ConsiliumHooks } from "./hooks.ts";

export interface ConsiliumPlugin {
  name: string;
  version?: string;
  /** Called once, when the plugin is added. */
  init?(config: Config): Config | undefined;
  hooks?: ConsiliumHooks;
}

export type ConsiliumConfig = ConfigLayer & { hooks?: ConsiliumHooks; plugins?: ConsiliumPlugin[] };

type Overridable =
  | "artifacts"
  | "consensus"
  | "smartExperts"
  | "maxCost"
  | "fallbackModels"
  | "session"
  | "tools"
  | "deadline"
  | "quorum";

export interface RunOptions extends ChangeOptions, Pick<ConfigLayer, Overridable> {
  /** Names of the experts to seat. An unknown one is a warning. */
  experts?: string[];
  /** The chair's agent. */
  chair?: string;
  /** Dealt to the experts in order. In `decide` and `compare`, each is a member. */
  models?: string[];
  chairModel?: string;
  preset?: string;
  /** Milliseconds for one attempt of an expert. */
  timeout?: number;
  /** Paths or globs to attach. */
  files?: string[];
  outputFile?: string;
  /** Has no effect, since the library never prints. */
  silent?: boolean;
  hooks?: ConsiliumHooks;
  /** Copied into the result's metadata. */
  metadata?: Record<string, unknown>;
  /** Aborting it cancels the run, which then resolves with the answers so far. */
  signal?: AbortSignal;
}

export interface ReviewOptions extends RunOptions {
  /** What to look at hardest. */
  focus?: string;
  /** A unified diff to review, instead of a change in the repository. */
  patch?: string;
  failOn?: Severity;
  minAgree?: number;
}

export interface DecideOptions extends RunOptions {
  options?: string[];
  criteria?: string;
  /** The caller's own answer, counted as a vote. */
  hostAnswer?: string;
}

export function requestOf(task: string, given: RunOptions, { config }: Workspace): Omit<RunRequest, "mode"> {
  checkTask(task);
  const { options, warnings } = checkOptions(given);
  const { artifacts, consensus, smartExperts, maxCost, fallbackModels, session, tools, deadline, quorum } = options;
  const named = options.experts?.length ? options.experts : undefined;
  const isKnown = (name: string): boolean => config.experts.some((expert) => expert.name === name);
  const asked = {
    task,
    context: { change: changeNamedBy(options), files: options.files },
    preset: options.preset,
    experts: named?.some(isKnown) ? named.filter(isKnown) : named,
    models: options.models,
    metadata: options.metadata,
    overrides: {
      ...{ artifacts, consensus, smartExperts, maxCost, fallbackModels, session, tools, deadline, quorum },
      chair: { agent: options.chair, model: options.chairModel },
      timeouts: { expert: options.timeout },
      output: { file: options.outputFile },
    },
  };
  const unknown = (named ?? []).filter((name) => !isKnown(name));
  const leftOut = unknown.map((name) => `Unknown expert "${name}" was left out.`);
  return { ...asked, warnings: warningsOf("config", [...warnings, ...leftOut]) };
}
