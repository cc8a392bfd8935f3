import { type ArgDef, renderUsage } from "citty";
import { VERSION } from "../../platform/version.ts";
import type { Command, Flag, Flags } from "./command.ts";
import { COMMANDS, type CommandName } from "./commands/index.ts";
import { COMMON_FLAGS } from "./flags.ts";

export function visibleFlags(flags: Flags): [string, Flag][] {
  return Object.entries<Flag>({ ...flags, ...COMMON_FLAGS }).filter(([, flag]) => !flag.hidden);
}

/** The choices follow the description, since as a hint they would push it off the screen. */
export function describeFlag(flag: Flag): { hint?: string; description: string } {
  if (flag.type === "enum") return { hint: "NAME", description: `${flag.description}: ${flag.options.join(", ")}` };
  return { hint: flag.type === "boolean" ? undefined : flag.hint, description: flag.description };
}

export function usageLine(name: CommandName, { words }: Command): string {
  return ["consilium", name === "run" ? "[run]" : name, "[options]", words].filter(Boolean).join(" ");
}

export async function renderHelp(name: CommandName, command: Command): Promise<string> {
  const isMain = name === "run";
  const args = visibleFlags(command.flags).map(([flagName, flag]): [string, ArgDef] => {
    const { hint, description } = describeFlag(flag);
    const common = { description, alias: flag.alias };
    return [flagName, hint ? { type: "string", valueHint: hint, ...common } : { type: "boolean", ...common }];
  });
  const commands = Object.entries(COMMANDS).map(([each, { summary }]) => [each, { meta: { description: summary } }]);
  const usage = await renderUsage({
    meta: {
      name: isMain ? "consilium" : `consilium ${name}`,
      version: VERSION,
      description: isMain ? "Put one question to several AI models at once" : COMMANDS[name].summary,
    },
    args: Object.fromEntries(args),
    subCommands: isMain ? Object.fromEntries(commands) : undefined,
  });
  // citty's usage line has no place for free words, and it pads every line to the longest.
  const text = usage.replace(/^.*USAGE.*$/m, `USAGE ${usageLine(name, command)}`).replace(/ +$/gm, "");
  return `${text.trimEnd()}\n\nEXAMPLES\n\n${command.examples.map((example) => `  ${example}`).join("\n")}`;
}
