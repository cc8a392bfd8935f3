// Which coding agents and editors this machine has.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { findProgram } from "../../platform/find-program.ts";
import { CLIENTS, clientFile, type Machine } from "../mcp/clients.ts";

/** In the order in which they are preferred. */
export const AGENT_TITLES = {
  opencode: "OpenCode",
  claude: "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  copilot: "Copilot CLI",
  pi: "Pi",
  qwen: "Qwen Code",
  cursor: "Cursor",
  vscode: "VS Code",
  "claude-desktop": "Claude Desktop",
};

export type AgentName = keyof typeof AGENT_TITLES;

/** Those of `names` that are installed, the preferred first. */
export function installedAgents<Name extends AgentName>(
  names: readonly Name[],
  machine: Machine,
  opencodePath = "opencode",
): Name[] {
  const order = Object.keys(AGENT_TITLES);
  return names
    .filter((name) => isInstalled(name, machine, opencodePath))
    .sort((a, b) => order.indexOf(a) - order.indexOf(b));
}

/** A CLI is known by its program, since its settings outlive it. An app is on no PATH, so its settings must do. */
function isInstalled(name: AgentName, machine: Machine, opencodePath: string): boolean {
  if (name === "cursor" || name === "vscode" || name === "claude-desktop") {
    return existsSync(dirname(clientFile(CLIENTS[name], true, machine, existsSync)));
  }
  return findProgram(name === "opencode" ? opencodePath : name, machine) !== undefined;
}
