// The real programs that tests, benchmarks and `npm start` drive. Each gets a folder of its own under .tools,
// since several share a command name and none is a dependency of the package.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { installPackages } from "./install-packages.ts";
import { scratchFolder } from "./packaging/scratch.ts";
import { ROOT } from "./root.ts";

export { ROOT };

/** Copilot unpacks 235 MB of its own code at first start. One copy serves every run. */
export const COPILOT_CACHE_HOME = join(ROOT, "node_modules", ".cache", "copilot");

const TOOLS = {
  "opencode-v1": { spec: "opencode-ai@1.19.5", command: "opencode" },
  "opencode-v2": { spec: "@opencode/cli@2.2.5", command: "opencode" },
  ripgrep: { spec: "@vscode/ripgrep@1.18.0", command: "rg" },
  codex: { spec: "@openai/codex@0.177.3", command: "codex" },
  gemini: { spec: "@google/gemini-cli@0.72.0", command: "gemini" },
  pi: { spec: "@earendil-works/pi-coding-agent@1.10.0", command: "pi" },
  copilot: { spec: "@github/copilot@1.0.102", command: "copilot" },
  claude: { spec: "@anthropic-ai/claude-code@2.1.358", command: "claude" },
  mcpb: { spec: "@anthropic-ai/mcpb@2.1.2", command: "mcpb" },
  qwen: { spec: "@qwen-code/qwen-code@0.24.4", command: "qwen" },
  kimi: { spec: "@moonshot-ai/kimi-code@2.1.0", command: "kimi" },
  node18: { spec: "node@18.20.8", command: "node" },
  node20: { spec: "node@20.20.2", command: "node" },
  node22: { spec: "node@22.23.3", command: "node" },
  node26: { spec: "node@26.15.1", command: "node" },
  npm10: { spec: "npm@10.9.11", command: "npm" },
  npm11: { spec: "npm@11.19.1", command: "npm" },
  npm12: { spec: "npm@12.2.3", command: "npm" },
  deno: { spec: "deno@2.9.6", command: "deno" },
};

export type Tool = keyof typeof TOOLS;
/** The tests that use these install them. Slim systems lack Node 26's libatomic. */
const ON_REQUEST: Tool[] = ["node26", "mcpb", "npm11"];
/** What `npm test` needs. */
export const TEST_TOOLS = (Object.keys(TOOLS) as Tool[]).filter((tool) => !ON_REQUEST.includes(tool));

/** What `npm run test:windows` needs. */
export const WINDOWS_TOOLS: Tool[] = [
  "claude",
  "codex",
  "pi",
  "opencode-v1",
  "opencode-v2",
  "gemini",
  "copilot",
  "qwen",
  "kimi",
  "ripgrep",
];

export const specOf = (tool: Tool): string => TOOLS[tool].spec;

const toolFolder = (tool: Tool): string => join(ROOT, ".tools", tool);

/** The folder to put on PATH. */
export function toolBin(tool: Tool): string {
  const modules = join(toolFolder(tool), "node_modules");
  return tool === "ripgrep"
    ? join(modules, "@vscode", `ripgrep-${process.platform}-${process.arch}`, "bin")
    : join(modules, ".bin");
}

/** Installs those that are missing or do not start. Throws if one still does not. */
export async function installTools(tools: Tool[]): Promise<void> {
  const unproven = tools.filter((tool) => !hasStamp(tool, "started"));
  const missing = unproven.filter((tool) => !hasStamp(tool, "installed"));
  // All before any is started, since several run on node22.
  await Promise.all(missing.map(install));
  await Promise.all(
    unproven.map(async (tool) => {
      if (!missing.includes(tool) && !(await startFault(tool))) return stamp(tool, "started");
      if (!missing.includes(tool)) await install(tool);
      const fault = await startFault(tool);
      if (fault) throw new Error(`${TOOLS[tool].spec} is installed in .tools/${tool}, but does not start:\n${fault}`);
      stamp(tool, "started");
    }),
  );
}

async function install(tool: Tool): Promise<void> {
  console.error(`Installing ${TOOLS[tool].spec} into .tools/${tool}`);
  rmSync(toolFolder(tool), { recursive: true, force: true });
  await installPackages(toolFolder(tool), [TOOLS[tool].spec]);
  stamp(tool, "installed");
}

/** What the tool said, if `--version` failed. */
async function startFault(tool: Tool): Promise<string | undefined> {
  const program = Bun.which(TOOLS[tool].command, { PATH: toolBin(tool) });
  if (!program) return `It has no command ${TOOLS[tool].command}.`;
  using home = scratchFolder();
  const PATH = `${toolBin("node22")}${delimiter}${process.env.PATH}`;
  const env = { ...process.env, PATH, HOME: home.path, COPILOT_CACHE_HOME };
  const { exitCode, stderr } = await Bun.$`${program} --version`.cwd(home.path).env(env).quiet().nothrow();
  return exitCode === 0 ? undefined : `${stderr}Exit code ${exitCode}.`;
}

/** npm can finish without running a package's install script, so "installed" does not mean that it starts. */
type Stamp = "installed" | "started";

function stamp(tool: Tool, name: Stamp): void {
  writeFileSync(join(toolFolder(tool), name), TOOLS[tool].spec);
}

function hasStamp(tool: Tool, name: Stamp): boolean {
  const path = join(toolFolder(tool), name);
  return existsSync(path) && readFileSync(path, "utf8") === TOOLS[tool].spec;
}

// `tools.ts [TOOL...]` installs what `npm test` needs, and the named ones.
if (import.meta.main) await installTools([...TEST_TOOLS, ...(process.argv.slice(2) as Tool[])]);
