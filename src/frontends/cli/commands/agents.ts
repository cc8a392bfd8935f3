// `skill` and `mcp`: how coding agents come to use the council.

import { resolve } from "node:path";
import { Writable } from "node:stream";
import { DEFAULT_CONFIG } from "../../../config/defaults.ts";
import { assertWritable, saveChange } from "../../../config/edit-jsonc.ts";
import { openWorkspace, type WorkspaceOptions } from "../../../council/workspace.ts";
import { UsageError } from "../../../platform/errors.ts";
import { findProgram } from "../../../platform/find-program.ts";
import { AGENT_TITLES, installedAgents } from "../../../setup/agents/installed.ts";
import { findSkillFiles, removeSkill, SKILL_AGENTS, type SkillFile, skillChange } from "../../../setup/agents/skill.ts";
import { CLIENT_NAMES } from "../../../setup/mcp/clients.ts";
import { planRegistration } from "../../../setup/mcp/register.ts";
import { selfCommand } from "../../../setup/self-command.ts";
import { defineCommand, defineGroup, defineSubCommand, type Invocation } from "../command.ts";
import { CONFIG_FLAGS } from "../flags.ts";
import { log, print, printJson, write } from "../output.ts";
import { abortOnSignals } from "../signals.ts";

const OUTCOMES = { created: "Installed the", updated: "Updated the", unchanged: "Kept the current" };

const SKILL_FLAGS = {
  agent: { type: "enum", options: SKILL_AGENTS, description: "Only for this agent; by default all that you have" },
  global: { type: "boolean", description: "In your home folder, for every project" },
  force: { type: "boolean", description: "Replace or remove a skill that was edited" },
} as const;

export const skillCommand = defineGroup({
  subCommands: {
    install: defineSubCommand({ summary: "Install or update the skill", flags: SKILL_FLAGS, run: installSkill }),
    uninstall: defineSubCommand({ summary: "Remove the skill", flags: SKILL_FLAGS, run: uninstallSkill }),
  },
  examples: ["consilium skill install", "consilium skill install --agent claude --global", "consilium skill uninstall"],
});

function installSkill({ flags, cwd, env }: Invocation<typeof SKILL_FLAGS>): number {
  const machine = { cwd, env, platform: process.platform };
  const agents = flags.agent ? [flags.agent] : installedAgents(SKILL_AGENTS, machine);
  if (agents.length === 0) {
    throw new UsageError(`No coding agent was found. Name one with --agent: ${SKILL_AGENTS.join(", ")}.`);
  }
  const files = findSkillFiles(agents, flags.global ?? false, machine);
  if (!flags.force) assertNotEdited(files, "replaces");

  for (const file of files) assertWritable(skillChange(file));
  for (const file of files) {
    const change = skillChange(file);
    saveChange(change);
    const readers = file.agents.map((agent) => AGENT_TITLES[agent]).join(", ");
    print(`${OUTCOMES[change.outcome]} skill for ${readers}: ${file.path}`);
  }
  print('Start your agent again, then ask it: "Have the council review my change."');
  if (!findProgram("consilium", machine)) {
    log.warn('The skill runs "consilium", which is not on your PATH. Install it there.');
  }
  return 0;
}

function uninstallSkill({ flags, cwd, env }: Invocation<typeof SKILL_FLAGS>): number {
  const agents = flags.agent ? [flags.agent] : SKILL_AGENTS;
  const files = findSkillFiles(agents, flags.global ?? false, { cwd, env, platform: process.platform });
  if (!flags.force) assertNotEdited(files, "removes");

  const present = files.filter(({ state }) => state !== "absent");
  for (const file of present) {
    removeSkill(file);
    print(`Removed ${file.path}`);
  }
  if (present.length === 0) {
    const place = flags.global ? "your home folder." : "this project. For your own, add --global.";
    print(`There is no Consilium skill in ${place}`);
  }
  return 0;
}

function assertNotEdited(files: SkillFile[], whatForceDoes: string): void {
  const edited = files.find(({ state }) => state === "edited");
  if (edited) throw new UsageError(`${edited.path} was edited, so nothing was changed. --force ${whatForceDoes} it.`);
}

const INSTALL_FLAGS = {
  client: {
    type: "enum",
    options: CLIENT_NAMES,
    description: "The client to register with; by default one that you have",
  },
  global: { type: "boolean", description: "Register in your own config, for every folder" },
  force: { type: "boolean", description: "Replace the command of an entry that is there" },
  "dry-run": { type: "boolean", description: "Print the file's path and the entry as JSON, and write nothing" },
} as const;

const MCP_FLAGS = {
  install: { type: "boolean", description: "Register the server with a client, instead of serving" },
  ...INSTALL_FLAGS,
  ...CONFIG_FLAGS,
} as const;

export const mcpCommand = defineCommand({
  flags: MCP_FLAGS,
  examples: ["consilium mcp --install", "consilium mcp --install --client claude --global", "consilium mcp"],
  async run(invocation) {
    const { flags, cwd, env } = invocation;
    const configFile = flags.config && resolve(cwd, flags.config);
    if (flags.install) return registerServer(invocation, configFile);

    const stray = Object.keys(INSTALL_FLAGS).find((name) => name in flags);
    if (stray) throw new UsageError(`--${stray} is for registering the server. Add --install.`);
    return serveMcp({ cwd, env, configFile, untrusted: flags.untrusted });
  },
});

async function serveMcp(options: WorkspaceOptions): Promise<number> {
  // The MCP SDK is large, and only serving needs it.
  const { serve } = await import("../../mcp/server.ts");
  if (process.stdin.isTTY) log.info("Waiting for an MCP client on stdin. To register with one, add --install.");
  const stdout = new Writable({
    write(chunk: Uint8Array, _encoding, done) {
      write("stdout", chunk);
      done();
    },
  });
  const signal = abortOnSignals(DEFAULT_CONFIG.timeouts.shutdown);
  await serve(options, signal, { stdout, log: (line) => write("stderr", line) });
  return 0;
}

async function registerServer(
  { flags, cwd, env }: Invocation<typeof MCP_FLAGS>,
  configFile: string | undefined,
): Promise<number> {
  const machine = { cwd, env, platform: process.platform };
  const { global, force, untrusted } = flags;
  const needsConfig = configFile !== undefined || (flags.client ?? "opencode") === "opencode";
  const config = needsConfig ? openWorkspace({ cwd, env, configFile, untrusted }).config : undefined;
  const found = flags.client ? [flags.client] : installedAgents(CLIENT_NAMES, machine, config?.opencodePath);
  const [client = "opencode", ...others] = found;
  if (found.length === 0) log.warn("No MCP client was found, so this is for OpenCode. Name another with --client.");
  const command = [...selfCommand(), "mcp"];
  if (configFile) command.push("--config", configFile);
  if (untrusted) command.push("--untrusted");
  const registration = await planRegistration({ client, command, global, force, config }, machine);
  const { title, path, entry, change, notes, warnings } = registration;
  for (const warning of warnings) log.warn(warning);

  if (flags["dry-run"]) printJson({ client, path, outcome: change?.outcome ?? "kept", entry });
  else if (change?.outcome === "unchanged") print(`Consilium is registered with ${title} already, in ${path}.`);
  else if (change) {
    saveChange(change);
    print([`Registered Consilium with ${title} in ${path}.`, ...notes, `Restart ${title} to load it.`].join("\n"));
  }
  for (const other of others) {
    log.info(`For ${AGENT_TITLES[other]} too: consilium mcp --install --client ${other}${global ? " --global" : ""}`);
  }
  return 0;
}
