// Writes the files that are made from the config schema, the flag table and package.json. A test fails when they are stale.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type JsonSchema, toJsonSchema } from "@valibot/to-json-schema";
import { DEFAULT_CONFIG } from "../src/config/defaults.ts";
import { ConfigSchema, LONGEST_WAIT } from "../src/config/schema.ts";
import { type Command, type Flag, subCommandsOf } from "../src/frontends/cli/command.ts";
import { COMMAND_NAMES, COMMANDS, type CommandName, loadCommand } from "../src/frontends/cli/commands/index.ts";
import { SHARED_FLAG_GROUPS } from "../src/frontends/cli/flags.ts";
import { describeFlag, spellingsOf, usageLine } from "../src/frontends/cli/help.ts";
import { PLUGIN_MANIFEST } from "./packaging/manifests.ts";
import { ROOT } from "./tools.ts";

/** Path and content. In a page, only the part between the two marker comments is generated. */
export async function generatedFiles(): Promise<Record<string, string>> {
  const schema = { title: "Consilium config", ...toJsonSchema(ConfigSchema, { typeMode: "input" }) };
  return {
    "schema/config.schema.json": `${JSON.stringify(schema, null, 2)}\n`,
    "claude-plugin/.claude-plugin/plugin.json": `${JSON.stringify(PLUGIN_MANIFEST, null, 2)}\n`,
    "docs/config.md": intoPage(
      "docs/config.md",
      table(["Key", "Type", "Default", "Meaning"], keyRows(schema, "", DEFAULT_CONFIG)),
    ),
    "docs/commands.md": intoPage("docs/commands.md", await commandReference()),
  };
}

function intoPage(path: string, content: string): string {
  const page = readFileSync(join(ROOT, path), "utf8");
  return page.replace(
    /(<!-- generated[^\n]*-->\n).*(<!-- end generated -->)/s,
    (_, start, end) => `${start}\n${content}\n\n${end}`,
  );
}

function table(header: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(header), `|${"---|".repeat(header.length)}`, ...rows.map(line)].join("\n");
}

function keyRows(schema: JsonSchema, prefix: string, defaults: object | undefined): string[][] {
  return Object.entries<JsonSchema>(schema.properties ?? {}).flatMap(([name, key]) => {
    const value = defaults?.[name];
    if (key.properties) return keyRows(key, `${prefix}${name}.`, value);
    const shown =
      value === undefined || name === "version" || typeof value === "object" ? "" : `\`${JSON.stringify(value)}\``;
    const row = [`\`${prefix}${name}\``, typeOf(key), shown, key.description ?? ""];
    const entries = key.additionalProperties ? keyRows(key.additionalProperties, `${name}.NAME.`, undefined) : [];
    return [row, ...entries, ...(key.items ? keyRows(key.items, `${name}[].`, undefined) : [])];
  });
}

function typeOf(key: JsonSchema): string {
  if (key.enum) return key.enum.map((option) => `\`${option}\``).join(", ");
  if (key.anyOf?.[0].maximum === LONGEST_WAIT)
    return key.anyOf[0].minimum ? `time from ${key.anyOf[0].minimum} ms` : "time";
  if (key.anyOf) return key.anyOf.map(typeOf).join(" or ");
  if (key.const !== undefined) return `\`${key.const}\``;
  if (key.type === "array") return "list";
  return key.minimum ? `${key.type} from ${key.minimum}` : String(key.type);
}

function flagTable(flags: [string, Flag][]): string {
  const rows = flags.map(([name, flag]) => {
    const { hint, description } = describeFlag(flag);
    const value = hint ? ` ${hint}` : "";
    return [`\`${spellingsOf(name, flag).join(", ")}${value}\``, description];
  });
  return table(["Flag", "Effect"], rows);
}

async function commandReference(): Promise<string> {
  const blocks: string[] = [];
  for (const name of COMMAND_NAMES) blocks.push(...commandSection(name, await loadCommand(name)));
  for (const [title, group] of Object.entries(SHARED_FLAG_GROUPS)) {
    blocks.push(`## ${title} flags`, flagTable(Object.entries(group)));
  }
  return blocks.join("\n\n");
}

function commandSection(name: CommandName, command: Command): string[] {
  const blocks = [`## ${name}`, `${COMMANDS[name].summary}: \`${usageLine(name, command)}\``];

  const subCommands = subCommandsOf(command).map(([subName, { words, summary }]) => {
    return [`\`${words ? `${subName} ${words}` : subName}\``, summary];
  });
  if (subCommands.length > 0) blocks.push(table(["Subcommand", "Effect"], subCommands));

  // A group of which the command has most flags gets a link, and is not listed again.
  const linked = Object.entries(SHARED_FLAG_GROUPS).filter(([, group]) => {
    const shared = Object.keys(group).filter((key) => command.flags[key] === group[key]);
    return shared.length > Object.keys(group).length / 2;
  });
  const links = linked.map(([title, group]) => linkToGroup(title, Object.keys(group), command));
  if (links.length > 0) blocks.push(`Shared flags: ${links.join(", ")}.`);

  const own = Object.entries(command.flags).filter(([key, flag]) => !linked.some(([, group]) => group[key] === flag));
  if (own.length > 0) blocks.push(flagTable(own));
  blocks.push(["```sh", ...command.examples, "```"].join("\n"));
  return blocks;
}

function linkToGroup(title: string, flagNames: string[], command: Command): string {
  const link = `[${title.toLowerCase()}](#${title.toLowerCase()}-flags)`;
  const lacking = flagNames.filter((key) => !(key in command.flags)).map((key) => `\`--${key}\``);
  return lacking.length > 0 ? `${link} (without ${lacking.join(", ")})` : link;
}

if (import.meta.main) {
  for (const [path, content] of Object.entries(await generatedFiles())) writeFileSync(join(ROOT, path), content);
}
