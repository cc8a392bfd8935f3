import { ConsiliumError, messageOf, nearest, UsageError } from "../../platform/errors.ts";
import { VERSION } from "../../platform/version.ts";
import type { Command, Flags, Invocation } from "./command.ts";
import { COMMANDS, type CommandName, commandFor, isCommand, isMeantAsCommand, loadCommand } from "./commands/index.ts";
import { ADVISE_FLAGS, COMMON_FLAGS, INPUT_FLAGS, PREVIOUS_RUN_FLAGS } from "./flags.ts";
import { log, print } from "./output.ts";
import { parseArguments, type Token, tokenize, UnknownFlag } from "./parse.ts";
import { flush } from "./stdio.ts";

export async function main(args: string[]): Promise<never> {
  const code = await dispatch(args).catch(explain);
  await flush();
  // An open stdin, which nobody asked for, must not keep the process alive.
  process.exit(code || process.exitCode);
}

async function dispatch(args: string[]): Promise<number> {
  const { name, rest, page } = route(args);
  if (page === "flags") {
    print((await import("./help.ts")).renderSharedFlags());
    return 0;
  }
  const command = await loadCommand(name);
  const { flags, ...parsed } = await parseFor(name, command, rest);
  if (flags.version) {
    print(`consilium v${VERSION}`);
    return 0;
  }
  if (flags.help || (args.length === 0 && process.stdin.isTTY)) {
    const { renderHelp, renderOverview } = await import("./help.ts");
    print(page === "overview" ? renderOverview() : await renderHelp(name, command));
    return flags.help ? 0 : 2;
  }
  if (command.words === undefined && parsed.words.length > 0) {
    throw new UsageError(
      `\`consilium ${name}\` takes no "${parsed.words.join(" ")}". If this is a task, put it in quotes.`,
    );
  }
  if (flags.detach) {
    const { claimDetached, startDetached } = await import("./detach.ts");
    if (!claimDetached()) return startDetached(args);
  }
  return command.run({ ...parsed, flags, cwd: process.cwd(), env: process.env });
}

async function parseFor(
  name: CommandName,
  { flags }: Command,
  args: string[],
): Promise<Omit<Invocation<Flags>, "cwd" | "env">> {
  try {
    return parseArguments(args, { ...flags, ...COMMON_FLAGS }, process.env);
  } catch (error) {
    if (!(error instanceof UnknownFlag)) throw error;
    const owners: string[] = [];
    for (const other of Object.keys(COMMANDS).filter(isCommand)) {
      if (Object.hasOwn((await loadCommand(other)).flags, error.flag.slice(2))) owners.push(other);
    }
    if (owners.length === 0) throw error;
    throw new UsageError(`\`consilium ${name}\` has no flag ${error.flag}. It belongs to: ${owners.join(", ")}.`);
  }
}

interface Route {
  name: CommandName;
  rest: string[];
  /** The help to show, where it is not the command's own. */
  page?: "overview" | "flags";
}

/** No task ends in one of these after a single word, as `hook install` or `cancel latest` would. */
const COMMAND_ARGUMENT = /^(?:install|uninstall|latest|F[\da-f]{6}|\d{8}-[\da-f-]+)$/;

/** The first word names the command, if it is one. Anything else is a task. */
function route(args: string[]): Route {
  const shared = { ...ADVISE_FLAGS, ...COMMON_FLAGS };
  const tokens = tokenize(args, shared);
  const without = (index: number): string[] => args.filter((_, each) => each !== index);
  const asFlag = tokens.find((token) => token.kind === "option" && token.name === "init");
  if (asFlag) return route(["init", ...without(asFlag.index)]);

  // In `--limit 5 models`, the flag is the command's own, and what follows it is its value.
  const isValue = (word: string, before: Token | undefined): boolean =>
    before?.kind === "option" && !before.inlineValue && !Object.hasOwn(shared, before.name) && !isCommand(word);
  const [first, second, third] = tokens.filter(
    (token, index) =>
      token.kind !== "option" && !(token.kind === "positional" && isValue(token.value, tokens[index - 1])),
  );
  const task: Route = { name: "run", rest: args, page: "overview" };
  if (first?.kind !== "positional") return task;
  const word = first.value;
  if (isCommand(word)) {
    const nextWord = second?.kind === "positional" && second.index === first.index + 1 ? second.value : undefined;
    return isMeantAsCommand(word, nextWord) ? { name: word, rest: without(first.index) } : task;
  }
  if (word === "version" && !second) return { name: "run", rest: ["--version"] };
  if (word === "help") {
    if (second?.kind !== "positional") return { ...task, rest: ["--help"] };
    const topic = second.value;
    if (topic === "flags") return { ...task, page: "flags" };
    if (isCommand(topic)) return { name: topic, rest: ["--help"] };
    throw new UsageError(
      `There is no command "${topic}"; \`consilium help\` lists them. If this is a task, put it in quotes.`,
    );
  }
  const argument =
    second?.kind === "positional" && !third && COMMAND_ARGUMENT.test(second.value) ? ` ${second.value}` : "";
  if ((second && !argument) || /\s/.test(word)) return task;
  // With files, a diff or an earlier run to work on, one word such as "fix" is a whole task.
  const hasSubject = tokens.some(
    (token) => token.kind === "option" && Object.hasOwn({ ...INPUT_FLAGS, ...PREVIOUS_RUN_FLAGS }, token.name),
  );
  const meant =
    (hasSubject ? undefined : commandFor(word)) ?? nearest(word, [...Object.keys(COMMANDS), "help", "version"]);
  if (meant === undefined) return task;
  throw new UsageError(
    `Unknown command "${word}". Did you mean "${meant}"? To ask it as a task: consilium run ${word}${argument}`,
  );
}

function explain(error: unknown): number {
  if (error instanceof Error && error.name === "AbortError") log.fail("Cancelled.");
  else if (error instanceof ConsiliumError) log.fail(error.message);
  else if (process.env.CONSILIUM_DEBUG && error instanceof Error) log.fail(error.stack ?? error.message);
  else log.fail(`${messageOf(error)}\nThis was not expected. CONSILIUM_DEBUG=1 shows where it happened.`);
  return error instanceof UsageError ? 2 : 1;
}
