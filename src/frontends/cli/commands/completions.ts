import { UsageError } from "../../../platform/errors.ts";
import { type Command, defineCommand, type Flag } from "../command.ts";
import { visibleFlags } from "../help.ts";
import { print } from "../output.ts";
import { COMMANDS, type CommandName, loadCommand } from "./index.ts";

interface Completable {
  name: string;
  summary: string;
  /** The fixed words that may follow, such as `install`. */
  actions: string[];
  flags: [string, Flag][];
}

const SHELLS: Record<string, (commands: Completable[]) => string> = { bash, zsh, fish };

export const command: Command = defineCommand({
  words: "bash | zsh | fish",
  flags: {},
  examples: [
    "source <(consilium completions bash)",
    "source <(consilium completions zsh)",
    "consilium completions fish > ~/.config/fish/completions/consilium.fish",
  ],
  async run({ words: [shell = "", ...rest] }): Promise<number> {
    const script = Object.hasOwn(SHELLS, shell) && rest.length === 0 ? SHELLS[shell] : undefined;
    if (!script) throw new UsageError("Name one shell: consilium completions bash, zsh or fish.");
    print(script(await Promise.all((Object.keys(COMMANDS) as CommandName[]).map(describe))));
    return 0;
  },
});

async function describe(name: CommandName): Promise<Completable> {
  const { words = "", flags } = await loadCommand(name);
  const actions = /[a-z] ?\|/.test(words) ? (words.match(/(?<![<@\w])[a-z]+/g) ?? []) : [];
  return { name, summary: COMMANDS[name].summary, actions, flags: visibleFlags(flags) };
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const spellings = ([name, { alias }]: [string, Flag]): string[] => [`--${name}`, ...(alias ? [`-${alias}`] : [])];

/** The default command last, as the pattern that takes everything else. */
function cases(commands: Completable[], body: (command: Completable) => string): string {
  const ordered = [...commands.slice(1), ...commands.slice(0, 1)];
  return ordered.map((each) => `    ${each.name === "run" ? "*" : each.name}) ${body(each)} ;;`).join("\n");
}

function bash(commands: Completable[]): string {
  const choices = new Map<string, string>();
  for (const [name, flag] of commands.flatMap(({ flags }) => flags)) {
    if (flag.type === "enum") choices.set(spellings([name, flag]).join("|"), flag.options.join(" "));
  }
  return `_consilium() {
  local current=\${COMP_WORDS[COMP_CWORD]} flags actions words
  case \${COMP_WORDS[1]} in
${cases(commands, ({ flags, actions }) => `flags='${flags.flatMap(spellings).join(" ")}' actions='${actions.join(" ")}'`)}
  esac
  case $COMP_CWORD in
    1) words='${commands.map(({ name }) => name).join(" ")}' ;;
    2) words=$actions ;;
  esac
  case \${COMP_WORDS[COMP_CWORD-1]} in
${[...choices].map(([names, options]) => `    ${names}) words='${options}' ;;`).join("\n")}
  esac
  [[ $current == -* ]] && words=$flags
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _consilium consilium`;
}

function zsh(commands: Completable[]): string {
  const specs = ({ flags, actions, name }: Completable): string => {
    const options = flags.flatMap((entry) => {
      const [, flag] = entry;
      const value =
        flag.type === "boolean" ? "" : flag.type === "enum" ? `:value:(${flag.options.join(" ")})` : ":value:_files";
      const about = flag.description.replace(/[[\]]/g, "\\$&");
      return spellings(entry).map((spelling) =>
        quoted(`${flag.type === "list" ? "*" : ""}${spelling}[${about}]${value}`),
      );
    });
    const first = name === "run" ? commands.map((each) => each.name) : actions;
    const skipName = name === "run" ? "" : "shift words; (( CURRENT-- )); ";
    return `${skipName}_arguments ${options.join(" ")} ${first.length > 0 ? `'1:word:(${first.join(" ")})' ` : ""}'*:file:_files'`;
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

function fish(commands: Completable[]): string {
  const others = commands.slice(1).map(({ name }) => name);
  const lines = commands.flatMap(({ name, summary, actions, flags }) => {
    const when =
      name === "run" ? `not __fish_seen_subcommand_from ${others.join(" ")}` : `__fish_seen_subcommand_from ${name}`;
    const options = flags.map(([flagName, flag]) => {
      const value = flag.type === "boolean" ? "" : flag.type === "enum" ? ` -x -a '${flag.options.join(" ")}'` : " -r";
      return `-n '${when}' -l ${flagName}${flag.alias ? ` -s ${flag.alias}` : ""}${value} -d ${quoted(flag.description)}`;
    });
    const words = actions.length > 0 ? [`-n '${when}' -f -a '${actions.join(" ")}'`] : [];
    return [`-n __fish_use_subcommand -f -a ${name} -d ${quoted(summary)}`, ...words, ...options];
  });
  return lines.map((line) => `complete -c consilium ${line}`).join("\n");
}
