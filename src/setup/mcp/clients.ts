// Where each MCP client keeps its servers. OpenCode, whose shape depends on its version, is in opencode.ts.
import { posix, win32 } from "node:path";
import { type Env, homeFolder } from "../../platform/folders.ts";

export const CLIENT_NAMES = [
  "opencode",
  "claude-desktop",
  "claude",
  "codex",
  "cursor",
  "vscode",
  "gemini",
  "copilot",
] as const;

export type ClientName = (typeof CLIENT_NAMES)[number];

export interface Machine {
  cwd: string;
  env: Env;
  platform: NodeJS.Platform;
}

interface UserFolders {
  env: Env;
  home: string;
  /** Where desktop apps keep their settings. */
  apps: string;
}

export interface Client {
  /** Under the project's folder. A client without one has only the user's file. */
  project?: string[];
  user(folders: UserFolders): string[];
  /** The key that holds the servers. */
  section: string;
  /** Whether it also reads a file that is only the servers, and ignores them once `section` is there. */
  readsBareServers?: boolean;
  /** What an entry holds besides its command and arguments. */
  type?: string;
  /** Added where the entry does not say otherwise. */
  defaults?: Record<string, unknown>;
  /** Which of the shell's variables its servers get: all, those that the entry lists, or none for certain. */
  inherits: "all" | "listed" | "uncertain";
  /** What the user must do before a project's file takes effect. */
  approval?: string;
}

export const CLIENTS: Record<Exclude<ClientName, "opencode">, Client> = {
  "claude-desktop": {
    user: ({ apps }) => [apps, "Claude", "claude_desktop_config.json"],
    section: "mcpServers",
    inherits: "uncertain",
  },
  claude: {
    project: [".mcp.json"],
    user: ({ env, home }) => [env.CLAUDE_CONFIG_DIR || home, ".claude.json"],
    section: "mcpServers",
    type: "stdio",
    inherits: "all",
    approval: "Claude Code asks you to approve a project's server.",
  },
  codex: {
    project: [".codex", "config.toml"],
    user: ({ env, home }) => (env.CODEX_HOME ? [env.CODEX_HOME, "config.toml"] : [home, ".codex", "config.toml"]),
    section: "mcp_servers",
    inherits: "listed",
    approval: "Codex reads a project's config only once you trust the folder.",
  },
  cursor: {
    project: [".cursor", "mcp.json"],
    user: ({ home }) => [home, ".cursor", "mcp.json"],
    section: "mcpServers",
    type: "stdio",
    inherits: "uncertain",
  },
  vscode: {
    project: [".vscode", "mcp.json"],
    user: ({ apps }) => [apps, "Code", "User", "mcp.json"],
    section: "servers",
    type: "stdio",
    inherits: "uncertain",
  },
  gemini: {
    project: [".gemini", "settings.json"],
    user: ({ env, home }) => [env.GEMINI_CLI_HOME || home, ".gemini", "settings.json"],
    section: "mcpServers",
    // Gemini CLI 0.72 and Copilot CLI 1.0 withhold at least their own key.
    inherits: "uncertain",
    approval: "Gemini CLI starts servers only in a folder that you trust.",
  },
  copilot: {
    project: [".github", "mcp.json"],
    user: ({ env, home }) =>
      env.COPILOT_HOME ? [env.COPILOT_HOME, "mcp-config.json"] : [home, ".copilot", "mcp-config.json"],
    section: "mcpServers",
    readsBareServers: true,
    type: "local",
    defaults: { tools: ["*"] },
    inherits: "uncertain",
    approval: "Copilot CLI reads a project's servers only once you trust the folder.",
  },
};

/** Claude Desktop's MSIX package reads its own copy of the roaming folder. */
const CLAUDE_PACKAGE = ["Packages", "Claude_pzs8sxrjxfjjc", "LocalCache", "Roaming"];

export function clientFile(
  client: Client,
  global: boolean,
  machine: Machine,
  exists: (path: string) => boolean,
): string {
  const { cwd, env, platform } = machine;
  const { join, resolve } = platform === "win32" ? win32 : posix;
  if (client.project && !global) return join(cwd, ...client.project);

  const home = homeFolder(env, platform);
  let apps = env.XDG_CONFIG_HOME || join(home, ".config");
  if (platform === "darwin") apps = join(home, "Library", "Application Support");
  if (platform === "win32") {
    const packaged = join(env.LOCALAPPDATA || join(home, "AppData", "Local"), ...CLAUDE_PACKAGE);
    const isPackaged = client === CLIENTS["claude-desktop"] && exists(join(packaged, "Claude"));
    apps = isPackaged ? packaged : env.APPDATA || join(home, "AppData", "Roaming");
  }
  return resolve(cwd, join(...client.user({ env, home, apps })));
}
