// `mcp --install`. Planning writes nothing.

import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { DEFAULT_CONFIG } from "../../config/defaults.ts";
import { type FileChange, planJsoncChange, readJsonc } from "../../config/edit-jsonc.ts";
import { planTomlChange, readToml } from "../../config/edit-toml.ts";
import { entriesOf, entryOf } from "../../config/jsonc.ts";
import type { Config } from "../../config/schema.ts";
import { INSIDE_EXPERT } from "../../harness/harness.ts";
import { findOpencode, versionOf } from "../../harness/opencode/installation.ts";
import { ConsiliumError } from "../../platform/errors.ts";
import { findProgram } from "../../platform/find-program.ts";
import { isObject } from "../../platform/outside-json.ts";
import { withTimeLimit } from "../../platform/time-limit.ts";
import { AGENT_TITLES } from "../agents/installed.ts";
import { startable } from "../self-command.ts";
import { CLIENTS, type Client, type ClientName, clientFile, type Machine } from "./clients.ts";
import { changesTo, type Edit, type Entry, isSwitchedOff, SERVER_NAME, type Wanted } from "./entry.ts";
import { editOpencode, opencodeFile, overruledWarnings } from "./opencode.ts";
import { addressesOf, shellKeys } from "./shell-keys.ts";

export interface RegisterOptions {
  client: ClientName;
  /** The program and arguments that start the server. */
  command: string[];
  global?: boolean;
  force?: boolean;
  /** Says where OpenCode is. */
  config?: Config;
}

export interface Registration {
  title: string;
  path: string;
  /** The keys that are ours. The user's own are left out, since they may hold secrets. */
  entry: Entry;
  /** Absent where the user's own entry stays. */
  change?: FileChange;
  notes: string[];
  warnings: string[];
}

/** Variables that tell Consilium and the agent CLIs where their files are, and how to reach a provider. */
const SETTINGS =
  /^(XDG_\w+_HOME|(HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|(CODEX|COPILOT|GEMINI_CLI|QWEN|KIMI_CODE)_HOME|(CLAUDE_CONFIG|PI_CODING_AGENT)_DIR|OPENCODE_(CONFIG(_DIR|_CONTENT)?|DISABLE_\w+))$/i;

const BARE_PATH = "/usr/local/bin:/usr/bin:/bin";

export async function planRegistration(options: RegisterOptions, machine: Machine): Promise<Registration> {
  const { client: name, command, global = false, force = false } = options;
  const title = AGENT_TITLES[name];
  if (name === "opencode") {
    const path = opencodeFile(machine, global);
    const version = await installedOpencode(options.config ?? DEFAULT_CONFIG, machine);
    const edit = editOpencode(path, startable(command, machine.platform), version ?? 2, force);
    const notes = version ? [] : ["OpenCode was not found, so the entry has the shape of V2."];
    return describe(title, path, edit, { notes, warnings: global ? overruledWarnings(machine) : [] });
  }

  const client = CLIENTS[name];
  const path = clientFile(client, global, machine, existsSync);
  const keys = client.inherits === "all" ? [] : shellKeys(machine);
  const edit = editClient(client, path, wantedBy(client, command, keys, machine), force);
  const notes = client.approval && !global ? [client.approval] : [];
  return describe(title, path, edit, { notes, warnings: keyWarnings(title, client, keys, edit.entry ?? {}) });
}

async function installedOpencode(config: Config, { cwd, env }: Machine): Promise<1 | 2 | undefined> {
  const settings = { config, cwd, env, untrusted: false };
  try {
    return await withTimeLimit(30_000, undefined, (signal) => versionOf(findOpencode(settings), settings, signal));
  } catch (error) {
    if (error instanceof ConsiliumError) return undefined;
    throw error;
  }
}

function wantedBy(client: Client, words: string[], keys: string[], machine: Machine): Wanted {
  const [command, ...args] = startable(words, machine.platform);
  const launch: Entry = { ...(client.type ? { type: client.type } : {}), command, args };
  const defaults: Entry = { ...client.defaults };
  if (client.inherits === "listed") {
    const settings = Object.keys(machine.env).filter((name) => SETTINGS.test(name));
    defaults.env_vars = [...new Set([INSIDE_EXPERT, ...keys, ...addressesOf(keys), ...settings.sort()])];
    // npx may have to download the package first.
    if (words[0] === "npx") defaults.startup_timeout_sec = 60;
  }
  // Claude Desktop's PATH has neither npx nor the node that it needs.
  const needsFullPath = client === CLIENTS["claude-desktop"] && command === "npx";
  const npx = needsFullPath ? findProgram("npx", machine) : undefined;
  if (!npx) return { launch, defaults };
  return { launch: { ...launch, command: npx }, defaults: { env: { PATH: `${dirname(npx)}:${BARE_PATH}` } } };
}

function editClient(client: Client, path: string, wanted: Wanted, force: boolean): Edit {
  const isToml = path.endsWith(".toml");
  const config = isToml ? readToml(path) : readJsonc(path);
  const isBare = client.readsBareServers && holdsBareServers(config, client.section);
  const place = isBare ? [SERVER_NAME] : [client.section, SERVER_NAME];
  const entry = entryOf(config, ...place);
  const changes = changesTo(entry, wanted, force);
  if (!changes) return { wanted, entry };
  const edits = Object.entries(changes).map(([key, value]) => ({ path: [...place, key], value }));
  const change = isToml ? planTomlChange(path, place, changes) : planJsoncChange(path, edits);
  return { wanted, entry: { ...entry, ...changes }, change };
}

/** Whether the servers are at the top of a file that has no key to hold them. */
function holdsBareServers(config: Entry, section: string): boolean {
  if (section in config) return false;
  return entriesOf(config).some(([, server]) => server.command || server.url);
}

function keyWarnings(title: string, { inherits }: Client, keys: string[], { env, env_vars: listed }: Entry): string[] {
  const given = [...Object.keys(isObject(env) ? env : {}), ...(Array.isArray(listed) ? listed : [])];
  const missing = keys.filter((name) => !given.includes(name));
  if (missing.length === 0) return [];
  const where =
    inherits === "listed" ? 'add --force to list the name in the entry\'s "env_vars"' : 'set it in the entry\'s "env"';
  return [
    `${title} may not pass on what only your shell holds: ${missing.join(", ")}. ` +
      `Log in with the agent CLI, as in \`opencode auth login\`, or ${where}. No key was copied.`,
  ];
}

function describe(
  title: string,
  path: string,
  edit: Edit,
  { notes, warnings }: Pick<Registration, "notes" | "warnings">,
): Registration {
  const entry = { ...edit.wanted.launch, ...edit.wanted.defaults };
  return { title, path, entry, change: edit.change, notes, warnings: [...entryWarnings(path, edit), ...warnings] };
}

function entryWarnings(path: string, { entry = {}, change }: Edit): string[] {
  if (!change) {
    return [
      `${path} has a "${SERVER_NAME}" entry with another command, which stays. --force replaces the command and keeps its settings.`,
    ];
  }
  return isSwitchedOff(entry) ? [`The entry in ${path} is switched off. --force switches it on.`] : [];
}
