import { assertWritable, saveChange } from "../../../config/edit-jsonc.ts";
import { didYouMean, UsageError } from "../../../platform/errors.ts";
import { findProgram } from "../../../platform/find-program.ts";
import { AGENT_TITLES, installedAgents } from "../../../setup/agents/installed.ts";
import { findSkillFiles, removeSkill, SKILL_AGENTS, type SkillFile, skillChange } from "../../../setup/agents/skill.ts";
import { defineCommand } from "../command.ts";
import { log, print } from "../output.ts";

const ACTIONS = ["install", "uninstall"];

const OUTCOMES = { created: "Installed the", updated: "Updated the", unchanged: "Kept the current" };

export const command = defineCommand({
  words: ACTIONS.join(" | "),
  flags: {
    agent: { type: "enum", options: SKILL_AGENTS, description: "Only for this agent; by default all that you have" },
    global: { type: "boolean", description: "In your home folder, for every project" },
    force: { type: "boolean", description: "Replace or remove a skill that was edited" },
  },
  examples: ["consilium skill install", "consilium skill install --agent claude --global", "consilium skill uninstall"],
  run({ flags: { agent, global = false, force }, words, cwd, env }) {
    const action = words.join(" ");
    if (!ACTIONS.includes(action)) {
      throw new UsageError(`Use \`consilium skill install\` or \`uninstall\`.${didYouMean(action, ACTIONS)}`);
    }
    const machine = { cwd, env, platform: process.platform };
    const isInstall = action === "install";
    const agents = agent ? [agent] : isInstall ? installedAgents(SKILL_AGENTS, machine) : SKILL_AGENTS;
    if (agents.length === 0) {
      throw new UsageError(`No coding agent was found. Name one with --agent: ${SKILL_AGENTS.join(", ")}.`);
    }
    const files = findSkillFiles(agents, global, machine);
    const edited = files.find(({ state }) => state === "edited");
    if (edited && !force) {
      throw new UsageError(
        `${edited.path} was edited, so nothing was changed. --force ${isInstall ? "replaces" : "removes"} it.`,
      );
    }
    if (isInstall) install(files);
    else uninstall(files, global);
    if (isInstall && !findProgram("consilium", machine)) {
      log.warn('The skill runs "consilium", which is not on your PATH. Install it there.');
    }
    return 0;
  },
});

function install(files: SkillFile[]): void {
  for (const file of files) assertWritable(skillChange(file));
  for (const file of files) {
    const change = skillChange(file);
    saveChange(change);
    const readers = file.agents.map((agent) => AGENT_TITLES[agent]).join(", ");
    print(`${OUTCOMES[change.outcome]} skill for ${readers}: ${file.path}`);
  }
  print('Start your agent again, then ask it: "Have the council review my change."');
}

function uninstall(files: SkillFile[], global: boolean): void {
  const present = files.filter(({ state }) => state !== "absent");
  for (const file of present) {
    removeSkill(file);
    print(`Removed ${file.path}`);
  }
  if (present.length > 0) return;
  print(`There is no Consilium skill in ${global ? "your home folder." : "this project. For your own, add --global."}`);
}
