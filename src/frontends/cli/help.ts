// The pages of `consilium help`.

import { type ArgDef, renderUsage } from "citty";
import { VERSION } from "../../platform/version.ts";
import { type Command, type Flag, type Flags, subCommandsOf } from "./command.ts";
import { COMMANDS, type CommandName, type Entry } from "./commands/index.ts";
import { COMMON_FLAGS, PREVIOUS_RUN_FLAGS, SHARED_FLAG_GROUPS } from "./flags.ts";

/** A command's own flags, and those that every command has. */
export function allFlags(flags: Flags): [string, Flag][] {
  return Object.entries<Flag>({ ...flags, ...COMMON_FLAGS });
}

/** The choices follow the description, since as a hint they would push it off the screen. */
export function describeFlag(flag: Flag): { hint?: string; description: string } {
  if (flag.type === "enum") return { hint: "NAME", description: `${flag.description}: ${flag.options.join(", ")}` };
  return { hint: flag.type === "boolean" ? undefined : flag.hint, description: flag.description };
}

export function spellingsOf(name: string, { alias }: Flag): string[] {
  return alias ? [`-${alias}`, `--${name}`] : [`--${name}`];
}

export function usageLine(name: CommandName, { words }: Command): string {
  return ["consilium", name === "run" ? "[run]" : name, "[options]", words].filter(Boolean).join(" ");
}

/** `consilium --help`. It fits 24 lines of 80 columns. */
export function renderOverview(): string {
  const entries = Object.entries<Entry>(COMMANDS);
  const main = entries.filter(([, { minor }]) => !minor);
  const minor = entries.filter(([, { minor }]) => minor).map(([name]) => name);
  return [
    `Consilium v${VERSION} puts one question to several AI models at once.`,
    'USAGE consilium COMMAND [options], or consilium "a question" [@file]',
    "",
    "COMMANDS",
    ...main.map(([name, { summary }]) => `  ${name.padEnd(10)}  ${summary}`),
    `  Also: ${minor.join(", ")}`,
    "",
    "consilium help COMMAND   shows a command's flags and examples",
    "consilium help flags     shows the flags of every command that asks models",
  ].join("\n");
}

/** `consilium help flags`. */
export function renderSharedFlags(): string {
  const groups = Object.entries({ ...SHARED_FLAG_GROUPS, "Earlier run": PREVIOUS_RUN_FLAGS, General: COMMON_FLAGS });
  return groups.map(([title, flags]) => `${title.toUpperCase()}\n${flagLines(Object.entries(flags))}`).join("\n\n");
}

function flagLines(flags: [string, Flag][]): string {
  const lines = flags.map(([name, flag]) => {
    const { hint, description } = describeFlag(flag);
    const value = hint ? `=<${hint}>` : "";
    const spelling = `${spellingsOf(name, flag).join(", ")}${value}`;
    return `  ${spelling.padEnd(24)}  ${description}`;
  });
  return lines.join("\n");
}

/** `consilium help COMMAND`. */
export async function renderHelp(name: CommandName, command: Command): Promise<string> {
  const args = allFlags(command.flags).map(([flagName, flag]): [string, ArgDef] => {
    const { hint, description } = describeFlag(flag);
    const common = { description, alias: flag.alias };
    return [flagName, hint ? { type: "string", valueHint: hint, ...common } : { type: "boolean", ...common }];
  });
  const subCommands = subCommandsOf(command).map(([subName, { words = "", summary }]) => {
    return [`${subName} ${words}`.trimEnd(), { meta: { description: summary } }];
  });
  const usage = await renderUsage({
    meta: { name: `consilium ${name}`, version: VERSION, description: COMMANDS[name].summary },
    args: Object.fromEntries(args),
    subCommands: subCommands.length > 0 ? Object.fromEntries(subCommands) : undefined,
  });
  // citty's usage line has no place for free words, and its last line promises a page for each subcommand.
  const page = usage
    .replace(/^.*USAGE.*$/m, `USAGE ${usageLine(name, command)}`)
    .replace(/^Use .* for more information about a command\.$/m, "")
    .replace(/ +$/gm, "");
  const examples = command.examples.map((example) => `  ${example}`);
  return [page.trimEnd(), "", "EXAMPLES", "", ...examples].join("\n");
}
