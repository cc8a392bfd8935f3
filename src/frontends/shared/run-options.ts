// The options of a run, and the request that they stand for. Flags, tool arguments and the library all use these.

import * as v from "valibot";
import {
  ConfigSchema,
  FAIL_ON,
  LONGEST_WAIT,
  LOOKUP_ROUNDS,
  OUTPUT_FORMATS,
  TOOL_LEVELS,
} from "../../config/schema.ts";
import { changeNamedBy } from "../../repo/change-source.ts";
import type { ConsiliumRequest } from "./result.ts";

/** An optional value, with the sentence that the help and a tool's schema show for it. */
export function option<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.optional(v.pipe(schema, v.description(description)));
}

export const TEXT = v.pipe(v.string(), v.nonEmpty());
export const POSITIVE = v.pipe(v.number(), v.integer(), v.minValue(1));

const TEXTS = v.array(TEXT);
const MILLISECONDS = v.pipe(v.number(), v.minValue(1), v.maxValue(LONGEST_WAIT));
const configKeys = ConfigSchema.entries;

/** The options of every mode. */
export const COMMON_OPTIONS = {
  models: option(TEXTS, "Models to ask, as provider/model or harness:model. By default the user's council."),
  chairModel: option(TEXT, "The chair's model."),
  experts: option(TEXTS, "Seat only these experts, such as arch, ux, ba, sec."),
  chair: option(TEXT, "The chair's OpenCode agent, not a model."),
  preset: option(TEXT, "fast, deep, security, review, free, or one from the config."),
  smartExperts: option(v.boolean(), "Seat only the roles that the task calls for."),
  variant: option(v.unwrap(configKeys.variant), "Reasoning effort, for models without their own."),
  tools: option(v.picklist(TOOL_LEVELS), "What members may do."),
  language: option(TEXT, "The language of the answers."),
  consensus: option(v.boolean(), "Measure the wording that the answers share."),
  session: option(TEXT, "Keep and continue OpenCode sessions under this name."),
  fallbackModels: option(TEXTS, "Models to move to when one fails."),
  retries: option(v.pipe(v.number(), v.integer(), v.minValue(0)), "Further attempts on one model; 10 at most."),
  timeout: option(MILLISECONDS, "Time for one attempt of an expert."),
  chairTimeout: option(MILLISECONDS, "Time for one attempt of the chair."),
  deadline: option(v.unwrap(configKeys.deadline), "Time for all the experts together, as in 90s or 10m."),
  quorum: option(POSITIVE, "Go on once this many have answered."),
  maxCost: option(v.unwrap(configKeys.maxCost), "Start no call once past this cost in US dollars."),
  localOnly: option(v.boolean(), "Refuse any model that is not local."),

  files: option(TEXTS, "Paths or globs in the workspace to attach."),
  diff: option(v.boolean(), "Read the unstaged changes and untracked files."),
  staged: option(v.boolean(), "Read the staged changes."),
  base: option(TEXT, "Read the changes since the merge base with this ref."),
  branch: option(v.boolean(), "Read the changes since this branch left its base."),
  range: option(TEXT, "Read the changes A..B; A...B starts where B left A."),
  commit: option(TEXT, "Read one commit."),
  pr: option(POSITIVE, "Read this pull request or merge request."),
  paths: option(TEXTS, "Keep only these paths or globs of the change."),
  exclude: option(TEXTS, "Leave these paths or globs of the change out."),

  outputFile: option(TEXT, "Also write the result to this file."),
  format: option(v.picklist(OUTPUT_FORMATS), "The format of the output file."),
  artifacts: option(v.union([v.boolean(), TEXT]), "Also keep the run in .consilium/runs, or in this folder."),
};

export const REVIEW_OPTIONS = {
  patch: option(v.string(), "Review this unified diff."),
  failOn: option(
    v.picklist(FAIL_ON),
    "The least severity that blocks; high by default. never changes only the exit code, to 0.",
  ),
  minAgree: option(POSITIVE, "Experts who must raise a finding for it to block."),
  lookups: option(LOOKUP_ROUNDS, "The most rounds of look-ups for each member; 3 by default, 0 for none."),
  fresh: option(v.boolean(), "Review everything again, not only what changed; ids and dismissals are kept."),
};

export const DECIDE_OPTIONS = {
  options: option(TEXTS, "The options to vote on, two or more. Without them, members name their own."),
  criteria: option(v.string(), "What the options are judged by."),
  hostAnswer: option(
    v.string(),
    "Your own answer, under the headings RECOMMENDATION (one option), TOP RISK, WHAT WOULD CHANGE YOUR MIND, DISQUALIFIER.",
  ),
};

export const ALL_OPTIONS = { ...COMMON_OPTIONS, ...REVIEW_OPTIONS, ...DECIDE_OPTIONS };

/** The parsed values of a table of schemas. */
export type ValuesOf<Entries extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<Entries, undefined>>;

export type Options = ValuesOf<typeof ALL_OPTIONS>;

/** A request that lacks only its mode. */
export type Question = Omit<ConsiliumRequest, "mode">;

export function questionOf(task: string, options: Options): Question {
  const { files, paths, exclude, criteria } = options;
  const hasBallot = options.options !== undefined || criteria !== undefined;
  return {
    task,
    context: { change: changeNamedBy(options), files, paths, exclude, piped: options.patch },
    preset: options.preset,
    experts: unlessEmpty(options.experts),
    models: unlessEmpty(options.models),
    fresh: options.fresh,
    decide: hasBallot ? { options: options.options ?? [], criteria } : undefined,
    hostAnswer: options.hostAnswer,
    overrides: {
      chair: { agent: options.chair, model: options.chairModel },
      timeouts: { expert: options.timeout, chair: options.chairTimeout },
      retry: { expertRetries: options.retries, chairRetries: options.retries },
      variant: options.variant,
      tools: options.tools,
      language: options.language,
      consensus: options.consensus,
      smartExperts: options.smartExperts,
      session: options.session,
      fallbackModels: options.fallbackModels,
      deadline: options.deadline,
      quorum: options.quorum,
      maxCost: options.maxCost,
      localOnly: options.localOnly,
      review: { failOn: options.failOn, minAgree: options.minAgree, lookups: options.lookups },
      output: { file: options.outputFile, format: options.format },
      artifacts: options.artifacts,
    },
  };
}

function unlessEmpty(names: string[] | undefined): string[] | undefined {
  return names?.length ? names : undefined;
}
