// `hooks`: installs the review before each commit or push, and the gate at the end of an agent's turn.

import { saveChange } from "../../../config/edit-jsonc.ts";
import { UsageError } from "../../../platform/errors.ts";
import { AGENT_TITLES } from "../../../setup/agents/installed.ts";
import { HOOK_AGENTS, type HookAgent, planTurnHook } from "../../../setup/agents/turn-hook.ts";
import { type GitAction, type HookChange, installHook, uninstallHook } from "../../../setup/git-hook.ts";
import { selfCommand } from "../../../setup/self-command.ts";
import { defineGroup, defineSubCommand, type Invocation } from "../command.ts";
import { log, print } from "../output.ts";
import { runAgentHook, runGitHook } from "./hooks-run.ts";

const OUTCOMES = {
  installed: "Installed the hook in",
  updated: "Updated the hook in",
  unchanged: "The hook is already in",
  removed: "Removed the hook from",
  absent: "There is no Consilium hook in",
};

const NEXT_STEPS = {
  claude: "Start Claude Code again to load it.",
  codex: "Codex skips a hook until you trust it: start Codex, type /hooks, and trust both entries.",
};

const FLAGS = {
  push: { type: "boolean", description: "Review before each push, not before each commit" },
  "fail-open": { type: "boolean", description: "Let a commit or push through when its review does not finish" },
  agent: {
    type: "enum",
    options: HOOK_AGENTS,
    description: "Review at the end of this agent's turns, not at commits",
  },
  global: { type: "boolean", description: "With --agent: in your own settings, for every project" },
} as const;

type Given = Invocation<typeof FLAGS>;

export const hooksCommand = defineGroup({
  subCommands: {
    install: defineSubCommand({ summary: "Install the hook", flags: FLAGS, run: install }),
    uninstall: defineSubCommand({ summary: "Remove the hook", flags: FLAGS, run: uninstall }),
    run: defineSubCommand({ summary: "Do what the hook does", flags: FLAGS, run: runHook }),
  },
  examples: [
    "consilium hooks install",
    "consilium hooks install --push --fail-open",
    "consilium hooks install --agent claude",
    "consilium hooks uninstall",
  ],
});

/** The agent whose hook is meant. Nothing for git's hook. */
function agentOf({ agent, global, push, "fail-open": failOpen }: Given["flags"]): HookAgent | undefined {
  if (agent && push) throw new UsageError("--agent and --push name different hooks. Keep one.");
  if (agent && failOpen) {
    throw new UsageError("A turn always ends when its review does not finish. Leave out --fail-open.");
  }
  if (!agent && global) throw new UsageError("--global is for an agent's hook. Add --agent claude or --agent codex.");
  return agent;
}

const actionOf = ({ push }: Given["flags"]): GitAction => (push ? "push" : "commit");

async function install(given: Given): Promise<number> {
  const agent = agentOf(given.flags);
  await (agent ? installAgentHook(agent, given) : installGitHook(given));
  return 0;
}

async function installGitHook({ flags, cwd, env }: Given): Promise<void> {
  const action = actionOf(flags);
  const hook = { action, command: selfCommand(), failOpen: flags["fail-open"] ?? false, platform: process.platform };
  printOutcome(await installHook({ cwd, env }, hook));
  print(`Each ${action} is now reviewed first. To skip that once: git ${action} --no-verify`);
}

async function uninstall(given: Given): Promise<number> {
  const { flags, cwd, env } = given;
  const agent = agentOf(flags);
  if (agent) await uninstallAgentHook(agent, given);
  else printOutcome(await uninstallHook({ cwd, env }, actionOf(flags)));
  return 0;
}

function printOutcome({ path, outcome, notes }: HookChange): void {
  print(`${OUTCOMES[outcome]} ${path}.`);
  for (const note of notes) log.warn(note);
}

async function installAgentHook(agent: HookAgent, { flags: { global }, cwd, env }: Given): Promise<void> {
  const machine = { cwd, env, platform: process.platform };
  const { change, warnings } = await planTurnHook({ agent, global, command: selfCommand() }, machine);
  saveChange(change);
  for (const warning of warnings) log.warn(warning);
  if (change.outcome === "unchanged") return print(`The turn-end gate is already in ${change.path}.`);
  print(`Installed the turn-end gate in ${change.path}.`);
  print(`Each turn in which ${AGENT_TITLES[agent]} edits files now ends with a review. ${NEXT_STEPS[agent]}`);
}

async function uninstallAgentHook(agent: HookAgent, { flags: { global }, cwd, env }: Given): Promise<void> {
  const { change } = await planTurnHook({ agent, global }, { cwd, env, platform: process.platform });
  saveChange(change);
  print(`${change.outcome === "unchanged" ? "There is no turn-end gate in" : "Removed the gate from"} ${change.path}.`);
}

function runHook({ flags, cwd, env }: Given): Promise<number> {
  if (agentOf(flags)) return runAgentHook(env);
  return runGitHook({ cwd, env }, actionOf(flags), flags["fail-open"] ?? false);
}
