import type * as v from "valibot";
import type { Caution } from "../../config/validate.ts";
import type { Env } from "../../platform/folders.ts";

/** One entry gives the parser, the help, the completions and the reference page. */
export type Flag = { description: string; alias?: string; hidden?: boolean } & (
  | { type: "boolean" }
  | { type: "string"; hint: string; schema?: v.GenericSchema }
  /** Repeatable. With `commas`, `a,b` is two values. */
  | { type: "list"; hint: string; commas?: boolean }
  /** Checked by `schema`, which is usually that of the config key it overrides. */
  | { type: "number"; hint: string; schema: v.GenericSchema; caution?: Caution }
  | { type: "enum"; options: readonly string[] }
);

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

export interface Command<Table extends Flags = Flags> {
  /** What may follow the command's name besides flags, as in `[ID]` or `a | b`. Without it, words are refused. */
  words?: string;
  flags: Table;
  /** Whole command lines. */
  examples: string[];
  /** Resolves to the exit code. */
  run(invocation: Invocation<Table>): Promise<number> | number;
}

export function defineCommand<const Table extends Flags>(command: Command<Table>): Command {
  // The parser gives `run` the values of this very table, which the table of commands cannot express.
  return command as unknown as Command;
}
