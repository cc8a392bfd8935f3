// What a program passes, and the request that it stands for.

import * as v from "valibot";
import { formatKeyPath } from "../../config/jsonc.ts";
import type { Config, ConfigLayer, Severity } from "../../config/schema.ts";
import { ConfigSchema, LONGEST_WAIT } from "../../config/schema.ts";
import { explainIssue, pathOf } from "../../config/validate.ts";
import type { RunRequest } from "../../council/request.ts";
import { warningsOf } from "../../council/result.ts";
import type { Workspace } from "../../council/workspace.ts";
import { didYouMean, UsageError } from "../../platform/errors.ts";
import { type ChangeOptions, changeNamedBy } from "../../repo/change-source.ts";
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
  /** Paths or globs. Changed files outside `paths`, or inside `exclude`, are skipped. */
  paths?: string[];
  exclude?: string[];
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
  /** The most rounds of look-ups for each member. */
  lookups?: number;
  /** Reviews everything again, not only what changed since the last review. */
  fresh?: boolean;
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
    context: { change: changeNamedBy(options), files: options.files, paths: options.paths, exclude: options.exclude },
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

const keys = ConfigSchema.entries;
const { rules, ...reviewKeys } = v.unwrap(keys.review).entries;
const text = v.optional(v.string());
const texts = v.optional(v.array(v.string()));
const flag = v.optional(v.boolean());
const unchecked = v.optional(v.unknown());

const OPTIONS = {
  experts: texts,
  chair: text,
  models: texts,
  chairModel: text,
  preset: text,
  timeout: v.optional(v.pipe(v.number(), v.minValue(1), v.maxValue(LONGEST_WAIT))),
  files: texts,
  outputFile: text,
  silent: unchecked,
  hooks: unchecked,
  metadata: unchecked,
  signal: unchecked,
  artifacts: keys.artifacts,
  consensus: keys.consensus,
  smartExperts: keys.smartExperts,
  maxCost: keys.maxCost,
  fallbackModels: keys.fallbackModels,
  session: keys.session,
  tools: keys.tools,
  deadline: keys.deadline,
  quorum: keys.quorum,
  diff: flag,
  staged: flag,
  base: text,
  branch: flag,
  range: text,
  paths: texts,
  exclude: texts,
  commit: text,
  pr: v.optional(v.number()),
  focus: text,
  patch: text,
  ...reviewKeys,
  fresh: flag,
  options: texts,
  criteria: text,
  hostAnswer: text,
} satisfies Record<keyof (ReviewOptions & DecideOptions), v.GenericSchema>;

export function checkTask(task: unknown): void {
  if (typeof task !== "string") throw new UsageError("The task must be a string. Pass it as the first argument.");
}

/** Throws on a bad value and warns of an unknown name. A null counts as not given. */
function checkOptions(given: RunOptions): { options: RunOptions; warnings: string[] } {
  const options = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const { success, issues, output } = v.safeParse(v.object(OPTIONS), options, { abortPipeEarly: true });
  if (!success) {
    throw new UsageError(
      issues.map((issue) => `The option "${formatKeyPath(pathOf(issue))}" ${explainIssue(issue)}.`).join("\n"),
    );
  }
  const known = Object.keys(OPTIONS);
  const warnings = Object.keys(options)
    .filter((name) => !known.includes(name))
    .map((name) => `The option "${name}" is not known and has no effect.${didYouMean(name, known)}`);
  return { options: { ...options, deadline: output.deadline }, warnings };
}
