// JavaScript checks no types, and a wrong option must not become a run without its limit or with other tools.
import * as v from "valibot";
import { formatKeyPath } from "../config/jsonc.ts";
import { ConfigSchema, LONGEST_WAIT } from "../config/schema.ts";
import { explainIssue, pathOf } from "../config/validate.ts";
import { UsageError } from "../core/errors.ts";
import { didYouMean } from "../core/nearest.ts";
import type { DecideOptions, ReviewOptions, RunOptions } from "./options.ts";

const keys = ConfigSchema.entries;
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
  commit: text,
  pr: v.optional(v.number()),
  focus: text,
  patch: text,
  ...v.unwrap(keys.review).entries,
  options: texts,
  criteria: text,
  hostAnswer: text,
} satisfies Record<keyof (ReviewOptions & DecideOptions), v.GenericSchema>;

export function checkTask(task: unknown): void {
  if (typeof task !== "string") throw new UsageError("The task must be a string. Pass it as the first argument.");
}

/** Throws on a bad value and warns of an unknown name. A null counts as not given. */
export function checkOptions(given: RunOptions): { options: RunOptions; warnings: string[] } {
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
