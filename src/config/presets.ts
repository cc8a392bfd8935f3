import { UsageError } from "../platform/errors.ts";
import { didYouMean } from "../platform/nearest.ts";
import { mergeConfig } from "./defaults.ts";
import type { Config, Preset } from "./schema.ts";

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
  const tools = config.presets?.[name] ? preset.tools : (config.tools ?? preset.tools);
  return mergeConfig(config, { experts, timeouts: preset.timeouts, retry: preset.retry, tools });
}
