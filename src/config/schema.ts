// Every setting, declared once. The types, the validation and the published JSON Schema all come from here.
import * as v from "valibot";
import type { ErrorCode } from "../platform/errors.ts";
import { VARIANT_PATTERN } from "./model-names.ts";

/** Most severe first. */
export const SEVERITIES = ["critical", "high", "medium", "low", "info"] as const;

export type Severity = (typeof SEVERITIES)[number];

export const FAIL_ON = [...SEVERITIES, "never"] as const;

export type FailOn = (typeof FAIL_ON)[number];

/** Narrowest first. */
export const TOOL_LEVELS = ["none", "read", "agent"] as const;

export type ToolLevel = (typeof TOOL_LEVELS)[number];

export const OUTPUT_FORMATS = ["text", "markdown", "json"] as const;
export const REPORT_FORMATS = ["html", "pr", "markdown", "sarif", "codequality", "jira", "linear", "lines"] as const;
export const LOG_LEVELS = ["silent", "error", "warn", "info", "debug"] as const;

/** Timers overflow past this, about 24 days, and would fire at once. */
export const LONGEST_WAIT = 2 ** 31 - 1;
export const MOST_RETRIES = 10;
export const LOOKUP_ROUNDS = v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(10));

function key<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.optional(v.pipe(schema, v.description(description)));
}

const text = v.pipe(v.string(), v.nonEmpty());
const texts = v.array(text);
const atLeast = (least: number) => v.pipe(v.number(), v.integer(), v.minValue(least));

export const NOT_A_DURATION = "a time such as 90s or 10m, or a number of milliseconds";

const WITH_UNIT = /^(\d*\.?\d+) ?(ms|s|m|h)$/;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** A number of milliseconds, or a text with a unit. Either is parsed to milliseconds. */
export function duration(leastMs: number) {
  const milliseconds = v.pipe(v.number(), v.integer(), v.minValue(leastMs), v.maxValue(LONGEST_WAIT));
  const withUnit = v.pipe(v.string(), v.regex(WITH_UNIT), v.transform(toMilliseconds), milliseconds);
  return v.union([milliseconds, withUnit], NOT_A_DURATION);
}

function toMilliseconds(text: string): number {
  const [, amount, unit = ""] = WITH_UNIT.exec(text) ?? [];
  return Math.round(Number(amount) * (UNIT_MS[unit] ?? Number.NaN));
}

const dollars = v.pipe(v.number(), v.minValue(0));

const seat = {
  model: key(text, "`provider/model[#variant]`, or with `harness` that CLI's own name for a model."),
  harness: key(
    text,
    "The CLI that carries it: opencode, codex, gemini, pi, copilot, claude, qwen, kimi, or one in `harnesses`.",
  ),
  fallbackModels: key(texts, "Models to move to when this one fails, tried before the council's own."),
  timeout: key(duration(1000), "Time for one attempt."),
};

const ExpertSchema = v.object({
  name: v.pipe(text, v.description("The expert's name; arch, ux, ba and sec have a role built in.")),
  ...seat,
  prompt: key(v.string(), "The role. The task replaces `${task}`, or else is appended."),
  retries: key(atLeast(0), "Further attempts on one model; 10 at most."),
  enabled: key(v.boolean(), "False keeps it out unless `--experts` names it."),
  priority: key(v.pipe(v.number(), v.integer()), "Lower numbers are seated and asked first."),
});

const timeouts = key(
  v.object({
    expert: key(duration(1000), "Time for one attempt of an expert."),
    chair: key(duration(1000), "Time for one attempt of the chair."),
    shutdown: key(duration(0), "Time to stop after a signal, before everything is killed."),
  }),
  "Time limits.",
);

const retry = key(
  v.object({
    expertRetries: key(atLeast(0), "Further attempts of an expert on one model; 10 at most."),
    chairRetries: key(atLeast(0), "The same for the chair."),
    delay: key(duration(0), "Time before the first retry."),
    exponentialBackoff: key(v.boolean(), "Double the delay each time."),
    jitter: key(v.boolean(), "Wait a random 50 to 100% of the delay."),
    maxConcurrency: key(v.pipe(atLeast(1), v.maxValue(8)), "Experts asked at once."),
  }),
  "Retries and concurrency.",
);

const tools = key(
  v.picklist(TOOL_LEVELS),
  "What members may do. `read` allows look-ups in the project, with secrets masked; `agent` allows the CLI's own tools. By default `read` for advice, review and decide, and `none` for compare.",
);

const PresetSchema = v.object({
  description: key(v.string(), "Shown in the list of presets."),
  experts: key(texts, "Which experts sit, in order. By default all."),
  timeouts,
  retry,
  tools,
});

/** A config file. Every key is optional. */
export const ConfigSchema = v.object({
  $schema: key(v.string(), "The JSON Schema, for editors."),
  version: key(v.string(), "The version of Consilium that the file was written for."),
  experts: key(v.pipe(v.array(ExpertSchema), v.minLength(1)), "The council."),
  chair: key(
    v.object({
      agent: key(text, "The chair's name, and its OpenCode agent."),
      ...seat,
      prompt: key(v.string(), "Replaces the chair's prompt for advice. May hold `${task}` and `${answers}`."),
      maxExpertTextLength: key(atLeast(500), "Characters of each answer that the chair sees. By default all."),
    }),
    "The model that writes the synthesis.",
  ),
  models: key(
    v.pipe(texts, v.minLength(1)),
    "Models for the seats that name none, written as for `-m`. They also replace the models of a lower config file.",
  ),
  missingSeats: key(
    v.picklist(["report", "replace"]),
    "What to do when a seat's CLI or login is missing: report it (the default), or use another model.",
  ),
  presets: key(v.record(text, PresetSchema), "Your own presets, by name."),
  autoDiscoverAgents: key(v.boolean(), "Seat OpenCode's agents when `experts` is not set."),
  excludedAgents: key(texts, "OpenCode agents never to seat, besides its built-in ones."),
  language: key(text, "The language of the answers. By default the task's."),
  variant: key(v.pipe(v.string(), v.regex(VARIANT_PATTERN)), "The variant of every model without its own."),
  tools,
  timeouts,
  retry,
  fallbackModels: key(texts, "Models for any member to move to when its own fails."),
  deadline: key(duration(1), "Time for the whole expert phase."),
  quorum: key(atLeast(1), "Start the chair once this many have answered and `quorumGrace` has passed."),
  quorumGrace: key(duration(0), "Time that the others get after the quorum is reached."),
  maxCost: key(dollars, "US dollars. Past it no further call starts. Every seat then needs a price."),
  prices: key(
    v.record(
      text,
      v.object({
        input: v.pipe(dollars, v.description("US dollars for a million tokens of input.")),
        output: v.pipe(dollars, v.description("The same for output, reasoning included.")),
        cacheRead: key(dollars, "The same for input that is read from cache. By default `input`."),
        cacheWrite: key(dollars, "The same for input that is written to cache. By default `input`."),
      }),
    ),
    "Prices for calls whose CLI reports no cost, by model as for `-m`. They replace the catalog's.",
  ),
  localOnly: key(v.boolean(), "Refuse a run in which any model, fallbacks included, is not local."),
  consensus: key(v.boolean(), "Measure the wording that the answers share."),
  smartExperts: key(v.boolean(), "Seat only the two or three roles that the task calls for."),
  session: key(text, "Keep and continue OpenCode sessions under this name."),
  contextWindow: key(atLeast(1024), "Tokens that every model is taken to hold. By default what its harness says."),
  maxCalls: key(atLeast(1), "Refuse a split change that needs more expert calls than this."),
  review: key(
    v.object({
      failOn: key(
        v.picklist(FAIL_ON),
        "The least severity that blocks and exits 3; `high` by default. With `never`, a blocked review exits 0, though a hook still stops on it.",
      ),
      minAgree: key(atLeast(1), "Experts who must raise a finding for it to block."),
      minFamilies: key(atLeast(1), "Model families that must review each file for the review to pass."),
      rules: key(
        v.array(
          v.object({
            paths: key(texts, "Patterns as in `.gitignore`. Without them the rule holds everywhere."),
            text: v.pipe(text, v.description("What reviewers are to hold the code to.")),
          }),
        ),
        "Rules, each sent when a file that it names is reviewed.",
      ),
      lookups: key(LOOKUP_ROUNDS, "The most rounds of look-ups for each member; 3 by default."),
    }),
    "The review gate.",
  ),
  output: key(
    v.object({
      file: key(v.union([text, v.literal(false)]), "Also write the result here."),
      format: key(v.picklist(OUTPUT_FORMATS), "The format of that file."),
      progress: key(v.boolean(), "Show progress on stderr."),
      logLevel: key(v.picklist(LOG_LEVELS), "How much else goes to stderr."),
    }),
    "Output.",
  ),
  report: key(v.picklist(REPORT_FORMATS), "Render a report after each run."),
  reportFile: key(text, "Where the report goes."),
  gitlabHost: key(text, "A self-managed GitLab, such as `git.example.com`. `GITLAB_TOKEN` goes only there."),
  artifacts: key(v.union([v.boolean(), text]), "Also keep runs in `.consilium/runs`, or in this folder."),
  runs: key(
    v.object({
      save: key(v.boolean(), "Keep runs in the user's state folder."),
      keep: key(atLeast(1), "How many to keep there. Runs with no answer go first, then the oldest."),
      maxAgeDays: key(atLeast(1), "Days after which one is removed."),
    }),
    "The run store.",
  ),
  debounceMs: key(duration(0), "Quiet time before `watch` runs."),
  mcp: key(
    v.object({
      waitMs: key(duration(0), "How long a call waits before it returns a run id; 0 waits to the end."),
      maxRuns: key(atLeast(1), "Councils that sit at once."),
      idleMs: key(duration(0), "Idle time after which a warm OpenCode server stops."),
    }),
    "The MCP server.",
  ),
  cwd: key(text, "The folder that members work in."),
  opencodePath: key(text, "The OpenCode program."),
  opencodeArgs: key(v.array(v.string()), "Arguments for `opencode run`, which is then used instead of a server."),
  opencodeConfigPath: key(text, "Read OpenCode's agents from this file alone."),
  standalone: key(v.boolean(), "False uses V2's shared service; only with `tools` at `agent`."),
  autoApprove: key(v.boolean(), "Approve what the agent's rules would ask about. Implies `tools` at `agent`."),
  harnesses: key(
    v.record(
      v.pipe(v.string(), v.regex(/^[A-Za-z][\w-]*$/)),
      v.object({
        command: v.pipe(v.array(v.string()), v.minLength(1), v.description("The program and its arguments.")),
        protocol: key(
          v.picklist(["text", "acp"]),
          "With `text`, the default, it reads the prompt on stdin and prints its answer. With `acp` it speaks the Agent Client Protocol.",
        ),
      }),
    ),
    "Other CLIs to seat, by name. Their permissions are not enforced.",
  ),
});

export type ConfigFile = v.InferOutput<typeof ConfigSchema>;
export type Preset = v.InferOutput<typeof PresetSchema>;

export type ExpertConfig = Omit<v.InferOutput<typeof ExpertSchema>, "prompt"> & {
  prompt?: string | ((task: string) => string);
};

/** An expert's result, as the chair's `promptTemplate` gets it. */
export interface ExpertAnswer {
  /** The expert's name. */
  agent: string;
  text: string;
  success: boolean;
  model?: string;
  /** In milliseconds. */
  duration?: number;
  errorMessage?: string;
  errorCode?: ErrorCode;
}

type ChairConfig = NonNullable<ConfigFile["chair"]> & {
  // A method, so that a program may declare the parameter as the library's fuller `AgentResult[]`.
  promptTemplate?(task: string, experts: ExpertAnswer[]): string;
};

/** One layer of settings: a file, the flags, or what a program passes, which may also hold functions. */
export type ConfigLayer = Omit<ConfigFile, "experts" | "chair"> & { experts?: ExpertConfig[]; chair?: ChairConfig };

type Filled<Section extends keyof ConfigFile> = Required<NonNullable<ConfigFile[Section]>>;

type Defaulted =
  | "version"
  | "experts"
  | "autoDiscoverAgents"
  | "excludedAgents"
  | "quorumGrace"
  | "consensus"
  | "smartExperts"
  | "maxCalls"
  | "artifacts"
  | "debounceMs"
  | "opencodePath"
  | "standalone"
  | "autoApprove";

/** All layers over the defaults. */
export type Config = ConfigLayer &
  Required<Pick<ConfigLayer, Defaulted>> & {
    chair: ChairConfig & { agent: string };
    timeouts: Filled<"timeouts">;
    retry: Filled<"retry">;
    output: Filled<"output">;
    runs: Filled<"runs">;
    mcp: Filled<"mcp">;
  };
