// What else in a client's file keeps an entry from working as its user expects.
import type { FileChange } from "../../config/edit-jsonc.ts";
import { entryOf } from "../../config/jsonc.ts";
import type { Client } from "./clients.ts";
import { type Entry, SERVER_NAME } from "./entry.ts";

/** A program or package of ours as a word of a command line, in any version. */
const OUR_PROGRAM = /(?:^|[\\/])(?:lv24-opencode-)?consilium(?:-mcp)?(?:\.exe|\.cmd|@[\w.^~-]+)?$/;

/** The servers at the top of a file that has no key to hold them. */
export function bareServers(config: Entry, section: string): string[] {
  if (section in config) return [];
  return Object.keys(config).filter((name) => ["command", "url"].some((key) => entryOf(config, name)?.[key]));
}

/** Other entries that start this server, whose tools the model would then be offered twice. */
export function twinWarnings(path: string, servers: Entry = {}): string[] {
  const startsUs = (name: string): boolean => {
    const { command, args, enabled, disabled } = entryOf(servers, name) ?? {};
    const words = [command, args].flat().map(String);
    // A bare `consilium` may be a folder or a database that another server is given.
    const serves = words.some(
      (word, index) => OUR_PROGRAM.test(word) && (/consilium-mcp[^\\/]*$/.test(word) || words[index + 1] === "mcp"),
    );
    return serves && enabled !== false && disabled !== true;
  };
  return Object.keys(servers)
    .filter((name) => name !== SERVER_NAME && startsUs(name))
    .map((name) => `"${name}" in ${path} starts Consilium too. Remove it, or every tool is offered twice.`);
}

/** `config` is the file before the change. */
export function fileWarnings(client: Client, config: Entry, { path, bytes }: FileChange): string[] {
  const { title, section, refuses = [] } = client;
  const text = Buffer.from(bytes).toString();
  const json = text.replace(/^\uFEFF/, "");
  const faults = [
    refuses.includes("jsonc") && !isJson(json) && "comments and trailing commas",
    refuses.includes("bom") && json !== text && "byte order mark",
  ].filter(Boolean);
  const stray = client.readsBareServers ? [] : bareServers(config, section);
  // Gemini CLI's lists.
  const { allowed, excluded } = entryOf(config, "mcp") ?? {};
  return [
    faults.length > 0 && `${title} skips all of ${path} until you remove its ${faults.join(" and its ")}.`,
    stray.length > 0 && `${path} has servers outside "${section}": ${stray.join(", ")}. Move them into it.`,
    Array.isArray(allowed) &&
      allowed.length > 0 &&
      !allowed.includes(SERVER_NAME) &&
      `Add "${SERVER_NAME}" to "mcp.allowed" in ${path}, or ${title} will not start it.`,
    Array.isArray(excluded) &&
      excluded.includes(SERVER_NAME) &&
      `Remove "${SERVER_NAME}" from "mcp.excluded" in ${path}, or ${title} will not start it.`,
  ].filter((warning) => warning !== false);
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
