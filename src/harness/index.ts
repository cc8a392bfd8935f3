// The table of harnesses. A new CLI is one file in clis/ or acp/, and one line here.

import { OPENCODE } from "../config/model-names.ts";
import { didYouMean, UsageError } from "../platform/errors.ts";
import type { AcpAgent } from "./acp/agent.ts";
import { createAcpHarness, createCustomAcpHarness } from "./acp/harness.ts";
import { kimi } from "./acp/kimi.ts";
import { qwen } from "./acp/qwen.ts";
import type { Adapter } from "./clis/adapter.ts";
import { claude } from "./clis/claude.ts";
import { codex } from "./clis/codex.ts";
import { copilot } from "./clis/copilot.ts";
import { gemini } from "./clis/gemini.ts";
import { pi } from "./clis/pi.ts";
import { createCliHarness } from "./clis/runner.ts";
import { createCustom } from "./custom.ts";
import type { Harness, Harnesses, HarnessSettings } from "./harness.ts";
import { createOpencode } from "./opencode/index.ts";

export const ADAPTERS: readonly Adapter[] = [codex, gemini, pi, copilot, claude];

/** A command in the config may have one of these names, and is then used in its place. */
export const ACP_AGENTS: readonly AcpAgent[] = [qwen, kimi];

const RESERVED_NAMES = [OPENCODE, ...ADAPTERS.map(({ name }) => name)];

/** The built-in ones, and those that the config adds. */
export function harnessNames({ config }: HarnessSettings): string[] {
  const builtIn = [...RESERVED_NAMES, ...ACP_AGENTS.map(({ name }) => name)];
  return [...new Set([...builtIn, ...Object.keys(config.harnesses ?? {})])];
}

export function createHarnesses(settings: HarnessSettings): Harnesses {
  const open = new Map<string, Harness>();
  return {
    get(name) {
      const harness = open.get(name) ?? createHarness(name, settings);
      open.set(name, harness);
      return harness;
    },
    async close() {
      const harnesses = [...open.values()];
      open.clear();
      await Promise.all(harnesses.map((harness) => harness.close()));
    },
  };
}

function createHarness(name: string, settings: HarnessSettings): Harness {
  const commands = new Map(Object.entries(settings.config.harnesses ?? {}));
  const custom = commands.get(name);
  if (custom && RESERVED_NAMES.includes(name)) {
    throw new UsageError(`harnesses.${name} in the config has the name of a built-in harness. Give it another name.`);
  }
  if (custom?.protocol === "acp") return createCustomAcpHarness(name, custom.command, settings);
  if (custom) return createCustom(name, custom.command, settings);
  if (name === OPENCODE) return createOpencode(settings);
  const adapter = ADAPTERS.find((each) => each.name === name);
  if (adapter) return createCliHarness(adapter, settings);
  const agent = ACP_AGENTS.find((each) => each.name === name);
  if (agent) return createAcpHarness(agent, settings);
  const known = harnessNames(settings);
  const ignored = settings.untrusted ? " With --untrusted, only your own config can add one." : "";
  throw new UsageError(
    `Unknown harness "${name}".${didYouMean(name, known)}${ignored} Name a model as provider/model (through OpenCode), or as harness[:model] with one of ${known.join(", ")}.`,
  );
}
