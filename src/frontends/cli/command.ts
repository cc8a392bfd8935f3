// What a command is. One definition gives the parser, the help, the completions and the reference page.

import type * as v from "valibot";
import type { Caution } from "../../config/validate.ts";
import type { Env } from "../../platform/folders.ts";
import type { Options } from "../shared/run-options.ts";

/** How a flag is typed, and what it takes. */
export type FlagSyntax = { alias?: string } & (
  | { type: "boolean" }
  | { type: "string"; hint: string; schema?: v.GenericSchema }
  /** Repeatable. With `commas`, `a,b` is two values. */
  | { type: "list"; hint: string; commas?: boolean }
  | { type: "number"; hint: string; schema?: v.GenericSchema; caution?: Caution }
  | { type: "enum"; options: readonly string[] }
);

export type Flag = FlagSyntax & {
  description: string;
  /** The option of a run that the flag sets. */
  option?: keyof Options;
};

export type Flags = Record<string, Flag>;

type ValueOf<Each extends Flag> = Each extends { options: readonly (infer Option)[] }
  ? Option
  : { boolean: true; string: string; list: string[]; number: number; enum: string }[Each["type"]];

/** A flag that was not given is absent. */
export type FlagValues<Table extends Flags> = { [Name in keyof Table]?: ValueOf<Table[Name]> };

export interface Invocation<Table extends Flags> {
  flags: FlagValues<Table>;
  /** The arguments that are not flags. */
  words: string[];
  /** The words from this index on stood after `--`, and are text whatever they look like. */
  literalFrom: number;
  /** About values that are valid but may not do what was meant. */
  warnings?: string[];
  cwd: string;
  env: Env;
}

/** A command, or one of its subcommands. */
export interface Action<Table extends Flags = Flags> {
  /** What may follow the name besides flags, as in `[ID]`. Without it, words are refused. */
  words?: string;
  /** The fewest and the most words. By default any number. */
  wordCount?: [number, number];
  flags: Table;
  /** Resolves to the exit code. */
  run(invocation: Invocation<Table>): Promise<number> | number;
}

export interface SubCommand<Table extends Flags = Flags> extends Action<Table> {
  summary: string;
}

/** A command whose next word chooses what it does, as in `consilium runs show`. */
export interface CommandGroup {
  subCommands: Record<string, SubCommand>;
  /** What the command does when no word follows. */
  default?: Action;
}

export type Command = (Action | CommandGroup) & {
  words?: string;
  /** In a group, the flags of all its subcommands. */
  flags: Flags;
  /** Whole command lines. */
  examples: string[];
};

// The parser gives `run` the values of its own table of flags, which a table of commands cannot express. Hence the casts.

export function defineCommand<const Table extends Flags>(command: Action<Table> & { examples: string[] }): Command {
  return command as unknown as Command;
}

export function defineSubCommand<const Table extends Flags>(subCommand: SubCommand<Table>): SubCommand {
  return subCommand as unknown as SubCommand;
}

export function defineGroup(group: CommandGroup & { examples: string[] }): Command {
  const actions = [group.default, ...Object.values(group.subCommands)];
  const flags: Flags = {};
  for (const [name, flag] of actions.flatMap((action) => Object.entries(action?.flags ?? {}))) flags[name] ??= flag;
  const choices = Object.keys(group.subCommands).join(" | ");
  return { ...group, flags, words: group.default ? `[${choices}]` : choices };
}

export function subCommandsOf(command: Command): [string, SubCommand][] {
  return "subCommands" in command ? Object.entries(command.subCommands) : [];
}
