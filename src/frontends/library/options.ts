// What a program passes, and the request that it stands for.

import * as v from "valibot";
import type { Config, ConfigLayer } from "../../config/schema.ts";
import { describeIssue } from "../../config/validate.ts";
import { warningsOf } from "../../council/result.ts";
import { didYouMean, UsageError } from "../../platform/errors.ts";
import type { ConsiliumRequest } from "../shared/result.ts";
import { COMMON_OPTIONS, DECIDE_OPTIONS, type Options, questionOf, REVIEW_OPTIONS } from "../shared/run-options.ts";
import type { ConsiliumHooks } from "./hooks.ts";

export interface ConsiliumPlugin {
  name: string;
  version?: string;
  /** Called once, when the plugin is added. */
  init?(config: Config): Config | undefined;
  hooks?: ConsiliumHooks;
}

export type ConsiliumConfig = ConfigLayer & { hooks?: ConsiliumHooks; plugins?: ConsiliumPlugin[] };

type InputOf<Entries extends v.ObjectEntries> = v.InferInput<v.ObjectSchema<Entries, undefined>>;

/** The options mirror the flags. Times are in milliseconds. */
export interface RunOptions extends InputOf<typeof COMMON_OPTIONS> {
  hooks?: ConsiliumHooks;
  /** Copied into the result's metadata. */
  metadata?: Record<string, unknown>;
  /** Aborting it cancels the run, which then resolves with the answers so far. */
  signal?: AbortSignal;
}

export interface ReviewOptions extends RunOptions, InputOf<typeof REVIEW_OPTIONS> {
  /** What to look at hardest. */
  focus?: string;
}

export interface DecideOptions extends RunOptions, InputOf<typeof DECIDE_OPTIONS> {}

/** The options that a mode takes besides the common ones. */
const OWN_OPTIONS: Record<string, v.ObjectEntries> = {
  review: { ...REVIEW_OPTIONS, focus: v.optional(v.string()) },
  decide: DECIDE_OPTIONS,
};

/** The options that are no part of a request's schema. */
const LIBRARY_OPTIONS = ["hooks", "metadata", "signal"];

export function requestOf(mode: string, task: string, given: RunOptions, config: Config): ConsiliumRequest {
  const { options, warnings } = parseOptions(given, { ...COMMON_OPTIONS, ...OWN_OPTIONS[mode] });
  checkTask(task);
  const named = options.experts ?? [];
  const known = named.filter((name) => config.experts.some((expert) => expert.name === name));
  const leftOut = named.filter((name) => !known.includes(name)).map((name) => `Unknown expert "${name}" was left out.`);
  // If no name is known, the planner gets them all, and refuses them with a suggestion.
  const experts = known.length > 0 ? known : named;
  return {
    ...questionOf(task, { ...options, experts }),
    mode,
    metadata: given.metadata ?? undefined,
    warnings: warningsOf("config", [...warnings, ...leftOut]),
  };
}

export function checkTask(task: unknown): void {
  if (typeof task !== "string") throw new UsageError("The task must be a string. Pass it as the first argument.");
}

/** Throws on a bad value and warns of an unknown name. A null counts as not given. */
function parseOptions(given: RunOptions, schemas: v.ObjectEntries): { options: Options; warnings: string[] } {
  const values = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
  const parsed = v.safeParse(v.object(schemas), values, { abortPipeEarly: true });
  if (!parsed.success) {
    const faults = parsed.issues.map((issue) => `The option ${describeIssue(issue)}`);
    throw new UsageError(faults.join("\n"));
  }
  const known = [...Object.keys(schemas), ...LIBRARY_OPTIONS];
  const warnings = Object.keys(values)
    .filter((name) => !known.includes(name))
    .map((name) => `The option "${name}" is not known and has no effect.${didYouMean(name, known)}`);
  return { options: parsed.output, warnings };
}
