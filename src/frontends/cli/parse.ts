// citty accepts unknown flags and keeps only the last of a repeated one, so this reads the tokens beneath it.
import { parseArgs } from "node:util";
import * as v from "valibot";
import { explainIssue } from "../../config/validate.ts";
import { nearest, UsageError } from "../../platform/errors.ts";
import { type Env, expandHome } from "../../platform/folders.ts";
import type { Flag, Flags, FlagValues, Invocation } from "./command.ts";

/** `-v is broken, why?` in quotes is a sentence: no flag has a space in its name. */
const SENTENCE = /^-[^=\s]*\s/;

const PATH_HINT = /^(?:FILE|DIR|PATH)\b/;

export type Token = NonNullable<ReturnType<typeof parseArgs>["tokens"]>[number];

export function tokenize(args: string[], table: Flags): Token[] {
  const options = Object.fromEntries(
    Object.entries(table).map(([name, { type, alias }]) => [
      name,
      { type: type === "boolean" ? "boolean" : "string", ...(alias ? { short: alias } : {}) } as const,
    ]),
  );
  const { tokens } = parseArgs({
    args: args.map((arg) => (SENTENCE.test(arg) ? "sentence" : arg)),
    options,
    strict: false,
    allowPositionals: true,
    tokens: true,
  });
  return tokens.map((token) => {
    if (token.kind === "positional") return { ...token, value: args[token.index] ?? "" };
    return token.kind === "option" && token.inlineValue === false
      ? { ...token, value: args[token.index + 1] ?? "" }
      : token;
  });
}

export function parseArguments<Table extends Flags>(
  args: string[],
  table: Table,
  env: Env = {},
): Omit<Invocation<Table>, "cwd" | "env"> {
  const flags: Record<string, unknown> = {};
  const words: string[] = [];
  const warnings: string[] = [];
  let literalFrom: number | undefined;
  for (const token of tokenize(args, table)) {
    if (token.kind === "option-terminator") literalFrom = words.length;
    else if (token.kind === "positional") {
      if (literalFrom === undefined) refuseLongDash(token.value, table);
      words.push(token.value);
    } else {
      const flag = Object.hasOwn(table, token.name) ? table[token.name] : undefined;
      if (!flag) throw new UnknownFlag(token.rawName, args[token.index] ?? "", table);
      // In `--output --json`, the value was forgotten.
      const swallowedFlag = !token.inlineValue && /^--?[a-z][^\s]*$/i.test(token.value ?? "");
      const text = swallowedFlag ? undefined : token.value;
      const isPath = "hint" in flag && PATH_HINT.test(flag.hint);
      flags[token.name] = readValue(
        token.rawName,
        flag,
        text && isPath ? expandHome(text, env) : text,
        flags[token.name],
      );
      const caution = flag.type === "number" && flag.caution?.(numberOrText(text ?? ""));
      if (caution) warnings.push(`${token.rawName} ${caution}`);
    }
  }
  return { flags: flags as FlagValues<Table>, words, literalFrom: literalFrom ?? words.length, warnings };
}

function readValue(name: string, flag: Flag, text: string | undefined, earlier: unknown): unknown {
  if (flag.type === "boolean") {
    if (text !== undefined) throw new UsageError(`${name} takes no value. Remove "=${text}".`);
    return true;
  }
  const hint = flag.type === "enum" ? flag.options.join("|") : flag.hint;
  const items = flag.type === "list" && flag.commas ? text?.split(",").map((item) => item.trim()) : [text];
  if (text === undefined || !items?.some(Boolean)) throw new UsageError(`${name} needs a value: ${name} ${hint}`);
  if (flag.type === "list") return [...(Array.isArray(earlier) ? earlier : []), ...items.filter(Boolean)];

  const schema = flag.type === "enum" ? v.picklist(flag.options) : flag.schema;
  const { issues, output } = v.safeParse(schema ?? v.string(), flag.type === "number" ? numberOrText(text) : text);
  if (issues) {
    const unit =
      hint === "TIME" && issues[0].type !== "union"
        ? " It counts milliseconds. For seconds or minutes, write 90s or 10m."
        : "";
    throw new UsageError(`${name} ${explainIssue(issues[0])}.${unit}`);
  }
  if (earlier !== undefined && earlier !== output) throw new UsageError(`${name} was given twice. Keep one.`);
  return output;
}

function numberOrText(text: string): number | string {
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : text;
}

// Editors and chat programs turn "--" into a dash. As a word of the task, "—dry-run" would start a paid run.
function refuseLongDash(word: string, table: Flags): void {
  const name = /^[\u2010-\u2015\u2212]+-?([a-z-]+)(?:=|$)/.exec(word)?.[1];
  if (name !== undefined && Object.hasOwn(table, name)) {
    throw new UsageError(`"${word}" starts with a long dash. Type two hyphens: --${name}`);
  }
}

export class UnknownFlag extends UsageError {
  readonly flag: string;

  constructor(flag: string, typed: string, table: Flags) {
    const match = nearest(typed.replace(/^-+|=.*/gs, ""), Object.keys(table));
    const advice = match
      ? `Did you mean --${match}?`
      : 'See --help. If it is part of the task, put the task after "--".';
    super(`Unknown flag ${flag}. ${advice}`);
    this.flag = flag;
  }
}
