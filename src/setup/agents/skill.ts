// `skill install`: puts the Claude Code plugin's skill where each agent looks for skills. Planning writes nothing.
import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import SKILL from "../../../claude-plugin/skills/consilium/SKILL.md" with { type: "text" };
import type { FileChange } from "../../config/edit-jsonc.ts";
import { readUserFile } from "../../platform/files.ts";
import { homeFolder, projectRootOf } from "../../platform/folders.ts";
import { digest } from "../../platform/text.ts";
import type { Machine } from "../mcp/clients.ts";

/** The folder that holds an agent's `skills`, in a project or at home. Most share one. */
const SKILL_FOLDERS = {
  opencode: ".agents",
  claude: ".claude",
  codex: ".agents",
  gemini: ".agents",
  copilot: ".agents",
  pi: ".agents",
  qwen: ".qwen",
  cursor: ".agents",
  vscode: ".agents",
};

export type SkillAgent = keyof typeof SKILL_FOLDERS;
export const SKILL_AGENTS = Object.keys(SKILL_FOLDERS) as SkillAgent[];

export interface SkillFile {
  path: string;
  /** Those who read it. */
  agents: SkillAgent[];
  /** `edited` also stands for somebody else's skill of the same name. */
  state: "absent" | "current" | "outdated" | "edited";
}

export function findSkillFiles(agents: SkillAgent[], global: boolean, machine: Machine): SkillFile[] {
  const pathOf = (agent: SkillAgent): string =>
    join(agentFolder(agent, global, machine), "skills", "consilium", "SKILL.md");
  return [...new Set(agents.map(pathOf))].map((path) => ({
    path,
    agents: agents.filter((agent) => pathOf(agent) === path),
    state: stateOf(path),
  }));
}

function agentFolder(agent: SkillAgent, global: boolean, { cwd, env, platform }: Machine): string {
  if (!global) return join(projectRootOf(cwd), SKILL_FOLDERS[agent]);
  if (agent === "claude" && env.CLAUDE_CONFIG_DIR) return resolve(cwd, env.CLAUDE_CONFIG_DIR);
  return join(homeFolder(env, platform), SKILL_FOLDERS[agent]);
}

const CHECKSUM = /\n<!-- Written by "consilium skill install", checksum \w+ -->\s*$/;

/** The checksum tells another release's text, which may be replaced, from the user's edits. */
export function withChecksum(text: string): string {
  return `${text}\n<!-- Written by "consilium skill install", checksum ${digest(text, 12)} -->\n`;
}

function stateOf(path: string): SkillFile["state"] {
  if (!existsSync(path)) return "absent";
  const found = readUserFile(path, "the skill");
  const text = found.replace(CHECKSUM, "");
  if (found.trimEnd() !== withChecksum(text).trimEnd()) return "edited";
  return text === SKILL ? "current" : "outdated";
}

const OUTCOMES = { absent: "created", current: "unchanged", outdated: "updated", edited: "updated" } as const;

export function skillChange({ path, state }: SkillFile): FileChange {
  const text = withChecksum(SKILL);
  return { path, outcome: OUTCOMES[state], text, bytes: Buffer.from(text) };
}

/** Other files in the skill's folder are the user's, and stay. */
export function removeSkill({ path }: SkillFile): void {
  rmSync(path);
  if (readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
}
