// `hooks --agent`: installs the turn-end gate, and is what the agent's hooks run.
import { text } from "node:stream/consumers";
import { saveChange } from "../../config/edit-jsonc.ts";
import { ConsiliumError, UsageError } from "../../platform/errors.ts";
import type { Env } from "../../platform/folders.ts";
import { withTimeLimit } from "../../platform/time-limit.ts";
import { answerHook, type Reviewer } from "../../review/turn-gate.ts";
import { AGENT_TITLES } from "../../setup/agents/installed.ts";
import { type HookAgent, planTurnHook, REVIEW_SECONDS } from "../../setup/agents/turn-hook.ts";
import { selfCommand } from "../../setup/self-command.ts";
import { log, print, printJson } from "./output.ts";

interface Target {
  agent: HookAgent;
  global: boolean;
  cwd: string;
  env: Env;
}

const NEXT_STEPS = {
  claude: "Start Claude Code again to load it.",
  codex: "Codex skips a hook until you trust it: start Codex, type /hooks, and trust both entries.",
};

export async function installAgentHook({ agent, global, ...place }: Target): Promise<void> {
  const machine = { ...place, platform: process.platform };
  const { change, warnings } = await planTurnHook({ agent, global, command: selfCommand() }, machine);
  saveChange(change);
  for (const warning of warnings) log.warn(warning);
  if (change.outcome === "unchanged") return print(`The turn-end gate is already in ${change.path}.`);
  print(`Installed the turn-end gate in ${change.path}.`);
  print(`Each turn in which ${AGENT_TITLES[agent]} edits files now ends with a review. ${NEXT_STEPS[agent]}`);
}

export async function uninstallAgentHook({ agent, global, ...place }: Target): Promise<void> {
  const { change } = await planTurnHook({ agent, global }, { ...place, platform: process.platform });
  saveChange(change);
  print(`${change.outcome === "unchanged" ? "There is no turn-end gate in" : "Removed the gate from"} ${change.path}.`);
}

export async function runAgentHook(env: Env): Promise<void> {
  if (process.stdin.isTTY) throw new UsageError("An agent's hook runs this. To review by hand: consilium review");
  const reply = await answerHook(await text(process.stdin), env, reviewer(env));
  // Whatever else a prompt's hook prints would be added to the prompt.
  if (Object.keys(reply).length > 0) printJson(reply);
}

/** Loads the engine late, since most calls of the hook review nothing. */
function reviewer(env: Env): Reviewer {
  return async (cwd, context) => {
    const [{ workspaceOf }, { withService }] = await Promise.all([import("./request.ts"), import("./run-council.ts")]);
    const workspace = await workspaceOf({ cwd, env, flags: {} });
    return withService(workspace, {}, ({ service, signal: interrupted }) =>
      withTimeLimit(REVIEW_SECONDS * 1000, interrupted, async (signal) => {
        const planned = await service.plan(workspace, { mode: "review", task: "", context }, { signal });
        const run = await service.start(planned, { signal }).done;
        if (run.status !== "cancelled") return run;
        throw new ConsiliumError(`The review was stopped, or took over ${REVIEW_SECONDS / 60} minutes.`);
      }),
    );
  };
}
