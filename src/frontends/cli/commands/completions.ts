// `completions`: scripts for the shells, made from the table of commands.

import { type Command, defineGroup, defineSubCommand, type Flag, type SubCommand, subCommandsOf } from "../command.ts";
import { allFlags, spellingsOf } from "../help.ts";
import { print } from "../output.ts";
import { COMMAND_NAMES, COMMANDS, type CommandName, loadCommand } from "./index.ts";

interface Completable {
  name: string;
  summary: string;
  /** The names of its subcommands, such as `install`. */
  actions: string[];
  flags: [string, Flag][];
}

export const completionsCommand: Command = defineGroup({
  subCommands: { bash: printing("bash", bash), zsh: printing("zsh", zsh), fish: printing("fish", fish) },
  examples: [
    "source <(consilium completions bash)",
    "source <(consilium completions zsh)",
    "consilium completions fish > ~/.config/fish/completions/consilium.fish",
  ],
});

function printing(shell: string, script: (commands: Completable[]) => string): SubCommand {
  return defineSubCommand({
    summary: `Print the script for ${shell}`,
    flags: {},
    async run() {
      const commands = await Promise.all(COMMAND_NAMES.map(completable));
      print(script(commands));
      return 0;
    },
  });
}

async function completable(name: CommandName): Promise<Completable> {
  const command = await loadCommand(name);
  const actions = subCommandsOf(command).map(([subName]) => subName);
  return { name, summary: COMMANDS[name].summary, actions, flags: allFlags(command.flags) };
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The branches of a `case` on the command's name. `run` comes last, as the pattern that takes everything else. */
function cases(commands: Completable[], body: (command: Completable) => string): string {
  const named = commands.filter(({ name }) => name !== "run").map((each) => `    ${each.name}) ${body(each)} ;;`);
  const rest = commands.filter(({ name }) => name === "run").map((each) => `    *) ${body(each)} ;;`);
  return [...named, ...rest].join("\n");
}

function bash(commands: Completable[]): string {
  const variables = ({ flags, actions }: Completable): string => {
    const spellings = flags.flatMap(([name, flag]) => spellingsOf(name, flag));
    // By command, since a flag such as --agent has other choices in another command.
    const choices = flags.flatMap(([name, flag]) =>
      flag.type === "enum" ? `${spellingsOf(name, flag).join("|")}) choices='${flag.options.join(" ")}' ;;` : [],
    );
    return `flags='${spellings.join(" ")}' actions='${actions.join(" ")}'; case $previous in ${choices.join(" ")} esac`;
  };
  return `_consilium() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} flags actions choices words
  case \${COMP_WORDS[1]} in
${cases(commands, variables)}
  esac
  case $COMP_CWORD in
    1) words='${commands.map(({ name }) => name).join(" ")}' ;;
    2) words=$actions ;;
  esac
  [[ -n $choices ]] && words=$choices
  [[ $current == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _consilium consilium`;
}

function zsh(commands: Completable[]): string {
  const specs = ({ flags, actions, name }: Completable): string => {
    const words = flags.flatMap(([flagName, flag]) => zshSpecs(flagName, flag));
    const firstWords = name === "run" ? commands.map((each) => each.name) : actions;
    if (firstWords.length > 0) words.push(`'1:word:(${firstWords.join(" ")})'`);
    const skipName = name === "run" ? "" : "shift words; (( CURRENT-- )); ";
    return `${skipName}_arguments ${words.join(" ")} '*:file:_files'`;
  };
  return `#compdef consilium
_consilium() {
  local command=
  (( CURRENT > 2 )) && command=$words[2]
  case $command in
${cases(commands, specs)}
  esac
}
compdef _consilium consilium`;
}

function zshSpecs(name: string, flag: Flag): string[] {
  const repeats = flag.type === "list" ? "*" : "";
  const about = flag.description.replace(/[[\]]/g, "\\$&");
  let value = "";
  if (flag.type === "enum") value = `:value:(${flag.options.join(" ")})`;
  else if (flag.type !== "boolean") value = ":value:_files";
  return spellingsOf(name, flag).map((spelling) => quoted(`${repeats}${spelling}[${about}]${value}`));
}

function fish(commands: Completable[]): string {
  const named = commands.map(({ name }) => name).filter((name) => name !== "run");
  const lines: string[] = [];
  for (const { name, summary, actions, flags } of commands) {
    const when =
      name === "run" ? `not __fish_seen_subcommand_from ${named.join(" ")}` : `__fish_seen_subcommand_from ${name}`;
    lines.push(`-n __fish_use_subcommand -f -a ${name} -d ${quoted(summary)}`);
    if (actions.length > 0) lines.push(`-n '${when}' -f -a '${actions.join(" ")}'`);
    for (const [flagName, flag] of flags) lines.push(`-n '${when}' ${fishSpec(flagName, flag)}`);
  }
  return lines.map((line) => `complete -c consilium ${line}`).join("\n");
}

function fishSpec(name: string, flag: Flag): string {
  const words = [`-l ${name}`];
  if (flag.alias) words.push(`-s ${flag.alias}`);
  if (flag.type === "enum") words.push(`-x -a '${flag.options.join(" ")}'`);
  else if (flag.type !== "boolean") words.push("-r");
  words.push(`-d ${quoted(flag.description)}`);
  return words.join(" ");
}
