// OpenCode's entry: `mcp.consilium` on V1, `mcp.servers.consilium` on V2.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type JsoncEdit, planJsoncChange, readJsonc } from "../../config/edit-jsonc.ts";
import { entryOf } from "../../config/jsonc.ts";
import {
  MCP_SERVERS,
  type OpencodeLayer,
  opencodeGlobalFolder,
  readOpencodeLayers,
} from "../../harness/opencode/user-config.ts";
import { isObject } from "../../platform/outside-json.ts";
import type { Machine } from "./clients.ts";
import { changesTo, type Edit, type Entry, isSwitchedOff, SERVER_NAME } from "./entry.ts";

const PATHS = { 1: [...MCP_SERVERS[1], SERVER_NAME], 2: [...MCP_SERVERS[2], SERVER_NAME] };

/** The file that has the entry already, since a second one would hide it or be hidden. Else .jsonc, the higher layer. */
export function opencodeFile(machine: Machine, global: boolean): string {
  const folder = global ? opencodeGlobalFolder(machine.env) : machine.cwd;
  const file = join(folder, "opencode.json");
  const ownFiles = [file, join(folder, ".opencode", "opencode.json")].flatMap((json) => [json, `${json}c`]);
  const holders = readOpencodeLayers(machine).filter((layer) => ownFiles.includes(layer.path) && hasEntry(layer));
  const highest = holders.at(-1);
  if (highest) return highest.path;
  return existsSync(`${file}c`) ? `${file}c` : file;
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
  const path = PATHS[version];
  const otherPath = PATHS[version === 1 ? 2 : 1];
  const inPlace = entryOf(config, ...path);
  // An entry in the other version's shape is moved, with its settings.
  const toMove = inPlace ? undefined : entryOf(config, ...otherPath);
  const convert = version === 1 ? keysForV1 : keysForV2;
  const converted = toMove ? convert(toMove) : {};
  const entry = toMove ? { ...toMove, ...converted } : inPlace;

  // V2 otherwise only mentions the tools in its system prompt, to be called from a script.
  const wanted = { launch: { type: "local", command }, defaults: version === 2 ? { codemode: false } : {} };
  const changes = changesTo(entry, wanted, force);
  if (!changes) return { wanted, entry };

  const edits: JsoncEdit[] = toMove ? [{ path, from: otherPath }] : [];
  for (const [key, value] of Object.entries({ ...converted, ...changes })) edits.push({ path: [...path, key], value });
  // A V1 that does not know `servers` takes it for a server of that name, so an emptied one goes.
  const v2Servers = Object.keys(entryOf(config, ...MCP_SERVERS[2]) ?? {});
  if (version === 1 && toMove && v2Servers.length === 1) edits.push({ path: MCP_SERVERS[2], value: undefined });
  const change = planJsoncChange(file, edits);
  return { wanted, entry: entryOf(change.value, ...path), change };
}

/** The keys of a V2 entry that V1 writes differently. Undefined removes one. */
function keysForV1(entry: Entry): Entry {
  const keys: Entry = { disabled: undefined, enabled: isSwitchedOff(entry) ? false : undefined, codemode: undefined };
  if (isObject(entry.timeout)) keys.timeout = entry.timeout.execution ?? Object.values(entry.timeout)[0];
  return keys;
}

function keysForV2(entry: Entry): Entry {
  const keys: Entry = { enabled: undefined, disabled: isSwitchedOff(entry) ? true : undefined };
  if (entry.timeout && !isObject(entry.timeout)) keys.timeout = { execution: entry.timeout };
  return keys;
}
