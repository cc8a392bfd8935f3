// From a command line to the action that it names.
//
// citty 0.2 has subcommands too, but drops every flag before a command's name, so `consilium --dry-run review` would
// pay for a review. It also refuses a task as an unknown command, and loses a subcommand's exit code.

import { didYouMean, nearest, UsageError } from "../../platform/errors.ts";
import { VERSION_LINE } from "../../platform/version.ts";
import type { Action, Command, CommandGroup, Flags, Invocation } from "./command.ts";
import { COMMAND_NAMES, type CommandName, isCommand, loadCommand } from "./commands/index.ts";
import { ADVISE_FLAGS, COMMON_FLAGS, COUNCIL_FLAGS, INPUT_FLAGS, PREVIOUS_RUN_FLAGS } from "./flags.ts";
import { renderHelp, renderOverview, renderSharedFlags } from "./help.ts";
import { print } from "./output.ts";
import { parseArguments, type Token, tokenize, UnknownFlag } from "./parse.ts";

/** The flags that are known before the command is. */
const LEADING_FLAGS = { ...ADVISE_FLAGS, ...COMMON_FLAGS };

/** Resolves to the exit code. */
export async function dispatch(args: string[]): Promise<number> {
  if (args.length === 0 && process.stdin.isTTY) {
    print(renderOverview());
    return 2;
  }
  const tokens = tokenize(args, LEADING_FLAGS);
  const words = wordsOf(tokens);
  const [first, second] = words;
  if (first?.value === "help") return show(await helpOn(second?.value));
  if (first?.value === "version") {
    if (second) throw new UsageError("`consilium version` takes no words. If this is a task, put it in quotes.");
    return show(VERSION_LINE);
  }
  if (first && isCommand(first.value)) {
    const rest = args.filter((_, index) => index !== first.index);
    return runCommand(first.value, rest);
  }

  if (hasFlag(tokens, { help: COMMON_FLAGS.help })) return show(renderOverview());
  if (hasFlag(tokens, { version: COMMON_FLAGS.version })) return show(VERSION_LINE);
  refuseMistypedCommand(
    words.map(({ value }) => value),
    tokens,
  );
  return runCommand("run", args);
}

type Word = Token & { kind: "positional" };

/** The words before `--`. */
function wordsOf(tokens: Token[]): Word[] {
  const words: Word[] = [];
  for (const [index, token] of tokens.entries()) {
    if (token.kind === "option-terminator") break;
    if (token.kind !== "positional") continue;
    // In `--limit 5 models`, the flag is the command's own, and the word after it is its value.
    const before = tokens[index - 1];
    const followsOwnFlag =
      before?.kind === "option" && !before.inlineValue && !Object.hasOwn(LEADING_FLAGS, before.name);
    if (!followsOwnFlag || isCommand(token.value)) words.push(token);
  }
  return words;
}

function hasFlag(tokens: Token[], table: Flags): boolean {
  return tokens.some((token) => token.kind === "option" && Object.hasOwn(table, token.name));
}

function show(text: string): number {
  print(text);
  return 0;
}

async function helpOn(topic: string | undefined): Promise<string> {
  if (topic === undefined) return renderOverview();
  if (topic === "flags") return renderSharedFlags();
  if (isCommand(topic)) return renderHelp(topic, await loadCommand(topic));
  throw new UsageError(
    `There is no command "${topic}"; \`consilium help\` lists them. If this is a task, put it in quotes.`,
  );
}

async function runCommand(name: CommandName, args: string[]): Promise<number> {
  const command = await loadCommand(name);
  const parsed = await parseFor(name, command, args);
  if (parsed.flags.version) return show(VERSION_LINE);
  if (parsed.flags.help) return show(await renderHelp(name, command));

  const invocation = { ...parsed, cwd: process.cwd(), env: process.env };
  if ("subCommands" in command) return runSubCommand(name, command, invocation);
  return runAction(`consilium ${name}`, command, invocation);
}

async function parseFor(
  name: CommandName,
  command: Command,
  args: string[],
): Promise<Omit<Invocation<Flags>, "cwd" | "env">> {
  try {
    return parseArguments(args, { ...command.flags, ...COMMON_FLAGS }, process.env);
  } catch (error) {
    if (!(error instanceof UnknownFlag)) throw error;
    const owners: string[] = [];
    for (const other of COMMAND_NAMES) {
      const { flags } = await loadCommand(other);
      if (Object.hasOwn(flags, error.flag.slice(2))) owners.push(other);
    }
    if (owners.length === 0) throw error;
    throw new UsageError(`\`consilium ${name}\` has no flag ${error.flag}. It belongs to: ${owners.join(", ")}.`);
  }
}

async function runSubCommand(name: CommandName, group: CommandGroup, invocation: Invocation<Flags>): Promise<number> {
  const [word, ...words] = invocation.words;
  if (word === undefined && group.default) return runAction(`consilium ${name}`, group.default, invocation);

  const subCommands = Object.entries(group.subCommands);
  const chosen = subCommands.find(([subName]) => subName === word)?.[1];
  if (chosen) {
    const literalFrom = Math.max(0, invocation.literalFrom - 1);
    return runAction(`consilium ${name} ${word}`, chosen, { ...invocation, words, literalFrom });
  }
  const fault =
    word === undefined
      ? `\`consilium ${name}\` needs a subcommand.`
      : `\`consilium ${name}\` has no subcommand "${word}".${didYouMean(word, Object.keys(group.subCommands))}`;
  const usages = subCommands.map(([subName, { words = "" }]) => `  consilium ${name} ${subName} ${words}`.trimEnd());
  throw new UsageError([`${fault} Use one of these, or put a task in quotes:`, ...usages].join("\n"));
}

/** `title` is the command line up to the action's own words. */
async function runAction(title: string, action: Action, invocation: Invocation<Flags>): Promise<number> {
  const { flags, words } = invocation;
  const strayFlag = Object.keys(flags).find((name) => !Object.hasOwn(action.flags, name));
  if (strayFlag) throw new UsageError(`\`${title}\` has no flag --${strayFlag}.`);

  const usualMost = action.words === undefined ? 0 : Number.POSITIVE_INFINITY;
  const [fewest, most] = action.wordCount ?? [0, usualMost];
  if (words.length < fewest) throw new UsageError(`Too few words. Use: ${title} ${action.words}`);
  if (words.length > most) {
    const extra = words.slice(most).join(" ");
    throw new UsageError(`\`${title}\` takes no "${extra}". If this is a task, put it in quotes.`);
  }
  return action.run(invocation);
}

/** Words that people try as commands, with the command line that does it. */
const LIKELY_WORDS: Record<string, string[]> = {
  init: ["setup", "install", "config", "configure", "settings", "start"],
  doctor: [
    "login",
    "logout",
    "signin",
    "auth",
    "status",
    "check",
    "health",
    "diagnose",
    "info",
    "whoami",
    "update",
    "upgrade",
  ],
  runs: ["list", "ls", "log", "logs", "history", "jobs", "ps"],
  "runs show": ["show", "last", "latest"],
  "runs stats": ["stats", "statistics", "cost", "costs", "spend"],
  "runs wait": ["wait"],
  "runs cancel ID": ["cancel", "stop", "kill"],
  "runs rm ID": ["rm", "remove", "delete", "clean", "prune"],
  "--resume latest": ["resume", "retry", "continue"],
  "--list-agents": ["agents", "experts", "members", "presets", "council"],
  review: ["diff", "pr", "audit", "lint", "scan"],
  "findings fix": ["fix"],
  "findings dismiss ID": ["dismiss", "ignore"],
  decide: ["vote"],
  "hooks uninstall": ["uninstall"],
  "report --open": ["open"],
  mcp: ["serve", "server"],
  help: ["usage", "commands", "man", "docs"],
  "help flags": ["flags", "options"],
};

/** A word that could name a command. A task in a script without spaces, such as Chinese, is not one. */
const COMMAND_LIKE = /^[a-z][a-z\d-]*$/i;

/** No task ends in one of these after a single word, as `hook install` or `cancel latest` would. */
const COMMAND_ARGUMENT = /^(?:install|uninstall|latest|F[\da-f]{6}|\d{8}-[\da-f-]+)$/;

/** The id of a finding or a run. No task has only these after two words, as `finding show F3fa9c1` does. */
const ID = /^(?:F[\da-f]{6}|\d{8}-[\da-f-]+)$/;

/** Flags that give a task something to work on. With one of them, a word such as "fix" is a whole task. */
const SUBJECT_FLAGS = { ...INPUT_FLAGS, ...PREVIOUS_RUN_FLAGS };

/** Flags that show that a council is meant, or that nobody will be asked. */
const TASK_FLAGS = { ...SUBJECT_FLAGS, ...COUNCIL_FLAGS, "dry-run": ADVISE_FLAGS["dry-run"] };

/** Throws where the words are likelier to be a mistyped command than a task, since a task starts a paid run. */
function refuseMistypedCommand(words: string[], tokens: Token[]): void {
  const [word = "", argument, ...more] = words;
  const hasLiteralText = tokens.slice(0, -1).some(({ kind }) => kind === "option-terminator");
  const endsInArgument = more.length === 0 ? COMMAND_ARGUMENT.test(argument ?? "") : more.every((id) => ID.test(id));
  const isSentence = hasLiteralText || (argument !== undefined && !endsInArgument);
  if (isSentence || !COMMAND_LIKE.test(word)) return;

  const likely = hasFlag(tokens, SUBJECT_FLAGS) ? undefined : likelyCommand(word);
  const meant = likely ?? nearest(word, [...COMMAND_NAMES, "help", "version"]);
  if (meant === undefined && hasFlag(tokens, TASK_FLAGS)) return;
  // A flag that `run` does not have is the likelier fault, and its parser names it.
  const hasForeignFlag = tokens.some((token) => token.kind === "option" && !Object.hasOwn(LEADING_FLAGS, token.name));
  if (meant === undefined && hasForeignFlag) return;
  const advice = meant === undefined ? "`consilium help` lists the commands." : `Did you mean "${meant}"?`;
  throw new UsageError(`Unknown command "${word}". ${advice} To ask it as a task: consilium run ${words.join(" ")}`);
}

function likelyCommand(word: string): string | undefined {
  return Object.entries(LIKELY_WORDS).find(([, words]) => words.includes(word.toLowerCase()))?.[0];
}
