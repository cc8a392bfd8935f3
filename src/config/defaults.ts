// What Consilium does unless told otherwise: default settings, presets and roles, and how layers merge over them.

import { didYouMean, UsageError } from "../platform/errors.ts";
import { isObject } from "../platform/outside-json.ts";
import { VERSION } from "../platform/version.ts";
import type { Config, ConfigLayer, Preset } from "./schema.ts";

export const DEFAULT_CONFIG: Config = {
  version: VERSION,
  experts: [{ name: "arch" }, { name: "ux" }, { name: "ba" }, { name: "sec" }],
  chair: { agent: "consilium" },
  autoDiscoverAgents: true,
  excludedAgents: ["build", "plan", "compaction", "summary", "title", "explore", "general", "consilium"],
  timeouts: { expert: 300_000, chair: 600_000, shutdown: 5000 },
  retry: { expertRetries: 1, chairRetries: 1, delay: 1000, exponentialBackoff: true, jitter: false, maxConcurrency: 8 },
  quorumGrace: 3000,
  consensus: false,
  smartExperts: false,
  maxCalls: 60,
  output: { file: false, format: "markdown", progress: true, logLevel: "info" },
  artifacts: false,
  runs: { save: true, keep: 200, maxAgeDays: 90 },
  debounceMs: 400,
  mcp: { waitMs: 45_000, maxRuns: 4, idleMs: 300_000 },
  opencodePath: "opencode",
  standalone: true,
  autoApprove: false,
};

export const PRESETS: Record<string, Preset> = {
  fast: {
    description: "Architecture and security, short timeouts, no retries",
    experts: ["arch", "sec"],
    timeouts: { expert: 180_000, chair: 300_000 },
    retry: { expertRetries: 0, chairRetries: 0 },
  },
  deep: {
    description: "Everyone, long timeouts, and experts may read the workspace",
    timeouts: { expert: 600_000, chair: 1_200_000 },
    retry: { expertRetries: 1, chairRetries: 1 },
    tools: "read",
  },
  security: { description: "Security first, then architecture and business", experts: ["sec", "arch", "ba"] },
  review: { description: "Architecture, security and the user's view", experts: ["arch", "sec", "ux"] },
  free: { description: "Everyone, on the models that init --free chose" },
};

/** The built-in roles. Each says what to look at and leaves the form of the answer to the mode. */
const ROLES: Record<string, string> = {
  arch: `You are the council's software architect. Look at structure and correctness: component boundaries, who owns \
which data, concurrency, failure modes, behaviour under load, and what will be hard to change later. Prefer the \
simplest design that meets the need, and name the trade-off that it makes.`,
  ux: `You speak on the council for the people who will use this, be they end users, developers calling an API or \
operators on call. Follow what they do step by step: first use, defaults, errors and recovery, waiting, accessibility, \
and changes that break their habits. Say where they will be confused or stuck, and what they should see instead.`,
  ba: `You are the council's business analyst. Ask what problem this solves, for whom, and whether it does what was \
asked. Separate the smallest valuable scope from what can wait, expose missing requirements and unstated rules, weigh \
the cost of building and running it against buying or doing nothing, and say how success would be measured.`,
  sec: `You are the council's security engineer. Find the trust boundaries and what crosses them: authentication, \
authorisation, untrusted input, secrets, personal data, abuse and resource exhaustion. For each threat give a concrete \
path from attacker to harm and the cheapest control that closes it. Rank by real risk, and skip generic checklists.`,
};

/**
 * Sections merge one level deep and arrays replace, except `excludedAgents`, which adds. Undefined changes nothing.
 * The result shares nothing with its sources, so a program may edit it.
 */
export function mergeConfig(base: Config, ...layers: ConfigLayer[]): Config {
  const merged: Record<string, unknown> = { ...base };
  for (const layer of layers) {
    for (const [name, value] of definedEntries(layer)) {
      merged[name] = isObject(value) ? mergeSection(merged[name], value) : value;
    }
  }
  const excludedAgents = [...new Set([base, ...layers].flatMap((layer) => layer.excludedAgents ?? []))];
  return copyOf({ ...merged, excludedAgents }) as Config;
}

function mergeSection(below: unknown, above: object): object {
  const kept = isObject(below) ? below : {};
  return { ...kept, ...Object.fromEntries(definedEntries(above)) };
}

// `structuredClone` refuses functions, and a prompt may be one.
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, copyOf(each)]));
}

function definedEntries(object: object): [string, unknown][] {
  return Object.entries(object).filter(([name, value]) => value !== undefined && name !== "__proto__");
}

/** The built-in presets and, given a config, the user's own. */
export function listPresets(config?: Pick<Config, "presets">): (Preset & { name: string })[] {
  return Object.entries({ ...PRESETS, ...config?.presets }).map(([name, preset]) => ({ name, ...preset }));
}

/** A preset filters and orders the configured experts; it never adds one. */
export function applyPreset(config: Config, name: string): Config {
  const presets = listPresets(config);
  const preset = presets.find((each) => each.name === name);
  if (!preset) {
    const known = presets.map((each) => each.name);
    throw new UsageError(`Unknown preset "${name}".${didYouMean(name, known)} The presets are: ${known.join(", ")}.`);
  }
  const experts = preset.experts
    ?.flatMap((wanted) => config.experts.filter((expert) => expert.name === wanted))
    .map(({ priority, ...expert }) => expert);
  if (experts?.length === 0) {
    throw new UsageError(
      `The preset "${name}" seats ${preset.experts?.join(", ")}, and your council has none of them. Choose with --experts.`,
    );
  }
  // `deep` lets experts read, but a level that the user has set overrides a built-in preset.
  const isUsersOwn = config.presets?.[name] !== undefined;
  const tools = isUsersOwn ? preset.tools : (config.tools ?? preset.tools);
  return mergeConfig(config, { experts, timeouts: preset.timeouts, retry: preset.retry, tools });
}

/** An expert without a built-in role gets one that is made from its name. */
export function builtInRole(name: string): string {
  const role = Object.hasOwn(ROLES, name) ? ROLES[name] : undefined;
  if (role) return role;
  return `You sit on a council of experts as ${JSON.stringify(name)}. Judge the task from the viewpoint that this name implies.`;
}
