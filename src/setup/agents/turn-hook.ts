// Adds the turn-end gate to an agent's hooks, and removes it. Claude Code and Codex share the shape of that file.

import { join, resolve } from "node:path";
import * as v from "valibot";
import { type JsoncChange, type JsoncEdit, planJsoncChange, readJsonc } from "../../config/edit-jsonc.ts";
import { UsageError } from "../../platform/errors.ts";
import { homeFolder } from "../../platform/folders.ts";
import { parseJson } from "../../platform/outside-json.ts";
import { quoteForPowerShell } from "../../platform/watchdog.ts";
import { ignoredByGit, openRepository } from "../../repo/git.ts";
import { hookCommand } from "../git-hook.ts";
import type { Machine } from "../mcp/clients.ts";
import { startable } from "../self-command.ts";

export const HOOK_AGENTS = ["claude", "codex"] as const;
export type HookAgent = (typeof HOOK_AGENTS)[number];

const FILES = {
  claude: { folder: ".claude", variable: "CLAUDE_CONFIG_DIR", project: "settings.local.json", user: "settings.json" },
  codex: { folder: ".codex", variable: "CODEX_HOME", project: "hooks.json", user: "hooks.json" },
};

/** The gate gives a review up after this long. The agent waits a minute more, so that the warning arrives. */
export const REVIEW_SECONDS = 900;

const EVENTS = {
  UserPromptSubmit: { timeout: 30 },
  Stop: { timeout: REVIEW_SECONDS + 60, statusMessage: "Consilium is checking this turn's changes" },
};

const OUR_COMMAND = / hooks run --agent (?:claude|codex)\b/;

const Groups = v.optional(v.array(v.looseObject({ hooks: v.array(v.looseObject({})) })));
const HookFile = v.looseObject({ hooks: v.optional(v.looseObject({ UserPromptSubmit: Groups, Stop: Groups })) });
type Group = NonNullable<v.InferOutput<typeof Groups>>[number];
type Handler = Group["hooks"][number];

export interface TurnHookOptions {
  agent: HookAgent;
  global?: boolean;
  /** What starts Consilium. Without it, the gate is removed. */
  command?: string[];
}

/** Writes nothing. The warnings say what would keep the gate from working. */
export async function planTurnHook(
  { agent, global, command }: TurnHookOptions,
  machine: Machine,
): Promise<{ change: JsoncChange; warnings: string[] }> {
  const { cwd, env, platform } = machine;
  const { folder, variable, project, user } = FILES[agent];
  const repository = global ? undefined : await openRepository(machine);
  const path = repository
    ? join(repository.cwd, folder, project)
    : resolve(cwd, env[variable] || join(homeFolder(env, platform), folder), user);

  const change = planJsoncChange(path, editsFor(path, command && launchFor(agent, command, platform)));
  if (!command) return { change, warnings: [] };

  const warnings: string[] = [];
  if (repository) {
    const ignored = await ignoredByGit(repository, [`${folder}/${project}`]);
    if (ignored.size === 0) warnings.push(`${path} names this installation by its path. Add it to .gitignore.`);
  }
  if (change.value.disableAllHooks === true) warnings.push(`"disableAllHooks" in ${path} keeps the gate from running.`);
  if (parseJson(change.text) === undefined) {
    warnings.push(`${path} is not plain JSON, so the agent may ignore it. Remove its comments and trailing commas.`);
  }
  return { change, warnings };
}

/** The fields of a handler that say what it starts. */
interface Launch {
  command: string;
  args?: string[];
  commandWindows?: string;
}

function launchFor(agent: HookAgent, command: string[], platform: NodeJS.Platform): Launch {
  const words = [...command, "hooks", "run", "--agent", agent];
  if (agent === "claude") {
    // With `args`, Claude Code uses no shell.
    const [program = "", ...args] = startable(words, platform);
    return { command: program, args };
  }
  // To an agent, exit code 2 means "blocked". Consilium also gives it for bad usage, which must not block.
  const posix = `${hookCommand({ command, failOpen: false, platform })} --agent ${agent} || exit 1`;
  // On Windows, Codex runs a hook in PowerShell, which exits with 1 after any failure.
  return { command: posix, commandWindows: `& ${words.map(powerShellWord).join(" ")}` };
}

function powerShellWord(word: string): string {
  return /^[\w-]+$/.test(word) ? word : quoteForPowerShell(word);
}

function editsFor(path: string, launch: Launch | undefined): JsoncEdit[] {
  const file = readJsonc(path);
  if (!v.is(HookFile, file) || Array.isArray(file.hooks)) {
    throw new UsageError(`"hooks" in ${path} must give each event a list of { "hooks": [...] }. Correct it first.`);
  }
  const hooks = { ...file.hooks };
  const edits: JsoncEdit[] = [];
  for (const event of ["UserPromptSubmit", "Stop"] as const) {
    const before = hooks[event] ?? [];
    const after = launch ? withOurs(before, launch, EVENTS[event]) : withoutOurs(before);
    if (JSON.stringify(after) === JSON.stringify(before)) continue;
    hooks[event] = after.length > 0 ? after : undefined;
    edits.push({ path: ["hooks", event], value: hooks[event] });
  }
  const isEmptied = edits.length > 0 && Object.values(hooks).every((groups) => groups === undefined);
  return isEmptied ? [{ path: ["hooks"], value: undefined }] : edits;
}

function isOurs({ command, args }: Handler): boolean {
  const words = Array.isArray(args) ? [command, ...args] : [command];
  return OUR_COMMAND.test(words.join(" "));
}

/** An entry stays in its place, by which Codex remembers that it is trusted, and keeps the user's settings. */
function withOurs(groups: Group[], launch: Launch, defaults: Handler): Group[] {
  const isInstalled = groups.some(({ hooks }) => hooks.some(isOurs));
  if (!isInstalled) return [...groups, { hooks: [{ type: "command", ...launch, ...defaults }] }];
  return groups.map((group) => ({
    ...group,
    hooks: group.hooks.map((handler) => (isOurs(handler) ? { ...handler, ...launch } : handler)),
  }));
}

function withoutOurs(groups: Group[]): Group[] {
  return groups.flatMap((group) => {
    const hooks = group.hooks.filter((handler) => !isOurs(handler));
    const heldOnlyOurs = hooks.length === 0 && group.hooks.length > 0;
    return heldOnlyOurs ? [] : [{ ...group, hooks }];
  });
}
