import { didYouMean, UsageError } from "../../../platform/errors.ts";
import { HOOK_AGENTS } from "../../../setup/agents/turn-hook.ts";
import { installHook, uninstallHook } from "../../../setup/git-hook.ts";
import { selfCommand } from "../../../setup/self-command.ts";
import { defineCommand } from "../command.ts";
import { log, print } from "../output.ts";

const ACTIONS = ["install", "uninstall", "run"];

const OUTCOMES = {
  installed: "Installed the hook in",
  updated: "Updated the hook in",
  unchanged: "The hook is already in",
  removed: "Removed the hook from",
  absent: "There is no Consilium hook in",
};

export const command = defineCommand({
  words: ACTIONS.join(" | "),
  flags: {
    "fail-open": { type: "boolean", description: "Let a commit through when its review does not finish" },
    agent: {
      type: "enum",
      options: HOOK_AGENTS,
      description: "Review at the end of this agent's turns, not at commits",
    },
    global: { type: "boolean", description: "With --agent: in your own settings, for every project" },
  },
  examples: [
    "consilium hooks install",
    "consilium hooks install --fail-open",
    "consilium hooks install --agent claude",
    "consilium hooks uninstall",
  ],
  async run({ flags, words, cwd, env }) {
    const action = words.join(" ");
    const failOpen = flags["fail-open"] ?? false;
    if (!ACTIONS.includes(action)) {
      throw new UsageError(`Use \`consilium hooks install\`, \`uninstall\` or \`run\`.${didYouMean(action, ACTIONS)}`);
    }
    const { agent, global = false } = flags;
    if (agent) {
      if (failOpen) throw new UsageError("A turn always ends when its review does not finish. Leave out --fail-open.");
      const { installAgentHook, runAgentHook, uninstallAgentHook } = await import("../agent-hook.ts");
      if (action === "run") await runAgentHook(env);
      else await (action === "install" ? installAgentHook : uninstallAgentHook)({ agent, global, cwd, env });
      return 0;
    }
    if (global) throw new UsageError("--global is for an agent's hook. Add --agent claude or --agent codex.");
    if (action === "run") return (await import("../hook-review.ts")).reviewCommit({ cwd, env }, failOpen);

    const isInstall = action === "install";
    const { path, outcome, notes } = isInstall
      ? await installHook({ cwd, env }, { command: selfCommand(), failOpen, platform: process.platform })
      : await uninstallHook({ cwd, env });
    print(`${OUTCOMES[outcome]} ${path}.`);
    for (const note of notes) log.warn(note);
    if (isInstall) print("Each commit is now reviewed first. To skip that once: git commit --no-verify");
    return 0;
  },
});
