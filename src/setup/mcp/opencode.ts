// OpenCode's entry: `mcp.consilium` on V1, `mcp.servers.consilium` on V2.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isSection } from "../../config/defaults.ts";
import { type JsoncEdit, planJsoncChange, readJsonc } from "../../config/edit-jsonc.ts";
import { entryOf } from "../../config/jsonc.ts";
import {
  MCP_SERVERS,
  type OpencodeLayer,
  opencodeGlobalFolder,
  readOpencodeLayers,
} from "../../harness/opencode/user-config.ts";
import type { Machine } from "./clients.ts";
import { changesTo, type Edit, type Entry, SERVER_NAME, switchesOff } from "./entry.ts";
import { twinWarnings } from "./obstacles.ts";

const PATHS = { 1: [...MCP_SERVERS[1], SERVER_NAME], 2: [...MCP_SERVERS[2], SERVER_NAME] };

/** The file that has the entry already, since a second one would hide it or be hidden. Else .jsonc, the higher layer. */
export function opencodeFile(machine: Machine, global: boolean): string {
  const folder = global ? opencodeGlobalFolder(machine.env) : machine.cwd;
  const own = [folder, join(folder, ".opencode")].map((each) => join(each, "opencode.json"));
  const holders = readOpencodeLayers(machine).filter(
    (layer) => own.includes(layer.path.replace(/c$/, "")) && hasEntry(layer),
  );
  const file = join(folder, "opencode.json");
  return holders.at(-1)?.path ?? (existsSync(`${file}c`) ? `${file}c` : file);
}

/** For a global entry, which a project's beats. */
export function overruledWarnings(machine: Machine): string[] {
  return readOpencodeLayers(machine)
    .filter((layer) => layer.scope === "project" && hasEntry(layer))
    .map(({ path }) => `${path} has a "${SERVER_NAME}" entry too, which wins in this folder.`);
}

function hasEntry({ value }: OpencodeLayer): boolean {
  return Object.values(PATHS).some((path) => entryOf(value, ...path));
}

export function editOpencode(file: string, command: string[], version: 1 | 2, force: boolean): Edit {
  const config = readJsonc(file);
  const [path, otherPath] = [PATHS[version], PATHS[version === 1 ? 2 : 1]];
  const [own, other] = [entryOf(config, ...path), entryOf(config, ...otherPath)];
  const converted = !own && other ? convert(other, version) : {};
  const entry = own ?? (other && { ...other, ...converted });

  // V2 otherwise only mentions the tools in its system prompt, to be called from a script.
  const wanted = { launch: { type: "local", command }, defaults: version === 2 ? { codemode: false } : {} };
  const changes = changesTo(entry, wanted, force);
  const warnings = twinWarnings(file, { ...entryOf(config, ...MCP_SERVERS[1]), ...entryOf(config, ...MCP_SERVERS[2]) });
  if (!changes) return { wanted, entry, warnings };

  const edits: JsoncEdit[] = [
    ...(other && !own ? [{ path, from: otherPath }] : []),
    ...Object.entries({ ...converted, ...changes }).map(([key, value]) => ({ path: [...path, key], value })),
  ];
  // A V1 that does not know `servers` takes it for a server of that name, so an emptied one goes.
  const wasOnlyServer =
    version === 1 && !own && other && Object.keys(entryOf(config, ...MCP_SERVERS[2]) ?? {}).length === 1;
  const change = planJsoncChange(file, wasOnlyServer ? [...edits, { path: MCP_SERVERS[2], value: undefined }] : edits);
  return { wanted, entry: entryOf(change.value, ...path), change, warnings };
}

/** The keys that the two shapes write differently. */
function convert(entry: Entry, to: 1 | 2): Entry {
  const isOff = ["enabled", "disabled"].some((key) => switchesOff(entry, key)) || undefined;
  const { timeout } = entry;
  if (to === 2) {
    return {
      enabled: undefined,
      disabled: isOff,
      ...(timeout && !isSection(timeout) ? { timeout: { execution: timeout } } : {}),
    };
  }
  const limit = isSection(timeout) ? { timeout: timeout.execution ?? Object.values(timeout)[0] } : {};
  return { disabled: undefined, enabled: isOff && false, codemode: undefined, ...limit };
}
