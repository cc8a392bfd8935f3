import { VERSION } from "../platform/version.ts";
import type { Config, ConfigLayer } from "./schema.ts";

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

/**
 * Sections merge one level deep and arrays replace, except `excludedAgents`, which adds. Undefined changes nothing.
 * The result shares nothing with its sources, so a program may edit it.
 */
export function mergeConfig(base: Config, ...layers: ConfigLayer[]): Config {
  const merged: Record<string, unknown> = { ...base };
  for (const layer of layers) {
    for (const [name, value] of definedEntries(layer)) {
      const below = merged[name];
      merged[name] = isSection(value)
        ? { ...(isSection(below) ? below : {}), ...Object.fromEntries(definedEntries(value)) }
        : value;
    }
  }
  const excludedAgents = [...new Set([base, ...layers].flatMap((layer) => layer.excludedAgents ?? []))];
  return copyOf({ ...merged, excludedAgents }) as Config;
}

// `structuredClone` refuses functions, and a prompt may be one.
function copyOf(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copyOf);
  if (!isSection(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, copyOf(each)]));
}

function definedEntries(object: object): [string, unknown][] {
  return Object.entries(object).filter(([name, value]) => value !== undefined && name !== "__proto__");
}

export function isSection(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
