// Starts an agent CLI in the user's environment, less what would tie it to the program that started Consilium,
// and makes the folders that a CLI is given in place of the workspace.

import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, posix, win32 } from "node:path";
import { writeAtomically } from "../platform/files.ts";
import { type Env, userFolder, variableName } from "../platform/folders.ts";
import { type ProcessSpec, type RunningProcess, startProcess } from "../platform/process.ts";
import { digest } from "../platform/text.ts";
import { isForgeToken } from "./forge-tokens.ts";
import { INSIDE_EXPERT } from "./harness.ts";

/** Git exports these to hooks. A CLI that takes snapshots would write through them into the commit being made. */
const GIT_HOOK_VARIABLES = [
  "GIT_ALTERNATE_OBJECT_DIRECTORIES",
  "GIT_COMMON_DIR",
  "GIT_CONFIG_PARAMETERS",
  "GIT_DIR",
  "GIT_GRAFT_FILE",
  "GIT_IMPLICIT_WORK_TREE",
  "GIT_INDEX_FILE",
  "GIT_NAMESPACE",
  "GIT_OBJECT_DIRECTORY",
  "GIT_PREFIX",
  "GIT_QUARANTINE_PATH",
  "GIT_SHALLOW_FILE",
  "GIT_WORK_TREE",
];

/** These describe the agent that started Consilium, and would tie a child to that agent's server or editor. */
const PARENT_AGENT_VARIABLES = [
  "BUN_BE_BUN",
  "CLAUDECODE",
  "CLAUDE_CODE_ENTRYPOINT",
  "CLAUDE_CODE_MESSAGING_SOCKET",
  "CLAUDE_CODE_MESSAGING_TOKEN",
  "CLAUDE_CODE_SSE_PORT",
  "CODEX_THREAD_ID",
  "GEMINI_CLI",
  "GEMINI_CLI_IDE_SERVER_PORT",
  "OPENCODE",
  "OPENCODE_PASSWORD",
  "OPENCODE_PID",
  "OPENCODE_PROCESS_ROLE",
  "OPENCODE_RUN_ID",
  "OPENCODE_SERVER_PASSWORD",
  "OPENCODE_SERVER_USERNAME",
  "OPENCODE_SESSION_ID",
  "OPENCODE_WORKSPACE_ID",
  "QWEN_CODE_IDE_SERVER_PORT",
  "QWEN_CODE_MESSAGING_SOCKET",
  "QWEN_CODE_MESSAGING_TOKEN",
  "QWEN_CODE_SESSION_ID",
];

const DROPPED = new Set([...GIT_HOOK_VARIABLES, ...PARENT_AGENT_VARIABLES]);

export function startAgentProcess(
  spec: ProcessSpec & { extraEnv?: Env },
  platform: NodeJS.Platform = process.platform,
): RunningProcess {
  return startProcess({ ...spec, env: childEnvironment(spec, platform) }, platform);
}

/**
 * What a harness process inherits. `extraEnv` is applied last, so it can pass on the forge token that a provider logs
 * in with. An undefined value in it removes a variable.
 */
export function childEnvironment(
  { program, cwd, env, extraEnv }: { program: string; cwd: string; env: Env; extraEnv?: Env },
  platform: NodeJS.Platform,
): Record<string, string> {
  const { delimiter, dirname, isAbsolute } = platform === "win32" ? win32 : posix;
  const isInherited = (name: string): boolean => !DROPPED.has(name) && !isForgeToken(name);
  const inherited = Object.fromEntries(Object.entries(env).filter(([name]) => isInherited(name)));

  // A launcher found outside PATH usually has its `node` beside it.
  const pathName = variableName(env, "PATH", platform);
  const folders = env[pathName] ? env[pathName].split(delimiter) : [];
  if (isAbsolute(program) && !folders.includes(dirname(program))) folders.push(dirname(program));

  // OpenCode 1.19 and 2.2 take their folder from PWD, not from the process.
  const all = { ...inherited, [pathName]: folders.join(delimiter), PWD: cwd, [INSIDE_EXPERT]: "1", ...extraEnv };
  return Object.fromEntries(Object.entries(all).filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/**
 * A folder that holds only `files`, for a CLI that takes its limits from the folder it runs in.
 * It is named after its content and reused, since Gemini registers every folder that it sees. It is not under the
 * shared temporary folder, since the CLIs look through parent folders for config that another user could put there.
 */
export function scratchFolder(env: Env, name: string, files: Record<string, string | object> = {}): string {
  const hash = digest(JSON.stringify(files), 12);
  const folder = join(userFolder("cache", env), "scratch", `consilium-${name}-${hash}`);
  // Marks a project's root, so that a home folder kept in git is not taken for the project.
  for (const part of ["objects", "refs"]) mkdirSync(join(folder, ".git", part), { recursive: true, mode: 0o700 });
  for (const [file, content] of Object.entries({ ".git/HEAD": "ref: refs/heads/main\n", ...files })) {
    const path = join(folder, file);
    const text = typeof content === "string" ? content : JSON.stringify(content);
    if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeAtomically(path, text, { private: true });
  }
  return folder;
}

/** A new, empty folder in `parent` or the system's temporary folder. */
export function makeTempFolder(parent: string | undefined): { path: string; remove(): void } {
  const path = mkdtempSync(join(parent || tmpdir(), "consilium-"));
  return { path, remove: () => tryToRemove(() => rmSync(path, { recursive: true, force: true })) };
}

export function tryToRemove(remove: () => void): void {
  try {
    remove();
  } catch {
    // A file left behind must not cost the answer.
  }
}
