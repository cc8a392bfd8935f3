// Reads flags and words. citty 0.2 accepts unknown flags and keeps only the last of a repeated one, so this uses
// the tokens of node:util, on which citty builds.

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
  const options: Record<string, { type: "boolean" | "string"; short?: string }> = {};
  for (const [name, flag] of Object.entries(table)) {
    const type = flag.type === "boolean" ? "boolean" : "string";
    options[name] = flag.alias ? { type, short: flag.alias } : { type };
  }
  const { tokens } = parseArgs({
    args: args.map((arg) => (SENTENCE.test(arg) ? "sentence" : arg)),
    options,
    strict: false,
    allowPositionals: true,
    tokens: true,
  });
  // Puts back the sentences that were hidden from the tokenizer.
  return tokens.map((token) => {
    if (token.kind === "positional") return { ...token, value: args[token.index] ?? "" };
    if (token.kind === "option" && token.inlineValue === false) return { ...token, value: args[token.index + 1] ?? "" };
    return token;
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
    if (token.kind === "option-terminator") {
      literalFrom = words.length;
    } else if (token.kind === "positional") {
      if (literalFrom === undefined) refuseLongDash(token.value, table);
      words.push(token.value);
    } else {
      const flag = Object.hasOwn(table, token.name) ? table[token.name] : undefined;
      if (!flag) throw new UnknownFlag(token.rawName, args[token.index] ?? "", table);
      const text = textOf(token, flag, env);
      flags[token.name] = readValue(token.rawName, flag, text, flags[token.name]);
      const caution = flag.type === "number" && flag.caution?.(numberOrText(text ?? ""));
      if (caution) warnings.push(`${token.rawName} ${caution}`);
    }
  }
  return { flags: flags as FlagValues<Table>, words, literalFrom: literalFrom ?? words.length, warnings };
}

/** What was typed as the flag's value, if anything was. */
function textOf({ value, inlineValue }: Token & { kind: "option" }, flag: Flag, env: Env): string | undefined {
  if (!value) return value;
  // In `--output --json`, the value was forgotten.
  const isNextFlag = !inlineValue && /^--?[a-z]\S*$/i.test(value);
  if (isNextFlag) return undefined;
  const isPath = "hint" in flag && PATH_HINT.test(flag.hint);
  return isPath ? expandHome(value, env) : value;
}

/** `earlier` is the value that the flag already has, if it is repeated. */
function readValue(name: string, flag: Flag, text: string | undefined, earlier: unknown): unknown {
  if (flag.type === "boolean") {
    if (text !== undefined) throw new UsageError(`${name} takes no value. Remove "=${text}".`);
    return true;
  }
  const hint = flag.type === "enum" ? flag.options.join("|") : flag.hint;
  const items = itemsOf(flag, text);
  if (text === undefined || items.length === 0) throw new UsageError(`${name} needs a value: ${name} ${hint}`);
  if (flag.type === "list") return Array.isArray(earlier) ? [...earlier, ...items] : items;

  const schema = flag.type === "enum" ? v.picklist(flag.options) : (flag.schema ?? v.string());
  const { issues, output } = v.safeParse(schema, flag.type === "number" ? numberOrText(text) : text);
  if (issues) {
    const isTimeOutOfRange = hint === "TIME" && issues[0].type !== "union";
    const unit = isTimeOutOfRange ? " It counts milliseconds. For seconds or minutes, write 90s or 10m." : "";
    throw new UsageError(`${name} ${explainIssue(issues[0])}.${unit}`);
  }
  if (earlier !== undefined && earlier !== output) throw new UsageError(`${name} was given twice. Keep one.`);
  return output;
}

function itemsOf(flag: Flag, text = ""): string[] {
  const hasCommas = flag.type === "list" && flag.commas;
  const items = hasCommas ? text.split(",").map((item) => item.trim()) : [text];
  return items.filter((item) => item !== "");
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
