import { resolve } from "node:path";
import { UsageError } from "../../../platform/errors.ts";
import { CLIENT_NAMES } from "../../../setup/mcp/clients.ts";
import { defineCommand, type Invocation } from "../command.ts";
import { CONFIG_FLAGS } from "../flags.ts";
import { log, print, printJson } from "../output.ts";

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

const FLAGS = {
  install: { type: "boolean", description: "Register the server with a client, instead of serving" },
  ...INSTALL_FLAGS,
  ...CONFIG_FLAGS,
} as const;

export const command = defineCommand({
  flags: FLAGS,
  examples: ["consilium mcp --install", "consilium mcp --install --client claude --global", "consilium mcp"],
  async run(invocation) {
    const { flags, cwd } = invocation;
    const configFile = flags.config && resolve(cwd, flags.config);
    if (flags.install) return install(invocation, configFile);

    const stray = Object.keys(INSTALL_FLAGS).find((name) => name in flags);
    if (stray) throw new UsageError(`--${stray} is for registering the server. Add --install.`);
    const { serveMcp } = await import("../serve-mcp.ts");
    return serveMcp({ configFile, untrusted: flags.untrusted });
  },
});

async function install({ flags, cwd, env }: Invocation<typeof FLAGS>, configFile: string | undefined): Promise<number> {
  const { saveChange } = await import("../../../config/edit-jsonc.ts");
  const { openWorkspace } = await import("../../../council/workspace.ts");
  const { AGENT_TITLES, installedAgents } = await import("../../../setup/agents/installed.ts");
  const { planRegistration } = await import("../../../setup/mcp/register.ts");
  const { selfCommand } = await import("../../../setup/self-command.ts");

  const machine = { cwd, env, platform: process.platform };
  const { global, force, untrusted } = flags;
  const config =
    (flags.client ?? "opencode") === "opencode" || configFile
      ? openWorkspace({ cwd, env, configFile, untrusted }).config
      : undefined;
  const found = flags.client ? [flags.client] : installedAgents(CLIENT_NAMES, machine, config?.opencodePath);
  const [client = "opencode", ...others] = found;
  if (found.length === 0) log.warn("No MCP client was found, so this is for OpenCode. Name another with --client.");
  const passedOn = [...(configFile ? ["--config", configFile] : []), ...(untrusted ? ["--untrusted"] : [])];
  const { title, path, entry, change, notes, warnings } = await planRegistration(
    { client, command: [...selfCommand(), "mcp", ...passedOn], global, force, config },
    machine,
  );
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
